import numpy as np
import polars as pl
import pytest

from reviewrec.data.history import History, default_rule
from reviewrec.data.reviews import SIDES, Reviews
from reviewrec.data.splits import split, split_rows
from reviewrec.errors import DataError
from tests import shops


def read_by(windows, pair):
    start, end = windows.offsets[windows.entity[pair] : windows.entity[pair] + 2]
    return {*windows.rows[start : windows.hide_from[pair]], *windows.rows[windows.hide_to[pair] : end]}


def allowed(reviews, rule, pair):
    """The rule, row by row, for a table without copies. Of a user's reviews of an item, the first counts."""
    first = {}
    for at, row in sorted(enumerate(reviews.frame.to_dicts()), key=lambda each: each[1]["time"]):
        first.setdefault((row["user"], row["item"]), (at, row))
    rows = first.values()
    if rule == "past":
        return {at for at, row in rows if pair["time"] is None or row["time"].date() < pair["time"].date()}
    return {at for at, row in rows if (row["user"], row["item"]) != (pair["user"], pair["item"])}


@pytest.mark.parametrize("rule", ["past", "others"])
@pytest.mark.parametrize("seed", range(3))
def test_windows_and_stages_follow_the_rule(rule, seed):
    reviews = shops.noise(rows=120, users=12, items=8, days=15, seed=seed)
    asked = shops.noise(rows=60, users=14, items=10, days=18, seed=seed + 10).frame
    asked = asked.with_columns(pl.when(pl.int_range(60) % 7 > 0).then(pl.col("time") + pl.duration(hours=23)))
    history = History(reviews, rule)
    pairs, expected = history.pairs(asked), [allowed(reviews, rule, row) for row in asked.to_dicts()]
    for side in SIDES:
        windows = history.windows(side, pairs)
        distinct, inverse = windows.distinct()
        for at, name in enumerate(asked[side]):
            wanted = {row for row in expected[at] if reviews.frame[side][row] == name}
            assert read_by(windows, at) == read_by(distinct, inverse[at]) == wanted
            assert windows.counts[at] == len(wanted)
    staged = []
    for members, rows in history.stages(pairs):
        staged += members.tolist()
        for at in members:
            common = set(range(len(reviews)) if rows is None else rows) & set(reviews.targets)
            assert common <= expected[at]
            assert len(common) >= 0.7 * len(expected[at])
    assert sorted(staged) == list(range(len(asked)))


def with_copies():
    """Rows 0 to 2 are copies, the last a day later. Rows 3 to 5 share a stock phrase."""
    texts = ["Fits my odd left foot"] * 3 + ["Great"] * 3 + ["Too narrow"]
    return shops.table([0, 0, 0, 0, 0, 1, 1], [0, 1, 2, 3, 4, 0, 1], [5] * 7, [5, 5, 6, 1, 2, 3, 4], texts)


@pytest.mark.parametrize("rule", ["past", "others"])
def test_copies_are_hidden_together_and_count_once(rule):
    reviews = with_copies()
    history = History(reviews, rule)
    pairs = history.training_pairs(np.array([1, 3]))
    assert reviews.targets.tolist() == [0, 3, 4, 5, 6]
    assert read_by(history.windows("user", pairs), 0) == {3, 4}
    assert read_by(history.windows("item", pairs), 0) == {6}
    assert read_by(history.windows("user", pairs), 1) == (set() if rule == "past" else {0, 4})


@pytest.mark.parametrize("rule", ["past", "others"])
def test_the_earliest_rating_of_a_user_and_an_item_stands_for_the_rest(rule):
    reviews = shops.table([0] * 5, [0] * 5, [5, np.nan, 1, np.nan, 2], [9, 1, 3, 4, 3], list("abcde"))
    history = History(reviews, rule)
    assert reviews.targets.tolist() == [2]
    for side in SIDES:
        assert set(history.full_windows(side, np.array([0])).rows) == {1, 2}


def test_an_undated_review_is_read_only_after_every_dated_one():
    frame = shops.table([0, 0, 0], [0, 1, 2], [1, 2, 3], [0, 1, 2]).frame
    reviews = Reviews.from_clean(frame.with_columns(pl.when(pl.col("item") != "i0").then("time")))
    history = History(reviews, "past")
    assert read_by(history.windows("user", history.training_pairs(np.array([2]))), 0) == {1}
    assert read_by(history.windows("user", history.pairs(reviews.frame)), 0) == {0, 1, 2}
    assert [part.tolist() for part in split_rows(reviews, "time")] == [[1], [2]]


def test_the_default_rule_is_past_only_where_times_give_an_order():
    assert default_rule(shops.noise()) == "past"
    assert default_rule(shops.noise(days=1)) == "others"
    assert default_rule(shops.table([0, 1], [0, 1], [1, 2])) == "others"


def test_a_time_split_holds_out_the_newest_whole_days():
    kept, held_out = split(shops.distinct(shops.noise(rows=1000, days=100)), "time", 0.2)
    assert kept.days.max() < held_out.days.min()
    assert len(kept) + len(held_out) == 1000
    assert len(held_out) == pytest.approx(200, abs=10)
    with pytest.raises(DataError, match="at least two days"):
        split(shops.noise(days=1), "time")


@pytest.mark.parametrize("seed", range(8))
def test_a_random_split_keeps_repeats_and_copies_on_one_side(seed):
    reviews = shops.noise(rows=600, users=60, items=30).extend(with_copies())
    kept, held_out = split(reviews, "random", 0.3, seed)
    assert len(kept) + len(held_out) == len(reviews)
    assert len(held_out.targets) == pytest.approx(0.3 * len(reviews.targets), abs=2)
    assert kept.frame.join(held_out.frame, on=["user", "item"]).is_empty()
    assert (kept.frame["text"] == "Fits my odd left foot").sum() in (0, 3)
    assert not held_out.frame.equals(split(reviews, "random", 0.3, seed + 1)[1].frame)


def test_a_late_copy_of_a_kept_review_is_not_held_out():
    reviews = with_copies().extend(shops.table([2], [0], [1], [6], ["Split in a week"]))
    assert split_rows(reviews, "time").held_out.tolist() == [7]
