"""Maxima over prefixes and suffixes of ragged lists. Shapes and ``edges`` are those of ``attention``."""

import numpy as np

from reviewrec.kernels.attention import scan_order
from reviewrec.kernels.jit import kernel


@kernel
def winners(values: np.ndarray, offsets: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The row ``[Q, C]`` that holds each window's largest value, or N for an empty window."""
    rows, columns = values.shape
    best = np.full((edges.shape[1], columns), rows)
    running = np.empty((rows, columns), dtype=np.int64)
    for direction in range(2):
        for entity in range(len(offsets) - 1):
            previous = -1
            for row in scan_order(offsets, entity, direction):
                for column in range(columns):
                    held = running[previous, column] if previous >= 0 else row
                    running[row, column] = row if values[row, column] > values[held, column] else held
                previous = row
        for window, row in enumerate(edges[direction]):
            for column in range(columns if row >= 0 else 0):
                held, rival = best[window, column], running[row, column]
                if held == rows or values[rival, column] > values[held, column]:
                    best[window, column] = rival
    return best
