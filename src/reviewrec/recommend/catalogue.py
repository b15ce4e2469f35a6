"""This module joins a ranker's weights to the reviews and orders that are known now."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
import polars as pl

from reviewrec.data.codes import UNKNOWN
from reviewrec.data.families import families_of
from reviewrec.data.history import History
from reviewrec.data.ragged import owners_of
from reviewrec.features.item_descriptions import ItemDescriptions
from reviewrec.features.item_lsa import ItemLSA
from reviewrec.recommend.alternatives import Traits
from reviewrec.recommend.candidate_features import CandidateFeatures
from reviewrec.recommend.demand import counts_and_means
from reviewrec.recommend.interactions import Interactions, UserInteractions
from reviewrec.recommend.present import Present
from reviewrec.recommend.products import (
    descriptions_of,
    highlights_of,
    private_products,
    products_of,
    traits_of,
)
from reviewrec.recommend.purchases import purchases_of
from reviewrec.recommend.ranker import Ranker, last_active_day

T = TypeVar("T")


class Catalogue:
    """The catalogue numbers the items as ``Products`` does, and any newer ones after those.

    Attributes:
        items: The ids of those numbers.
        numbers: The number of each of the history's item codes.
        codes: The reverse, with ``UNKNOWN`` for an item that nobody has reviewed.
        families: Each item's family, as the lowest number in it. ``candidates`` knows only those numbers.
        counts: Each item's number of reviews and orders.
        exists: Which items have a review, an order or a row of attributes.
        lowest_mean: Each item's mean rating, or its family's if that is lower. NaN stands for none.
    """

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
        self.purchases = purchases_of(ranker, history, self.items)
        self._fitted_day = last_active_day(ranker.today, history.clock, self.purchases.last_day)

        present = self._present
        self._copies = present.copies()
        own, pooled = present.totals(self.purchases, self._copies)
        (self.counts, means), (_, pooled_means) = counts_and_means(own), counts_and_means(pooled)
        self.lowest_mean = np.fmin(means, pooled_means[self.families])
        self.exists = self.counts > 0
        self.exists[self.products.rows] = True
        new_vectors = present.new_vectors(ranker.own_lsa or shared_lsa)
        self.candidates = CandidateFeatures(ranker.index, new_vectors, present.demand(pooled), reviews.scale)

    @property
    def _present(self) -> Present:
        return Present(self._ranker, self.history, self._fitted_day, self.numbers, self.codes, self.families)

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

    def is_private(self, items: np.ndarray) -> np.ndarray:
        """Flag the items that a reason must not link to the person, as others may see their screen."""
        reviews = self.history.reviews
        return private_products(self._ranker, reviews.item_names, reviews.attributes).take(items, mode="clip")

    def cached(self, key: Hashable, compute: Callable[[], T], version: object = None) -> T:
        """Keep the latest ``version`` of a value for as long as this catalogue's history."""
        return self.history.cache.get((self._ranker, key), compute, version)

    def by_family(self, interactions: Interactions, users: int) -> UserInteractions:
        """Give each user's history as the ranker reads it, with families in place of items."""
        return UserInteractions.of(interactions._replace(items=self.families[interactions.items]), users)

    def interactions(self, users: pl.Series, codes: np.ndarray) -> Interactions:
        """Give all that these users have reviewed or ordered, with the users numbered by their places."""
        windows = self.history.full_windows("user", codes)
        events = self._present.events(windows.rows)._replace(users=owners_of(windows.offsets))
        if len(self._copies.users):
            events = Interactions.joined(events, self._copies_by_user.take(codes).events)
        return Interactions.joined(events, self.purchases.by(users)) if len(self.purchases.orders) else events

    def with_names(self, columns: dict[str, Any], items: np.ndarray) -> dict[str, Any]:
        """Add the items' names to some columns of results, if any are known."""
        return columns | {"name": self.names[items]} if len(self.history.reviews.item_names) else columns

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
