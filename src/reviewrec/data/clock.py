"""The shop's clock measures operational time, which follows the calendar while reviews keep coming.

Models measure every age on it, so that a silence of years, or one review after it, ages nobody's history.
Each day with reviews moves the clock on by two rules, which read only that day's count and earlier days:

- A silence counts for no more than the *horizon*: the time that the newest tenth of the reviews took, and at
  most a quarter of the whole. That is about how stale a history gets in training and validation.
- A review moves the clock by at most a few times the usual time between two reviews. What is left over is
  the *backlog*, which the next reviews make up.

So the clock equals the calendar in an active shop, nearly stands still while reviews only trickle in, and
picks up where it stopped when they come again.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from reviewrec.data.appending import appended

_SLOWDOWN = 4  # a shop may get this many times quieter than usual before its clock falls behind
_FEWEST_REVIEWS = 10  # needed to estimate the usual time between two reviews
_TICKS = 2**20  # in a day; sums of whole ticks are exact, so a clock that catches up lands on a whole day


class Clock(NamedTuple):
    """A clock maps calendar days to operational time, for one table of reviews.

    Attributes:
        dates: The calendar days that have reviews, in rising order. Repeats do not count.
        counts: How many each has.
        states: The clock's reading, the backlog and the horizon at the end of each, in days, ``[dates, 3]``.
        days: Each review's day on the clock. An undated one has the last.
    """

    dates: np.ndarray
    counts: np.ndarray
    states: np.ndarray
    days: np.ndarray

    @classmethod
    def of(cls, days: np.ndarray, moves: np.ndarray) -> Clock:
        """Build the clock from each review's calendar day, and whether the review moves it."""
        counted = days[moves]
        if not len(counted):
            return cls(np.zeros(1, np.int64), np.zeros(1, np.int64), np.zeros((1, 3)), days * 0)
        first = counted.min()
        per_day = np.bincount(counted - first)
        places = np.flatnonzero(per_day)
        dates, counts = first + places, per_day[places]
        clock = cls(dates, counts, _advance(dates, counts, np.zeros((0, 3))), days)
        return clock._replace(days=clock._read(days))

    def extend(self, days: np.ndarray, moves: np.ndarray, last_day: int) -> Clock:
        """Take in appended reviews, where the earlier ones move the clock as they did.

        Args:
            days: The calendar days of all the reviews.
            moves: Whether each appended one moves the clock.
            last_day: The latest calendar day of the earlier ones.
        """
        more = days[len(self.days) :]
        dates, places = np.unique(np.concatenate([self.dates, more[moves]]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([self.counts, moves[moves]])).astype(np.int64)
        clock = Clock(dates, counts, _advance(dates, counts, self._shared_states(dates, counts)), days)
        earlier = np.arange(self.dates[0], last_day + 1)
        if np.array_equal(clock._read(earlier), self._read(earlier)):
            return clock._replace(days=appended(self.days, clock._read(more)))
        return clock._replace(days=clock._read(days))

    @property
    def last_day(self) -> int:
        """Return the day of the newest review, on the clock."""
        return int(np.floor(self.states[-1, 0]))

    @property
    def period(self) -> np.ndarray:
        """Return the days of the oldest and the newest review, on the clock."""
        return np.array([self.dates[0], self.last_day], np.float32)

    @property
    def present(self) -> int:
        """Return the last calendar day on which the clock kept up.

        Any later reviews have only trickled in.
        """
        return int(self.dates[self.states[:, 1] < 1][-1])

    def at(self, dates: np.ndarray, inclusive: bool = True) -> np.ndarray:
        """Convert calendar days to days on the clock. Unless ``inclusive``, only earlier days are read."""
        places = np.searchsorted(self.dates, dates, side="right" if inclusive else "left") - 1
        (reading, backlog, horizon), since = self.states[places].T, dates - self.dates[places]
        ahead = np.floor(reading + np.minimum(backlog + since, horizon) * (since > 0)).astype(np.int64)
        return np.where(places < 0, self.dates[0], ahead)

    def _read(self, days: np.ndarray) -> np.ndarray:
        """Give the clock's reading at the end of the last date up to each calendar day."""
        spans = np.diff(self.dates, append=self.dates[-1] + 1)
        by_date = np.repeat(np.floor(self.states[:, 0]).astype(np.int64), spans)
        return by_date.take(days - self.dates[0], mode="clip")

    def _shared_states(self, dates: np.ndarray, counts: np.ndarray) -> np.ndarray:
        size = min(len(dates), len(self.dates))
        same = (dates[:size] == self.dates[:size]) & (counts[:size] == self.counts[:size])
        return self.states[: np.append(same, False).argmin()]


def _advance(dates: np.ndarray, counts: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Compute the states of all the dates, given those of the first few.

    A plain loop is enough for one step a day, and spares the commands that need no Numba its import.
    """
    totals = np.cumsum(counts)
    start = max(len(known) - 1, 0)
    # The dates after which the newest half and the newest tenth of the reviews came.
    halves, tenths = (
        (np.searchsorted(totals, share * totals[start:]) - 1).clip(min=0) for share in (0.5, 0.9)
    )
    steps = zip(
        *(each.tolist() for each in (totals[start:], totals[start:] - totals[halves], halves, tenths)),
        np.diff(dates[start:], append=dates[-1]).tolist(),
        np.append(counts[start + 1 :], 0).tolist(),
        strict=True,
    )
    readings = known[:start, 0].tolist()
    reading, backlog = known[-1, :2].tolist() if len(known) else (float(dates[0]), 0.0)
    states = []
    for total, recent, half, tenth, gap, count in steps:
        readings.append(reading)
        max_step = math.ceil(_TICKS * _SLOWDOWN * (reading - readings[half] + 1) / (recent + 1)) / _TICKS
        horizon = math.ceil(max(min(reading - readings[tenth], (reading - readings[0]) / 4), max_step))
        states.append((reading, backlog, horizon))
        due = gap if total < _FEWEST_REVIEWS else min(backlog + gap, horizon)
        step = due if total < _FEWEST_REVIEWS else min(due, max_step * count)
        reading, backlog = reading + step, due - step
    return np.concatenate([known[:start], states])
