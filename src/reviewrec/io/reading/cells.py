"""The parsers of ratings, counts and times share these helpers."""

from collections.abc import Callable

import polars as pl

from reviewrec.errors import DataError

_BLANKS = [
    "",
    "-",
    "--",
    "–",
    "—",
    "?",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "nat",
    "<na>",
    "null",
    "none",
    "\\n",
    "unrated",
]


def nulls(name: str, dtype: pl.DataType | type[pl.DataType], count: int) -> pl.Series:
    """Make a series of nulls.

    This is twenty times as quick as ``Series.clear``, which matters when one review is read.
    """
    return pl.Series(name, [None], dtype).new_from_index(0, count)


def strings(column: pl.Series) -> pl.Series:
    """Cast a column to strings, and refuse types that have no text form."""
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Duration):
        raise DataError(f"Column {column.name!r} holds {column.dtype} values. Choose another with --column.")
    return column.cast(pl.String)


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
    return strings(cells).str.normalize("NFKC").str.strip_chars().str.to_lowercase().replace(_BLANKS, None)
