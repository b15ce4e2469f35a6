import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error, mean_squared_error

import reviewrec as rr
from tests import shops


def biased_shop(user_spread, item_spread, rows=4000):
    rng = np.random.default_rng(0)
    users, items = rng.integers(0, 500, rows), rng.integers(0, 300, rows)
    ratings = rng.normal(0, user_spread, 500)[users] + rng.normal(0, item_spread, 300)[items]
    return shops.distinct(
        shops.table(users, items, 3 + ratings + rng.normal(0, 1, rows), rng.integers(0, 200, rows))
    )


def test_bias_equals_ridge_regression_on_one_hot_ids():
    reviews = biased_shop(0.5, 0.5)
    design = reviews.frame.select("user", "item").to_dummies().to_numpy().astype(float)
    mean = reviews.ratings.mean()
    expected = mean + Ridge(alpha=5, fit_intercept=False).fit(design, reviews.ratings - mean).predict(design)
    model = rr.Bias(user_shrinkage=5, item_shrinkage=5).fit(reviews)
    np.testing.assert_allclose(model.predict(reviews.frame.drop("time"))["prediction"], expected, atol=1e-4)


def test_strangers_get_the_mean_rating_and_not_that_of_the_average_item():
    items = np.r_[np.zeros(200, int), np.arange(1, 21).repeat(5)]
    reviews = shops.table(range(300), items, np.where(items == 0, 5, 2))
    assert rr.Bias().fit(reviews).predict([("new", "new")])["prediction"].item() == pytest.approx(4)


def test_shrinkage_is_strong_on_the_side_that_carries_nothing():
    users_matter, items_matter = (rr.Bias().fit(biased_shop(*spreads)) for spreads in [(1, 0), (0, 1)])
    assert users_matter.predictor.shrinkage.user < 4 < 16 < users_matter.predictor.shrinkage.item
    assert items_matter.predictor.shrinkage.item < 4 < 16 < items_matter.predictor.shrinkage.user


def test_mean_and_its_scores():
    train, validation = rr.split(biased_shop(1, 1))
    model = rr.Mean().fit(train, validation)
    guess = np.full(len(validation), train.ratings.mean())
    assert model.scores["mse"] == pytest.approx(mean_squared_error(validation.ratings, guess))
    assert model.scores["mae"] == pytest.approx(mean_absolute_error(validation.ratings, guess))
    everything = np.r_[train.ratings, validation.ratings].mean()
    assert model.predict([("u1", "i1")])["prediction"].item() == pytest.approx(everything)
