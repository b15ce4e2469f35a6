"""The ``forecast`` and ``attention`` commands query a DRR model through time."""

from pathlib import Path
from typing import Annotated

import typer

import reviewrec as rr
from reviewrec.cli import models
from reviewrec.cli.output import AsJson, Output, emit, note, print_json, say
from reviewrec.errors import SettingsError


def forecast(
    folder: models.Folder,
    item: Annotated[str | None, typer.Option(help="The item whose next review to forecast.")] = None,
    user: Annotated[str | None, typer.Option(help="Or the user.")] = None,
    as_of: Annotated[
        str | None,
        typer.Option(metavar="DAY", help="Forecast from the end of this day. Default: the last known."),
    ] = None,
    words: Annotated[int, typer.Option(min=0, help="How many words to list.")] = 10,
    level: Annotated[float, typer.Option(help="The chance that the interval holds the wait.")] = 0.8,
    samples: Annotated[int, typer.Option(min=0, help="Also make up this many reviews (the LM forms).")] = 0,
    output: Output = None,
    device: models.Device = "cpu",
    as_json: AsJson = False,
) -> None:
    """Forecast when the next review comes, and what it will say. Needs a DRR model."""
    import polars as pl

    from reviewrec.api.models import DRR, DRRLM

    model = rr.load(folder, device=device)
    if not isinstance(model, DRR):
        raise _wrong_model(model.name, "forecast", "drr-bow")
    result = model.forecast(item=item, user=user, as_of=as_of, words=words, level=level)
    if samples:
        if not isinstance(model, DRRLM):
            raise _wrong_model(model.name, "write text", "drr-lm-c")
        result["samples"] = model.sample_text(item=item, user=user, as_of=as_of, count=samples)
    models.note_if_non_causal(model.name, model.causal)
    if output is not None:
        emit(pl.DataFrame([result], schema_overrides={"words": pl.List(pl.String)}), output, as_json=False)
    if as_json:
        print_json(result)
    elif output is None:
        say("As of {as_of}, the last review was {idle_days:,} days ago.".format(**result))
        say(
            "Days until the next: {expected_days:,.1f} expected, {median_days:,} at the median.".format(
                **result
            )
        )
        say("{level:.0%} interval: {low_days:,} to {high_days:,} days.".format(**result))
        say(f"Unusually likely words: {', '.join(result['words']) or '(none)'}")
        for text in result.get("samples", []):
            say(f"Made up: {text}")


def attention(
    folder: models.Folder,
    item: Annotated[str, typer.Option(help="The item whose reviews to read.")],
    words: Annotated[
        list[str] | None,
        typer.Option("--word", help="A word to follow. Repeatable. Default: the 10 that changed most."),
    ] = None,
    period: Annotated[str, typer.Option(help="day, week, month, quarter or year.")] = "quarter",
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the DRR paper's Figure 2 as .pdf, .svg or .png.")
    ] = None,
    output: Output = None,
    device: models.Device = "cpu",
    as_json: AsJson = False,
) -> None:
    """Follow the attention on words through time, for one item. Needs drr-lm-nc."""
    from reviewrec.api.models import DRRLMNC

    model = rr.load(folder, device=device)
    if not isinstance(model, DRRLMNC):
        raise _wrong_model(model.name, "follow attention through time", "drr-lm-nc")
    models.note_if_non_causal(model.name, model.causal)
    if plot:
        rr.plot_attention(model, item, plot, words=words, period=period)
        note(f"Drew {plot}.")
    if output or as_json or not plot:
        emit(model.attention_timeline(item, words or 10, period), output, as_json)


def _wrong_model(name: str, action: str, remedy: str) -> SettingsError:
    return SettingsError(f"The model {name} cannot {action}. Train one with --model {remedy}.")
