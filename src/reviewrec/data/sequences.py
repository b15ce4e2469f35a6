"""This module arranges each user's or item's reviews as a sequence of time steps.

A step is a day, or a longer period, that has reviews.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reviewrec.data.history import History, Pairs, Windows
from reviewrec.data.ragged import offsets_of, owners_of, ranges
from reviewrec.data.reviews import Reviews, Side

NO_STEP = -1


def step_windows(history: History, side: Side, pairs: Pairs, period: int) -> Windows:
    """Return windows in which a pair reads only the ``period``-day steps that had ended before its day."""
    return history.windows(side, Pairs(pairs.codes, pairs.days // period * period))


class Waits(NamedTuple):
    """Waits are the inter-arrival times after some steps, as observed during a period.

    Attributes:
        steps: The step at which each wait began.
        waited: The days that it had already lasted when the period began.
        days: The days that it lasted in all, or until the period ended.
        arrived: Whether a review ended it. If not, it is censored: it lasted longer than ``days``.
    """

    steps: np.ndarray
    waited: np.ndarray
    days: np.ndarray
    arrived: np.ndarray

    def take(self, index: np.ndarray) -> Waits:
        """Select some of the waits."""
        return Waits(*(column[index] for column in self))


class Sequences(NamedTuple):
    """This ragged array holds the time steps of some users or of some items.

    Entity ``e`` has the steps ``offsets[e]`` to ``offsets[e + 1]``, oldest first. Step ``s`` begins on
    ``days[s]``, and has the reviews ``rows[row_offsets[s]:row_offsets[s + 1]]``.
    """

    rows: np.ndarray
    row_offsets: np.ndarray
    offsets: np.ndarray
    days: np.ndarray

    @classmethod
    def of(cls, history: History, side: Side, pairs: Pairs, period: int = 1) -> tuple[Sequences, np.ndarray]:
        """Build the sequences of the pairs' entities.

        Also returns the last step that each pair may read, or ``NO_STEP``.
        """
        return cls.within(history.reviews, step_windows(history, side, pairs, period), period)

    @classmethod
    def within(cls, reviews: Reviews, windows: Windows, period: int) -> tuple[Sequences, np.ndarray]:
        """Do as ``of``, given the pairs' ``step_windows``. An undated review is in no step."""
        rows, offsets, entity, hide_from, hide_to = windows.take()
        dated = reviews.dated[rows]
        place = offsets_of(dated)
        windows = Windows(rows[dated], place[offsets], entity, place[hide_from], place[hide_to])
        days = reviews.days[windows.rows] // period * period
        opens = np.ones(len(days) + 1, dtype=bool)
        opens[1:-1] = np.diff(days) != 0
        opens[windows.offsets] = True
        row_offsets, step_of_row = np.flatnonzero(opens), np.cumsum(opens) - 1
        last_row, _ = windows.edges
        sequences = cls(windows.rows, row_offsets, step_of_row[windows.offsets], days[row_offsets[:-1]])
        return sequences, np.where(last_row < 0, NO_STEP, step_of_row[last_row])

    @property
    def sizes(self) -> np.ndarray:
        """Count each step's reviews."""
        return np.diff(self.row_offsets)

    @property
    def positions(self) -> np.ndarray:
        """Return each step's position in its sequence, from 0."""
        return np.arange(len(self.days)) - np.repeat(self.offsets[:-1], np.diff(self.offsets))

    @property
    def gaps(self) -> np.ndarray:
        """Return the days since the step before; 0 at an entity's first."""
        return np.where(self.positions > 0, self.days - np.roll(self.days, 1), 0)

    def places(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return where some steps' reviews are in ``rows``, and which of those steps each belongs to."""
        places, offsets = ranges(self.row_offsets[steps], self.row_offsets[steps + 1])
        return places, owners_of(offsets)

    def days_since(self, steps: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Return the days from each step to each day; 0 for ``NO_STEP``."""
        return np.where(steps == NO_STEP, 0, days - np.append(self.days, 0)[steps])

    def waits(self, after: int, until: int) -> Waits:
        """Return each step's wait, observed from the end of day ``after`` to the end of day ``until``.

        A wait was open in that period if ``days > waited``.
        """
        following, left = np.roll(self.gaps, -1), np.maximum(until - self.days, 0)
        arrived = (following > 0) & (following <= left)
        days = np.where(arrived, following, left)
        return Waits(np.arange(len(days)), np.maximum(after - self.days, 0), days, arrived)
