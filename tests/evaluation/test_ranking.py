import json

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge
from sklearn.metrics import ndcg_score

import reviewrec as rr
from reviewrec.evaluation import ranking_baselines
from reviewrec.evaluation.ranking_baselines import BASELINES
from reviewrec.evaluation.ranking_task import RankingTask
from tests import shops


def test_metrics_against_scikit_learn():
    known, held_out = rr.split(shops.noise(400, items=40), "time", 0.3)
    known = rr.read_reviews(known, orders=held_out.frame.head(9).select("user", "item"))
    question = RankingTask.of(known, held_out.frame)
    earlier = {*known.frame["user", "item"].rows(), *known.orders["user", "item"].rows()}
    liked = set(held_out.frame.filter(pl.col("rating") >= 4)["user", "item"].rows()) - earlier
    truth = np.array(
        [[(user, item) in liked for item in question.items.names] for user in question.users.names]
    )
    assert truth.sum() == len(liked)
    scores = np.random.default_rng(0).random(truth.shape)
    lists = np.argsort(-scores)[:, :2]
    found = question.scores(lists)
    assert found["ndcg"].mean() == pytest.approx(ndcg_score(truth, scores, k=2))
    assert found["recall"] == pytest.approx(np.take_along_axis(truth, lists, 1).sum(1) / truth.sum(1))
    assert question.coverage(np.array([[0, 1], [1, -1]])) == 2 / 40


def test_an_item_launched_later_is_a_miss_and_a_repeat_counts_once():
    question = RankingTask.of(shops.table([0, 1], [0, 1], [1, 5]), shops.table([0, 0], [1, 9], [5, 5]).frame)
    answer = pl.DataFrame({"user": ["u0"] * 3, "rank": [1, 2, 3], "item": ["i1", "i1", "i9"]})
    assert question.scores(question.to_item_codes(answer, 3))["recall"] == [0.5]


def test_ease_is_a_ridge_regression_of_each_item_on_the_others():
    picks = (np.random.default_rng(0).random((40, 8)) < 0.4).astype(np.float32)
    scores = ranking_baselines.ease(csr_array(picks), 0, penalty=3)(np.arange(40))
    others = np.delete(picks, 2, axis=1)
    expected = Ridge(alpha=3, fit_intercept=False).fit(others, picks[:, 2]).predict(others)
    assert scores[:, 2] == pytest.approx(expected, abs=1e-4)


def test_trending_is_tuned_and_skips_what_was_seen():
    known = shops.table(range(30), [0] * 20 + [1] * 6 + [2] * 4, [5] * 30, [0] * 20 + [80] * 6 + [100] * 4)
    question = RankingTask.of(known, shops.table([50, 29], [2, 1], [5, 5]).frame)
    settings = ranking_baselines.tune(BASELINES["trending"], question, 1, 0)
    assert settings["decay_days"] < 90
    lists = ranking_baselines.recommend(BASELINES["trending"], question, 3, 0, settings)
    assert lists.tolist() == [[2, 1, 0], [1, 0, -1]]


def test_personal_lists_beat_the_bestsellers_where_tastes_were_planted():
    class Broken(rr.Bias):
        def recommend(self, users, k):
            raise ValueError("no list")

    table = rr.evaluate_ranking(shops.aisles(), {"ours": rr.Mean(), "broken": Broken()})
    rows = {row["model"]: row for row in table.to_dicts()}
    for personal in ("ours", "ease", "als"):
        assert rows[personal]["ndcg"] > 2 * max(rows["popularity"]["ndcg"], rows["trending"]["ndcg"])
        assert rows[personal]["coverage"] > 2 * rows["popularity"]["coverage"]
    assert rows["popularity"]["vs_best_high"] < 0 == rows[table["rival"][0]]["vs_best"]
    assert "no list" in rows["broken"]["error"]


def test_nothing_is_learned_from_the_test_part():
    """Picks are random, and each item's words name the people who pick it."""
    noise = shops.noise(3000, users=400, items=150, days=300)
    reviews = noise.frame.with_columns(text=pl.format("{} {} {}", "user", "item", pl.int_range(pl.len())))
    for split in ("time", "random"):
        table = rr.evaluate_ranking(reviews, "bias", split=split, rivals="popularity")
        assert table.filter(model="bias")["recall"].item() < 2 * 10 / 150


def test_the_commands(cli, tmp_path):
    reviews = shops.aisles().frame
    reviews.write_csv("reviews.csv")
    pl.DataFrame({"Email": ["Ann@Example.com"], "Lineitem sku": ["i61"]}).write_csv("orders.csv")
    (tmp_path / "users.txt").write_text("ann@example.com\nstranger\n")
    (tmp_path / "stock.csv").write_text("id,sku\n1,i61\n2,i62\n3,i3\n")
    (tmp_path / "own.csv").write_text("product,stars\ni2,5\n")
    (tmp_path / "gone.txt").write_text("i61\n")

    def rows(*arguments):
        status, out, err = cli(*arguments, "--json")
        assert status == 0, err
        return json.loads(out)

    assert (
        "Read 1 orders"
        in cli("train", "reviews.csv", "--orders", "orders.csv", "--model", "bias", "-o", "m")[2]
    )
    listed = rows("recommend", "m", "--users", "users.txt", "--allow", "stock.csv")
    assert [(row["user"], row["item"]) for row in listed[:2]] == [
        ("ann@example.com", i) for i in ("i62", "i3")
    ]
    assert [row["fallback"] for row in listed] == [False] * 2 + [True] * 3
    listed = rows("recommend", "m", "--visitor", "own.csv", "--allow", "stock.csv", "--exclude", "gone.txt")
    assert [row["item"] for row in listed] == ["i3", "i62"]
    assert cli("recommend", "m", "--all", "-k", 3, "-o", "all.parquet")[0] == 0
    assert len(pl.read_parquet("all.parquet")) == 3 * 241
    assert rows("similar", "m", "--item", "i6", "-k", 1)[0]["similar_item"] == "i7"

    ranking = ["evaluate", "reviews.csv", "--ranking", "--models", "bias", "--rivals", "trending", "-k", 5]
    status, out, _ = cli(*ranking, "--plot", "lists.svg")
    assert status == 0
    assert "top 5 for" in out
    assert "NDCG@5" in (tmp_path / "lists.svg").read_text()
    for mistake, message in [
        (["recommend", "m"], "one of --user"),
        (["recommend", "m", "--all", "--user", "u1"], "one of --user"),
        (["recommend", "m", "--all", "--orders", "stock.csv"], "Name the columns user and item"),
        (["evaluate", "reviews.csv", "-k", 5], "Add --ranking"),
        ([*ranking, "--rivals", "best"], "Choose from"),
        ([*ranking, "--replay"], "--frozen"),
    ]:
        status, _, err = cli(*mistake)
        assert (status, message in err) == (2, True), err
