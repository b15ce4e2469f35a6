"""This module turns any supported source into tables whose columns have roles."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path, PurePath
from typing import Any

import polars as pl

from reviewrec.errors import DataError, SettingsError
from reviewrec.io.reading.cells import as_series
from reviewrec.io.reading.database import NO_DATABASE, Database, is_database, read_database
from reviewrec.io.reading.roles import Columns, find_columns
from reviewrec.io.reading.table import (
    CUT_OFF,
    MALFORMED,
    Opener,
    RawTable,
    ReadOptions,
    WrongTable,
    flattened,
    numbered,
)

Source = Any
"""A source is a path or a database, or a list of them; a pandas, Polars or Arrow table; a dict of columns;
or a list of rows."""
__all__ = ["Source", "as_series", "places_in", "read_tables", "read_whole_tables", "with_query"]


def read_tables(source: Source, options: ReadOptions, skipped: list[str] | None = None) -> Iterator[Columns]:
    """Yield each table of the kind asked for.

    The reasons for passing over other sheets or zip members are added to ``skipped``.
    """
    if not (places := places_in(source)):
        yield _with_roles(_in_memory(source, options), options)
    for place in places:
        found, refusals = [], []
        for read in _openers(place, options):
            try:
                found.append(_with_roles(read(), options))
            except WrongTable as refusal:
                refusals.append(str(refusal))
            del read  # It may hold the bytes of the file.
        if not found:
            raise DataError("\n".join(refusals[:5]) or f"{place} is empty. Export it again.")
        if not options.required:
            found = _fullest(found, refusals)
        if skipped is not None:
            skipped.extend(refusal.split(". ")[0] for refusal in refusals)
        several = len(found) > 1 or len(places) > 1
        while found:
            yield _with_only_item(replace(found.pop(0), place=place), several)


def _openers(place: Path | Database, options: ReadOptions) -> Iterator[Opener]:
    if isinstance(place, Database):
        query = place.query or next((recipe.query for recipe in options.recipes if recipe.query), None)
        return iter([partial(read_database, replace(place, query=query))])
    from reviewrec.io.reading.files import open_file

    return open_file(place, options)


def _fullest(tables: list[Columns], refusals: list[str]) -> list[Columns]:
    """Beside tables of reviews, one with less than they have is a note, a summary or the like."""

    def rank(columns: Columns) -> int:
        is_rated = "rating" in columns
        return 2 * is_rated + (columns.has_text or (is_rated and "user" in columns and "item" in columns))

    best = max(map(rank, tables))
    lacks = "text" if best == 3 else "rating"
    refusals += [
        f"{each.table.name} has no {lacks if 'rating' in each else 'rating'} column"
        for each in tables
        if rank(each) < best
    ]
    return [each for each in tables if rank(each) == best]


def _with_only_item(columns: Columns, several: bool) -> Columns:
    """Of several tables with no item column, each is an item, named after its sheet or file."""
    if "item" in columns.names or not (columns.recipe.item_per_table if columns.recipe else several):
        return columns
    table = columns.table
    stem = re.sub(r"(\.\w{2,7}){1,2}$", "", PurePath(table.name).name)
    return replace(columns, only_item=table.sheet or stem)


def places_in(source: Source) -> list[Path | Database]:
    """List the files and databases that a source names. A table or a list of rows names none."""
    sources = [source] if isinstance(source, str | os.PathLike | Database) else source
    if not (
        isinstance(sources, list | tuple) and sources and isinstance(sources[0], str | os.PathLike | Database)
    ):
        return []
    return [
        each
        if isinstance(each, Database)
        else Database(each)
        if is_database(each)
        else Path(each).expanduser()
        for each in sources
    ]


def with_query(source: Source, query: str | None) -> Source:
    """Give the query to each database among the sources that has none."""
    if query is None:
        return source
    places = places_in(source)
    if not any(isinstance(place, Database) for place in places):
        raise SettingsError(NO_DATABASE)
    return [
        replace(each, query=each.query or query) if isinstance(each, Database) else each for each in places
    ]


def read_whole_tables(source: Source, options: ReadOptions) -> Iterator[Columns]:
    """Do as ``read_tables``, but refuse malformed lines, as this input has no report of rows set aside."""
    for columns in read_tables(source, options):
        if len(columns.table.rejected.get(MALFORMED, ())):
            raise _malformed_lines(columns.table)
        yield columns


def _with_roles(table: RawTable, options: ReadOptions) -> Columns:
    columns = find_columns(replace(table, frame=_decoded(flattened(table.name, table.frame))), options)
    cut_off, malformed = (table.rejected.get(reason, numbered(0)) for reason in (CUT_OFF, MALFORMED))
    if len(cut_off) and not options.allow_truncated:
        raise DataError(
            f"{table.name} is cut off in the middle of the record at line {cut_off[0]}, or a quotation mark "
            "there is never closed. Download it again, or read the lines before it with --allow-truncated."
        )
    if len(malformed) > max(1, table.frame.height // 10):
        raise _malformed_lines(table)
    return columns


def _decoded(frame: pl.DataFrame) -> pl.DataFrame:
    """Parquet files and databases may give text as bytes."""
    for name in [name for name, dtype in frame.schema.items() if dtype == pl.Binary]:
        with suppress(pl.exceptions.PolarsError):
            frame = frame.with_columns(frame[name].cast(pl.String))
    return frame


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
