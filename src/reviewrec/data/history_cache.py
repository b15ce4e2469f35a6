"""This module caches everything that models compute from a history. No other part keeps such values."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from reviewrec.data.appending import with_values
from reviewrec.data.reviews import Side

T = TypeVar("T")
_VERSIONS = itertools.count(1)


@dataclass(eq=False)
class HistoryCache:
    """This cache keeps values until the reviews that they describe change.

    A key stands for a computation and for every weight that it uses. No value may refer to its history, as
    that cycle would keep a replaced history in memory.

    Attributes:
        per_review: For what follows from one review alone, by row.
        per_entity: For what follows from all of one user's or one item's reviews.
        inherited: For what stays true when reviews are appended. Longer histories share it.
        settled: For what follows from the ``settled_rows`` of a history. It lasts while those stay the same.
    """

    per_review: RowCache
    per_entity: dict[Side, RowCache]
    inherited: dict[Hashable, Any] = field(default_factory=dict)
    settled: dict[Hashable, Any] = field(default_factory=dict)
    _values: dict[Hashable, tuple[object, Any]] = field(default_factory=dict)

    def __reduce__(self) -> tuple[type[HistoryCache], tuple[object, ...]]:
        """A deep copy starts empty."""
        return HistoryCache, (self.per_review, self.per_entity)

    def get(self, key: Hashable, compute: Callable[[], T], version: object = None) -> T:
        """Get or compute a value that depends on the whole history. Only its latest ``version`` is kept."""
        return _latest(self._values, key, compute, version)

    def get_settled(self, key: Hashable, compute: Callable[[], T], version: object = None) -> T:
        """Do as ``get`` does, for a value that depends only on the history's settled rows."""
        return _latest(self.settled, key, compute, version)


def _latest(values: dict[Hashable, Any], key: Hashable, compute: Callable[[], T], version: object) -> T:
    found = values.get(key)
    if found is None or found[0] != version:
        found = values[key] = version, compute()
    return found[1]


class RowCache:
    """This cache memoises one array row for each index, such as a review's row or a user's code.

    A cache shares its tables with those made from it by ``after``. Each entry carries the version of its
    index, so an older and a newer cache can both be used, and neither sees the other's changes.

    Attributes:
        buffers: Append-only storage for values of varying length, to which entries hold offsets.
    """

    def __init__(self, size: int) -> None:
        self._versions = np.broadcast_to(next(_VERSIONS), size)
        self._tables: dict[Hashable, tuple[np.ndarray, np.ndarray]] = {}
        self._lock = threading.RLock()
        self.buffers: dict[Hashable, Any] = {}

    def __reduce__(self) -> tuple[type[RowCache], tuple[int]]:
        """A deep copy starts empty."""
        return RowCache, (len(self._versions),)

    def get(
        self, key: Hashable, indices: np.ndarray, compute: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Return the values at some indices. ``compute`` is given the missing ones, in rising order.

        ``key`` stands for the computation and for every weight that it uses.
        """
        with self._lock:
            table, versions = self._table(key) if key in self._tables else (None, None)
            if table is not None and versions is not None:
                values, stale = table[indices], versions[indices] != self._versions[indices]
                if not stale.any():
                    return values
        # Computing holds no lock, so that a long job on one thread does not keep another waiting.
        missing, inverse = np.unique(indices if table is None else indices[stale], return_inverse=True)
        computed = compute(missing)
        self.put(key, missing, computed)
        if table is None:
            return computed[inverse]
        values[stale] = computed[inverse]
        return values

    def put(self, key: Hashable, indices: np.ndarray, values: np.ndarray) -> None:
        """Store the values at some indices, under their current versions."""
        with self._lock:
            self._tables.setdefault(key, (values[:0], np.zeros(0, np.int64)))
            table, versions = self._table(key)
            table[indices], versions[indices] = values, self._versions[indices]

    def after(self, size: int, changed: np.ndarray) -> RowCache:
        """Derive a cache of ``size`` indices, in which the ``changed`` ones are invalid."""
        cache = RowCache(size)
        rows = np.union1d(changed, np.arange(len(self._versions), size))
        cache._versions = with_values(self._versions, rows, cache._versions[: len(rows)])
        cache._tables, cache._lock, cache.buffers = self._tables, self._lock, self.buffers
        return cache

    def take(self, indices: np.ndarray) -> RowCache:
        """Copy the entries at some indices into a new cache, renumbered. It reaches none of the others."""
        cache = RowCache(len(indices))
        cache.buffers = self.buffers.copy()
        with self._lock:
            for key in list(self._tables):
                values, versions = self._table(key)
                known = np.flatnonzero(versions[indices] == self._versions[indices])
                cache.put(key, known, values[indices[known]])
        return cache

    def discard(self, is_obsolete: Callable[[Hashable], bool]) -> None:
        """Free the tables and the buffers under some keys, such as those of weights that were replaced."""
        with self._lock:
            for entries in (self._tables, self.buffers):
                for key in filter(is_obsolete, list(entries)):
                    del entries[key]

    def _table(self, key: Hashable) -> tuple[np.ndarray, np.ndarray]:
        """Return the values and their versions, with room for every index."""
        values, versions = self._tables[key]
        if len(versions) < len(self._versions):
            # Zeros take no memory until they are written.
            size = len(self._versions) * 9 // 8 + 8
            grown = np.zeros((size, *values.shape[1:]), values.dtype), np.zeros(size, np.int64)
            grown[0][: len(values)], grown[1][: len(values)] = values, versions
            self._tables[key] = grown
        return self._tables[key]
