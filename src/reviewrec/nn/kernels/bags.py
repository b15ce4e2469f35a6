"""Sums of a table's rows over bags of ids, and the reverse. Bag ``b`` is ``ids[starts[b]:ends[b]]``."""

import numpy as np

from reviewrec.compiled import kernel
from reviewrec.nn.kernels.lanes import LANES, load, store


@kernel
def gather(table: np.ndarray, ids: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(starts), table.shape[1]), dtype=np.float32)
    for bag in range(len(starts)):
        for place in range(starts[bag], ends[bag]):
            _add_row(sums, bag, table, ids[place])
    return sums


@kernel
def scatter(
    values: np.ndarray, ids: np.ndarray, starts: np.ndarray, ends: np.ndarray, rows: int
) -> np.ndarray:
    """A table in which each row is the sum of the values of the bags that hold it."""
    table = np.zeros((rows, values.shape[1]), dtype=np.float32)
    for bag in range(len(starts)):
        for place in range(starts[bag], ends[bag]):
            _add_row(table, ids[place], values, bag)
    return table


@kernel
def _add_row(target: np.ndarray, to: int, source: np.ndarray, row: int) -> None:
    width = target.shape[1]
    whole = width - width % LANES
    for lane in range(0, whole, LANES):
        store(target, to * width + lane, load(target, to * width + lane) + load(source, row * width + lane))
    for column in range(whole, width):
        target[to, column] += source[row, column]
