"""Read a folder's manifest, which names all the other files and gives the format's version."""

import json
from pathlib import Path
from typing import Any

from reviewrec.errors import StorageError

FORMAT = "reviewrec-model"
FORMAT_VERSION = 2
MANIFEST = "manifest.json"


def read_manifest(path: Path) -> dict[str, Any]:
    """Read the manifest, and refuse one that is foreign or has a newer format."""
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
    if manifest.get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise StorageError(
            f"The model in {path} has format version {manifest.get('format_version')!r}, and this release "
            f"reads up to version {FORMAT_VERSION}. Upgrade reviewrec."
        )
    return manifest


def damaged(path: Path, cause: object) -> StorageError:
    """Make the error for a folder whose files cannot be read."""
    return StorageError(
        f"The model in {path} is damaged: {cause}. Restore a copy, or train into a new folder."
    )


def journal_lost(path: Path) -> StorageError:
    """Make the error for a folder whose journal is missing or empty."""
    return StorageError(
        f"The model in {path} has lost its journal: additions.sqlite is missing or empty. It held the latest "
        "added reviews, removals and erasures. Restore it from a copy of the folder."
    )
