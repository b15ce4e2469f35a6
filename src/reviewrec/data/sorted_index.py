"""Rows in order of a key, kept in order as more arrive."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reviewrec.data.ragged import offsets_of


class SortedIndex(NamedTuple):
    """Rows sorted by key and then by number. ``offsets`` bounds each entity's, if keys start with one."""

    rows: np.ndarray
    offsets: np.ndarray
    keys: np.ndarray

    @classmethod
    def empty(cls) -> SortedIndex:
        return cls(np.zeros(0, np.int64), np.zeros(1, np.int64), np.zeros(0, np.int64))

    def with_rows(self, rows: np.ndarray, keys: np.ndarray, counts: np.ndarray | None = None) -> SortedIndex:
        """Put in rows that come after all present ones. ``counts`` says how many each entity gains."""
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
