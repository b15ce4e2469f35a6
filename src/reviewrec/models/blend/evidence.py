"""What the blend takes from each review's text."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reviewrec.data.history import History
from reviewrec.data.reviews import SIDES, Reviews
from reviewrec.models.base import Arrays
from reviewrec.text import subjects
from reviewrec.text.subjects import Subjects
from reviewrec.text.verdicts import Verdicts
from reviewrec.text.vocabulary import Documents, Vocabulary

MAX_WORDS = 2000
_VOCABULARY_SIZE = 30_000
_REVIEWS_AT_ONCE = 50_000

# The columns of a review's evidence. The first two are its verdicts, in the order of SIDES.
LENGTH = 2
SUBJECT = slice(3, None)
_WIDTH = 3 + subjects.SIZE


@dataclass(frozen=True, eq=False)
class Evidence:
    """Gives each review two verdicts, log(1 + words) and a subject: all zero if it has no text."""

    vocabulary: Vocabulary
    verdicts: Verdicts
    subjects: Subjects

    @classmethod
    def learn(cls, history: History, ratings: np.ndarray, seed: int) -> Evidence:
        """From the reviews of ``history`` and their standardised ratings. Remembers their evidence there."""
        reviews, rows = history.reviews, np.arange(len(history.reviews))
        vocabulary, documents = Vocabulary.learn(reviews.documents(), _VOCABULARY_SIZE, MAX_WORDS)
        codes, rated = codes_of(reviews, rows), reviews.targets
        evidence = cls(
            vocabulary,
            Verdicts.learn(documents.take(rated), len(vocabulary), ratings[rated], codes[rated], seed),
            Subjects.learn(documents, len(vocabulary), codes[:, 1], seed),
        )
        history.per_review.put(evidence, rows, evidence.read(documents, codes))
        return evidence

    def read(self, documents: Documents, codes: np.ndarray) -> np.ndarray:
        """In half precision, as it is kept for every review."""
        parts = self.verdicts.read(documents, codes), np.log1p(documents.lengths)[:, None]
        return np.concatenate([*parts, self.subjects.read(documents)], axis=1, dtype=np.float16)

    def encode(self, reviews: Reviews, rows: np.ndarray) -> Documents:
        return self.vocabulary.encode(reviews.documents(rows), MAX_WORDS)

    def to_arrays(self) -> Arrays:
        return {
            "vocabulary": self.vocabulary.to_array(),
            "verdicts": self.verdicts.weights,
            "subjects.rarity": self.subjects.rarity,
            "subjects.vectors": self.subjects.vectors,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Evidence:
        vocabulary = Vocabulary.from_array(arrays["vocabulary"])
        return cls(
            vocabulary,
            Verdicts(arrays["verdicts"], len(vocabulary)),
            Subjects(arrays["subjects.rarity"], arrays["subjects.vectors"]),
        )


def evidence_of(evidence: Evidence | None, history: History, rows: np.ndarray) -> np.ndarray:
    """Of some known reviews. Each is read once."""
    if evidence is None:
        return np.zeros((len(rows), _WIDTH), np.float16)

    def read(unread: np.ndarray) -> np.ndarray:
        parts = np.array_split(unread, 1 + len(unread) // _REVIEWS_AT_ONCE)
        reviews = history.reviews
        return np.concatenate(
            [evidence.read(evidence.encode(reviews, p), codes_of(reviews, p)) for p in parts]
        )

    return history.per_review.get(evidence, rows, read)


def codes_of(reviews: Reviews, rows: np.ndarray) -> np.ndarray:
    return np.column_stack([reviews.ids[side].codes[rows] for side in SIDES])
