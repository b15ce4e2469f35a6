"""This module lays out results for people: which columns and sections, the best figures, and the stars."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import polars as pl

from reviewrec.errors import SettingsError
from reviewrec.evaluation.table_notes import LEVELS, notes_on

_LABELS = ("trial", "model", "ranked_by", "attention", "head", "setting", "value", "side", "history")
_HEADINGS = {
    **{name: name.upper() for name in ("rmse", "mse", "mae")},
    "mse_sd": "MSE SD",
    "vs_bias": "MSE - bias [95%]",
    "vs_full": "MSE - full [95%]",
    **{f"{name}_{k}": f"{name[0].upper()}@{k}" for k in (1, 10) for name in ("precision", "recall")},
    "vs_rival": "P@1 - rival [95%]",
    "same_age": "same age",
    "vs_length": "same age - length [95%]",
    "ndcg": "NDCG",
    "ndcg_sd": "NDCG SD",
    "recall": "recall",
    "hit_rate": "hit rate",
    "mrr": "MRR",
    **{name: name for name in ("coverage", "novelty", "diversity")},
    "vs_best": "NDCG - rival [95%]",
    "gap": "gap [95%]",
    "p_holm": "Holm p",
    "ndcg_new": "new users",
    "ndcg_one": "one pick",
    "ndcg_more": "more",
    "fit_seconds": "fit s",
    "peak_mb": "MB",
}
_LOWEST_IS_BEST = ("rmse", "mse", "mae")
_HIGHEST_IS_BEST = (
    *("ndcg", "recall", "hit_rate", "mrr", "coverage", "novelty", "diversity"),
    *("ndcg_new", "ndcg_one", "ndcg_more"),
    *("precision_1", "recall_1", "precision_10", "recall_10", "same_age"),
)
_TESTED = ("rmse", "mse", "ndcg")
_SIDE_BY_SIDE = ("rmse", "mae", "ndcg", "recall", "precision_1", "recall_10")
_DIGITS = {"fit_seconds": 1, "peak_mb": 0, "coverage": 3, "novelty": 2, "diversity": 3}
_NON_CAUSAL = "Non-causal: these read the review whose rating they predict"


class Cell(NamedTuple):
    """A cell has its text, whether its figure is the best of its kind, and its stars of significance."""

    text: str
    best: bool = False
    stars: int = 0


class Column(NamedTuple):
    """A column has a heading, and the name of its data set where several stand side by side."""

    heading: str
    right_aligned: bool
    dataset: str = ""


class TextTable(NamedTuple):
    """This is a table formatted for people: its rows in titled sections, and notes to go below it."""

    columns: list[Column]
    sections: dict[str, list[list[Cell]]]
    notes: list[str]


def display(
    table: pl.DataFrame, without: Collection[str] = (), metrics: Sequence[str] | None = None
) -> TextTable:
    """Format a results table's cells: the ``metrics``, or else the usual ones but those in ``without``.

    A table with the column ``dataset`` gets a row per model, and the data sets side by side.
    """
    if "model" not in table:
        raise SettingsError("A table of results needs the column model. Write others with rr.write_table.")
    absent = {"causal": pl.lit(True), "error": pl.lit(None, pl.String)}
    table = table.with_columns(**{name: value for name, value in absent.items() if name not in table})
    done = table.filter(pl.col("error").is_null())
    labels = [name for name in _LABELS if name in done and done[name].count()]
    figures = _figures(done, metrics, without)
    if "vs_full" in done:  # the two parts name a variant
        done = done.with_columns(pl.col("model").str.split(":").list.first())
    is_tested = "against" in done and "p_holm" in done and done["p_holm"].count()
    starred = [name for name in figures if name in _TESTED and is_tested]
    datasets = table["dataset"].unique(maintain_order=True).to_list() if "dataset" in table else [""]
    columns = [Column(name.replace("_", " "), name == "trial") for name in labels]
    columns += [
        Column(_heading(name, done), name not in starred, each) for each in datasets for name in figures
    ]

    rows: dict[str, dict[tuple[Cell, ...], dict[str, list[Cell]]]] = {}
    has_lengths = "k" in done and done["k"].n_unique() > 1
    order = [~pl.col("causal"), *["k"] * has_lengths]
    for row in _with_best(done, figures).sort(order, maintain_order=True).to_dicts():
        title = f"Top {row['k']}" if has_lengths else "" if row["causal"] else _NON_CAUSAL
        label = tuple(Cell("" if row[name] is None else str(row[name])) for name in labels)
        cells = [_cell(name, row, name in starred) for name in figures]
        rows.setdefault(title, {}).setdefault(label, {})[row.get("dataset", "")] = cells
    blank = [Cell("n/a")] * len(figures)
    sections = {
        title: [
            [*label, *(c for each in datasets for c in cells.get(each, blank))]
            for label, cells in own.items()
        ]
        for title, own in rows.items()
    }
    return TextTable(columns, sections, notes_on(table, with_stars=bool(starred)))


def _figures(table: pl.DataFrame, metrics: Sequence[str] | None, without: Collection[str]) -> list[str]:
    """Choose the columns of figures. Of the gaps that share a table, one is enough."""
    named_gaps = [name for name in table.columns if f"{name}_low" in table]
    known = [*_HEADINGS, *named_gaps, *["rows"] * ("history" in table)]
    present = [name for name in dict.fromkeys(known) if name in table and table[name].count()]
    if metrics:
        if unknown := [name for name in metrics if name not in present]:
            raise SettingsError(f"The results have no {unknown[0]}. Choose from: {', '.join(present)}.")
        return list(dict.fromkeys(metrics))
    if "dataset" in table:
        return [name for name in present if name in _SIDE_BY_SIDE] or present
    hidden = set(without)
    if "vs_full" in table:
        hidden |= {"vs_bias", "gap"}
    elif "against" in table:
        usual = pl.col("rival") if "rival" in table else "bias"
        is_usual = table.select((pl.col("against") == usual).all()).item()
        hidden |= {"gap"} if is_usual else {"vs_bias", "vs_best"}
    return [name for name in present if name not in hidden]


def _heading(name: str, table: pl.DataFrame) -> str:
    if name == "gap" and "against" in table and table["against"].n_unique() == 1:
        return f"{'NDCG' if 'ndcg' in table else 'MSE'} - {table['against'][0]} [95%]"
    if name in ("ndcg", "recall", "hit_rate", "mrr") and "k" in table and table["k"].n_unique() == 1:
        return f"{_HEADINGS[name]}@{table['k'][0]}"
    return _HEADINGS.get(name) or name + " [95%]" * (f"{name}_low" in table)


def _with_best(table: pl.DataFrame, figures: list[str]) -> pl.DataFrame:
    """Mark the best figures among the rows that may be compared. Those that print alike tie."""
    rivals = [name for name in ("causal", "dataset", "k", "side", "history") if name in table]
    marks = {}
    for name in {*_LOWEST_IS_BEST, *_HIGHEST_IS_BEST}.intersection(figures):
        shown = pl.col(name).round(_DIGITS.get(name, 4))
        best = shown.min() if name in _LOWEST_IS_BEST else shown.max()
        marks[f"best_{name}"] = ((shown == best) & (shown.n_unique() > 1)).over(rivals)
    return table.with_columns(**marks)


def _cell(name: str, row: dict[str, Any], is_starred: bool) -> Cell:
    value = row[name]
    if not isinstance(value, float):
        return Cell("" if value is None else str(value))
    if f"{name}_low" in row:
        low, high = row[f"{name}_low"], row[f"{name}_high"]
        return Cell(f"{value:+z.4f} [{low:+z.4f}, {high:+z.4f}]" if low or high else "")
    if name == "p_holm" and value < 0.0001:
        return Cell("<0.0001")
    p = row["p_holm"] if is_starred else None
    stars = 0 if p is None else sum(p < level for level in LEVELS)
    return Cell(f"{value:.{_DIGITS.get(name, 4)}f}", bool(row.get(f"best_{name}")), stars)
