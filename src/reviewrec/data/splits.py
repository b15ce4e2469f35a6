"""This module splits reviews into kept and held-out parts: by time, at random or leave-last-out."""

from dataclasses import replace
from typing import Literal, NamedTuple, get_args

import numpy as np
import polars as pl

from reviewrec.data.history import Rule
from reviewrec.data.reviews import Reviews
from reviewrec.errors import DataError, SettingsError

SplitKind = Literal["time", "random", "last"]

RULE_OF_SPLIT: dict[SplitKind, Rule] = {"time": "past", "random": "others", "last": "past"}
SPLIT_OF_RULE: dict[Rule, SplitKind] = {"past": "time", "others": "random"}
"""Each history rule has one split that suits it, by which ``fit`` holds out its validation part."""


class Split(NamedTuple):
    """A split holds the row numbers of both parts.

    A time split leaves a few in neither: see ``split_rows``.
    """

    kept: np.ndarray
    held_out: np.ndarray


def check_split(by: str) -> None:
    """Refuse a name that is no kind of split."""
    if by not in get_args(SplitKind):
        raise SettingsError(f"Unknown split {by!r}. Choose time, random or last.")


def split_rows(reviews: Reviews, by: SplitKind, share: float = 0.1, seed: int = 0) -> Split:
    """Hold out about ``share`` of the rated reviews.

    ``time`` holds out the newest, and never cuts inside a day. Undated reviews are in neither part, and nor
    are late copies or repeats of a kept review. ``random`` keeps a review's copies, and a user's reviews of
    one item, on one side. So does ``last``, which ignores ``share``: it holds out the newest rated review of
    each user who has two or more.
    """
    check_split(by)
    if by == "last":
        return _leave_last_out(reviews, seed)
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


def _leave_last_out(reviews: Reviews, seed: int) -> Split:
    """Break ties in time at random. Files are often sorted by item, and that order could be learned."""
    groups = reviews.copies.group
    shuffled = np.random.default_rng(seed).permutation(len(reviews))[groups]
    targets = reviews.frame.select("user", "time", group=groups, shuffled=shuffled)[reviews.targets]
    last = (
        targets.drop_nulls("time")
        .unique("group", keep="first")
        .filter(pl.len().over("user") > 1)
        .sort("time", "shuffled")
        .unique("user", keep="last")
    )
    if last.is_empty():
        raise DataError(
            "Leave-last-out needs users with several dated, rated reviews, and too few have them. "
            "Split by time or at random."
        )
    held_out = np.isin(groups, last["group"].to_numpy())
    return Split(np.flatnonzero(~held_out), np.flatnonzero(held_out))


def split(
    reviews: Reviews, by: SplitKind = "time", share: float = 0.1, seed: int = 0
) -> tuple[Reviews, Reviews]:
    """Split reviews into a kept and a held-out table.

    ``time`` holds out about the newest ``share`` of the rated reviews, and ``random`` a random share.
    ``last`` holds out the newest rated review of each user who has two or more. A split by time leaves out
    the undated reviews, and the late copies or repeats of a kept review.

    Orders that would reveal the held-out reviews go into that table too. For ``time`` these are the undated
    orders, and those from its first day on. Otherwise they are the orders of its pairs of user and item, and
    for ``last`` also each user's undated orders and those from the day of their held-out review on.
    """
    kept, held_out = map(reviews.take, split_rows(reviews, by, share, seed))
    day = pl.col("time").dt.date()
    if by == "time":
        leaking = (day >= held_out.frame["time"].dt.date().min()).fill_null(True)
    else:
        leaking = pl.struct("user", "item").is_in(held_out.frame.select("user", "item").to_struct().implode())
    if by == "last":
        users, days = held_out.frame.group_by("user").agg(day.min()).get_columns()
        cut = pl.col("user").replace_strict(users, days, default=None, return_dtype=pl.Date)
        leaking |= cut.is_not_null() & (day >= cut).fill_null(True)
    orders = reviews.orders
    return replace(kept, orders=orders.remove(leaking)), replace(held_out, orders=orders.filter(leaking))
