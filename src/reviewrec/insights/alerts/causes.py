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

_MOST_CAUSES, _MOST_CANDIDATES, _LEAST_OF_LEADING, _MOST_COVERED = 3, 12, 0.3, 0.7
_LEAST_RISE = {TOPIC: 0.05, WORD: 0.1, SYNONYMS: 0.1}  # among so many words, a few always rise a little
_PLAIN_RISE_WEIGHT, _LEAST_SCORE, _CLEAR_SCORE = 0.5, 0.8, 3.0
_WORD_HANDICAP = 5.0  # there are many more words than topics, so one stands out further by chance
_MILDEST, _MOST_TEXTS = -0.1, 20
_SHOP_WORDS, _NEW_WORDS, _LEAST_WORD_SCORE = 2_000, 3, -2.0
_LEAST_GROWTH, _LEAST_CRITICAL, _LEAST_LIFT, _LEAST_GROUP_LIFT, _AS_NAME = 1.5, 0.55, 4.0, 2.5, 0.3
_EVERYDAY_LIFT, _LEAST_OUTRIGHT = 6.0, 0.4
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
        return self._read(outright=False)

    @cached_property
    def _outright(self) -> dict[int, Signal]:
        return self._read(outright=True)

    def _read(self, outright: bool) -> dict[int, Signal]:
        signals = self._comparison.signals
        found = signals.complaints(self._comparison.sample.rows, outright)
        words = found[WORD]
        # A sparse product takes time in proportion to its columns, so only the marked reviews get one.
        rows, columns = np.unique(words.marked, return_inverse=True)
        size = len(words.bounds) - 1, len(rows)
        marks = signals.synonyms @ csr_array((np.ones(len(columns), bool), columns, words.bounds), size)
        return found | {SYNONYMS: words._replace(marked=rows[marks.indices], bounds=marks.indptr)}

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
        """Score the complaints that rose in two or more reviews, the highest first.

        A bad review's plain remarks may tell of a fault or of nothing, so a score is the higher of that
        with them and that without.
        """
        sample, scored = self._comparison.sample, list[tuple[float, Complaint]]()
        for family, signal in self._signals.items():
            late = self._late_counts(signal)
            rises = late / len(sample.after) - (np.diff(signal.bounds) - late) / len(sample.before)
            rose = (late >= 2) & (rises >= _LEAST_RISE[family])
            if family == SYNONYMS:
                alone = self._late_counts(self._signals[WORD])
                rose &= (alone > 0) & (late > alone) & (late >= LEAST_MARKS)
            subjects, outright = np.flatnonzero(rose), self._outright[family]
            scores = np.maximum(
                self._scores(family, signal, subjects), self._scores(family, outright, subjects)
            )
            scored += zip(scores.tolist(), (Complaint(family, at) for at in subjects.tolist()), strict=True)
        return sorted(scored, reverse=True)

    def _scores(self, family: int, signal: Signal, subjects: np.ndarray) -> np.ndarray:
        """Weigh some subjects' rise, as a share of the reviews and as a share of all complaints."""
        assert signal.exposure is not None
        sample, signals = self._comparison.sample, self._comparison.signals
        late = self._late_counts(signal)[subjects]
        early = np.diff(signal.bounds)[subjects] - late
        before, after = signal.exposure[sample.before].sum(), signal.exposure[sample.after].sum()
        plain = _PLAIN_RISE_WEIGHT * _rise_ratios(early, len(sample.before), late, len(sample.after))
        if family == TOPIC:
            return plain + _rise_ratios(early, before, late, after)
        # An item's past is too short to tell a rare word from an everyday one. The shop's helps.
        counts = signals.synonyms @ signals.stem_counts if family == SYNONYMS else signals.stem_counts
        usual = early + _SHOP_WORDS * counts[subjects] / signals.telling_total
        return plain + _rise_ratios(usual, before + _SHOP_WORDS, late, after) - _WORD_HANDICAP


def _rise_ratios(early: np.ndarray, before: float, late: np.ndarray, after: float) -> np.ndarray:
    pairs = zip(early.astype(float).tolist(), late.astype(float).tolist(), strict=True)
    ratios = [count_ratio(first, float(before), second, float(after)) for first, second in pairs]
    return np.where(late * before > early * after, ratios, 0.0)


def is_real(comparison: Comparison, complaint: Complaint) -> bool:
    """Rule out what longer reviews explain, plain remarks on a topic, and a word that names no fault."""
    sample = comparison.sample
    shorter, longer = (sample.signals.lengths[side].mean() for side in (sample.before, sample.after))
    before, after = comparison.shares(complaint)
    if after < _LEAST_GROWTH * before * max(longer / max(shorter, 0.1), 1):
        return False
    if complaint.family == TOPIC:
        evidence = Evidence.of(comparison, complaint)
        return evidence.net_sentiment <= _MILDEST or evidence.is_outright
    return (
        comparison.name_stems.isdisjoint(sample.signals.subjects_of(complaint).tolist())
        and (_is_used_in_blame(sample, complaint) or _stands_out_in_blame(sample, complaint))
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


def _stands_out_in_blame(sample: Comparison, word: Complaint) -> bool:
    """Say whether an everyday word, such as "water", now fills the outright complaints."""
    signals = sample.signals
    records, rows = signals.clauses(sample.after)
    is_negative = records["sentiment"] <= -CLEAR
    uses = signals.is_on(records, word)
    own = uses & is_negative
    usual = signals.stem_counts[signals.subjects_of(word)].sum() / signals.word_total
    least = max(_EVERYDAY_LIFT * usual * records["length"][is_negative].sum(), _LEAST_OUTRIGHT * uses.sum())
    return len(set(rows[own].tolist())) >= LEAST_MARKS and bool(own.sum() >= least)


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
