"""This module tests, after every day, whether the marks on a series of reviews have become more frequent.

The statistic is the generalised likelihood ratio of one change point. For a complaint, the stars' evidence
and its own add up, so that a fault that both hint at is found before either is enough. The stars count for
more if the marked reviews are bad ones, and for less if they are mild or others lowered the rating.

As in a Bonferroni bound, the threshold rises with the logarithm of the number of tests: the recent marks
after which it looked, times the days at which it could cut. It falls with the square of the marks in the
window, as long windows overlap and most chance runs are short, and it is lowest for a window of a dozen or so
reviews. Nothing outside the series bears on it.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from reviewrec.data.ragged import offsets_of, owners_of
from reviewrec.features.bursts import day_stamps
from reviewrec.insights.alerts.likelihood import count_ratio, stars_ratio
from reviewrec.kernels.jit import inlined_kernel, kernel

YEAR = 365
LEAST_MARKS, LEAST_BEFORE = 3, 8
_LEAST_LOOKS, _LOOK_YEARS, _LEAST_CUTS, _MOST_CUTS, _MOST_OVERLAP = 10, 2, 30, 150, 10
_RECENT_DAYS, _RECENT_REVIEWS = 90, 5  # an open rise passed the threshold within the longer of these
_LOG_OVERLAPS = 2 * np.log(np.arange(_MOST_OVERLAP + 1).clip(min=1))
# By a window's reviews: a few bad ones are mostly chance, and a lasting change has evidence to spare.
_WINDOW_HANDICAPS = np.interp(np.log(np.arange(65).clip(min=1)), np.log([3, 10, 16, 64]), [3.6, 0, 0, 1.2])
_HYSTERESIS = 3.0  # an open rise stays so until its log likelihood ratio is this far below the threshold
_LEAST_OWN = 2.0  # of a complaint's log likelihood ratio, however far the stars fell
_LEAST_FALL = 0.08  # of the scale, for the stars to count
_LEAST_DISPERSION = 0.5
# A fault shows in bad reviews, and hardly in 4 stars for 5 or in 1 for 2, so this scale shows it soonest.
_SHORTFALLS, _SEVERITIES = (0, 0.25, 0.5, 0.75, 1), (0, 0.08, 0.35, 0.9, 1)
# What the stars gain if the marked reviews all have the worst severity, and lose for each unit less.
_UNHAPPY_GAIN, _HAPPY_LOSS, _MOST_COMPLAINERS = 2.0, 5.0, 32
_PLAIN_HANDICAP = 2.0  # for the second test, on the stars as they are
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
    """A subject's marks rose in a group from ``day`` on.

    Attributes:
        is_drop: Whether the stars gave most of the evidence.
        has_drop: Whether they gave at least half of what the test asks.
    """

    group: int
    subject: int
    day: int
    strength: float
    is_drop: bool
    has_drop: bool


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


_RATED, _LOST, _LOST_SQUARED, _SEVERITY, _SEVERITY_SQUARED, _EXPOSURE = _COLUMNS = range(6)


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

        bounds = np.append(np.flatnonzero(np.diff(self._stamps, prepend=-1)), len(rows))
        numbers = owners_of(bounds)  # of each review's day
        day_starts, day_ends, stamps = bounds[numbers], bounds[numbers + 1], self._stamps[bounds[:-1]]
        counts, starts = offsets_of(counts)[bounds], stamps.searchsorted(stamps >> 32 << 32)
        looks = counts[1:] - counts[stamps.searchsorted(stamps - _LOOK_YEARS * YEAR)]
        cuts = (np.arange(len(stamps)) - starts + 1).clip(_LEAST_CUTS, _MOST_CUTS)
        thresholds = np.log((looks + _LEAST_LOOKS) * cuts)[numbers] + signal.limits.margin
        lost, totals = signal.shortfall[rows], np.zeros((len(rows) + 1, len(_COLUMNS)))
        totals[1:, _RATED], totals[1:, _LOST] = np.isfinite(lost), np.nan_to_num(lost)
        totals[:, _SEVERITY] = np.interp(totals[:, _LOST], _SHORTFALLS, _SEVERITIES)
        totals[:, [_LOST_SQUARED, _SEVERITY_SQUARED]] = totals[:, [_LOST, _SEVERITY]] ** 2
        totals[1:, _EXPOSURE] = 0 if signal.exposure is None else signal.exposure[rows]
        self._marks = _Marks(
            places, totals.cumsum(axis=0), day_starts, day_ends, thresholds, signal.exposure is None
        )

    def rises(self, today: int) -> list[Rise]:
        """List the rises that are open at the end of a day. No later review bears on them."""
        stamps, every = self._stamps, np.arange(self._groups.max(initial=-1) + 1)
        first, last = (stamps.searchsorted(day_stamps(every, day), "right") for day in (-(2**30), today))
        recent = np.minimum(stamps.searchsorted(stamps[last - 1] - _RECENT_DAYS), last - _RECENT_REVIEWS)
        spans = np.column_stack([self._spans, np.c_[first, last, recent][self._groups]])
        rises = _open_rises(self._marks, spans, self._limits)
        found = np.flatnonzero(rises[:, 0] >= 0)
        days, flags = self._days[rises[found, 0].astype(int)], rises[found, 2:].T > 0
        columns = self._groups[found], self._subjects[found], days, rises[found, 1], *flags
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


@kernel
def _mean(marks: _Marks, count: int, start: int, end: int) -> float:
    """Give the lost stars, or the marks, per review, of the reviews ``start:end`` with ``count`` marks."""
    return (marks.totals[end, _LOST] - marks.totals[start, _LOST] if marks.of_stars else count) / (
        end - start
    )


@inlined_kernel
def _threshold(thresholds: np.ndarray, count: int, cut: int, end: int) -> float:
    """Give the threshold for ``count`` marks on the reviews ``cut:end``."""
    handicap = _WINDOW_HANDICAPS[min(end - cut, len(_WINDOW_HANDICAPS) - 1)]
    return thresholds[end - 1] + handicap - _LOG_OVERLAPS[min(count, _MOST_OVERLAP)]


@kernel
def _fall(totals: np.ndarray, first: int, cut: int, end: int) -> float:
    before, after = totals[cut, _RATED] - totals[first, _RATED], totals[end, _RATED] - totals[cut, _RATED]
    early, late = totals[cut, _LOST] - totals[first, _LOST], totals[end, _LOST] - totals[cut, _LOST]
    return late / after - early / before if before * after > 0 else 0.0


@kernel
def _stars(totals: np.ndarray, column: int, first: int, cut: int, end: int) -> float:
    """Weigh a change in a column of the totals. The next column has its squares."""
    return stars_ratio(
        totals[cut, column] - totals[first, column],
        totals[cut, _RATED] - totals[first, _RATED],
        totals[end, column] - totals[cut, column],
        totals[end, _RATED] - totals[cut, _RATED],
        totals[end, column + 1] - totals[first, column + 1],
    )


@kernel
def _dispersion(count: int, reviews: int) -> float:
    """A review makes a complaint at most once, so a common one's count varies less than a Poisson count."""
    return max(1 - count / reviews, _LEAST_DISPERSION)


