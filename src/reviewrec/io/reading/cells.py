"""These helpers make columns, and prepare cells for parsing."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from reviewrec.errors import DataError

BLANKS = ["", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "nat", "<na>", "null", "none", "\\n"]
BLANKS += ["unrated", "not rated", "no rating", "no date", "not found", "not available", "undefined"]
FILLER = (
    r"^(?:#?N/A|n/a|NA|NaN|nan|NULL|null|None|\\N|x{5,}|\[\]|(?i:no (?:review|comment|title|text|content)"
    r"(?: text| title)?(?: available| provided| found| given)?\.?))$"
)
"""This is what programs write for a blank text."""


def nulls(name: str, dtype: pl.DataType | type[pl.DataType], count: int) -> pl.Series:
    """Make a series of nulls.

    This is twenty times as quick as ``Series.clear``, which matters when one review is read.
    """
    return pl.Series(name, [None], dtype).new_from_index(0, count)


def strings(column: pl.Series) -> pl.Series:
    """Cast a column to strings, and refuse types that have no text form."""
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Duration):
        raise DataError(f"Column {column.name!r} holds {column.dtype} values. Choose another with --column.")
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise DataError(f"Column {column.name!r} holds {column.dtype} values that are not text.") from None


def on_distinct(column: pl.Series, parse: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Parse the text of each distinct value once."""
    column = strings(column)
    distinct = column.unique()
    parsed = pl.DataFrame({"cell": distinct, "parsed": parse(distinct)})
    found = column.to_frame("cell").join(
        parsed, on="cell", how="left", maintain_order="left", nulls_equal=True
    )
    return found["parsed"]


def as_text(cells: pl.Series) -> pl.Series:
    """Normalise cells to lower case, ordinary digits and spaces, and null for each spelling of "no value"."""
    return strings(cells).str.normalize("NFKC").str.strip_chars().str.to_lowercase().replace(BLANKS, None)


def apply_where(
    texts: pl.Series, pattern: str | pl.Series, change: Callable[[pl.Series], pl.Series]
) -> pl.Series:
    """Change only the texts that match a pattern or a mask, as searching is much quicker than rewriting."""
    matches = texts.str.contains(pattern) if isinstance(pattern, str) else pattern
    if not matches.any():
        return texts
    if matches.all(ignore_nulls=False):
        return change(texts)
    return texts.clone().scatter(matches.arg_true(), change(texts.filter(matches)))


def unlisted(cells: pl.Series) -> pl.Series:
    """Crawlers give a value as a list, and a text as its paragraphs: ``['Boils fast', 'Leaks']``."""
    if cells.dtype != pl.String or not cells.str.starts_with("[").any():
        return cells
    return apply_where(cells, r"""^\[u?["']""", _as_lines)


def _as_lines(cells: pl.Series) -> pl.Series:
    lines = cells.str.extract(r"""^\[u?["']((?s).*)["']\]$""").str.replace_all(r"""["'], ?u?["']|\\n""", "\n")
    lines = lines.str.replace_all(r"(?m)\n\S+\.(?:jpe?g|png|gif|webp)$", "")  # A picture between paragraphs.
    return lines.str.replace_all(r"""\\(["'])""", "${1}").fill_null(cells)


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
