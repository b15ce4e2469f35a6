"""This module cuts a group's reviews at one day, and gives the figures on each side."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from reviewrec.insights.alerts.signals import Signals
from reviewrec.insights.item_names import name_stems

_MOST_READ = 400


class Comparison:
    """This holds some of the signals' ``rows``, by day, which ``day`` cuts into ``before`` and ``after``."""

    def __init__(self, signals: Signals, rows: np.ndarray, day: int) -> None:
        self.signals, self.rows, self.day = signals, rows, day
        self._cut = signals.reviews.days[rows].searchsorted(day)
        self.before, self.after = rows[: self._cut], rows[self._cut :]

    @cached_property
    def ratings(self) -> tuple[float, float]:
        """Give the mean rating on each side, or NaN."""
        return self.signals.mean_rating(self.before), self.signals.mean_rating(self.after)

    def shares(self, flags: np.ndarray) -> tuple[float, float]:
        """Give the share of each side that is flagged. There is a flag for every known review."""
        before, after = (
            np.count_nonzero(flags[side]) / max(len(side), 1) for side in (self.before, self.after)
        )
        return before, after

    def flagged_since(self, flags: np.ndarray) -> np.ndarray:
        """Give the flagged reviews from the day on."""
        return self.after[flags[self.after]]

    @cached_property
    def sample(self) -> Comparison:
        """Give few enough evenly spaced reviews of each side that all their words can be read quickly."""
        sides = [side[:: 1 + len(side) // _MOST_READ] for side in (self.before, self.after)]
        return Comparison(self.signals, np.concatenate(sides), self.day)

    @cached_property
    def item(self) -> int | None:
        """Give the code of the item, if all the reviews are of one."""
        items = self.signals.reviews.ids["item"].codes[self.rows]
        return int(items[0]) if (items == items[0]).all() else None

    @cached_property
    def name_stems(self) -> set[int]:
        """Give the numbers of the stems in the item's own name."""
        stems = set() if self.item is None else name_stems(self.signals.reviews, self.item)
        return {self.signals.store.stem_numbers.get(stem, -1) for stem in stems}
