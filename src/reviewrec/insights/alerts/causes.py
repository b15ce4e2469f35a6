"""This module finds the complaints that account for a drop, and tells a real complaint from a look-alike."""

from __future__ import annotations

from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.features.opinions.costs import CLEAR
from reviewrec.insights.alerts.change_points import log_ratio
from reviewrec.insights.alerts.comparison import Comparison
from reviewrec.insights.alerts.evidence import Evidence
from reviewrec.insights.alerts.signals import TOPIC, WORD, Complaint, is_on

_MOST_CAUSES, _MOST_CANDIDATES, _LEAST_RISE, _LEAST_OF_LEADING, _MOST_COVERED = 3, 12, 0.05, 0.35, 0.7
# There are many more words than topics, so one stands out further by chance. It also says less.
_LEAST_RATIO, _PREFERENCE = {TOPIC: 1.0, WORD: 4.5}, {TOPIC: 1.0, WORD: 0.6}
_NEW_WORDS, _NEW_WORD_RATIO = 2, 3.0
_LEAST_GROWTH, _LEAST_CRITICAL, _LEAST_LIFT, _LEAST_GROUP_LIFT, _AS_NAME = 1.5, 0.55, 4.0, 2.5, 0.3


class _Risen(NamedTuple):
    complaint: Complaint
    rise: float
    log_ratio: float


class Causes:
    """This ranks the complaints that rose at a drop's day, each weighted by the stars that went with it."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison

    def leading(self) -> list[Complaint]:
        """List the few that rose most. Each adds reviews to those before it."""
        comparison, causes = self._comparison, list[Complaint]()
        scores = {
            complaint: rise * _PREFERENCE[complaint.family]
            for complaint, rise, ratio in self._risen
            if ratio >= _LEAST_RATIO[complaint.family]
        }
        covered = np.zeros(len(comparison.after), dtype=bool)
        for complaint in sorted(scores, key=lambda each: -scores[each])[:_MOST_CANDIDATES]:
            if len(causes) == _MOST_CAUSES or (
                causes and scores[complaint] < _LEAST_OF_LEADING * scores[causes[0]]
            ):
                break
            making = comparison.signals.making(complaint)[comparison.after]
            if covered[making].mean() < _MOST_COVERED and is_real(comparison, complaint):
                causes.append(complaint)
                covered |= making
        return causes

    def new_words(self) -> list[str]:
        """List the words of complaint that are most clearly new, whatever their topics."""
        risen = [
            each
            for each in self._risen
            if each.complaint.family == WORD and each.log_ratio >= _NEW_WORD_RATIO
        ]
        best = sorted(risen, key=lambda each: -each.log_ratio)[: 2 * _NEW_WORDS]
        real = (each.complaint for each in best if is_real(self._comparison, each.complaint))
        return [Evidence(self._comparison, word).word for word in islice(real, _NEW_WORDS)]

    @cached_property
    def _risen(self) -> list[_Risen]:
        """List the complaints that rose in two or more reviews."""
        sample, risen = self._comparison.sample, []
        signals, before, after = sample.signals, len(sample.before), len(sample.after)
        for family, signal in signals.complaints(sample.rows).items():
            subjects, places = np.unique(signal.subjects, return_inverse=True)
            is_later, weights = (
                signals.reviews.days[signal.marked] >= sample.day,
                signal.weights[signal.marked],
            )
            count, early, late, squares = (
                np.bincount(places, terms)
                for terms in (is_later, weights * ~is_later, weights * is_later, weights**2)
            )
            rises = late / after - early / before
            for at in np.flatnonzero((count >= 2) & (rises >= _LEAST_RISE)):
                ratio = log_ratio(early[at], before, late[at], after, squares[at])
                risen.append(_Risen(Complaint(family, int(subjects[at])), rises[at], ratio))
        return risen


def is_real(comparison: Comparison, complaint: Complaint) -> bool:
    """Rule out a rise that longer reviews explain, and a word that names no fault."""
    signals = comparison.signals
    shorter, longer = (signals.lengths[side].mean() for side in (comparison.before, comparison.after))
    before, after = comparison.shares(signals.making(complaint))
    if after < _LEAST_GROWTH * before * max(longer / max(shorter, 0.1), 1):
        return False
    return complaint.family == TOPIC or (
        complaint.subject not in comparison.name_stems
        and _is_used_in_blame(comparison.sample, complaint)
        and not _is_written_as_name(comparison, complaint)
    )


def _is_used_in_blame(sample: Comparison, word: Complaint) -> bool:
    """Say whether a word is now mostly critical, and far commoner than usual in clauses of any kind."""
    signals, store = sample.signals, sample.signals.store
    records, rows = signals.clauses(sample.rows)
    uses, is_later = is_on(store, records, word), signals.reviews.days[rows] >= sample.day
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
        # One item's past is too short to tell an everyday word. The counts from training do not move.
        counts = store.reader.words.counts
        elsewhere = counts[store.stems[: len(counts)] == word.subject].sum() - uses.sum()
        usual = _LEAST_LIFT * elsewhere / max(counts.sum(), 1)
    return bool(own.sum() >= usual * records["length"][is_later].sum())


def _is_written_as_name(comparison: Comparison, word: Complaint) -> bool:
    """Say whether a word often has a capital inside an English sentence. In German, every noun has."""
    evidence = Evidence(comparison, word)
    texts, name = comparison.signals.reviews.documents(evidence.rows), evidence.word.capitalize()
    as_name = texts.str.contains(rf"(?-u)[a-z],? (?:[A-Z]\w* )?(?u:{pl.escape_regex(name)})\b")
    return name != evidence.word and bool(
        (as_name & texts.str.contains(" the | and ")).to_numpy().mean() >= _AS_NAME
    )
