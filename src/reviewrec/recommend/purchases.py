"""This module groups a shop's orders by buyer, and totals them by item."""

from functools import cached_property

import numpy as np
import polars as pl

from reviewrec.data.codes import UNKNOWN, Ids
from reviewrec.data.history import History
from reviewrec.recommend.demand import item_totals, present_day
from reviewrec.recommend.interactions import Interactions, UserInteractions
from reviewrec.recommend.ranker import MIN_EVENTS, Ranker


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


def purchases_of(ranker: Ranker, history: History, items: Ids) -> Purchases:
    """Group a history's orders, or take those of the history before it if their numbers still hold."""
    orders, kept = history.reviews.orders, history.cache.inherited.get((Purchases, ranker))
    if not (kept and kept.orders is orders and kept.all_among(len(ranker.items))):
        kept = history.cache.inherited[Purchases, ranker] = Purchases(orders, items)
    return kept
