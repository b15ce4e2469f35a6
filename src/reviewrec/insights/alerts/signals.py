"""This module marks the reviews that are watched for a change: by lost stars, by topic and by word."""

from __future__ import annotations

from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from reviewrec.data.history import History
from reviewrec.data.ragged import ranges, slices
from reviewrec.features.bursts import in_burst
from reviewrec.features.opinions.costs import CLEAR
from reviewrec.features.opinions.examples import examples
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.features.opinions.table import Opinions, OpinionStore
from reviewrec.insights.alerts.change_points import Signal
from reviewrec.insights.item_names import stems_in
from reviewrec.insights.stop_words import STOP_WORDS

STARS, TOPIC, WORD = range(3)
"""These are the families of signals. A subject is 0, a topic's number or a stem's number."""

LIMITS = {STARS: (1.4, 1.2, 0.1), TOPIC: (2.7, 2.0, 0.02), WORD: (2.5, 3.0, 0.01)}
"""These are each family's ``margin``, ``least_ratio`` and ``least_rise``, chosen on shuffled dates."""

_CONTENT_WEIGHT = 0.4  # of a complaint in a review with top marks, against one with the lowest
_UNHAPPY = 0.4
_REVIEWS_AT_ONCE = 10_000


class Complaint(NamedTuple):
    """A complaint is a subject in a family: a topic, a word's stem, or simply lost stars."""

    family: int
    subject: int


LOST_STARS = Complaint(STARS, 0)


class Signals:
    """These are the signals of some items' dated reviews. Repeats and bursts are left out.

    Attributes:
        rows: Those reviews, by day.
        families: The signal of each family that the reviews allow.
        shortfall: How far each known review's rating is below the top, as a share of the ``span``, or NaN.
        lengths: Each known review's number of clauses, if it is among the ``rows``. ``gifted`` and
            ``quotable`` flag them likewise.
    """

    def __init__(self, reader: OpinionReader | None, history: History, items: np.ndarray) -> None:
        self.reader, self.history, self.reviews = reader, history, history.reviews
        reviews, (low, high) = self.reviews, history.reviews.scale
        rows = history.full_windows("item", items).rows
        rows = rows[reviews.dated[rows] & ~in_burst(history, rows)]
        self.rows = rows = rows[np.argsort(reviews.days[rows], kind="stable")]
        self.span = high - low or 1.0
        self.shortfall = (high - reviews.ratings) / self.span
        rated, marked = rows[np.isfinite(self.shortfall[rows])], rows[self.shortfall[rows] > 0]
        self.families = {STARS: Signal(rated, marked, np.zeros_like(marked), self.shortfall, *LIMITS[STARS])}
        self.gifted = reviews.frame["gifted"].fill_null(False).to_numpy(writable=True)
        self._starts, self.lengths = np.zeros((2, len(reviews)), dtype=np.int64)
        self.quotable = np.zeros(len(reviews), dtype=bool)
        if reader is not None:
            opinions = Opinions.of_rows(reader, history, rows)
            self.store = opinions.store
            self._starts[rows], self.lengths[rows] = opinions.starts, opinions.ends - opinions.starts
            self.gifted[rows], self.quotable[rows] = opinions.gifted, opinions.quotable
            self.families |= self.complaints(rows)

    def mean_rating(self, rows: np.ndarray) -> float:
        """Give the mean of some reviews' ratings, or NaN."""
        ratings = self.reviews.ratings[rows]
        ratings = ratings[np.isfinite(ratings)]
        return float(ratings.sum() / len(ratings)) if len(ratings) else np.nan

    def making(self, complaint: Complaint) -> np.ndarray:
        """Flag the known reviews that make a complaint."""
        signal, flags = self.families[complaint.family], np.zeros(len(self.reviews), dtype=bool)
        flags[
            signal.marked[slice(*signal.subjects.searchsorted([complaint.subject, complaint.subject + 1]))]
        ] = True
        return flags

    def clauses(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the opinions of some of the ``rows``, and the row of each."""
        places, _ = ranges(self._starts[rows], self._starts[rows] + self.lengths[rows])
        return self.store.records.take(places), np.repeat(rows, self.lengths[rows])

    def is_critical(self, records: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Flag the clauses that count as a complaint.

        The reader may not know the words for a new fault, so in an unhappy review all but praise counts.
        """
        return records["sentiment"] < np.where(self.shortfall[rows] >= _UNHAPPY, CLEAR, -CLEAR)

    @cached_property
    def is_telling(self) -> np.ndarray:
        """Flag the words that can name a fault: content words that are in no bare verdict or story."""
        store = self.store
        size = min(len(store.stems), len(store.is_content))
        general = [store.stem_numbers.get(stem, -1) for stem in _general_stems()]
        return store.is_content[:size] & ~np.isin(store.stems[:size], general)

    def complaints(self, rows: np.ndarray) -> dict[int, Signal]:
        """Give the signals of topics and of words, for some of the ``rows``."""
        store, size = self.store, len(self.reviews)
        keys = {TOPIC: [rows[:0]], WORD: [rows[:0]]}
        for part in slices(len(rows), _REVIEWS_AT_ONCE):
            records, owners = self.clauses(rows[part])
            critical = np.flatnonzero(self.is_critical(records, owners))
            records, owners = records.take(critical), owners[critical]
            keys[TOPIC].append((records["topic"].astype(np.int64) * size + owners)[records["topic"] >= 0])
            words, clauses = words_in(store, records)
            telling = np.flatnonzero(self.is_telling[words])
            keys[WORD].append(store.stems[words[telling]].astype(np.int64) * size + owners[clauses[telling]])
        read, signals = rows[self.lengths[rows] > 0], {}
        for family, parts in keys.items():
            marks = np.sort(np.concatenate(parts))
            subjects, marked = np.divmod(marks[np.diff(marks, prepend=-1) > 0], size)
            signals[family] = Signal(read, marked, subjects, self._weights, *LIMITS[family])
        return signals

    @cached_property
    def _weights(self) -> np.ndarray:
        return _CONTENT_WEIGHT + (1 - _CONTENT_WEIGHT) * np.nan_to_num(self.shortfall, nan=0.5)


def words_in(store: OpinionStore, records: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the ids of the words in some clauses, and the clause that each is in."""
    places, _ = ranges(records["first"], records["first"] + records["length"])
    return store.ids[places], np.repeat(np.arange(len(records)), records["length"])


def is_on(store: OpinionStore, records: np.ndarray, complaint: Complaint) -> np.ndarray:
    """Flag those of some clauses that are on a complaint's topic, or hold its word."""
    if complaint.family == TOPIC:
        return records["topic"] == complaint.subject
    words, clauses = words_in(store, records)
    return np.bincount(clauses[store.stems[words] == complaint.subject], minlength=len(records)) > 0


@cache
def _general_stems() -> set[str]:
    return stems_in([clause for kind in examples().general for clause in kind] + sorted(STOP_WORDS))
