"""This module formats results as text, JSON, CSV, Markdown and LaTeX.

Each form says how the figures were made.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from reviewrec.io.writing import TABLE_FORMATS, atomic_write, check_path, write_table

_HEADINGS = {
    "trial": "trial",
    "model": "model",
    **{name: name for name in ("attention", "head", "setting", "value", "side", "history")},
    **{name: name.upper() for name in ("rmse", "mse", "mae")},
    "mse_sd": "SD",
    "vs_bias": "MSE - bias [95%]",
    "vs_full": "MSE - full [95%]",
    **{f"{name}_{k}": f"{name[0].upper()}@{k}" for k in (1, 10) for name in ("precision", "recall")},
    "vs_rival": "P@1 - rival [95%]",
    "same_age": "same age",
    "vs_length": "same age - length [95%]",
    "ndcg": "NDCG",
    "recall": "recall",
    "coverage": "coverage",
    "vs_best": "NDCG - rival [95%]",
    "ndcg_new": "new users",
    "ndcg_one": "one pick",
    "ndcg_more": "more",
    "fit_seconds": "fit s",
    "peak_mb": "MB",
}
_OPTIONAL_COLUMNS = ("mse_sd", "peak_mb", "mae", "vs_length", "vs_rival", "ndcg_more", "ndcg_one", "ndcg_new")
_DIGITS = {"fit_seconds": 1, "peak_mb": 0}
_NON_CAUSAL = "Non-causal: these read the review whose rating they predict"
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
_LATEX |= {character: "\\" + character for character in "&%$#_{}"}


class TextTable(NamedTuple):
    """This is a table formatted for people: its rows in titled sections, and notes to go below it."""

    header: list[str]
    numeric: list[bool]
    sections: dict[str, list[list[str]]]
    notes: list[str]


def display(table: pl.DataFrame, without: Collection[str] = ()) -> TextTable:
    """Format a results table's cells, leaving out empty columns and those in ``without``."""
    done = table.filter(pl.col("error").is_null())
    headings = {name: text for name, text in _HEADINGS.items() if name in done and done[name].count()}
    headings = {name: text for name, text in headings.items() if name not in without}
    if "history" in headings:
        headings["rows"] = "rows"
    if "vs_full" in headings:  # the two parts name a variant, and one interval fills the line
        done = done.with_columns(pl.col("model").str.split(":").list.first())
        del headings["vs_bias"]
    sections: dict[str, list[list[str]]] = {}
    for row in done.sort(~pl.col("causal"), maintain_order=True).to_dicts():
        cells = [_cell(name, row) for name in headings]
        sections.setdefault("" if row["causal"] else _NON_CAUSAL, []).append(cells)
    failures = [f"{model} failed: {error}" for model, error in table.select("model", "error").rows() if error]
    numeric = [done[name].dtype.is_numeric() for name in headings]
    notes = [*failures, method(table)]
    if "epoch" in table and len(untrained := table.filter(epoch=0)["model"].unique(maintain_order=True)):
        notes.insert(0, f"No epoch beat the untrained start, which was kept, in: {', '.join(untrained)}.")
    return TextTable(list(headings.values()), numeric, sections, notes)


def _cell(name: str, row: dict[str, Any]) -> str:
    value = row[name]
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if name.startswith("vs_"):
        low, high = row[f"{name}_low"], row[f"{name}_high"]
        return f"{value:+z.4f} [{low:+z.4f}, {high:+z.4f}]" if low or high else ""
    return f"{value:.{_DIGITS.get(name, 4)}f}"


def method(table: pl.DataFrame) -> str:
    """Describe the design, the seeds and the data's fingerprint, in a sentence or two."""
    row = table.row(0, named=True)
    last = row["seed"] + row["seeds"] - 1
    seeds = f"seeds {row['seed']} to {last}" if row["seeds"] > 1 else f"seed {last}"
    design = _votes_design(row) if "min_votes" in row else _split_design(row)
    if "ndcg" in row:
        design += f"; top {row['k']} for {row['users']:,} users, and the best rival is {row['rival']}"
    return f"{design}; {seeds}. Data {row['fingerprint']}, reviewrec {row['version']}."


def _split_design(row: dict[str, Any]) -> str:
    period = ", replayed" if row["replay"] else ", frozen" if row["split"] == "time" else ""
    filters = "".join(f", {name} {row[name]}" for name in ("core", "min_days") if row[name])
    return f"{row['part'].capitalize()} rows of a {row['split']} split{period}{filters}"


def _votes_design(row: dict[str, Any]) -> str:
    return (
        f"{row['precision_1_items']:,} items with a review of {row['min_votes']} or more helpful votes, each "
        f"ranked with its votes hidden. The best rival is {row['rival']}. Same age is P@1 among an item's "
        f"reviews of the same 30 days, for {row['same_age_items']:,} items"
    )


