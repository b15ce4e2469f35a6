"""Read a model's folder, and write it atomically.

The manifest names the other files, and none is ever written twice. Replacing the manifest is therefore
the one step that switches from the old model to the new, and a crash before it leaves the old one whole.
"""

import json
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from filelock import FileLock

from reviewrec.data.account import Recipe
from reviewrec.data.catalogue import no_attributes
from reviewrec.data.changes import Changes, Revision, apply
from reviewrec.data.reviews import KEY_SCHEMA, SIDES, Reviews, Scale
from reviewrec.errors import Diverged, StorageError
from reviewrec.storage import journal, migration, parts
from reviewrec.storage.manifest import FORMAT, FORMAT_VERSION, MANIFEST, damaged, read_manifest
from reviewrec.storage.merging import merge
from reviewrec.storage.refreshing import with_newer_catalogue
from reviewrec.text.vocabulary import WordArray

_LOCK, _CHECKPOINT = ".lock", ".checkpoint"
_ARRAYS = ("weights", "indexes", "opinions")  # the files that are not tables


class SavedModel(NamedTuple):
    """A saved model is a description in plain JSON values, its weights, and the reviews that it knows.

    ``position`` says how much of the folder's journal those reviews have taken in. It is ``None`` if the
    journal does not know this save, as when the files were copied in from another folder.

    ``indexes`` and ``opinions`` are derived from the reviews, and only spare work. Either may be empty.
    """

    description: dict[str, Any]
    arrays: dict[str, np.ndarray]
    reviews: Reviews
    position: journal.JournalPosition | None
    indexes: dict[str, np.ndarray]
    opinions: Callable[[], dict[str, np.ndarray]]


def check_target(path: Path) -> None:
    """Refuse a place that holds anything but a model, before work is spent on one."""
    try:
        nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
        if not nearest.is_dir():
            raise StorageError(f"{nearest} is a file, and a model needs a folder. Choose another path.")
        if not os.access(nearest, os.W_OK):
            raise StorageError(f"Cannot write in {nearest}. Choose another folder.")
        names = {entry.name for entry in path.iterdir()} if path.exists() else set()
    except StorageError:
        raise
    except OSError as error:
        raise StorageError(
            f"Cannot save a model in {path}: {error.strerror}. Choose another folder."
        ) from error
    if MANIFEST in names:
        read_manifest(path)
        with journal.reading(path):
            pass
    elif any(not name.startswith((".", journal.FILE)) and not parts.NAME.fullmatch(name) for name in names):
        raise StorageError(f"{path} holds other files and no model. Choose a new or empty folder.")


def _check_scale(path: Path, reviews: Reviews, revised: Revision) -> None:
    """Refuse a folder whose added reviews cannot be of the same shop."""
    if not revised.rest.scale == revised.new.scale == reviews.scale:
        raise StorageError(
            f"{path} holds added reviews with ratings outside this model's scale of {reviews.scale.low:g} to "
            f"{reviews.scale.high:g}, and they are never discarded. Choose a new folder, or widen --scale."
        )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Let one save run at a time. The thread that holds the lock may take it again. Posts need none."""
    check_target(path)
    try:
        path.mkdir(parents=True, exist_ok=True)
        with FileLock(path.resolve() / _LOCK, is_singleton=True):
            yield
    except StorageError:
        raise
    except OSError as error:
        raise StorageError(f"Cannot save the model in {path}: {error}. Any earlier one is intact.") from error


@contextmanager
def checkpoint_in(path: Path) -> Iterator[Path]:
    """Give the folder for a training's checkpoints, which stays only if the training is cut short."""
    checkpoint, is_new = path / _CHECKPOINT, not path.exists()
    try:
        yield checkpoint
    except Diverged:  # it would again
        shutil.rmtree(checkpoint, ignore_errors=True)
        if is_new:
            with suppress(OSError):
                path.rmdir()
        raise
    shutil.rmtree(checkpoint, ignore_errors=True)


def write(path: Path, reviews: Reviews, make_contents: Callable[[], SavedModel]) -> None:
    """Replace the folder's model. Its reviews must have taken in the journal up to their ``position``.

    The contents hold the same ``reviews``. They are made while those are written, which waits for the disk.
    """
    with locked(path):
        stamp = secrets.token_hex(6)
        try:
            with ThreadPoolExecutor(1) as other:
                table = other.submit(_write_files, path, {"reviews": reviews.frame}, stamp)
                contents = make_contents()
                files = _write_parts(path, contents, stamp)
            assert contents.position is not None
            pending = _write_manifest(path, _manifest_of(contents, stamp, files | table.result()))
            with journal.writing(path) as log:
                position = log.note_save(stamp, contents.reviews, contents.position)
            pending.replace(path / MANIFEST)
            _sync_folder(path)
        finally:
            _remove_unlisted(path)
        journal.compact(path, stamp, contents.reviews, position)


