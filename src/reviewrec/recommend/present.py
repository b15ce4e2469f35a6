"""This module brings the items' totals, demand and vectors up to date with the reviews known now."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from reviewrec.data.codes import UNKNOWN
from reviewrec.data.history import History, Windows
from reviewrec.data.ragged import owners_of
from reviewrec.data.reviews import Reviews
from reviewrec.features.bursts import in_burst
from reviewrec.features.item_documents import ItemDocuments
from reviewrec.features.item_lsa import ItemLSA
from reviewrec.recommend.demand import (
    Demand,
    family_totals,
    item_totals,
    merge_totals,
    present_day,
    with_events,
)
from reviewrec.recommend.interactions import Interactions, counted_copies
from reviewrec.recommend.products import guessed_demand, guessed_vectors, products_of
from reviewrec.recommend.purchases import Purchases
from reviewrec.recommend.ranker import MIN_EVENTS, Ranker, clock_days


class Present(NamedTuple):
    """This is a history as a ranker sees it.

    Attributes:
        fitted_day: The last active day that the ranker knew. Later days are counted by the reviews' clock.
        numbers, codes, families: As in ``Catalogue``.
    """

    ranker: Ranker
    history: History
    fitted_day: float
    numbers: np.ndarray
    codes: np.ndarray
    families: np.ndarray

    def events(self, rows: np.ndarray) -> Interactions:
        """Take some reviews as interactions, with their items under their numbers."""
        users, items, days, ratings = Interactions.of_reviews(self.history.reviews, rows)
        days = clock_days(days, self.history.clock, self.fitted_day)
        return Interactions(users, self.numbers[items], days, ratings)

    def copies(self) -> Interactions:
        """Give the reviews that are copies of another item's, as those are missing from all windows."""
        copies = self.history.reviews.copies
        return self.events(np.flatnonzero(copies.is_copy & ~copies.is_repeat))

    def totals(self, purchases: Purchases, copies: Interactions) -> tuple[np.ndarray, np.ndarray]:
        """Give ``item_totals`` of each item, and of each family, in which a shared review counts once."""
        history, reviews = self.history, self.history.reviews

        def of_windows(windows: Windows) -> np.ndarray:
            events = self.events(windows.rows)._replace(items=owners_of(windows.offsets))
            again = reviews.copies.is_copy[windows.rows] | in_burst(history, windows.rows, but_first=True)
            return item_totals(events.take(~again), len(windows.entity))

        key = item_totals, self.fitted_day, history.clock.at(np.array([int(self.fitted_day)])).item()
        totals = history.cached_summary("item", key, self.codes, of_windows)
        if len(reviews.orders):
            bought = purchases.totals(self.fitted_day)
            totals[: len(bought)] = merge_totals(totals[: len(bought)], bought)
        counted = self.events(counted_copies(reviews, self.families[self.numbers]))
        return with_events(totals, copies), family_totals(with_events(totals, counted), self.families)

    def demand(self, totals: np.ndarray) -> Demand:
        """Give the families' demand from their totals, with a guess for products that nobody has picked."""
        reviews, fitted_day = self.history.reviews, self.fitted_day
        newer = np.flatnonzero((reviews.days > fitted_day) & reviews.dated & ~reviews.copies.is_repeat)
        days = np.append(self.events(newer).days, np.full(2 * MIN_EVENTS, fitted_day))
        demand = Demand.of(totals, present_day(days, MIN_EVENTS), reviews.scale.high - reviews.scale.low)
        described = self.ranker, reviews.item_names, reviews.attributes
        is_new = np.zeros(len(self.families), dtype=bool)
        is_new[self.families[products_of(*described).rows]] = True
        is_new[demand.order] = False
        new = np.flatnonzero(is_new)
        return demand.with_new_products(new, guessed_demand(*described)[new]) if len(new) else demand

    def new_vectors(self, lsa: ItemLSA | None) -> np.ndarray:
        """Place each item that the index lacks by the words of its reviews, or else by its description."""
        assert lsa is not None
        ranker, history, reviews = self.ranker, self.history, self.history.reviews
        vectors = guessed_vectors(ranker, reviews.item_names, reviews.attributes)
        codes = self.codes[len(ranker.items) :]
        if len(reviewed := np.flatnonzero(codes != UNKNOWN)):
            content = history.cached_summary(
                "item", lsa, codes[reviewed], partial(_content_vectors, lsa, reviews)
            )
            vectors, worded = np.pad(vectors, ((0, len(codes) - len(vectors)), (0, 0))), content.any(axis=1)
            vectors[reviewed[worded]] = content[worded] @ ranker.index.cold_start_map
        return vectors


def _content_vectors(lsa: ItemLSA, reviews: Reviews, windows: Windows) -> np.ndarray:
    return lsa.item_vectors(ItemDocuments.from_windows(reviews, lsa.vocabulary, windows), len(windows.entity))
