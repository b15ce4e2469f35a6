"""This module finds bursts: runs of near-identical, or suddenly glowing, reviews from new accounts.

An account is new on the day of its first review in the shop. A burst's reviews are never quoted, and count as
one.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import bdtrc, nbdtrc

from reviewrec.data.history import History, Windows
from reviewrec.data.ragged import offsets_of, ranges, slices
from reviewrec.data.reviews import Reviews
from reviewrec.kernels.allocation import empty
from reviewrec.kernels.jit import kernel

_DAYS = 7
_LEAST_ALIKE, _LEAST_LETTERS, _LEAST_OVERLAP = 5, 30, 0.6
_CHARACTERS, _SKETCH_WORDS, _NEIGHBOURS, _TEXTS_AT_ONCE = 300, 32, 30, 20_000
_LEAST_GLOWING, _LEAST_EARLIER, _GLOWING_SPANS, _USUAL_DAYS = 8, 5, (2, _DAYS), 90
_GLOWING, _GLOWING_SHARE, _TIMES_USUAL = 0.9, 0.8, 4
_VOLUME_LEVEL, _RATING_LEVEL = 1e-5, 0.01


class Bursts(NamedTuple):
    """These are the known reviews that are in bursts, by item and then by day.

    Attributes:
        first: The row of the first review of each one's burst.
        alike: Whether it is nearly identical to others. If not, it is only glowing.
    """

    rows: np.ndarray
    first: np.ndarray
    alike: np.ndarray


def bursts_of(history: History, items: np.ndarray) -> Bursts:
    """Find the bursts of some distinct item codes. That an item has none is kept until it gets a review."""

    def count(windows: Windows) -> np.ndarray:
        owners = _detect(history, windows)[0]
        return np.bincount(owners, minlength=len(windows.entity))

    affected = items[history.cached_summary("item", bursts_of, items, count) > 0]
    if not len(affected):
        return Bursts(affected, affected, affected > 0)
    return _detect(history, history.full_windows("item", affected))[1]


def in_burst(history: History, rows: np.ndarray, *, but_first: bool = False) -> np.ndarray:
    """Flag those of some known reviews that are in a burst. ``but_first`` leaves one to stand for each."""
    items = history.reviews.ids["item"].codes[rows]
    found = bursts_of(history, np.flatnonzero(np.bincount(items)))
    return np.isin(rows, found.rows[found.rows != found.first] if but_first else found.rows)


def day_stamps(groups: np.ndarray, days: np.ndarray | int) -> np.ndarray:
    """Join group and day in one rising number, so that a binary search finds any span of a group's days."""
    return (groups.astype(np.int64) << 32) + days + 2**31


def _detect(history: History, windows: Windows) -> tuple[np.ndarray, Bursts]:
    """Find the bursts in whole items' reviews, and say which window each of their reviews is in."""
    reviews, rows = history.reviews, windows.rows
    owners = np.repeat(np.arange(len(windows.entity)), np.diff(windows.offsets))[reviews.dated[rows]]
    rows = rows[reviews.dated[rows]]
    stamps = day_stamps(owners, reviews.days[rows])
    order = np.argsort(stamps, kind="stable")
    rows, stamps = rows[order], stamps[order]
    is_new = _is_crowded(stamps)
    is_new[is_new] = _from_new_account(history, rows[is_new])
    candidates = np.flatnonzero(is_new)[_is_crowded(stamps[is_new])]
    alike, glowing = np.zeros((2, len(rows)), dtype=bool)
    if len(candidates):
        alike[candidates] = _is_alike(reviews, rows[candidates], stamps[candidates])
        for span in _GLOWING_SPANS:
            glowing |= _is_suddenly_glowing(reviews, rows, stamps, is_new, span)
    found = np.flatnonzero(alike | glowing)
    opens = np.diff(stamps[found], prepend=0) > _DAYS
    return stamps[found] >> 32, Bursts(rows[found], rows[found[opens]][opens.cumsum() - 1], alike[found])


def _is_crowded(stamps: np.ndarray) -> np.ndarray:
    """Flag the reviews that have enough others within some days to be in a burst."""
    return stamps.searchsorted(stamps + _DAYS) - stamps.searchsorted(stamps - _DAYS, "right") >= _LEAST_ALIKE


def _from_new_account(history: History, rows: np.ndarray) -> np.ndarray:
    reviews = history.reviews

    def first_days() -> np.ndarray:
        days = np.full(len(reviews.ids["user"]), np.iinfo(np.int64).max)
        np.minimum.at(days, reviews.ids["user"].codes, reviews.days)
        return days

    return (
        history.cache.get(_from_new_account, first_days)[reviews.ids["user"].codes[rows]]
        == reviews.days[rows]
    )


