"""This module joins a ranker's weights to the reviews and orders that are known now."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import polars as pl

from reviewrec.checks import check_number
from reviewrec.data.attribute_roles import columns_for
from reviewrec.data.codes import UNKNOWN, Ids, pair_keys
from reviewrec.data.families import families_of
from reviewrec.data.history import History, Windows
from reviewrec.data.ragged import ranges
from reviewrec.data.reviews import Reviews
from reviewrec.features.bursts import in_burst
from reviewrec.features.item_descriptions import ItemDescriptions
from reviewrec.features.item_documents import ItemDocuments
from reviewrec.features.item_lsa import ItemLSA
from reviewrec.recommend.alternatives import Traits
from reviewrec.recommend.candidate_features import CandidateFeatures
from reviewrec.recommend.demand import (
    Demand,
    counts_and_means,
    family_totals,
    item_totals,
    merge_totals,
    present_day,
    with_events,
)
from reviewrec.recommend.interactions import Interactions, UserInteractions, counted_copies
from reviewrec.recommend.products import (
    descriptions_of,
    guessed_demand,
    guessed_vectors,
    highlights_of,
    products_of,
    traits_of,
)
from reviewrec.recommend.ranker import MIN_EVENTS, Ranker, clock_days, last_active_day

T = TypeVar("T")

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
    """The catalogue numbers the items as ``Products`` does, and any newer ones after those.

    Attributes:
        items: The ids of those numbers.
        numbers: The number of each of the history's item codes.
        codes: The reverse, with ``UNKNOWN`` for an item that nobody has reviewed.
        families: Each item's family, as the lowest number in it. ``candidates`` knows only those numbers.
        exists: Which items have a review, an order or a row of attributes.
        lowest_mean: Each item's mean rating, or its family's if that is lower. NaN stands for none.
    """

    purchases: Purchases

    def __init__(self, ranker: Ranker, shared_lsa: ItemLSA | None, history: History) -> None:
        self.history, self._ranker = history, ranker
        self.network = ranker.network
        reviews = history.reviews
        self.products = products_of(ranker, reviews.item_names, reviews.attributes)
        listed, newer = self.products.items, reviews.ids["item"].names[ranker.reviewed :]
        self.items = listed.extend(newer) if len(newer) else listed
        self.numbers = np.concatenate([np.arange(ranker.reviewed), self.items.codes[len(listed.codes) :]])
        self.codes = np.full(len(self.items), UNKNOWN)
        self.codes[self.numbers] = np.arange(len(self.numbers))
        self.families = families_of(reviews, self.items)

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
        own, pooled = self._totals()
        (self._counts, means), (_, pooled_means) = counts_and_means(own), counts_and_means(pooled)
        self.lowest_mean = np.fmin(means, pooled_means[self.families])
        self.exists = self._counts > 0
        self.exists[self.products.rows] = True
        new_vectors = self._new_vectors(ranker.own_lsa or shared_lsa)
        self.candidates = CandidateFeatures(ranker.index, new_vectors, self._demand(pooled), reviews.scale)

    def _events(self, rows: np.ndarray) -> Interactions:
        events = Interactions.of_reviews(self.history.reviews, rows)
        return events._replace(days=clock_days(events.days, self.history.clock, self._fitted_day))

    def _totals(self) -> tuple[np.ndarray, np.ndarray]:
        """Give ``item_totals`` of each item, and of each family, in which a shared review counts once."""
        reviews, fitted_day = self.history.reviews, self._fitted_day

        def of_windows(windows: Windows) -> np.ndarray:
            owners = np.repeat(windows.entity, np.diff(windows.offsets))
            events = self._events(windows.rows)._replace(items=owners)
            again = reviews.copies.is_copy[windows.rows] | in_burst(
                self.history, windows.rows, but_first=True
            )
            return item_totals(events.take(~again), len(windows.entity))

        key = item_totals, fitted_day, self.history.clock.at(np.array([int(fitted_day)])).item()
        totals = self.history.cached_summary("item", key, self.codes, of_windows)
        if len(reviews.orders):
            bought = self.purchases.totals(fitted_day)
            totals[: len(bought)] = merge_totals(totals[: len(bought)], bought)
        counted = self._events(counted_copies(reviews, self.families[self.numbers]))
        own, distinct = (
            with_events(totals, copies._replace(items=self.numbers[copies.items]))
            for copies in (self._copies, counted)
        )
        return own, family_totals(distinct, self.families)

    def _demand(self, totals: np.ndarray) -> Demand:
        reviews, fitted_day = self.history.reviews, self._fitted_day
        newer = np.flatnonzero((reviews.days > fitted_day) & reviews.dated & ~reviews.copies.is_repeat)
        days = self._events(newer).days
        today = present_day(np.append(days, np.full(2 * MIN_EVENTS, fitted_day)), MIN_EVENTS)
        demand = Demand.of(totals, today, reviews.scale.high - reviews.scale.low)
        is_new = np.zeros(len(self.items), dtype=bool)
        is_new[self.families[self.products.rows]] = True
        is_new[demand.order] = False
        if not is_new.any():
            return demand
        shifts = guessed_demand(self._ranker, reviews.item_names, reviews.attributes)
        return demand.with_new_products(new := np.flatnonzero(is_new), shifts[new])

    def _new_vectors(self, lsa: ItemLSA | None) -> np.ndarray:
        """Place each item that the index lacks by the words of its reviews, or else by its description."""
        assert lsa is not None
        ranker, history, reviews = self._ranker, self.history, self.history.reviews
        vectors = guessed_vectors(ranker, reviews.item_names, reviews.attributes)
        codes = self.codes[len(ranker.items) :]
        if len(reviewed := np.flatnonzero(codes != UNKNOWN)):
            content = history.cached_summary(
                "item", lsa, codes[reviewed], partial(_content_vectors, lsa, reviews)
            )
            vectors, worded = np.pad(vectors, ((0, len(codes) - len(vectors)), (0, 0))), content.any(axis=1)
            vectors[reviewed[worded]] = content[worded] @ ranker.index.cold_start_map
        return vectors

    @property
    def descriptions(self) -> ItemDescriptions:
        """These describe the ``products`` by their names and attributes."""
        reviews = self.history.reviews
        return descriptions_of(self._ranker, reviews.item_names, reviews.attributes)

    @property
    def traits(self) -> Traits:
        """These tell whether one of the ``products`` could stand in for another."""
        reviews = self.history.reviews
        return traits_of(self._ranker, reviews.item_names, reviews.attributes)

    def highlights(self, items: np.ndarray) -> np.ndarray:
        """Give some items' selling points for display, with ``None`` where the catalogue lists none."""
        reviews = self.history.reviews
        return highlights_of(self._ranker, reviews.item_names, reviews.attributes).take(items, mode="clip")

    def cached(self, key: Hashable, compute: Callable[[], T], version: object = None) -> T:
        """Keep the latest ``version`` of a value for as long as this catalogue's history."""
        return self.history.cache.get((self._ranker, key), compute, version)

    def leading_members(self, allowed: np.ndarray) -> np.ndarray:
        """Give, by each family's number, its allowed member of the usual size that is picked most."""

        def ranked_members() -> np.ndarray:
            members = np.flatnonzero(np.bincount(self.families)[self.families] > 1)
            return members[np.lexsort((-self._counts[members], np.isin(members, self.products.sized)))]

        members, leading = self.cached("members", ranked_members), np.arange(len(self.items))
        members = members[allowed[members]]
        families, first = np.unique(self.families[members], return_index=True)
        leading[families] = members[first]
        return leading

    @property
    def leading(self) -> np.ndarray:
        """These are the ``leading_members`` of all the items, available or not."""
        return self.cached("leading", lambda: self.leading_members(self.exists))

    @property
    def categories(self) -> np.ndarray:
        """These numbers are equal for items with the same categories, and 0 for an item with none."""

        def hashed() -> np.ndarray:
            if not columns_for(self.history.reviews.attributes, "category"):
                return np.zeros(len(self.items))
            terms = self.descriptions.category
            return np.bincount(terms.items, pl.Series(terms.terms).hash().to_numpy() >> 24, len(self.items))

        return self.cached("categories", hashed)

    def reviews_of(self, families: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the rows of some families' reviews, a shared one once, and the place of each one's family."""

        def by_family() -> tuple[np.ndarray, np.ndarray]:
            codes = np.argsort(self.families[self.numbers], kind="stable")
            return codes, self.families[self.numbers[codes]]

        codes, heads = self.cached("codes by family", by_family)
        places, offsets = ranges(heads.searchsorted(families), heads.searchsorted(families, "right"))
        windows = self.history.full_windows("item", codes[places])
        owners = np.repeat(np.repeat(np.arange(len(families)), np.diff(offsets)), np.diff(windows.offsets))
        keys = pair_keys(owners, self.history.reviews.copies.original[windows.rows])
        once = np.sort(np.unique(keys, return_index=True)[1])
        return windows.rows[once], owners[once]

    def by_family(self, interactions: Interactions, users: int) -> UserInteractions:
        """Give each user's history as the ranker reads it, with families in place of items."""
        return UserInteractions.of(interactions._replace(items=self.families[interactions.items]), users)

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
            columns["name"] = self.names.gather(items)
        return pl.DataFrame(columns)

    @property
    def _copies_by_user(self) -> UserInteractions:
        users = len(self.history.reviews.ids["user"])
        return self.cached("copies", lambda: UserInteractions.grouped(self._copies, users))

    @property
    def names(self) -> pl.Series:
        """These are the items' names for display, with null for none."""
        newer = len(self.items) - len(self.products.items)
        return self.cached("names", lambda: self.products.names.extend_constant(None, newer))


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
