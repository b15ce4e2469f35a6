"""A sorted index keeps rows in order of a key as more arrive."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reviewrec.data.ragged import offsets_of


class SortedIndex(NamedTuple):
    """This index sorts rows by key, then by number.

    ``offsets`` bounds each entity's rows, if keys start with an entity.
    """

    rows: np.ndarray
    offsets: np.ndarray
    keys: np.ndarray

    @classmethod
    def empty(cls) -> SortedIndex:
        """Return an index with no rows."""
        return cls(np.zeros(0, np.int64), np.zeros(1, np.int64), np.zeros(0, np.int64))

    def with_rows(self, rows: np.ndarray, keys: np.ndarray, counts: np.ndarray | None = None) -> SortedIndex:
        """Insert rows that come after all present ones. ``counts`` says how many each entity gains."""
        order = np.argsort(keys, kind="stable")
        rows, keys = rows[order], keys[order]
        if len(self.rows):
            places = np.searchsorted(self.keys, keys, side="right")
            rows, keys = np.insert(self.rows, places, rows), np.insert(self.keys, places, keys)
        if counts is None:
            return SortedIndex(rows, self.offsets, keys)
        offsets = offsets_of(counts)
        offsets[: len(self.offsets)] += self.offsets
        offsets[len(self.offsets) :] += self.offsets[-1]
        return SortedIndex(rows, offsets, keys)
