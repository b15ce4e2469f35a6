"""The cache of everything that models compute from a history. No other part keeps such values."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from reviewrec.data.reviews import Side

T = TypeVar("T")
_VERSIONS = itertools.count(1)


@dataclass(eq=False)
class HistoryCache:
    """Values that are kept until the reviews that they describe change.

    A key stands for a computation and for every weight that it uses. No value may refer to its history, as
    that cycle would keep a replaced history in memory.

    Attributes:
        per_review: For what follows from one review alone, by row.
        per_entity: For what follows from all of one user's or one item's reviews.
        inherited: For what stays true when reviews are appended. Longer histories share it.
    """

    per_review: RowCache
    per_entity: dict[Side, RowCache]
    inherited: dict[Hashable, Any] = field(default_factory=dict)
    _values: dict[Hashable, tuple[object, Any]] = field(default_factory=dict)

    def __reduce__(self) -> tuple[type[HistoryCache], tuple[object, ...]]:
        """A deep copy starts empty."""
        return HistoryCache, (self.per_review, self.per_entity)

    def get(self, key: Hashable, compute: Callable[[], T], version: object = None) -> T:
        """Give a value that depends on the whole history. Only its latest ``version`` is kept."""
        found = self._values.get(key)
        if found is None or found[0] != version:
            found = self._values[key] = version, compute()
        return found[1]


class RowCache:
    """Remembers an array row for each of some numbered things.

    A cache shares its tables with those made from it by ``after``. Each entry carries the version of its
    thing, so an older and a newer cache can both be used, and neither sees the other's changes.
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
        """The cache for when there are ``size`` things, and some of the present ones have changed."""
        cache = RowCache(size)
        newest = cache._versions[:1]
        cache._versions = np.concatenate([self._versions, cache._versions[len(self._versions) :]])
        cache._versions[changed] = newest
        cache._tables, cache._lock = self._tables, self._lock
        return cache

    def take(self, numbers: np.ndarray) -> RowCache:
        """The cache of some of the things, numbered afresh. It holds nothing of the others."""
        cache = RowCache(len(numbers))
        with self._lock:
            for key in list(self._tables):
                values, versions = self._table(key)
                known = np.flatnonzero(versions[numbers] == self._versions[numbers])
                cache.put(key, known, values[numbers[known]])
        return cache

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
