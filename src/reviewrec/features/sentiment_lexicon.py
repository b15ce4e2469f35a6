"""This module learns each word's sentiment from the ratings, as naive Bayes log-count ratios."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from reviewrec.data.arrays import Arrays
from reviewrec.data.ragged import ranges
from reviewrec.data.reviews import Reviews
from reviewrec.features.item_documents import first_tokens
from reviewrec.text.vocabulary import UNKNOWN_WORD, Documents, Vocabulary

_ENOUGH_REVIEWS = 8000
_FIRST_WORDS = 300
_VOCABULARY_SIZE = 4000
_PRIOR_COUNT = 40
_COMMONEST = 150
_NEUTRAL = np.log(1.4)


@dataclass(frozen=True, eq=False)
class SentimentLexicon:
    """The lexicon comes from counting words, so it needs no list for any language.

    It judges each word alone, as a reader does. The weights of ``TextRatingRegressor`` cannot stand in for
    it: they say what a word adds to all the others, which for "clean" or "nice" is next to nothing.

    Attributes:
        polarity: The log of each word's share of good reviews over its share of bad ones, shrunk to zero.
    """

    name: ClassVar[str] = "leanings"

    vocabulary: Vocabulary
    polarity: np.ndarray

    @classmethod
    def learn(cls, reviews: Reviews, seed: int) -> SentimentLexicon:
        """Count the words of a sample of the reviews, in a vocabulary of the lexicon's own."""
        rows = _sample(reviews, seed)
        tokenised = Vocabulary.learn(reviews.documents(rows), _VOCABULARY_SIZE, _FIRST_WORDS, min_count=5)
        return cls._count(*tokenised, reviews.ratings[rows])

    @classmethod
    def from_documents(
        cls, reviews: Reviews, vocabulary: Vocabulary, documents: Documents, seed: int
    ) -> SentimentLexicon:
        """Count the same sample in reviews that are all tokenised already."""
        rows = _sample(reviews, seed)
        return cls._count(vocabulary, first_tokens(documents.take(rows), _FIRST_WORDS), reviews.ratings[rows])

    @classmethod
    def _count(cls, vocabulary: Vocabulary, documents: Documents, ratings: np.ndarray) -> SentimentLexicon:
        ids = documents.ids[ranges(documents.starts, documents.ends)[0]]
        good = np.repeat(ratings >= ratings.sum() / max(len(ratings), 1), documents.lengths)
        positive, negative = (
            np.bincount(ids[part], minlength=len(vocabulary)) * len(good) / max(part.sum(), 1)
            for part in (good, ~good)
        )
        polarity = np.log((positive + _PRIOR_COUNT) / (negative + _PRIOR_COUNT))
        polarity[UNKNOWN_WORD] = 0
        return cls(vocabulary, polarity)

    def is_plain(self, word: str) -> bool:
        """Say whether a word is a stop word, very common and neutral: "the", or a film shop's "movie"."""
        number = self.vocabulary.numbers.get(word, UNKNOWN_WORD)
        return UNKNOWN_WORD < number <= _COMMONEST and abs(self.polarity[number]) < _NEUTRAL

    def to_arrays(self) -> Arrays:
        """Give the arrays to save."""
        return {"vocabulary": self.vocabulary.to_array(), "leanings": self.polarity}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> SentimentLexicon:
        """Take back what ``to_arrays`` gave."""
        return cls(Vocabulary.from_array(arrays["vocabulary"]), arrays["leanings"])


def _sample(reviews: Reviews, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(reviews.targets)[:_ENOUGH_REVIEWS]
