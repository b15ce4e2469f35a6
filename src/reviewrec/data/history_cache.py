"""Values worked out for reviews, users or items, each kept until the thing that it describes changes."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Hashable

import numpy as np

_VERSIONS = itertools.count(1)


class RowCache:
    """Remembers an array row for each of some numbered things.

    A memo shares its tables with those made from it by ``after``. Each entry carries the version of its
    thing, so an older and a newer memo can both be used, and neither sees the other's changes.
    """

    def __init__(self, size: int) -> None:
        self._versions = np.broadcast_to(next(_VERSIONS), size)
        self._tables: dict[Hashable, tuple[np.ndarray, np.ndarray]] = {}
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[type[RowCache], tuple[int]]:
        """A deep copy starts empty."""
        return RowCache, (len(self._versions),)

    def get(
        self, key: Hashable, numbers: np.ndarray, compute: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """The values of some things. ``compute`` is given those that are not known yet, in rising order.

        ``key`` stands for the computation and for every weight that it uses.
        """
        with self._lock:
            table, versions = self._table(key) if key in self._tables else (None, None)
            if table is not None and versions is not None:
                values, stale = table[numbers], versions[numbers] != self._versions[numbers]
                if not stale.any():
                    return values
        # Computing holds no lock, so that a long job on one thread does not keep another waiting.
        missing, inverse = np.unique(numbers if table is None else numbers[stale], return_inverse=True)
        computed = compute(missing)
        self.put(key, missing, computed)
        if table is None:
            return computed[inverse]
        values[stale] = computed[inverse]
        return values

    def put(self, key: Hashable, numbers: np.ndarray, values: np.ndarray) -> None:
        with self._lock:
            self._tables.setdefault(key, (values[:0], np.zeros(0, np.int64)))
            table, versions = self._table(key)
            table[numbers], versions[numbers] = values, self._versions[numbers]

    def after(self, size: int, changed: np.ndarray) -> RowCache:
        """The memo for when there are ``size`` things, and some of the present ones have changed."""
        memo = RowCache(size)
        newest = memo._versions[:1]
        memo._versions = np.concatenate([self._versions, memo._versions[len(self._versions) :]])
        memo._versions[changed] = newest
        memo._tables, memo._lock = self._tables, self._lock
        return memo

    def take(self, numbers: np.ndarray) -> RowCache:
        """The memo of some of the things, numbered afresh. It holds nothing of the others."""
        memo = RowCache(len(numbers))
        with self._lock:
            for key in list(self._tables):
                values, versions = self._table(key)
                known = np.flatnonzero(versions[numbers] == self._versions[numbers])
                memo.put(key, known, values[numbers[known]])
        return memo

    def _table(self, key: Hashable) -> tuple[np.ndarray, np.ndarray]:
        """The values and their versions, with room for every thing."""
        values, versions = self._tables[key]
        if len(versions) < len(self._versions):
            # Zeros take no memory until they are written.
            size = len(self._versions) * 9 // 8 + 8
            wider = np.zeros((size, *values.shape[1:]), values.dtype), np.zeros(size, np.int64)
            wider[0][: len(values)], wider[1][: len(values)] = values, versions
            self._tables[key] = wider
        return self._tables[key]
