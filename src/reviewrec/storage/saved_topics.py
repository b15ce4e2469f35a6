"""Read a folder's topics and watch list, so that the model that replaces it can keep them."""

from contextlib import suppress
from pathlib import Path

from reviewrec.data.arrays import Arrays, with_prefix
from reviewrec.errors import StorageError
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.insights.alerts.watch_list import WatchList
from reviewrec.storage.folder import read_weights


def saved_reader(path: Path) -> OpinionReader | None:
    """Give the folder's reader of opinions, if it has one."""
    arrays = _saved_arrays(path, OpinionReader.name)
    return OpinionReader.from_arrays(arrays) if arrays else None


def saved_watch_list(path: Path) -> WatchList | None:
    """Give the folder's watch list, if it has been edited."""
    arrays = _saved_arrays(path, WatchList.name)
    return WatchList.from_arrays(arrays) if arrays else None


def _saved_arrays(path: Path, name: str) -> Arrays:
    """Give one auxiliary model's arrays. A new folder has none, and a damaged one may be replaced."""
    with suppress(StorageError):
        return with_prefix(read_weights(path), f"{name}/")
    return {}
