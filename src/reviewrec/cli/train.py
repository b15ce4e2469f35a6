"""The ``train`` command."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewrec.cli import inputs, models
from reviewrec.cli.output import AsJson, note, note_account, print_json, say
from reviewrec.models import DEFAULT_MODEL, MODELS, model_class

if TYPE_CHECKING:
    from reviewrec.data.reviews import Reviews


def train(
    files: inputs.Files,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The model folder to write.")],
    name: Annotated[
        str | None,
        typer.Option("--model", help=f"{', '.join(MODELS)}. Default: {DEFAULT_MODEL}."),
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
    columns: inputs.Columns = None,
    items: inputs.Items = None,
    orders: inputs.Orders = None,
    day_first: inputs.DayFirst = None,
    scale: inputs.RatingScale = None,
    encoding: inputs.Encoding = None,
    allow_truncated: inputs.AllowTruncated = False,
    as_json: AsJson = False,
) -> None:
    """Hold out some reviews, fit a model, score it on them, take them in too, and save it.

    A model folder may stand among the files, for all the reviews that it knows.
    """
    from reviewrec.data.disk_cache import caching
    from reviewrec.storage import folder
    from reviewrec.storage.manifest import read_manifest

    started = time.perf_counter()
    settings = models.parse_settings(assignments, history=history, seed=seed, encoder=encoder)
    folder.check_target(output)
    sources = inputs.model_folders(files)
    if sources:  # Retraining makes the same kind of model, unless told otherwise.
        earlier = read_manifest(sources[0])
        name = name or earlier.get("model")
        settings = (earlier.get("settings", {}) if name == earlier.get("model") else {}) | settings
    # A mistake in the model's settings shows before the files are read.
    model = model_class(name or DEFAULT_MODEL)(**{"device": device} | settings)
    with caching(cache), folder.checkpoint_in(output) as checkpoint:
        reviews = inputs.read_files(
            files, columns, items=items, orders=orders, day_first=day_first, scale=scale, encoding=encoding,
            allow_truncated=allow_truncated,
        )  # fmt: skip
        note_account(reviews)
        reviews = _with_changes(reviews, output)
        note(f"Training {model.name}.")
        models.note_if_non_causal(model.name, model.causal)
        if resume and not checkpoint.exists():
            note(f"{output} holds no checkpoint, so training starts afresh.")
        model.fit(
            reviews,
            progress=True,
            checkpoint=checkpoint,
            resume=resume,
            workers=workers,
            ray_address=ray_address,
        )
        model.prepare()
        model.save(output)
    seconds = time.perf_counter() - started
    if as_json:
        print_json(model.describe() | {"folder": str(output), "seconds": seconds})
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


def _with_changes(reviews: "Reviews", output: Path) -> "Reviews":
    from reviewrec.storage import folder

    revision = folder.with_changes(output, reviews)[0]
    if gone := int(revision.gone.sum()) - revision.moved:
        note(f"  Set aside: {gone:,} × removed from {output}, or by a person who was erased from it")
    if added := len(revision.new) - revision.moved:
        note(f"  Taken in too: {added:,} × added to {output}. To leave them out, train into a new folder.")
    return revision.reviews.recoded()
