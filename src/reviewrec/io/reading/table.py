"""This module defines the raw table that every format is read into, and the options for reading."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache

import polars as pl

from reviewrec.data.ids import ADDRESS
from reviewrec.errors import DataError, SettingsError
from reviewrec.io.reading import limits
from reviewrec.io.reading.layouts import ROLES, plain, plain_names

cached_names = cache(plain_names)


class WrongTable(DataError):
    """This is not the kind of table that was asked for. Another sheet or member of the file may be."""


@dataclass(frozen=True)
class ReadOptions:
    """These options name the columns to look for, and settle what a file cannot say for itself."""

    required: tuple[str, ...]
    roles: Mapping[str, str] = field(default_factory=lambda: ROLES)
    columns: Mapping[str, str | None] = field(default_factory=dict)
    day_first: bool | None = None
    encoding: str | None = None
    allow_truncated: bool = False
    numbered_users: bool = False
    posted: bool = False

    def __post_init__(self) -> None:
        for role in self.columns:
            if role not in ROLES:
                raise SettingsError(f"There is no column role {role!r}. The roles are {', '.join(ROLES)}.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise SettingsError(f"There is no encoding {self.encoding!r}. Try utf-8 or cp1252.") from None

    def known_names(self) -> set[str]:
        """Return the names that mark a row as the header. A number given as a name is a position."""
        given = {plain(str(name)) for name in self.columns.values() if name and not str(name).isdigit()}
        return given.union(*map(cached_names, self.roles.values()))


@dataclass(frozen=True)
class RawTable:
    """A raw table holds rows as they were found, before any column has a role.

    Attributes:
        name: What messages call it.
        lines: Where each row starts in its file, counted from 1 in ``unit``.
        rejected: By reason, the lines that did not become rows.
        headerless: The columns are named by position, from "1".
        encoding: Of a text file.
    """

    name: str
    frame: pl.DataFrame
    lines: pl.Series
    unit: str = "line"
    rejected: Mapping[str, pl.Series] = field(default_factory=dict)
    headerless: bool = False
    encoding: str | None = None

    def cite(self, values: pl.Series, where: pl.Series) -> str:
        """Quote the first value at which ``where`` holds, with its place, for a message."""
        row = int(where.arg_true()[0])
        return f"{self.name}, {self.unit} {self.lines[row]}: {quote(values[row])} in column {values.name!r}"


Opener = Callable[[], RawTable]

MALFORMED = "malformed line"
CUT_OFF = "cut off at the end of the file"
TOTALS = "totals row"


def numbered(rows: int, start: int = 1) -> pl.Series:
    """Make a ``line`` column of consecutive numbers."""
    return pl.int_range(start, start + rows, eager=True).alias("line")


def flattened(name: str, frame: pl.DataFrame) -> pl.DataFrame:
    """Flatten nested records into columns named like ``reviewer.name``."""
    for _ in range(limits.NESTING + 1):
        if not any(isinstance(dtype, pl.Struct) for dtype in frame.dtypes):
            return frame
        columns: dict[str, pl.Series] = {}
        for column in frame:
            if isinstance(column.dtype, pl.Struct):
                columns |= {f"{column.name}.{field.name}": field for field in column.struct.unnest()}
            else:
                columns[column.name] = column
        limits.check_width(name, len(columns))
        frame = pl.DataFrame(columns)
    raise limits.deep_nesting(name)


def quote(value: object) -> str:
    """Quote a value from a file for a message, shortened and with no e-mail address."""
    return repr(re.sub(ADDRESS, "<address>", str(value)[:300])[:50])
