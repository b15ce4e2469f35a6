"""This module tests, after every day, whether the marks on a series of reviews have become more frequent.

The statistic is the generalised likelihood ratio of one change point. For a complaint, the stars' evidence
and its own add up, so that a fault that both hint at is found before either is enough. As in a Bonferroni
bound, the threshold rises with the logarithm of the number of tests: the marks after which it looked, times
the cuts that it tried, over the marks in the window, as long windows overlap. Nothing outside the series
bears on the answer.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from reviewrec.data.ragged import offsets_of
from reviewrec.features.bursts import day_stamps
from reviewrec.insights.alerts.likelihood import count_ratio, stars_ratio
from reviewrec.kernels.jit import inlined_kernel, kernel

YEAR = 365
LEAST_MARKS, LEAST_BEFORE = 3, 8
_LEAST_LOOKS, _LOOK_YEARS, _MOST_CUTS, _MOST_OVERLAP = 10, 2, 150, 10
_HYSTERESIS = 2.0  # an open rise stays so until its log likelihood ratio is this far below the threshold
_LEAST_OWN = 2.0  # of a complaint's log likelihood ratio, however far the stars fell
_LEAST_FALL = 0.08  # of the scale, for the stars to count
_HELD_RISE, _LEAST_RECOVERED, _RECOVERY, _GRID = 0.8, 5, 4.0, 12


class Limits(NamedTuple):
    """A rise is to ``ratio`` times the earlier mean and ``rise`` more. It passes the test by a ``margin``."""

    margin: float
    ratio: float
    rise: float


class Signal(NamedTuple):
    """A signal marks known reviews: ``marked[bounds[s]:bounds[s + 1]]`` have a mark on subject ``s``, by day.

    Attributes:
        rows: The reviews that could have had a mark, by day.
        shortfall: How far each known review's rating is below the top, from 0 to 1, or NaN.
        exposure: How much each known review complains in all. With none, the marks are its lost stars.
    """

    rows: np.ndarray
    marked: np.ndarray
    bounds: np.ndarray
    shortfall: np.ndarray
    exposure: np.ndarray | None
    limits: Limits


class Rise(NamedTuple):
    """A subject's marks rose in a group from ``day`` on. In a drop, the stars gave most of the evidence."""

    group: int
    subject: int
    day: int
    strength: float
    is_drop: bool


class _Marks(NamedTuple):
    """Mark ``m`` is on the review at ``places[m]``. The other arrays are by place.

    Attributes:
        totals: What the reviews before a place sum to, in the columns below.
        day_starts: Where the review's day starts. ``day_ends`` is likewise.
        of_stars: Whether the marks are lost stars, and no complaint.
    """

    places: np.ndarray
    totals: np.ndarray
    day_starts: np.ndarray
    day_ends: np.ndarray
    thresholds: np.ndarray
    of_stars: bool


_RATED, _LOST, _SQUARES, _EXPOSURE = range(4)


class Series:
    """This holds one series of reviews for each group, such as an item. A stream is a subject's marks."""

    def __init__(self, signal: Signal, groups: np.ndarray, days: np.ndarray) -> None:
        """``groups`` and ``days`` have an entry for every known review. A group of -1 is left out."""
        rows = signal.rows[groups[signal.rows] >= 0]
        rows = rows[np.argsort(groups[rows], kind="stable")]
        place_of = np.full(len(groups), -1, dtype=np.int32)
        place_of[rows] = np.arange(len(rows))
        groups = groups[rows]
        places, streams, counts = _streams(signal.marked, signal.bounds, place_of, groups)
        self._spans, self._subjects = streams[:, :2], streams[:, 2]
        self._groups = groups[places[streams[:, 0]]]
        self._limits, self._days, self._stamps = signal.limits, days[rows], day_stamps(groups, days[rows])

        day_starts, day_ends = (self._stamps.searchsorted(self._stamps, side) for side in ("left", "right"))
        counts = offsets_of(counts)
        looks = counts[day_ends] - counts[self._stamps.searchsorted(self._stamps - _LOOK_YEARS * YEAR)]
        cuts = (day_ends - groups.searchsorted(groups)).clip(max=_MOST_CUTS)
        thresholds = np.log((looks + _LEAST_LOOKS) * cuts) + signal.limits.margin
        lost, totals = signal.shortfall[rows], np.zeros((len(rows) + 1, 4))
        totals[1:, _RATED], totals[1:, _LOST] = np.isfinite(lost), np.nan_to_num(lost)
        totals[:, _SQUARES] = totals[:, _LOST] ** 2
        totals[1:, _EXPOSURE] = 0 if signal.exposure is None else signal.exposure[rows]
        self._marks = _Marks(
            places, totals.cumsum(axis=0), day_starts, day_ends, thresholds, signal.exposure is None
        )

    def rises(self, today: int) -> list[Rise]:
        """List the rises that are open at the end of a day. No later review bears on them."""
        stamps, every = self._stamps, np.arange(self._groups.max(initial=-1) + 1)
        first, last = (stamps.searchsorted(day_stamps(every, day), "right") for day in (-(2**30), today))
        recent = stamps.searchsorted(stamps[last - 1] - YEAR)
        spans = np.column_stack([self._spans, np.c_[first, last, recent][self._groups]])
        cuts, strengths, is_drop = _open_rises(self._marks, spans, self._limits).T
        found = np.flatnonzero(cuts >= 0)
        days = self._days[cuts[found].astype(int)]
        columns = self._groups[found], self._subjects[found], days, strengths[found], is_drop[found] > 0
        return list(map(Rise, *(column.tolist() for column in columns)))


