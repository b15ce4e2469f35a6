import lightgbm
import numpy as np
import pytest

from reviewrec.training.trees import Rows, Trees


@pytest.mark.parametrize("depth", [1, 3, 6])
def test_the_arrays_predict_what_lightgbm_does(depth):
    rng = np.random.default_rng(depth)
    features = np.column_stack([rng.normal(size=(700, 3)), rng.integers(-1, 2, 700)]).astype(np.float32)
    labels = np.sin(features[:, 0]) * features[:, 3] + rng.normal(size=700) / 10
    parameters = {"max_depth": depth, "num_leaves": 2**depth, "verbose": -1, "num_threads": 1}
    oracle = lightgbm.train(parameters, lightgbm.Dataset(features[:500], labels[:500]), 15)
    trees = Trees.grow(Rows(features[:500], labels[:500]), 15, depth, num_threads=1)
    reopened = Trees.from_arrays(trees.to_arrays("some"), "some")
    np.testing.assert_allclose(reopened.predict(features), oracle.predict(features), atol=1e-12)


def test_no_trees_predict_zero():
    np.testing.assert_array_equal(Trees.none().predict(np.ones((3, 2))), 0)