def write_catalogue(path: Path, reviews: Reviews) -> str | None:
    """Replace only the folder's catalogue by that of some reviews, and give the new save's stamp.

    It gives ``None`` if the whole folder has to be saved: if its format is older, if the journal does not
    know its save, or if the entries since then name an item or remove a review. Replaying those would bring
    back the item's earlier name, and a removed review is still to be purged.
    """
    with locked(path):
        manifest, stamp = read_manifest(path), secrets.token_hex(6)
        if manifest["format_version"] != FORMAT_VERSION:
            return None
        with journal.writing(path) as log:
            if not (position := log.position_of(manifest["stamp"])):
                return None
            later = log.changes(position)[0]
            if len(later.tombstones) or later.puts["name"].count():
                return None
            log.note_same_save(stamp, manifest["stamp"], position)
        try:
            files = manifest["files"] | _write_files(path, _catalogue_of(reviews), stamp)
            newer = {"catalogued": _written(reviews.catalogued), "stamp": stamp, "files": files}
            _write_manifest(path, manifest | newer).replace(path / MANIFEST)
            _sync_folder(path)
        finally:
            _remove_unlisted(path)
    return stamp


def read(path: Path, weights: bool = True) -> SavedModel:
    """Read the last save, check its files, and migrate it in memory if it has an older format."""
    manifest = read_manifest(path)
    files = manifest["files"]
    try:
        arrays, indexes = (
            parts.read_arrays(path, files[role]) if role in files and weights else {}
            for role in ("weights", "indexes")
        )
        tables = {role: parts.read_table(path, entry) for role, entry in files.items() if role not in _ARRAYS}
    except (OSError, ValueError) as error:
        if read_manifest(path) != manifest:  # a save replaced the model meanwhile
            return read(path, weights)
        raise damaged(path, error) from error
    with journal.reading(path) as log:
        position = log.position_of(manifest["stamp"])
        if manifest["format_version"] == 1:
            taken_in = log.changes(journal.START, position)[0].puts if position else None
            migration.upgrade_model(path, manifest, tables, arrays, taken_in, log.is_on_disk)
    arrays |= {name: arrays[name].view(WordArray) for name in manifest["word_arrays"] if weights}
    ids = tables["ids"]
    reviews = Reviews(
        tables["reviews"],
        Scale(*manifest["scale"]),
        tables["items"],
        attributes=tables.get("attributes", no_attributes()),  # version 1 kept none
        item_keys=tables.get("keys", KEY_SCHEMA.to_frame()),
        recipes=recipes_in(manifest),
        orders=tables["orders"],
        tombstones=tables["tombstones"],
        written=_time(manifest, "exported"),
        catalogued=_time(manifest, "catalogued"),
        roster={side: ids["name"].filter(ids["side"] == side) for side in SIDES if len(ids)},
    )
    return SavedModel(
        manifest, arrays, reviews, position, indexes, partial(_read_opinions, path.absolute(), manifest)
    )


def read_weights(path: Path) -> dict[str, np.ndarray]:
    """Read only the arrays of the last save, as they are on disk."""
    try:
        return parts.read_arrays(path, read_manifest(path)["files"]["weights"])
    except (OSError, ValueError, KeyError) as error:
        raise damaged(path, error) from error


def recipes_in(manifest: dict[str, Any]) -> list[Recipe]:
    """Give how the exports of a saved model were read."""
    return [Recipe(**recipe) for recipe in manifest.get("recipes", [])]


def caught_up(
    path: Path, reviews: Reviews, position: journal.JournalPosition | None
) -> tuple[Revision, journal.JournalPosition]:
    """Apply the journal's entries after a position to some reviews, and give the new position too."""
    with journal.reading(path) as log:
        changes, end = log.changes(position or journal.START)
    if position:
        return apply(changes, reviews), end
    nothing = replace(reviews.take([]), tombstones=reviews.tombstones.clear())
    return merge(reviews, apply(changes, nothing).reviews), end


