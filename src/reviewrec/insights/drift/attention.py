"""This module measures the share of a model's word attention that each term gets in one item's reviews."""

from __future__ import annotations

import threading
from dataclasses import dataclass

import numpy as np

from reviewrec.insights.drift.item_batches import evenly_spaced
from reviewrec.models.attention import WordAttentionReader
from reviewrec.text.vocabulary import UNKNOWN_WORD

_MAX_REVIEWS = 200
_MODEL_LOCK = threading.Lock()  # a model's kernels use every core already


@dataclass(frozen=True)
class ItemAttention:
    """This holds the word attention on a sample of one item's reviews.

    Token t is word ``ids[t]`` in the item's review ``places[t]``. A review's ``shares`` add up to 1.
    """

    numbers: dict[str, int]
    ids: np.ndarray
    places: np.ndarray
    shares: np.ndarray

    @classmethod
    def read(cls, reader: WordAttentionReader, rows: np.ndarray) -> ItemAttention:
        """Compute the word attention on an evenly spaced sample of the item's reviews."""
        places = evenly_spaced(len(rows), _MAX_REVIEWS)
        with _MODEL_LOCK:
            documents, weights = reader.word_attention(rows[places])
        places = np.repeat(places, documents.lengths)
        shares = weights / np.bincount(places, weights).clip(min=1e-30)[places]
        return cls(reader.vocabulary.numbers, documents.ids, places, shares)

    def share_by_period(self, term: str, periods: np.ndarray, count: int) -> np.ndarray | None:
        """Return the term's mean share of a review's attention in each period, given each review's period.

        Gives None for a term outside the model's vocabulary, and NaN for a period of which nothing was read.
        """
        numbers = self._numbers_of(term)
        if UNKNOWN_WORD in numbers:
            return None
        at = np.flatnonzero(self.ids == numbers[0])
        if len(numbers) > 1:
            at = at[at + 1 < len(self.ids)]
            at = at[(self.ids[at + 1] == numbers[1]) & (self.places[at + 1] == self.places[at])]
            at = np.r_[at, at + 1]
        owners = periods[self.places] + 1  # an undated review has period -1
        drawn = np.bincount(owners[at], self.shares[at], count + 1)
        with np.errstate(invalid="ignore"):
            return (drawn / np.bincount(owners, self.shares, count + 1))[1:]

    def _numbers_of(self, term: str) -> list[int]:
        return [self.numbers.get(word, UNKNOWN_WORD) for word in term.split()]
