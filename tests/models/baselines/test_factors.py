"""The factor and topic models recover what is planted for them."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch

import reviewrec as rr
from reviewrec.data.reviews import Scale
from tests import shops
from tests.shops import mse

NOISE = 0.2


def distinct_pairs(rng, users, items, rows):
    return np.divmod(rng.choice(users * items, rows, replace=False), items)


def tastes(users=150, items=80, rows=5000):
    """Ratings of rank three, with four tenths of the pairs observed."""
    rng = np.random.default_rng(0)
    who, what = distinct_pairs(rng, users, items, rows)
    taste, kind = (rng.dirichlet([0.3] * 3, count) for count in (users, items))
    ratings = 1 + 4 * (taste[who] * kind[what]).sum(1) + rng.normal(0, NOISE, rows)
    return shops.table(who, what, ratings, scale=Scale(0, 6))


def genres(hidden=0.0):
    """Each user likes one of two genres, which an item's words tell. ``hidden`` adds an untold taste."""
    rng = np.random.default_rng(0)
    who, what = distinct_pairs(rng, 80, 100, 3000)
    ratings = 3 + np.where(who % 2 == what % 2, 1, -1) + rng.normal(0, NOISE, len(who))
    ratings += hidden * np.where(who // 2 % 2 == what // 2 % 2, 1, -1)
    words = shops.FILLER[:40], shops.FILLER[40:]
    texts = [" ".join(rng.choice(words[item % 2], 10)) for item in what]
    return shops.table(who, what, ratings, text=texts, scale=Scale(0, 6)), what


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("kind", [rr.PMF, rr.NMF, rr.MF])
def test_low_rank_tastes_are_recovered_to_near_the_noise(kind, preset):
    train, test = rr.split(tastes(), "random")
    assert mse(rr.Bias().fit(train), test) > 10 * NOISE**2
    assert mse(kind(preset=preset).fit(train), test) < 2 * NOISE**2


def test_only_nmf_keeps_its_factors_non_negative():
    nmf, pmf = (kind(factors=5, preset="paper").fit(tastes()) for kind in (rr.NMF, rr.PMF))
    assert min(table.min() for table in nmf.predictor.vectors.values()) == 0
    assert min(table.min() for table in pmf.predictor.vectors.values()) < -0.1


@pytest.mark.parametrize("side", ["user", "item"])
@pytest.mark.parametrize("kind", [rr.PMF, rr.NMF, rr.MF])
def test_newcomers_in_the_validation_part_get_vectors(kind, side):
    known, test = rr.split(tastes(), "random", 0.2)
    new = pl.col(side).str.ends_with("7")
    train, validation = (replace(known, frame=known.frame.filter(rows)) for rows in (~new, new))
    model = kind(penalty=2).fit(train, validation)
    assert model.scores["mse"] > 10 * NOISE**2
    assert mse(model, replace(test, frame=test.frame.filter(new))) < 3 * NOISE**2


@pytest.mark.parametrize("kind", [rr.PMF, rr.NMF, rr.LDA, rr.CTR])
def test_without_biases_a_stranger_still_gets_an_ordinary_rating(kind):
    model = kind(preset="paper").fit(genres()[0])
    assert model.predict([("new", "new"), ("new", "i1")])["prediction"].is_between(2.5, 3.5).all()


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("kind", [rr.LDA, rr.CTR])
def test_topics_rate_items_that_have_words_and_no_ratings(kind, preset):
    reviews, items = genres()
    train, cold = (reviews.take(np.flatnonzero(rows)) for rows in (items < 80, items >= 80))
    unrated = replace(
        cold, frame=cold.frame.with_columns(user=pl.lit("critic"), rating=pl.lit(None, pl.Float64))
    )
    model = kind(factors=2, preset=preset).fit(train)
    assert mse(model, cold) > 0.9
    assert mse(model.knowing(model.history.reviews.extend(unrated)), cold) < 0.2


def test_ctr_learns_from_ratings_what_the_words_leave_out():
    train, test = rr.split(genres(hidden=0.7)[0], "random")
    lda, ctr = (mse(kind(factors=4).fit(train), test) for kind in (rr.LDA, rr.CTR))
    assert 0.45 < lda < 0.7
    assert ctr < 0.15


@pytest.mark.parametrize("moves", ["user bias", "item bias", "taste"])
def test_timesvdpp_follows_what_moves_through_time(moves):
    rng = np.random.default_rng(0)
    who, what = distinct_pairs(rng, 100, 60, 4000)
    days = rng.integers(0, 400, len(who))
    trend, user_sign, item_sign = days / 200 - 1, who % 2 * 2 - 1, what % 2 * 2 - 1
    change = {
        "user bias": user_sign * trend,
        "item bias": item_sign * np.where(days // 100 % 2, 0.6, -0.6),
        "taste": user_sign * item_sign * trend,
    }
    reviews = shops.table(who, what, 3 + change[moves] + rng.normal(0, NOISE, len(who)), days)
    train, test = rr.split(reviews, "random")
    model = rr.TimeSVDpp(history="others", time_bins=4, penalty=3, bias_penalty=1, learning_rate=0.03)
    assert mse(model.fit(train), test) < 0.35 * mse(rr.MF(history="others").fit(train), test)


def test_timesvdpp_computes_its_equation_from_earlier_days_only():
    both = shops.distinct(shops.noise().extend(shops.noise(rows=20, days=50, seed=1)))
    model = rr.TimeSVDpp(epochs=1, factors=3).fit(both.take(range(300)), both.take(range(300, 320)))
    torch.manual_seed(0)
    weights = {
        name: weight.data.normal_().numpy() for name, weight in model.predictor.network.named_parameters()
    }
    reviews, (first, last) = model.history.reviews, model.predictor.period
    users, items = (reviews.ids[side].codes for side in ("user", "item"))
    expected = []
    for user, item, day in zip(users[:40], items, reviews.days, strict=False):
        gap = day - reviews.days[:300][users[:300] == user].mean()
        deviation = np.sign(gap) * abs(gap) ** 0.4 / model.predictor.deviation_unit
        earlier = weights["y"][items[(users == user) & (reviews.days < day)]]
        taste = (
            weights["p"][user] + weights["a"][user] * deviation + earlier.sum(0) / max(len(earlier), 1) ** 0.5
        )
        binned = weights["binned"][item, int((day - first) / (last - first + 1) * 30)]
        expected.append(binned + weights["alpha"][user] * deviation + taste @ weights["q"][item])
    found = (
        model.predictor._dynamic(model.history, model.history.training_pairs(np.arange(40)))
        / model.predictor.spread
    )
    np.testing.assert_allclose(found, expected, atol=1e-4)
