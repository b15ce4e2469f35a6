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

# The columns of a review's evidence. The first two are its verdicts, in the order of SIDES.
LENGTH = 2
SUBJECT = slice(3, None)
_WIDTH = 3 + item_lsa.SIZE


@dataclass(frozen=True, eq=False)
class ReviewTextFeatures:
    """Gives each review two verdicts, log(1 + words) and a subject: all zero if it has no text."""

    vocabulary: Vocabulary
    verdicts: TextRatingRegressor
    subjects: ItemLSA
    second: EmbeddingRidge | None

    @classmethod
    def learn(
        cls, history: History, ratings: np.ndarray, seed: int, encoder: SentenceEncoder | None
    ) -> ReviewTextFeatures:
        """From the reviews of ``history`` and their standardised ratings. Remembers their evidence there."""
        reviews, rows = history.reviews, np.arange(len(history.reviews))
        vocabulary, documents = Vocabulary.learn(reviews.texts(), _VOCABULARY_SIZE, MAX_WORDS)
        codes, rated = codes_of(reviews, rows), reviews.targets
        second = None
        if encoder:
            second = EmbeddingRidge.learn(encoder, reviews.documents(rated), ratings[rated], codes[rated])
        evidence = cls(
            vocabulary,
            TextRatingRegressor.learn(
                documents.take(rated), len(vocabulary), ratings[rated], codes[rated], seed
            ),
            ItemLSA.learn(documents, len(vocabulary), codes[:, 1], seed),
            second,
        )
        history.cache.per_review.put(evidence, rows, evidence.read(reviews, rows, documents))
        return evidence

    def read(self, reviews: Reviews, rows: np.ndarray, documents: Documents) -> np.ndarray:
        """Of some rows, given their documents. In half precision, as it is kept for every review."""
        codes = codes_of(reviews, rows)
        verdicts, written = self._own_share * self.verdicts.read(documents, codes), documents.lengths > 0
        if self.second and written.any():
            verdicts[written] += _ENCODER_SHARE * self.second.read(
                reviews.documents(rows[written]), codes[written]
            )
        parts = verdicts, np.log1p(documents.lengths)[:, None], self.subjects.read(documents)
        return np.concatenate(parts, axis=1, dtype=np.float16)

    def word_effects(self, ids: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What each token of one document adds to its verdicts ``[T, 2]``, and to its subject."""
        return self._own_share * self.verdicts.word_effects(ids, codes), self.subjects.word_effects(ids)

    @property
    def _own_share(self) -> float:
        return 1 - _ENCODER_SHARE * bool(self.second)

    def encode(self, reviews: Reviews, rows: np.ndarray) -> Documents:
        return self.vocabulary.encode(reviews.documents(rows), MAX_WORDS)

    def to_arrays(self) -> Arrays:
        arrays = {
            "vocabulary": self.vocabulary.to_array(),
            "verdicts": self.verdicts.weights,
            "subjects.rarity": self.subjects.rarity,
            "subjects.vectors": self.subjects.vectors,
        }
        return arrays | (self.second.to_arrays() if self.second else {})

    @classmethod
    def from_arrays(cls, arrays: Arrays, encoder: SentenceEncoder | None) -> ReviewTextFeatures:
        vocabulary = Vocabulary.from_array(arrays["vocabulary"])
        return cls(
            vocabulary,
            TextRatingRegressor(arrays["verdicts"], len(vocabulary)),
            ItemLSA(arrays["subjects.rarity"], arrays["subjects.vectors"]),
            EmbeddingRidge.from_arrays(arrays, encoder) if encoder else None,
        )


def evidence_of(evidence: ReviewTextFeatures | None, history: History, rows: np.ndarray) -> np.ndarray:
    """Of some known reviews. Each is read once."""
    if evidence is None:
        return np.zeros((len(rows), _WIDTH), np.float16)

    def read(unread: np.ndarray) -> np.ndarray:
        reviews, parts = history.reviews, np.array_split(unread, 1 + len(unread) // _REVIEWS_AT_ONCE)
        return np.concatenate([evidence.read(reviews, p, evidence.encode(reviews, p)) for p in parts])

    return history.cache.per_review.get(evidence, rows, read)


def codes_of(reviews: Reviews, rows: np.ndarray) -> np.ndarray:
    return np.column_stack([reviews.ids[side].codes[rows] for side in SIDES])
