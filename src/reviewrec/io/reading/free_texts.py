"""This module reads texts to analyse, one for each row and exactly as they are written."""

import polars as pl

from reviewrec.data.reviews import Reviews
from reviewrec.io.reading.pairs import is_ids
from reviewrec.io.reading.sources import Source, as_series, read_whole_tables
from reviewrec.io.reading.table import ColumnChoices, ReadOptions


def read_texts(
    source: Source, *, columns: ColumnChoices | None = None, encoding: str | None = None
) -> pl.Series:
    """Read a string, a list of strings, or the text column of a ``Path`` or a table. Null is blank."""
    if isinstance(source, Reviews):
        return source.frame["text"]
    if isinstance(source, str) or is_ids(source):
        parts = [as_series(source)]
    else:
        options = ReadOptions(("text",), columns=columns or {}, encoding=encoding)
        parts = [table["text"] for table in read_whole_tables(source, options)]
    return pl.concat([part.cast(pl.String).fill_null("").alias("text") for part in parts])
