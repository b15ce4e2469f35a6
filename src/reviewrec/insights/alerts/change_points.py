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
from reviewrec.features.bursts import day_stamps
from reviewrec.kernels.jit import kernel

YEAR = 365
LEAST_MARKS, LEAST_BEFORE = 3, 8
_LEAST_LOOKS, _LOOK_YEARS, _MOST_CUTS, _MOST_OVERLAP = 10, 2, 150, 10
_HYSTERESIS = 2.0  # an open rise stays so until its log likelihood ratio is this far below the threshold
_HELD_RISE, _LEAST_RECOVERED, _RECOVERY, _GRID = 0.8, 5, 4.0, 12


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


class _Marks(NamedTuple):
    """Mark ``m`` is on the review at ``places[m]``, after marks whose weights total ``sums[m]``.

    The other arrays are by place: where that review's day starts and ends, and its threshold.
    """

    places: np.ndarray
    sums: np.ndarray
    squares: np.ndarray
    day_starts: np.ndarray
    day_ends: np.ndarray
    thresholds: np.ndarray


class Series:
    """This holds one series of reviews for each group, such as an item. A stream is a subject's marks."""

    def __init__(self, signal: Signal, groups: np.ndarray, days: np.ndarray) -> None:
        """``groups`` and ``days`` have an entry for every known review. A group of -1 is left out."""
        rows = signal.rows[groups[signal.rows] >= 0]
        rows = rows[np.argsort(groups[rows], kind="stable")]
        place_of, size = np.full(len(groups), -1), max(len(rows), 1)
        place_of[rows] = np.arange(len(rows))
        marked, groups = place_of[signal.marked], groups[rows]
        subjects, places = np.divmod(np.sort((signal.subjects * size + marked)[marked >= 0]), size)
        opens = np.diff(subjects, prepend=-1) | np.diff(groups[places], prepend=-1)
        bounds = np.append(np.flatnonzero(opens), len(places))
        enough = np.flatnonzero(np.diff(bounds) >= LEAST_MARKS)
        self._starts, self._ends = bounds[enough], bounds[enough + 1]
        self._groups, self._subjects = groups[places[self._starts]], subjects[self._starts]
        self._signal, self._days, self._stamps = signal, days[rows], day_stamps(groups, days[rows])

        day_starts, day_ends = (self._stamps.searchsorted(self._stamps, side) for side in ("left", "right"))
        counts = offsets_of(np.bincount(places, minlength=len(rows)))
        looks = counts[day_ends] - counts[self._stamps.searchsorted(self._stamps - _LOOK_YEARS * YEAR)]
        cuts = (day_ends - groups.searchsorted(groups)).clip(max=_MOST_CUTS)
        thresholds = np.log((looks + _LEAST_LOOKS) * cuts) + signal.margin
        weights = np.r_[0.0, signal.weights[rows][places]]
        self._marks = _Marks(
            places, weights.cumsum(), (weights**2).cumsum(), day_starts, day_ends, thresholds
        )

    def rises(self, today: int) -> list[Rise]:
        """List the rises that are open at the end of a day. No later review bears on them."""
        stamps, every = self._stamps, np.arange(self._groups.max(initial=-1) + 1)
        first, last = (stamps.searchsorted(day_stamps(every, day), "right") for day in (-(2**30), today))
        recent = stamps.searchsorted(stamps[last - 1] - YEAR)
        spans = np.column_stack([self._starts, self._ends, np.c_[first, last, recent][self._groups]])
        cuts, strengths = _open_rises(self._marks, spans, self._signal.least_ratio, self._signal.least_rise).T
        found = np.flatnonzero(cuts >= 0)
        columns = (
            self._groups[found],
            self._subjects[found],
            self._days[cuts[found].astype(int)],
            strengths[found],
        )
        return list(map(Rise, *(column.tolist() for column in columns)))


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
def _open_rises(marks: _Marks, spans: np.ndarray, least_ratio: float, least_rise: float) -> np.ndarray:
    """Give the place of each stream's latest open rise, or -1, and its log likelihood ratio.

    A row of ``spans`` has a stream's marks ``low:high``, its reviews ``first:last``, and where its last year
    starts. After a rise, or the recovery from one, the search starts again there, as in binary segmentation.
    """
    found = np.full((len(spans), 2), -1.0)
    for stream in range(len(spans)):
        low, high, first, last, recent = spans[stream]
        while high > low and marks.places[high - 1] >= last:
            high -= 1
        while _has_alarmed(marks, low, high, first, recent, least_ratio, least_rise):
            split, strength = _likeliest_split(marks, low, high, first, last)
            if split < 0:
                break
            cut = marks.day_starts[marks.places[split]]
            usual = (marks.sums[split] - marks.sums[low]) / (cut - first)
            raised = (marks.sums[high] - marks.sums[split]) / (last - cut)
            calm = _recovery(marks, split, high, cut, last, usual)
            if calm >= 0:
                found[stream, 0], low, first = -1, calm, marks.day_ends[marks.places[calm - 1]]
                continue
            is_large = raised >= max(math.sqrt(least_ratio) * usual, usual + _HELD_RISE * least_rise)
            if is_large and strength >= _threshold(marks, last, high - split) - _HYSTERESIS:
                found[stream, 0], found[stream, 1] = cut, strength
            low, first = split, cut
    return found


