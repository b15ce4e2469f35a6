"""This module formats results as text, JSON values, Markdown and LaTeX."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import polars as pl
import polars.selectors as cs

from reviewrec.evaluation.table_layout import Cell, Column, display

Metrics = Sequence[str] | None

_LEAST_NEEDED = (
    *("p_holm", "mse_sd", "ndcg_sd", "peak_mb", "mae", "vs_length", "vs_rival"),
    *("ndcg_more", "ndcg_one", "ndcg_new", "diversity", "novelty", "mrr", "hit_rate", "coverage"),
    "fit_seconds",
)
_NOT_ON_PAPER = ("p_holm", "peak_mb", "fit_seconds", "vs_best", "ndcg_new", "ndcg_one", "ndcg_more")
_ROOMY_COLUMNS = 7  # so many fit a page with LaTeX's usual spacing
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
_LATEX |= {character: "\\" + character for character in "&%$#_{}"}


def to_records(table: pl.DataFrame) -> list[dict[str, Any]]:
    """Convert the rows to plain JSON values."""
    rows = table.to_dicts()
    for row in rows if "settings" in table else []:
        row["settings"] = json.loads(row["settings"], parse_constant=str)
    return rows


def to_text(table: pl.DataFrame, width: int | None = None, metrics: Metrics = None) -> str:
    """Format results as aligned columns. To fit a ``width``, the least needed ones are left out."""
    layouts = []
    for count in range(len(_LEAST_NEEDED) + 1):
        shown = display(table, _LEAST_NEEDED[:count], metrics)
        layouts.append(len(shown.columns))
        header = [_full_heading(column) for column in shown.columns]
        sections = {
            title: [[_one_line(cell.text) + "*" * cell.stars for cell in row] for row in rows]
            for title, rows in shown.sections.items()
        }
        cells = [header, *(row for rows in sections.values() for row in rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        if width is None or sum(widths) + 2 * (len(widths) - 1) <= width:
            break

    def line(cells: list[str]) -> str:
        columns = zip(cells, widths, shown.columns, strict=True)
        return "  ".join(
            text.rjust(n) if column.right_aligned else text.ljust(n) for text, n, column in columns
        )

    lines = [line(header)]
    for title, rows in sections.items():
        lines += ["", f"{title}."] if title else []
        lines += map(line, rows)
    narrow = ["To see every column, widen the window or use -o FILE."] if layouts[-1] < layouts[0] else []
    return "\n".join([*lines, "", *shown.notes, *narrow])


def to_markdown(table: pl.DataFrame, metrics: Metrics = None) -> str:
    """Format results as Markdown tables, followed by the notes and each model's settings."""

    def escape(text: str) -> str:
        return re.sub(r"[\\`*|<>&$~]|(?<!\w)_|_(?!\w)|(?<=\])[(\[:]", r"\\\g<0>", _one_line(text))

    def line(cells: list[Cell]) -> str:
        texts = ((f"**{c.text}**" if c.best else escape(c.text)) + r"\*" * c.stars for c in cells)
        return f"| {' | '.join(texts)} |"

    shown, blocks = display(table, metrics=metrics), []
    header = line([Cell(_full_heading(column)) for column in shown.columns])
    rule = line([Cell("--:" if column.right_aligned else "---") for column in shown.columns])
    for title, rows in shown.sections.items():
        blocks += [f"{title}."] if title else []
        blocks.append("\n".join([header, rule, *map(line, rows)]))
    blocks += map(escape, shown.notes)
    if settings := _settings(table):
        blocks += ["Settings:", "\n".join(f"    {text}" for text in settings)]
    return "\n\n".join(blocks) + "\n"


def to_latex(table: pl.DataFrame, metrics: Metrics = None) -> str:
    """Format results as a LaTeX ``table``, which needs booktabs. The settings follow it as comments."""

    def line(cells: list[Cell]) -> str:
        texts = [rf"\textbf{{{cell.text}}}" if cell.best else _latex(cell.text) for cell in cells]
        stars = [f"$^{{{'*' * cell.stars}}}$" if cell.stars else "" for cell in cells]
        # The braces keep a leading * from being read as part of the line break before it.
        return "{}" * texts[0].startswith("*") + " & ".join(map(str.__add__, texts, stars)) + r" \\"

    shown = display(table, [*_NOT_ON_PAPER, *["gap"] * ("ndcg" in table)], metrics)
    alignment = "".join("r" if column.right_aligned else "l" for column in shown.columns)
    tighter = r"\setlength{\tabcolsep}{3pt}" if len(alignment) > _ROOMY_COLUMNS else ""
    lines = [r"\begin{table}", r"\centering\footnotesize" + tighter]
    lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", *_latex_datasets(shown.columns)]
    lines.append(line([Cell(column.heading) for column in shown.columns]))
    for title, rows in shown.sections.items():
        lines.append(r"\midrule")
        lines += [rf"\multicolumn{{{len(alignment)}}}{{l}}{{\emph{{{title}}}}} \\"] if title else []
        lines += map(line, rows)
    has_best = any(cell.best for rows in shown.sections.values() for row in rows for cell in row)
    caption = " ".join(["The best figures are bold."] * has_best + shown.notes)
    lines += [r"\bottomrule", r"\end{tabular}", rf"\caption{{{_latex(caption)}}}", r"\end{table}"]
    return "\n".join([*lines, *(f"% {text}" for text in _settings(table))]) + "\n"


def _latex_datasets(columns: list[Column]) -> list[str]:
    """Name each data set above its columns."""
    cells, rules, done = [], "", 0
    for name, group in groupby(column.dataset for column in columns):
        span = len(list(group))
        cells.append(rf"\multicolumn{{{span}}}{{c}}{{{_latex(name)}}}")
        rules += rf"\cmidrule(lr){{{done + 1}-{done + span}}}" if name else ""
        done += span
    return [" & ".join(cells) + r" \\", rules] if rules else []


def _latex(text: str) -> str:
    escaped = _one_line(text).translate(str.maketrans(_LATEX))
    escaped = re.sub(r"(?<![\w=-])-(?=\d+\.\d| )", "$-$", escaped)  # a minus sign, and no hyphen
    return re.sub(r"-(?=-)", "-{}", escaped)  # two hyphens, and no dash


def _full_heading(column: Column) -> str:
    return _one_line(f"{column.dataset} {column.heading}").strip()


def _settings(table: pl.DataFrame) -> list[str]:
    if "settings" not in table:
        return []
    distinct = table.select(cs.by_name("dataset", "model", "settings", require_all=False))
    return [_one_line(" ".join(row)) for row in distinct.unique(maintain_order=True).rows()]


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text)
