"""This module marks the reviews that are watched for a change: by lost stars, by topic and by word."""

from __future__ import annotations

from functools import cache, cached_property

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

MARGINS = {STARS: 1.0, TOPIC: 2.2, WORD: 2.0}
"""These set the rate of false alarms. ``benchmarks/alerts.py`` measures it on shuffled dates."""

_CONTENT_WEIGHT = 0.4  # of a complaint in a review with top marks, against one with the lowest
_UNHAPPY = 0.4
_CLAUSES_AT_ONCE = 200_000


class Signals:
    """These are the signals of some items' dated reviews. Repeats and bursts are left out.

    Attributes:
        rows: Those reviews, by day.
        shortfall: How far each known review's rating is below the top, as a share of the scale, or NaN.
        families: The signal of each family that the reviews allow.
    """

    def __init__(self, reader: OpinionReader | None, history: History, items: np.ndarray) -> None:
        self.reader, self.history, self.reviews = reader, history, history.reviews
        reviews, (low, high) = self.reviews, history.reviews.scale
        rows = history.full_windows("item", items).rows
        rows = rows[reviews.dated[rows] & ~in_burst(history, rows)]
        self.rows = rows = rows[np.argsort(reviews.days[rows], kind="stable")]
        self.shortfall = (high - reviews.ratings) / (high - low or 1)
        rated, marked = rows[np.isfinite(self.shortfall[rows])], rows[self.shortfall[rows] > 0]
        stars = Signal(rated, marked, np.zeros_like(marked), self.shortfall, MARGINS[STARS], 1.2, 0.1)
        self.families = {STARS: stars}
        if reader is not None:
            self.families |= self.complaints(rows)

    def opinions(self, rows: np.ndarray) -> Opinions:
        """Give the opinions of some known reviews."""
        assert self.reader is not None
        return Opinions.of_rows(self.reader, self.history, rows)

    @cached_property
    def store(self) -> OpinionStore:
        """Give the store that holds the clauses and their words."""
        return self.opinions(self.rows[:0]).store

    def is_gifted(self, rows: np.ndarray) -> np.ndarray:
        """Flag the gifted reviews. With no text, only the export's column can tell."""
        if self.reader is None:
            return self.reviews.frame["gifted"].gather(rows).fill_null(False).to_numpy()
        return self.opinions(rows).gifted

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
        opinions = self.opinions(rows)
        read, store = rows[opinions.ends > opinions.starts], opinions.store
        records, owners = opinions.records()
        rows = rows[owners]
        critical = np.flatnonzero(self.is_critical(records, rows))
        on_topic = critical[records["topic"][critical] >= 0]
        marked, stems = [rows[:0]], [store.stems[:0]]
        for part in slices(len(critical), _CLAUSES_AT_ONCE):
            words, clauses = words_in(store, records.take(critical[part]))
            telling = np.flatnonzero(self.is_telling[words])
            marked.append(rows[critical[part]][clauses[telling]])
            stems.append(store.stems[words[telling]])
        weights = self._weights
        return {
            TOPIC: Signal(
                read, rows[on_topic], records["topic"][on_topic], weights, MARGINS[TOPIC], 2.0, 0.02
            ),
            WORD: Signal(
                read, np.concatenate(marked), np.concatenate(stems), weights, MARGINS[WORD], 3.0, 0.01
            ),
        }

    @cached_property
    def _weights(self) -> np.ndarray:
        return _CONTENT_WEIGHT + (1 - _CONTENT_WEIGHT) * np.nan_to_num(self.shortfall, nan=0.5)


def words_in(store: OpinionStore, records: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the ids of the words in some clauses, and the clause that each is in."""
    places, _ = ranges(records["first"], records["first"] + records["length"])
    return store.ids[places], np.repeat(np.arange(len(records)), records["length"])


@cache
def _general_stems() -> set[str]:
    return stems_in([clause for kind in examples().general for clause in kind] + sorted(STOP_WORDS))
