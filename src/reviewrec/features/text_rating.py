"""The rating that a review's words imply."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reviewrec.kernels.jit import kernel
from reviewrec.text.vocabulary import Documents

FOLDS = 4
_MOST_BUCKETS = 2**17
_TOKENS_PER_BUCKET = 8
_TOKENS_TO_LEARN_FROM = 25_000_000
_MOST_EPOCHS = 3
_RATE = 0.7
_SHORT = 10.0
_CAUTION = 10.0


@dataclass(frozen=True, eq=False)
class TextRatingRegressor:
    """Linear models of a standardised rating, over n words w_t and the hashed pairs of neighbours:

        verdict = Σ_t (W[w_t] + W[hash(w_{t-1}, w_t)]) / √(n + 10)

    There are ``FOLDS`` models for each of two ways to divide the reviews, by user and by item, and each is
    learned without one fold. A review is read by the two that never saw its user and its item. So its verdict
    is fresh evidence beside its rating, and holds nothing of the other ratings by that user, or of that item.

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
        """From documents, their standardised ratings, and their users' and items' ``codes [R, 2]``."""
        rng, lengths = np.random.default_rng(seed), documents.lengths
        order = np.concatenate([rng.permutation(len(documents)) for _ in range(_MOST_EPOCHS)])
        order = order[np.cumsum(lengths[order]) <= _TOKENS_TO_LEARN_FROM]
        buckets = min(_MOST_BUCKETS, 1 << (int(lengths.sum()) // _TOKENS_PER_BUCKET).bit_length())
        weights = np.zeros((words + buckets, 2 * FOLDS), np.float32)
        _descend(*_with_room(documents), order, ratings, folds_of(codes), words, weights)
        return cls(weights, words)

    def read(self, documents: Documents, codes: np.ndarray) -> np.ndarray:
        """Each document's verdict as evidence on its user and on its item, ``[R, 2]``."""
        return _read(*_with_room(documents), folds_of(codes), self.words, self.weights)

    def word_effects(self, ids: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """One document's verdicts less those without each of its tokens, ``[T, 2]``.

        A token takes part only in the rows of its stretch of three, so the rest is never read again.
        """
        places = np.arange(len(ids))
        around = Documents(ids, (places - 1).clip(min=0), (places + 2).clip(max=len(ids)))
        sides = np.column_stack([places - 1, places + 1])
        inside = (sides >= 0) & (sides < len(ids))
        closed = Documents.from_lengths(ids[sides[inside]], inside.sum(axis=1))
        whole, with_token, without = (
            self.read(each, np.tile(codes, (len(each), 1))) * np.sqrt(each.lengths + _SHORT)[:, None]
            for each in (Documents.from_lengths(ids, np.array([len(ids)])), around, closed)
        )
        rest = whole - with_token + without
        return whole / np.sqrt(len(ids) + _SHORT) - rest / np.sqrt(len(ids) - 1 + _SHORT)


def _with_room(documents: Documents) -> tuple[np.ndarray, ...]:
    """The documents, and room for the longest one's rows."""
    room = np.empty(2 * documents.lengths.max(initial=0), np.int64)
    return documents.ids, documents.starts, documents.ends, room


def folds_of(codes: np.ndarray) -> np.ndarray:
    """The two models that never learn from each review."""
    return codes % FOLDS + np.array([0, FOLDS])


@kernel
def _rows(ids: np.ndarray, words: int, size: int, rows: np.ndarray) -> np.ndarray:
    """The row of each word, and of the pair that it ends, in turn."""
    previous, mask = words, size - words - 1
    for at, word in enumerate(ids):
        mixed = (previous * 0x3779B1 + word) * 0x5EBCA6B
        rows[2 * at], rows[2 * at + 1] = word, words + ((mixed >> 20) & mask)
        previous = int(word)
    return rows[: 2 * len(ids)]


@kernel
def _descend(
    ids: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    room: np.ndarray,
    order: np.ndarray,
    ratings: np.ndarray,
    folds: np.ndarray,
    words: int,
    weights: np.ndarray,
) -> None:
    """All the models side by side. A row's steps shrink with how often it was met, not with any rating."""
    met, step = np.ones(len(weights), np.float32), np.empty(2 * FOLDS, np.float32)
    for document in order:
        rows = _rows(ids[starts[document] : ends[document]], words, len(weights), room)
        scale = (len(rows) / 2 + _SHORT) ** -0.5
        step[:] = 0
        for row in rows:
            for model in range(2 * FOLDS):
                step[model] += weights[row, model]
        for model in range(2 * FOLDS):
            step[model] = _RATE * scale * min(max(ratings[document] - scale * step[model], -4.0), 4.0)
        step[folds[document, 0]] = step[folds[document, 1]] = 0
        for row in rows:
            met[row] += _CAUTION * scale**2
            pace = np.float32(1) / np.sqrt(met[row])
            for model in range(2 * FOLDS):
                weights[row, model] += pace * step[model]


@kernel
def _read(
    ids: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    room: np.ndarray,
    folds: np.ndarray,
    words: int,
    weights: np.ndarray,
) -> np.ndarray:
    verdicts = np.zeros((len(starts), 2))
    for document in range(len(starts)):
        rows = _rows(ids[starts[document] : ends[document]], words, len(weights), room)
        by_user = by_item = 0.0
        for row in rows:
            by_user += weights[row, folds[document, 0]]
            by_item += weights[row, folds[document, 1]]
        scale = (len(rows) / 2 + _SHORT) ** -0.5
        verdicts[document, 0], verdicts[document, 1] = scale * by_user, scale * by_item
    return verdicts
