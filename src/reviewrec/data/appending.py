"""Append to arrays and tables in amortised constant time, and leave the shorter ones as they were.

So taking in one review costs about the same in a shop of any size.
"""

import io
import threading
import weakref

import numpy as np
import polars as pl

_MOST_CHUNKS = 8
_RATIO = 4
_SMALL_ROWS = 1_000
FEW_VALUES = 8
"""To find up to this many values in a column, comparing with each is quicker than hashing."""

_used: dict[int, int] = {}  # how much of each buffer is taken, by its id
_lock = threading.Lock()


def appended(array: np.ndarray, more: np.ndarray) -> np.ndarray:
    """Concatenate two flat arrays, neither of which may ever be changed.

    The result is the start of a buffer with room to spare, into which the first to append to it writes.
    """
    size, buffer = len(array) + len(more), array.base
    if not (isinstance(buffer, np.ndarray) and _claim(buffer, array, size)):
        buffer = np.empty(size * 9 // 8 + 64, array.dtype)
        buffer[: len(array)], _used[id(buffer)] = array, size
        weakref.finalize(buffer, _used.pop, id(buffer))
    buffer[len(array) : size] = more
    return buffer[:size]


def with_values(array: np.ndarray, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Give an array with these values in some rows, which rise. Those past its end are appended."""
    old = np.searchsorted(rows, len(array))
    if np.array_equal(array[rows[:old]], values[:old]):
        return appended(array, values[old:])
    changed = np.concatenate([array, values[old:]])
    changed[rows] = values
    return changed


def changed_rows(array: np.ndarray, longer: np.ndarray) -> np.ndarray:
    """Give the rows of an array in which a longer version of it differs."""
    return np.zeros(0, np.int64) if _starts(array, longer) else np.flatnonzero(longer[: len(array)] != array)


def rows_holding(array: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Give the rows that hold one of some integers. For a few, NumPy's default would build a slow table."""
    if len(values) == 1:
        return np.flatnonzero(array == values[0])
    return np.flatnonzero(np.isin(array, values, kind="sort" if len(values) <= FEW_VALUES else None))


def _claim(buffer: np.ndarray, array: np.ndarray, size: int) -> bool:
    """Take a buffer up to ``size``, if the array is all that has been taken of it."""
    with _lock:
        if is_free := _used.get(id(buffer)) == len(array) and size <= len(buffer) and _starts(array, buffer):
            _used[id(buffer)] = size
    return is_free


def _starts(array: np.ndarray, longer: np.ndarray) -> bool:
    """Tell whether an array is the very memory with which a longer one begins."""
    return array.ctypes.data == longer.ctypes.data and array.strides == longer.strides


def append_rows(frame: pl.DataFrame, more: pl.DataFrame) -> pl.DataFrame:
    """Append rows to a table.

    Once there are many chunks, the last ones are merged, so that sizes fall off geometrically.
    """
    frame = frame.vstack(more)
    if frame.n_chunks() <= _MOST_CHUNKS:
        return frame
    lengths = np.array(frame.to_series().chunk_lengths())
    after = len(frame) - np.cumsum(lengths)
    start = int(lengths[: np.argmax(lengths <= _RATIO * after)].sum())
    tail = frame[start:].rechunk()
    if len(tail) <= _SMALL_ROWS:  # rechunking leaves each text in the buffer that it arrived in
        tail = pl.read_ipc(io.BytesIO(tail.write_ipc(None, compat_level=pl.CompatLevel.oldest()).getvalue()))
    return frame[:start].vstack(tail) if start else tail