def to_records(table: pl.DataFrame) -> list[dict[str, Any]]:
    """Convert the rows to plain JSON values."""
    decoded = (json.loads(text, parse_constant=str) for text in table["settings"])
    return [row | {"settings": settings} for row, settings in zip(table.to_dicts(), decoded, strict=True)]


def to_text(table: pl.DataFrame, width: int | None = None) -> str:
    """Format results as aligned columns. To fit a ``width``, the least needed ones are left out."""
    for count in range(len(_OPTIONAL_COLUMNS) + 1):
        shown = display(table, without=_OPTIONAL_COLUMNS[:count])
        cells = [shown.header, *(row for rows in shown.sections.values() for row in rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        if width is None or sum(widths) + 2 * (len(widths) - 1) <= width:
            break

    def line(cells: list[str]) -> str:
        columns = zip(map(_one_line, cells), widths, shown.numeric, strict=True)
        return "  ".join(text.rjust(size) if right else text.ljust(size) for text, size, right in columns)

    lines = [line(shown.header)]
    for title, rows in shown.sections.items():
        lines += ["", f"{title}."] if title else []
        lines += map(line, rows)
    narrow = ["To see every column, widen the window or use -o FILE."] if count else []
    return "\n".join([*lines, "", *shown.notes, *narrow])


def to_markdown(table: pl.DataFrame) -> str:
    """Format results as Markdown tables, followed by the notes and each model's settings."""

    def escape(text: str) -> str:
        return re.sub(r"[\\`*|<>&$~]|(?<!\w)_|_(?!\w)|(?<=\])[(\[:]", r"\\\g<0>", _one_line(text))

    def line(cells: list[str]) -> str:
        return f"| {' | '.join(map(escape, cells))} |"

    shown, blocks = display(table), []
    rule = line(["--:" if numeric else "---" for numeric in shown.numeric])
    for title, rows in shown.sections.items():
        blocks += [f"{title}."] if title else []
        blocks.append("\n".join([line(shown.header), rule, *map(line, rows)]))
    settings = "\n".join(f"    {text}" for text in _settings(table))
    return "\n\n".join([*blocks, *map(escape, shown.notes), "Settings:", settings]) + "\n"


def to_latex(table: pl.DataFrame) -> str:
    """Format results as a LaTeX ``table``, which needs booktabs. The settings follow it as comments."""

    def escape(text: str) -> str:
        escaped = _one_line(text).translate(str.maketrans(_LATEX))
        return re.sub(r"(?<![\w=])-(?=\d+\.\d| )", "$-$", escaped)  # a minus sign, and no hyphen

    def line(cells: list[str]) -> str:
        # The braces keep a leading * from being read as part of the line break before it.
        return "{}" * cells[0].startswith("*") + " & ".join(map(escape, cells)) + r" \\"

    shown = display(table)
    columns = "".join("r" if numeric else "l" for numeric in shown.numeric)
    lines = [r"\begin{table}", r"\centering\small\setlength{\tabcolsep}{4pt}"]
    lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line(shown.header)]
    for title, rows in shown.sections.items():
        lines.append(r"\midrule")
        lines += [rf"\multicolumn{{{len(columns)}}}{{l}}{{\emph{{{title}}}}} \\"] if title else []
        lines += map(line, rows)
    lines += [r"\bottomrule", r"\end{tabular}", rf"\caption{{{escape(' '.join(shown.notes))}}}"]
    return "\n".join([*lines, r"\end{table}", *(f"% {text}" for text in _settings(table))]) + "\n"


def _settings(table: pl.DataFrame) -> list[str]:
    distinct = table.select("model", "settings").unique(maintain_order=True)
    return [_one_line(f"{model} {settings}") for model, settings in distinct.rows()]


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text)


_DOCUMENTS: dict[str, Callable[[pl.DataFrame], str]] = {
    ".json": lambda table: json.dumps(to_records(table), indent=2) + "\n",
    ".md": to_markdown,
    ".tex": to_latex,
}


def check_results_path(path: str | PathLike[str]) -> Path:
    """Check that results can be written to the path, in a format that its extension names."""
    return check_path(path, [*TABLE_FORMATS, *_DOCUMENTS])


def write_results(table: pl.DataFrame, path: str | PathLike[str]) -> None:
    """Write a table from ``evaluate``, ``tune``, ``ablate`` or ``sweep``.

    The extension chooses CSV, Parquet, JSON lines, JSON, Markdown (``.md``) or LaTeX (``.tex``).
    """
    path = check_results_path(path)
    extension = path.suffix.lower()
    if extension in _DOCUMENTS:
        with atomic_write(path) as draft:
            draft.write_text(_DOCUMENTS[extension](table), encoding="utf-8")
    else:
        write_table(table.drop("by_history", strict=False) if extension == ".csv" else table, path)
