"""Users and items as sequences of steps: the days, or longer periods, on which they have reviews."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reviewrec.data.history import History, Pairs, Windows
from reviewrec.data.ragged import offsets_of, ranges
from reviewrec.data.reviews import Reviews, Side

NO_STEP = -1


def step_windows(history: History, side: Side, pairs: Pairs, period: int) -> Windows:
    """A step spans ``period`` days, and a pair reads only the steps that had ended before its day."""
    return history.windows(side, Pairs(pairs.codes, pairs.days // period * period))


class Waits(NamedTuple):
    """The wait after each of some steps, as it was watched through a period.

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
        return Waits(*(column[index] for column in self))


class Sequences(NamedTuple):
    """Some users' or some items' steps, laid end to end.

    Entity ``e`` has the steps ``offsets[e]`` to ``offsets[e + 1]``, oldest first. Step ``s`` begins on
    ``days[s]``, and has the reviews ``rows[row_offsets[s]:row_offsets[s + 1]]``.
    """

    rows: np.ndarray
    row_offsets: np.ndarray
    offsets: np.ndarray
    days: np.ndarray

    @classmethod
    def of(cls, history: History, side: Side, pairs: Pairs, period: int = 1) -> tuple[Sequences, np.ndarray]:
        """The sequences of the pairs' entities, and the last step that each pair may read, or ``NO_STEP``."""
        return cls.within(history.reviews, step_windows(history, side, pairs, period), period)

    @classmethod
    def within(cls, reviews: Reviews, windows: Windows, period: int) -> tuple[Sequences, np.ndarray]:
        """As ``of``, for the pairs' ``step_windows``. An undated review is in no step: it did not arrive."""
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
        """Each step's number of reviews."""
        return np.diff(self.row_offsets)

    @property
    def positions(self) -> np.ndarray:
        """Each step's number of earlier steps."""
        return np.arange(len(self.days)) - np.repeat(self.offsets[:-1], np.diff(self.offsets))

    @property
    def gaps(self) -> np.ndarray:
        """The days since the step before; 0 at an entity's first."""
        return np.where(self.positions > 0, self.days - np.roll(self.days, 1), 0)

    def places(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where some steps' reviews are in ``rows``, and which of those steps each belongs to."""
        places, offsets = ranges(self.row_offsets[steps], self.row_offsets[steps + 1])
        return places, np.repeat(np.arange(len(steps)), np.diff(offsets))

    def days_since(self, steps: np.ndarray, days: np.ndarray) -> np.ndarray:
        """The days from each step to each day; 0 for ``NO_STEP``."""
        return np.where(steps == NO_STEP, 0, days - np.append(self.days, 0)[steps])

    def waits(self, after: int, until: int) -> Waits:
        """Each step's wait, watched from the end of day ``after`` to the end of day ``until``.

        A wait was open in that period if ``days > waited``.
        """
        following, left = np.roll(self.gaps, -1), np.maximum(until - self.days, 0)
        arrived = (following > 0) & (following <= left)
        days = np.where(arrived, following, left)
        return Waits(np.arange(len(days)), np.maximum(after - self.days, 0), days, arrived)
