"""A sorted index keeps rows in order of a key as more arrive."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from reviewrec.data.ragged import offsets_of, ranges

_MANY_KEYS = 2**16


def search_many(keys: np.ndarray, wanted: np.ndarray, side: Literal["left", "right"] = "left") -> np.ndarray:
    """Do as ``np.searchsorted`` does. Many keys are sought in order, which spares a cache miss a step."""
    if min(len(keys), 16 * len(wanted)) < _MANY_KEYS:
        return np.searchsorted(keys, wanted, side)
    order, places = np.argsort(wanted), np.empty(len(wanted), np.int64)
    places[order] = np.searchsorted(keys, wanted[order], side)
    return places


class SortedIndex(NamedTuple):
    """This index sorts rows by key, then by number.

    Attributes:
        offsets: These bound each entity's rows. A key starts with its entity.
        covered: How many of the table's rows have been looked at. Not all of them need be in the index.
    """

    rows: np.ndarray
    offsets: np.ndarray
    keys: np.ndarray
    covered: int

    @classmethod
    def empty(cls) -> SortedIndex:
        """Return an index with no rows."""
        return cls(np.zeros(0, np.int64), np.zeros(1, np.int64), np.zeros(0, np.int64), 0)

    def with_rows(self, rows: np.ndarray, keys: np.ndarray, counts: np.ndarray, covered: int) -> SortedIndex:
        """Insert rows that come after all present ones. ``counts`` says how many each entity gains."""
        order = np.argsort(keys, kind="stable")
        rows, keys = rows[order], keys[order]
        if len(self.rows):
            places = np.searchsorted(self.keys, keys, side="right")
            rows, keys = np.insert(self.rows, places, rows), np.insert(self.keys, places, keys)
        offsets = offsets_of(counts)
        offsets[: len(self.offsets)] += self.offsets
        offsets[len(self.offsets) :] += self.offsets[-1]
        return SortedIndex(rows, offsets, keys, covered)

    def of_entities(self, entities: np.ndarray) -> SortedIndex:
        """Keep some entities, given in rising order, and number them by their places. Some may be new."""
        places, offsets = ranges(*(self.offsets.take(entities + end, mode="clip") for end in (0, 1)))
        return SortedIndex(self.rows[places], offsets, self.keys[places], self.covered)
