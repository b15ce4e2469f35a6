"""This module marks the reviews that are watched for a change: by lost stars, by topic and by word."""

from __future__ import annotations

from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from reviewrec.data.history import History
from reviewrec.data.ragged import ranges
from reviewrec.features.bursts import in_burst
from reviewrec.features.opinions.costs import CLEAR
from reviewrec.features.opinions.examples import examples
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.features.opinions.table import Opinions
from reviewrec.insights.alerts.change_points import Limits, Signal
from reviewrec.insights.item_names import brands_of, stems_in
from reviewrec.insights.stop_words import STOP_WORDS
from reviewrec.kernels.jit import inlined_kernel, kernel

STARS, TOPIC, WORD, SYNONYMS = range(4)
"""These are the families of signals. A subject is 0, a topic's number or a stem's number.

A stem with its synonyms may be a drop's cause. It raises no alert, as it would find faults no sooner.
"""

LIMITS = {STARS: Limits(2.85, 1.2, 0.1), TOPIC: Limits(3.25, 2.0, 0.02), WORD: Limits(2.45, 3.0, 0.01)}
"""The margins were chosen on shuffled dates, so that under 3% of busy items get an alert in a year."""

_UNHAPPY, _FAINT_PRAISE = 0.4, 0.1  # a shortfall, and a sentiment
_LEAST_COSINE = 0.5
_SURE, _LEAST_RELEVANCE = 0.5, 90  # a confidence, and a word's share of uses on a topic in 255ths
_LEAST_EXPOSURE = {TOPIC: 1, WORD: 2}  # so that a first complaint stands out among reviews that had none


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
        bounds = np.array([0, len(marked)])
        self.families = {STARS: Signal(rated, marked, bounds, self.shortfall, None, LIMITS[STARS])}
        # The reader may not know the words for a new fault, so in an unhappy review all but praise counts.
        self._mildest = np.where(self.shortfall >= _UNHAPPY, _FAINT_PRAISE, -CLEAR)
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
        signal, flags = self.families[min(complaint.family, WORD)], np.zeros(len(self.reviews), dtype=bool)
        for subject in self.subjects_of(complaint):
            flags[signal.marked[signal.bounds[subject] : signal.bounds[subject + 1]]] = True
        return flags

    def subjects_of(self, complaint: Complaint) -> np.ndarray:
        """Give a complaint's subject, with its synonyms if it has them."""
        if complaint.family != SYNONYMS:
            return np.array([complaint.subject])
        start, end = self.synonyms.indptr[complaint.subject : complaint.subject + 2]
        return self.synonyms.indices[start:end].astype(np.int64)

    @cached_property
    def synonyms(self) -> csr_array:
        """Flag the pairs of stems whose commonest words have close pretrained vectors."""
        size, kept = len(self.store.stem_numbers), self.history.cache.inherited
        if (pairs := kept.get(key := (_close_pairs, self.store.reader.checksum))) is None:
            pairs = kept[key] = _close_pairs(self)
        return csr_array((np.ones(len(pairs[0]), dtype=bool), pairs), (size, size))

    def is_on(self, records: np.ndarray, complaint: Complaint) -> np.ndarray:
        """Flag those of some clauses that are on a complaint's topic, or hold a word of it."""
        if complaint.family == TOPIC:
            return records["topic"] == complaint.subject
        return _holds(records, self.store.ids, self.store.stems, self.subjects_of(complaint))

    def name_stems(self, item: int) -> set[int]:
        """Give the numbers of the stems in an item's own name and brand."""
        names = [name for column in self._names if (name := column[item])]
        stems = stems_in(names) if names else set()
        return {self.store.stem_numbers.get(stem, -1) for stem in stems}

    @cached_property
    def _names(self) -> list[list[str | None]]:
        names = dict(self.reviews.item_names.iter_rows())
        brands = [] if self.brands is None else [self.brands.to_list()]
        return [[names.get(item) for item in self.reviews.ids["item"].names.to_list()], *brands]

    @cached_property
    def brands(self) -> pl.Series | None:
        """Give the brand of each item code, if the catalogue has brands."""
        return brands_of(self.reviews)

    def clauses(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the opinions of some of the ``rows``, and the row of each."""
        places, _ = ranges(self._starts[rows], self._starts[rows] + self.lengths[rows])
        records = self.store.records.take(places)
        _settle_topics(records, self.store.ids, self._key_words)
        return records, np.repeat(rows, self.lengths[rows])

    def is_critical(self, records: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Flag the clauses that count as a complaint."""
        return records["sentiment"] < self._mildest[rows]

    @cached_property
    def telling_stems(self) -> np.ndarray:
        """Give the stem of each word that can name a fault, or -1: it is in no bare verdict or story."""
        store = self.store
        size = min(len(store.stems), len(store.is_content))
        general = [store.stem_numbers.get(stem, -1) for stem in _general_stems()]
        return np.where(
            store.is_content[:size] & ~np.isin(store.stems[:size], general), store.stems[:size], -1
        )

    @cached_property
    def _key_words(self) -> np.ndarray:
        """Give each common word's main topic, and its relevance there."""
        relevance = np.pad(self.store.reader.words.relevance, ((0, 0), (0, 1)))  # as there may be no topics
        return np.column_stack([relevance.argmax(axis=1), relevance.max(axis=1)])

    @cached_property
    def stem_counts(self) -> np.ndarray:
        """Count each stem's uses in the reader's training sample, which later reviews do not move."""
        counts, store = self.store.reader.words.counts, self.store
        return np.bincount(store.stems[: len(counts)], counts, len(store.stem_numbers))

    @cached_property
    def word_total(self) -> int:
        """Count all the words of that sample."""
        return max(int(self.stem_counts.sum()), 1)

    @cached_property
    def telling_total(self) -> int:
        """Count the uses in that sample of all the words that can name a fault."""
        counts = self.store.reader.words.counts
        return max(int(counts @ (self.telling_stems[: len(counts)] >= 0)), 1)

    def complaints(self, rows: np.ndarray, outright: bool = False) -> dict[int, Signal]:
        """Give the signals of topics and of words, for some of the ``rows``, by day.

        An ``outright`` complaint is clearly negative in its own words, whatever its review's stars.
        """
        store, read = self.store, rows[self.lengths[rows] > 0]
        mildest = np.full(len(read), -CLEAR) if outright else self._mildest[read]
        clauses = store.records, store.ids, self._starts[read], self.lengths[read], mildest
        by_topic, by_word = _subjects(*clauses, self._key_words, self.telling_stems, len(store.stem_numbers))
        signals = {}
        for family, (subjects, offsets), size in (
            (TOPIC, by_topic, len(store.reader.topics)),
            (WORD, by_word, len(store.stem_numbers)),
        ):
            exposure = np.zeros(len(self.reviews), dtype=np.int32)
            exposure[read] = np.diff(offsets) + _LEAST_EXPOSURE[family]
            marks = csr_array((np.ones(len(subjects), bool), subjects, offsets), (len(read), size)).tocsc()
            marked, bounds = read[marks.indices], marks.indptr.astype(np.int64)
            signals[family] = Signal(read, marked, bounds, self.shortfall, exposure, LIMITS[family])
        return signals


@inlined_kernel
def _topic_of(record: Any, ids: np.ndarray, key_words: np.ndarray) -> int:
    """Give a clause's topic. A new fault has new phrases, so if the reader is unsure, a word decides."""
    topic, best = int(record.topic), _LEAST_RELEVANCE
    if record.confidence < _SURE:
        for word in ids[record.first : record.first + record.length]:
            if word < len(key_words) and key_words[word, 1] > best:
                topic, best = key_words[word, 0], key_words[word, 1]
    return topic


@kernel
def _settle_topics(records: np.ndarray, ids: np.ndarray, key_words: np.ndarray) -> None:
    for at in range(len(records)):
        records[at].topic = _topic_of(records[at], ids, key_words)


@kernel
def _subjects(
    records: np.ndarray,
    ids: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    mildest: np.ndarray,
    key_words: np.ndarray,
    stems: np.ndarray,
    stem_count: int,
) -> tuple[tuple[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """List the distinct topics, and the distinct stems, of each review's critical clauses, with offsets."""
    most = 0
    for review in range(len(starts)):
        last = records[starts[review] + lengths[review] - 1]
        most += last.first + last.length - records[starts[review]].first
    topics, words = np.empty(lengths.sum(), np.int32), np.empty(most, np.int32)
    topic_ends, word_ends = np.zeros(len(starts) + 1, np.int32), np.zeros(len(starts) + 1, np.int32)
    topic_seen, stem_seen, topic_count, word_count = np.full(2**15, -1), np.full(stem_count, -1), 0, 0
    for review in range(len(starts)):
        for record in records[starts[review] : starts[review] + lengths[review]]:
            if record.sentiment >= mildest[review]:
                continue
            topic = _topic_of(record, ids, key_words)
            if topic >= 0 and topic_seen[topic] != review:
                topics[topic_count], topic_seen[topic] = topic, review
                topic_count += 1
            for token in range(record.first, record.first + record.length):
                stem = stems[ids[token]]
                if stem >= 0 and stem_seen[stem] != review:
                    words[word_count], stem_seen[stem] = stem, review
                    word_count += 1
        topic_ends[review + 1], word_ends[review + 1] = topic_count, word_count
    return (topics[:topic_count], topic_ends), (words[:word_count], word_ends)


def _close_pairs(signals: Signals) -> tuple[np.ndarray, np.ndarray]:
    vectors = signals.store.reader.words.vectors
    stems, words = np.unique(signals.telling_stems[: len(vectors)], return_index=True)
    stems, units = stems[stems >= 0], vectors[words[stems >= 0]] / np.float32(127)
    ones, others = np.divmod(np.flatnonzero(units @ units.T >= _LEAST_COSINE), len(stems))
    return stems[ones], stems[others]


@kernel
def _holds(records: np.ndarray, ids: np.ndarray, stems: np.ndarray, sought: np.ndarray) -> np.ndarray:
    found = np.zeros(len(records), dtype=np.bool_)
    for at in range(len(records)):
        for token in range(records[at].first, records[at].first + records[at].length):
            for stem in sought:
                found[at] |= stems[ids[token]] == stem
    return found


@cache
def _general_stems() -> set[str]:
    return stems_in([clause for kind in examples().general for clause in kind] + sorted(STOP_WORDS))
