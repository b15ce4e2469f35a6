"""This module tells a change that many items share from one that a few large items account for."""

from __future__ import annotations

import numpy as np

from reviewrec.insights.alerts.change_points import LEAST_BEFORE, LEAST_MARKS
from reviewrec.insights.alerts.comparison import Comparison
from reviewrec.insights.alerts.signals import STARS, Complaint

LEAST_ITEMS = 3
_LEAST_BREADTH, _LEAST_Z = 0.4, 3.5


class ItemRises:
    """This compares each item of a group with its own past, as the Cochran-Mantel-Haenszel test does."""

    def __init__(self, comparison: Comparison, complaint: Complaint) -> None:
        signals, items = comparison.signals, comparison.signals.reviews.ids["item"]
        is_read = np.isfinite(signals.shortfall) if complaint.family == STARS else signals.lengths > 0

        def totals(rows: np.ndarray, marked: np.ndarray) -> list[np.ndarray]:
            weights = signals.shortfall[marked] if complaint.family == STARS else np.ones(len(marked))
            sums = [np.bincount(items.codes[marked], weights**power, len(items)) for power in (1, 2)]
            return [np.bincount(items.codes.take(rows[is_read.take(rows)]), minlength=len(items)), *sums]

        (before, early, early_squares), (after, late, late_squares) = map(
            totals, (comparison.before, comparison.after), comparison.making(complaint)
        )
        count = (before + after).clip(min=1)
        spread = (early_squares + late_squares - (early + late) ** 2 / count) / (count - 1).clip(min=1)
        self._weights = before * after / count
        self._excess = self._weights * (late / after.clip(min=1) - early / before.clip(min=1))
        self._variance = self._weights * spread.clip(min=0)
        self._testable = np.sum((before >= LEAST_BEFORE) & (after >= LEAST_MARKS))

    @property
    def showing(self) -> list[int]:
        """List the items that rose, those that add most first."""
        items = np.flatnonzero(self._excess > 0)
        return items[np.argsort(-self._excess[items], kind="stable")].tolist()

    def rise_of(self, items: list[int] | np.ndarray) -> float:
        """Give the pooled rise of some items."""
        return float(self._excess[items].sum() / max(self._weights[items].sum(), 1e-9))

    def shared_rise(self, alarmed: list[int], explained: list[int]) -> float | None:
        """Give the rise that the items share, if any.

        It is shared if many are ``alarmed`` by it on their own. It also is if the items show it together,
        without their leaders and those that another alert has ``explained``.
        """
        if len(alarmed) >= max(LEAST_ITEMS, _LEAST_BREADTH * self._testable):
            return float(np.median([self.rise_of([item]) for item in alarmed]))
        rest = self._weights > 0
        rest[explained] = rest[self.showing[: LEAST_ITEMS - 1]] = False
        is_clear = self._excess[rest].sum() > _LEAST_Z * np.sqrt(self._variance[rest].sum()) + 1e-9
        return self.rise_of(rest) if is_clear else None
