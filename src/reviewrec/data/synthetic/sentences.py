"""This module expands the templates into every possible sentence, in groups that a review draws from."""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np
import polars as pl

from reviewrec.data.synthetic import phrases

SENTIMENT_LEVELS = range(5)
NEUTRAL = 2
# A prime above any group's size: stepping by it visits a whole group before repeating a sentence.
_STRIDE = 1_000_003


class Sentences:
    """This table holds the sentences, and each group's number, by aspect and sentiment where those apply."""

    def __init__(self) -> None:
        self._groups: list[Sequence[str]] = []
        aspects = phrases.ASPECTS.values()
        self.opinion = np.array(
            [[self._add(_opinions(a, sentiment)) for sentiment in SENTIMENT_LEVELS] for a in aspects]
        )
        self.finding = np.array(
            [[self._add(_findings(a, sentiment)) for sentiment in SENTIMENT_LEVELS] for a in aspects]
        )
        self.title = np.array([self._add(titles) for titles in phrases.TITLES])
        self.closing = np.array([self._add(closings) for closings in phrases.CLOSINGS])
        self.opening = self._add(phrases.OPENINGS)
        self.remark = self._add(phrases.REMARKS)
        self.old_complaint = self._add(phrases.OLD_COMPLAINTS)
        self.new_complaint = self._add(phrases.NEW_COMPLAINTS)

        self._texts = pl.Series([text for group in self._groups for text in group])
        self._sizes = np.array([len(group) for group in self._groups])
        self._starts = self._sizes.cumsum() - self._sizes
        self.mean_words = float(self._texts.str.count_matches(" ").to_numpy().mean() + 1)

    def pick(self, groups: np.ndarray, counters: np.ndarray) -> pl.Series:
        """Pick one sentence from each group, with its blanks unfilled.

        Consecutive ``counters`` give different ones.
        """
        return self._texts.gather(self._starts[groups] + counters * _STRIDE % self._sizes[groups])

    def _add(self, texts: Sequence[str]) -> int:
        self._groups.append(texts)
        return len(self._groups) - 1


@cache
def all_sentences() -> Sentences:
    """Return the table of sentences, which is built once."""
    return Sentences()


def adjectives(aspect: phrases.Aspect, sentiment: int) -> list[str]:
    """List an aspect's adjectives for one sentiment level."""
    return aspect.adjectives[sentiment].split(", ")


def _opinions(aspect: phrases.Aspect, sentiment: int) -> list[str]:
    parts = product(
        phrases.OPINION_ENDINGS[sentiment], adjectives(aspect, sentiment), aspect.subjects, phrases.OPINIONS
    )
    return [
        template.format(subject=subject, adjective=adjective, aside=aside)
        for aside, adjective, subject, template in parts
    ]


def _findings(aspect: phrases.Aspect, sentiment: int) -> list[str]:
    parts = product(
        phrases.PERIODS, aspect.faults if sentiment < NEUTRAL else aspect.merits, phrases.FINDINGS
    )
    return [template.format(period=period, finding=finding) for period, finding, template in parts]
