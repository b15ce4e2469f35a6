"""Write and read the single files of a model folder, each with its checksum."""

import io
import mmap
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
from isal.isal_zlib import crc32

from reviewrec.data import memory_mapping
from reviewrec.data.arrays import Arrays
from reviewrec.storage.array_files import arrays_in, write_arrays

NAME = re.compile(
    r"(weights|opinions|indexes|reviews|items|attributes|keys|orders|ids|tombstones|manifest)"
    r"-[0-9a-f]{12}\.(safetensors|parquet|arrow|json)"
)
_ROWS_AT_ONCE = 500_000

Entry = dict[str, Any]
"""The manifest lists a file with its ``name`` and its ``crc32``."""


def write_part(stem: Path, content: Arrays | pl.DataFrame) -> Entry:
    """Write arrays or a table to a new file, whose extension is added to ``stem``, and flush it to disk.

    A large table is not compressed, so that opening it maps it and does not read it into memory.
    """
    is_table = isinstance(content, pl.DataFrame)
    is_large = isinstance(content, pl.DataFrame) and content.estimated_size() >= memory_mapping.LARGE
    path = stem.with_suffix(".arrow" if is_large else ".parquet" if is_table else ".safetensors")
    with path.open("xb") as file:
        if not isinstance(content, pl.DataFrame):
            write_arrays(content, file)
        elif is_large:
            _write_arrow(content, file)
        else:
            buffer = io.BytesIO()
            content.write_parquet(buffer, compression_level=1, statistics=False, row_group_size=20_000)
            file.write(buffer.getbuffer())
        flush(file)
    return {"name": path.name, "crc32": _checksum(path)}


def flush(file: IO[bytes]) -> None:
    """Wait until all that was written to a file is on the disk."""
    file.flush()
    os.fsync(file.fileno())


def read_arrays(folder: Path, entry: Entry) -> Arrays:
    """Read or map a file of arrays. A damaged one raises ``ValueError``."""
    with _path(folder, entry).open("rb") as file:
        # A private mapping is writable, as kernels are compiled for such arrays.
        if os.fstat(file.fileno()).st_size >= memory_mapping.LARGE // 4:
            content: Any = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        else:
            content = np.fromfile(file, np.uint8)
    _check(entry, crc32(content))
    return arrays_in(content)


def read_table(folder: Path, entry: Entry) -> pl.DataFrame:
    """Read or map a table. A damaged file raises ``ValueError``."""
    if not entry["name"].endswith(".arrow"):
        scan = pl.scan_parquet(_checked_bytes(folder, entry))
        return memory_mapping.concat_frames(memory_mapping.parquet_parts(scan)).rechunk()
    with _path(folder, entry).open("rb") as file, ThreadPoolExecutor(1) as other:
        content = memory_mapping.mapped(file) if os.fstat(file.fileno()).st_size else b""
        checksum = other.submit(crc32, content)
        try:
            return memory_mapping.frame_in(content, validate=True)
        finally:
            _check(entry, checksum.result())


def _write_arrow(frame: pl.DataFrame, file: IO[bytes]) -> None:
    """Write only the table's values. Polars' writer copies whole buffers, which may hold erased text."""
    import pyarrow

    schema = frame.clear().to_arrow(compat_level=pl.CompatLevel.newest()).schema
    with pyarrow.ipc.new_file(file, schema) as writer:
        for part in frame.iter_slices(_ROWS_AT_ONCE):
            writer.write_table(part.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest()).cast(schema))
            memory_mapping.release()


def _checked_bytes(folder: Path, entry: Entry) -> bytes:
    data = _path(folder, entry).read_bytes()
    _check(entry, crc32(data))
    return data


def _path(folder: Path, entry: Entry) -> Path:
    if not NAME.fullmatch(entry["name"]):
        raise ValueError(f"{entry['name']!r} is not the name of a model's file")
    return folder / entry["name"]


def _check(entry: Entry, checksum: int) -> None:
    if checksum != entry["crc32"]:
        raise ValueError(f"{entry['name']} is cut short or changed")


def _checksum(path: Path) -> int:
    checksum, buffer = 0, memoryview(bytearray(2**20))
    with path.open("rb", buffering=0) as file:
        while size := file.readinto(buffer):
            checksum = crc32(buffer[:size], checksum)
    return checksum
