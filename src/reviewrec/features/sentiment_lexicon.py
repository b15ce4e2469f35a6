"""Which words go with good ratings, which with bad ones, and which tell a reader nothing."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from reviewrec.data.reviews import Reviews
from reviewrec.text.vocabulary import UNKNOWN_WORD, Vocabulary

_ENOUGH_REVIEWS = 8000
_FIRST_WORDS = 300
_WORDS = 4000
_PRIOR_MENTIONS = 40
_COMMONEST = 150
_SLIGHT = np.log(1.4)


@dataclass(frozen=True, eq=False)
class SentimentLexicon:
    """A companion of a model. It counts words, so it needs no list for any language.

    Attributes:
        leanings: log of how much more of good reviews than of bad ones each word makes up, shrunk to zero.
    """

    name: ClassVar[str] = "leanings"

    vocabulary: Vocabulary
    leanings: np.ndarray

    @classmethod
    def learn(cls, reviews: Reviews, seed: int) -> SentimentLexicon:
        rows = np.random.default_rng(seed).permutation(reviews.targets)[:_ENOUGH_REVIEWS]
        vocabulary, documents = Vocabulary.learn(reviews.documents(rows), _WORDS, _FIRST_WORDS, min_count=5)
        ratings = reviews.ratings[rows]
        good = np.repeat(ratings >= ratings.sum() / max(len(rows), 1), documents.lengths)
        praise, blame = (
            np.bincount(documents.ids[part], minlength=len(vocabulary)) * len(good) / max(part.sum(), 1)
            for part in (good, ~good)
        )
        leanings = np.log((praise + _PRIOR_MENTIONS) / (blame + _PRIOR_MENTIONS))
        leanings[UNKNOWN_WORD] = 0
        return cls(vocabulary, leanings)

    def is_plain(self, word: str) -> bool:
        """Whether a word is very common and leans neither way: "the", or a film shop's "movie"."""
        number = self.vocabulary.numbers.get(word, UNKNOWN_WORD)
        return UNKNOWN_WORD < number <= _COMMONEST and abs(self.leanings[number]) < _SLIGHT

    def warmth(self, texts: pl.Series) -> np.ndarray:
        """How much each text sounds like a good review."""
        documents = self.vocabulary.encode(texts)
        owners = np.repeat(np.arange(len(texts)), documents.lengths)
        return np.bincount(owners, self.leanings[documents.ids], len(texts)) / np.sqrt(documents.lengths + 10)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"vocabulary": self.vocabulary.to_array(), "leanings": self.leanings}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> SentimentLexicon:
        return cls(Vocabulary.from_array(arrays["vocabulary"]), arrays["leanings"])
