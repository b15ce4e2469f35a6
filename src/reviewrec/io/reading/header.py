"""This module finds the header and the table in a grid of cells, from a delimited file or a worksheet."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

import polars as pl

from reviewrec.io.reading.layouts import plain
from reviewrec.io.reading.table import MALFORMED, TOTALS, RawTable, ReadOptions, WrongTable

ROWS_SEARCHED = 50
Row = Sequence[str | None]


def find_header(rows: Iterable[Row], options: ReadOptions) -> tuple[int, int]:
    """Return the index of the first row with the most known column names, and their number."""
    known = options.known_names()
    scores = [
        len(known.intersection(plain(cell) for cell in row if cell and len(cell) < 200)) for row in rows
    ]
    best = max(scores, default=0)
    return (scores.index(best) if best else 0), best


def wants_ids(options: ReadOptions) -> bool:
    """Tell whether only users or only items are asked for, from no column that the caller has named."""
    return len(options.required) == 1 and not options.columns.get(options.required[0])


def name_columns(grid: RawTable, options: ReadOptions) -> RawTable:
    """Name the columns by the header, leaving out what stands above it, empty rows and a totals row."""
    grid = _filter(grid, grid.frame.select(_any_filled(grid.frame.columns)).to_series())
    if grid.frame.is_empty():
        raise WrongTable(f"{grid.name} is empty. Export it again.")
    rows = grid.frame.head(ROWS_SEARCHED).rows()
    # Further down a list, "Book" or "Customer" is an id, and the ids above it are no title.
    if wants_ids(options) and not any(any(row[1:]) for row in rows):
        rows = rows[: 1 + len(list(takewhile(lambda row: str(row[0]).startswith("# "), rows)))]
    at, known = find_header(rows, options)
    header = [(cell or "").strip() for cell in grid.frame.row(at)]
    by_position = any(str(name).isdecimal() for name in options.columns.values())
    if not known and (by_position or _looks_like_data(header)):
        used = [column for column in grid.frame if (column.str.strip_chars() != "").any()]
        frame = pl.DataFrame({str(position): column for position, column in enumerate(used, 1)})
        return replace(grid, frame=frame, headerless=True)

    table = replace(grid, frame=grid.frame[at + 1 :], lines=grid.lines[at + 1 :])
    # In a delimited file, a cell beyond the header means that an unquoted separator has shifted the row.
    width = max(position for position, name in enumerate(header, 1) if name)
    if table.unit == "line" and width < len(header):
        table = _reject(
            table, MALFORMED, table.frame.select(_any_filled(table.frame.columns[width:])).to_series()
        )
    if table.frame.height and _is_totals(table.frame.row(-1)):
        table = _reject(table, TOTALS, table.lines == table.lines[-1])
    # Of two columns with one name, the first keeps it.
    columns = {
        name if header.index(name) == position else f"{name} ({position + 1})": table.frame[:, position]
        for position, name in enumerate(header)
        if name
    }
    return replace(table, frame=pl.DataFrame(columns))


def _any_filled(columns: Sequence[str]) -> pl.Expr:
    # A table copied from a chat or a README may still have its fence of backticks.
    return pl.any_horizontal(pl.col(columns).str.contains(r"^\s*[^\s`]|^\s*`{1,2}[^`]")).fill_null(False)


def _filter(table: RawTable, keep: pl.Series) -> RawTable:
    return replace(table, frame=table.frame.filter(keep), lines=table.lines.filter(keep))


def _reject(table: RawTable, reason: str, rows: pl.Series) -> RawTable:
    return replace(_filter(table, ~rows), rejected={**table.rejected, reason: table.lines.filter(rows)})


def _looks_like_data(row: Sequence[str]) -> bool:
    cells = [cell for cell in row if cell]
    a_number = any(re.fullmatch(r"[-\d][\d.,:/T -]*", cell) for cell in cells)
    return len(cells) == 1 or a_number or all(re.search(r"[\d@]", cell) for cell in cells)


def _is_totals(row: Row) -> bool:
    label, *sums = (cell.strip() for cell in row if cell and cell.strip())
    is_label = re.fullmatch(r"(grand )?totals?:?|sum:?|average:?", label, re.IGNORECASE)
    return bool(is_label) and all(re.fullmatch(r"[-\d.,\s]+", cell) for cell in sums)
