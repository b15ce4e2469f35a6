"""An optional disk cache keeps prepared reviews from one run to the next."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from reviewrec.errors import ReviewrecError, StorageError

T = TypeVar("T")
_folder: ContextVar[Path | None] = ContextVar("cache", default=None)


@contextmanager
def caching(folder: str | os.PathLike[str] | None) -> Iterator[None]:
    """Cache cleaned files and tokenised training texts in a folder, while this ``with`` block runs.

    The folder holds the reviews in full, and erasing a person does not reach it. It is safe to delete.
    """
    token = _folder.set(None if folder is None else Path(folder).expanduser())
    try:
        yield
    finally:
        _folder.reset(token)


def cached(
    key: Callable[[], object],
    make: Callable[[], T],
    save: Callable[[T, Path], None],
    load: Callable[[Path], T],
) -> T:
    """Return ``make()``, through the disk cache if one is active.

    The ``repr`` of the key must cover all that the value depends on.
    """
    if (folder := _folder.get()) is None:
        return make()
    try:
        entry = folder / hashlib.sha256(repr((version("reviewrec"), key())).encode()).hexdigest()[:32]
        if not entry.exists():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            value = make()
            with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
                (draft := Path(scratch, "entry")).mkdir(mode=0o700)
                save(value, draft)
                if not entry.exists():  # another run may have been quicker
                    draft.rename(entry)
        return load(entry)
    except ReviewrecError:
        raise
    except (OSError, ValueError, EOFError) as error:
        raise StorageError(
            f"Cannot use the cache {folder}: {error}. Delete it, or choose another."
        ) from error
