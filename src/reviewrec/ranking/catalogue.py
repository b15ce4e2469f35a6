"""A ranker's weights joined to the reviews and orders that are known now."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from reviewrec.checks import check_number
from reviewrec.data.codes import UNKNOWN, Ids
from reviewrec.data.history import History, Windows
from reviewrec.ranking.demand import Demand, merged, present_day, tally
from reviewrec.ranking.events import Events, Trails
from reviewrec.ranking.features import Scene
from reviewrec.ranking.ranker import QUORUM, Ranker

MOST_PER_LIST = 10_000


def check_length(k: Any) -> None:
    check_number("k", k, 1, MOST_PER_LIST)


class Purchases:
    """A table of orders by buyer, without those of items that have no number."""

    def __init__(self, orders: pl.DataFrame, items: Ids) -> None:
        self.orders, self.buyers = orders, Ids(orders["user"])
        events = Events.of_orders(self.buyers.codes, items.lookup(orders["item"]), orders["time"])
        self.trails = Trails.grouped(events.take(events.items != UNKNOWN), len(self.buyers))

    @cached_property
    def tallies(self) -> np.ndarray:
        """As far as the last item that was ordered."""
        return tally(self.trails.events, self.trails.events.items.max(initial=-1) + 1)

    def all_among(self, items: int) -> bool:
        return len(self.trails.events.items) == len(self.orders) and len(self.tallies) <= items

    def by(self, users: pl.Series) -> Events:
        return self.trails.take(self.buyers.lookup(users)).events


class Catalogue:
    """Every item that has been reviewed or ordered, numbered as in the ranker, with newer ones after those.

    Attributes:
        items: The ids of those numbers.
        numbers: The number of each of the history's item codes.
        codes: The reverse, with ``UNKNOWN`` for an item that nobody has reviewed.
    """

    purchases: Purchases

    def __init__(self, ranker: Ranker, history: History, earlier: Catalogue | None) -> None:
        # A reference back to the ranker would keep it in ``_latest`` for ever.
        self.history, self.network = history, ranker.network
        reviews = history.reviews
        newer = reviews.ids["item"].names[ranker.reviewed :]
        self.items = ranker.items.extend(newer) if len(newer) else ranker.items
        self.numbers = np.concatenate([np.arange(ranker.reviewed), self.items.codes[len(ranker.items) :]])
        self.codes = np.full(len(self.items), UNKNOWN)
        self.codes[self.numbers] = np.arange(len(self.numbers))

        kept = earlier.purchases if earlier else None
        if kept and kept.orders is reviews.orders and kept.all_among(len(ranker.items)):
            self.purchases = kept
        else:
            self.purchases = Purchases(reviews.orders, self.items)

        # An item's review that is a copy of another is missing from its author's windows.
        self._copies = Events.of_reviews(reviews, np.flatnonzero(reviews.copies.is_copy))
        later = ranker.atlas.vectors[:0]
        if len(unmapped := self.codes[len(ranker.items) :]):
            read = partial(ranker.wording.read, reviews)
            later = history.whole("item", ranker.wording, unmapped, read) @ ranker.atlas.guess
        self.scene = Scene(ranker.atlas, later, self._demand(ranker.today), reviews.scale)

    def _demand(self, fitted_day: float) -> Demand:
        reviews = self.history.reviews

        def of_windows(windows: Windows) -> np.ndarray:
            owners = np.repeat(windows.entity, np.diff(windows.offsets))
            return tally(Events.of_reviews(reviews, windows.rows)._replace(items=owners), len(windows.entity))

        tallies = self.history.whole("item", tally, self.codes, of_windows)
        if len(reviews.orders):
            bought = self.purchases.tallies
            tallies[: len(bought)] = merged(tallies[: len(bought)], bought)
        days = reviews.days[(reviews.days > fitted_day) & reviews.dated]
        today = present_day(np.append(days, np.full(2 * QUORUM, fitted_day)), QUORUM)
        return Demand.of(tallies, today, reviews.scale.high - reviews.scale.low)

    def picks(self, users: pl.Series, codes: np.ndarray) -> Events:
        """All that these users have reviewed or ordered, with the users numbered by their places."""
        windows = self.history.whole_windows("user", codes)
        owners = np.repeat(windows.entity, windows.offsets[1:] - windows.offsets[:-1])
        events = Events.of_reviews(self.history.reviews, windows.rows)._replace(users=owners)
        if len(self._copies.users):
            events = Events.joined(events, self._copies_by_user.take(codes).events)
        events = events._replace(items=self.numbers[events.items])
        return Events.joined(events, self.purchases.by(users)) if len(self.purchases.orders) else events

    def named(self, columns: dict[str, Any], items: np.ndarray) -> pl.DataFrame:
        """A table of results, with the items' names if any are known."""
        if len(self.history.reviews.item_names):
            columns["name"] = self._names[items]
        return pl.DataFrame(columns)

    @cached_property
    def _copies_by_user(self) -> Trails:
        return Trails.grouped(self._copies, len(self.history.reviews.ids["user"]))

    @cached_property
    def _names(self) -> pl.Series:
        ids, names = self.items.names.to_frame("item"), self.history.reviews.item_names
        return ids.join(names, on="item", how="left", maintain_order="left")["name"]


_latest: WeakKeyDictionary[Ranker, Catalogue] = WeakKeyDictionary()


def catalogue_of(ranker: Ranker, history: History) -> Catalogue:
    """Kept from one call to the next, until the history changes."""
    catalogue = _latest.get(ranker)
    if catalogue is None or catalogue.history is not history:
        catalogue = _latest[ranker] = Catalogue(ranker, history, catalogue)
    return catalogue
