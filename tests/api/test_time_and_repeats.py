"""Time passes and people repeat themselves, and no model's answers are thrown off by either."""

from dataclasses import replace
from datetime import timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest

import reviewrec as rr
from reviewrec.data.reviews import Scale
from reviewrec.insights.helpfulness import HelpfulnessModel
from reviewrec.models import PREDICTORS
from tests import shops
from tests.fitting import brief
from tests.shops import extended

DAYS, ITEMS = 60, 30
every_model = pytest.mark.parametrize("name", PREDICTORS)


def young_shop(rows=900, first_user=0, first_day=0, seed=0):
    """Half the items are launched to praise and then fall off, so recent ratings and ages both tell."""
    rng = np.random.default_rng(seed)
    users, items = np.divmod(rng.choice(rows // 3 * ITEMS, rows, replace=False), ITEMS)
    days = rng.integers(0, DAYS, rows)
    ratings = np.clip(np.round(4.7 - 4 * (items % 2) * days / DAYS + rng.normal(0, 0.5, rows)), 1, 5)
    texts = [shops.sentence(rng, shops.STARS[int(rating) - 1], filler=4) for rating in ratings]
    reviews = shops.table(first_user + users, items, ratings, first_day + days, texts, Scale(1, 5))
    votes = pl.Series(rng.poisson((DAYS - days) / 10), dtype=pl.Int32)
    return replace(reviews, frame=reviews.frame.with_columns(helpful=votes))


SHOP = young_shop()
LAST = SHOP.frame["time"].max()
PAIRS = SHOP.frame.select("user", pl.col("item").reverse(), "text").head(150)
USERS = PAIRS["user"].unique(maintain_order=True).to_list()


@cache
def fitted(name):
    return brief(name).fit(SHOP)


def predictions(model, days_later=None, pairs=PAIRS):
    time = None if days_later is None else LAST + timedelta(days_later)
    return model.predict(pairs.with_columns(time=pl.lit(time, pl.Datetime("us"))))["prediction"].to_numpy()


def strays(days_later, item="new"):
    count = len(days_later)
    users = [f"stray{number}" for number in range(count)]
    days = DAYS - 1 + np.array(days_later)
    return shops.table(users, [item] * count, [4] * count, days, ["four"] * count, Scale(1, 5))


def kept(before, after):
    """The share of the listed items that are still listed."""
    return len(before.join(after, on=["user", "item"])) / len(before)


@every_model
def test_a_late_date_reads_as_one_that_training_saw(name):
    model = fitted(name)
    np.testing.assert_allclose(predictions(model, 3650), predictions(model, 130), atol=1e-5)
    if name != "rrn":  # whose last step of 60 days ends only after the first date
        assert abs(predictions(model, 3650).mean() - predictions(model, 1).mean()) < 0.15


@every_model
def test_one_late_review_moves_nobody_else(name):
    model = fitted(name)
    after = extended(model, strays([3650]))
    np.testing.assert_allclose(predictions(after), predictions(model), atol=0.02)


@every_model
def test_it_does_not_matter_how_late_stray_reviews_are(name):
    late, later = (extended(fitted(name), strays(gap * np.arange(1, 21), item=1)) for gap in (180, 900))
    np.testing.assert_allclose(predictions(late), predictions(later), atol=1e-5)


@pytest.mark.parametrize("name", ["blend", "mahr", "timesvdpp", "rrn", "drr-bow"])
@pytest.mark.parametrize("count", [1, 130])
def test_nor_does_it_in_training(name, count):
    """130 are more than validation holds out."""
    late, later = (brief(name).fit(SHOP.extend(strays(gap * np.arange(1, count + 1)))) for gap in (180, 360))
    np.testing.assert_allclose(predictions(late), predictions(later), atol=1e-4)


@pytest.mark.parametrize("pause", [0, 1500])
def test_a_shop_that_lives_on_follows_its_recent_reviews(pause):
    """Ten more months, in two of which the even items fall instead of the odd ones: the first or the last."""
    pairs = pl.DataFrame({"user": "stranger", "item": [f"i{item}" for item in range(ITEMS)]})

    def after_months(turned):
        model = fitted("blend")
        for number in range(1, 6):
            more = young_shop(900, 1000 * number, pause + DAYS * number, number)
            swapped = pl.format("i{}", pl.col("item").str.slice(1).cast(int) ^ int(number == turned))
            model = extended(model, replace(more, frame=more.frame.with_columns(item=swapped)))
        return predictions(model, pairs=pairs)

    long_ago, lately = after_months(turned=1), after_months(turned=5)
    assert lately[::2].mean() < long_ago[::2].mean() - 0.1
    assert lately[1::2].mean() > long_ago[1::2].mean() + 0.1


def test_stray_reviews_do_not_reshuffle_the_lists():
    model = fitted("bias")
    before = model.recommend(USERS)
    favourite = before["item"].mode()[0].removeprefix("i")
    after = extended(model, strays([3650], favourite)).recommend(USERS)
    assert kept(before, after) > 0.97
    assert kept(before.filter(item=f"i{favourite}"), after) == 1
    late, later = (SHOP.extend(strays(gap * np.arange(1, 21))) for gap in (180, 900))
    assert brief("bias").fit(late).recommend(USERS).equals(brief("bias").fit(later).recommend(USERS))


def test_demand_follows_a_shop_that_lives_on():
    more = young_shop(900, 1000, 1500)
    more = replace(more, frame=more.frame.with_columns(item="later " + pl.col("item")))
    assert extended(fitted("bias"), more).recommend(["stranger"])["item"].str.starts_with("later").all()


def test_a_late_review_does_not_age_the_votes_of_the_others():
    ranker = HelpfulnessModel.learn(SHOP, 0)
    before, after = (
        ranker.predict(each).expected[: len(SHOP)] for each in (SHOP, SHOP.extend(strays([3650])))
    )
    np.testing.assert_allclose(after, before)


def test_a_late_review_leaves_the_others_forecasts_alone():
    model = fitted("drr-bow")
    after = extended(model, strays([3650]))
    assert after.forecast(item="i1") == model.forecast(item="i1")
    assert after.forecast(item="inew")["idle_days"] == 0
    late, later = (model.forecast(item="i1", as_of=LAST + timedelta(days)) for days in (365, 3650))
    assert later["idle_days"] == late["idle_days"] + 3285
    assert later["expected_days"] == late["expected_days"]


def flood(count, same, user="shill"):
    """One account praises a poor item: in the same words on one day, or in new ones day after day."""
    days = np.full(count, 30) if same else 30 + np.arange(count)
    texts = [f"five wonderful {'' if same else number}" for number in range(count)]
    reviews = shops.table([user] * count, [1] * count, [5] * count, days, texts, Scale(1, 5))
    return replace(reviews, frame=reviews.frame.with_columns(helpful=pl.lit(9, pl.Int32)))


@every_model
@pytest.mark.parametrize("same", [True, False])
def test_200_added_reviews_by_one_person_weigh_as_one(name, same):
    once, often = (extended(fitted(name), flood(count, same)) for count in (1, 200))
    pairs = pl.concat([PAIRS, PAIRS.with_columns(user=pl.lit("ushill"))])
    for days_later in (None, -10):
        np.testing.assert_allclose(
            *(predictions(each, days_later, pairs) for each in (once, often)), atol=1e-5
        )
    assert len(often.reviews_by("ushill")) == 200


@every_model
def test_200_reviews_by_one_person_train_as_one(name):
    user = SHOP.frame.filter(item="i1").sort("time")["user"][0]  # whose first review of it is in the shop
    once, often = fitted(name), brief(name).fit(SHOP.extend(flood(199, False, user.removeprefix("u"))))
    np.testing.assert_allclose(predictions(often), predictions(once), atol=1e-4)
    assert len(often.reviews_by(user).filter(item="i1")) == 200


def test_they_train_as_one_beside_given_validation_reviews():
    train, held_out = rr.split(SHOP)
    once, often = (brief("mahr").fit(flood(count, True).extend(train), held_out) for count in (1, 200))
    np.testing.assert_allclose(predictions(often), predictions(once), atol=1e-4)
    assert len(often.history.reviews) == len(SHOP) + 200


@pytest.mark.parametrize("trained", [True, False])
def test_they_are_one_in_lists_reasons_and_useful_reviews(trained):
    def answers(more):
        model = brief("bias").fit(SHOP.extend(more)) if trained else extended(fitted("bias"), more)
        return model.recommend(USERS, ITEMS, reasons=True), model.similar("i1"), model.useful("i1", 50)

    for once, often in zip(answers(flood(1, False)), answers(flood(200, False)), strict=True):
        assert often.equals(once)
