"""Numbering users and items."""

from __future__ import annotations

import copy
from functools import cached_property

import numpy as np
import polars as pl

UNKNOWN = -1
"""The code of an id that the table does not hold."""

_FEW = 1_000  # up to here a dictionary is quicker than setting up a join


class Ids:
    """One side's ids, coded 0, 1, 2… in order of first appearance, so appending rows renumbers nothing.

    Attributes:
        names: The id of each code, starting with the ``roster``. Null where a person has been erased.
        codes: The code of each row.
    """

    def __init__(self, column: pl.Series, roster: pl.Series | None = None) -> None:
        self.names = column.unique(maintain_order=True)
        if roster is not None:
            self.names = pl.concat(
                [roster.alias(column.name), self.names.filter(_find(self.names, roster) < 0)]
            )
        self.codes = _find(column, self.names)

    def __len__(self) -> int:
        return len(self.names)

    def lookup(self, names: pl.Series) -> np.ndarray:
        """The code of each name, or ``UNKNOWN``."""
        if len(names) > _FEW:
            return _find(names, self.names)
        return np.array([self._code_of.get(name, UNKNOWN) for name in names.to_list()], dtype=np.int64)

    def extend(self, column: pl.Series) -> Ids:
        """The ids of the table with these rows appended."""
        longer, codes = copy.copy(self), self.lookup(column)
        if (new := codes == UNKNOWN).any():
            arrivals = column.filter(new)
            names = arrivals.unique(maintain_order=True)
            longer.names = pl.concat([self.names, names], rechunk=True)
            if "_code_of" in vars(self):
                longer._code_of = self._code_of | _numbered(names, start=len(self))
            codes[new] = longer.lookup(arrivals)
        longer.codes = np.concatenate([self.codes, codes])
        return longer

    @cached_property
    def _code_of(self) -> dict[str, int]:
        return _numbered(self.names, start=0)


def pair_keys(users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """One sortable integer for each two codes. It is negative if either is ``UNKNOWN``."""
    return users << 32 | items


def row_of(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The last row stands for every newer id, and for ``UNKNOWN``."""
    return table[np.minimum(codes, len(table) - 1)]


def _numbered(names: pl.Series, start: int) -> dict[str, int]:
    numbers = dict(zip(names.to_list(), range(start, start + len(names)), strict=True))
    numbers.pop(None, None)
    return numbers


def _find(names: pl.Series, among: pl.Series) -> np.ndarray:
    table = among.to_frame("name").with_row_index("code")
    found = names.to_frame("name").join(table, on="name", how="left", maintain_order="left")
    return found["code"].cast(pl.Int64).fill_null(UNKNOWN).to_numpy(writable=True)
