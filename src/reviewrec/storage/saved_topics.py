"""Read a folder's topics and watch list, so that the model that replaces it can keep them."""

from contextlib import suppress
from pathlib import Path

from reviewrec.data.arrays import with_prefix
from reviewrec.errors import StorageError
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.insights.alerts.watch_list import WatchList
from reviewrec.storage.folder import read_weights


def saved_reader(path: Path) -> OpinionReader | None:
    """Give the folder's reader of opinions. A new folder has none, and a damaged one may be replaced."""
    with suppress(StorageError):
        if arrays := with_prefix(read_weights(path), f"{OpinionReader.name}/"):
            return OpinionReader.from_arrays(arrays)
    return None


def saved_watch_list(path: Path) -> WatchList | None:
    """Give the folder's watch list, if it has been edited."""
    with suppress(StorageError):
        if arrays := with_prefix(read_weights(path), f"{WatchList.name}/"):
            return WatchList.from_arrays(arrays)
    return None
