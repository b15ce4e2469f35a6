"""This module spills large arrays and tables to memory-mapped files, whose pages the system can reclaim.

The files are temporary and have no name, so they go with the process, however it ends. This suits only
what is written once: scattered writes would have the system saving the whole file again and again.
"""

import ctypes
import mmap
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, count
from typing import IO
from weakref import WeakSet

import numpy as np
import polars as pl

from reviewrec.errors import StorageError

LARGE = 2**30
"""Below this many bytes, things stay in memory."""

_PARQUET_ROWS_AT_ONCE = 500_000
_RELEASE_SECONDS, _RELEASES_PER_TRIM = 0.05, 100
_mappings: WeakSet[mmap.mmap] = WeakSet()
_lock = threading.Lock()


def concat_arrays(parts: Iterable[np.ndarray]) -> np.ndarray:
    """Concatenate one or more flat arrays of one type, in a mapped file if the result is large."""
    parts, held, size = iter(parts), [], 0
    for part in parts:
        held.append(part)
        if (size := size + part.nbytes) >= LARGE:
            break
    else:
        return np.concatenate(held)
    dtype = part.dtype
    with _temporary() as file:
        for part in chain((held.pop(0) for _ in range(len(held))), parts):
            file.write(part.data)
            release()
        file.flush()
        # These pages are not released, as an array is read again and again.
        return np.frombuffer(mmap.mmap(file.fileno(), 0), dtype)


def concat_frames(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Concatenate one or more tables, with the union of their columns, in mapped files if they are large."""
    kept, held, size = [], [], 0.0
    for frame in frames:
        held.append(frame)
        if (size := size + frame.estimated_size()) >= LARGE:
            kept.append(_spilled(held))
            held, size = [], 0
            release()
    return pl.concat([*kept, *([_spilled(held)] if kept and held else held)], how="diagonal", rechunk=False)


def _spilled(frames: list[pl.DataFrame]) -> pl.DataFrame:
    with _temporary() as file:
        pl.concat(frames, how="diagonal", rechunk=False).write_ipc(file, compression="uncompressed")
        return frame_in(mapped(file))


def parquet_parts(scan: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """Yield a Parquet file's rows in batches."""
    for start in count(0, _PARQUET_ROWS_AT_ONCE):
        part = scan.slice(start, _PARQUET_ROWS_AT_ONCE).collect()
        if len(part) or not start:
            yield part
        if len(part) < _PARQUET_ROWS_AT_ONCE:
            return


def frame_in(content: mmap.mmap | bytes, validate: bool = False) -> pl.DataFrame:
    """Give the table in an uncompressed Arrow file without a copy. Polars' own reader would make one.

    A file from elsewhere needs ``validate``, as a false offset in it would have other memory read.
    """
    import pyarrow

    table = pyarrow.ipc.open_file(pyarrow.py_buffer(content)).read_all()
    table.validate(full=validate)
    return pl.DataFrame(pl.from_arrow(table, rechunk=False))


def release() -> None:
    """Hand back the mapped pages that a pass has touched. Their contents stay in the files."""
    if hasattr(mmap, "MADV_DONTNEED"):  # not on Windows
        with _lock:
            mappings = list(_mappings)
        for mapping in mappings:
            mapping.madvise(mmap.MADV_DONTNEED)


def trim_heap() -> None:
    """Hand back the freed memory that glibc would keep."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


@contextmanager
def releasing() -> Iterator[None]:
    """Keep on releasing pages, for a job that passes over a table's text and seldom returns to any.

    A job that is large enough to have mapped a table also hands back the memory that it has freed.
    """
    done = threading.Event()

    def repeat() -> None:
        for number in count(1):
            if done.wait(_RELEASE_SECONDS):
                return
            release()
            if _mappings and not number % _RELEASES_PER_TRIM:
                trim_heap()

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def mapped(file: IO[bytes]) -> mmap.mmap:
    """Map a whole file, so that ``release`` can hand back its pages."""
    file.flush()
    mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    with _lock:
        _mappings.add(mapping)
    return mapping


@contextmanager
def _temporary() -> Iterator[IO[bytes]]:
    try:
        with tempfile.TemporaryFile() as file:
            yield file
    except OSError as error:
        raise disk_full_error(error) from error


def disk_full_error(error: OSError) -> StorageError:
    """Build the error for a temporary file that cannot be written."""
    return StorageError(
        f"Cannot write a temporary file in {tempfile.gettempdir()}: {error}. "
        "Set TMPDIR to a folder on a disk with more room."
    )
