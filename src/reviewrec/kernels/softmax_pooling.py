"""Compute softmax-weighted means over prefixes and suffixes of ragged lists, for many windows at once.

This is the online softmax. A set of rows is summarised by its mean vector and its log normaliser,
log Σ exp(score). Every weight is the exponential of a score less a log normaliser that includes it, so
nothing overflows, and nothing is subtracted.

Shapes: N rows, Q windows, C columns. ``edges [2, Q]`` holds the last row of each window's prefix and the
first row of its suffix, or -1. Direction 0 scans prefixes forwards; direction 1 scans suffixes backwards.
"""

import numpy as np

from reviewrec.kernels.allocation import empty, full, zeros
from reviewrec.kernels.jit import inlined_kernel, kernel

EMPTY = -1e30
"""The log normaliser of no rows. It is finite, so that the difference of two is not NaN."""


@inlined_kernel
def _is_read(edges: np.ndarray) -> bool:
    for row in edges:  # noqa: SIM110
        if row >= 0:
            return True
    return False


@inlined_kernel
def scan_order(offsets: np.ndarray, entity: int, direction: int) -> range:
    """Return one entity's rows, forwards for direction 0 and backwards for direction 1."""
    start, end = offsets[entity], offsets[entity + 1]
    return range(end - 1, start - 1, -1) if direction else range(start, end, 1)


@kernel
def forward(
    scores: np.ndarray, values: np.ndarray, offsets: np.ndarray, edges: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compute each window's mean ``[Q, C]`` and log normaliser ``[Q]``, and the running ones ``[2, N]``."""
    columns, windows = values.shape[1], edges.shape[1]
    means = zeros((windows, columns), np.float32)
    log_norms = full(windows, EMPTY, np.float64)
    running_log_norms = empty((2, len(scores)), np.float64)
    for direction in range(2):
        if not _is_read(edges[direction]):
            continue
        running = zeros((len(values) + 1, columns), values.dtype)
        for entity in range(len(offsets) - 1):
            log_norm, previous = EMPTY, len(values)  # a row of zeros
            for row in scan_order(offsets, entity, direction):
                log_norm, kept, added = _join(log_norm, scores[row])
                running_log_norms[direction, row] = log_norm
                _mix(running[row], kept, running[previous], added, values[row])
                previous = row
        for window, row in enumerate(edges[direction]):
            if row >= 0:
                log_norms[window], kept, added = _join(log_norms[window], running_log_norms[direction, row])
                _mix(means[window], kept, means[window], added, running[row])
    return means, log_norms, running_log_norms


@inlined_kernel
def _join(first: float, second: float) -> tuple[float, float, float]:
    """Return the log normaliser of two sets together, and each one's share of the weight."""
    ratio = np.exp(-abs(first - second))
    log_norm, major = max(first, second) + np.log1p(ratio), 1 / (1 + ratio)
    return (log_norm, major, ratio * major) if first > second else (log_norm, ratio * major, major)


@kernel
def backward(
    scores: np.ndarray,
    offsets: np.ndarray,
    edges: np.ndarray,
    log_norms: np.ndarray,
    running_log_norms: np.ndarray,
    upstream: np.ndarray,
) -> np.ndarray:
    """Sum ``upstream [Q, C]`` for each row over the windows that read it, by its weight in each."""
    totals = zeros((len(scores), upstream.shape[1]), np.float32)
    for direction in range(2):
        if not _is_read(edges[direction]):
            continue
        running = running_log_norms[direction]
        flow = zeros(totals.shape, totals.dtype)
        for window, row in enumerate(edges[direction]):
            if row >= 0:
                _add(flow[row], np.exp(running[row] - log_norms[window]), upstream[window])
        for entity in range(len(offsets) - 1):
            previous = -1
            for row in scan_order(offsets, entity, 1 - direction):
                if previous >= 0:
                    _add(flow[row], np.exp(running[row] - running[previous]), flow[previous])
                _add(totals[row], np.exp(scores[row] - running[row]), flow[row])
                previous = row
    return totals


@inlined_kernel
def _mix(out: np.ndarray, kept: float, first: np.ndarray, added: float, second: np.ndarray) -> None:
    for column in range(len(out)):
        out[column] = np.float32(kept) * first[column] + np.float32(added) * second[column]


@inlined_kernel
def _add(out: np.ndarray, scale: float, row: np.ndarray) -> None:
    for column in range(len(out)):
        out[column] += np.float32(scale) * row[column]
