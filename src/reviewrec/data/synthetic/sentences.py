"""Every sentence that the phrases can make, in groups that a review draws from."""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np
import polars as pl

from reviewrec.data.synthetic import phrases

MOODS = range(5)
NEUTRAL = 2
# A prime above any group's size: stepping by it visits a whole group before repeating a sentence.
_STRIDE = 1_000_003


class Sentences:
    """The sentences, and the number of each group, by aspect and mood where those apply."""

    def __init__(self) -> None:
        self._groups: list[Sequence[str]] = []
        aspects = phrases.ASPECTS.values()
        self.opinion = np.array([[self._add(_opinions(a, mood)) for mood in MOODS] for a in aspects])
        self.finding = np.array([[self._add(_findings(a, mood)) for mood in MOODS] for a in aspects])
        self.title = np.array([self._add(titles) for titles in phrases.TITLES])
        self.verdict = np.array([self._add(verdicts) for verdicts in phrases.VERDICTS])
        self.opening = self._add(phrases.OPENINGS)
        self.remark = self._add(phrases.REMARKS)
        self.old_complaint = self._add(phrases.OLD_COMPLAINTS)
        self.new_complaint = self._add(phrases.NEW_COMPLAINTS)

        self._texts = pl.Series([text for group in self._groups for text in group])
        self._sizes = np.array([len(group) for group in self._groups])
        self._starts = self._sizes.cumsum() - self._sizes
        self.mean_words = float(self._texts.str.count_matches(" ").to_numpy().mean() + 1)

    def pick(self, groups: np.ndarray, turns: np.ndarray) -> pl.Series:
        """One sentence from each group, with its blanks unfilled. Consecutive turns give different ones."""
        return self._texts.gather(self._starts[groups] + turns * _STRIDE % self._sizes[groups])

    def _add(self, texts: Sequence[str]) -> int:
        self._groups.append(texts)
        return len(self._groups) - 1


@cache
def all_sentences() -> Sentences:
    return Sentences()


def adjectives(aspect: phrases.Aspect, mood: int) -> list[str]:
    return aspect.adjectives[mood].split(", ")


def _opinions(aspect: phrases.Aspect, mood: int) -> list[str]:
    parts = product(
        phrases.OPINION_ENDINGS[mood], adjectives(aspect, mood), aspect.subjects, phrases.OPINIONS
    )
    return [
        frame.format(subject=subject, adjective=adjective, aside=aside)
        for aside, adjective, subject, frame in parts
    ]


def _findings(aspect: phrases.Aspect, mood: int) -> list[str]:
    parts = product(phrases.PERIODS, aspect.faults if mood < NEUTRAL else aspect.merits, phrases.FINDINGS)
    return [frame.format(period=period, finding=finding) for period, finding, frame in parts]
