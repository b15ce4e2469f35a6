"""Many small ridge regressions, one per user or item, by conjugate gradients.

    minimise Σ_l (target_l - x · others[partner_l])² + penalty · ‖x - centre‖²,  perhaps with x ≥ 0

A step costs two passes over an entity's ratings, and no matrix is formed. Vectors are float32, and their
size is a multiple of ``LANES``.
"""

import numba
import numpy as np

from reviewrec.kernels.jit import kernel, threaded_kernel
from reviewrec.kernels.simd import LANES, add_up, load, multiply_add, repeat, store

_PARTS = 64  # with about as many ratings each, for the threads to share
_SOLVED = 1e-5  # the gradient's length, over the penalty, bounds the distance to the solution


@threaded_kernel
def improve(
    vectors: np.ndarray,
    centres: np.ndarray,
    others: np.ndarray,
    partners: np.ndarray,
    targets: np.ndarray,
    offsets: np.ndarray,
    penalty: float,
    non_negative: bool,
    steps: int,
) -> None:
    """Move each row of ``vectors`` downhill. Entity e has the ratings ``offsets[e]:offsets[e + 1]``."""
    for part in numba.prange(_PARTS):
        start = np.searchsorted(offsets[:-1], (offsets[-1] + 1) * part / _PARTS)
        end = np.searchsorted(offsets[:-1], (offsets[-1] + 1) * (part + 1) / _PARTS)
        own = vectors[start:end], centres[start:end], offsets[start : end + 1]
        _improve(own, others, partners, targets, np.float32(penalty), non_negative, steps)


@kernel
def _improve(
    own: tuple[np.ndarray, ...],
    others: np.ndarray,
    partners: np.ndarray,
    targets: np.ndarray,
    weight: np.float32,
    non_negative: bool,
    steps: int,
) -> None:
    vectors, centres, offsets = own
    size = vectors.shape[1]
    downhill, direction = np.zeros(size, dtype=np.float32), np.zeros(size, dtype=np.float32)
    for entity in range(len(vectors)):
        x, start, end = vectors[entity], offsets[entity], offsets[entity + 1]
        previous = np.float32(np.inf)
        for _ in range(steps):
            for entry in range(size):
                downhill[entry] = weight * (centres[entity, entry] - x[entry])
            for row in range(start, end):
                first = partners[row] * size
                error = repeat(targets[row] - _dot(x, others, first))
                for at in range(0, size, LANES):
                    store(downhill, at, multiply_add(error, load(others, first + at), load(downhill, at)))
            if non_negative:
                for entry in range(size):
                    downhill[entry] *= (x[entry] > 0) | (downhill[entry] > 0)
            steepness = _dot(downhill, downhill, 0)
            if steepness <= (_SOLVED * weight) ** 2:
                break
            for entry in range(size):
                direction[entry] = downhill[entry] + steepness / previous * direction[entry]
            previous = steepness
            length = _best_length(direction, downhill, others, partners[start:end], weight)
            if non_negative and _bend(direction, length, x):
                length = _best_length(direction, downhill, others, partners[start:end], weight)
                length = min(max(length, np.float32(0)), np.float32(1))
                previous = np.float32(np.inf)  # the directions are no longer conjugate
            for entry in range(size):
                x[entry] += length * direction[entry]
        direction[:] = 0


@kernel
def products(
    left: np.ndarray, left_rows: np.ndarray, right: np.ndarray, right_rows: np.ndarray
) -> np.ndarray:
    """``left[left_rows[p]] · right[right_rows[p]]`` for each p."""
    result = np.empty(len(left_rows))
    for pair in range(len(result)):
        result[pair] = _dot(left[left_rows[pair]], right, right_rows[pair] * right.shape[1])
    return result


@kernel
def _dot(vector: np.ndarray, table: np.ndarray, first: int) -> np.float32:
    total = repeat(0)
    for at in range(0, len(vector), LANES):
        total = multiply_add(load(vector, at), load(table, first + at), total)
    return add_up(total)


@kernel
def _best_length(
    direction: np.ndarray, downhill: np.ndarray, others: np.ndarray, partners: np.ndarray, weight: np.float32
) -> np.float32:
    curvature = np.float32(1e-30) + weight * _dot(direction, direction, 0)
    for partner in partners:
        curvature += _dot(direction, others, partner * len(direction)) ** 2
    return _dot(direction, downhill, 0) / curvature


@kernel
def _bend(direction: np.ndarray, length: np.float32, x: np.ndarray) -> bool:
    """If the step would leave x ≥ 0, make ``direction`` the way to the nearest point inside."""
    leaves = False
    for entry in range(len(x)):
        leaves |= length * direction[entry] < -x[entry]
    if leaves:
        for entry in range(len(x)):
            direction[entry] = max(length * direction[entry], -x[entry])
    return leaves