def known_reviews(path: Path) -> tuple[Reviews, journal.JournalPosition]:
    """Give the saved reviews with all later changes, and the journal's position after those."""
    with reporting_damage(path):
        contents = read(path, weights=False)
    revised, position = caught_up(path, contents.reviews, contents.position)
    return revised.reviews, position


def with_changes(path: Path, reviews: Reviews) -> tuple[Revision, journal.JournalPosition]:
    """Bring what was added to a folder, changed in it or removed from it, into reviews from anywhere.

    Its catalogue comes too, if that is the newer one, and its reviews show which have been reworded since.
    """
    with journal.reading(path) as log:
        position = log.end()
    known = None
    if (path / MANIFEST).exists():
        with suppress(StorageError):  # a damaged model can be replaced, as the journal has every change
            known, position = known_reviews(path)
    if known is not None:
        if known.catalogued and known.catalogued > (reviews.catalogued or datetime.min):
            reviews = with_newer_catalogue(reviews, known)
        revised = merge(reviews, known)
    elif position != journal.START or len(reviews.withdrawn):
        revised, position = caught_up(path, reviews, None)
    else:
        revised = apply(Changes(), reviews)
    _check_scale(path, reviews, revised)
    return revised, position


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Report a manifest that does not fit its files as damage to the folder."""
    try:
        yield
    except (KeyError, TypeError, AttributeError, RuntimeError) as error:
        raise damaged(path, f"its manifest does not fit its files ({error!r})") from error


def _time(manifest: dict[str, Any], key: str) -> datetime | None:
    return datetime.fromisoformat(manifest[key]) if manifest.get(key) else None


def _written(time: datetime | None) -> str | None:
    return time.isoformat() if time else None


def _read_opinions(path: Path, manifest: dict[str, Any]) -> dict[str, np.ndarray]:
    """Read the saved opinions, or give none if their file is damaged or a later save has deleted it."""
    try:
        return parts.read_arrays(path, manifest["files"]["opinions"])
    except (OSError, ValueError, KeyError):
        return {}


def _write_parts(path: Path, contents: SavedModel, stamp: str) -> dict[str, parts.Entry]:
    """Write everything but the reviews and the manifest."""
    rosters = (pl.DataFrame({"side": side, "name": names}) for side, names in contents.reviews.roster.items())
    ids = pl.concat([pl.DataFrame(schema={"side": pl.String, "name": pl.String}), *rosters])
    reviews, opinions = contents.reviews, contents.opinions()
    by_role: dict[str, Any] = {
        "weights": contents.arrays,
        "indexes": contents.indexes,
        **_catalogue_of(reviews),
        "orders": reviews.orders,
        "ids": ids,
        "tombstones": reviews.tombstones,
    } | ({"opinions": opinions} if opinions else {})
    return _write_files(path, by_role, stamp)


def _manifest_of(contents: SavedModel, stamp: str, files: dict[str, parts.Entry]) -> dict[str, Any]:
    reviews = contents.reviews
    manifest = {"format": FORMAT, "format_version": FORMAT_VERSION, **contents.description}
    manifest["word_arrays"] = [
        name for name, array in contents.arrays.items() if isinstance(array, WordArray)
    ]
    manifest["exported"] = _written(reviews.written)
    manifest["recipes"] = [asdict(recipe) for recipe in reviews.recipes]
    manifest["catalogued"] = _written(reviews.catalogued)
    return manifest | {"scale": reviews.scale, "stamp": stamp, "files": files}


def _catalogue_of(reviews: Reviews) -> dict[str, pl.DataFrame]:
    return {"items": reviews.item_names, "attributes": reviews.attributes, "keys": reviews.item_keys}


def _write_files(path: Path, by_role: dict[str, Any], stamp: str) -> dict[str, parts.Entry]:
    return {role: parts.write_part(path / f"{role}-{stamp}", content) for role, content in by_role.items()}


def _write_manifest(path: Path, manifest: dict[str, Any]) -> Path:
    pending = path / f"manifest-{manifest['stamp']}.json"
    with pending.open("xb") as file:
        file.write(json.dumps(manifest, indent=2).encode())
        parts.flush(file)
    _sync_folder(path)
    return pending


def _sync_folder(path: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _remove_unlisted(path: Path) -> None:
    """Delete the replaced model's files, and any that a failed save left."""
    files = read_manifest(path).get("files", {}) if (path / MANIFEST).exists() else {}
    listed = {entry["name"] for entry in files.values()}
    for entry in path.iterdir():
        if parts.NAME.fullmatch(entry.name) and entry.name not in listed:
            entry.unlink()
