"""This module shows a complaint by the clauses that make it: their topic, their words and quotations."""

from __future__ import annotations

from collections import Counter
from functools import cached_property

import numpy as np
import polars as pl

from reviewrec.features.opinions.costs import CLEAR
from reviewrec.features.opinions.evidence import OpinionGroups
from reviewrec.features.opinions.ngrams import NEGATION_SCOPE
from reviewrec.insights.alerts.change_points import LEAST_MARKS
from reviewrec.insights.alerts.comparison import Comparison
from reviewrec.insights.alerts.period import QUARTER
from reviewrec.insights.alerts.signals import STARS, TOPIC, WORD, Complaint
from reviewrec.text.clauses import CLAUSE

MOST_WORDS = 5
_MOST_REVIEWS, _MOST_CHARACTERS, _MOSTLY = 100, 240, 2 / 3
_LEAST_LIFT, _COMMON, _LEAST_BLAMING = 4.0, 0.1, 2
_OLD_FIT = 0.25  # as a recent quotation also shows that the fault goes on
_BLAME = -1.2  # a word's sentiment, below that of faint praise such as "OK" and "average"


class Evidence:
    """This holds the clauses that make a complaint, in the latest reviews since a change.

    For lost stars, they are all the critical ones.
    """

    def __init__(self, comparison: Comparison, complaint: Complaint) -> None:
        signals = comparison.signals
        self._comparison, self._complaint, self._store = comparison, complaint, signals.store
        self.rows = comparison.making(complaint)[1][-_MOST_REVIEWS:]
        self._clauses, rows = signals.clauses(self.rows)
        chosen = signals.is_critical(self._clauses, rows)
        if complaint.family != STARS:
            chosen &= signals.is_on(self._clauses, complaint)
        self._places = np.flatnonzero(chosen)
        self._group = OpinionGroups(
            self._store, self._clauses[chosen], rows[chosen], np.array([0, chosen.sum()])
        )

    @classmethod
    def of(cls, comparison: Comparison, complaint: Complaint) -> Evidence:
        """Give the evidence, which the comparison keeps."""
        if complaint not in comparison.evidence:
            comparison.evidence[complaint] = cls(comparison, complaint)
        return comparison.evidence[complaint]

    @property
    def topic_number(self) -> int:
        """Give the topic, or -1. A word has the one that it is mostly used on, if any."""
        topics = self._group.records["topic"]
        topic = int(np.bincount(topics + 1, minlength=1).argmax()) - 1
        return topic if topic >= 0 and np.mean(topics == topic) >= _MOSTLY else -1

    @property
    def topic(self) -> str | None:
        """Name the topic."""
        return self._store.reader.topics[self.topic_number] if self.topic_number >= 0 else None

    @property
    def net_sentiment(self) -> float:
        """Give the mean sentiment of all that its reviews say on the subject, praise included."""
        is_on = self._comparison.signals.is_on(self._clauses, self._complaint)
        return float(self._clauses["sentiment"][is_on].mean())

    @property
    def is_outright(self) -> bool:
        """Say whether several of its reviews, and most of them, are clearly negative on the subject."""
        count = len(set(self._group.rows[self._group.records["sentiment"] <= -CLEAR].tolist()))
        return count >= max(LEAST_MARKS, _MOSTLY * len(self.rows))

    @property
    def word(self) -> str:
        """Give the commonest form of a complaint that is a word."""
        return self._own_words[0]

    @cached_property
    def _own_words(self) -> list[str]:
        """List the commonest form of each of the complaint's stems, the commonest first."""
        (words, _), stems, forms = self._uses, self._store.stems, dict[int, str]()
        own = words[np.isin(stems[words], self._comparison.signals.subjects_of(self._complaint))]
        for word, _ in Counter(own.tolist()).most_common():
            forms.setdefault(stems[word], self._store.splitter.words[word])
        return list(forms.values())

    @property
    def name(self) -> str:
        """Name the complaint, for a sentence."""
        return str(self.topic).lower() if self._complaint.family == TOPIC else f'"{self.word}"'

    @cached_property
    def words(self) -> list[str]:
        """List the most telling words, without the item's own name."""
        own = self._own_words if self._complaint.family >= WORD else []
        return list(dict.fromkeys([*own, *filter(self._can_name, self._ranked[0][0])]))[:MOST_WORDS]

    def quotes(self, count: int, needs_blame: bool = True) -> list[str]:
        """Quote the clauses that show it best, each from another review and each different.

        A clause's sentiment may come from its context, so its own words must be negative too, and hold a word
        of blame if it ``needs_blame``. One with none of the ``words`` is quoted only for want of any other.
        """
        signals, (_, records, rows, _) = self._comparison.signals, self._group
        (ids, clauses), listed = self._uses, [self._stem_of(word) for word in self.words]
        has_word = np.bincount(clauses, np.isin(self._store.stems[ids], listed), len(records)) > 0
        fit = (0.2 + self._ranked[1]) * signals.quotable[rows] * self._is_negative(needs_blame)
        days = signals.reviews.days
        fit *= np.where(days[rows] > days[self._comparison.rows[-1]] - QUARTER, 1, _OLD_FIT)
        fit, count = (fit * has_word, count) if fit @ has_word else (fit, 1)
        places = []
        for _ in range(count):
            if (place := self._group.typical(fit, signals.reviews)[0]) >= 0:
                places.append(place)
                # Clauses with the very same sentiment have the same words.
                fit[(rows == rows[place]) | (records["sentiment"] == records["sentiment"][place])] = 0
        chosen = self._group._replace(records=self._whole(self._places[places]), rows=rows[places])
        return chosen.quotes(np.arange(len(places)), signals.reviews).to_list()

    @property
    def is_blamed(self) -> bool:
        """Say whether at least two reviews make it in words that are negative in themselves."""
        return len(set(self._group.rows[self._is_negative(needs_blame=False)].tolist())) >= _LEAST_BLAMING

    def _is_negative(self, needs_blame: bool) -> np.ndarray:
        records, (_, clauses), signed = self._group.records, self._uses, self._word_sentiments
        flags = (records["sentiment"] <= -CLEAR) & (np.bincount(clauses, signed, len(records)) < 0)
        return flags & (np.bincount(clauses, signed <= _BLAME, len(records)) > 0) if needs_blame else flags

    @cached_property
    def _word_sentiments(self) -> np.ndarray:
        """Give the sentiment of each word of the clauses, as it stands: plain or negated."""
        (ids, clauses), reader = self._uses, self._store.reader
        known, places = ids * (ids < len(reader.ngrams.is_negation)), np.arange(len(ids))
        negation = np.maximum.accumulate(np.where(reader.ngrams.is_negation[known], places, -1))
        is_negated = (negation >= 0) & (clauses[negation] == clauses) & (places - negation <= NEGATION_SCOPE)
        return reader.outspoken[(is_negated & (places > negation)).astype(int), known]

    @cached_property
    def _ranked(self) -> tuple[pl.Series, np.ndarray]:
        return self._group.words()

    @cached_property
    def _uses(self) -> tuple[np.ndarray, np.ndarray]:
        return self._store.words_in(self._group.records)

    def _stem_of(self, term: str) -> int:
        """Give the stem of a word, or of a phrase's last word, or else -1."""
        number = self._store.splitter.numbers.get(term.split()[-1])
        return -1 if number is None else int(self._store.stems[number])

    def _can_name(self, word: str) -> bool:
        """Rule out the item's own name, a verdict, and a word that the whole shop uses nearly as often."""
        if (number := self._store.splitter.numbers.get(word)) is None:
            return True  # a phrase
        signals, stem = self._comparison.signals, self._store.stems[number]
        usual = signals.stem_counts[stem] / signals.word_total
        stands_out = np.mean(self._store.stems[self._uses[0]] == stem) >= min(_LEAST_LIFT * usual, _COMMON)
        return stands_out and signals.telling_stems[number] >= 0 and stem not in self._comparison.name_stems

    def _whole(self, places: np.ndarray) -> np.ndarray:
        """Widen opinions that were cut at a comma or an "and" to their clauses, which read better alone."""
        records, firsts = self._clauses[places], np.flatnonzero(self._clauses["opener"] >= CLAUSE)
        bounds, clauses = np.r_[0, firsts, len(self._clauses)], firsts.searchsorted(places, "right")
        start, end = self._clauses["start"][bounds[clauses]], self._clauses["end"][bounds[clauses + 1] - 1]
        fits = (start <= records["start"]) & (records["end"] <= end) & (end - start <= _MOST_CHARACTERS)
        records["start"][fits], records["end"][fits] = start[fits], end[fits]
        return records
