"""This module defines the raw table that every format is read into, and the options for reading."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import polars as pl

from reviewrec.data.account import Recipe
from reviewrec.data.ids import ADDRESS
from reviewrec.errors import DataError, SettingsError
from reviewrec.io.reading import limits
from reviewrec.io.reading.naming import PLAIN, REVIEW_ROLES, Naming
from reviewrec.io.reading.words import plain

ColumnChoices = Mapping[str, str | Sequence[str] | None]


class WrongTable(DataError):
    """This is not the kind of table that was asked for. Another sheet or member of the file may be."""


@dataclass(frozen=True)
class ReadOptions:
    """These options name the columns to look for, and settle what a file cannot say for itself.

    Attributes:
        required: The roles that a table must have. With none, it must hold reviews.
        expected: The roles that reviews must have, unless a recipe fits, as those that they join have them.
        is_list: The file may be a bare list of ids.
        recipes: How earlier exports were read.
        attributes: The columns that are known to describe items, however few the rows.
    """

    required: tuple[str, ...]
    roles: Mapping[str, Naming] = field(default_factory=lambda: REVIEW_ROLES)
    columns: ColumnChoices = field(default_factory=dict)
    day_first: bool | None = None
    encoding: str | None = None
    allow_truncated: bool = False
    numbered_users: bool = False
    posted: bool = False
    is_list: bool = False
    expected: tuple[str, ...] = ()
    recipes: Sequence[Recipe] = ()
    attributes: Sequence[str] = ()

    def __post_init__(self) -> None:
        for role in self.columns:
            if role not in REVIEW_ROLES:
                raise SettingsError(
                    f"There is no column role {role!r}. The roles are {', '.join(REVIEW_ROLES)}."
                )
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise SettingsError(f"There is no encoding {self.encoding!r}. Try utf-8 or cp1252.") from None

    def count_known(self, names: Iterable[str | None]) -> int:
        """Count the different names that plainly name a role, or that the caller gave. They mark a header."""
        given = (each if isinstance(each, list | tuple) else [each] for each in self.columns.values())
        chosen = {plain(str(name)) for name in chain.from_iterable(given) if name and not str(name).isdigit()}
        return sum(
            plain(name) in chosen or any(role.score(name) >= PLAIN for role in self.roles.values())
            for name in set(names)
            if name and len(name) < 60 and name.count(" ") < 8
        )


@dataclass(frozen=True)
class RawTable:
    """A raw table holds rows as they were found, before any column has a role.

    Attributes:
        name: What messages call it.
        lines: Where each row starts in its file, counted from 1 in ``unit``.
        rejected: By reason, the lines that did not become rows.
        headerless: The columns are named by position, from "1".
        encoding: Of a text file.
        query: Of a database.
        sheet: Its name in a workbook.
    """

    name: str
    frame: pl.DataFrame
    lines: pl.Series
    unit: str = "line"
    rejected: Mapping[str, pl.Series] = field(default_factory=dict)
    headerless: bool = False
    encoding: str | None = None
    query: str | None = None
    sheet: str | None = None

    def cite(self, values: pl.Series, where: pl.Series) -> str:
        """Quote the first value at which ``where`` holds, with its place, for a message."""
        row = int(where.arg_true()[0])
        return f"{self.name}, {self.unit} {self.lines[row]}: {quote(values[row])} in column {values.name!r}"


Opener = Callable[[], RawTable]

MALFORMED = "malformed line"
CUT_OFF = "cut off at the end of the file"
TOTALS = "totals row"
HEADER_AGAIN = "repeat of the header"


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
    return repr(shortened(value))


def shortened(value: object) -> str:
    """Give the start of a value from a file, with no e-mail address."""
    parts = str(value)[:300].split("/@")  # In a link, this starts a map's position or a profile's name.
    return "/@".join(re.sub(ADDRESS, "<address>", part) for part in parts)[:50]
