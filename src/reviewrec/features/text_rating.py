"""This module predicts a review's rating from its words, by cross-fitted linear regression on n-grams."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reviewrec.kernels.allocation import empty, full, zeros
from reviewrec.kernels.jit import inlined_kernel, kernel
from reviewrec.text.vocabulary import Documents

FOLDS = 4
_MOST_BUCKETS = 2**17
_TOKENS_PER_BUCKET = 8
_TOKENS_TO_LEARN_FROM = 25_000_000
_MOST_EPOCHS = 3
_LEARNING_RATE = 0.7
_LENGTH_PRIOR = 10.0
_RATE_DECAY = 10.0


@dataclass(frozen=True, eq=False)
class TextRatingRegressor:
    """Linear models give a standardised rating from n words w_t and their hashed bigrams:

        text rating = Σ_t (W[w_t] + W[hash(w_{t-1}, w_t)]) / √(n + 10)

    There are ``FOLDS`` models for each of two ways to divide the reviews, by user and by item, and each is
    learned without one fold. A review is read by the two that never saw its user and its item. So its text
    rating adds to its own rating, and holds nothing of the other ratings by that user, or of that item.

    Attributes:
        weights: ``[words + buckets, 2 · FOLDS]``.
        words: The size of the vocabulary.
    """

    weights: np.ndarray
    words: int

    @classmethod
    def learn(
        cls, documents: Documents, words: int, ratings: np.ndarray, codes: np.ndarray, seed: int
    ) -> TextRatingRegressor:
        """Fit by SGD to documents, their standardised ratings, and user and item ``codes [R, 2]``."""
        rng, lengths = np.random.default_rng(seed), documents.lengths
        order = np.concatenate([rng.permutation(len(documents)) for _ in range(_MOST_EPOCHS)])
        order = order[np.cumsum(lengths[order]) <= _TOKENS_TO_LEARN_FROM]
        buckets = min(_MOST_BUCKETS, 1 << (int(lengths.sum()) // _TOKENS_PER_BUCKET).bit_length())
        weights = np.zeros((words + buckets, 2 * FOLDS), np.float32)
        _sgd(*_with_buffer(documents), order, ratings, folds_of(codes), words, weights)
        return cls(weights, words)

    def predict(self, documents: Documents, codes: np.ndarray) -> np.ndarray:
        """Predict each document's rating out of its user's fold and out of its item's, ``[R, 2]``."""
        return _predict(*_with_buffer(documents), folds_of(codes), self.words, self.weights)

    def word_effects(self, ids: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Give one document's text ratings less those without each of its tokens, ``[T, 2]``.

        A token takes part only in the rows of its stretch of three, so the rest is never read again.
        """
        places = np.arange(len(ids))
        around = Documents(ids, (places - 1).clip(min=0), (places + 2).clip(max=len(ids)))
        sides = np.column_stack([places - 1, places + 1])
        inside = (sides >= 0) & (sides < len(ids))
        closed = Documents.from_lengths(ids[sides[inside]], inside.sum(axis=1))
        whole, with_token, without = (
            self.predict(each, np.tile(codes, (len(each), 1)))
            * np.sqrt(each.lengths + _LENGTH_PRIOR)[:, None]
            for each in (Documents.from_lengths(ids, np.array([len(ids)])), around, closed)
        )
        rest = whole - with_token + without
        return whole / np.sqrt(len(ids) + _LENGTH_PRIOR) - rest / np.sqrt(len(ids) - 1 + _LENGTH_PRIOR)


def _with_buffer(documents: Documents) -> tuple[np.ndarray, ...]:
    """Give the documents' arrays, and a buffer for the longest one's rows."""
    buffer = np.empty(2 * documents.lengths.max(initial=0), np.int64)
    return documents.ids, documents.starts, documents.ends, buffer


def folds_of(codes: np.ndarray) -> np.ndarray:
    """Name the two models that never learn from each review."""
    return codes % FOLDS + np.array([0, FOLDS])


@inlined_kernel
def _rows(ids: np.ndarray, words: int, size: int, rows: np.ndarray) -> int:
    """Fill in the weight row of each word, and of the bigram that it ends, in turn, and count them."""
    previous, mask = words, size - words - 1
    for at, word in enumerate(ids):
        mixed = (previous * 0x3779B1 + word) * 0x5EBCA6B
        rows[2 * at], rows[2 * at + 1] = word, words + ((mixed >> 20) & mask)
        previous = int(word)
    return 2 * len(ids)


@kernel
def _sgd(
    ids: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    buffer: np.ndarray,
    order: np.ndarray,
    ratings: np.ndarray,
    folds: np.ndarray,
    words: int,
    weights: np.ndarray,
) -> None:
    """Train all the models side by side. A row's steps shrink with its visits, and not with any rating."""
    visits, step = full(len(weights), 1, np.float32), empty(2 * FOLDS, np.float32)
    for document in order:
        rows = buffer[: _rows(ids[starts[document] : ends[document]], words, len(weights), buffer)]
        scale = (len(rows) / 2 + _LENGTH_PRIOR) ** -0.5
        step[:] = 0
        for row in rows:
            for model in range(2 * FOLDS):
                step[model] += weights[row, model]
        for model in range(2 * FOLDS):
            step[model] = (
                _LEARNING_RATE * scale * min(max(ratings[document] - scale * step[model], -4.0), 4.0)
            )
        step[folds[document, 0]] = step[folds[document, 1]] = 0
        for row in rows:
            visits[row] += _RATE_DECAY * scale**2
            rate = np.float32(1) / np.sqrt(visits[row])
            for model in range(2 * FOLDS):
                weights[row, model] += rate * step[model]


@kernel
def _predict(
    ids: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    buffer: np.ndarray,
    folds: np.ndarray,
    words: int,
    weights: np.ndarray,
) -> np.ndarray:
    ratings = zeros((len(starts), 2), np.float64)
    for document in range(len(starts)):
        rows = buffer[: _rows(ids[starts[document] : ends[document]], words, len(weights), buffer)]
        by_user = by_item = 0.0
        for row in rows:
            by_user += weights[row, folds[document, 0]]
            by_item += weights[row, folds[document, 1]]
        scale = (len(rows) / 2 + _LENGTH_PRIOR) ** -0.5
        ratings[document, 0], ratings[document, 1] = scale * by_user, scale * by_item
    return ratings
