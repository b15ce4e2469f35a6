"""This module splits reviews into kept and held-out parts, by time or at random."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.history import Rule
from reviewrec.data.reviews import Reviews
from reviewrec.errors import DataError, SettingsError

SplitKind = Literal["time", "random"]

RULE_OF_SPLIT: dict[SplitKind, Rule] = {"time": "past", "random": "others"}
SPLIT_OF_RULE: dict[Rule, SplitKind] = {rule: kind for kind, rule in RULE_OF_SPLIT.items()}


class Split(NamedTuple):
    """A split holds the row numbers of both parts.

    A time split leaves a few in neither: see ``split_rows``.
    """

    kept: np.ndarray
    held_out: np.ndarray


def split_rows(reviews: Reviews, by: SplitKind, share: float = 0.1, seed: int = 0) -> Split:
    """Hold out about ``share`` of the rated reviews.

    ``time`` holds out the newest, and never cuts inside a day. Undated reviews are in neither part, and nor
    are late copies or repeats of a kept review. ``random`` keeps a review's copies, and a user's reviews of
    one item, on one side.
    """
    if by not in RULE_OF_SPLIT:
        raise SettingsError(f"Unknown split {by!r}. Choose 'time' or 'random'.")
    if not 0 < share < 1:
        raise SettingsError(f"The held-out share must lie between 0 and 1, not {share!r}.")
    if by == "random":
        place = np.random.default_rng(seed).permutation(len(reviews))[reviews.copies.group]
        usable = np.ones(len(reviews), dtype=bool)
    else:
        place, usable = reviews.days, reviews.dated
    targets = reviews.targets[usable[reviews.targets]]
    places, counts = np.unique(place[targets], return_counts=True)
    if len(places) < 2 and by == "time":
        raise DataError(
            "Splitting by time needs rated reviews from at least two days. "
            "Name the time column, or use a random split with the history rule 'others'."
        )
    if len(places) < 2:
        raise DataError("All the ratings are one user's, of one item, so none can be held out. Add reviews.")
    held_from_each = len(targets) - np.cumsum(counts)[:-1]
    late = place >= places[1 + np.abs(held_from_each - share * len(targets)).argmin()]
    return Split(np.flatnonzero(usable & ~late), np.flatnonzero(usable & late[reviews.copies.original]))


def split(
    reviews: Reviews, by: SplitKind = "time", share: float = 0.1, seed: int = 0
) -> tuple[Reviews, Reviews]:
    """Split reviews into a kept and a held-out table, as ``split_rows`` divides them.

    Orders that would give the held-out part away go with it: by time, all but those from before its first
    day; at random, those of its pairs of user and item.
    """
    kept, held_out = map(reviews.take, split_rows(reviews, by, share, seed))
    if by == "time":
        leaking = (pl.col("time").dt.date() >= held_out.frame["time"].dt.date().min()).fill_null(True)
    else:
        leaking = pl.struct("user", "item").is_in(held_out.frame.select("user", "item").to_struct().implode())
    orders = reviews.orders
    return replace(kept, orders=orders.remove(leaking)), replace(held_out, orders=orders.filter(leaking))
