"""Run a query, read-only: on PostgreSQL with ADBC, on MySQL with ConnectorX, or on an SQLite file."""

import os
import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import polars as pl

from reviewrec.errors import DataError, SettingsError
from reviewrec.extras import require
from reviewrec.io.reading.cells import as_series, nulls
from reviewrec.io.reading.table import RawTable, WrongTable, numbered

PASSWORD_VARIABLE = "REVIEWREC_DB_PASSWORD"
NO_DATABASE = "A query needs a database: a postgresql:// or mysql:// URL, or an SQLite file."
_SERVERS = {"postgresql": "postgresql", "postgres": "postgresql", "mysql": "mysql", "mariadb": "mysql"}
_OWN_VARIABLES = {"postgresql": "PGPASSWORD", "mysql": "MYSQL_PWD"}
# A path has lost one of the slashes. A password may hold any character, so it runs to the last @.
_URL = re.compile(
    r"(?P<scheme>[a-zA-Z][\w.-]+)(?:\+\w+)?://?(?:(?P<user>[^:/?]*)(?::(?P<password>.*))?@)?(?P<place>.*)",
    re.DOTALL,
)
_PASSWORD_PARAMETER = re.compile(r"(?i)(?<![^?&; ])(?:password|passwd|pwd)=([^&]*)&?")


@dataclass(frozen=True, repr=False)
class Database:
    """A database and a query are a source, which may stand wherever a file can.

    Attributes:
        url: ``postgresql://user@host/name``, ``mysql://…``, ``sqlite:///file`` or the path of an SQLite file.
            A password that it lacks is taken from ``REVIEWREC_DB_PASSWORD``, ``PGPASSWORD`` or ``MYSQL_PWD``.
        query: A ``SELECT`` statement. An SQLite file with one table needs none.
    """

    url: str | os.PathLike[str]
    query: str | None = None

    def __repr__(self) -> str:
        return f"Database({without_password(str(self.url))!r}, {self.query!r})"


def is_database(source: object) -> bool:
    """Tell whether a source is a ``Database``, a URL or an SQLite file."""
    if not isinstance(source, str | os.PathLike):
        return isinstance(source, Database)
    path = os.path.expanduser(source)  # noqa: PTH111 (Path raises for an unknown user)
    if not os.path.isfile(path):  # noqa: PTH113 (and for a name that is too long)
        return bool(_URL.match(path))
    try:
        with Path(path).open("rb") as file:
            return file.read(16) == b"SQLite format 3\0"
    except OSError:
        return False


def without_password(text: str) -> str:
    """Leave the password out of a URL or a connection string. Other text stays as it is."""
    if _PASSWORD_PARAMETER.search(text):
        text = _PASSWORD_PARAMETER.sub("", text).rstrip("?& ")
    found = _URL.search(text)
    if not found or found["password"] is None:
        return text
    return text[: found.start("password") - 1] + text[found.end("password") :]


def read_database(source: Database) -> RawTable:
    """Run the query. The table's name and any error are free of the password."""
    url = str(source.url)
    name, found = without_password(url), _URL.match(url)
    if not found or found["scheme"].lower() == "sqlite":
        # After sqlite:/// some programs write a relative path, and others the rest of an absolute one.
        paths = [
            Path(re.sub(f"(?i)^sqlite:{slashes}", "", url)).expanduser() for slashes in ("/{0,3}", "(//)?")
        ]
        frame = _from_sqlite(next(filter(Path.exists, paths), paths[0]), source.query)
    elif found["scheme"].lower() not in _SERVERS:
        raise DataError(
            f"Cannot read {name}: a URL must start with postgresql://, mysql:// or sqlite:///. "
            "Download any other file, and give its path."
        )
    elif not source.query:
        raise _needs_query(name)
    else:
        frame = _from_server(url, source.query)
    return RawTable(name, frame, numbered(frame.height), "row", query=source.query)


def _needs_query(name: str, table: str = "reviews", more: str = "") -> SettingsError:
    return SettingsError(
        f"{name} is a database.{more} Say what to read, as in --query 'SELECT * FROM {table}'."
    )


