"""This module joins a ranker's weights to the reviews and orders that are known now."""

from __future__ import annotations

import copy
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from reviewrec.checks import check_number
from reviewrec.data.codes import UNKNOWN, Ids
from reviewrec.data.history import History, Windows
from reviewrec.data.reviews import Reviews
from reviewrec.features.item_documents import ItemDocuments
from reviewrec.features.item_lsa import ItemLSA
from reviewrec.recommend.candidate_features import CandidateFeatures
from reviewrec.recommend.demand import Demand, item_totals, merge_totals, present_day
from reviewrec.recommend.interactions import Interactions, UserInteractions
from reviewrec.recommend.ranker import MIN_EVENTS, Ranker, clock_days, last_active_day

MOST_PER_LIST = 10_000


def check_length(k: Any) -> None:
    """Refuse a ``k`` that is not a usable length for a list."""
    check_number("k", k, 1, MOST_PER_LIST)


class Purchases:
    """This is a table of orders grouped by buyer, without those of items that have no number."""

    def __init__(self, orders: pl.DataFrame, items: Ids) -> None:
        self.orders, self.buyers = orders, Ids(orders["user"])
        events = Interactions.of_orders(self.buyers.codes, items.lookup(orders["item"]), orders["time"])
        self.histories = UserInteractions.grouped(events.take(events.items != UNKNOWN), len(self.buyers))
        self._items = self.histories.events.items.max(initial=-1) + 1
        self._totals: dict[float, np.ndarray] = {}

    @cached_property
    def last_day(self) -> float:
        """This is the last day that ``MIN_EVENTS`` of the orders have reached."""
        return present_day(self.histories.events.days, MIN_EVENTS)

    def totals(self, today: float) -> np.ndarray:
        """Give ``item_totals`` up to the last ordered item. Orders after ``today`` count as of that day."""
        if today not in self._totals:
            events = self.histories.events
            self._totals[today] = item_totals(
                events._replace(days=np.minimum(events.days, today)), self._items
            )
        return self._totals[today]

    def all_among(self, items: int) -> bool:
        """Say whether every order is of one of the first so many items."""
        return len(self.histories.events.items) == len(self.orders) and self._items <= items

    def by(self, users: pl.Series) -> Interactions:
        """Give these users' orders, with the users numbered by their places."""
        return self.histories.take(self.buyers.lookup(users)).events


class Catalogue:
    """The catalogue numbers every reviewed or ordered item as the ranker does, and newer ones after those.

    Attributes:
        items: The ids of those numbers.
        numbers: The number of each of the history's item codes.
        codes: The reverse, with ``UNKNOWN`` for an item that nobody has reviewed.
    """

    purchases: Purchases

    def __init__(self, ranker: Ranker, shared_lsa: ItemLSA | None, history: History) -> None:
        self.history, self._ranker = history, ranker
        self.network = ranker.network
        reviews = history.reviews
        newer = reviews.ids["item"].names[ranker.reviewed :]
        self.items = ranker.items.extend(newer) if len(newer) else ranker.items
        self.numbers = np.concatenate([np.arange(ranker.reviewed), self.items.codes[len(ranker.items) :]])
        self.codes = np.full(len(self.items), UNKNOWN)
        self.codes[self.numbers] = np.arange(len(self.numbers))

        kept = history.cache.inherited.get((Purchases, ranker))
        if kept and kept.orders is reviews.orders and kept.all_among(len(ranker.items)):
            self.purchases = kept
        else:
            self.purchases = history.cache.inherited[Purchases, ranker] = Purchases(
                reviews.orders, self.items
            )

        self._fitted_day = last_active_day(ranker.today, history.clock, self.purchases.last_day)
        # An item's review that is a copy of another is missing from its author's windows.
        self._copies = self._events(np.flatnonzero(reviews.copies.is_copy & ~reviews.copies.is_repeat))
        new_vectors = ranker.index.vectors[:0]
        if len(unindexed := self.codes[len(ranker.items) :]):
            lsa = ranker.own_lsa or shared_lsa
            assert lsa is not None
            content = history.cached_summary("item", lsa, unindexed, partial(_content_vectors, lsa, reviews))
            new_vectors = content @ ranker.index.cold_start_map
        self.candidates = CandidateFeatures(ranker.index, new_vectors, self._demand(), reviews.scale)

    def _events(self, rows: np.ndarray) -> Interactions:
        events = Interactions.of_reviews(self.history.reviews, rows)
        return events._replace(days=clock_days(events.days, self.history.clock, self._fitted_day))

    def _demand(self) -> Demand:
        reviews, fitted_day = self.history.reviews, self._fitted_day

        def of_windows(windows: Windows) -> np.ndarray:
            owners = np.repeat(windows.entity, np.diff(windows.offsets))
            return item_totals(self._events(windows.rows)._replace(items=owners), len(windows.entity))

        key = item_totals, fitted_day, self.history.clock.at(np.array([int(fitted_day)])).item()
        totals = self.history.cached_summary("item", key, self.codes, of_windows)
        if len(reviews.orders):
            bought = self.purchases.totals(fitted_day)
            totals[: len(bought)] = merge_totals(totals[: len(bought)], bought)
        newer = np.flatnonzero((reviews.days > fitted_day) & reviews.dated & ~reviews.copies.is_repeat)
        days = self._events(newer).days
        today = present_day(np.append(days, np.full(2 * MIN_EVENTS, fitted_day)), MIN_EVENTS)
        return Demand.of(totals, today, reviews.scale.high - reviews.scale.low)

    def interactions(self, users: pl.Series, codes: np.ndarray) -> Interactions:
        """Give all that these users have reviewed or ordered, with the users numbered by their places."""
        windows = self.history.full_windows("user", codes)
        owners = np.repeat(windows.entity, windows.offsets[1:] - windows.offsets[:-1])
        events = self._events(windows.rows)._replace(users=owners)
        if len(self._copies.users):
            events = Interactions.joined(events, self._copies_by_user.take(codes).events)
        events = events._replace(items=self.numbers[events.items])
        return Interactions.joined(events, self.purchases.by(users)) if len(self.purchases.orders) else events

    def named(self, columns: dict[str, Any], items: np.ndarray) -> pl.DataFrame:
        """Make a table of results, with the items' names if any are known."""
        if len(self.history.reviews.item_names):
            columns["name"] = self._names[items]
        return pl.DataFrame(columns)

    @property
    def _copies_by_user(self) -> UserInteractions:
        users = len(self.history.reviews.ids["user"])
        return self.history.cache.get(
            (self._ranker, "copies"), lambda: UserInteractions.grouped(self._copies, users)
        )

    @property
    def _names(self) -> pl.Series:
        def joined() -> pl.Series:
            ids, names = self.items.names.to_frame("item"), self.history.reviews.item_names
            return ids.join(names, on="item", how="left", maintain_order="left")["name"]

        return self.history.cache.get((self._ranker, "names"), joined)


def catalogue_of(ranker: Ranker, shared_lsa: ItemLSA | None, history: History) -> Catalogue:
    """Give the catalogue of a history, which is built on first use and lasts as long as the history."""

    def detached() -> Catalogue:
        catalogue = Catalogue(ranker, shared_lsa, history)
        del catalogue.history  # a cached value must not refer to its history
        return catalogue

    catalogue = copy.copy(history.cache.get(ranker, detached))
    catalogue.history = history
    return catalogue


def _content_vectors(lsa: ItemLSA, reviews: Reviews, windows: Windows) -> np.ndarray:
    return lsa.item_vectors(ItemDocuments.from_windows(reviews, lsa.vocabulary, windows), len(windows.entity))