@kernel
def _evidence(
    totals: np.ndarray, early: int, late: int, first: int, cut: int, end: int, sign: int
) -> tuple[float, float]:
    """Weigh a change for the worse, or with a ``sign`` of -1 for the better, by the stars and by the marks.

    The reviews ``first:cut`` have ``early`` marks, and ``cut:end`` have ``late``.
    """
    stars = own = 0.0
    if sign * _fall(totals, first, cut, end) >= _LEAST_FALL:
        stars = max(
            _stars(totals, _SEVERITY, first, cut, end),
            _stars(totals, _LOST, first, cut, end) - _PLAIN_HANDICAP,
        )
    before = totals[cut, _EXPOSURE] - totals[first, _EXPOSURE]
    after = totals[end, _EXPOSURE] - totals[cut, _EXPOSURE]
    if sign * (late * before - early * after) > 0:
        own = count_ratio(early, before, late, after) / _dispersion(early + late, end - first)
    return stars, own


@kernel
def _strength(marks: _Marks, low: int, high: int, stars: float, own: float, threshold: float) -> float:
    """Add up the evidence for a rise, which the marks ``low:high`` show."""
    if own + stars + _UNHAPPY_GAIN < threshold - _HYSTERESIS:
        return own  # too weak to matter, whoever complains
    totals, rated, severity = marks.totals, 0.0, 0.0
    for mark in range(low, high, 1 + (high - low) // _MOST_COMPLAINERS):
        place = marks.places[mark]
        rated += totals[place + 1, _RATED] - totals[place, _RATED]
        severity += totals[place + 1, _SEVERITY] - totals[place, _SEVERITY]
    if rated:
        gain = _UNHAPPY_GAIN - _HAPPY_LOSS * (1 - severity / rated)
        # A drop's own evidence already favours bad reviews.
        stars = max(stars + (gain / 2 if marks.of_stars else gain), 0.0)
    return stars if marks.of_stars else own + min(stars, threshold - _LEAST_OWN)


@kernel
def _open_rises(marks: _Marks, spans: np.ndarray, limits: Limits) -> np.ndarray:
    """Give the place of each stream's latest open rise, or -1, its strength, and its two flags of a drop.

    A row of ``spans`` has a stream's marks ``low:high``, its reviews ``first:last``, and where its recent
    ones start. The search starts again after a rise, or the recovery from one, as in binary segmentation.
    """
    found = np.full((len(spans), 4), -1.0)
    for stream in range(len(spans)):
        low, high, first, last, recent = spans[stream]
        while high > low and marks.places[high - 1] >= last:
            high -= 1
        while True:
            # Most streams fail the first test, which is the quickest.
            if _likeliest_split(marks, low, high, first, last, _GRID) < 0:
                break
            if not _has_alarmed(marks, low, high, first, recent, limits):
                break
            split = _likeliest_split(marks, low, high, first, last, high)
            cut = marks.day_starts[marks.places[split]]
            usual, raised = _mean(marks, split - low, first, cut), _mean(marks, high - split, cut, last)
            calm = _recovery(marks, split, high, cut, last, usual)
            if calm >= 0:
                found[stream, 0], low, first = -1, calm, marks.day_ends[marks.places[calm - 1]]
                continue
            if raised >= max(math.sqrt(limits.ratio) * usual, usual + _HELD_RISE * limits.rise):
                stars, own = _evidence(marks.totals, split - low, high - split, first, cut, last, 1)
                threshold = _threshold(marks.thresholds, high - split, cut, last)
                found[stream, 0], found[stream, 1] = cut, _strength(marks, split, high, stars, own, threshold)
                found[stream, 2], found[stream, 3] = own < min(stars, threshold), 2 * stars >= threshold
            low, first = split, cut
    return found


@kernel
def _has_alarmed(marks: _Marks, low: int, high: int, first: int, recent: int, limits: Limits) -> bool:
    """Say whether the end of any recent day showed a rise. Cuts are tried on a geometric grid."""
    places, totals, day_starts, day_ends, thresholds, _ = marks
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
                threshold = _threshold(thresholds, look - mark, cut, end)
                if _strength(marks, mark, look, stars, own, threshold) >= threshold:
                    return True
            mark -= 1 + (look - mark) // _GRID
    return False


@kernel
def _likeliest_split(marks: _Marks, low: int, high: int, first: int, last: int, grid: int) -> int:
    """Give the first mark after the likeliest rise that is strong enough to be open, or -1.

    The steps between the marks that it tries are one ``grid``-th of the way to the nearer end.
    """
    places, totals, day_starts, _, thresholds, of_stars = marks
    split, best, exposure = -1, 0.0, totals[last, _EXPOSURE] - totals[first, _EXPOSURE]
    following = low
    while following <= high - LEAST_MARKS:
        mark, cut = following, day_starts[places[following]]
        following += 1 + min(mark - low, high - mark) // grid
        while mark > low and places[mark - 1] >= cut:
            mark -= 1
        while following < high and day_starts[places[following]] == cut:
            following += 1
        if cut - first < LEAST_BEFORE:
            continue
        threshold = _threshold(thresholds, high - mark, cut, last)
        if not of_stars and _fall(totals, first, cut, last) < _LEAST_FALL:
            # Pearson's statistic is above the log likelihood ratio, and needs no logarithm.
            share = (totals[last, _EXPOSURE] - totals[cut, _EXPOSURE]) / exposure
            expected = (high - low) * share
            variance = expected * (1 - share) * _dispersion(high - low, last - first)
            if max(high - mark - expected, 0) ** 2 < (threshold - _HYSTERESIS - _UNHAPPY_GAIN) * variance:
                continue
        stars, own = _evidence(totals, mark - low, high - mark, first, cut, last, 1)
        strength = _strength(marks, mark, high, stars, own, threshold)
        if strength > best and strength >= threshold - _HYSTERESIS:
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
