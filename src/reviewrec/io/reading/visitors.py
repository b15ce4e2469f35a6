"""This module reads the reviews of a visitor, a person who has no account."""

import secrets
from dataclasses import replace

import polars as pl

from reviewrec.data.reviews import Reviews, Scale
from reviewrec.errors import DataError
from reviewrec.io.reading.reviews import parse_source, sort_out
from reviewrec.io.reading.sources import Source
from reviewrec.io.reading.table import ColumnChoices, ReadOptions
from reviewrec.io.reading.versions import REPEAT


def read_visitor(
    source: Source,
    scale: Scale,
    *,
    columns: ColumnChoices | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
) -> Reviews:
    """Read rows with item, rating and optionally time and text, under one new user id. There may be none."""
    if isinstance(source, Reviews):
        source = source.frame
    options = ReadOptions(
        ("item", "rating"), columns={**(columns or {}), "user": None}, day_first=day_first, encoding=encoding
    )
    own, account = sort_out(parse_source(source, options, scale), scale)
    for fault in account.set_aside:
        if fault.reason != REPEAT:
            raise DataError(
                f"The visitor's reviews, {account.files[0].unit} {fault.examples[0].line}: {fault.reason}. "
                f"A review needs an item, and a rating from {scale.low:g} to {scale.high:g} or a text."
            )
    return replace(own, frame=own.frame.with_columns(user=pl.lit(f"visitor-{secrets.token_hex(12)}")))
