"""Every command that reads a file shares these options, and these functions that apply them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reviewrec.errors import SettingsError

if TYPE_CHECKING:
    from reviewrec.data.reviews import Reviews


def _option(*names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False, rich_help_panel="Reading")


Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...", help="Reviews in CSV, TSV, JSON, Parquet or xlsx, also in gzip or zip."
    ),
]
Columns = Annotated[
    list[str] | None,
    _option("--column", metavar="ROLE=NAME", help="The column for a role, as in user=buyer. Repeatable."),
]
Items = Annotated[Path | None, _option("--items", metavar="FILE", help="A catalogue of item ids and names.")]
Orders = Annotated[
    Path | None, _option("--orders", metavar="FILE", help="Purchases, with user, item and optionally time.")
]
DayFirst = Annotated[
    bool | None, _option("--day-first/--month-first", help="How to read 01/02/2024, where a file fits both.")
]
RatingScale = Annotated[
    tuple[float, float] | None,
    _option(
        "--scale", metavar="LOW HIGH", help="The rating scale, if it is not to be found from the ratings."
    ),
]
Encoding = Annotated[
    str | None, _option("--encoding", metavar="NAME", help="The text encoding, if it is not to be detected.")
]
AllowTruncated = Annotated[
    bool, _option("--allow-truncated", help="Read a file that is cut off, up to its last whole record.")
]


def read_files(files: list[Path], columns: list[str] | None = None, **options: Any) -> Reviews:
    """Read review files, given ``--column`` values as typed. A model folder stands for its reviews."""
    if not any(path.expanduser().is_dir() for path in files):  # which spares inspect importing the models
        from reviewrec.io.reading import read_reviews

        return read_reviews(files, columns=parse_columns(columns), **options)
    from reviewrec.api.training import read_sources

    return read_sources(files, parse_columns(columns), **options)


def parse_columns(assignments: list[str] | None) -> dict[str, str]:
    """Parse ``--column ROLE=NAME`` values into a mapping from role to column name."""
    columns = {}
    for assignment in assignments or []:
        role, equals, name = assignment.partition("=")
        if not equals:
            raise SettingsError(f"--column {assignment} must be ROLE=NAME, as in --column user=buyer.")
        columns[role.strip().lower()] = name.strip()
    return columns
