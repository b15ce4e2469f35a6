"""Attribute one prediction to the reviews that it reads, by leaving each one out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from reviewrec.data.history import History, Pairs, Windows
from reviewrec.data.ragged import ranges
from reviewrec.data.reviews import SIDES, Side

Predict = Callable[[History, Pairs], np.ndarray]
"""A model's ratings before they are clipped to the scale."""


class WordEffects(NamedTuple):
    """These are the effects of a review's first tokens on the prediction, and any word attention."""

    effects: np.ndarray
    attention: np.ndarray | None = None


@dataclass(frozen=True, kw_only=True)
class LeaveOneOutPairs(Pairs):
    """Repeat one pair, each time leaving out another review: the one at its place in ``rows``."""

    side: Side
    rows: np.ndarray
    places: np.ndarray

    def take(self, index: np.ndarray | slice) -> LeaveOneOutPairs:
        some = super().take(index)
        return replace(self, codes=some.codes, days=some.days, places=self.places[index])

    @property
    def windows(self) -> Windows:
        """Return one window per repeat, which hides the review that is left out."""
        return windows_of(self.rows, self.places, self.places + 1)

    def override_windows(self, side: Side) -> Windows | None:
        return self.windows if side == self.side else None


def windows_of(rows: np.ndarray, hide_from: np.ndarray, hide_to: np.ndarray) -> Windows:
    """Build windows on the rows of one user or item."""
    return Windows(rows, np.array([0, len(rows)]), np.zeros_like(hide_from), hide_from, hide_to)


class Attributor:
    """Compute leave-one-out attributions for any model that reads its histories through windows.

    A model that can attribute to words subclasses it.

    Attributes:
        rows: The reviews that the prediction reads on each side. A place is a position in these.
    """

    def __init__(self, history: History, pair: Pairs, predict: Predict) -> None:
        self.history, self.pair, self.predict = history.with_reviews_hidden_for(pair), pair, predict
        self.rows = {side: _readable(history.windows(side, pair)) for side in SIDES}

    def without_reviews(self, side: Side, places: np.ndarray) -> np.ndarray:
        """Predict without each of some reviews in turn."""
        return self.predict(self.history, self.leave_one_out(side, places))

    def without_text(self) -> float | None:
        """Predict as if the reviews that are read had no words, where the model can tell."""
        return None

    def words(self, side: Side, places: np.ndarray) -> list[WordEffects]:
        """Return the word effects of some reviews. They are empty where the model has none."""
        return [WordEffects(np.zeros(0))] * len(places)

    def attention(self, side: Side, places: np.ndarray) -> list[float | None]:
        """Return each review's share of the review attention, where the model has any."""
        return [None] * len(places)

    def leave_one_out(self, side: Side, places: np.ndarray) -> LeaveOneOutPairs:
        """Build the pairs that leave out each of some reviews in turn."""
        pairs = self.pair.take(np.zeros_like(places))
        return LeaveOneOutPairs(pairs.codes, pairs.days, side=side, rows=self.rows[side], places=places)


def _readable(window: Windows) -> np.ndarray:
    starts = np.r_[window.offsets[window.entity], window.hide_to]
    ends = np.r_[window.hide_from, window.offsets[window.entity + 1]]
    return window.rows[ranges(starts, ends)[0]]
