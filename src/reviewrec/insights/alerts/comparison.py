"""This module compares a group's reviews before a day with those from it on, and says what got worse."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.features.opinions.costs import CLEAR
from reviewrec.features.opinions.evidence import OpinionGroups
from reviewrec.features.opinions.table import OpinionStore
from reviewrec.insights.alerts.change_points import Signal, log_ratio
from reviewrec.insights.alerts.signals import TOPIC, WORD, Signals, words_in
from reviewrec.insights.item_names import name_stems
from reviewrec.text.clauses import CLAUSE

MOST_QUOTES, MOST_WORDS, _MOST_CHARACTERS = 3, 5, 240
_MOST_CAUSES, _MOST_CANDIDATES, _LEAST_CAUSE_SHARE, _LEAST_CAUSE_RISE = 3, 12, 0.35, 0.05
# There are many more words than topics, so one stands out further by chance. It also says less.
_LEAST_RATIO, _PREFERENCE = {TOPIC: 1.0, WORD: 4.5}, {TOPIC: 1.0, WORD: 0.6}
_LEAST_CRITICAL_USES, _LEAST_GROWTH, _LEAST_LIFT, _LATEST = 0.55, 1.5, 4, 40
_NEW_WORDS, _NEW_WORD_RATIO = 2, 3.0


class Complaint(NamedTuple):
    """A complaint is a topic, or a word's stem."""

    family: int
    subject: int


