"""Sum a table's rows over bags of ids, as ``EmbeddingBag`` does, and compute the gradient.

Bag ``b`` is ``ids[starts[b]:ends[b]]``.
"""

import numpy as np

from reviewrec.kernels.allocation import zeros
from reviewrec.kernels.jit import kernel
from reviewrec.kernels.simd import LANES, broadcast, load, store


@kernel
def gather(table: np.ndarray, ids: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Sum the table's rows in each bag."""
    width = table.shape[1]
    sums = zeros((len(starts), width), np.float32)
    for bag in range(len(starts)):
        members = ids[starts[bag] : ends[bag]]
        for lane in range(0, width - LANES + 1, LANES):
            total = broadcast(0)
            for row in members:
                total = total + load(table, row * width + lane)
            store(sums, bag * width + lane, total)
        for column in range(width - width % LANES, width):
            rest = np.float32(0)
            for row in members:
                rest += table[row, column]
            sums[bag, column] = rest
    return sums


@kernel
def scatter(
    values: np.ndarray, ids: np.ndarray, starts: np.ndarray, ends: np.ndarray, rows: int
) -> np.ndarray:
    """Build a table in which each row is the sum of the values of the bags that hold it."""
    width = values.shape[1]
    table = zeros((rows, width), np.float32)
    for bag in range(len(starts)):
        for place in range(starts[bag], ends[bag]):
            row = ids[place]
            for lane in range(0, width - LANES + 1, LANES):
                at = row * width + lane
                store(table, at, load(table, at) + load(values, bag * width + lane))
            for column in range(width - width % LANES, width):
                table[row, column] += values[bag, column]
    return table
