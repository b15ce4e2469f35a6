"""This module tests, after every day, whether the marks on a series of reviews have become more frequent.

The statistic is the generalised likelihood ratio of one change point, in a quasi-binomial model: a mark has a
weight up to 1. As in a Bonferroni bound, the threshold rises with the logarithm of the number of tests: the
marks after which it looked, times the cuts that it tried, over the marks in the window, as long windows
overlap. Nothing outside the series bears on the answer.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from reviewrec.data.ragged import offsets_of
from reviewrec.kernels.jit import kernel

YEAR = 365
LEAST_MARKS, LEAST_BEFORE = 3, 8
_LEAST_LOOKS, _LOOK_YEARS, _MOST_CUTS, _MOST_OVERLAP = 10, 3, 150, 10
_HYSTERESIS = 2.0  # an open rise stays so until its log likelihood ratio is this far below the threshold
_LEAST_RECOVERED, _RECOVERY = 5, 4.0


class Signal(NamedTuple):
    """A signal marks known reviews: row ``marked[m]`` has a mark on ``subjects[m]``, which rise.

    Attributes:
        rows: The reviews that could have had a mark, by day.
        weights: For every known review, what its marks weigh.
        margin: How far the log likelihood ratio must pass the logarithm of the number of tests.
        least_ratio: How many times its earlier mean weight a series must reach, and ``least_rise`` more.
    """

    rows: np.ndarray
    marked: np.ndarray
    subjects: np.ndarray
    weights: np.ndarray
    margin: float
    least_ratio: float
    least_rise: float


class Rise(NamedTuple):
    """A subject's marks rose in a group of reviews from ``day`` on."""

    group: int
    subject: int
    day: int
    strength: float


class Series:
    """This holds one series of reviews for each group, such as an item, and each subject's marks on it."""

    def __init__(self, signal: Signal, groups: np.ndarray, days: np.ndarray) -> None:
        """``groups`` and ``days`` have an entry for every known review. A group of -1 is left out."""
        rows = signal.rows[groups[signal.rows] >= 0]
        self._signal, self._rows = signal, rows[np.argsort(groups[rows], kind="stable")]
        self._groups, self._days = groups[self._rows], days[self._rows]
        self._stamps = stamps = self._stamp(self._groups, self._days)
        places, size = np.full(len(groups), -1), max(len(rows), 1)
        places[self._rows] = np.arange(len(rows))
        marked = places[signal.marked]
        keys = (signal.subjects * size + marked)[marked >= 0]
        keys.sort()
        self._subjects, self._places = np.divmod(keys, size)
        changes = np.diff(self._subjects, prepend=-1) | np.diff(self._groups[self._places], prepend=-1)
        bounds = np.append(np.flatnonzero(changes), len(self._places))
        enough = np.flatnonzero(np.diff(bounds) >= LEAST_MARKS)
        self._starts, self._ends = bounds[enough], bounds[enough + 1]
        per_day = np.diff(np.flatnonzero(np.diff(stamps, prepend=-1)), append=len(stamps))
        day_bounds = offsets_of(per_day)
        self._day_starts, self._day_ends = (np.repeat(b, per_day) for b in (day_bounds[:-1], day_bounds[1:]))
        marks = offsets_of(np.bincount(self._places, minlength=len(rows)))
        looks = marks[self._day_ends] - marks[stamps.searchsorted(stamps - _LOOK_YEARS * YEAR)]
        cuts = (self._day_ends - self._groups.searchsorted(self._groups)).clip(max=_MOST_CUTS)
        self._thresholds = np.log((looks + _LEAST_LOOKS) * cuts) + signal.margin
        weights = signal.weights[self._rows[self._places]]
        self._sums = (
            np.r_[0, weights.cumsum(dtype=np.float64)],
            np.r_[0, (weights**2).cumsum(dtype=np.float64)],
        )

    def rises(self, today: int) -> list[Rise]:
        """List the rises that are open at the end of a day. No later review bears on them."""
        groups, signal = self._groups[self._places[self._starts]], self._signal
        sizes = np.arange(groups.max(initial=0) + 1)
        first, last = (
            self._stamps.searchsorted(self._stamp(sizes, day), "right")[groups] for day in (-(2**30), today)
        )
        recent = self._stamps.searchsorted(self._stamps[last - 1] - YEAR)
        cuts, strengths = _open_rises(
            self._places, *self._sums, self._starts, self._ends, first, recent, last,
            self._day_starts, self._day_ends, self._thresholds, signal.least_ratio, signal.least_rise,
        )  # fmt: skip
        found = np.flatnonzero(cuts >= 0)
        columns = (
            groups[found],
            self._subjects[self._starts[found]],
            self._days[cuts[found]],
            strengths[found],
        )
        return list(map(Rise, *(column.tolist() for column in columns)))

    @staticmethod
    def _stamp(groups: np.ndarray, days: np.ndarray | int) -> np.ndarray:
        return (groups.astype(np.int64) << 32) + days + 2**31