@kernel
def _streams(
    marked: np.ndarray, bounds: np.ndarray, place_of: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sort each subject's marks by group, by counting, and keep the streams that have enough of them.

    Returns:
        The marks' places; each stream's first mark, end and subject; and each place's number of marks.
    """
    places, streams = np.empty(len(marked), np.int32), np.empty((len(marked) // LEAST_MARKS, 3), np.int64)
    counts, size, found = np.zeros(len(groups), np.int64), 0, 0
    slots = np.zeros(groups[-1] + 1 if len(groups) else 0, np.int64)
    met = np.empty_like(slots)
    for subject in range(len(bounds) - 1):
        own, distinct = marked[bounds[subject] : bounds[subject + 1]], 0
        for row in own:
            place = place_of[row]
            if place >= 0:
                if not slots[groups[place]]:
                    met[distinct], distinct = groups[place], distinct + 1
                slots[groups[place]] += 1
                counts[place] += 1
        for group in met[:distinct]:
            count, slots[group] = slots[group], -1
            if count >= LEAST_MARKS:
                streams[found, 0], streams[found, 1], streams[found, 2] = size, size + count, subject
                slots[group], size, found = size, size + count, found + 1
        for row in own:
            place = place_of[row]
            if place >= 0 and slots[groups[place]] >= 0:
                places[slots[groups[place]]] = place
                slots[groups[place]] += 1
        for group in met[:distinct]:
            slots[group] = 0
    return places[:size], streams[:found], counts


@inlined_kernel
def _mean(marks: _Marks, count: int, start: int, end: int) -> float:
    """Give the lost stars, or the marks, per review, of the reviews ``start:end`` with ``count`` marks."""
    return (marks.totals[end, _LOST] - marks.totals[start, _LOST] if marks.of_stars else count) / (
        end - start
    )


@inlined_kernel
def _threshold(marks: _Marks, end: int, count: int) -> float:
    return marks.thresholds[end - 1] - math.log(min(count, _MOST_OVERLAP))


@inlined_kernel
def _evidence(
    totals: np.ndarray, early: int, late: int, first: int, cut: int, end: int, sign: int
) -> tuple[float, float]:
    """Weigh a change for the worse, or with a ``sign`` of -1 for the better, by the stars and by the marks.

    The reviews ``first:cut`` have ``early`` marks, and ``cut:end`` have ``late``.
    """
    stars = own = 0.0
    before, after = totals[cut, _RATED] - totals[first, _RATED], totals[end, _RATED] - totals[cut, _RATED]
    lost_before, lost = totals[cut, _LOST] - totals[first, _LOST], totals[end, _LOST] - totals[cut, _LOST]
    if before and after and sign * (lost / after - lost_before / before) >= _LEAST_FALL:
        stars = stars_ratio(lost_before, before, lost, after, totals[end, _SQUARES] - totals[first, _SQUARES])
    before = totals[cut, _EXPOSURE] - totals[first, _EXPOSURE]
    after = totals[end, _EXPOSURE] - totals[cut, _EXPOSURE]
    if sign * (late * before - early * after) > 0:
        own = count_ratio(early, before, late, after)
    return stars, own


@inlined_kernel
def _strength(marks: _Marks, stars: float, own: float, threshold: float) -> float:
    return stars if marks.of_stars else own + min(stars, threshold - _LEAST_OWN)


@kernel
def _open_rises(marks: _Marks, spans: np.ndarray, limits: Limits) -> np.ndarray:
    """Give the place of each stream's latest open rise, or -1, its strength, and whether it is a drop.

    A row of ``spans`` has a stream's marks ``low:high``, its reviews ``first:last``, and where its last year
    starts. After a rise, or the recovery from one, the search starts again there, as in binary segmentation.
    """
    found = np.full((len(spans), 3), -1.0)
    for stream in range(len(spans)):
        low, high, first, last, recent = spans[stream]
        while high > low and marks.places[high - 1] >= last:
            high -= 1
        while _has_alarmed(marks, low, high, first, recent, limits):
            split = _likeliest_split(marks, low, high, first, last)
            if split < 0:
                break
            cut = marks.day_starts[marks.places[split]]
            usual, raised = _mean(marks, split - low, first, cut), _mean(marks, high - split, cut, last)
            calm = _recovery(marks, split, high, cut, last, usual)
            if calm >= 0:
                found[stream, 0], low, first = -1, calm, marks.day_ends[marks.places[calm - 1]]
                continue
            stars, own = _evidence(marks.totals, split - low, high - split, first, cut, last, 1)
            threshold = _threshold(marks, last, high - split)
            strength = _strength(marks, stars, own, threshold)
            is_large = raised >= max(math.sqrt(limits.ratio) * usual, usual + _HELD_RISE * limits.rise)
            if is_large and strength >= threshold - _HYSTERESIS:
                found[stream, 0], found[stream, 1] = cut, strength
                found[stream, 2] = own < min(stars, threshold)
            low, first = split, cut
    return found


@kernel
def _has_alarmed(marks: _Marks, low: int, high: int, first: int, recent: int, limits: Limits) -> bool:
    """Say whether the end of any recent day showed a rise. Cuts are tried on a geometric grid."""
    places, totals, day_starts, day_ends, _, _ = marks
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
            usual = _mean(marks, mark - low, first, cut)
            if _mean(marks, look - mark, cut, end) >= max(limits.ratio * usual, usual + limits.rise):
                stars, own = _evidence(totals, mark - low, look - mark, first, cut, end, 1)
                threshold = _threshold(marks, end, look - mark)
                if _strength(marks, stars, own, threshold) >= threshold:
                    return True
            mark -= 1 + (look - mark) // _GRID
    return False


@kernel
def _likeliest_split(marks: _Marks, low: int, high: int, first: int, last: int) -> int:
    """Give the first mark after the likeliest rise, or -1."""
    split, best = -1, 0.0
    for mark in range(low, high - LEAST_MARKS + 1):
        cut = marks.day_starts[marks.places[mark]]
        if (mark == low or marks.places[mark - 1] < cut) and cut - first >= LEAST_BEFORE:
            stars, own = _evidence(marks.totals, mark - low, high - mark, first, cut, last, 1)
            strength = _strength(marks, stars, own, _threshold(marks, last, high - mark))
            if strength > best:
                split, best = mark, strength
    return split


@kernel
def _recovery(marks: _Marks, split: int, high: int, cut: int, last: int, usual: float) -> int:
    """Give the first mark after a rise ended, or -1.

    It has ended if the latest reviews are clearly below those that came between, and nearer to the usual.
    """
    calm, best = -1, _RECOVERY + math.log(high - split)
    for mark in range(split + LEAST_MARKS, high + 1):
        end, early, late = marks.day_ends[marks.places[mark - 1]], mark - split, high - mark
        can_end = (mark == high or marks.places[mark] >= end) and last - end >= _LEAST_RECOVERED
        if can_end and 2 * _mean(marks, late, end, last) < usual + _mean(marks, early, cut, end):
            stars, own = _evidence(marks.totals, early, late, cut, end, last, -1)
            if stars + own > best:
                calm, best = mark, stars + own
    return calm
