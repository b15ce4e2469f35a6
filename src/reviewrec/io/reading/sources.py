"""This module turns any supported source into tables whose columns have roles."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from reviewrec.errors import DataError
from reviewrec.io.reading.roles import Columns, find_columns
from reviewrec.io.reading.table import (
    CUT_OFF,
    MALFORMED,
    RawTable,
    ReadOptions,
    WrongTable,
    flattened,
    numbered,
)

Source = Any
"""A source is a path, a list of paths, a pandas, Polars or Arrow table, a dict of columns, or a row list."""


def read_tables(source: Source, options: ReadOptions, skipped: list[str] | None = None) -> Iterator[Columns]:
    """Yield each table of the kind asked for.

    The reasons for passing over other sheets or zip members are added to ``skipped``.
    """
    if not (paths := paths_in(source)):
        yield _with_roles(_in_memory(source, options), options)
        return
    from reviewrec.io.reading.files import open_file

    for path in paths:
        found, refusals = [], []
        for read in open_file(path, options):
            try:
                found.append(_with_roles(read(), options))
            except WrongTable as refusal:
                refusals.append(str(refusal))
            del read  # It may hold the bytes of the file.
        if not found:
            raise DataError("\n".join(refusals[:5]) or f"{path} is empty. Export it again.")
        if skipped is not None:
            skipped.extend(refusal.split(". ")[0] for refusal in refusals)
        while found:
            yield found.pop(0)


def paths_in(source: Source) -> list[Path]:
    """List the paths that a source names. A table or a list of rows names none."""
    sources = [source] if isinstance(source, str | os.PathLike) else source
    if isinstance(sources, list | tuple) and sources and isinstance(sources[0], str | os.PathLike):
        return [Path(each).expanduser() for each in sources]
    return []


def read_whole_tables(source: Source, options: ReadOptions) -> Iterator[Columns]:
    """Do as ``read_tables``, but refuse malformed lines, as this input has no report of rows set aside."""
    for columns in read_tables(source, options):
        if len(columns.table.rejected.get(MALFORMED, ())):
            raise _malformed_lines(columns.table)
        yield columns


def _with_roles(table: RawTable, options: ReadOptions) -> Columns:
    columns = find_columns(replace(table, frame=flattened(table.name, table.frame)), options)
    cut_off, malformed = (table.rejected.get(reason, numbered(0)) for reason in (CUT_OFF, MALFORMED))
    if len(cut_off) and not options.allow_truncated:
        raise DataError(
            f"{table.name} is cut off in the middle of the record at line {cut_off[0]}, or a quotation mark "
            "there is never closed. Download it again, or read the lines before it with --allow-truncated."
        )
    if len(malformed) > max(1, table.frame.height // 10):
        raise _malformed_lines(table)
    return columns


def _malformed_lines(table: RawTable) -> DataError:
    lines = table.rejected[MALFORMED]
    return DataError(
        f"{table.name}, {table.unit} {lines[0]}: the record is malformed ({len(lines):,} in all). In CSV, "
        "put quotes around each value that holds the separator. In JSON lines, each line must be one object."
    )


def _in_memory(source: Source, options: ReadOptions) -> RawTable:
    try:
        frame = _as_frame(source, options)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise DataError(
            f"Cannot read this {type(source).__name__} as a table ({type(error).__name__}). Give a path, "
            "a pandas, Polars or Arrow table, a dict of equally long columns, or a list of dicts or tuples."
        ) from error
    headerless = all(name.removeprefix("column_").isdigit() for name in frame.columns)
    if headerless:
        frame = pl.DataFrame({str(position): column for position, column in enumerate(frame, 1)})
    return RawTable("the table", frame, numbered(frame.height), "row", headerless=headerless)


def _as_frame(source: Source, options: ReadOptions) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.collect() if isinstance(source, pl.LazyFrame) else source
    if hasattr(source, "reset_index"):
        return _from_pandas(source)
    if hasattr(source, "__arrow_c_stream__"):
        return pl.DataFrame(source)
    if isinstance(source, Mapping):
        return pl.DataFrame({str(name): as_series(values) for name, values in source.items()})
    rows = list(source)
    if not rows:
        return pl.DataFrame(schema=dict.fromkeys(options.required, pl.String))
    if isinstance(rows[0], Mapping):
        names = dict.fromkeys(chain.from_iterable(rows))
        return _as_frame({name: [row.get(name) for row in rows] for name in names}, options)
    if isinstance(rows[0], str | bytes):
        raise TypeError("a row must be a dict or a tuple")
    return _as_frame(dict(enumerate(zip_longest(*rows))), options)


def _from_pandas(frame: Any) -> pl.DataFrame:
    if frame.ndim != 2:
        raise TypeError("a table has rows and columns")
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    return pl.DataFrame({str(name): as_series(column) for name, column in frame.items()})


def as_series(values: Any) -> pl.Series:
    """Convert values to one column. Mixed types become text, and a lone value is a column of one."""
    if isinstance(values, pl.Series):
        return values
    if hasattr(values, "notna"):
        if values.dtype.kind != "O":
            return pl.Series(values)
        values = values.astype(object).where(values.notna(), None)
    if isinstance(values, np.ndarray) and values.dtype != object:
        return pl.Series(values)
    if isinstance(values, str) or not hasattr(values, "__iter__"):
        values = [values]
    cells: Sequence[Any] = list(values)
    if len(set(map(type, cells)) - {type(None)}) > 1:
        cells = [None if cell is None or cell != cell else str(cell) for cell in cells]
    series = pl.Series(cells, strict=False)
    return pl.Series([cell and str(cell) for cell in cells]) if series.dtype == pl.Object else series
