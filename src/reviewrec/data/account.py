"""Account for every row that was read."""

from dataclasses import dataclass

import polars as pl

EXAMPLES = 5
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
    """

    name: str
    rows: int
    columns: dict[str, str]
    unit: str
    layout: str | None
    encoding: str | None


@dataclass(frozen=True)
class Account:
    """The rows read are the reviews kept plus the counts in ``set_aside``.

    Attributes:
        notes: What was done to rows that were kept.
        skipped: Why a sheet, or a member of a zip, was not read.
        updated: For ``add``, how many of the kept rows are newer versions of known reviews.
        removed: For ``add``, how many known reviews went.
    """

    files: list[TableRead]
    set_aside: list[ReasonCount]
    notes: list[ReasonCount]
    skipped: list[str]
    updated: int = 0
    removed: int = 0

    @property
    def rows(self) -> int:
        """Count the rows that were read."""
        return sum(file.rows for file in self.files)

    @property
    def missing(self) -> str:
        """Say in one line which usual columns the tables lack, if any, and what follows."""
        lacking = [role for role in _WITHOUT if any(role not in file.columns for file in self.files)]
        return " ".join(f"No {role} column: {_WITHOUT[role]}." for role in lacking)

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
