"""Run an LSTM over ragged sequences, one at a time, so that nothing is padded and the weights stay in cache.

Gates are in torch's order: input, forget, candidate, output. The hidden size is a multiple of ``LANES``.
"""

from typing import Any

import numba
import numpy as np

from reviewrec.kernels.allocation import zeros
from reviewrec.kernels.jit import kernel, threaded_kernel
from reviewrec.kernels.simd import LANES, broadcast, load, store, where_greater


@kernel
def tanh(x: Any) -> Any:
    """Approximate tanh by Lambert's continued fraction, cut after nine terms and where it reaches 1.

    The error is under 1e-5.
    """
    high, low = broadcast(6.297), broadcast(-6.297)
    x = where_greater(x, high, high, where_greater(low, x, low, x))
    s = x * x
    above = (((s + broadcast(990)) * s + broadcast(135135)) * s + broadcast(4729725)) * s
    below = (((broadcast(45) * s + broadcast(13860)) * s + broadcast(945945)) * s + broadcast(16216200)) * s
    constant = broadcast(34459425)
    return x * (above + constant) / (below + constant)


@kernel
def sigmoid(x: Any) -> Any:
    """Approximate the logistic function through ``tanh``."""
    half = broadcast(0.5)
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
            _forward_sequence(table, ids, context, weight, offsets, gates, hidden, cells, start, sequence)


@kernel
def _forward_sequence(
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
            in_gate = load(table, word) + load(context, shared)
            forget_gate = load(table, word + size) + load(context, shared + size)
            candidate = load(table, word + 2 * size) + load(context, shared + 2 * size)
            out_gate = load(table, word + 3 * size) + load(context, shared + 3 * size)
            for unit in range(size):
                value, row = broadcast(state[unit]), 4 * size * unit + lane
                in_gate = in_gate + value * load(weight, row)
                forget_gate = forget_gate + value * load(weight, row + size)
                candidate = candidate + value * load(weight, row + 2 * size)
                out_gate = out_gate + value * load(weight, row + 3 * size)
            in_gate, forget_gate = sigmoid(in_gate), sigmoid(forget_gate)
            candidate, out_gate = tanh(candidate), sigmoid(out_gate)
            at = 4 * size * step + lane
            store(gates, at, in_gate)
            store(gates, at + size, forget_gate)
            store(gates, at + 2 * size, candidate)
            store(gates, at + 3 * size, out_gate)
            cell = forget_gate * load(state, size + lane) + in_gate * candidate
            store(state, size + lane, cell)
            store(cells, size * step + lane, cell)
            store(hidden, size * step + lane, out_gate * tanh(cell))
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
            _backward_sequence(weight, offsets, gates, cells, start, d_hidden, sequence)


@kernel
def _backward_sequence(
    weight: np.ndarray,
    offsets: np.ndarray,
    gates: np.ndarray,
    cells: np.ndarray,
    start: np.ndarray,
    d_hidden: np.ndarray,
    sequence: int,
) -> None:
    size, first, one = cells.shape[1], offsets[sequence], broadcast(1)
    d_state = zeros(2 * size, np.float32)
    for step in range(offsets[sequence + 1] - 1, first - 1, -1):
        for lane in range(0, size, LANES):
            at, here = 4 * size * step + lane, size * step + lane
            in_gate, forget_gate = load(gates, at), load(gates, at + size)
            candidate, out_gate = load(gates, at + 2 * size), load(gates, at + 3 * size)
            previous_cell = (
                load(cells, here - size) if step > first else load(start, (2 * sequence + 1) * size + lane)
            )
            tanh_cell = tanh(load(cells, here))
            d_output = load(d_hidden, here) + load(d_state, lane)
            d_cell = load(d_state, size + lane) + d_output * out_gate * (one - tanh_cell * tanh_cell)
            store(d_state, size + lane, d_cell * forget_gate)
            store(gates, at, d_cell * candidate * in_gate * (one - in_gate))
            store(gates, at + size, d_cell * previous_cell * forget_gate * (one - forget_gate))
            store(gates, at + 2 * size, d_cell * in_gate * (one - candidate * candidate))
            store(gates, at + 3 * size, d_output * tanh_cell * out_gate * (one - out_gate))
        for lane in range(0, size, LANES):
            a = b = c = d = broadcast(0)  # four sums, so that no addition waits for the one before
            for unit in range(size):
                gate, row = np.uint64(4 * unit), 4 * size * unit + lane
                a = a + broadcast(gates[step, gate]) * load(weight, row)
                b = b + broadcast(gates[step, gate + np.uint64(1)]) * load(weight, row + size)
                c = c + broadcast(gates[step, gate + np.uint64(2)]) * load(weight, row + 2 * size)
                d = d + broadcast(gates[step, gate + np.uint64(3)]) * load(weight, row + 3 * size)
            store(d_state, lane, a + b + c + d)
