"""Account for every row that was read."""

from dataclasses import dataclass, field
from shlex import join

import polars as pl

EXAMPLES = 5
_MAIN_ROLES = ("user", "item", "rating", "time", "text", "pros", "cons")
_WITHOUT = {
    "user": "the authors are unknown",
    "item": "the reviews are of one item",
    "rating": "the reviews are text only",
}


@dataclass(frozen=True)
class FileLine:
    """This is where a row stands in the input."""

    file: str
    line: int


@dataclass(frozen=True)
class ReasonCount:
    """This says how many rows a reason applies to, and where the first few stand."""

    reason: str
    count: int
    examples: list[FileLine]


@dataclass(frozen=True)
class TableRead:
    """This describes one file, sheet or table that was read.

    Attributes:
        columns: The column that played each role.
        unit: What its places count: "line", "row" or "record".
        unused: Each column that has no role, with a sample value.
        remarks: What was guessed or passed over in choosing the columns.
        only_item: What the item is called, if no column gives it.
    """

    name: str
    rows: int
    columns: dict[str, str]
    unit: str
    layout: str | None
    encoding: str | None
    unused: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    only_item: str | None = None


@dataclass(frozen=True)
class Recipe:
    """A recipe records how a table was read, so that the next export like it is read in the same way.

    Attributes:
        columns: The columns of each role. A role that was switched off has none.
        chosen: The roles whose columns were named by hand.
        width: The number of columns, if the table had no header.
        item_per_table: Each sheet or file was an item.
        day_first: As it was given, or as a day above 12 showed it.
        scale: Only if it was given, and so are ``encoding`` and ``query``.
    """

    columns: dict[str, list[str]]
    chosen: list[str] = field(default_factory=list)
    width: int | None = None
    item_per_table: bool = False
    day_first: bool | None = None
    scale: list[float] | None = None
    encoding: str | None = None
    query: str | None = None

    def fits(self, names: list[str], headerless: bool) -> bool:
        """Tell whether a table has the columns of the main roles, and those that were named by hand."""
        used = {name for role in (*_MAIN_ROLES, *self.chosen) for name in self.columns.get(role, [])[:1]}
        return self.width == (len(names) if headerless else None) and used.issubset(names)

    @property
    def options(self) -> str:
        """Spell out the choices that are not plain from the table, as options of the command line."""
        words = [
            word
            for role in self.chosen
            for name in self.columns.get(role) or [""]
            for word in ("--column", f"{role}={name}")
        ]
        if self.day_first is not None:
            words.append("--day-first" if self.day_first else "--month-first")
        if self.scale:
            words += ["--scale", *(f"{end:g}" for end in self.scale)]
        return join(words)


@dataclass(frozen=True)
class Account:
    """The rows read are the reviews kept plus the counts in ``set_aside``.

    Attributes:
        notes: What was done to rows that were kept.
        skipped: Why a sheet, or a member of a zip, was not read.
        updated: For ``add``, how many of the kept rows are newer versions of known reviews.
        removed: For ``add``, how many known reviews went.
        orders: The same account of the order lines, if any were read.
    """

    files: list[TableRead]
    set_aside: list[ReasonCount]
    notes: list[ReasonCount]
    skipped: list[str]
    updated: int = 0
    removed: int = 0
    orders: "Account | None" = None

    @property
    def rows(self) -> int:
        """Count the rows that were read."""
        return sum(file.rows for file in self.files)

    @property
    def missing(self) -> str:
        """Say in one line which usual columns the tables lack, if any, and what follows."""
        lacking = [role for role in _WITHOUT if any(role not in file.columns for file in self.files)]
        follows = dict(_WITHOUT)
        if len({file.only_item for file in self.files} - {None}) > 1:
            follows["item"] = "each sheet or file is an item"
        return " ".join(f"No {role} column: {follows[role]}." for role in lacking)

    @property
    def kept(self) -> int:
        """Count the rows that were not set aside."""
        return self.rows - sum(aside.count for aside in self.set_aside)

    @property
    def added(self) -> int:
        """Count the kept rows that are new reviews."""
        return self.kept - self.updated


def tally(reason: str, rows: pl.DataFrame, files: list[TableRead]) -> ReasonCount:
    """Count rows that have the columns ``file``, an index into ``files``, and ``line``."""
    first = rows.select("file", "line").head(EXAMPLES).rows()
    return ReasonCount(reason, rows.height, [FileLine(files[file].name, line) for file, line in first])
