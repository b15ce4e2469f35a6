"""What the blend takes from each review's text."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reviewrec.data.arrays import Arrays
from reviewrec.data.history import History
from reviewrec.data.reviews import SIDES, Reviews
from reviewrec.features import item_lsa
from reviewrec.features.item_lsa import ItemLSA
from reviewrec.features.text_rating import TextRatingRegressor
from reviewrec.models.blend.embedding_ridge import EmbeddingRidge
from reviewrec.text.sentence_encoder import SentenceEncoder
from reviewrec.text.vocabulary import Documents, Vocabulary

MAX_WORDS = 2000
_VOCABULARY_SIZE = 30_000
_REVIEWS_AT_ONCE = 50_000
_ENCODER_SHARE = 0.5  # of a verdict

# The columns of a review's text_features. The first two are its text_ratings, in the order of SIDES.
LOG_LENGTH = 2
LSA = slice(3, None)
LSA_SIZE = item_lsa.SIZE
_WIDTH = 3 + LSA_SIZE


@dataclass(frozen=True, eq=False)
class ReviewTextFeatures:
    """Gives each review two text_ratings, log(1 + words) and a subject: all zero if it has no text."""

    vocabulary: Vocabulary
    text_ratings: TextRatingRegressor
    lsa_vectors: ItemLSA
    embedding_ridge: EmbeddingRidge | None

    @classmethod
    def learn(
        cls, history: History, ratings: np.ndarray, seed: int, encoder: SentenceEncoder | None
    ) -> ReviewTextFeatures:
        """Learn from the reviews and their standardised ratings, and cache their features in the history."""
        reviews, rows = history.reviews, np.arange(len(history.reviews))
        vocabulary, documents = Vocabulary.learn(reviews.texts(), _VOCABULARY_SIZE, MAX_WORDS)
        codes, rated = codes_of(reviews, rows), reviews.targets
        embedding_ridge = None
        if encoder:
            embedding_ridge = EmbeddingRidge.learn(
                encoder, reviews.documents(rated), ratings[rated], codes[rated]
            )
        text_features = cls(
            vocabulary,
            TextRatingRegressor.learn(
                documents.take(rated), len(vocabulary), ratings[rated], codes[rated], seed
            ),
            ItemLSA.learn(documents, len(vocabulary), codes[:, 1], seed),
            embedding_ridge,
        )
        history.cache.per_review.put(text_features, rows, text_features.read(reviews, rows, documents))
        return text_features

    def read(self, reviews: Reviews, rows: np.ndarray, documents: Documents) -> np.ndarray:
        """Of some rows, given their documents. In half precision, as it is kept for every review."""
        codes = codes_of(reviews, rows)
        text_ratings, written = (
            self._own_share * self.text_ratings.read(documents, codes),
            documents.lengths > 0,
        )
        if self.embedding_ridge and written.any():
            text_ratings[written] += _ENCODER_SHARE * self.embedding_ridge.predict(
                reviews.documents(rows[written]), codes[written]
            )
        parts = text_ratings, np.log1p(documents.lengths)[:, None], self.lsa_vectors.read(documents)
        return np.concatenate(parts, axis=1, dtype=np.float16)

    def word_effects(self, ids: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What each token of one document adds to its text_ratings ``[T, 2]``, and to its subject."""
        return self._own_share * self.text_ratings.word_effects(ids, codes), self.lsa_vectors.word_effects(
            ids
        )

    @property
    def _own_share(self) -> float:
        return 1 - _ENCODER_SHARE * bool(self.embedding_ridge)

    def encode(self, reviews: Reviews, rows: np.ndarray) -> Documents:
        return self.vocabulary.encode(reviews.documents(rows), MAX_WORDS)

    def to_arrays(self) -> Arrays:
        arrays = {
            "vocabulary": self.vocabulary.to_array(),
            "verdicts": self.text_ratings.weights,
            "subjects.rarity": self.lsa_vectors.rarity,
            "subjects.vectors": self.lsa_vectors.vectors,
        }
        return arrays | (self.embedding_ridge.to_arrays() if self.embedding_ridge else {})

    @classmethod
    def from_arrays(cls, arrays: Arrays, encoder: SentenceEncoder | None) -> ReviewTextFeatures:
        vocabulary = Vocabulary.from_array(arrays["vocabulary"])
        return cls(
            vocabulary,
            TextRatingRegressor(arrays["verdicts"], len(vocabulary)),
            ItemLSA(arrays["subjects.rarity"], arrays["subjects.vectors"]),
            EmbeddingRidge.from_arrays(arrays, encoder) if encoder else None,
        )


def text_features_of(
    text_features: ReviewTextFeatures | None, history: History, rows: np.ndarray
) -> np.ndarray:
    """Of some known reviews. Each is read once."""
    if text_features is None:
        return np.zeros((len(rows), _WIDTH), np.float16)

    def read(unread: np.ndarray) -> np.ndarray:
        reviews, parts = history.reviews, np.array_split(unread, 1 + len(unread) // _REVIEWS_AT_ONCE)
        return np.concatenate(
            [text_features.read(reviews, p, text_features.encode(reviews, p)) for p in parts]
        )

    return history.cache.per_review.get(text_features, rows, read)


def codes_of(reviews: Reviews, rows: np.ndarray) -> np.ndarray:
    return np.column_stack([reviews.ids[side].codes[rows] for side in SIDES])
