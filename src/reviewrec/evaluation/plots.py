"""This module plots results as points with intervals, since bars from zero would hide gaps of 1%."""

from __future__ import annotations

import textwrap
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from reviewrec.errors import TrainingError
from reviewrec.evaluation.ablation import ATTENTIONS, HEADS
from reviewrec.evaluation.tables import method
from reviewrec.extras import require
from reviewrec.io.writing import atomic_write, check_path

# A dollar sign in a label must not start a formula, and ticks show whole values.
_STYLE = {"text.parse_math": False, "axes.formatter.useoffset": False}
_MARKERS = "osD^vP*X<>"
_REFERENCE = {"color": "0.4", "linestyle": "--", "linewidth": 1}


def check_plot_path(path: str | PathLike[str]) -> Path:
    """Check that Matplotlib is installed, and that a plot can be written to the path."""
    require("matplotlib", "plots")
    return check_path(path, [".png", ".svg", ".pdf"])


def plot_results(table: pl.DataFrame, path: str | PathLike[str]) -> None:
    """Draw a table from ``evaluate``, ``tune``, ``ablate`` or ``sweep`` as PNG, SVG or PDF, by extension."""
    path = check_plot_path(path)
    kinds = {"trial": _trials, "attention": _ablation, "setting": _sweep, "history": _by_history}
    kinds |= {"precision_1": _usefulness, "ndcg": _ranking}
    draw = next((draw for column, draw in kinds.items() if column in table), _comparison)
    with require("matplotlib", "plots").rc_context(_STYLE):
        figure = require("matplotlib.figure", "plots").Figure(layout="constrained")
        draw(figure, table.filter(pl.col("error").is_null()))
        figure.supxlabel(textwrap.fill(method(table), 130), fontsize="small", color="0.4")
        with atomic_write(path) as draft:
            figure.savefig(draft, format=path.suffix[1:].lower(), dpi=150)


def _panels(figure: Any, count: int) -> Any:
    figure.set_size_inches(max(8, 4.4 * count), 4.2)
    return figure.subplots(1, count, squeeze=False)[0]


def _usefulness(figure: Any, table: pl.DataFrame) -> None:
    _dots(figure, table, precision_1="Precision@1", same_age="Precision@1 among reviews of the same age")


def _ranking(figure: Any, table: pl.DataFrame) -> None:
    k = table["k"][0]
    _dots(figure, table, ndcg=f"NDCG@{k}", recall=f"Recall@{k}", coverage=f"Coverage@{k}")


def _dots(figure: Any, table: pl.DataFrame, **titles: str) -> None:
    for axes, (column, title) in zip(_panels(figure, len(titles)), titles.items(), strict=True):
        axes.plot(table[column].to_numpy(), table["model"], "o")
        axes.set_xlabel(title)
        axes.invert_yaxis()


def _comparison(figure: Any, table: pl.DataFrame) -> None:
    """Draw a panel each for causal and non-causal models, as they must not share a ranking."""
    groups = table.partition_by("causal")
    figure.set_size_inches(8, 0.6 + len(groups) + 0.3 * len(table))
    heights = [len(group) for group in groups]
    for axes, group in zip(
        figure.subplots(len(groups), squeeze=False, height_ratios=heights), groups, strict=True
    ):
        places = np.arange(len(group))
        axes[0].hlines(places, group["vs_bias_low"], group["vs_bias_high"])
        axes[0].plot(group["vs_bias"], places, "o")
        axes[0].axvline(0, **_REFERENCE)
        axes[0].set_yticks(places, [textwrap.fill(label, 40) for label in group["model"]])
        axes[0].set(ylim=(len(group) - 0.5, -0.5), xlabel="MSE less that of bias, with a 95% interval")
        axes[0].set_title("Causal" if group["causal"][0] else "Non-causal: reads the review that it rates")
        axes[0].grid(alpha=0.3)


