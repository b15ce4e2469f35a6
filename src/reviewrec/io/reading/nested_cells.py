"""Unpack the records and reviews that pandas and crawlers save inside one row of a delimited file."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from reviewrec.io.reading import limits
from reviewrec.io.reading.json_records import as_owner, from_python, names_reviews, read_lines
from reviewrec.io.reading.naming import CLEAR, REVIEW_ROLES
from reviewrec.io.reading.table import RawTable, ReadOptions
from reviewrec.io.reading.words import meanings, plain


def unnested(table: RawTable, options: ReadOptions) -> RawTable:
    """Give each review in a product's list a row, and each field of a record, such as an author, a column.

    A column stays as it is if the caller has named it, or if any of its cells holds something else.
    """
    named = list(options.columns.values())
    for name in table.frame.columns:
        column = table.frame[name]
        start = column.head(100).str.head(2)
        opening = r"""^(\{.|\[[{'"])""" if _names_several(name, table) else r"^(\{.|\[\{)"
        if name in named or not (start.str.contains(opening).any() and options.count_known([name])):
            continue
        try:
            values = [json.loads(from_python(cell)) if cell else None for cell in column]
        except (ValueError, RecursionError):
            continue
        if all(isinstance(value, dict | None) for value in values):
            table = _with_fields(table, name, values)
        elif names_reviews(name) and all(_holds(dict, value) for value in values):
            return _by_review(table, [name], values)
        elif _names_several(name, table) and _list_several(values):
            return _by_review(table, [name], [[{name: text} for text in each or ()] for each in values])
    return table if named else _unpivoted(table)


def _names_several(name: str, table: RawTable) -> bool:
    """Under "reviews", a list is of a product's reviews. Beside an author, it is one review's paragraphs."""
    return plain(name).endswith("reviews") and names_reviews(name) and not _has_author(table.frame.columns)


def _list_several(values: list[Any]) -> bool:
    """Where hardly a list has two texts, the row's rating and date are those of its one review."""
    lists = [value for value in values if value]
    return all(_holds(str, each) for each in values) and sum(map(len, lists)) >= 2 * len(lists) > 0


def _has_author(names: Iterable[str]) -> bool:
    return any(REVIEW_ROLES["user"].score(name) >= CLEAR for name in names)


def _unpivoted(table: RawTable) -> RawTable:
    """Give each review a row, where a product's stand side by side as "Review 1", "Review 2" and so on."""
    places: dict[str, dict[str, str]] = {}
    for name in table.frame.columns:
        if found := re.fullmatch(r"(\D+?)[\W_]*(\d+)(\D*)", name):
            places.setdefault(found[2], {})[found[1] + found[3]] = name
    groups = [each for each in places.values() if any("review" in meanings(stem) for stem in each)]
    numbered = [name for group in groups for name in group.values()]
    if len(groups) < 2 or groups[0].keys() != groups[1].keys():
        return table
    if _has_author(set(table.frame.columns) - set(numbered)):
        return table
    lists = [
        [
            {stem: row[name] for stem, name in group.items()}
            for group in groups
            if any(map(row.get, group.values()))
        ]
        for row in table.frame.iter_rows(named=True)
    ]
    return _by_review(table, numbered, lists) if any(lists) else table


def _holds(kind: type, value: Any) -> bool:
    return value is None or (isinstance(value, list) and all(isinstance(each, kind) for each in value))


def _with_fields(table: RawTable, name: str, records: list[Any]) -> RawTable:
    # The spare key keeps a row for each blank.
    fields = read_lines(table.name, (json.dumps({name: each or {}, "": 0}) for each in records), "record")
    new = [column for column in fields.frame if column.name.startswith(f"{name}.")]
    if not new or fields.frame.height != len(records):
        return table
    limits.check_width(table.name, table.frame.width + len(new))
    return replace(table, frame=table.frame.with_columns(new).drop(name))


def _by_review(table: RawTable, names: list[str], lists: list[Any]) -> RawTable:
    def records() -> Iterator[str]:
        for row, reviews in zip(table.frame.iter_rows(named=True), lists, strict=True):
            owner = as_owner({name: cell for name, cell in row.items() if name not in names})
            yield from (json.dumps(owner | review) for review in reviews or ())

    found = read_lines(table.name, records(), "record")
    lines = [line for line, reviews in zip(table.lines, lists, strict=True) for _ in reviews or ()]
    return replace(table, frame=found.frame, lines=pl.Series("line", lines).gather(found.lines - 1))
