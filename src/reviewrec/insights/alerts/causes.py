"""This module finds the complaints that account for a drop, and tells a real complaint from a look-alike."""

from __future__ import annotations

import re
from functools import cached_property
from itertools import islice

import numpy as np
from scipy.sparse import csr_array

from reviewrec.data.ragged import offsets_of
from reviewrec.features.opinions.costs import CLEAR
from reviewrec.insights.alerts.change_points import LEAST_MARKS, Signal
from reviewrec.insights.alerts.comparison import Comparison
from reviewrec.insights.alerts.evidence import Evidence
from reviewrec.insights.alerts.likelihood import count_ratio
from reviewrec.insights.alerts.signals import SYNONYMS, TOPIC, WORD, Complaint

_MOST_CAUSES, _MOST_CANDIDATES, _LEAST_RISE, _LEAST_OF_LEADING, _MOST_COVERED = 3, 12, 0.05, 0.3, 0.7
_PLAIN_RISE_WEIGHT, _LEAST_SCORE, _CLEAR_SCORE = 0.5, 0.8, 3.0
_WORD_HANDICAP = 5.0  # there are many more words than topics, so one stands out further by chance
_MILDEST, _MOST_TEXTS = -0.1, 20
_SHOP_WORDS, _NEW_WORDS, _LEAST_WORD_SCORE = 2_000, 3, -2.0
_LEAST_GROWTH, _LEAST_CRITICAL, _LEAST_LIFT, _LEAST_GROUP_LIFT, _AS_NAME = 1.5, 0.55, 4.0, 2.5, 0.3
_INSIDE_SENTENCE = re.compile(r"[a-z],? (?:[A-Z]\w* )?$")


class Causes:
    """This ranks the complaints that rose at a drop's day.

    Every complaint gets commoner when the stars fall, so one counts mostly by its share of all complaints.
    """

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison

    def leading(self) -> list[Complaint]:
        """List the few that rose most. Each adds reviews to those before it, and has words in common."""
        comparison, causes = self._comparison, list[Complaint]()
        covered, least = set[int](), _LEAST_SCORE
        for score, complaint in self._ranked[:_MOST_CANDIDATES]:
            if len(causes) == _MOST_CAUSES or score < least:
                break
            cause = self._widened(complaint)
            making = set(comparison.making(cause)[1].tolist())
            is_new = len(covered & making) < _MOST_COVERED * len(making)
            is_new &= len(making) >= LEAST_MARKS or (cause.family == TOPIC and not causes)
            if is_new and is_real(comparison, cause) and Evidence.of(comparison, cause).words:
                causes.append(cause)
                covered |= making
                least = max(least, min(_LEAST_OF_LEADING * score, _CLEAR_SCORE))
        return causes

    def commonest(self) -> Complaint | None:
        """Give the topic that is most complained of since the day, if two reviews share one."""
        signal = self._signals[TOPIC]
        counts = self._late_counts(signal)
        return Complaint(TOPIC, int(counts.argmax())) if counts.max(initial=0) >= 2 else None

    @cached_property
    def _signals(self) -> dict[int, Signal]:
        signals = self._comparison.signals
        found = signals.complaints(self._comparison.sample.rows)
        words, size = found[WORD], (len(found[WORD].bounds) - 1, len(signals.reviews))
        marks = signals.synonyms @ csr_array(
            (np.ones(len(words.marked), bool), words.marked, words.bounds), size
        )
        return found | {SYNONYMS: words._replace(marked=marks.indices, bounds=marks.indptr)}

    def _late_counts(self, signal: Signal) -> np.ndarray:
        is_late = self._comparison.signals.reviews.days[signal.marked] >= self._comparison.day
        return np.diff(offsets_of(is_late)[signal.bounds])

    def _widened(self, complaint: Complaint) -> Complaint:
        """Give a word's topic in its place, if that rose too, as a topic says more."""
        if complaint.family == TOPIC:
            return complaint
        topic = Complaint(TOPIC, Evidence.of(self._comparison, complaint).topic_number)
        rose = any(each == topic and score >= _LEAST_SCORE for score, each in self._ranked)
        return topic if rose else complaint

    def new_words(self) -> list[str]:
        """List the words of complaint that are most clearly new, whatever their topics."""
        best = [each for score, each in self._ranked if each.family != TOPIC and score >= _LEAST_WORD_SCORE]
        real = (word for word in best[: 2 * _NEW_WORDS] if is_real(self._comparison, word))
        return [Evidence.of(self._comparison, word).word for word in islice(real, _NEW_WORDS)]

    @cached_property
    def _ranked(self) -> list[tuple[float, Complaint]]:
        """Score the complaints that rose in two or more reviews, the highest first."""
        sample, scored = self._comparison.sample, []
        signals, sizes = sample.signals, (len(sample.before), len(sample.after))
        for family, signal in self._signals.items():
            assert signal.exposure is not None
            late = self._late_counts(signal)
            early, rises = np.diff(signal.bounds) - late, late / sizes[1]
            before, after = signal.exposure[sample.before].sum(), signal.exposure[sample.after].sum()
            rose, counts = (late >= 2) & (rises - early / sizes[0] >= _LEAST_RISE), signals.stem_counts
            if family == SYNONYMS:
                alone, counts = self._late_counts(self._signals[WORD]), signals.synonyms @ counts
                rose &= (alone > 0) & (late > alone) & (late >= LEAST_MARKS)
            for at in np.flatnonzero(rose).tolist():
                score = _PLAIN_RISE_WEIGHT * _rise_ratio(early[at], sizes[0], late[at], sizes[1])
                if family == TOPIC:
                    score += _rise_ratio(early[at], before, late[at], after)
                else:
                    # An item's past is too short to tell a rare word from an everyday one. The shop's helps.
                    usual = early[at] + _SHOP_WORDS * counts[at] / signals.telling_total
                    score += _rise_ratio(usual, before + _SHOP_WORDS, late[at], after) - _WORD_HANDICAP
                scored.append((score, Complaint(family, at)))
        return sorted(scored, reverse=True)


