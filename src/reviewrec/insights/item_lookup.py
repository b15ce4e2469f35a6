"""This module maps the item ids that a caller gives to codes, and back."""

from typing import Any

import numpy as np
import polars as pl

from reviewrec.data.codes import UNKNOWN
from reviewrec.data.history import History
from reviewrec.data.ids import canonical_ids
from reviewrec.data.ragged import owners_of
from reviewrec.data.reviews import Reviews
from reviewrec.errors import DataError
from reviewrec.features.bursts import in_burst
from reviewrec.io.reading.sources import as_series


def known_items(reviews: Reviews, items: Any) -> np.ndarray:
    """Look up the codes of one id or of several, each once.

    ``None`` stands for every item, and an unknown id is an error.
    """
    ids = reviews.ids["item"]
    if items is None:
        return np.arange(len(ids))
    names = canonical_ids(as_series(items).alias("item")).unique(maintain_order=True)
    codes = ids.lookup(names)
    if (codes == UNKNOWN).any():
        name = names.filter(codes == UNKNOWN)[0]
        raise DataError(f"The model knows no review of the item {name or ''!r}. Check the id.")
    return codes


def reviews_of(history: History, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the rows of some items' reviews, and each one's place in ``codes``.

    A person's reviews of an item are one row, and so is a burst.
    """
    windows = history.full_windows("item", codes)
    counted = ~in_burst(history, windows.rows, but_first=True)
    return windows.rows[counted], owners_of(windows.offsets)[counted]


def with_names(table: pl.DataFrame, reviews: Reviews) -> pl.DataFrame:
    """Add each ``item``'s ``name``, if the reviews came with names."""
    names = reviews.item_names
    return table.join(names, on="item", how="left", maintain_order="left") if len(names) else table


def as_given(table: pl.DataFrame, items: Any) -> pl.DataFrame:
    """Restore the caller's own spelling of each id in the table's ``item`` column."""
    if items is None:
        return table
    given = as_series(items).alias("given")
    spellings = given.to_frame().with_columns(item=canonical_ids(given)).unique("item", keep="first")
    return table.join(spellings, on="item", maintain_order="left").with_columns(item="given").drop("given")
