"""What has reached a model folder since training: added reviews and erasures, in one SQLite file.

Reviews stay here after a save has taken them in, so that training on an export that lacks them loses none.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import polars as pl

from reviewrec.data.erasures import ERASURE_SCHEMA, covered
from reviewrec.data.reading.additions import repeats
from reviewrec.data.reviews import SCHEMA, Reviews, Scale
from reviewrec.errors import StorageError

FILE = "additions.sqlite"
VERSION = 1
ENTRY_SCHEMA = pl.Schema({**SCHEMA, "name": pl.String(), "stamped": pl.Boolean()})
"""A review, its item's name, and whether its time is only that of its arrival."""

_PATIENCE_SECONDS = 60
_TABLES = (
    """CREATE TABLE reviews (id INTEGER PRIMARY KEY AUTOINCREMENT, user TEXT NOT NULL, item TEXT NOT NULL,
        rating REAL, time INTEGER, title TEXT NOT NULL, text TEXT NOT NULL, helpful INTEGER, votes INTEGER,
        name TEXT, stamped INTEGER NOT NULL)""",
    """CREATE TABLE erasures (id INTEGER PRIMARY KEY AUTOINCREMENT, key BLOB NOT NULL, digest BLOB NOT NULL,
        until INTEGER NOT NULL, UNIQUE (digest, until))""",
    "CREATE TABLE saves (stamp TEXT PRIMARY KEY, reviews INTEGER NOT NULL, erasures INTEGER NOT NULL)",
    f"PRAGMA user_version = {VERSION}",
)


class Position(NamedTuple):
    """The last review and the last erasure that have been seen."""

    reviews: int = 0
    erasures: int = 0


START = Position()


class Changes(NamedTuple):
    """Entries and erasures, and the position after them. ``whole``: they may have been seen before."""

    entries: pl.DataFrame
    erasures: pl.DataFrame
    position: Position
    whole: bool

    def new_to(self, known: Reviews) -> Reviews:
        """The entries that are neither among the known reviews nor erased from them."""
        # An export gives a review its true time, which differs from that of its arrival.
        loosely = self.entries.with_columns(pl.when(~pl.col("stamped")).then("time"))
        new = self.entries.filter(
            ~repeats(loosely, known, guests=self.whole) & ~covered(self.entries, known.erased)
        )
        ratings = pl.concat([new["rating"], pl.Series(known.scale, dtype=pl.Float64)]).drop_nulls().to_numpy()
        names = new.select("item", "name").drop_nulls().unique("item", keep="last", maintain_order=True)
        return Reviews(new.select(*SCHEMA), Scale(float(ratings.min()), float(ratings.max())), names)


