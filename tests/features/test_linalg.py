import numpy as np
import pytest

from reviewrec.features.linalg import randomized_eigh


def test_the_eigendecomposition_of_a_low_rank_matrix_is_exact_and_padded_with_zeros():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(60, 6)).astype(np.float32)
    vectors, values = randomized_eigh(lambda x: factors @ (factors.T @ x), 60, 8, rng)
    assert values == pytest.approx([*np.linalg.svd(factors)[1] ** 2, 0, 0], rel=1e-4)
    assert np.allclose(vectors * values @ vectors.T, factors @ factors.T, atol=1e-3)
