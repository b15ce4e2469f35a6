"""Max-pool over prefixes and suffixes of ragged lists. Shapes are those of ``softmax_pooling``."""

import numpy as np

from reviewrec.kernels.allocation import empty, full
from reviewrec.kernels.jit import kernel
from reviewrec.kernels.softmax_pooling import scan_order


@kernel
def argmax(values: np.ndarray, offsets: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Find the row ``[Q, C]`` that holds each window's largest value, or N for an empty window."""
    rows, columns = values.shape
    best = full((edges.shape[1], columns), rows, np.int64)
    running = empty((rows, columns), np.int64)
    for direction in range(2):
        for entity in range(len(offsets) - 1):
            previous = -1
            for row in scan_order(offsets, entity, direction):
                for column in range(columns):
                    current = running[previous, column] if previous >= 0 else row
                    running[row, column] = row if values[row, column] > values[current, column] else current
                previous = row
        for window, row in enumerate(edges[direction]):
            for column in range(columns if row >= 0 else 0):
                current, candidate = best[window, column], running[row, column]
                if current == rows or values[candidate, column] > values[current, column]:
                    best[window, column] = candidate
    return best
