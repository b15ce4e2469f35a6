"""This module measures each item's popularity, by exponentially decayed counts, and its mean rating."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reviewrec.recommend.features import DECAY_DAYS, ITEM_FEATURES, ItemStatistics
from reviewrec.recommend.interactions import Interactions

_COUNT, _RATED, _RATING_SUM, _FIRST, _LAST = range(5)
_RECENT = slice(5, None)
_UNDATED_AGE = 1000


def item_totals(events: Interactions, items: int) -> np.ndarray:
    """Give a row of totals for each item, which depends on that item's interactions alone.

    It holds the counts of interactions and ratings, the ratings' sum, the first and the last day, and for
    each decay Σ exp((day - last day) / decay).
    """
    rated, dated = events.take(~np.isnan(events.ratings)), events.take(~np.isnan(events.days))
    first, last = np.full(items, np.inf), np.full(items, -np.inf)
    np.minimum.at(first, dated.items, dated.days)
    np.maximum.at(last, dated.items, dated.days)
    before = dated.days - last[dated.items]
    sums = [(events.items, None), (rated.items, None), (rated.items, rated.ratings)]
    recent = [np.bincount(dated.items, np.exp(before / decay), items) for decay in DECAY_DAYS]
    return np.column_stack([*(np.bincount(*each, minlength=items) for each in sums), first, last, *recent])


def merge_totals(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Combine the totals of two sets of interactions."""
    last = np.maximum(one[:, _LAST], other[:, _LAST])
    recent = _recent(one, last) + _recent(other, last)
    first = np.minimum(one[:, _FIRST], other[:, _FIRST])
    return np.column_stack([one[:, :_FIRST] + other[:, :_FIRST], first, last, recent])


def _recent(totals: np.ndarray, day: np.ndarray | float) -> np.ndarray:
    idle = np.maximum(np.maximum(day, -1e9) - totals[:, _LAST], 0).astype(np.float32)
    return totals[:, _RECENT].astype(np.float32) * np.exp(idle[:, None] / -DECAY_DAYS.astype(np.float32))


def present_day(days: np.ndarray, min_events: int) -> float:
    """Find the last day that ``min_events`` have reached, so that stray dates do not age all the rest."""
    days = days[~np.isnan(days)]
    rank = len(days) - min(min_events, (len(days) + 1) // 2)
    return float(np.partition(days, rank)[rank]) if len(days) else 0.0


class Demand(NamedTuple):
    """This holds the items' features and popularity on one day.

    Attributes:
        features: The ``ITEM_FEATURES`` of each item, ``[I, F]``.
        popularity: The log of a mix of the item's shares of all interactions and of recent ones.
        order: The items that have any interaction, the most popular first.
    """

    today: float
    features: np.ndarray
    popularity: np.ndarray
    order: np.ndarray

    @classmethod
    def of(cls, totals: np.ndarray, today: float, span: float) -> Demand:
        """Compute the demand from the items' totals. ``span`` is the width of the rating scale."""
        counts, rated, total = totals[:, :_FIRST].T
        decayed = np.vstack([counts.astype(np.float32), _recent(totals, today).T])
        order = np.flatnonzero(counts)
        mean = decayed.sum(axis=1, keepdims=True) / max(len(order), 1)
        relative = (decayed + 0.3) / (mean + 0.3)
        days = np.stack([today - totals[:, _FIRST], today - totals[:, _LAST]]).astype(np.float32)
        age, idle = np.where(np.isfinite(days), days.clip(min=0), _UNDATED_AGE)
        rating = (total - rated * total.sum() / max(rated.sum(), 1)) / (rated + 5) * 4 / (span or 1)
        statistics = ItemStatistics(decayed, relative, age, idle, rating)
        features = np.array([feature.compute(statistics) for feature in ITEM_FEATURES], np.float32)
        popularity = np.log(relative[[0, 2, 3]].mean(axis=0), dtype=np.float32)
        return cls(
            today,
            np.ascontiguousarray(features.T),
            popularity,
            order[np.argsort(-popularity[order], kind="stable")],
        )
