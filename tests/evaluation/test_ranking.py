import json

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist
from sklearn.linear_model import Ridge
from sklearn.metrics import ndcg_score
from sklearn.metrics.pairwise import cosine_similarity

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


def test_hits_ranks_novelty_and_diversity_on_a_worked_case():
    had = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [1, 1, 1, 0], [1, 0, 0, 1]])
    task = RankingTask.of(
        shops.table(*had.nonzero(), [5] * 9), shops.table([7, 7, 8], [1, 2, 3], [5] * 3).frame
    )
    lists = np.array([[0, 1, 2], [1, 2, -1]])
    scores = task.scores(lists)
    assert (scores["hit_rate"].tolist(), scores["mrr"].tolist()) == ([1, 0], [0.5, 0])
    assert task.novelty(lists) == pytest.approx(((0 + 1 + 1) / 3 + (1 + 1) / 2) / 2)
    distances = [pdist(had.T[items], "cosine").mean() for items in ([0, 1, 2], [1, 2])]
    assert task.diversity(lists) == pytest.approx(np.mean(distances))
    assert np.isnan(task.diversity(lists[:, :1]))


def test_item_knn_sums_cosines():
    picks = (np.random.default_rng(0).random((40, 8)) < 0.4).astype(np.float32)
    scores = ranking_baselines.item_knn(csr_array(picks), 0, neighbours=7, normalization=0.5)(np.arange(40))
    assert scores == pytest.approx(picks @ cosine_similarity(picks.T), abs=1e-5)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"user": "u0", "item": ["i1", "i0"], "rank": [0, 1]}, "1, 2, 3"),
        ({"user": "u0", "item": ["i1", "i0"], "rank": [1, 1]}, "1, 2, 3"),
        ({"user": ["u0", "u1"], "item": "i1"}, "'u1', who was not asked"),
        ({"user": "u0", "item": [0, 1]}, "no known item"),
        ({"user": "u0", "product": ["i1"]}, "columns user and item"),
    ],
)
def test_lists_that_would_be_scored_wrongly_are_refused(answer, message):
    task = RankingTask.of(shops.table([0, 1], [0, 1], [1, 5]), shops.table([0], [1], [5]).frame)
    with pytest.raises(rr.TrainingError, match=message):
        task.to_item_codes(pl.DataFrame(answer), 2)


class KnowsTheAisles:
    """Rates an item in the user's aisle beyond the scale, and the others at its top."""

    def fit(self, reviews):
        pass

    def predict(self, pairs):
        user, item = (pairs[side].str.slice(1).cast(int) for side in ("user", "item"))
        return 5 + (user % 4 == item // 20).cast(int)


def test_ranking_by_prediction_uses_nothing_but_the_models_own_ratings():
    class Subclass(rr.Mean):
        def _predict(self, history, pairs):
            names = {side: history.reviews.ids[side].names[codes] for side, codes in pairs.codes.items()}
            return KnowsTheAisles().predict(pl.DataFrame(names)).to_numpy()

    models = {"plain": KnowsTheAisles, "subclass": Subclass(), "mean": "mean"}
    table = rr.evaluate_ranking(
        shops.aisles(),
        models,
        k=[15, 3],
        rank_by="prediction",
        rivals="popularity",
        split="last",
        against="mean",
    )
    recall = {(model, k): value for model, k, value in table["model", "k", "recall"].rows()}
    assert recall["plain", 15] == recall["subclass", 15] == 1  # five of the aisle's 20 items are known
    assert recall["plain", 3] == pytest.approx(3 / 15, abs=0.08)
    assert recall["mean", 15] == pytest.approx(15 / 75, abs=0.08)
    assert table.filter(model="plain")["p_holm"].max() < 0.001
    assert set(table["ranked_by"]) == {"prediction", "baseline"}


def test_relevant_all_counts_disliked_items_too():
    reviews = shops.distinct(shops.noise(items=40))
    users = [
        rr.evaluate_ranking(reviews, "mean", rank_by="prediction", rivals="popularity", relevant=each)[
            "users"
        ][0]
        for each in ("liked", "all")
    ]
    assert users[0] < users[1] == rr.split(reviews)[1].frame["user"].n_unique()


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

    models = {"ours": rr.Mean(), "broken": Broken(), "no lists": KnowsTheAisles, "peeks": "drr-lm-nc"}
    table = rr.evaluate_ranking(shops.aisles(), models)
    rows = {row["model"]: row for row in table.to_dicts()}
    for personal in ("ours", "itemknn", "ease", "als", "bpr"):
        assert rows[personal]["ndcg"] > 2 * max(rows["popularity"]["ndcg"], rows["trending"]["ndcg"])
        assert rows[personal]["coverage"] > 2 * rows["popularity"]["coverage"]
    assert rows["popularity"]["vs_best_high"] < 0 == rows[table["rival"][0]]["vs_best"]
    assert "no list" in rows["broken"]["error"]
    assert "--rank-by prediction" in rows["no lists"]["error"]
    assert "non-causal" in rows["peeks"]["error"]
    assert [rows[name]["ranked_by"] for name in ("ours", "broken")] == ["shared ranker", "own lists"]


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
    assert "The lists of bias come from reviewrec's shared ranker" in out
    assert "NDCG@5" in (tmp_path / "lists.svg").read_text()
    for mistake, message in [
        (["recommend", "m"], "one of --user"),
        (["recommend", "m", "--all", "--user", "u1"], "one of --user"),
        (["recommend", "m", "--all", "--orders", "stock.csv"], "Name the columns user and item"),
        (["evaluate", "reviews.csv", "-k", 5], "Add --ranking"),
        ([*ranking, "--rivals", "best"], "Choose from"),
        ([*ranking, "-k", "5,x"], "whole numbers"),
        ([*ranking, "--models", "ease"], "Name it with --rivals"),
        ([*ranking, "--rank-by", "stars"], "recommend or prediction"),
        ([*ranking, "--replay"], "--frozen"),
    ]:
        status, _, err = cli(*mistake)
        assert (status, message in err) == (2, True), err
