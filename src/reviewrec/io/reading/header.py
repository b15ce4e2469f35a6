"""This module finds the header and the table in a grid of cells, from a delimited file or a worksheet."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from statistics import median

import polars as pl

from reviewrec.data.ids import ADDRESS
from reviewrec.io.reading.table import HEADER_AGAIN, MALFORMED, TOTALS, RawTable, ReadOptions, WrongTable
from reviewrec.io.reading.words import UNKNOWN, meanings

ROWS_SEARCHED = 50
_NUMBER = r"\s*[-\d][\d.,:/TZ+ -]*"
_LABEL = r"^\s*([^\W\d][\w ]{0,30})(?:=|: )"
Row = Sequence[str | None]


def find_header(rows: Sequence[Row], options: ReadOptions) -> tuple[int, int]:
    """Return the index of the header, or of the first row of data, and how many known column names it has.

    That is the row with the most known names. One is too few to go by, as data can look like a name. Then it
    is the first row that is about as wide as the table.
    """
    # Pandas leaves the name of its row numbers blank.
    widths = [len(row) if len(row) == 2 and row[1] else sum(map(bool, row)) for row in rows]
    if rows and widths[0] >= max(widths) - 1 and (count := options.count_known(rows[0])) > 2:
        return 0, count
    known = [options.count_known(row) if _has_words(row) else 0 for row in rows]
    best = max(known, default=0)
    if best > 1 or (best and options.is_list) or not rows:
        return (known.index(best) if rows else 0), best
    at = next(at for at, width in enumerate(widths) if width > median(widths) / 2 or width == max(widths))
    return at, known[at]


def _has_words(row: Row) -> bool:
    """Tell whether numbers and dates are too few for a row of data."""
    cells = [cell for cell in row if cell]
    return 3 * sum(map(_is_number, cells)) <= len(cells)


def _is_number(cell: str) -> bool:
    return re.fullmatch(_NUMBER, cell) is not None


def wants_ids(options: ReadOptions) -> bool:
    """Tell whether a list of users or of items is asked for, from no column that the caller has named."""
    return options.is_list and not options.columns.get(options.required[0])


def name_columns(grid: RawTable, options: ReadOptions) -> RawTable:
    """Name the columns by the header, leaving out what stands above it, empty rows and a totals row."""
    grid = _filter(grid, grid.frame.select(_any_filled(grid.frame.columns)).to_series())
    if grid.frame.is_empty():
        raise WrongTable(f"{grid.name} is empty. Export it again.")
    rows = grid.frame.head(ROWS_SEARCHED).rows()
    if not options.required and (labels := _own_labels(rows)):
        cells = (column.str.replace(_LABEL, "") for column in grid.frame)
        return replace(grid, frame=pl.DataFrame(dict(zip(labels, cells, strict=True))))
    # Further down a list, "Book" or "Customer" is an id, and the ids above it are no title.
    if wants_ids(options) and not any(any(row[1:]) for row in rows):
        rows = rows[: 1 + len(list(takewhile(lambda row: str(row[0]).startswith("# "), rows)))]
    at, known = find_header(rows, options)
    header = [(cell or "").strip() for cell in grid.frame.row(at)]
    by_position = any(str(name).isdecimal() for name in options.columns.values())
    below = [] if wants_ids(options) else rows[at + 1 :]
    if known < 2 and ((by_position and not known) or _looks_like_data(header, below, known)):
        used = [column for column in grid.frame if (column.str.strip_chars() != "").any()]
        frame = pl.DataFrame({str(position): column for position, column in enumerate(used, 1)})
        return replace(grid, frame=frame, headerless=True)

    table = replace(grid, frame=grid.frame[at + 1 :], lines=grid.lines[at + 1 :])
    # In a delimited file, a cell beyond the header means that an unquoted separator has shifted the row.
    width = max(position for position, name in enumerate(header, 1) if name)
    if table.unit == "line" and width < len(header):
        table = _reject(table, MALFORMED, _are_shifted(table.frame, width))
    if not options.is_list and (repeats := _repeats_header(table.frame, header)).any():
        table = _reject(table, HEADER_AGAIN, repeats)
    if table.frame.height and _is_totals(table.frame.row(-1)):
        table = _reject(table, TOTALS, table.lines == table.lines[-1])
    columns = {}
    for at, name in enumerate(header):
        if name or (not options.required and _holds_data(table.frame[:, at], is_first=not at)):
            # Of two columns with one name, the first keeps it.
            is_own = name and header.index(name) == at
            columns[name if is_own else f"{name} ({at + 1})".lstrip()] = table.frame[:, at]
    return replace(table, frame=pl.DataFrame(columns))


def _own_labels(rows: Sequence[Row]) -> list[str]:
    """Give the names that the cells of every row start with, as in ``rating=5``, if they do."""
    found = (tuple((start := re.match(_LABEL, cell or "")) and start[1] for cell in row) for row in rows)
    first = next(found)
    are_names = all(first) and len(set(first)) == len(first) > 1
    return list(map(str, first)) if are_names and all(each == first for each in found) else []


def _are_shifted(frame: pl.DataFrame, width: int) -> pl.Series:
    """Find the rows with cells beyond the header, unless those are notes after a last column of numbers."""
    beyond = frame.columns[width:]
    is_long = frame.select(_any_filled(beyond)).to_series()
    if not is_long.any() or is_long.all():
        return is_long
    is_number = frame[:, width - 1].str.contains(f"^{_NUMBER}$").fill_null(False)
    has_digit = frame.select(pl.any_horizontal(pl.col(beyond).str.contains(r"\d"))).to_series()
    return is_long & has_digit.fill_null(False) if is_number.all() else is_long


def _holds_data(column: pl.Series, is_first: bool) -> bool:
    """Tell whether a column with a blank name is more than a margin, or the row numbers of pandas."""
    return column.str.contains(r"[^\s\d]" if is_first else r"\S").any()


def _any_filled(columns: Sequence[str]) -> pl.Expr:
    # A table copied from a chat or a README may still have its fence of backticks.
    return pl.any_horizontal(pl.col(columns).str.contains(r"^\s*[^\s`]|^\s*`{1,2}[^`]")).fill_null(False)


def _filter(table: RawTable, keep: pl.Series) -> RawTable:
    return replace(table, frame=table.frame.filter(keep), lines=table.lines.filter(keep))


def _reject(table: RawTable, reason: str, rows: pl.Series) -> RawTable:
    return replace(_filter(table, ~rows), rejected={**table.rejected, reason: table.lines.filter(rows)})


def _looks_like_data(first: Sequence[str], below: Sequence[Row], known: int) -> bool:
    """A header has a word above a column of numbers, or a short word above a column of prose."""
    cells = [cell for cell in first if cell]
    columns = [[cell for cell in column if cell] for column in zip(*below, strict=True)]
    pairs = [(name, column) for name, column in zip(first, columns, strict=False) if name and column]
    over_numbers = [_is_number(name) for name, column in pairs if all(map(_is_number, column))]
    if len(first) > 1 and cells in ([str(n + start) for n in range(len(cells))] for start in (0, 1)):
        return len(cells) < 4 and len(over_numbers) == len(pairs)  # Pandas numbers nameless columns so.
    if first and not first[0] and len(below) > 1 and [row[0] for row in below[:2]] == ["0", "1"]:
        return False  # Pandas leaves the name of its row numbers blank.
    if any(re.search(f"{ADDRESS}|://", cell) for cell in cells):
        return True
    if over_numbers and len(cells) > 1:
        return 2 * sum(over_numbers) >= len(over_numbers) + (known > 0 and len(over_numbers) > 1)
    if known or (below and len(cells) == 1 and meanings(cells[0]) & {"id", UNKNOWN} == {"id"}):
        return False
    over_prose = [
        len(name) < 20 and " " not in name for name, column in pairs if median(map(len, column)) > 30
    ]
    if over_prose:
        return not any(over_prose)
    return len(cells) == 1 or any(map(_is_number, cells)) or all(re.search(r"[\d@]", cell) for cell in cells)


def _repeats_header(frame: pl.DataFrame, header: list[str]) -> pl.Series:
    """Find the header's repeats, which a program leaves when it appends page after page."""
    named = [(column, name) for column, name in zip(frame, header, strict=True) if name][::-1]
    same = named[0][0] == named[0][1]
    for column, name in named[1:] if same.any() else ():
        same &= column.str.strip_chars("\ufeff ") == name
    return same.fill_null(False)


def _is_totals(row: Row) -> bool:
    label, *sums = (cell.strip() for cell in row if cell and cell.strip())
    is_label = re.fullmatch(r"(grand )?totals?:?|sum:?|average:?", label, re.IGNORECASE)
    return bool(is_label) and all(re.fullmatch(r"[-\d.,\s]+", cell) for cell in sums)
