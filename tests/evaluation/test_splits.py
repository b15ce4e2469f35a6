"""Leave-last-out and the user's own files hold out the right rows, and leak none."""

import json
from collections import Counter
from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest

import reviewrec as rr
from tests import shops

SAMPLE = shops.distinct(shops.noise(400, users=40, items=30, days=300))


def pairs(frame):
    return set(frame["user", "item"].rows())


def test_leave_last_out_on_a_worked_case():
    # User 0's newest row repeats their first, user 1 has two reviews, and user 2 has one.
    reviews = shops.table([0, 0, 0, 0, 1, 1, 2], [2, 0, 1, 0, 0, 1, 0], [3] * 7, day=[5, 1, 3, 9, 2, 1, 9])
    times = [datetime(2020, 1, day) for day in (2, 2, 6, 6)]
    orders = pl.DataFrame({"user": ["u0"] * 3 + ["u2"], "item": ["i2", "i7", "i8", "i8"], "time": times})
    rest, test = rr.split(replace(reviews, orders=orders), "last")
    assert pairs(test.frame) == {("u0", "i2"), ("u1", "i0")}
    assert pairs(rest.orders) == {("u0", "i7"), ("u2", "i8")}
    assert pairs(rr.split(rest, "last")[1].frame) == {("u0", "i1")}
    with pytest.raises(rr.DataError, match="several dated"):
        rr.split(shops.table([0, 1], [0, 0], [3, 3], day=[0, 1]), "last")


def test_ties_are_not_broken_by_the_files_order():
    reviews = shops.table(np.tile(np.arange(200), 2), np.repeat([0, 1], 200), [3] * 400, day=[0] * 400)
    assert 70 < (rr.split(reviews, "last")[1].frame["item"] == "i1").sum() < 130


@pytest.mark.parametrize(("split", "rule"), [("time", "past"), ("last", "past"), ("random", "others")])
def test_own_files_give_the_figures_of_the_split_that_made_them(cli, split, rule):
    rest, test = rr.split(SAMPLE, split)
    for name, part in zip(("train", "valid", "test"), (*rr.split(rest, split, 1 / 9), test), strict=True):
        part.frame.select("user", "item", "time", marks="rating").write_csv(f"{name}.csv")
    own = ["train.csv", "--validation", "valid.csv", "--column", "rating=marks", "--json"]
    rows = json.loads(cli("evaluate", *own, "--test", "test.csv", "--models", "mean")[1])
    expected = rr.evaluate(SAMPLE, "mean", split=split)
    assert [row["mse"] for row in rows] == pytest.approx(expected["mse"].to_list())
    assert (rows[0]["split"], rows[0]["rule"], rows[0]["rows"]) == ("given", rule, len(test))
    assert cli("tune", *own, "--model", "bias", "--trials", 2)[0] == 0
    assert "--test FILE" in cli("evaluate", *own)[2]


def test_lists_are_scored_on_own_undated_files():
    rows = SAMPLE.frame.select("user", "item", rating=4 + pl.row_index() % 2)  # every item is liked
    parts = {"validation": rows[300:340], "test": rows[340:]}
    table = rr.evaluate_ranking(rows[:300], "mean", k=3, rank_by="prediction", rivals="popularity", **parts)
    bestsellers, known, hits = Counter(rows[:340]["item"]).most_common(), pairs(rows[:340]), []
    for (user,), own in parts["test"].group_by("user"):
        listed = [item for item, _ in bestsellers if (user, item) not in known][:3]
        hits.append(bool(set(listed) & set(own["item"])))
    assert table.filter(model="popularity")["hit_rate"].item() == pytest.approx(np.mean(hits))


def test_a_test_review_that_training_holds_is_set_aside_and_said(capsys):
    train, test = rr.split(SAMPLE, "time")
    leaky = pl.concat([test.frame, train.frame.head(7)]).select("user", "item", "rating", "time", "text")
    table = rr.evaluate(train, "mean", test=leaky, progress=True)
    assert table["mse"].equals(rr.evaluate(SAMPLE, "mean")["mse"])
    assert "Set aside: 7" in capsys.readouterr().err


def test_a_kept_run_is_not_reused_when_the_boundary_between_files_moves(tmp_path):
    for cut in (300, 320):
        parts = (SAMPLE.take(np.arange(*span)) for span in ((0, cut), (cut, 360), (360, 400)))
        rr.evaluate(next(parts), "bias", validation=next(parts), test=next(parts), resume=tmp_path)
    assert len(list(tmp_path.iterdir())) == 2
