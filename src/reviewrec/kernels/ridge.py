"""Solve many small ridge regressions, one per user or item, by conjugate gradients.

    minimise Σ_l (target_l - x · others[partner_l])² + penalty · ‖x - prior_mean‖²,  perhaps with x ≥ 0

A step costs two passes over an entity's ratings, and no matrix is formed. Vectors are float32, and their
size is a multiple of ``LANES``.
"""

import numba
import numpy as np

from reviewrec.kernels.allocation import empty, zeros
from reviewrec.kernels.jit import kernel, threaded_kernel
from reviewrec.kernels.simd import LANES, broadcast, load, reduce_sum, store

_PARTS = 64  # with about as many ratings each, for the threads to share
_TOLERANCE = 1e-5  # the gradient's length, over the penalty, bounds the distance to the solution


@threaded_kernel
def conjugate_gradient(
    vectors: np.ndarray,
    prior_means: np.ndarray,
    others: np.ndarray,
    partners: np.ndarray,
    targets: np.ndarray,
    offsets: np.ndarray,
    penalty: float,
    non_negative: bool,
    steps: int,
) -> None:
    """Take conjugate gradient steps on each row of ``vectors``, in place.

    Entity e has the ratings ``offsets[e]:offsets[e + 1]``.
    """
    for part in numba.prange(_PARTS):
        start = np.searchsorted(offsets[:-1], (offsets[-1] + 1) * part / _PARTS)
        end = np.searchsorted(offsets[:-1], (offsets[-1] + 1) * (part + 1) / _PARTS)
        block = vectors[start:end], prior_means[start:end], offsets[start : end + 1]
        _improve(block, others, partners, targets, np.float32(penalty), non_negative, steps)


@kernel
def _improve(
    block: tuple[np.ndarray, ...],
    others: np.ndarray,
    partners: np.ndarray,
    targets: np.ndarray,
    penalty: np.float32,
    non_negative: bool,
    steps: int,
) -> None:
    vectors, prior_means, offsets = block
    size = vectors.shape[1]
    residual, direction = zeros(size, np.float32), zeros(size, np.float32)
    for entity in range(len(vectors)):
        x, start, end = vectors[entity], offsets[entity], offsets[entity + 1]
        previous = np.float32(np.inf)
        for _ in range(steps):
            for entry in range(size):
                residual[entry] = penalty * (prior_means[entity, entry] - x[entry])
            for row in range(start, end):
                first = partners[row] * size
                error = broadcast(targets[row] - _dot(x, others, first))
                for at in range(0, size, LANES):
                    store(residual, at, error * load(others, first + at) + load(residual, at))
            if non_negative:
                for entry in range(size):
                    residual[entry] *= (x[entry] > 0) | (residual[entry] > 0)
            squared_norm = _dot(residual, residual, 0)
            if squared_norm <= (_TOLERANCE * penalty) ** 2:
                break
            for entry in range(size):
                direction[entry] = residual[entry] + squared_norm / previous * direction[entry]
            previous = squared_norm
            length = _line_search(direction, residual, others, partners[start:end], penalty)
            if non_negative and _project(direction, length, x):
                length = _line_search(direction, residual, others, partners[start:end], penalty)
                length = min(max(length, np.float32(0)), np.float32(1))
                previous = np.float32(np.inf)  # the directions are no longer conjugate
            for entry in range(size):
                x[entry] += length * direction[entry]
        direction[:] = 0


@kernel
def products(
    left: np.ndarray, left_rows: np.ndarray, right: np.ndarray, right_rows: np.ndarray
) -> np.ndarray:
    """Compute the dot product ``left[left_rows[p]] · right[right_rows[p]]`` for each p."""
    result = empty(len(left_rows), np.float64)
    for pair in range(len(result)):
        result[pair] = _dot(left[left_rows[pair]], right, right_rows[pair] * right.shape[1])
    return result


@kernel
def _dot(vector: np.ndarray, table: np.ndarray, first: int) -> np.float32:
    total = broadcast(0)
    for at in range(0, len(vector), LANES):
        total = load(vector, at) * load(table, first + at) + total
    return reduce_sum(total)


@kernel
def _line_search(
    direction: np.ndarray, residual: np.ndarray, others: np.ndarray, partners: np.ndarray, penalty: np.float32
) -> np.float32:
    curvature = np.float32(1e-30) + penalty * _dot(direction, direction, 0)
    for partner in partners:
        curvature += _dot(direction, others, partner * len(direction)) ** 2
    return _dot(direction, residual, 0) / curvature


@kernel
def _project(direction: np.ndarray, length: np.float32, x: np.ndarray) -> bool:
    """Project the step onto x ≥ 0 if it would leave that region, and tell whether it did."""
    infeasible = False
    for entry in range(len(x)):
        infeasible |= length * direction[entry] < -x[entry]
    if infeasible:
        for entry in range(len(x)):
            direction[entry] = max(length * direction[entry], -x[entry])
    return infeasible
