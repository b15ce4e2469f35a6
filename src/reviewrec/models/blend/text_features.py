"""This module learns the blend's text models on one vocabulary, and computes each review's text features."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reviewrec.data.arrays import Arrays
from reviewrec.data.history import History
from reviewrec.data.reviews import SIDES, Reviews
from reviewrec.features.item_documents import ItemDocuments
from reviewrec.features.item_lsa import ItemLSA
from reviewrec.features.sentiment_lexicon import SentimentLexicon
from reviewrec.features.text_rating import TextRatingRegressor
from reviewrec.models.blend.embedding_ridge import EmbeddingRidge
from reviewrec.text.sentence_encoder import SentenceEncoder
from reviewrec.text.vocabulary import Documents, Vocabulary

MAX_WORDS = 2000
_VOCABULARY_SIZE = 30_000
_REVIEWS_AT_ONCE = 50_000
_REVIEWS_FOR_MEAN = 10_000
_ENCODER_SHARE = 0.5  # of a text rating

# These are the columns of a review's text features. The first two are its text ratings, one per side.
LOG_LENGTH = 2
LSA = slice(3, None)
LSA_SIZE = 48


@dataclass(frozen=True, eq=False)
class ReviewTextFeatures:
    """Each review gets two text ratings, log(1 + words) and an LSA vector, all zero if it has no text.

    Attributes:
        lsa: The LSA, with the vocabulary of all these models. The ranker shares it.
        review_mean: The average review's projection on the leading components, ``[LSA_SIZE]``.
        lexicon: Explanations use it, and no rating does. A version 1 blend has none here.
    """

    regressor: TextRatingRegressor
    lsa: ItemLSA
    review_mean: np.ndarray
    lexicon: SentimentLexicon | None
    embedding_ridge: EmbeddingRidge | None

    @classmethod
    def learn(
        cls, history: History, ratings: np.ndarray, seed: int, encoder: SentenceEncoder | None
    ) -> ReviewTextFeatures:
        """Learn from the reviews and their standardised ratings, and cache their features in the history."""
        reviews, rows = history.reviews, np.arange(len(history.reviews))
        vocabulary, documents = Vocabulary.learn(reviews.texts(), _VOCABULARY_SIZE, MAX_WORDS)
        codes, rated = codes_of(reviews, rows), reviews.targets
        targets = ratings[rated], codes[rated]
        ridge = EmbeddingRidge.learn(encoder, reviews.documents(rated), *targets) if encoder else None
        sample = ItemDocuments.from_documents(reviews, vocabulary, documents)
        lsa = ItemLSA.learn(reviews, sample, np.random.default_rng(seed))
        text = cls(
            TextRatingRegressor.learn(documents.take(rated), len(vocabulary), *targets, seed),
            lsa,
            _review_mean(lsa, documents),
            SentimentLexicon.from_documents(reviews, vocabulary, documents, seed),
            ridge,
        )
        history.cache.per_review.put(text, rows, text.transform(reviews, rows, documents))
        return text

    @cached_property
    def review_lsa(self) -> ItemLSA:
        """This is the part of the LSA that embeds single reviews."""
        return self.lsa.truncated(self.review_mean)

    def transform(self, reviews: Reviews, rows: np.ndarray, documents: Documents) -> np.ndarray:
        """Compute some rows' features from their documents, in half precision, as all reviews' are kept."""
        codes, written = codes_of(reviews, rows), documents.lengths > 0
        ratings = self._own_share * self.regressor.predict(documents, codes)
        if self.embedding_ridge and written.any():
            texts = reviews.documents(rows[written])
            ratings[written] += _ENCODER_SHARE * self.embedding_ridge.predict(texts, codes[written])
        parts = ratings, np.log1p(documents.lengths)[:, None], self.review_lsa.transform(documents)
        return np.concatenate(parts, axis=1, dtype=np.float16)

    def word_effects(self, ids: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Say what each token of one document adds to its text ratings ``[T, 2]``, and to its LSA vector."""
        return self._own_share * self.regressor.word_effects(ids, codes), self.review_lsa.word_effects(ids)

    @property
    def _own_share(self) -> float:
        return 1 - _ENCODER_SHARE * bool(self.embedding_ridge)

    def encode(self, reviews: Reviews, rows: np.ndarray) -> Documents:
        """Tokenise some rows."""
        return self.lsa.vocabulary.encode(reviews.documents(rows), MAX_WORDS)

    def to_arrays(self) -> Arrays:
        """Give the arrays to save, which hold the vocabulary once."""
        arrays = self.lsa.to_arrays() | {
            "text_weights": self.regressor.weights,
            "review_mean": self.review_mean,
        }
        arrays |= {"polarity": self.lexicon.polarity} if self.lexicon else {}
        return arrays | (self.embedding_ridge.to_arrays() if self.embedding_ridge else {})

    @classmethod
    def from_arrays(cls, arrays: Arrays, encoder: SentenceEncoder | None) -> ReviewTextFeatures:
        """Take back what ``to_arrays`` gave."""
        lsa = ItemLSA.from_arrays(arrays)
        return cls(
            TextRatingRegressor(arrays["text_weights"], len(lsa.vocabulary)),
            lsa,
            arrays["review_mean"],
            SentimentLexicon(lsa.vocabulary, arrays["polarity"]) if "polarity" in arrays else None,
            EmbeddingRidge.from_arrays(arrays, encoder) if encoder else None,
        )


def text_features_of(text: ReviewTextFeatures | None, history: History, rows: np.ndarray) -> np.ndarray:
    """Give the text features of some known reviews. Each review's are computed once."""
    if text is None:
        return np.zeros((len(rows), LSA.start + LSA_SIZE), np.float16)

    def compute(missing: np.ndarray) -> np.ndarray:
        reviews, parts = history.reviews, np.array_split(missing, 1 + len(missing) // _REVIEWS_AT_ONCE)
        return np.concatenate([text.transform(reviews, part, text.encode(reviews, part)) for part in parts])

    return history.cache.per_review.get(text, rows, compute)


def codes_of(reviews: Reviews, rows: np.ndarray) -> np.ndarray:
    """Give the user's and the item's code of some rows, ``[R, 2]``."""
    return np.column_stack([reviews.ids[side].codes[rows] for side in SIDES])


def _review_mean(lsa: ItemLSA, documents: Documents) -> np.ndarray:
    sample = documents.take(slice(None, None, 1 + len(documents) // _REVIEWS_FOR_MEAN))
    vectors = lsa.truncated(np.zeros(LSA_SIZE, np.float32)).transform(sample)
    return vectors.sum(axis=0) / max(1, int(vectors.any(axis=1).sum()))
