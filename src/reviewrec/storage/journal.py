"""Keep a folder's write-ahead log of added and changed reviews, and of tombstones, in SQLite.

Entries stay here after a save has taken them in. So a process that follows the folder misses none, and they
outlast the model's other files.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import polars as pl

from reviewrec.data.changes import PUT_SCHEMA, Changes, as_puts, has_key, unseen
from reviewrec.data.reviews import Reviews
from reviewrec.data.tombstones import TOMBSTONE_SCHEMA, by_erased_people
from reviewrec.errors import StorageError
from reviewrec.storage import migration
from reviewrec.storage.manifest import FORMAT_VERSION, MANIFEST, journal_lost, read_manifest

FILE = "additions.sqlite"

_PATIENCE_SECONDS = 60
_TABLES = (
    """CREATE TABLE reviews (id INTEGER PRIMARY KEY AUTOINCREMENT, user TEXT NOT NULL, item TEXT NOT NULL,
        rating REAL, time INTEGER, title TEXT NOT NULL, text TEXT NOT NULL, helpful INTEGER, votes INTEGER,
        review_id TEXT, alias TEXT, key INTEGER NOT NULL UNIQUE, stamped INTEGER NOT NULL,
        changed INTEGER NOT NULL, gifted INTEGER, reworded INTEGER, signed TEXT, name TEXT)""",
    """CREATE TABLE tombstones (id INTEGER PRIMARY KEY AUTOINCREMENT, salt BLOB NOT NULL,
        digest BLOB NOT NULL, until INTEGER NOT NULL, kind TEXT NOT NULL, key INTEGER)""",
    "CREATE TABLE saves (stamp TEXT PRIMARY KEY, reviews INTEGER NOT NULL, tombstones INTEGER NOT NULL)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class JournalPosition(NamedTuple):
    """A position is the numbers of the last review and the last tombstone that have been seen."""

    reviews: int = 0
    tombstones: int = 0


START = JournalPosition()


class Journal:
    """This is one transaction on the journal. ``reading`` and ``writing`` open it."""

    def __init__(self, database: sqlite3.Connection, is_on_disk: bool = True) -> None:
        self._database, self.is_on_disk = database, is_on_disk

    def end(self) -> JournalPosition:
        """Give the position after the newest entries."""
        last = dict(self._database.execute("SELECT name, seq FROM sqlite_sequence").fetchall())
        return JournalPosition(*(last.get(table, 0) for table in JournalPosition._fields))

    def changes(
        self, since: JournalPosition, end: JournalPosition | None = None
    ) -> tuple[Changes, JournalPosition]:
        """Give what followed a position, by default up to the end, and the position after that."""
        end, (puts, tombstones) = end or self.end(), Changes()
        if end.reviews > since.reviews:
            puts = self._rows("reviews", PUT_SCHEMA, since.reviews, end.reviews)
        if end.tombstones > since.tombstones:
            tombstones = self._rows("tombstones", TOMBSTONE_SCHEMA, since.tombstones, end.tombstones)
        return Changes(puts, tombstones), end

    def write(self, changes: Changes) -> JournalPosition:
        """Record changes, and delete the entries that they remove or replace."""
        if len(tombstones := changes.tombstones):
            self._insert("tombstones", tombstones)
            self._delete(tombstones["key"].drop_nulls())
            if (tombstones["kind"] == "person").any():
                entries = self._entries("user", "alias", "time", "title", "text", "key")
                self._delete(entries["key"].filter(by_erased_people(entries, tombstones)))
        self._insert("reviews", changes.puts)
        return self.end()

    def position_of(self, stamp: str) -> JournalPosition | None:
        """Say how much a save has taken in, or give ``None`` if only other saves are noted."""
        saves = {row[0]: JournalPosition(*row[1:]) for row in self._database.execute("SELECT * FROM saves")}
        return saves.get(stamp) if saves else START

    def note_save(self, stamp: str, reviews: Reviews, position: JournalPosition) -> JournalPosition:
        """Note that a save holds these reviews, and record the changes that only they have.

        The reviews have taken in the journal up to ``position``. What arrived after that is newer, and wins.
        """
        late, end = self.changes(position)
        tombstones = unseen(reviews.tombstones, self._rows("tombstones", TOMBSTONE_SCHEMA, 0, end.tombstones))
        recorded = self._entries("key", "changed").filter(~pl.col("key").is_in(tombstones["key"].implode()))
        own = reviews.frame.drop_nulls("changed").join(
            recorded, on=["key", "changed"], how="anti", maintain_order="left"
        )
        superseded = has_key(own, pl.concat([late.puts["key"], late.tombstones["key"]]))
        own = own.filter(~superseded & ~by_erased_people(own, late.tombstones))
        after = self.write(Changes(as_puts(own, reviews.item_names), tombstones))
        position = after if end == position else position
        self._database.execute("INSERT INTO saves VALUES (?, ?, ?)", [stamp, *position])
        return position

    def note_same_save(self, stamp: str, earlier: str, position: JournalPosition) -> None:
        """Note a save that keeps an earlier one's reviews. Only these two can still be the folder's."""
        self._database.execute("DELETE FROM saves WHERE stamp != ?", [earlier])
        self._database.executemany(
            "INSERT OR REPLACE INTO saves VALUES (?, ?, ?)", [(each, *position) for each in (earlier, stamp)]
        )

    def prune(self, stamp: str, reviews: Reviews, position: JournalPosition) -> None:
        """Delete the notes of other saves, and the entries that this one has taken in and does not hold."""
        self._database.execute("DELETE FROM saves WHERE stamp != ?", [stamp])
        entries = self._entries("key", last=position.reviews)
        self._delete(entries["key"].filter(~has_key(entries, reviews.frame["key"])))

    def has_lost_entries(self) -> bool:
        """Say whether any review's entry has ever been deleted or replaced."""
        return self._database.execute("SELECT count(*) FROM reviews").fetchone()[0] < self.end().reviews

    def _insert(self, table: str, frame: pl.DataFrame) -> None:
        if len(frame):
            marks, rows = ", ".join("?" * frame.width), frame.cast({pl.Datetime: pl.Int64}).iter_rows()
            self._database.executemany(f"INSERT OR REPLACE INTO {table} VALUES (NULL, {marks})", rows)

    def _delete(self, keys: pl.Series) -> None:
        self._database.executemany("DELETE FROM reviews WHERE key = ?", zip(keys))

    def _entries(self, *columns: str, last: int | None = None) -> pl.DataFrame:
        schema = pl.Schema({name: PUT_SCHEMA[name] for name in columns})
        return self._rows("reviews", schema, 0, self.end().reviews if last is None else last)

    def _rows(self, table: str, schema: pl.Schema, after: int, last: int) -> pl.DataFrame:
        query = f"SELECT {', '.join(schema)} FROM {table} WHERE id > ? AND id <= ? ORDER BY id"
        found, parts = self._database.execute(query, [after, last]), []
        stored = {
            name: pl.Int64 if kind in (pl.Datetime, pl.Boolean) else kind for name, kind in schema.items()
        }
        while rows := found.fetchmany(20_000):
            parts.append(pl.DataFrame(rows, stored, orient="row").cast(schema))
        return pl.concat(parts) if parts else schema.to_frame()


