"""How much each item is picked, lately and ever, and how it is rated."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reviewrec.recommend.interactions import Interactions

_DECAY_DAYS = np.array([4.0, 16, 64, 256, 1024])
_COUNT, _RATED, _RATING_SUM, _FIRST, _LAST = range(5)
_RECENT = slice(5, None)
_UNDATED_AGE = 1000

FEATURES = (
    "ever",
    *(f"{days:.0f} days" for days in _DECAY_DAYS),
    "age",
    "rating",
    "idle",
    "fresh",
    "typical",
)


def tally(events: Interactions, items: int) -> np.ndarray:
    """A row per item, which depends on that item's events alone.

    It holds the counts of picks and ratings, the ratings' sum, the first and the last day, and for each decay
    Σ exp((day - last day) / decay).
    """
    rated, dated = events.take(~np.isnan(events.ratings)), events.take(~np.isnan(events.days))
    first, last = np.full(items, np.inf), np.full(items, -np.inf)
    np.minimum.at(first, dated.items, dated.days)
    np.maximum.at(last, dated.items, dated.days)
    before = dated.days - last[dated.items]
    sums = [(events.items, None), (rated.items, None), (rated.items, rated.ratings)]
    recent = [np.bincount(dated.items, np.exp(before / decay), items) for decay in _DECAY_DAYS]
    return np.column_stack([*(np.bincount(*each, minlength=items) for each in sums), first, last, *recent])


def merged(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The tally of two sets of events."""
    last = np.maximum(one[:, _LAST], other[:, _LAST])
    recent = _recent(one, last) + _recent(other, last)
    first = np.minimum(one[:, _FIRST], other[:, _FIRST])
    return np.column_stack([one[:, :_FIRST] + other[:, :_FIRST], first, last, recent])


def _recent(tallies: np.ndarray, day: np.ndarray | float) -> np.ndarray:
    idle = np.maximum(np.maximum(day, -1e9) - tallies[:, _LAST], 0).astype(np.float32)
    return tallies[:, _RECENT].astype(np.float32) * np.exp(idle[:, None] / -_DECAY_DAYS.astype(np.float32))


def present_day(days: np.ndarray, quorum: int) -> float:
    """The last day that ``quorum`` events have reached, so that a few stray dates do not age all the rest."""
    days = days[~np.isnan(days)]
    rank = len(days) - min(quorum, (len(days) + 1) // 2)
    return float(np.partition(days, rank)[rank]) if len(days) else 0.0


class Demand(NamedTuple):
    """The items on one day.

    Attributes:
        features: ``[I, len(FEATURES)]``.
        heat: The log of a mix of the item's shares of all picks and of recent ones.
        order: The items that anybody has picked, hottest first.
    """

    today: float
    features: np.ndarray
    heat: np.ndarray
    order: np.ndarray

    @classmethod
    def of(cls, tallies: np.ndarray, today: float, span: float) -> Demand:
        """``span`` is the width of the rating scale."""
        counts, rated, total = tallies[:, :_FIRST].T
        picks = np.vstack([counts.astype(np.float32), _recent(tallies, today).T])
        order = np.flatnonzero(counts)
        usual = picks.sum(axis=1, keepdims=True) / max(len(order), 1)
        relative = (picks + 0.3) / (usual + 0.3)
        days = np.stack([today - tallies[:, _FIRST], today - tallies[:, _LAST]]).astype(np.float32)
        age, idle = np.where(np.isfinite(days), days.clip(min=0), _UNDATED_AGE)
        rating = (total - rated * total.sum() / max(rated.sum(), 1)) / (rated + 5) * 4 / (span or 1)
        typical = np.log((picks[4] + 0.1) / (picks[0] + 0.5))
        features = np.vstack(
            [np.log(relative), np.log1p(age), rating, np.log1p(idle), np.exp(-age / 60), typical],
            dtype=np.float32,
        )
        heat = np.log(relative[[0, 2, 3]].mean(axis=0), dtype=np.float32)
        return cls(
            today, np.ascontiguousarray(features.T), heat, order[np.argsort(-heat[order], kind="stable")]
        )
