"""This module reads Excel workbooks."""

import re
from collections.abc import Iterator
from functools import partial
from zipfile import ZipFile

import polars as pl

from reviewrec.errors import DataError
from reviewrec.io.reading import limits
from reviewrec.io.reading.header import name_columns
from reviewrec.io.reading.table import Opener, RawTable, ReadOptions, numbered


def open_sheets(name: str, data: bytes, archive: ZipFile, options: ReadOptions) -> Iterator[Opener]:
    """Yield a function for each worksheet, which reads it."""
    import fastexcel

    for member in archive.namelist():
        if member.startswith("xl/worksheets/"):
            _check_extent(name, archive.read(member))

    def read_sheet(sheet: str, label: str) -> RawTable:
        try:
            cells = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
        except fastexcel.FastExcelError as error:
            raise damaged from error
        grid = cells if cells.width else pl.DataFrame(schema={"cell": pl.String})
        return name_columns(
            RawTable(label, grid, numbered(grid.height), "row", sheet=sheet if label != name else None),
            options,
        )

    damaged = DataError(f"{name} is a damaged workbook. Save it again as .xlsx or as CSV.")
    try:
        book = fastexcel.read_excel(data)
    except fastexcel.FastExcelError as error:
        raise damaged from error
    for sheet in book.sheet_names:
        yield partial(read_sheet, sheet, f"{name}, sheet {sheet}" if len(book.sheet_names) > 1 else name)


def _check_extent(name: str, sheet: bytes) -> None:
    """A sheet is loaded as one rectangle, so a single far cell could take all the memory."""
    far = set(re.findall(rb'\br="([A-Z]{2,3})[0-9]', sheet)) or {b"Z"}
    columns = max(sum((letter - 64) * 26**at for at, letter in enumerate(label[::-1])) for label in far)
    rows = max(map(int, re.findall(rb'row r="([0-9]+)', sheet)), default=0)
    if rows * columns > limits.SHEET_CELLS:
        raise DataError(
            f"{name} has a sheet that spans more than {limits.SHEET_CELLS:,} cells, which is the limit. "
            "Delete the cells far from the table, or save it as CSV."
        )
