"""This module writes results to files, reads them back, and combines those of several data sets."""

import json
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path

import polars as pl
import polars.selectors as cs

from reviewrec.errors import DataError, SettingsError
from reviewrec.evaluation.tables import Metrics, to_latex, to_markdown, to_records
from reviewrec.io.writing import FORMULA, TABLE_FORMATS, atomic_write, check_path, write_table

_DOCUMENTS: dict[str, Callable[[pl.DataFrame, Metrics], str]] = {
    ".json": lambda table, _: json.dumps(to_records(table), indent=2) + "\n",
    ".md": to_markdown,
    ".tex": to_latex,
}


def check_results_path(path: str | PathLike[str]) -> Path:
    """Check that results can be written to the path, in a format that its extension names."""
    return check_path(path, [*TABLE_FORMATS, *_DOCUMENTS])


def write_results(
    table: pl.DataFrame | Mapping[str, pl.DataFrame], path: str | PathLike[str], metrics: Metrics = None
) -> None:
    """Write results as CSV, Parquet, JSON lines, JSON, Markdown (``.md``) or LaTeX (``.tex``), by extension.

    Args:
        table: From ``evaluate`` or a function like it; or such tables by the names of their data sets, which
            Markdown and LaTeX put side by side, and the other formats tell apart by a column ``dataset``.
        metrics: The columns of figures that Markdown and LaTeX show, such as ``["rmse", "mae"]``.
    """
    path = check_results_path(path)
    table, extension = combined(table) if isinstance(table, Mapping) else table, path.suffix.lower()
    if extension in _DOCUMENTS:
        text = _DOCUMENTS[extension](table, metrics.split(",") if isinstance(metrics, str) else metrics)
        with atomic_write(path) as draft:
            draft.write_text(text, encoding="utf-8")
    else:
        write_table(table.drop("by_history", strict=False) if extension == ".csv" else table, path)


def combined(tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Stack several data sets' results, with their names in the column ``dataset``."""
    kinds = {
        frozenset({"mse", "ndcg", "precision_1", "history"} & set(each.columns)) for each in tables.values()
    }
    if len(kinds) != 1 or any("dataset" in each for each in tables.values()):
        raise SettingsError("Give one table for each data set, and all of ratings or all of rankings.")
    named = (each.select(pl.lit(str(name)).alias("dataset"), pl.all()) for name, each in tables.items())
    return pl.concat((each.drop("by_history", strict=False) for each in named), how="diagonal_relaxed")


def read_results(path: str | PathLike[str]) -> pl.DataFrame:
    """Read back a table that ``write_results`` wrote as CSV, Parquet, JSON lines or JSON."""
    path = Path(path).expanduser()
    read = _READERS.get(path.suffix.lower())
    remedy = f"Give a file that evaluate -o wrote, ending in {', '.join(_READERS)}."
    try:
        table = read(path) if read else pl.DataFrame()
    except (OSError, ValueError, KeyError, TypeError, pl.exceptions.PolarsError) as error:
        raise DataError(f"Cannot read results from {path}: {error}. {remedy}") from error
    if not {"model", "settings"} <= set(table.columns):
        raise DataError(f"{path} holds no results. {remedy}")
    table = table.with_columns(pl.lit(None).alias(each.name) for each in table if not each.count())  # untyped
    return table.with_columns(cs.by_name(_TEXTS, require_all=False).cast(pl.String))


def _read_csv(path: Path) -> pl.DataFrame:
    table = pl.read_csv(
        path.read_bytes(), infer_schema_length=None, schema_overrides=dict.fromkeys(_TEXTS, pl.String)
    )
    return table.with_columns(cs.string().str.replace(f"^'({FORMULA})", "${1}"))


def _read_json(path: Path) -> pl.DataFrame:
    rows = json.loads(path.read_bytes())
    return pl.DataFrame(
        [row | {"settings": json.dumps(row["settings"])} for row in rows], infer_schema_length=None
    )


_TEXTS = ("model", "against", "error", "value", "history", "fingerprint")
_READERS: dict[str, Callable[[Path], pl.DataFrame]] = {
    ".csv": _read_csv,
    ".parquet": lambda path: pl.read_parquet(path.read_bytes()),
    ".jsonl": lambda path: pl.read_ndjson(path.read_bytes(), infer_schema_length=None),
    ".json": _read_json,
}
