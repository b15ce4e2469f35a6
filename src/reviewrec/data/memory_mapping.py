"""Keeping large arrays and tables in mapped files, whose pages the system can take back.

The files are temporary and have no name, so they go with the process, however it ends. This suits only
what is written once: scattered writes would have the system saving the whole file again and again.
"""

import mmap
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO
from weakref import WeakSet

import numpy as np
import polars as pl

from reviewrec.errors import StorageError

LARGE = 2**30
"""Below this many bytes, things stay in memory."""

_PARQUET_ROWS_AT_ONCE = 500_000
_mappings: WeakSet[mmap.mmap] = WeakSet()


def joined(parts: Iterable[np.ndarray]) -> np.ndarray:
    """One or more flat arrays of one type, end to end."""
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
        return np.frombuffer(_mapped(file, mmap.ACCESS_WRITE), dtype)


def stacked(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """One or more tables, one below the other, with all the columns that any of them has."""
    kept, held, size = [], [], 0.0
    for frame in frames:
        held.append(frame)
        if (size := size + frame.estimated_size()) >= LARGE:
            with _temporary() as file:
                pl.concat(held, how="diagonal", rechunk=False).write_ipc(file, compression="uncompressed")
                kept.append(mapped_frame(file))
            held, size = [], 0
            release()
    return pl.concat(kept + held, how="diagonal", rechunk=False)


def parquet_parts(scan: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """A Parquet file's rows, to be ``stacked``."""
    for start in range(0, max(scan.select(pl.len()).collect().item(), 1), _PARQUET_ROWS_AT_ONCE):
        yield scan.slice(start, _PARQUET_ROWS_AT_ONCE).collect()


def mapped_frame(file: IO[bytes]) -> pl.DataFrame:
    """An uncompressed Arrow file, without a copy. Polars' own reader would make one."""
    import pyarrow

    table = pyarrow.ipc.open_file(pyarrow.py_buffer(_mapped(file, mmap.ACCESS_READ))).read_all()
    return pl.DataFrame(pl.from_arrow(table, rechunk=False))


def release() -> None:
    """Hand back the mapped pages that a pass has touched. Their contents stay in the files."""
    if hasattr(mmap, "MADV_DONTNEED"):  # not on Windows
        for mapping in list(_mappings):
            mapping.madvise(mmap.MADV_DONTNEED)


def _mapped(file: IO[bytes], access: int) -> mmap.mmap:
    file.flush()
    _mappings.add(mapping := mmap.mmap(file.fileno(), 0, access=access))
    return mapping


@contextmanager
def _temporary() -> Iterator[IO[bytes]]:
    try:
        with tempfile.TemporaryFile() as file:
            yield file
    except OSError as error:
        raise no_room(error) from error


def no_room(error: OSError) -> StorageError:
    return StorageError(
        f"Cannot write a temporary file in {tempfile.gettempdir()}: {error}. "
        "Set TMPDIR to a folder on a disk with more room."
    )