@contextmanager
def reading(folder: Path) -> Iterator[Journal]:
    """Open the journal without writing. A folder that has never had one reads as if it were empty."""
    with _explained(folder), closing(_connect(":memory:")) as scratch:
        version = 0
        if (folder / FILE).exists():
            with closing(_connect(folder / FILE)) as database:
                if (version := _begin(database, folder, "BEGIN")) == FORMAT_VERSION:
                    yield Journal(database)
                    return
                if version:
                    database.backup(scratch)
        _make_current(scratch, folder, version)
        yield Journal(scratch, is_on_disk=bool(version))


@contextmanager
def writing(folder: Path) -> Iterator[Journal]:
    """Open a write transaction, for which other writers wait. It is on disk whole, or not at all."""
    with _explained(folder), closing(_writer(folder)) as database:
        _make_current(database, folder, _begin(database, folder, "BEGIN IMMEDIATE"))
        yield Journal(database)
        database.execute("COMMIT")


def compact(folder: Path, stamp: str, reviews: Reviews, position: JournalPosition) -> None:
    """After a save, leave no trace of the entries that have been deleted or replaced."""
    with writing(folder) as log:
        log.prune(stamp, reviews, position)
        has_traces = log.has_lost_entries()
    # A page that has been split can hold stale copies of its rows. This is done even if no entry was deleted
    # just now, as an earlier attempt may have been cut short here.
    if has_traces or len(reviews.tombstones):
        with _explained(folder), closing(_writer(folder)) as database:
            database.execute("VACUUM")


def _writer(folder: Path) -> sqlite3.Connection:
    database = _connect(folder / FILE)
    database.execute("PRAGMA synchronous = EXTRA")
    database.execute("PRAGMA fullfsync = ON")  # on macOS, a plain fsync stops at the drive's cache
    database.execute("PRAGMA secure_delete = ON")
    return database


def _connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=_PATIENCE_SECONDS, isolation_level=None)


def _begin(database: sqlite3.Connection, folder: Path, statement: str) -> int:
    """Start a transaction, and give the journal's format version, or 0 if it has no tables."""
    database.execute(statement)
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise StorageError(
            f"{folder / FILE} has format version {version}, and this release reads up to version "
            f"{FORMAT_VERSION}. Upgrade reviewrec."
        )
    (page_bytes,) = database.execute("PRAGMA page_size").fetchone()
    if (folder / FILE).stat().st_size % page_bytes:  # SQLite would read the missing end as zeros
        raise sqlite3.DatabaseError("it is cut short")
    return int(version)


def _make_current(database: sqlite3.Connection, folder: Path, version: int) -> None:
    if version == 1:
        migration.upgrade_journal(database, _TABLES)
    elif not version:
        # Since version 2, every save leaves a journal.
        if (folder / MANIFEST).exists() and read_manifest(folder)["format_version"] > 1:
            raise journal_lost(folder)
        for statement in _TABLES:
            database.execute(statement)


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
