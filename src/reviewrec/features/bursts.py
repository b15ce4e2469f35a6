"""This module finds bursts: runs of near-identical, or suddenly glowing, reviews from new accounts.

An account is new on the day of its first review in the shop. A burst's reviews are never quoted, and count as
one.

A prediction must not depend on later reviews, so it cannot know that a review will turn out to be in a burst.
It leaves out the *redundant* ones, which follow from their own day and earlier ones: near-duplicates from the
day on which there are three, and glowing reviews from the day on which their burst shows. The first always
stays. Under the rule ``others`` none is redundant, as the review to be predicted would have a say in that.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.history import History, Windows
from reviewrec.data.ragged import offsets_of, owners_of, ranges, runs, slices
from reviewrec.data.reviews import Reviews, Side
from reviewrec.kernels.allocation import empty
from reviewrec.kernels.jit import kernel

_DAYS = 7
_LEAST_ALIKE, _LEAST_REDUNDANT, _LEAST_LETTERS, _LEAST_OVERLAP = 5, 3, 30, 0.6
_CHARACTERS, _SKETCH_WORDS, _NEIGHBOURS, _TEXTS_AT_ONCE = 300, 32, 30, 20_000
_LEAST_GLOWING, _LEAST_EARLIER, _GLOWING_SPANS, _USUAL_DAYS = 8, 5, (2, _DAYS), 90
_GLOWING, _GLOWING_SHARE, _TIMES_USUAL = 0.9, 0.8, 4
_VOLUME_LEVEL, _RATING_LEVEL = 1e-5, 0.01
_ROWS_AT_ONCE = 200_000
_FLAGGED = np.dtype([("row", np.int64), ("alike", bool), ("glowing", bool), ("redundant", bool)])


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
    """Find the bursts of some distinct item codes."""
    flagged, reviews = _flagged(history, items), history.reviews
    flagged = flagged[flagged["alike"] | flagged["glowing"]]
    rows = flagged["row"]
    stamps = day_stamps(reviews.ids["item"].codes[rows], reviews.days[rows])
    opens = np.abs(np.diff(stamps, prepend=0)) > _DAYS
    return Bursts(rows, rows[opens][opens.cumsum() - 1], flagged["alike"])


def in_burst(history: History, rows: np.ndarray, *, but_first: bool = False) -> np.ndarray:
    """Flag those of some known reviews that are in a burst. ``but_first`` leaves one to stand for each."""
    items = history.reviews.ids["item"].codes[rows]
    found = bursts_of(history, np.flatnonzero(np.bincount(items)))
    return np.isin(rows, found.rows[found.rows != found.first] if but_first else found.rows)


def redundant_rows(history: History, items: np.ndarray | None = None) -> np.ndarray:
    """Give the rows of some distinct items, or of all, that predictions and training leave out."""
    if history.rule != "past":
        return np.zeros(0, np.int64)
    flagged = _flagged(history, np.arange(len(history.reviews.ids["item"])) if items is None else items)
    return flagged["row"][flagged["redundant"]]


def without_redundant(history: History, side: Side, windows: Windows) -> Windows:
    """Give windows in which an item's bursts count about once."""
    if side == "user":
        return windows
    starts = windows.offsets[windows.entity]
    firsts = windows.rows[starts[starts < windows.offsets[windows.entity + 1]]]
    if not len(redundant := redundant_rows(history, np.unique(history.reviews.ids["item"].codes[firsts]))):
        return windows
    rows, offsets, entity, hide_from, hide_to = windows.take()
    places = offsets_of(kept := ~np.isin(rows, redundant))
    return Windows(rows[kept], places[offsets], entity, places[hide_from], places[hide_to])


def day_stamps(groups: np.ndarray, days: np.ndarray | int) -> np.ndarray:
    """Join group and day in one rising number, so that a binary search finds any span of a group's days."""
    return (groups.astype(np.int64) << 32) + days + 2**31


def _flagged(history: History, items: np.ndarray) -> np.ndarray:
    """Give the ``_FLAGGED`` records of some distinct items.

    Most items have none, and such an item is not searched again until it gets a review.
    """
    found: dict[int, np.ndarray] = history.cache.get(_flagged, dict)

    def count(windows: Windows) -> np.ndarray:
        counts = np.zeros(len(windows.entity), np.int64)
        for part in runs(windows.counts, _ROWS_AT_ONCE):
            flagged, owners = _detect(history, windows.take(part))
            counts[part] = np.bincount(owners, minlength=len(counts[part]))
            codes = history.reviews.ids["item"].codes[flagged["row"]]
            found.update({code: flagged[codes == code] for code in np.unique(codes).tolist()})
        return counts

    affected = items[history.cached_summary("item", _flagged, items, count) > 0].tolist()
    # A review of another item can make an account older, so the records last only as long as this history.
    if missing := [item for item in affected if item not in found]:
        counts = count(history.full_windows("item", np.array(missing)))
        found.update(dict.fromkeys(np.array(missing)[counts == 0].tolist(), np.zeros(0, _FLAGGED)))
    return np.concatenate([np.zeros(0, _FLAGGED), *(found[item] for item in affected)])