class Journal:
    """One transaction. ``reading`` and ``writing`` open it."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.has_erased = False

    def changes(self, since: Position | None = None) -> Changes:
        """What followed a position, or else everything."""
        whole, since = since is None, since or START
        last_review, entries = self._rows("reviews", ENTRY_SCHEMA, since.reviews)
        last_erasure, erasures = self._rows("erasures", ERASURE_SCHEMA, since.erasures)
        return Changes(entries, erasures, Position(last_review, last_erasure), whole)

    def erased(self) -> pl.DataFrame:
        return self._rows("erasures", ERASURE_SCHEMA, 0)[1]

    def position_of(self, stamp: str) -> Position:
        """How much a save has taken in. Not knowing costs only time, as known changes are passed over."""
        found = self._database.execute("SELECT reviews, erasures FROM saves WHERE stamp = ?", [stamp])
        return Position(*found.fetchone() or START)

    def note_save(self, stamp: str, position: Position) -> None:
        self._database.execute("DELETE FROM saves")
        self._database.execute("INSERT INTO saves VALUES (?, ?, ?)", [stamp, *position])

    def append(self, entries: pl.DataFrame) -> int:
        """Returns the number of the last entry."""
        self._insert("reviews", entries.select(*ENTRY_SCHEMA))
        return self._database.execute("SELECT coalesce(max(id), 0) FROM reviews").fetchone()[0]

    def erase(self, erasures: pl.DataFrame) -> None:
        """List these people as erased, and delete their entries."""
        self._insert("erasures", erasures)
        columns = "user", "time", "title", "text"
        authors = _table(
            self._database.execute(f"SELECT id, {', '.join(columns)} FROM reviews").fetchall(),
            pl.Schema({"id": pl.Int64(), **{name: SCHEMA[name] for name in columns}}),
        )
        doomed = authors.filter(covered(authors, erasures)).select("id").rows()
        self._database.executemany("DELETE FROM reviews WHERE id = ?", doomed)
        self.has_erased |= bool(len(erasures))

    def _insert(self, table: str, frame: pl.DataFrame) -> None:
        marks = ", ".join("?" * frame.width)
        rows = frame.cast({pl.Datetime: pl.Int64}).iter_rows()
        conflict = "OR IGNORE" if table == "erasures" else ""
        self._database.executemany(f"INSERT {conflict} INTO {table} VALUES (NULL, {marks})", rows)

    def _rows(self, table: str, schema: pl.Schema, after: int) -> tuple[int, pl.DataFrame]:
        found = self._database.execute(f"SELECT * FROM {table} WHERE id > ? ORDER BY id", [after])
        parts = [_NO_ROWS[table]]
        while rows := found.fetchmany(20_000):
            after = rows[-1][0]
            parts.append(_table([row[1:] for row in rows], schema))
        return after, pl.concat(parts) if parts[1:] else parts[0]


_NO_ROWS = {"reviews": ENTRY_SCHEMA.to_frame(), "erasures": ERASURE_SCHEMA.to_frame()}


def exists(folder: Path) -> bool:
    return (folder / FILE).exists()


@contextmanager
def reading(folder: Path) -> Iterator[Journal]:
    """A folder with no journal reads as an empty one, and is not written to."""
    with _explained(folder):
        if exists(folder):
            with closing(_connect(folder / FILE)) as database:
                if _begin(database, folder, "BEGIN"):
                    yield Journal(database)
                    return
        with closing(_connect(":memory:")) as database:
            _create(database)
            yield Journal(database)


@contextmanager
def writing(folder: Path) -> Iterator[Journal]:
    """Other writers wait meanwhile. At the end everything is on disk; after an error, nothing is."""
    with _explained(folder), closing(_connect(folder / FILE)) as database:
        database.execute("PRAGMA synchronous = EXTRA")
        database.execute("PRAGMA fullfsync = ON")  # on macOS, a plain fsync stops at the drive's cache
        database.execute("PRAGMA secure_delete = ON")
        if not _begin(database, folder, "BEGIN IMMEDIATE"):
            _create(database)
        journal = Journal(database)
        yield journal
        database.execute("COMMIT")
        # A page that has been split can hold stale copies of its rows. This is done even if no entry was
        # deleted just now, as an earlier attempt may have been cut short here.
        if journal.has_erased:
            database.execute("VACUUM")


def _connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=_PATIENCE_SECONDS, isolation_level=None)


def _begin(database: sqlite3.Connection, folder: Path, statement: str) -> bool:
    """Start a transaction, and say whether the tables exist."""
    database.execute(statement)
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        raise StorageError(
            f"{folder / FILE} has format version {version}, and this release reads version {VERSION}. "
            "Upgrade reviewrec."
        )
    (page_bytes,) = database.execute("PRAGMA page_size").fetchone()
    if (folder / FILE).stat().st_size % page_bytes:  # SQLite would read the missing end as zeros
        raise sqlite3.DatabaseError("it is cut short")
    return bool(version)


def _create(database: sqlite3.Connection) -> None:
    for statement in _TABLES:
        database.execute(statement)


def _table(rows: list[tuple[object, ...]], schema: pl.Schema) -> pl.DataFrame:
    stored = {name: pl.Int64 if kind in (pl.Datetime, pl.Boolean) else kind for name, kind in schema.items()}
    return pl.DataFrame(rows, stored, orient="row").cast(schema)


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise StorageError(
            f"Cannot use {folder / FILE}: {error}. Check that the folder can be written and its disk has "
            "room, and try again. All that was stored before is intact."
        ) from error
    except sqlite3.DatabaseError as error:
        raise StorageError(f"{folder / FILE} is damaged: {error}. Restore a copy.") from error
