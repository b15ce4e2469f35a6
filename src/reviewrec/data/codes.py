"""This module encodes user and item ids as consecutive integer codes."""

from __future__ import annotations

import copy
from functools import cached_property

import numpy as np
import polars as pl

from reviewrec.data.appending import append_rows, appended

UNKNOWN = -1
"""The code of an id that the table does not hold."""

_MAX_DICT_LOOKUPS = 1_000  # up to here a dictionary is quicker than setting up a join


class Ids:
    """This index codes one side's ids 0, 1, 2… by first appearance, so appending rows renumbers nothing.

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
        self._newer_code_of: dict[str, int] = {}  # apart, so that a new id does not copy all the others

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], column: pl.Series, roster: pl.Series | None) -> Ids:
        """Take back what ``to_arrays`` gave for this column and roster."""
        ids = cls(column.clear(), roster)
        ids.names = pl.concat([ids.names, column.gather(arrays["rows"][len(ids) :])], rechunk=True)
        ids.codes = arrays["codes"]
        return ids

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Give the codes, and for each code a row that has it, if any does."""
        rows = np.zeros(len(self), np.int64)
        rows[self.codes] = np.arange(len(self.codes))
        return {"codes": self.codes, "rows": rows}

    def __len__(self) -> int:
        return len(self.names)

    def lookup(self, names: pl.Series) -> np.ndarray:
        """Return the code of each name, or ``UNKNOWN``."""
        if len(names) > _MAX_DICT_LOOKUPS:
            return _find(names, self.names)
        first, newer = self._code_of, self._newer_code_of
        return np.array([first.get(name, newer.get(name, UNKNOWN)) for name in names.to_list()], np.int64)

    def extend(self, column: pl.Series) -> Ids:
        """Return the ids of the table with these rows appended."""
        codes = self.lookup(column)
        extended = copy.copy(self)
        if (new := codes == UNKNOWN).any():
            unseen = column.filter(new)
            names = unseen.unique(maintain_order=True)
            extended.names = append_rows(self.names.to_frame(), names.to_frame(self.names.name)).to_series()
            if "_code_of" in vars(self):
                extended._newer_code_of = self._newer_code_of | _code_map(names, start=len(self))
            codes[new] = extended.lookup(unseen)
        extended.codes = appended(self.codes, codes)
        return extended

    @cached_property
    def _code_of(self) -> dict[str, int]:
        return _code_map(self.names, start=0)


def pair_keys(users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Pack each user and item code into one sortable integer. It is negative if either is ``UNKNOWN``."""
    return users << 32 | items


def table_rows(codes: np.ndarray, size: int) -> np.ndarray:
    """Give the row that ``lookup_rows`` reads for each code, in a table of ``size`` rows."""
    return np.minimum(codes, size - 1) % size


def lookup_rows(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Look up each code's row of a table. The last row stands for every newer id, and for ``UNKNOWN``."""
    return table[np.minimum(codes, len(table) - 1)]


def _code_map(names: pl.Series, start: int) -> dict[str, int]:
    numbers = dict(zip(names.to_list(), range(start, start + len(names)), strict=True))
    numbers.pop(None, None)
    return numbers


def _find(names: pl.Series, among: pl.Series) -> np.ndarray:
    if len(names) + len(among) <= _MAX_DICT_LOOKUPS:
        code_of = _code_map(among, start=0)
        return np.array([code_of.get(name, UNKNOWN) for name in names.to_list()], dtype=np.int64)
    table = among.to_frame("name").with_row_index("code")
    found = names.to_frame("name").join(table, on="name", how="left", maintain_order="left")
    return found["code"].cast(pl.Int64).fill_null(UNKNOWN).to_numpy(writable=True)
