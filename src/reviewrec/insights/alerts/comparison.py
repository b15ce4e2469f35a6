"""This module cuts a group's reviews at one day, and gives the figures on each side."""

from __future__ import annotations

from bisect import bisect_left
from functools import cached_property
from typing import Any

import numpy as np

from reviewrec.insights.alerts.signals import Complaint, Signals

_MOST_READ = 400


class Comparison:
    """This holds some of the signals' ``rows``, by day, which ``day`` cuts into ``before`` and ``after``."""

    def __init__(self, signals: Signals, rows: np.ndarray, day: int) -> None:
        self.signals, self.rows, self.day = signals, rows, day
        self._cut = bisect_left(rows, day, key=signals.reviews.days.__getitem__)
        self.before, self.after = rows[: self._cut], rows[self._cut :]
        self.evidence: dict[Complaint, Any] = {}
        self._making: dict[Complaint, tuple[np.ndarray, np.ndarray]] = {}

    @cached_property
    def ratings(self) -> tuple[float, float]:
        """Give the mean rating on each side, or NaN."""
        return self.signals.mean_rating(self.before), self.signals.mean_rating(self.after)

    def making(self, complaint: Complaint) -> tuple[np.ndarray, np.ndarray]:
        """Give the reviews on each side that make a complaint."""
        if complaint not in self._making:
            flags = self.signals.making(complaint)
            self._making[complaint] = self.before[flags[self.before]], self.after[flags[self.after]]
        return self._making[complaint]

    def shares(self, complaint: Complaint) -> tuple[float, float]:
        """Give the share of each side that makes a complaint."""
        before, after = self.making(complaint)
        return len(before) / max(len(self.before), 1), len(after) / max(len(self.after), 1)

    @cached_property
    def sample(self) -> Comparison:
        """Give few enough evenly spaced reviews of each side that all their words can be read quickly."""
        if len(self.rows) < _MOST_READ:
            return self
        sides = [side[:: 1 + len(side) // _MOST_READ] for side in (self.before, self.after)]
        return Comparison(self.signals, np.concatenate(sides), self.day)

    @cached_property
    def item(self) -> int | None:
        """Give the code of the item, if all the sampled reviews are of one."""
        items = self.signals.reviews.ids["item"].codes[self.sample.rows]
        return int(items[0]) if (items == items[0]).all() else None

    @cached_property
    def name_stems(self) -> set[int]:
        """Give the numbers of the stems in the item's own name."""
        return set() if self.item is None else self.signals.name_stems(self.item)
