"""The trees, held against LightGBM's."""

import numba
import numpy as np
import pytest

from reviewrec.training.boosted_trees import BoostedTrees, TrainingRows


def lightgbm_scores(rows, count, depth, asked, **parameters):
    try:
        import lightgbm
    except OSError:
        pytest.skip("LightGBM needs libomp")
    # With more threads it would crash beside torch on macOS.
    parameters |= {"max_depth": depth, "num_leaves": 2**depth, "verbose": -1, "num_threads": 1}
    table = lightgbm.Dataset(rows.features, rows.labels, weight=rows.weights, init_score=rows.start)
    return lightgbm.train(parameters, table, count).predict(asked, raw_score=True)


def waves(count, seed=0):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(count, 6)).astype(np.float32)
    features[:, 2] *= rng.random(count) < 0.2
    signal = np.sin(2 * features[:, 0]) * np.tanh(3 * features[:, 1]) + features[:, 2]
    return TrainingRows(features, signal + rng.normal(size=count) / 3, start=np.zeros(count))


# With a penalty, LightGBM's deeper trees differ: it drops a feature that gained nothing in a node's parent.
@pytest.mark.parametrize(("depth", "penalty"), [(1, 300), (3, 0), (5, 0)])
@pytest.mark.parametrize("objective", ["regression", "poisson"])
def test_with_a_bin_for_each_value_the_trees_are_lightgbms(depth, penalty, objective):
    rng = np.random.default_rng(depth)
    features = rng.integers(1, 13, (3000, 4)).astype(np.float32)
    labels = rng.poisson(np.exp(np.sin(features[:, 0]) * features[:, 3] / 8)).astype(float)
    rows = TrainingRows(features, labels, rng.uniform(0.5, 2, 3000), rng.normal(size=3000) / 5)
    parameters = {"objective": objective, "lambda_l2": penalty, "min_data_in_leaf": 0, "learning_rate": 0.2}
    trees = BoostedTrees.grow(rows, 15, depth, **parameters)
    reopened = BoostedTrees.from_arrays(trees.to_arrays("some"), "some")
    expected = lightgbm_scores(rows, 15, depth, features, **parameters)
    np.testing.assert_allclose(reopened.predict(features), expected, atol=1e-5)


@pytest.mark.parametrize("parameters", [{}, {"extra_trees": True, "feature_fraction": 0.5}])
def test_with_few_bins_the_error_is_as_low_as_lightgbms(parameters):
    rows, test, parameters = waves(8000), waves(8000, seed=1), parameters | {"max_bin": 31}
    own = BoostedTrees.grow(rows, 200, 5, **parameters).predict(test.features)
    theirs = lightgbm_scores(rows, 200, 5, test.features, **parameters)
    assert np.mean((own - test.labels) ** 2) < 1.1 * np.mean((theirs - test.labels) ** 2)


def test_no_leaf_has_too_few_rows():
    rows = waves(2000)
    _, sizes = np.unique(
        BoostedTrees.grow(rows, 1, 6, min_data_in_leaf=150).predict(rows.features), return_counts=True
    )
    assert len(sizes) > 4
    assert sizes.min() >= 150


def test_validation_keeps_the_trees_up_to_its_least_error():
    rows, checks = waves(300), waves(300, seed=1)
    kept = BoostedTrees.grow(rows, 500, 6, checks, min_data_in_leaf=2)
    errors = [
        np.mean(
            (BoostedTrees.grow(rows, count, 6, min_data_in_leaf=2).predict(checks.features) - checks.labels)
            ** 2
        )
        for count in (len(kept) - 1, len(kept), len(kept) + 1, len(kept) + 40)
    ]
    assert np.argmin(errors) == 1


def test_the_seed_decides_and_the_number_of_threads_does_not():
    rows, threads = waves(2000), numba.get_num_threads()
    first, other = (BoostedTrees.grow(rows, 5, 4, extra_trees=True, seed=seed).leaves for seed in (1, 2))
    numba.set_num_threads(1)
    try:
        np.testing.assert_array_equal(BoostedTrees.grow(rows, 5, 4, extra_trees=True, seed=1).leaves, first)
    finally:
        numba.set_num_threads(threads)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("extra_trees", [False, True])
def test_constant_features_give_the_mean(extra_trees):
    trees = BoostedTrees.grow(
        TrainingRows(np.ones((50, 2)), np.arange(50.0)), 1, 3, learning_rate=1, extra_trees=extra_trees
    )
    np.testing.assert_allclose(trees.predict(np.array([[0, 0], [1, 1], [9, 9]])), 24.5)


def test_no_trees_predict_zero():
    np.testing.assert_array_equal(BoostedTrees.none().predict(np.ones((3, 2))), 0)