def _is_suddenly_glowing(
    reviews: Reviews, rows: np.ndarray, stamps: np.ndarray, is_new: np.ndarray, span: int
) -> np.ndarray:
    """Flag new accounts' top ratings where ``span`` days have far more, and far better, than the item had."""
    (low, high), ratings = reviews.scale, reviews.ratings[rows]
    is_top = ratings >= low + _GLOWING * (high - low)
    tops, suspects, rated = (offsets_of(flags) for flags in (is_top, is_top & is_new, np.isfinite(ratings)))
    starts = np.flatnonzero(np.diff(stamps, prepend=0))
    ends, firsts = stamps.searchsorted(stamps[starts] + span), stamps.searchsorted(stamps[starts] >> 32 << 32)
    count = suspects[ends] - suspects[starts]
    possible = (count >= np.maximum(_LEAST_GLOWING, _GLOWING_SHARE * (ends - starts))) & (
        rated[starts] - rated[firsts] >= _LEAST_EARLIER
    )
    starts, ends, firsts, count = starts[possible], ends[possible], firsts[possible], count[possible]
    days = (stamps[starts] - stamps[firsts]).clip(max=_USUAL_DAYS)
    usual = starts - stamps.searchsorted(stamps[starts] - days) + 1
    top_share = (tops[starts] - tops[firsts] + 1) / (rated[starts] - rated[firsts] + 2)
    sudden = (
        (count * days >= _TIMES_USUAL * usual * span)
        & (nbdtrc(count - 1, usual, days / (days + span)) <= _VOLUME_LEVEL)
        & (bdtrc(count - 1, ends - starts, top_share) <= _RATING_LEVEL)
    )
    inside = np.zeros(len(rows), dtype=bool)
    inside[ranges(starts[sudden], ends[sudden])[0]] = True
    return inside & is_top & is_new


def _is_alike(reviews: Reviews, rows: np.ndarray, stamps: np.ndarray) -> np.ndarray:
    """Flag the reviews in groups of near-duplicates, by the Jaccard similarity of their shingles."""
    sketches = np.zeros((len(rows), _SKETCH_WORDS), dtype=np.uint64)
    for part in slices(len(rows), _TEXTS_AT_ONCE):
        texts = reviews.frame["text"].gather(rows[part]).str.head(_CHARACTERS)
        data = np.frombuffer(texts.str.join().cast(pl.Binary).item(), dtype=np.uint8)
        _sketch(data, offsets_of(texts.str.len_bytes().to_numpy()), sketches[part])
    groups = _group_alike(sketches, stamps)
    return np.bincount(groups)[groups] >= _LEAST_ALIKE


@kernel
def _sketch(data: np.ndarray, offsets: np.ndarray, sketches: np.ndarray) -> None:
    """Set one of 2,048 bits for every five letters in a row. A stock phrase is too short to get any."""
    for text in range(len(sketches)):
        shingle, letters = 0, 0
        for byte in data[offsets[text] : offsets[text + 1]]:
            if byte >= 128 or 97 <= byte | 32 <= 122:
                shingle, letters = (shingle << 8 | byte | 32) & (2**40 - 1), letters + 1
                bit = shingle * 0x1E3779B97F4A7C15 >> 53 & 2047
                sketches[text, bit >> 6] |= np.uint64(1) << np.uint64(bit & 63)
        if letters < _LEAST_LETTERS:
            sketches[text] = 0


@kernel
def _shared_bits(sketches: np.ndarray, one: int, other: int) -> int:
    count = np.uint64(0)
    for word in range(_SKETCH_WORDS):
        # The compiler knows this for a population count.
        bits = sketches[one, word] & sketches[other, word]
        bits -= bits >> np.uint64(1) & np.uint64(0x5555555555555555)
        bits = (bits & np.uint64(0x3333333333333333)) + (bits >> np.uint64(2) & np.uint64(0x3333333333333333))
        bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
        count += bits * np.uint64(0x0101010101010101) >> np.uint64(56)
    return np.int64(count)  # type: ignore[return-value]


@kernel
def _group_alike(sketches: np.ndarray, stamps: np.ndarray) -> np.ndarray:
    """Put each review in the group of the latest earlier one of the same week that is nearly identical."""
    groups, sizes = empty(stamps.shape, stamps.dtype), empty(stamps.shape, stamps.dtype)
    for review in range(len(stamps)):
        groups[review], sizes[review] = review, _shared_bits(sketches, review, review)
        for other in range(review - 1, max(review - _NEIGHBOURS, 0) - 1, -1):
            if stamps[review] - stamps[other] >= _DAYS:
                break
            shared = _shared_bits(sketches, review, other)
            if shared > _LEAST_OVERLAP * (sizes[review] + sizes[other] - shared):
                groups[review] = groups[other]
                break
    return groups
