"""This module plots results as points with intervals, since bars from zero would hide gaps of 1%."""

from __future__ import annotations

import textwrap
from itertools import cycle
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from reviewrec.errors import SettingsError, TrainingError
from reviewrec.evaluation.ablation import ATTENTIONS, HEADS
from reviewrec.evaluation.drawing import MARKERS, WIDTH, check_plot_path, drawing
from reviewrec.evaluation.table_notes import method

_REFERENCE = {"color": "0.4", "linestyle": "--", "linewidth": 0.8}


def plot_results(table: pl.DataFrame, path: str | PathLike[str]) -> None:
    """Draw a table from ``evaluate``, ``tune``, ``ablate`` or ``sweep`` as PNG, SVG or PDF, by extension."""
    path = check_plot_path(path)
    if not isinstance(table, pl.DataFrame) or "dataset" in table or "error" not in table:
        raise SettingsError("A plot shows one data set. Give a whole table from evaluate or the like.")
    kinds = {"trial": _trials, "attention": _ablation, "setting": _sweep, "history": _by_history}
    kinds |= {"precision_1": _usefulness, "ndcg": _ranking}
    draw = next((draw for column, draw in kinds.items() if column in table), _comparison)
    with drawing(path, "".join(table["model"]), layout="constrained") as figure:
        draw(figure, table.filter(pl.col("error").is_null()))
        figure.supxlabel(textwrap.fill(method(table), 140), fontsize="small", color="0.4")


def _panels(figure: Any, count: int) -> Any:
    figure.set_size_inches(max(WIDTH, 2 * count), 2.8)
    return figure.subplots(1, count, squeeze=False)[0]


def _usefulness(figure: Any, table: pl.DataFrame) -> None:
    _dots(figure, table, precision_1="Precision@1", same_age="Precision@1 among reviews of the same age")


def _ranking(figure: Any, table: pl.DataFrame) -> None:
    at = f"@{table['k'][0]}" if table["k"].n_unique() == 1 else ""
    _dots(figure, table, ndcg=f"NDCG{at}", recall=f"Recall{at}", coverage=f"Coverage{at}")


def _dots(figure: Any, table: pl.DataFrame, **titles: str) -> None:
    """Draw a panel per metric and a row per model, with a marker for each length of list."""
    groups = table.partition_by("k") if "k" in table else [table]
    models, panels = groups[-1]["model"].to_list(), _panels(figure, len(titles))
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        for group, marker in zip(groups, cycle(MARKERS)):
            axes.plot(group[column].to_numpy(), list(map(models.index, group["model"])), marker)
        axes.set_yticks(range(len(models)), [textwrap.fill(label, 30) for label in models])
        axes.set(xlabel=title, ylim=(len(models) - 0.5, -0.5))
        axes.tick_params(labelleft=axes is panels[0])
        axes.grid(alpha=0.3)
    if len(groups) > 1:
        labels = [f"top {group['k'][0]}" for group in groups]
        figure.legend(panels[0].lines, labels, loc="outside upper center", ncols=len(groups))


def _comparison(figure: Any, table: pl.DataFrame) -> None:
    """Draw a panel each for causal and non-causal models, as they must not share a ranking."""
    groups = table.partition_by("causal")
    figure.set_size_inches(WIDTH, 0.4 + 0.7 * len(groups) + 0.22 * len(table))
    heights = [len(group) for group in groups]
    for axes, group in zip(
        figure.subplots(len(groups), squeeze=False, height_ratios=heights), groups, strict=True
    ):
        places = np.arange(len(group))
        axes[0].hlines(places, group["gap_low"], group["gap_high"])
        axes[0].plot(group["gap"], places, "o")
        axes[0].axvline(0, **_REFERENCE)
        axes[0].set_yticks(places, [textwrap.fill(label, 40) for label in group["model"]])
        axes[0].set_ylim(len(group) - 0.5, -0.5)
        axes[0].set_xlabel(f"MSE less that of {group['against'][0]}, with a 95% interval")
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
            style = {"color": f"C{number}", "marker": MARKERS[number % len(MARKERS)]}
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