@kernel
def _log_likelihood(total: float, size: int, mean: float) -> float:
    mean = min(max(mean, 1e-9), 1 - 1e-9)
    return total * math.log(mean) + (size - total) * math.log(1 - mean)


@kernel
def log_ratio(early: float, before: int, late: float, after: int, squares: float) -> float:
    """Give the log likelihood ratio of two means against one, from each side's total weight and size."""
    mean = (early + late) / (before + after)
    dispersion = (squares / (before + after) - mean**2) / (mean * (1 - mean))
    apart = _log_likelihood(early, before, early / before) + _log_likelihood(late, after, late / after)
    return (
        (apart - _log_likelihood(early + late, before + after, mean)) / dispersion
        if dispersion > 1e-9
        else 0.0
    )


@kernel
def _open_rises(
    places: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    firsts: np.ndarray,
    recents: np.ndarray,
    lasts: np.ndarray,
    day_starts: np.ndarray,
    day_ends: np.ndarray,
    thresholds: np.ndarray,
    least_ratio: float,
    least_rise: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Give each stream of marks its latest rise that is still open, as a place or -1, and its strength.

    After a rise, or the recovery from one, the search starts again there, as in binary segmentation.
    """
    cuts, strengths = np.full_like(starts, -1), np.zeros(len(starts))
    for stream in range(len(starts)):
        low, high, first, last = starts[stream], ends[stream], firsts[stream], lasts[stream]
        while high > low and places[high - 1] >= last:
            high -= 1
        while True:
            # Did any day of the series' last year raise the alarm? Cuts are tried on a geometric grid.
            strength, look = 0.0, high
            while not strength and look - low >= LEAST_MARKS and places[look - 1] >= recents[stream]:
                end, threshold, back = day_ends[places[look - 1]], thresholds[places[look - 1]], LEAST_MARKS
                while back <= look - low and not strength:
                    mark = look - back
                    cut = day_starts[places[mark]]
                    while mark > low and places[mark - 1] >= cut:
                        mark -= 1
                    early, late = sums[mark] - sums[low], sums[look] - sums[mark]
                    if cut - first >= LEAST_BEFORE and late / (end - cut) >= max(
                        least_ratio * early / (cut - first), early / (cut - first) + least_rise
                    ):
                        ratio = log_ratio(early, cut - first, late, end - cut, squares[look] - squares[low])
                        strength = (
                            ratio if ratio >= threshold - math.log(min(look - mark, _MOST_OVERLAP)) else 0.0
                        )
                    back = look - mark + 1 + (look - mark) // 12
                while look > low and day_ends[places[look - 1]] == end:
                    look -= 1
            if not strength:
                break

            # The likeliest cut, by all that is known today.
            best, split = 0.0, -1
            for mark in range(low, high - LEAST_MARKS + 1):
                cut, early, late = day_starts[places[mark]], sums[mark] - sums[low], sums[high] - sums[mark]
                opens_day = mark == low or places[mark - 1] < cut
                if opens_day and cut - first >= LEAST_BEFORE and late * (cut - first) > early * (last - cut):
                    ratio = log_ratio(early, cut - first, late, last - cut, squares[high] - squares[low])
                    if ratio > best:
                        best, split = ratio, mark
            if split < 0:
                break
            cut = day_starts[places[split]]
            usual, raised = (
                (sums[split] - sums[low]) / (cut - first),
                (sums[high] - sums[split]) / (last - cut),
            )

            # It is over if the latest reviews are clearly below those that came between, and nearer to the usual.
            calmest, calm = _RECOVERY, -1
            for mark in range(split + LEAST_MARKS, high + 1):
                end = day_ends[places[mark - 1]]
                early, late = sums[mark] - sums[split], sums[high] - sums[mark]
                closes_day = mark == high or places[mark] >= end
                if (
                    closes_day
                    and last - end >= _LEAST_RECOVERED
                    and 2 * late / (last - end) < usual + early / (end - cut)
                ):
                    ratio = log_ratio(early, end - cut, late, last - end, squares[high] - squares[split])
                    if ratio > calmest + math.log(high - split):
                        calmest, calm = ratio - math.log(high - split), mark
            if calm >= 0:
                cuts[stream], low, first = -1, calm, day_ends[places[calm - 1]]
            else:
                is_large = raised >= max(math.sqrt(least_ratio) * usual, usual + 0.8 * least_rise)
                threshold = thresholds[last - 1] - math.log(min(high - split, _MOST_OVERLAP))
                if is_large and best >= threshold - _HYSTERESIS:
                    cuts[stream], strengths[stream] = cut, best
                low, first = split, cut
    return cuts, strengths
