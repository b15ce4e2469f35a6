"""This module treats reviews and orders alike, as implicit-feedback interactions of users with items."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.codes import Ids, pair_keys
from reviewrec.data.ragged import offsets_of, owners_of, ranges
from reviewrec.data.reviews import SIDES, Reviews, Scale

LIKED = 0.6
"""A rating in the top 40% of the scale says that the item was liked."""


def liking(ratings: np.ndarray, scale: Scale) -> np.ndarray:
    """Rescale ratings to run from 0 to 1. Where the scale has a single value, that is the top."""
    return 1 - (scale.high - ratings) / (scale.high - scale.low or 1)


def is_disliked(ratings: np.ndarray, scale: Scale) -> np.ndarray:
    """Flag the ratings below ``LIKED``. A missing one, as in an order, is no dislike."""
    return liking(ratings, scale) < LIKED


class Interactions(NamedTuple):
    """Each interaction has two codes, a day (NaN: undated) and a rating (NaN: none, as in an order)."""

    users: np.ndarray
    items: np.ndarray
    days: np.ndarray
    ratings: np.ndarray

    @classmethod
    def of_reviews(cls, reviews: Reviews, rows: np.ndarray | slice = slice(None)) -> Interactions:
        """Take some rows of the reviews as interactions."""
        days = np.where(reviews.dated[rows], reviews.days[rows], np.nan)
        ids = reviews.ids
        return cls(ids["user"].codes[rows], ids["item"].codes[rows], days, reviews.ratings[rows])

    @classmethod
    def of_orders(cls, users: np.ndarray, items: np.ndarray, times: pl.Series) -> Interactions:
        """Take coded orders as interactions."""
        days = times.dt.date().cast(pl.Int64).cast(pl.Float64).to_numpy()
        return cls(users, items, days, np.full(len(days), np.nan))

    @classmethod
    def joined(cls, *parts: Interactions) -> Interactions:
        """Concatenate several sets of interactions."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, index: np.ndarray) -> Interactions:
        """Select some interactions, by their places or by a mask."""
        return Interactions(*(column[index] for column in self))


def all_events(reviews: Reviews) -> tuple[Ids, Ids, Interactions]:
    """Give the users, the items, and the interactions of the reviews and then of their orders."""
    orders, first = reviews.orders, len(reviews)
    users, items = (reviews.ids[side].extend(orders[side]) for side in SIDES)
    bought = Interactions.of_orders(users.codes[first:], items.codes[first:], orders["time"])
    return users, items, Interactions.joined(Interactions.of_reviews(reviews), bought)


def counted_copies(reviews: Reviews, families: np.ndarray) -> np.ndarray:
    """Give the rows of the copies that are new to their item's family, given each item code's family."""
    copies, items = reviews.copies, reviews.ids["item"].codes
    rows = np.flatnonzero(copies.is_copy & ~copies.is_repeat)
    rows = rows[families[items[rows]] != families[items[copies.original[rows]]]]
    return rows[np.unique(pair_keys(copies.original[rows], families[items[rows]]), return_index=True)[1]]


class UserInteractions(NamedTuple):
    """Interactions are grouped by user, as in a CSR matrix: user ``u``'s start at ``offsets[u]``."""

    events: Interactions
    offsets: np.ndarray

    @classmethod
    def grouped(cls, events: Interactions, users: int) -> UserInteractions:
        """Group interactions by user, and otherwise keep their order."""
        order = np.argsort(events.users, kind="stable")
        return cls(events.take(order), offsets_of(np.bincount(events.users, minlength=users)))

    @classmethod
    def of(cls, events: Interactions, users: int) -> UserInteractions:
        """Keep each user's items once, newest first. A rated interaction stands for the item's others."""
        ages = np.where(np.isnan(events.days), -np.inf, -events.days)
        pairs = pair_keys(events.users, events.items)
        order = np.lexsort((ages, np.isnan(events.ratings), pairs))
        first = np.ones(len(order), dtype=bool)
        first[1:] = pairs[order[1:]] != pairs[order[:-1]]
        kept = order[first]
        return cls.grouped(events.take(kept[np.argsort(ages[kept], kind="stable")]), users)

    @property
    def lengths(self) -> np.ndarray:
        """This is each user's number of interactions."""
        return self.offsets[1:] - self.offsets[:-1]

    def take(self, users: np.ndarray) -> UserInteractions:
        """Select some users' histories, and number those users afresh. ``UNKNOWN`` has an empty one."""
        starts = self.offsets[users]
        places, offsets = ranges(starts, np.maximum(starts, self.offsets[users + 1]))
        return UserInteractions(self.events.take(places)._replace(users=owners_of(offsets)), offsets)
