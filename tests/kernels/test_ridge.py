import numpy as np
import pytest
from scipy.optimize import nnls

from reviewrec.data.ragged import offsets_of
from reviewrec.kernels import ridge


@pytest.mark.parametrize("non_negative", [False, True])
@pytest.mark.parametrize("penalty", [0.5, 20.0])
@pytest.mark.parametrize("size", [16, 48])
def test_solutions_equal_scipys_and_no_step_goes_uphill(size, penalty, non_negative):
    rng = np.random.default_rng(size)
    offsets = offsets_of(np.array([0, 1, 3, 20, 300]))
    others = rng.normal(0.1, 0.3, (100, size)).astype(np.float32)
    centres = 0.2 * rng.random((5, size), dtype=np.float32)
    partners, targets = rng.integers(0, 100, offsets[-1]), rng.normal(size=offsets[-1]).astype(np.float32)

    def solved(steps):
        vectors = centres.copy()
        ridge.conjugate_gradient(
            vectors, centres, others, partners, targets, offsets, penalty, non_negative, steps
        )
        return vectors

    for entity, rows in enumerate(map(slice, offsets[:-1], offsets[1:])):
        matrix = np.vstack([others[partners[rows]], penalty**0.5 * np.eye(size)])
        wanted = np.r_[targets[rows], penalty**0.5 * centres[entity]]
        expected = nnls(matrix, wanted)[0] if non_negative else np.linalg.lstsq(matrix, wanted)[0]
        np.testing.assert_allclose(solved(50)[entity], expected, atol=2e-3)
        losses = [np.sum((matrix @ solved(steps)[entity] - wanted) ** 2) for steps in range(8)]
        assert np.diff(losses).max() < 1e-4
