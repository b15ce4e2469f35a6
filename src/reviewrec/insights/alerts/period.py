"""This module says which days a run of the alerts is about."""

from __future__ import annotations

from datetime import UTC, date, datetime
from typing import Any, NamedTuple

import numpy as np

from reviewrec.data.ragged import places_in_groups
from reviewrec.data.reviews import Reviews
from reviewrec.errors import SettingsError

QUARTER = 90
_WEEK, _RECENT = 7, 30
_LEAST_TO_MOVE_TODAY, _FIRST_PAGES = 5, 25


class Period(NamedTuple):
    """A period is in days since 1970, by the reviews' own dates and not by the clock.

    What began on or after ``since`` is new.

    Attributes:
        today: The last day that a few reviews have reached, so that a stray date ages nothing.
    """

    since: int
    today: int
    last_day: int

    @classmethod
    def of(cls, reviews: Reviews, since: Any) -> Period:
        """End at the newest reviews, and start at ``since`` or else a week before."""
        rank = max(len(reviews) - _LEAST_TO_MOVE_TODAY, len(reviews) // 2)
        today = int(np.partition(reviews.days, rank)[rank]) if len(reviews) else 0
        return cls(
            today - _WEEK + 1 if since is None else _day_of(since),
            today,
            int(reviews.days.max(initial=today)),
        )

    @property
    def recent(self) -> int:
        """Give the first day whose reports and bursts are still listed."""
        return min(self.since, self.today - _RECENT + 1)

    def has_aged(self, reviews: Reviews, row: int) -> bool:
        """Say whether a review was written, and last reworded, before the ``recent`` days."""
        return bool(reviews.dated[row] and reviews.worded_days[row] < self.recent)

    def is_recent(self, reviews: Reviews) -> np.ndarray:
        """Flag the reviews whose reports are listed. An undated one may be of any age, so only if all are.

        Shoppers go on reading an item's latest reviews, so those stay for a quarter.
        """
        if not reviews.dated.any():
            return ~reviews.dated
        has_day = reviews.dated | reviews.frame["reworded"].is_not_null().to_numpy()
        is_recent = has_day & (reviews.worded_days >= self.recent)
        rows = np.flatnonzero(reviews.dated & (reviews.days > self.today - QUARTER))
        items = reviews.ids["item"].codes[rows]
        order = np.lexsort((-reviews.days[rows], items))
        is_recent[rows[order[places_in_groups(items[order]) < _FIRST_PAGES]]] = True
        return is_recent

    def of_quarter(self, reviews: Reviews, rows: np.ndarray) -> np.ndarray:
        """Keep those of some reviews that are of the last quarter."""
        return rows[reviews.days[rows] > self.today - QUARTER]


def _day_of(since: Any) -> int:
    try:
        time = since if isinstance(since, date) else datetime.fromisoformat(str(since).strip())
        if isinstance(time, datetime):
            time = (time.astimezone(UTC) if time.tzinfo else time).date()
    except (ValueError, OverflowError):
        raise SettingsError(f"Cannot read since={since!r} as a day. Write it like 2024-01-31.") from None
    return (time - date(1970, 1, 1)).days