class Comparison:
    """This holds some of the signals' ``rows``, by day, which ``day`` cuts into ``before`` and ``after``."""

    def __init__(self, signals: Signals, rows: np.ndarray, day: int) -> None:
        self.signals, self.rows, self.day = signals, rows, day
        self.before, self.after = np.split(rows, [signals.reviews.days[rows].searchsorted(day)])

    @property
    def ratings(self) -> tuple[float, float]:
        """Give the mean rating on each side, or NaN."""
        return self.mean_rating(self.before), self.mean_rating(self.after)

    def mean_rating(self, rows: np.ndarray) -> float:
        """Give the mean of some reviews' ratings, or NaN."""
        ratings = self.signals.reviews.ratings[rows]
        return float(np.nanmean(ratings)) if np.isfinite(ratings).any() else np.nan

    def shares(self, marked: np.ndarray) -> tuple[float, float]:
        """Give the share of each side's reviews that are among some rows."""
        before, after = (
            np.isin(side, marked).sum() / max(len(side), 1) for side in (self.before, self.after)
        )
        return float(before), float(after)

    def making(self, complaint: Complaint) -> np.ndarray:
        """Give the reviews on both sides that make a complaint."""
        signal = self._complaints[complaint.family]
        return np.unique(signal.marked[signal.subjects == complaint.subject])

    def is_real(self, complaint: Complaint) -> bool:
        """Rule out a rise that longer reviews explain, and a word that names no fault."""
        later = self._is_later.sum()
        lengths = (len(self._is_later) - later) / max(len(self.before), 1), later / max(len(self.after), 1)
        before, after = self.shares(self.making(complaint))
        if after < _LEAST_GROWTH * before * max(lengths[1] / max(lengths[0], 0.1), 1):
            return False
        return complaint.family == TOPIC or self._names_fault(complaint)

    def causes(self) -> list[Complaint]:
        """List the few complaints that rose most, weighted by lost stars. Each adds reviews to those before."""
        scores = {
            Complaint(family, subject): rise * _PREFERENCE[family]
            for family, signal in self._complaints.items()
            for subject, rise, ratio in self._risen(signal)
            if ratio >= _LEAST_RATIO[family]
        }
        causes: list[Complaint] = []
        covered = self.rows[:0]
        for complaint in sorted(scores, key=lambda each: -scores[each])[:_MOST_CANDIDATES]:
            if causes and scores[complaint] < _LEAST_CAUSE_SHARE * scores[causes[0]]:
                break
            rows = np.intersect1d(self.making(complaint), self.after)
            if np.isin(rows, covered).mean() < 0.7 and self.is_real(complaint):
                causes.append(complaint)
                covered = np.union1d(covered, rows)
        return causes[:_MOST_CAUSES]

    def new_words(self) -> list[str]:
        """List the few words of complaint that are most clearly new, whatever their topics."""
        risen = sorted(self._risen(self._complaints[WORD]), key=lambda each: -each[2])[:_MOST_CANDIDATES]
        words = (Complaint(WORD, subject) for subject, _, ratio in risen if ratio >= _NEW_WORD_RATIO)
        return [self.spelled(word) for word in islice(filter(self.is_real, words), _NEW_WORDS)]

    def topic_of(self, complaint: Complaint) -> str | None:
        """Name a complaint's topic. A word has the one that most of its uses are on, if it is typical of it."""
        reader, topic = self._store.reader, complaint.subject
        if complaint.family == WORD:
            topics = self._evidence([complaint])[0]["topic"]
            topic = int(np.bincount(topics + 1, minlength=1).argmax()) - 1
            if topic < 0 or np.mean(topics == topic) < 2 / 3:
                return None
        return reader.topics[topic]

    def spelled(self, complaint: Complaint) -> str:
        """Give a word's commonest form in these reviews."""
        words, _ = self._words
        return self._store.splitter.words[
            np.bincount(words[self._store.stems[words] == complaint.subject]).argmax()
        ]

    def show(self, complaints: list[Complaint]) -> tuple[list[str], list[str]]:
        """Give the words and some quotations that show complaints since the day. With none, any will do."""
        records, rows = self._evidence(complaints)
        groups = OpinionGroups(self._store, records, rows, np.array([0, len(rows)]))
        listed, overlaps = groups.words()
        own = [self.spelled(complaint) for complaint in complaints if complaint.family == WORD]
        words = [word for word in listed[0] if self._can_name(word)]
        latest = self.after[np.isin(self.after, rows)][-_LATEST:]
        fit = (
            (0.2 + overlaps) * self.signals.opinions(rows).quotable * np.where(np.isin(rows, latest), 1, 0.1)
        )
        fit *= np.where(records["sentiment"] < 0, 1, 0.1)
        places = []
        for turn in range(MOST_QUOTES):
            # Each complaint gets its turn.
            wanted = self._on(complaints[turn % len(complaints)], records) if complaints else True
            (place,) = groups.typical(fit * np.where(wanted, 1, 0.01), self.signals.reviews)
            if place >= 0:
                places.append(place)
                fit[rows == rows[place]] = 0
        chosen = groups._replace(records=self._whole(records[places]), rows=rows[places])
        quotes = chosen.quotes(np.arange(len(places)), self.signals.reviews)
        return list(dict.fromkeys(own + words))[:MOST_WORDS], list(dict.fromkeys(quotes))

    @cached_property
    def gifted(self) -> np.ndarray:
        """Give the gifted reviews."""
        return self.rows[self.signals.is_gifted(self.rows)]

    def _names_fault(self, word: Complaint) -> bool:
        """Say whether a word is mostly critical here, is far commoner than elsewhere, and is no name."""
        uses, store = self._on(word), self._store
        records, rows = (column[uses & self._is_later] for column in self._clauses)
        is_critical, is_negative = self.signals.is_critical(records, rows), records["sentiment"] <= -CLEAR
        # A bad review's plain remarks hold names too, so they count for half.
        if not is_critical.all() and (is_critical.mean() + is_negative.mean()) / 2 < _LEAST_CRITICAL_USES:
            return False
        counts = store.reader.words.counts
        elsewhere = counts[store.stems[: len(counts)] == word.subject].sum() - uses.sum()
        expected = elsewhere / max(counts.sum(), 1) * self._clauses[0]["length"][self._is_later].sum()
        is_own = len(rows) >= _LEAST_LIFT * expected
        return is_own and word.subject not in self._name_stems and not self._is_capitalised(word, rows)

    def _can_name(self, word: str) -> bool:
        """A phrase can name a fault, and so can a telling word that is not in the item's name."""
        if (number := self._store.splitter.numbers.get(word)) is None:
            return True
        return self.signals.is_telling[number] and self._store.stems[number] not in self._name_stems

    def _risen(self, signal: Signal) -> Iterator[tuple[int, float, float]]:
        """Yield each subject that rose in two or more reviews, with its rise and its log likelihood ratio."""
        size = len(signal.weights)
        subjects, rows = np.divmod(np.unique(signal.subjects.astype(np.int64) * size + signal.marked), size)
        subjects, places = np.unique(subjects, return_inverse=True)
        is_later, weights = self.signals.reviews.days[rows] >= self.day, signal.weights[rows]
        count, early, late, squares = (
            np.bincount(places, terms)
            for terms in (is_later, weights * ~is_later, weights * is_later, weights**2)
        )
        before, after = len(self.before), len(self.after)
        rises = late / after - early / before
        for at in np.flatnonzero((count >= 2) & (rises >= _LEAST_CAUSE_RISE)):
            yield int(subjects[at]), rises[at], log_ratio(early[at], before, late[at], after, squares[at])

    def _whole(self, records: np.ndarray) -> np.ndarray:
        """Widen opinions that were cut at a comma or an "and" to their clauses, which read better alone."""
        every = self._clauses[0]
        firsts = np.flatnonzero(every["opener"] >= CLAUSE)
        lasts, records = np.append(firsts[1:], len(every)) - 1, records.copy()
        for record in records:
            clause = firsts.searchsorted(np.argmax(every["first"] == record["first"]), "right") - 1
            start, end = every["start"][firsts[clause]], every["end"][lasts[clause]]
            if start <= record["start"] and record["end"] <= end <= start + _MOST_CHARACTERS:
                record["start"], record["end"] = start, end
        return records

    def _evidence(self, complaints: list[Complaint]) -> tuple[np.ndarray, np.ndarray]:
        """Give the clauses since the day that make some complaints, or any, and their reviews."""
        records, rows = self._clauses
        chosen = self.signals.is_critical(records, rows) & self._is_later
        if complaints:
            chosen &= np.any([self._on(complaint) for complaint in complaints], axis=0)
        return records[chosen], rows[chosen]

    def _on(self, complaint: Complaint, records: np.ndarray | None = None) -> np.ndarray:
        """Flag those of some clauses, or of all, that are on a topic or hold a word."""
        words, clauses = self._words if records is None else words_in(self._store, records)
        records = self._clauses[0] if records is None else records
        if complaint.family == TOPIC:
            return records["topic"] == complaint.subject
        return np.bincount(clauses[self._store.stems[words] == complaint.subject], minlength=len(records)) > 0

    def _is_capitalised(self, complaint: Complaint, rows: np.ndarray) -> bool:
        """Say whether a word is often written as a name inside a sentence."""
        word = self.spelled(complaint)
        texts = self.signals.reviews.documents(np.unique(rows)[-_LATEST:])
        as_name = texts.str.contains(rf"\b[a-z]+,? (?:[A-Z]\w* )?{pl.escape_regex(word.capitalize())}\b")
        # German writes every noun so.
        is_english = texts.str.contains(r"\b(?:the|and)\b")
        return word != word.capitalize() and bool((as_name & is_english).to_numpy().mean() >= 0.3)

    @cached_property
    def _name_stems(self) -> set[int]:
        reviews = self.signals.reviews
        items = np.unique(reviews.ids["item"].codes[self.rows])
        stems = name_stems(reviews, items[0]) if len(items) == 1 else set()
        return {self._store.stem_numbers.get(stem, -1) for stem in stems}

    @cached_property
    def _complaints(self) -> dict[int, Signal]:
        return self.signals.complaints(self.rows)

    @cached_property
    def _clauses(self) -> tuple[np.ndarray, np.ndarray]:
        records, owners = self.signals.opinions(self.rows).records()
        return records, self.rows[owners]

    @cached_property
    def _is_later(self) -> np.ndarray:
        """Flag the clauses from the day on."""
        return self.signals.reviews.days[self._clauses[1]] >= self.day

    @cached_property
    def _words(self) -> tuple[np.ndarray, np.ndarray]:
        return words_in(self._store, self._clauses[0])

    @property
    def _store(self) -> OpinionStore:
        return self.signals.store
