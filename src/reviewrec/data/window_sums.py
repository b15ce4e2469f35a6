"""These kernels sum values over history windows, sharing prefix and suffix sums within an entity."""

import numpy as np

from reviewrec.data.history import Windows
from reviewrec.data.ragged import owners_of
from reviewrec.kernels.allocation import zeros
from reviewrec.kernels.jit import inlined_kernel, kernel


def window_sums(values: np.ndarray, windows: Windows) -> np.ndarray:
    """Sum ``values [N, C]``, which follow ``windows.rows``, over each window, giving ``[windows, C]``.

    No hidden row is touched.
    """
    values = np.ascontiguousarray(values)
    sums = np.zeros((len(windows.entity), values.shape[1]), values.dtype)
    running = np.empty_like(values)
    for backward, edges in enumerate(windows.edges):
        if edges.max(initial=-1) >= 0:
            _add_running_sums(sums, running, values, windows.offsets, edges, bool(backward))
    return sums


def decayed_sums(
    values: np.ndarray, days: np.ndarray, windows: Windows, today: np.ndarray, spans: np.ndarray
) -> np.ndarray:
    """Sum values over each window with exponential time decay.

    The result is Σ exp(-|day - today| / span) · value, ``[windows, C, spans]``, with a ``today`` for each
    window.
    """
    places = windows.offsets, windows.entity, windows.hide_from, windows.hide_to
    owners = owners_of(windows.offsets)
    by_time = not ((days[1:] < days[:-1]) & (owners[1:] == owners[:-1])).any()
    order = np.arange(len(days)) if by_time else np.lexsort((days, owners))
    sums = _decayed_sums(
        np.ascontiguousarray(values, np.float64), days, order, days[order], by_time, *places, today, 1 / spans
    )
    return sums.round(9)  # taking a hidden row off again leaves a trace of it in the last digits


@kernel
def _add_running_sums(
    sums: np.ndarray,
    running: np.ndarray,
    values: np.ndarray,
    offsets: np.ndarray,
    edges: np.ndarray,
    backward: bool,
) -> None:
    columns = values.shape[1]
    total = zeros(columns, np.float64)
    for entity in range(len(offsets) - 1):
        start, end = offsets[entity], offsets[entity + 1]
        for step in range(end - start):
            row = end - 1 - step if backward else start + step
            for column in range(columns):
                total[column] = values[row, column] + (total[column] if step else 0.0)
                running[row, column] = total[column]
    for window in range(len(edges)):
        for column in range(columns if edges[window] >= 0 else 0):
            sums[window, column] += running[edges[window], column]


@kernel
def _decayed_sums(
    values: np.ndarray,
    days: np.ndarray,
    order: np.ndarray,
    timeline: np.ndarray,
    by_time: bool,
    offsets: np.ndarray,
    entity: np.ndarray,
    hide_from: np.ndarray,
    hide_to: np.ndarray,
    today: np.ndarray,
    rates: np.ndarray,
) -> np.ndarray:
    """Running sums in order of time, from both ends, meet at a window's day.

    ``order`` sorts each entity's rows by day, and ``timeline`` is their days in that order.
    """
    # Under `past` the rows are in order of time and a window is a prefix, so one sweep is enough.
    prefixes = by_time
    for window, owner in enumerate(entity):
        last = hide_from[window] - 1
        prefixes &= hide_to[window] == offsets[owner + 1]
        prefixes &= last < offsets[owner] or days[last] <= today[window]
    shape = values.shape[1], len(rates)
    running = zeros((2 - prefixes, len(days), *shape), np.float64)
    sums = zeros((len(entity), *shape), np.float64)
    for backward in range(len(running)):
        for owner in range(len(offsets) - 1):
            start, end = offsets[owner], offsets[owner + 1]
            for step in range(end - start):
                at = end - 1 - step if backward else start + step
                _add_row(running[backward, at], values[order[at]], 0, rates, 1.0)
                if step:
                    near = at + 1 if backward else at - 1
                    _add_sums(
                        running[backward, at], running[backward, near], timeline[at] - timeline[near], rates
                    )
    for window, owner in enumerate(entity):
        start, end, day = offsets[owner], offsets[owner + 1], today[window]
        cut = hide_from[window] if prefixes else _first_from(timeline, start, end, day)
        if cut > start:
            _add_sums(sums[window], running[0, cut - 1], day - timeline[cut - 1], rates)
        if not prefixes:
            if cut < end:
                _add_sums(sums[window], running[1, cut], day - timeline[cut], rates)
            for row in range(hide_from[window], hide_to[window]):
                _add_row(sums[window], values[row], day - days[row], rates, -1.0)
    return sums


@inlined_kernel
def _first_from(timeline: np.ndarray, start: int, end: int, day: int) -> int:
    """Search as ``np.searchsorted`` does, which takes long to compile."""
    while start < end:
        middle = (start + end) // 2
        start, end = (middle + 1, end) if timeline[middle] < day else (start, middle)
    return start


@inlined_kernel
def _add_row(sums: np.ndarray, row: np.ndarray, gap: int, rates: np.ndarray, sign: float) -> None:
    for span, rate in enumerate(rates):
        weight = sign * np.exp(-rate * abs(gap)) if gap else sign
        for column, value in enumerate(row):
            sums[column, span] += weight * value


@inlined_kernel
def _add_sums(sums: np.ndarray, others: np.ndarray, gap: int, rates: np.ndarray) -> None:
    for span, rate in enumerate(rates):
        weight = np.exp(-rate * abs(gap)) if gap else 1.0
        for column in range(len(sums)):
            sums[column, span] += weight * others[column, span]
