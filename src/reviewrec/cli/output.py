"""Results go to a file or standard output, and notes to standard error. Users' text stays text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    import polars as pl

    from reviewrec.data.reviews import Reviews
    from reviewrec.io.reading import Account


def _writable(path: Path | None) -> Path | None:
    """Refuse a table's path before any work is done."""
    if path is None:
        return None
    from reviewrec.io.writing import TABLE_FORMATS, check_path

    return check_path(path, TABLE_FORMATS)


Output = Annotated[
    Path | None,
    typer.Option(
        "-o",
        "--output",
        metavar="FILE",
        callback=_writable,
        help="Write the table to a .csv, .parquet or .jsonl file.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]

stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)
MOST_ROWS_SHOWN = 1_000
_PROSE, _NARROWEST_PROSE, _WIDEST_ID = ("text", "title", "reason", "meaning", "quote"), 40, 64
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str, console: Console = stdout) -> str:
    """Replace control characters, and any character that the console's encoding lacks."""
    return _CONTROLS.sub(" ", text).encode(console.encoding, "replace").decode(console.encoding)


def note(message: str) -> None:
    """Print a message to standard error."""
    stderr.print(printable(message, stderr), soft_wrap=True)


def say(message: str) -> None:
    """Print a message to standard output."""
    stdout.print(printable(message), soft_wrap=True)


def print_json(document: Any) -> None:
    """Print one JSON document to standard output, with times in ISO 8601."""
    print(json.dumps(document, default=methodcaller("isoformat"), allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a table, with numbers right-aligned. Only prose is wrapped, so that an id can be copied."""
    rows = list(rows)
    table, needed = Table(box=None, pad_edge=False, header_style="bold"), 0
    cells = [[Text(printable(_format_cell(value))) for value in row] for row in (header, *rows)]
    for at, column in enumerate(zip(*cells, strict=True)):
        numeric = any(isinstance(row[at], int | float) for row in rows)
        width = max(cell.cell_len for cell in column)
        is_prose = width > _WIDEST_ID or (width > _NARROWEST_PROSE and header[at] in _PROSE)
        table.add_column(
            column[0], justify="right" if numeric else "left", overflow="fold", no_wrap=not is_prose
        )
        needed += 2 + (_NARROWEST_PROSE if is_prose else width)
    for row in cells[1:]:
        table.add_row(*row)
    usual = stdout.width
    stdout.width = max(usual, needed)
    stdout.print(table)
    stdout.width = usual


def _format_cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_format_cell, value))
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


def emit(frame: pl.DataFrame, output: Path | None, as_json: bool) -> None:
    """Write a table of results to the file, as a JSON list of rows, or both; with neither, show it."""
    from reviewrec.io.writing import write_table

    if output is not None:
        write_table(frame, output)
        note(f"Wrote {frame.height:,} rows to {output}.")
    if as_json:
        print_json(frame.fill_nan(None).to_dicts())
    elif output is None:
        print_table(frame.columns, frame.head(MOST_ROWS_SHOWN).rows())
        if frame.height > MOST_ROWS_SHOWN:
            note(f"Shown: {MOST_ROWS_SHOWN:,} of {frame.height:,} rows. For all, use -o FILE or --json.")


def note_read_summary(reviews: Reviews) -> None:
    """Print a short form of the ``inspect`` summary to standard error."""
    users, items = len(reviews.ids["user"]), len(reviews.ids["item"])
    low, high = reviews.scale
    scale = f"rated {low:g} to {high:g}" if len(reviews.targets) else "with no ratings"
    note(f"Read {len(reviews):,} reviews by {users:,} users of {items:,} items, {scale}.")
    if reviews.account:
        note_reading(reviews.account)
    if copies := int(reviews.copies.is_copy.sum()):
        note(f"  Kept: {copies:,} × copy under another item, or further review of one: counted once")
    lines = reviews.account and reviews.account.orders
    if len(reviews.orders) or lines:
        note_orders(reviews.orders, reviews, lines)
    if "delisted" in reviews.attributes and (gone := (reviews.attributes["delisted"] == "yes").sum()):
        note(f"  Never recommended: {gone:,} × item that the catalogue lacks, taken as discontinued")


def note_orders(orders: pl.DataFrame, reviews: Reviews, lines: Account | None = None) -> None:
    """Report how many orders match reviewed users and items.

    Low counts show that the two files spell their ids differently.
    """
    users, items = ((ids.lookup(orders[side]) >= 0).sum() for side, ids in reviews.ids.items())
    note(f"Read {len(orders):,} orders: {users:,} by people who wrote a review, {items:,} of reviewed items.")
    for tally in lines.set_aside if lines else ():
        note(f"  Set aside: {tally.count:,} × {tally.reason}")


def note_reading(account: Account) -> None:
    """Report the columns and encodings that were detected, and the rows that were set aside."""
    roles = dict.fromkeys(f"{role}={name}" for file in account.files for role, name in file.columns.items())
    note(f"  Columns: {', '.join(roles)}")
    if account.missing:
        note(f"  {account.missing}")
    for remark in dict.fromkeys(remark for file in account.files for remark in file.remarks):
        note(f"  {remark}")
    for file in account.files:
        if file.encoding and not file.encoding.startswith("utf"):
            note(f"  Encoding of {file.name}: {file.encoding}. If that is wrong, use --encoding.")
    for label, tallies in (("Set aside", account.set_aside), ("Kept", account.notes)):
        for tally in tallies:
            note(f"  {label}: {tally.count:,} × {tally.reason}")
    for reason in account.skipped:
        note(f"  Skipped: {reason}")
