"""The ``train`` command fits, scores and saves a model."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reviewrec.cli import inputs, models
from reviewrec.cli.output import AsJson, note_read_summary, print_json, say
from reviewrec.errors import SettingsError
from reviewrec.models import DEFAULT_MODEL, PREDICTORS

if TYPE_CHECKING:
    from reviewrec.api.model import Model
    from reviewrec.data.reviews import Reviews


def train(
    files: inputs.Files,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The model folder to write.")],
    name: Annotated[
        str | None,
        typer.Option("--model", help=f"{', '.join(PREDICTORS)}. Default: {DEFAULT_MODEL}."),
    ] = None,
    history: Annotated[
        str | None,
        typer.Option(
            metavar="past|others", help="Which reviews a prediction reads. Default: past, if dated."
        ),
    ] = None,
    assignments: models.Assignments = None,
    encoder: Annotated[
        str | None,
        typer.Option(metavar="NAME|DIR", help="For the blend: a pretrained sentence-transformers model."),
    ] = None,
    topics: Annotated[
        str | None,
        typer.Option(
            metavar="A,B,C|FILE|auto",
            help="Your own topics, or a TOML file that changes the found ones. Default: as last time.",
        ),
    ] = None,
    no_topics: Annotated[bool, typer.Option("--no-topics", help="Learn the ratings alone.")] = False,
    topic_encoder: Annotated[
        str | None,
        typer.Option(metavar="NAME|DIR|none", help="The sentence encoder that topics are learned with."),
    ] = None,
    seed: models.Seed = None,
    device: models.Device = "cpu",
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from an interrupted run's last epoch.")
    ] = False,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the prepared reviews here for the next run.")
    ] = None,
    workers: models.Workers = None,
    ray_address: models.RayAddress = None,
    query: inputs.Query = None,
    columns: inputs.Columns = None,
    items: inputs.Items = None,
    items_query: inputs.ItemsQuery = None,
    orders: inputs.Orders = None,
    orders_query: inputs.OrdersQuery = None,
    day_first: inputs.DayFirst = None,
    scale: inputs.RatingScale = None,
    encoding: inputs.Encoding = None,
    allow_truncated: inputs.AllowTruncated = False,
    as_json: AsJson = False,
) -> None:
    """Hold out some reviews, fit a model, score it on them, take them in too, and save it.

    A model folder may stand among the files, for all the reviews that it knows.
    """
    from reviewrec.api import training

    if no_topics and topics is not None:
        raise SettingsError("Give either --topics or --no-topics.")
    started = time.perf_counter()
    model = training.train(
        files, output, name, models.parse_settings(assignments, history=history, seed=seed, encoder=encoder),
        topics=not no_topics if topics is None else topics, topic_encoder=topic_encoder,
        device=device, progress=True, resume=resume, cache=cache, workers=workers, ray_address=ray_address,
        on_read=_note_reading, query=query, columns=inputs.parse_columns(columns),
        items=inputs.source(items, items_query, files), orders=inputs.source(orders, orders_query, files),
        day_first=day_first, scale=scale, encoding=encoding, allow_truncated=allow_truncated,
    )  # fmt: skip
    seconds = time.perf_counter() - started
    if as_json:
        print_json(model.describe() | {"folder": str(output), "seconds": seconds})
        return
    if model.has_topics:
        say(f"Topics: {', '.join(model.opinion_reader.topics) or 'none, as the reviews say too little'}.")
    if not model.has_ratings:
        say(f"Saved in {output} after {seconds:.1f} s. With no ratings, it predicts nothing.")
        return
    scores = model.scores
    which = "newest" if scores["split"] == "time" else "random"
    say(
        f"On {scores['reviews']:,} held-out reviews ({which}): RMSE {scores['rmse']:.4f}, "
        f"MSE {scores['mse']:.4f}, MAE {scores['mae']:.4f}. "
        f"The mean rating has MSE {scores['mse_of_mean']:.4f}."
    )
    label = model.name if model.causal else f"{model.name} (non-causal)"
    say(f"Saved {label}, with the history rule {model.history.rule}, in {output} after {seconds:.1f} s.")


def _note_reading(reviews: "Reviews", model: "Model[Any]") -> None:
    note_read_summary(reviews)
    models.note_if_non_causal(model.name, model.causal)
