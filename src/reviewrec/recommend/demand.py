"""This module measures each item's popularity, by exponentially decayed counts, and its mean rating."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reviewrec.recommend.features import COLUMNS, DECAY_DAYS, ITEM_FEATURES, ItemStatistics
from reviewrec.recommend.interactions import Interactions

_COUNT, _RATED, _RATING_SUM, _FIRST, _LAST = range(5)
_RECENT = slice(5, None)
_UNDATED_AGE = 1000
_LOG_COUNTS = [at for at, feature in enumerate(ITEM_FEATURES) if feature.name.startswith("log_count")]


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


def with_events(totals: np.ndarray, events: Interactions) -> np.ndarray:
    """Give the totals with a few more interactions."""
    if not len(events.items):
        return totals
    totals, (items, places) = totals.copy(), np.unique(events.items, return_inverse=True)
    totals[items] = merge_totals(totals[items], item_totals(events._replace(items=places), len(items)))
    return totals


def family_totals(totals: np.ndarray, families: np.ndarray) -> np.ndarray:
    """Move every item's totals to the number of its family, and add them up there."""
    members = np.flatnonzero(families != np.arange(len(families)))
    if not len(members):
        return totals
    pooled, moved, heads = totals.copy(), totals[members], families[members]
    np.minimum.at(pooled[:, _FIRST], heads, moved[:, _FIRST])
    np.maximum.at(pooled[:, _LAST], heads, moved[:, _LAST])
    pooled[heads, _RECENT] = _recent(totals[heads], pooled[heads, _LAST])
    np.add.at(pooled[:, :_FIRST], heads, moved[:, :_FIRST])
    np.add.at(pooled[:, _RECENT], heads, _recent(moved, pooled[heads, _LAST]))
    pooled[members] = item_totals(Interactions(*np.zeros((2, 0), int), *np.zeros((2, 0))), 1)
    return pooled


def counts_and_means(totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each item's count of interactions, and its mean rating, which is NaN if it has none."""
    return totals[:, _COUNT], totals[:, _RATING_SUM] / np.where(
        totals[:, _RATED] > 0, totals[:, _RATED], np.nan
    )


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
        counts: Each item's number of interactions.
        features: The ``ITEM_FEATURES`` of each item, ``[I, F]``.
        popularity: The log of a mix of the item's shares of all interactions and of recent ones.
        order: The items that have any interaction, and any new products, the most popular first.
    """

    today: float
    counts: np.ndarray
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
            counts,
            np.ascontiguousarray(features.T),
            popularity,
            order[np.argsort(-popularity[order], kind="stable")],
        )

    def debuts(self) -> np.ndarray:
        """Give log(1 + count) of the items first picked in the later half of the time, and else NaN."""
        ages, picked = np.expm1(self.features[:, COLUMNS["log_age"]]), self.counts > 0
        is_recent = picked & (ages < ages[picked].max() / 2)
        return np.where(is_recent, np.log1p(self.counts), np.nan).astype(np.float32)

    def with_new_products(self, new: np.ndarray, shift: np.ndarray) -> Demand:
        """Take in products that nobody has picked, as rarely picked ones with log counts plus ``shift``.

        The network never saw an item with no interaction, and could not be trusted with its true features.
        """
        least = self.order[-1 - len(self.order) // 4 :]
        features, popularity = self.features.copy(), self.popularity.copy()
        features[new] = np.median(features[least], axis=0)
        features[new[:, None], _LOG_COUNTS] += shift[:, None]
        popularity[new] = np.median(popularity[least]) + shift
        order = np.append(self.order, new)
        return Demand(
            self.today,
            self.counts,
            features,
            popularity,
            order[np.argsort(-popularity[order], kind="stable")],
        )
