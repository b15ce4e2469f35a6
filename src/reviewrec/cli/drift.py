"""The ``drift`` command lists change points in what reviews talk about."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer

import reviewrec as rr
from reviewrec.cli import models
from reviewrec.cli.output import MOST_ROWS_SHOWN, AsJson, Output, emit, note, print_json, print_table, say
from reviewrec.errors import SettingsError

if TYPE_CHECKING:
    import polars as pl

_BARS = "▁▂▃▄▅▆▇█"
_SIGNS = {"up": "+", "down": "-"}
_WORDS_SHOWN = 5


def drift(
    folder: models.Folder,
    item: Annotated[str | None, typer.Option(help="The item whose reviews to read.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Scan every item.")] = False,
    words: Annotated[
        list[str] | None,
        typer.Option("--word", help="A word or two-word phrase to follow through time. Repeatable."),
    ] = None,
    timelines: Annotated[
        bool, typer.Option("--timelines", help="Print the item's timelines and examples as JSON.")
    ] = False,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Find changes in what reviews talk about: which words, from when, and what the rating did."""
    if (item is not None) == everything:
        raise SettingsError("Give either --item ID or --all.")
    if (words or timelines) and (everything or output):
        raise SettingsError("--word and --timelines show one item. Use them with --item, and without -o.")
    model = rr.load(folder)
    if timelines or (words and as_json):
        print_json(model.timelines(item, words))
        return
    changes = model.drift(item)
    if output is not None or as_json:
        emit(changes, output, as_json)
        return
    if changes.is_empty():
        say("No change stands out from chance.")
    else:
        _show_changes(changes)
    if item is not None:
        _show_timelines(model.timelines(item, words))


def _show_changes(changes: pl.DataFrame) -> None:
    """Print a line per change. The file and the JSON have a row per word."""
    from reviewrec.insights.drift.change_points import representative_rows

    rows, groups = [], changes.partition_by("change", as_dict=True)
    for change in representative_rows(changes).head(MOST_ROWS_SHOWN).to_dicts():
        words = groups[(change["change"],)].head(_WORDS_SHOWN).select("direction", "word").rows()
        rating = " to ".join(_rating(change[f"rating_{side}"]) for side in ("before", "after"))
        signed = [_SIGNS[direction] + word for direction, word in words]
        rows.append([change["item"], change["time"], signed, rating, round(change["strength"])])
    print_table(["item", "from", "words", "rating", "strength"], rows)
    note(f"Shown: {len(rows):,} of {len(groups):,} changes. For every word, use -o FILE or --json.")


def _show_timelines(page: dict[str, Any]) -> None:
    import numpy as np

    if not (periods := page["periods"]):
        return
    first, last = (np.array([p[end] for p in periods], dtype="datetime64[D]") for end in ("first", "last"))
    volume = 30.4 * np.array([p["reviews"] for p in periods]) / ((last - first).astype(int) + 1)
    lines = [
        ("(reviews a month)", volume.tolist(), ".1f"),
        ("(rating)", [p["rating"] for p in periods], ".1f"),
    ]
    lines += [(word["word"], word["share"], ".0%") for word in page["words"]]
    step = sum(period["reviews"] for period in periods) // len(periods)
    say(f"\n{first[0]} to {last[-1]}, in steps of about {step} reviews:")
    print_table(
        ["", "timeline", "range"],
        [[name, *_sparkline(values, number_format)] for name, values, number_format in lines],
    )
    for change in page["changes"]:
        for side in ("before", "after"):
            say(f"\n{side.capitalize()} {change['time']}:")
            for quote in change[side]:
                say(f"  {quote['time']}, rated {_rating(quote['rating'])}: {' '.join(quote['text'].split())}")


def _sparkline(values: list[float | None], number_format: str) -> tuple[str, str]:
    known = [value for value in values if value is not None] or [0.0]
    low, high = min(known), max(known)
    step = (len(_BARS) - 1) / (high - low or 1)
    bars = "".join(" " if value is None else _BARS[round((value - low) * step)] for value in values)
    return bars, f"{low:{number_format}} to {high:{number_format}}"


def _rating(value: float | None) -> str:
    return "?" if value is None else f"{value:.1f}"