def _from_server(url: str, query: str) -> pl.DataFrame:
    parameter = _PASSWORD_PARAMETER.search(url)
    parts = _URL.match(_PASSWORD_PARAMETER.sub("", url).rstrip("?&"))
    assert parts is not None
    scheme = _SERVERS[parts["scheme"].lower()]
    password = unquote(parts["password"] or (parameter[1] if parameter else ""))
    password = password or os.environ.get(PASSWORD_VARIABLE) or os.environ.get(_OWN_VARIABLES[scheme], "")
    login = quote(unquote(parts["user"] or ""), "") + (f":{quote(password, '')}" if password else "")
    read = _from_postgresql if scheme == "postgresql" else _from_mysql
    try:
        return read(f"{scheme}://{login}{'@' * bool(login)}{parts['place']}", query.strip().rstrip(";"))
    except (KeyboardInterrupt, SystemExit, MemoryError, SettingsError):
        raise
    except BaseException as error:  # ConnectorX panics at a type that it does not know.
        cause = " ".join(str(error).split())
    for secret in (quote(password, ""), password) if password else ():
        cause = cause.replace(secret, "…")
    # It is raised here so that it does not carry the first error, which may hold the password.
    raise DataError(
        f"Cannot read {without_password(url)}: {cause.rstrip('.')}. Check the address, the query and the "
        f"password, which may be in {PASSWORD_VARIABLE}."
    )


def _from_postgresql(url: str, query: str) -> pl.DataFrame:
    adbc = require("adbc_driver_postgresql.dbapi", "database")
    with adbc.connect(url) as connection, connection.cursor() as cursor:
        cursor.executescript("SET TRANSACTION READ ONLY")
        cursor.execute(query)
        table = cursor.fetch_arrow_table()
    _check_names(table.column_names)
    return pl.DataFrame(_as_plain(field, column) for field, column in zip(table.schema, table, strict=True))


def _as_plain(field: Any, column: Any) -> pl.Series:
    """A type that Arrow lacks arrives as bytes, of which those of a UUID are its digits."""
    if "interval" in str(field.type):
        return nulls(field.name, pl.Duration, len(column))  # Polars has no such type, and no role needs it.
    cells = pl.Series(field.name, column.cast(getattr(field.type, "storage_type", field.type)))
    if "uuid" in str(field.type):
        return cells.bin.encode("hex").str.replace("(.{8})(.{4})(.{4})(.{4})", "${1}-${2}-${3}-${4}-")
    return cells


def _from_mysql(url: str, query: str) -> pl.DataFrame:
    read_sql, read_only = require("connectorx", "database").read_sql, "SET SESSION TRANSACTION READ ONLY"
    table = read_sql(url, query, return_type="arrow", pre_execution_query=read_only)
    _check_names(table.column_names)
    # A DECIMAL column arrives with ten decimal places.
    short = pl.col(pl.Decimal).cast(pl.String).str.replace(r"\.0*$|(\.[0-9]*[1-9])0+$", "${1}")
    return pl.DataFrame(table).with_columns(short)


def _check_names(names: list[str]) -> None:
    if twice := [name for name in names if names.count(name) > 1]:
        raise SettingsError(f"The query gives two columns named {twice[0]!r}. Rename one with AS.")


def _from_sqlite(path: Path, query: str | None) -> pl.DataFrame:
    """Python's own driver is used, as a column may mix types, which the Arrow drivers refuse."""
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            cursor = connection.execute(query or _whole_table(connection, path))
            names, rows = [column[0] for column in cursor.description or ()], cursor.fetchall()
    except (sqlite3.Error, sqlite3.Warning) as error:
        raise DataError(f"Cannot read {path}: {error}. Check the path and the query.") from None
    _check_names(names)
    return pl.DataFrame({name: as_series([row[at] for row in rows]) for at, name in enumerate(names)})


def _whole_table(connection: sqlite3.Connection, path: Path) -> str:
    listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite%'"
    tables = [name for (name,) in connection.execute(listing)]
    if not tables:
        raise WrongTable(f"{path} is a database with no tables. Export it again.")
    if len(tables) > 1:
        raise _needs_query(str(path), tables[0], f" Its tables are {', '.join(tables[:30])}.")
    return 'SELECT * FROM "{}"'.format(tables[0].replace('"', '""'))
