"""This module writes tables of results to files, atomically."""

import os
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import polars.selectors as cs

from reviewrec.errors import StorageError

# What a spreadsheet would run. Apostrophes count, so that the reader can always take one off again.
FORMULA = r"['\s]*[=+\-@＝＋－＠]"


def _write_csv(frame: pl.DataFrame, path: Path) -> None:
    frame = frame.with_columns(
        cs.list().cast(pl.List(pl.String)).list.join(", "), (cs.categorical() | cs.enum()).cast(pl.String)
    )
    frame.with_columns(cs.string().str.replace(f"^{FORMULA}", "'${0}")).write_csv(path)


TABLE_FORMATS: dict[str, Callable[[pl.DataFrame, Path], object]] = {
    ".csv": _write_csv,
    ".parquet": pl.DataFrame.write_parquet,
    ".jsonl": pl.DataFrame.write_ndjson,
}


def check_path(path: str | os.PathLike[str], extensions: Collection[str]) -> Path:
    """Refuse a path that could not be written, or that ends otherwise."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in extensions:
        raise StorageError(f"Cannot tell the format of {path}. End its name in {', '.join(extensions)}.")
    if path.is_dir():
        raise StorageError(f"{path} is a folder. Give the name of a file.")
    if not path.parent.is_dir():
        raise StorageError(f"The folder {path.parent} does not exist. Create it, or choose another.")
    if not os.access(path.parent, os.W_OK):
        raise StorageError(f"The folder {path.parent} is not writable. Choose another.")
    return path


def write_table(frame: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write CSV, Parquet or JSON lines, by extension. A failure leaves an existing file as it was.

    In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe, which reading removes.
    """
    path = check_path(path, TABLE_FORMATS)
    with atomic_write(path) as draft:
        TABLE_FORMATS[path.suffix.lower()](frame, draft)


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write, which atomically replaces ``path`` when the block succeeds."""
    target = path.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".reviewrec-") as folder:
            draft = Path(folder, "table")
            yield draft
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise StorageError(f"Cannot write {path}: {error}") from error
