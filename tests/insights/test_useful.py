"""Useful reviews, and how their rankings are scored."""

import json
from dataclasses import replace
from functools import cache
from itertools import permutations

import numpy as np
import polars as pl
import pytest

import reviewrec as rr
from reviewrec.evaluation import usefulness
from reviewrec.insights.helpfulness import HelpfulnessModel
from tests import shops


def voted(items=120, each=12, seed=0):
    """Votes grow with age, and four times as fast on a short review: the opposite of the starting guess."""
    rng = np.random.default_rng(seed)
    count = items * each
    short, days = rng.random(count) < 0.25, rng.integers(0, 360, count)
    texts = [shops.sentence(rng, filler=5 if brief else 25) for brief in short]
    table = shops.table(
        rng.integers(0, 900, count), np.arange(count) // each, rng.integers(1, 6, count), days, texts
    )
    helpful = rng.poisson((360 - days) / 300 * np.where(short, 4, 1))
    return replace(table, frame=table.frame.with_columns(helpful=pl.Series(helpful, dtype=pl.Int32)))


@cache
def model():
    return rr.Bias().fit(voted())


def with_more(*rows):
    """The model, knowing reviews of a new item, each given as (day, words, helpful, votes)."""
    days, words, helpful, votes = zip(*rows, strict=True)
    names = [f"new{number}" for number in range(len(rows))]
    more = shops.table(names, ["new"] * len(rows), [3] * len(rows), days, ["word " * n for n in words]).frame
    more = rr.Reviews.from_clean(more.with_columns(helpful=pl.Series(helpful), votes=pl.Series(votes)))
    return model().knowing(model().history.reviews.extend(more))


def best(model, **options):
    return model.useful("inew", k=9, **options)["user"].to_list()


def test_each_item_gets_its_best_reviews_in_order():
    table = model().useful(k=2)
    assert table.columns[:5] == ["item", "rank", "user", "score", "text"]
    assert table["rank"].to_list() == [1, 2] * 120
    whole = model().useful(["i7", "i3", "i7"], k=100)
    assert whole["item"].to_list() == ["i7"] * 12 + ["i3"] * 12
    assert whole["score"].head(12).is_sorted(descending=True)
    assert whole.head(2).equals(table.filter(item="i7"))


def test_a_new_review_without_votes_can_beat_an_old_one_that_has_some():
    later = with_more((0, 25, 1, 1), (359, 5, 0, 0))
    assert best(later) == ["unew1", "unew0"]
    assert best(later, by="expected") == ["unew0", "unew1"]


def test_a_reviews_own_votes_count_for_and_against_it():
    later = with_more((100, 25, 9, 90), (100, 25, 1, 1), (100, 25, 9, 9), (100, 25, 0, 0))
    assert best(later) == ["unew2", "unew1", "unew3", "unew0"]


@pytest.mark.parametrize("helpful", [None, 0])
def test_without_votes_the_longest_is_first_and_a_blank_is_left_out(helpful):
    texts = ["a" * size for size in (3, 0, 30, 9)] * 3
    reviews = shops.table(range(12), [0] * 4 + [1] * 8, [1, 5] * 6, range(12), texts)
    plain = rr.Bias().fit(rr.Reviews.from_clean(reviews.frame.with_columns(helpful=helpful)))
    assert plain.useful("i0", k=4)["user"].to_list() == ["u2", "u3", "u0"]


def test_attention_is_the_item_towers_softmax():
    mahr = rr.MAHR(epochs=2, patience=None).fit(shops.distinct(shops.noise()))
    rows = np.flatnonzero(mahr.history.reviews.frame["item"] == "i1")
    weights = np.sort(np.exp(mahr.attention_reader.read("item", rows).scores))[::-1]
    np.testing.assert_allclose(mahr.useful("i1", 99, by="attention")["score"], weights / weights.sum(), 1e-5)


def test_the_callers_ids_come_back():
    reviews = voted()
    numbered = rr.Bias().fit(replace(reviews, frame=reviews.frame.with_columns(pl.col("item").str.slice(1))))
    assert numbered.useful([42.0, 7.0], k=1)["item"].to_list() == [42.0, 7.0]
    assert numbered.useful([]).is_empty()


def test_the_command_uses_the_saved_ranker(cli, monkeypatch):
    expected = model().useful("i5")
    model().save("model")
    monkeypatch.setattr(HelpfulnessModel, "learn", None)
    status, output, _ = cli("useful", "model", "--item", "i5", "--json")
    assert (status, [row["score"] for row in json.loads(output)]) == (0, expected["score"].to_list())
    assert expected["user"][0] in cli("useful", "model", "--all")[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "either"),
        (["--all", "--item", "i1"], "either"),
        (["--item", "nothing"], "'nothing'"),
        (["--all", "-k", 0], "1 or more"),
        (["--all", "--by", "luck"], "merit"),
        (["--all", "--by", "attention"], "no review attention"),
    ],
)
def test_mistakes_are_named(cli, trained, options, message):
    status, _, error = cli("useful", trained, *options)
    assert status == 2
    assert message in error


def test_the_figures_equal_the_mean_over_every_order_of_ties():
    scores, good = np.array([2, 2, 2, 1, 0]), np.array([1, 0, 0, 1, 1])
    reviews = shops.table(range(5), [0] * 5, [3] * 5, [0, 0, 200, 200, 400])
    reviews = replace(reviews, frame=reviews.frame.with_columns(helpful=good))
    first = np.mean([good[max(order, key=scores.__getitem__)] for order in permutations(range(5))])
    assert usefulness._hits(reviews, scores, 1).drop("item").row(0) == pytest.approx(
        (first, first / 3, 0.3, 1, (0.5 + 0) / 2)
    )


def test_the_ranker_finds_what_is_planted_and_nothing_in_shuffled_votes():
    reviews = voted(items=200)

    def figures(reviews):
        table = rr.evaluate_useful(reviews, [], min_votes=2)
        return {row["model"]: row for row in table.to_dicts()}

    real = figures(reviews)
    assert real["expected"]["vs_rival_low"] > 0
    assert real["merit"]["same_age"] > 0.7 > 0.4 > real["length"]["same_age"]
    shuffled = figures(replace(reviews, frame=reviews.frame.with_columns(pl.col("helpful").shuffle(0))))
    for ranking in ("merit", "expected"):
        assert shuffled[ranking]["precision_1"] < shuffled["random"]["precision_1"] + 0.1


def test_evaluate_prints_the_table(cli):
    rr.write_table(voted(items=30).frame, "reviews.csv")
    status, output, _ = cli("evaluate", "reviews.csv", "--useful", "--set", "epochs=1", "--plot", "plot.svg")
    assert status == 0
    for part in ("P@1", "R@10", "same age", "latest", "earliest", "attention of mahr", "merit"):
        assert part in output
    status, _, error = cli("evaluate", "reviews.csv", "--useful", "--min-votes", 999)
    assert (status, "lower min_votes" in error) == (2, True)
