"""Read a folder's topics, so that the model that replaces it can keep them."""

from pathlib import Path

from reviewrec.data.arrays import with_prefix
from reviewrec.errors import StorageError
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.storage.folder import read_weights


def saved_reader(path: Path) -> OpinionReader | None:
    """Give the folder's reader of opinions. A new folder has none, and a damaged one may be replaced."""
    try:
        arrays = with_prefix(read_weights(path), f"{OpinionReader.name}/")
    except StorageError:
        return None
    return OpinionReader.from_arrays(arrays) if arrays else None
