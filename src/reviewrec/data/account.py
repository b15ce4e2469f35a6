"""What became of every row that was read."""

from dataclasses import dataclass

import polars as pl

EXAMPLES = 5


@dataclass(frozen=True)
class FileLine:
    file: str
    line: int


@dataclass(frozen=True)
class ReasonCount:
    """How many rows something applies to, and the first few of them."""

    reason: str
    count: int
    examples: list[FileLine]


@dataclass(frozen=True)
class TableRead:
    """One file, sheet or table.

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
        return sum(file.rows for file in self.files)

    @property
    def kept(self) -> int:
        return self.rows - sum(aside.count for aside in self.set_aside)

    @property
    def added(self) -> int:
        return self.kept - self.updated


def tally(reason: str, rows: pl.DataFrame, files: list[TableRead]) -> ReasonCount:
    """Count rows that have the columns ``file``, an index into ``files``, and ``line``."""
    first = rows.select("file", "line").head(EXAMPLES).rows()
    return ReasonCount(reason, rows.height, [FileLine(files[file].name, line) for file, line in first])
