"""This module samples each item's earliest reviews, which together make that item's document for LSA."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reviewrec.data.history import Windows
from reviewrec.data.ragged import offsets_of, ranges
from reviewrec.data.reviews import Reviews
from reviewrec.text.vocabulary import Documents, Vocabulary

_VOCABULARY_SIZE = 16_000
_TOKENS_PER_REVIEW = 200
_REVIEWS_PER_ITEM, _FEWEST_PER_ITEM = 48, 4
_ENOUGH_REVIEWS = 400_000


@dataclass(frozen=True)
class ItemDocuments:
    """These are the first words of some rows of the reviews, sorted by item."""

    vocabulary: Vocabulary
    rows: np.ndarray
    items: np.ndarray
    documents: Documents

    @classmethod
    def sample(cls, reviews: Reviews, vocabulary: Vocabulary | None = None) -> ItemDocuments:
        """Tokenise each item's earliest reviews, in a given vocabulary or else in one learned from them."""
        rows = _earliest_rows(reviews)
        texts = reviews.documents(rows)
        if vocabulary is None:
            vocabulary, documents = Vocabulary.learn(texts, _VOCABULARY_SIZE, _TOKENS_PER_REVIEW)
        else:
            documents = vocabulary.encode(texts, _TOKENS_PER_REVIEW)
        return cls(vocabulary, rows, reviews.ids["item"].codes[rows], documents)

    @classmethod
    def from_documents(cls, reviews: Reviews, vocabulary: Vocabulary, documents: Documents) -> ItemDocuments:
        """Take the same sample from reviews that are all tokenised already."""
        rows = _earliest_rows(reviews)
        sample = first_tokens(documents.take(rows), _TOKENS_PER_REVIEW)
        return cls(vocabulary, rows, reviews.ids["item"].codes[rows], sample)

    @classmethod
    def from_windows(cls, reviews: Reviews, vocabulary: Vocabulary, windows: Windows) -> ItemDocuments:
        """Tokenise the first reviews of some items' windows, with the items numbered by their places."""
        places, offsets = _first(windows.offsets, _REVIEWS_PER_ITEM)
        rows = windows.rows[places]
        documents = vocabulary.encode(reviews.documents(rows), _TOKENS_PER_REVIEW)
        return cls(vocabulary, rows, np.repeat(windows.entity, np.diff(offsets)), documents)

    def take(self, index: np.ndarray) -> ItemDocuments:
        """Keep some of the reviews."""
        return ItemDocuments(self.vocabulary, self.rows[index], self.items[index], self.documents.take(index))

    def offsets(self, items: int) -> np.ndarray:
        """Say where the reviews of each of so many items start, and where the last one's end."""
        return offsets_of(np.bincount(self.items, minlength=items))


def first_tokens(documents: Documents, limit: int) -> Documents:
    """Cut each document to at most ``limit`` tokens, without copying any."""
    return Documents(documents.ids, documents.starts, np.minimum(documents.ends, documents.starts + limit))


def _earliest_rows(reviews: Reviews) -> np.ndarray:
    codes = reviews.ids["item"].codes
    counts = np.bincount(codes)
    caps = range(_REVIEWS_PER_ITEM, _FEWEST_PER_ITEM, -1)
    cap = next((cap for cap in caps if counts.clip(max=cap).sum() <= _ENOUGH_REVIEWS), _FEWEST_PER_ITEM)
    return np.lexsort((reviews.days, codes))[_first(offsets_of(counts), cap)[0]]


def _first(offsets: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    return ranges(offsets[:-1], np.minimum(offsets[1:], offsets[:-1] + most))
