"""This module scores how near a clause is to a topic that is given by a few example clauses."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from reviewrec.data.ragged import offsets_of, slices
from reviewrec.features.linalg import unit
from reviewrec.features.opinions.corpus import ClauseSample
from reviewrec.features.opinions.encoders import Embedder
from reviewrec.features.opinions.examples import examples
from reviewrec.features.opinions.ngrams import WORD
from reviewrec.features.opinions.sentiment import Embeddings
from reviewrec.kernels.allocation import zeros
from reviewrec.kernels.jit import kernel

_CENTRING, _WHITENING_FLOOR, _MOST_VARIANCE, _HALF_TRUSTED = 0.4, 5.0, 10.0, 500
_NEAREST_EXAMPLE, _BEST_WORD = 0.6, 0.4
_VECTORS_AT_ONCE = 1024
_RIVAL_RANK, _RIVAL_WEIGHT = 6, 0.6


class TopicSimilarity:
    """This compares a sample of clauses with examples, in a space that suits the shop.

    The direction of sentiment is removed, so that "smells lovely" and "stinks" fall together. Partial
    centring and whitening then weaken what all the shop's clauses share, such as being about skin.

    A clause's score mixes its own similarity with that of its best word. The first tells a word's senses
    apart, and the second keeps a long clause from hiding its topic.
    """

    def __init__(self, embedder: Embedder, vectors: Embeddings, sample: ClauseSample) -> None:
        known = examples()
        self._embedder = embedder
        self._sentiment = unit((known.sentiments - known.sentiments.mean())[None] @ vectors.examples)[0]
        distinct = list({text: at for at, text in enumerate(sample.texts)}.values())
        neutral = self._neutral(vectors.clauses[distinct])
        # What a few clauses share is their topics, and not the shop's subject.
        trust, mean = len(distinct) / (len(distinct) + _HALF_TRUSTED), neutral.sum(0) / max(len(neutral), 1)
        self._centre, centred = _CENTRING * trust * mean, neutral - mean
        variances, axes = np.linalg.eigh(centred.T @ centred)
        relative = (variances / max(variances.mean(), 1e-9)).clip(max=_MOST_VARIANCE)
        self._whitening = axes / np.sqrt(trust * relative + _WHITENING_FLOOR)
        self.clauses, self.words = self._project(vectors.clauses), self._project(vectors.words)
        self._known = dict(zip(known.texts, self._project(vectors.examples), strict=True))
        features, _ = sample.spans.tokens()
        self._ids = np.where(features[:, WORD] < len(self.words), features[:, WORD], 0)
        self._offsets = offsets_of(sample.spans.ends - sample.spans.starts)
        # A word that is near many topics, as "skin" is, speaks for none of them.
        near_each = self._similarities(self.words, [*known.topics.values(), *known.general])
        self._rivalry = _RIVAL_WEIGHT * np.partition(near_each, -_RIVAL_RANK, axis=1)[:, [-_RIVAL_RANK]]

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """Give the unit vectors of some texts, each embedded only once."""
        if new := list(dict.fromkeys(text for text in texts if text not in self._known)):
            self._known.update(zip(new, self._project(self._embedder.embed(new)), strict=True))
        return np.array([self._known[text] for text in texts])

    def remember(self, texts: Sequence[str], places: np.ndarray) -> None:
        """Note that some texts are the sample's clauses at these places, which spares embedding them."""
        self._known.update(zip(texts, self.clauses[places], strict=True))

    def scores(self, topics: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        """Score the sample's clauses and the words, with a column for each topic."""
        of_words = (self._similarities(self.words, topics) - self._rivalry).clip(min=0)
        of_words[0] = 0
        best_word = _maxima(of_words, self._ids, self._offsets)
        return (1 - _BEST_WORD) * self._similarities(self.clauses, topics) + _BEST_WORD * best_word, of_words

    def breadth(self, texts: Sequence[str]) -> float:
        """Give the mean cosine between each of a topic's examples and the sample's nearest clause."""
        return float((self.vectors(texts) @ self.clauses.T).max(axis=1).mean())

    def _similarities(self, vectors: np.ndarray, topics: Sequence[Sequence[str]]) -> np.ndarray:
        """Mix the cosine with each topic's centroid and the cosine with its nearest example."""
        each = self.vectors([text for texts in topics for text in texts])
        offsets = offsets_of(np.array(list(map(len, topics))))
        centroids = unit(np.add.reduceat(each, offsets[:-1]))
        rows = np.arange(len(each), dtype=np.int32)
        parts = slices(len(vectors), _VECTORS_AT_ONCE) or [slice(0)]
        nearest = np.hstack([_maxima(each @ vectors[part].T, rows, offsets) for part in parts]).T
        return (1 - _NEAREST_EXAMPLE) * vectors @ centroids.T + _NEAREST_EXAMPLE * nearest

    def _neutral(self, vectors: np.ndarray) -> np.ndarray:
        return unit(vectors - np.outer(vectors @ self._sentiment, self._sentiment))

    def _project(self, vectors: np.ndarray) -> np.ndarray:
        present = vectors.any(axis=1, keepdims=True)
        return unit((self._neutral(vectors) - self._centre) @ self._whitening) * present


@kernel
def _maxima(table: np.ndarray, rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Take the maximum of 0 and each list's rows of a table."""
    maxima = zeros((len(offsets) - 1, table.shape[1]), np.float32)
    for owner in range(len(maxima)):
        for place in range(offsets[owner], offsets[owner + 1]):
            for column in range(table.shape[1]):
                maxima[owner, column] = max(maxima[owner, column], table[rows[place], column])
    return maxima
