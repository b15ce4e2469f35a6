"""The kernels' own allocators, against NumPy's."""

import numba
import numpy as np
import pytest

from reviewrec.kernels.allocation import empty, full, zeros


@numba.njit
def allocate(like, size):
    return empty(like.shape, like.dtype), zeros((2, size, 3), np.float64), full(size, -1, np.int16)


def test_arrays_are_as_numpy_makes_them():
    like = np.ones((3, 5), np.float32)
    for size in (7, 0):
        blank, *filled = allocate(like, np.int32(size))
        assert (blank.shape, blank.strides, blank.dtype) == (like.shape, like.strides, like.dtype)
        for ours, expected in zip(filled, (np.zeros((2, size, 3)), np.full(size, -1, np.int16)), strict=True):
            np.testing.assert_array_equal(ours, expected, strict=True)
    with pytest.raises(ValueError, match="negative"):
        allocate(like, np.int32(-1))