def _rise_ratio(early: float, before: float, late: float, after: float) -> float:
    is_rise = late * before > early * after
    return count_ratio(float(early), float(before), float(late), float(after)) if is_rise else 0.0


def is_real(comparison: Comparison, complaint: Complaint) -> bool:
    """Rule out what longer reviews explain, plain remarks on a topic, and a word that names no fault."""
    sample = comparison.sample
    shorter, longer = (sample.signals.lengths[side].mean() for side in (sample.before, sample.after))
    before, after = comparison.shares(complaint)
    if after < _LEAST_GROWTH * before * max(longer / max(shorter, 0.1), 1):
        return False
    if complaint.family == TOPIC:
        return Evidence.of(comparison, complaint).net_sentiment <= _MILDEST
    return (
        comparison.name_stems.isdisjoint(sample.signals.subjects_of(complaint).tolist())
        and _is_used_in_blame(sample, complaint)
        and not _is_written_as_name(comparison, complaint)
    )


def _is_used_in_blame(sample: Comparison, word: Complaint) -> bool:
    """Say whether a word is now mostly critical, and far commoner than usual in clauses of any kind."""
    signals = sample.signals
    records, rows = signals.clauses(sample.rows)
    uses, is_later = signals.is_on(records, word), signals.reviews.days[rows] >= sample.day
    own = uses & is_later
    is_critical, is_negative = (
        signals.is_critical(records[own], rows[own]),
        records["sentiment"][own] <= -CLEAR,
    )
    # A bad review's plain remarks hold names too, so they count for half.
    if not is_critical.all() and (is_critical.mean() + is_negative.mean()) / 2 < _LEAST_CRITICAL:
        return False
    if sample.item is None:
        usual = _LEAST_GROUP_LIFT * np.sum(uses & ~is_later) / max(records["length"][~is_later].sum(), 1)
    else:
        # One item's past is too short to tell an everyday word.
        elsewhere = signals.stem_counts[signals.subjects_of(word)].sum() - uses.sum()
        usual = _LEAST_LIFT * elsewhere / signals.word_total
    return bool(own.sum() >= usual * records["length"][is_later].sum())


def _is_written_as_name(comparison: Comparison, word: Complaint) -> bool:
    """Say whether a word often has a capital inside an English sentence. In German, every noun has."""
    evidence = Evidence.of(comparison, word)
    if (name := evidence.word.capitalize()) == evidence.word:
        return False
    texts = comparison.signals.reviews.documents(evidence.rows[-_MOST_TEXTS:]).to_list()
    as_name = sum(
        any(_INSIDE_SENTENCE.search(before[-40:]) for before in text.split(name)[:-1])
        for text in texts
        if " the " in text or " and " in text
    )
    return as_name >= _AS_NAME * len(texts)
