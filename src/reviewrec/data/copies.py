"""Which rows are one review, or give one another's rating away."""

from typing import NamedTuple

import numpy as np
import polars as pl


class Copies(NamedTuple):
    """Per row of a table.

    Attributes:
        original: The earliest row with the same review. Most rows are their own original.
        group: Shared by a review's copies and by a user's reviews of one item.
    """

    original: np.ndarray
    group: np.ndarray

    @property
    def is_copy(self) -> np.ndarray:
        return self.original != np.arange(len(self.original))


def find_copies(frame: pl.DataFrame, users: np.ndarray, items: np.ndarray, days: np.ndarray) -> Copies:
    """Find the reviews that one user has under several items, with the same words and rating.

    A stock phrase, which other people wrote too, makes a copy only on the same day. Hiding every "Great!"
    of a user along with one of them would itself tell a model what the hidden review says.
    """
    row = pl.col("row")
    table = frame.select(
        "rating",
        dated=pl.col("time").is_not_null(),
        words=pl.struct("title", "text").hash(),
        blank=(pl.col("title") == "") & (pl.col("text") == ""),
        user=users,
        pair=users * (items.max(initial=0) + 1) + items,
        day=days,
    ).with_row_index("row")
    stock = pl.col("user").min().over("words") != pl.col("user").max().over("words")
    alone = pl.col("blank") | (stock & ~pl.col("dated"))
    table = table.with_columns(occasion=pl.when(stock).then("day"), alone=pl.when(alone).then(row))
    table = (
        table.sort("day", "row")
        .with_columns(original=row.first().over("user", "words", "rating", "occasion", "alone"))
        .sort("row")
        .select("pair", "original", group="original")
    )
    # Spread the lowest label along both kinds of link until the connected rows agree.
    group = pl.col("group")
    while True:
        spread = table.with_columns(group.min().over("pair")).with_columns(group.min().over("original"))
        if spread["group"].equals(table["group"]):
            return Copies(*(table[name].to_numpy().astype(np.int64) for name in Copies._fields))
        table = spread
