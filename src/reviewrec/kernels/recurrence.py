"""An LSTM over ragged sequences. Each is walked alone, so nothing is padded and the weights stay in cache.

Gates are in torch's order: input, forget, candidate, output. The hidden size is a multiple of ``LANES``.
"""

from typing import Any

import numba
import numpy as np

from reviewrec.kernels.jit import kernel, threaded_kernel
from reviewrec.kernels.simd import LANES, load, repeat, store, where_greater


@kernel
def tanh(x: Any) -> Any:
    """Lambert's continued fraction, cut after nine terms and where it reaches 1. It errs by under 1e-5."""
    high, low = repeat(6.297), repeat(-6.297)
    x = where_greater(x, high, high, where_greater(low, x, low, x))
    s = x * x
    above = (((s + repeat(990)) * s + repeat(135135)) * s + repeat(4729725)) * s + repeat(34459425)
    below = (((repeat(45) * s + repeat(13860)) * s + repeat(945945)) * s + repeat(16216200)) * s
    return x * above / (below + repeat(34459425))


@kernel
def sigmoid(x: Any) -> Any:
    half = repeat(0.5)
    return half + half * tanh(half * x)


@threaded_kernel
def forward(
    table: np.ndarray,
    ids: np.ndarray,
    context: np.ndarray,
    weight: np.ndarray,
    offsets: np.ndarray,
    gates: np.ndarray,
    hidden: np.ndarray,
    cells: np.ndarray,
    start: np.ndarray,
    threads: int,
) -> None:
    """Fill ``gates [T, 4H]``, ``hidden`` and ``cells [T, H]``. ``weight`` is ``[H, 4H]``."""
    for thread in numba.prange(threads):
        for sequence in range(np.int64(thread), len(offsets) - 1, threads):
            _walk(table, ids, context, weight, offsets, gates, hidden, cells, start, sequence)


@kernel
def _walk(
    table: np.ndarray,
    ids: np.ndarray,
    context: np.ndarray,
    weight: np.ndarray,
    offsets: np.ndarray,
    gates: np.ndarray,
    hidden: np.ndarray,
    cells: np.ndarray,
    start: np.ndarray,
    sequence: int,
) -> None:
    size = hidden.shape[1]
    state = start[sequence].copy()  # h, then c
    for step in range(offsets[sequence], offsets[sequence + 1]):
        for lane in range(0, size, LANES):
            word, shared = 4 * size * ids[step] + lane, 4 * size * sequence + lane
            enter = load(table, word) + load(context, shared)
            keep = load(table, word + size) + load(context, shared + size)
            offer = load(table, word + 2 * size) + load(context, shared + 2 * size)
            show = load(table, word + 3 * size) + load(context, shared + 3 * size)
            for unit in range(size):
                value, row = repeat(state[unit]), 4 * size * unit + lane
                enter = enter + value * load(weight, row)
                keep = keep + value * load(weight, row + size)
                offer = offer + value * load(weight, row + 2 * size)
                show = show + value * load(weight, row + 3 * size)
            enter, keep, offer, show = sigmoid(enter), sigmoid(keep), tanh(offer), sigmoid(show)
            at = 4 * size * step + lane
            store(gates, at, enter)
            store(gates, at + size, keep)
            store(gates, at + 2 * size, offer)
            store(gates, at + 3 * size, show)
            cell = keep * load(state, size + lane) + enter * offer
            store(state, size + lane, cell)
            store(cells, size * step + lane, cell)
            store(hidden, size * step + lane, show * tanh(cell))
        for lane in range(0, size, LANES):
            store(state, lane, load(hidden, size * step + lane))


@threaded_kernel
def backward(
    weight: np.ndarray,
    offsets: np.ndarray,
    gates: np.ndarray,
    cells: np.ndarray,
    start: np.ndarray,
    d_hidden: np.ndarray,
    threads: int,
) -> None:
    """Overwrite ``gates`` with the gradient at the gates' inputs. ``weight`` is ``[4H, H]``."""
    for thread in numba.prange(threads):
        for sequence in range(np.int64(thread), len(offsets) - 1, threads):
            _walk_back(weight, offsets, gates, cells, start, d_hidden, sequence)


@kernel
def _walk_back(
    weight: np.ndarray,
    offsets: np.ndarray,
    gates: np.ndarray,
    cells: np.ndarray,
    start: np.ndarray,
    d_hidden: np.ndarray,
    sequence: int,
) -> None:
    size, first, one = cells.shape[1], offsets[sequence], repeat(1)
    d_state = np.zeros(2 * size, dtype=np.float32)
    for step in range(offsets[sequence + 1] - 1, first - 1, -1):
        for lane in range(0, size, LANES):
            at, here = 4 * size * step + lane, size * step + lane
            enter, keep = load(gates, at), load(gates, at + size)
            offer, show = load(gates, at + 2 * size), load(gates, at + 3 * size)
            before = (
                load(cells, here - size) if step > first else load(start, (2 * sequence + 1) * size + lane)
            )
            shown = tanh(load(cells, here))
            d_output = load(d_hidden, here) + load(d_state, lane)
            d_cell = load(d_state, size + lane) + d_output * show * (one - shown * shown)
            store(d_state, size + lane, d_cell * keep)
            store(gates, at, d_cell * offer * enter * (one - enter))
            store(gates, at + size, d_cell * before * keep * (one - keep))
            store(gates, at + 2 * size, d_cell * enter * (one - offer * offer))
            store(gates, at + 3 * size, d_output * shown * show * (one - show))
        for lane in range(0, size, LANES):
            a = b = c = d = repeat(0)  # four sums, so that no addition waits for the one before
            for unit in range(size):
                gate, row = np.uint64(4 * unit), 4 * size * unit + lane
                a = a + repeat(gates[step, gate]) * load(weight, row)
                b = b + repeat(gates[step, gate + np.uint64(1)]) * load(weight, row + size)
                c = c + repeat(gates[step, gate + np.uint64(2)]) * load(weight, row + 2 * size)
                d = d + repeat(gates[step, gate + np.uint64(3)]) * load(weight, row + 3 * size)
            store(d_state, lane, a + b + c + d)
