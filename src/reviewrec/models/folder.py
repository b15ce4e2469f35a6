"""A model's folder on disk.

The manifest names the other files, whose names are new at every save. Replacing the manifest is therefore
the one step that switches from the old model to the new, and a crash before it leaves the old one whole.
"""

import io
import json
import os
import re
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import safetensors.numpy
from filelock import FileLock

from reviewrec.data import disk
from reviewrec.data.reviews import SIDES, Reviews, Scale
from reviewrec.errors import Diverged, StorageError
from reviewrec.models import journal

FORMAT = "reviewrec-model"
FORMAT_VERSION = 1
MANIFEST = "manifest.json"

_LOCK, _CHECKPOINT = ".lock", ".checkpoint"
_PART = re.compile(r"(weights|reviews|items|orders|ids|manifest)-[0-9a-f]{12}\.(safetensors|parquet|json)")


class Contents(NamedTuple):
    """A saved model: its description (plain JSON values), its weights and the reviews that it knows.

    ``position`` says how much of the folder's journal those reviews have taken in.
    """

    description: dict[str, Any]
    arrays: dict[str, np.ndarray]
    reviews: Reviews
    position: journal.Position = journal.START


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
    elif any(not name.startswith((".", journal.FILE)) and not _PART.fullmatch(name) for name in names):
        raise StorageError(f"{path} holds other files and no model. Choose a new or empty folder.")


def check_scale(path: Path, reviews: Reviews, with_additions: Reviews) -> None:
    """Refuse a folder whose added reviews cannot be of the same shop."""
    if with_additions.scale != reviews.scale:
        raise StorageError(
            f"{path} holds added reviews with ratings outside this model's scale of {reviews.scale.low:g} to "
            f"{reviews.scale.high:g}, and they are never discarded. Choose a new folder, or widen --scale."
        )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """One save at a time. A thread that holds the lock may take it again. Adding reviews needs no lock."""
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
    """The place for the state of a training that will be saved here. It stays only if that is cut short."""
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


def write(path: Path, contents: Contents) -> None:
    with locked(path):
        stamp = secrets.token_hex(6)
        try:
            pending = _write_parts(path, contents, stamp)
            if journal.exists(path):
                with journal.writing(path) as log:
                    log.note_save(stamp, contents.position)
            pending.replace(path / MANIFEST)
            _sync_folder(path)
        finally:
            _remove_unlisted(path)


def read(path: Path, weights: bool = True) -> Contents:
    manifest = read_manifest(path)
    try:
        files = {role: entry for role, entry in manifest["files"].items() if weights or role != "weights"}
        parts = {role: _read_part(path, entry) for role, entry in files.items()}
    except (OSError, ValueError) as error:
        if read_manifest(path) != manifest:  # a save replaced the model meanwhile
            return read(path, weights)
        raise damaged(path, error) from error
    with journal.reading(path) as log:
        position, erased = log.position_of(manifest["stamp"]), log.erased()
    frame, names, orders, ids = (
        disk.stacked(disk.parquet_parts(pl.scan_parquet(parts[role]))).rechunk()
        for role in ("reviews", "items", "orders", "ids")
    )
    roster = {side: ids["name"].filter(ids["side"] == side) for side in SIDES if len(ids)}
    reviews = Reviews(frame, Scale(*manifest["scale"]), names, orders=orders, erased=erased, roster=roster)
    return Contents(manifest, safetensors.numpy.load(parts["weights"]) if weights else {}, reviews, position)


@contextmanager
def explaining_misfit(path: Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, AttributeError, RuntimeError) as error:
        raise damaged(path, f"its manifest does not fit its files ({error!r})") from error


def damaged(path: Path, cause: object) -> StorageError:
    return StorageError(
        f"The model in {path} is damaged: {cause}. Restore a copy, or train into a new folder."
    )


def read_manifest(path: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
    except OSError as error:
        raise StorageError(
            f"Cannot open a model in {path}: {MANIFEST}: {error.strerror}. Give a folder that train wrote."
        ) from error
    except ValueError as error:
        raise damaged(path, f"{MANIFEST} is not JSON") from error
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise StorageError(f"{path / MANIFEST} is not a reviewrec model's. Choose another folder.")
    if manifest.get("format_version") != FORMAT_VERSION:
        raise StorageError(
            f"The model in {path} has format version {manifest.get('format_version')!r}, and this release "
            f"reads version {FORMAT_VERSION}. Upgrade reviewrec."
        )
    if manifest.get("model") in ("deepconn", "dattn") and isinstance(manifest.get("settings"), dict):
        manifest["settings"].pop("id_dropout", None)  # some folders list it, though these models have no ids
    return manifest


def _read_part(path: Path, entry: dict[str, Any]) -> bytes:
    if not _PART.fullmatch(entry["name"]):
        raise ValueError(f"{entry['name']!r} is not the name of a model's file")
    data = (path / entry["name"]).read_bytes()
    if zlib.crc32(data) != entry["crc32"]:
        raise ValueError(f"{entry['name']} is cut short or changed")
    return data


def _write_parts(path: Path, contents: Contents, stamp: str) -> Path:
    """Write everything under new names, and return the manifest's."""
    rosters = (pl.DataFrame({"side": side, "name": names}) for side, names in contents.reviews.roster.items())
    ids = pl.concat([pl.DataFrame(schema={"side": pl.String, "name": pl.String}), *rosters])
    parts = {
        "weights": ("safetensors", _safetensors(contents.arrays)),
        "reviews": ("parquet", _parquet(contents.reviews.frame)),
        "items": ("parquet", _parquet(contents.reviews.item_names)),
        "orders": ("parquet", _parquet(contents.reviews.orders)),
        "ids": ("parquet", _parquet(ids)),
    }
    files = {}
    for role, (extension, data) in parts.items():
        files[role] = {"name": f"{role}-{stamp}.{extension}", "crc32": zlib.crc32(data)}
        _write_through(path / f"{role}-{stamp}.{extension}", data)
    manifest = {"format": FORMAT, "format_version": FORMAT_VERSION, **contents.description}
    manifest |= {"scale": contents.reviews.scale, "stamp": stamp, "files": files}
    pending = path / f"manifest-{stamp}.json"
    _write_through(pending, json.dumps(manifest, indent=2).encode())
    _sync_folder(path)
    return pending


def _safetensors(arrays: dict[str, np.ndarray]) -> bytes:
    """The library copies an array's memory as it lies, whatever its strides."""
    return safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})


def _parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression_level=1, statistics=False, row_group_size=20_000)
    return buffer.getvalue()


def _write_through(path: Path, data: bytes) -> None:
    with path.open("xb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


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
        if _PART.fullmatch(entry.name) and entry.name not in listed:
            entry.unlink()
