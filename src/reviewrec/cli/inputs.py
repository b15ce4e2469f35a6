"""Every command that reads a file shares these options, and these functions that apply them."""

from __future__ import annotations

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reviewrec.errors import Ambiguous, SettingsError

if TYPE_CHECKING:
    from reviewrec.data.reviews import Reviews


def _option(*names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False, rich_help_panel="Reading")


Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help="Reviews in CSV, TSV, JSON, Parquet or xlsx, also in gzip or zip; or a database, with --query.",
    ),
]
Query = Annotated[
    str | None,
    _option(
        "--query", metavar="SQL", help="What to read from a postgresql:// or mysql:// URL, or an SQLite file."
    ),
]
ItemsQuery = Annotated[
    str | None,
    _option("--items-query", metavar="SQL", help="The catalogue, from the same database or --items."),
]
OrdersQuery = Annotated[
    str | None,
    _option("--orders-query", metavar="SQL", help="The orders, from the same database or --orders."),
]
Columns = Annotated[
    list[str] | None,
    _option("--column", metavar="ROLE=NAME", help="The column for a role, as in user=buyer. Repeatable."),
]
Items = Annotated[str | None, _option("--items", metavar="FILE", help="A catalogue of item ids and names.")]
Orders = Annotated[
    str | None, _option("--orders", metavar="FILE", help="Purchases, with user, item and optionally time.")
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


def read_files(files: list[str], columns: list[str] | None = None, **options: Any) -> Reviews:
    """Read review files, given ``--column`` values as typed. A model folder stands for its reviews."""
    if not any(map(is_folder, files)):  # so that inspect need not import the models
        from reviewrec.io.reading import read_reviews

        return read_reviews(files, columns=parse_columns(columns), **options)
    from reviewrec.api.training import read_sources

    return read_sources(files, parse_columns(columns), **options)


def is_folder(place: str) -> bool:
    """Tell whether an argument names a folder. ``Path`` would raise an error that shows a long URL."""
    return os.path.isdir(os.path.expanduser(place))  # noqa: PTH111, PTH112


def source(place: str | None, query: str | None, files: list[Any] | None = None) -> Any:
    """Give the source that an option names. A query with no place goes to the database among ``files``."""
    from reviewrec.io.reading.database import NO_DATABASE, Database, is_database

    if query is not None:
        place = place or next(filter(is_database, files or []), None)
        if place is None or not is_database(place):
            raise SettingsError(NO_DATABASE)
    if place is None:
        return None
    return Database(place, query) if is_database(place) else Path(place)


def sources(places: list[Any], query: str | None) -> list[Any]:
    """Give the sources that several options name, with the query for any that is a database."""
    from reviewrec.io.reading.database import NO_DATABASE, Database, is_database

    if query is not None and not any(map(is_database, places)):
        raise SettingsError(NO_DATABASE)
    return [Database(place, query) if is_database(place) else place for place in places]


def parse_columns(assignments: list[str] | None) -> dict[str, list[str]]:
    """Parse ``--column ROLE=NAME`` values into the column names of each role."""
    columns: dict[str, list[str]] = {}
    for assignment in assignments or []:
        role, equals, name = assignment.partition("=")
        if not equals:
            raise SettingsError(f"--column {assignment} must be ROLE=NAME, as in --column user=buyer.")
        columns.setdefault(role.strip().lower(), []).append(name.strip())
    return columns


def commands_for(error: Ambiguous, arguments: list[str]) -> list[str]:
    """Spell out the command again for each way to read its input, with no password."""
    from reviewrec.io.reading.database import without_password

    typed = [without_password(argument) for argument in arguments]
    return [shlex.join(["reviewrec", *typed, *options]) for options in error.readings]