def _detect(history: History, windows: Windows) -> tuple[np.ndarray, np.ndarray]:
    """Flag reviews among whole items' reviews, by item and then by day, and say which window each is in."""
    reviews, rows = history.reviews, windows.rows
    owners = owners_of(windows.offsets)[reviews.dated[rows]]
    rows = rows[reviews.dated[rows]]
    stamps = day_stamps(owners, reviews.days[rows])
    order = np.argsort(stamps, kind="stable")
    rows, stamps = rows[order], stamps[order]
    is_new = _neighbours(stamps) > 1
    is_new[is_new] = _from_new_account(history, rows[is_new])
    crowds = _neighbours(stamps[is_new])
    alike, glowing, redundant = np.zeros((3, len(rows)), dtype=bool)
    if len(candidates := np.flatnonzero(is_new)[crowds > 1]):
        groups = _near_duplicates(reviews, rows[candidates], stamps[candidates])
        alike[candidates] = (np.bincount(groups)[groups] >= _LEAST_ALIKE) & (
            crowds[crowds > 1] >= _LEAST_ALIKE
        )
        keys = day_stamps(groups, reviews.days[rows[candidates]])
        ordered = np.sort(keys)
        so_far = ordered.searchsorted(keys, "right") - ordered.searchsorted(groups << 32)
        redundant[candidates] = (so_far >= _LEAST_REDUNDANT) & (groups != np.arange(len(groups)))
    for span in _GLOWING_SPANS if crowds.max(initial=0) >= _LEAST_GLOWING else ():
        inside, shown = _suddenly_glowing(reviews, rows, stamps, is_new, span)
        glowing[inside] = redundant[shown] = True
    found = np.flatnonzero(alike | glowing | redundant)
    columns = [each[found] for each in (rows, alike, glowing, redundant)]
    return np.asarray(np.rec.fromarrays(columns, dtype=_FLAGGED), _FLAGGED), stamps[found] >> 32


def _neighbours(stamps: np.ndarray) -> np.ndarray:
    """Count the reviews of each one's item that are less than a week from it, itself included."""
    return stamps.searchsorted(stamps + _DAYS) - stamps.searchsorted(stamps - _DAYS, "right")


def _from_new_account(history: History, rows: np.ndarray) -> np.ndarray:
    reviews = history.reviews

    def first_days(own: Windows) -> np.ndarray:
        return np.minimum.reduceat(reviews.days[own.rows], own.offsets[:-1])

    users = reviews.ids["user"].codes[rows]
    return history.cached_summary("user", _from_new_account, users, first_days) == reviews.days[rows]


def _suddenly_glowing(
    reviews: Reviews, rows: np.ndarray, stamps: np.ndarray, is_new: np.ndarray, span: int
) -> tuple[np.ndarray, np.ndarray]:
    """Find new accounts' top ratings where ``span`` days have far more, and far better, than the item had.

    Returns their places in ``rows``, and the places of those whose burst already showed on their own day.
    """
    (low, high), ratings = reviews.scale, reviews.ratings[rows]
    is_top = ratings >= low + _GLOWING * (high - low)
    is_suspect = is_top & is_new
    tops, suspects, rated = (offsets_of(flags) for flags in (is_top, is_suspect, np.isfinite(ratings)))
    starts = np.flatnonzero(np.diff(stamps, prepend=0))
    starts = starts[suspects[stamps.searchsorted(stamps[starts] + span)] - suspects[starts] >= _LEAST_GLOWING]
    # Each span is tested as it stood on each of its days.
    starts, lengths = starts.repeat(span), np.tile(np.arange(1, span + 1), len(starts))
    ends, firsts = (
        stamps.searchsorted(stamps[starts] + lengths),
        stamps.searchsorted(stamps[starts] >> 32 << 32),
    )
    count = suspects[ends] - suspects[starts]
    days = (stamps[starts] - stamps[firsts]).clip(max=_USUAL_DAYS)
    usual = starts - stamps.searchsorted(stamps[starts] - days) + 1
    sudden = (
        (count >= np.maximum(_LEAST_GLOWING, _GLOWING_SHARE * (ends - starts)))
        & (rated[starts] - rated[firsts] >= _LEAST_EARLIER)
        & (count * days >= _TIMES_USUAL * usual * span)
    )
    if sudden.any():
        from scipy.special import bdtrc, nbdtrc  # which few predictions need

        top_share = (tops[starts] - tops[firsts] + 1) / (rated[starts] - rated[firsts] + 2)
        sudden &= nbdtrc(count - 1, usual, days / (days + span)) <= _VOLUME_LEVEL
        sudden &= bdtrc(count - 1, ends - starts, top_share) <= _RATING_LEVEL
    starts, ends, lengths = starts[sudden], ends[sudden], lengths[sudden]
    last_day = suspects[stamps.searchsorted(stamps[starts] + lengths - 1)].clip(min=suspects[starts] + 1)
    inside = ranges(suspects[starts[lengths == span]], suspects[ends[lengths == span]])[0]
    places = np.flatnonzero(is_suspect)
    return places[inside], places[ranges(last_day, suspects[ends])[0]]


def _near_duplicates(reviews: Reviews, rows: np.ndarray, stamps: np.ndarray) -> np.ndarray:
    """Give the place of each review's earliest near-duplicate, by the Jaccard similarity of shingles."""
    sketches = np.zeros((len(rows), _SKETCH_WORDS), dtype=np.uint64)
    for part in slices(len(rows), _TEXTS_AT_ONCE):
        texts = reviews.frame["text"].gather(rows[part]).str.head(_CHARACTERS)
        data = np.frombuffer(texts.str.join().cast(pl.Binary).item(), dtype=np.uint8)
        _sketch(data, offsets_of(texts.str.len_bytes().to_numpy()), sketches[part])
    return _group_alike(sketches, stamps)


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
