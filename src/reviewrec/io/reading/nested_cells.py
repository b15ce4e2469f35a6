"""Unpack the records that pandas and crawlers save inside the cells of a delimited file."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from reviewrec.io.reading import limits
from reviewrec.io.reading.json_records import as_owner, from_python, names_reviews, read_lines
from reviewrec.io.reading.table import RawTable, ReadOptions


def unnested(table: RawTable, options: ReadOptions) -> RawTable:
    """Give each review in a product's list a row, and each field of a record, such as an author, a column.

    A column stays as it is if the caller has named it, or if any of its cells holds something else.
    """
    named = list(options.columns.values())
    for name in table.frame.columns:
        column = table.frame[name]
        start = column.head(100).str.head(2)
        if name in named or not (start.str.contains(r"^(\{.|\[\{)").any() and options.count_known([name])):
            continue
        try:
            values = [json.loads(from_python(cell)) if cell else None for cell in column]
        except (ValueError, RecursionError):
            continue
        if all(isinstance(value, dict | None) for value in values):
            table = _with_fields(table, name, values)
        elif names_reviews(name) and all(map(_holds_records, values)):
            return _by_review(table, name, values)
    return table


def _holds_records(value: Any) -> bool:
    return value is None or (isinstance(value, list) and all(isinstance(each, dict) for each in value))


def _with_fields(table: RawTable, name: str, records: list[Any]) -> RawTable:
    # The spare key keeps a row for each blank.
    fields = read_lines(table.name, (json.dumps({name: each or {}, "": 0}) for each in records), "record")
    new = [column for column in fields.frame if column.name.startswith(f"{name}.")]
    if not new or fields.frame.height != len(records):
        return table
    limits.check_width(table.name, table.frame.width + len(new))
    return replace(table, frame=table.frame.with_columns(new).drop(name))


def _by_review(table: RawTable, name: str, lists: list[Any]) -> RawTable:
    def records() -> Iterator[str]:
        for row, reviews in zip(table.frame.iter_rows(named=True), lists, strict=True):
            del row[name]
            owner = as_owner(row)
            yield from (json.dumps(owner | review) for review in reviews or ())

    found = read_lines(table.name, records(), "record")
    lines = [line for line, reviews in zip(table.lines, lists, strict=True) for _ in reviews or ()]
    return replace(table, frame=found.frame, lines=pl.Series("line", lines).gather(found.lines - 1))