@kernel
def _threshold(marks: _Marks, end: int, count: int) -> float:
    return marks.thresholds[end - 1] - math.log(min(count, _MOST_OVERLAP))


@kernel
def _has_alarmed(
    marks: _Marks, low: int, high: int, first: int, recent: int, least_ratio: float, least_rise: float
) -> bool:
    """Say whether the end of any recent day showed a rise. Cuts are tried on a geometric grid."""
    places, sums, squares, day_starts, day_ends, _ = marks
    for look in range(high, low + LEAST_MARKS - 1, -1):
        if places[look - 1] < recent:
            break
        end, mark = day_ends[places[look - 1]], look - LEAST_MARKS
        while mark >= low and (look == high or places[look] >= end):
            cut = day_starts[places[mark]]
            while mark > low and places[mark - 1] >= cut:
                mark -= 1
            if cut - first < LEAST_BEFORE:
                break
            early, late = sums[mark] - sums[low], sums[look] - sums[mark]
            usual = early / (cut - first)
            if late / (end - cut) >= max(least_ratio * usual, usual + least_rise):
                ratio = log_ratio(early, cut - first, late, end - cut, squares[look] - squares[low])
                if ratio >= _threshold(marks, end, look - mark):
                    return True
            mark -= 1 + (look - mark) // _GRID
    return False


@kernel
def _likeliest_split(marks: _Marks, low: int, high: int, first: int, last: int) -> tuple[int, float]:
    """Give the first mark after the likeliest rise, or -1, and the log likelihood ratio."""
    places, sums, squares, day_starts, _, _ = marks
    split, best = -1, 0.0
    for mark in range(low, high - LEAST_MARKS + 1):
        cut, early, late = day_starts[places[mark]], sums[mark] - sums[low], sums[high] - sums[mark]
        opens_day = mark == low or places[mark - 1] < cut
        if opens_day and cut - first >= LEAST_BEFORE and late * (cut - first) > early * (last - cut):
            ratio = log_ratio(early, cut - first, late, last - cut, squares[high] - squares[low])
            if ratio > best:
                split, best = mark, ratio
    return split, best


@kernel
def _recovery(marks: _Marks, split: int, high: int, cut: int, last: int, usual: float) -> int:
    """Give the first mark after a rise ended, or -1.

    It has ended if the latest reviews are clearly below those that came between, and nearer to the usual.
    """
    places, sums, squares, _, day_ends, _ = marks
    calm, best = -1, _RECOVERY + math.log(high - split)
    for mark in range(split + LEAST_MARKS, high + 1):
        end, early, late = day_ends[places[mark - 1]], sums[mark] - sums[split], sums[high] - sums[mark]
        can_end = (mark == high or places[mark] >= end) and last - end >= _LEAST_RECOVERED
        if can_end and 2 * late / (last - end) < usual + early / (end - cut):
            ratio = log_ratio(early, end - cut, late, last - end, squares[high] - squares[split])
            if ratio > best:
                calm, best = mark, ratio
    return calm