def _trials(figure: Any, table: pl.DataFrame) -> None:
    (axes,), table = _panels(figure, 1), table.sort("trial")
    axes.plot(table["trial"], table["rmse"], "o", label="trial")
    axes.step(table["trial"], table["rmse"].cum_min(), where="post", label="best so far")
    axes.set(xlabel="trial", ylabel="validation RMSE")
    axes.locator_params(axis="x", integer=True)
    axes.legend()


def _by_history(figure: Any, table: pl.DataFrame) -> None:
    _lines(figure, table.with_columns(setting=pl.col("side") + "'s reviews to read", value="history"))


def _sweep(figure: Any, table: pl.DataFrame) -> None:
    """Draw a sweep like the MAHR paper's Figures 2 to 4."""
    if not table["setting"].count():
        raise TrainingError("Every model failed, so there is nothing to plot.")
    _lines(figure, table.drop_nulls("setting"), table.filter(pl.col("setting").is_null())["rmse"].item())


def _lines(figure: Any, points: pl.DataFrame, bias: float | None = None) -> None:
    """Draw a panel per setting and a line per model."""
    models, groups = points["model"].unique(maintain_order=True).to_list(), points.partition_by("setting")
    lines = {}
    for axes, group in zip(_panels(figure, len(groups)), groups, strict=True):
        if bias is not None:
            lines["default bias"] = axes.axhline(bias, **_REFERENCE)
        values = group["value"].unique(maintain_order=True).to_list()
        for line in group.partition_by("model"):
            name = line["model"][0] + ("" if line["causal"][0] else " (non-causal)")
            number = models.index(line["model"][0])
            style = {"color": f"C{number}", "marker": _MARKERS[number % len(_MARKERS)]}
            (lines[name],) = axes.plot([values.index(v) for v in line["value"]], line["rmse"], **style)
        axes.set_xticks(range(len(values)), values)
        axes.set(xlabel=group["setting"][0].replace("_", " "), ylabel=f"{group['part'][0]} RMSE")
        axes.grid(alpha=0.3)
    figure.legend(lines.values(), lines.keys(), loc="outside upper center", ncols=min(len(lines), 5))


def _ablation(figure: Any, table: pl.DataFrame) -> None:
    """Draw one part at a time, like the MAHR paper's Figures 5 and 6, and then all the pairs."""
    if "vs_full" not in table:
        raise TrainingError("The full model failed, so there is nothing to plot the others against.")
    variants = table.drop_nulls("attention")
    full = variants["mse"][0]
    panels = _panels(figure, 3 if len(variants) >= len(ATTENTIONS) + len(HEADS) else 2)
    panels[1].sharey(panels[0])
    margins = {"attention": pl.col("head") == HEADS[0], "head": pl.col("attention") == ATTENTIONS[0]}
    for axes, (part, chosen) in zip(panels, margins.items(), strict=False):
        group = variants.filter(chosen)
        low, high = ((full + group[f"vs_full_{end}"]).clip(0).sqrt() for end in ("low", "high"))
        axes.vlines(group[part], low, high)
        axes.plot(group[part], group["rmse"], "o", label="with the 95% interval of its gap to the first")
        axes.axhline(table.filter(model="bias")["rmse"].item(), label="bias", **_REFERENCE)
        axes.set(xlabel=part, ylabel="test RMSE", xlim=(-0.5, len(group) - 0.5))
        axes.grid(alpha=0.3)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    if len(panels) == 3:
        _grid(panels[2], variants)


def _grid(axes: Any, variants: pl.DataFrame) -> None:
    rmse = np.full((len(ATTENTIONS), len(HEADS)), np.nan)
    for attention, head, value in variants.select("attention", "head", "rmse").rows():
        row, column = ATTENTIONS.index(attention), HEADS.index(head)
        rmse[row, column] = value
        axes.text(column, row, f"{value:.4f}", ha="center", va="center")
    axes.imshow(rmse, cmap="Oranges", alpha=0.6, aspect="auto")
    axes.set_xticks(range(len(HEADS)), HEADS)
    axes.set_yticks(range(len(ATTENTIONS)), ATTENTIONS)
    axes.set(xlabel="head", ylabel="attention", title="test RMSE")
