"""The commands that train or load a model share these options."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reviewrec.cli.output import note
from reviewrec.errors import SettingsError

if TYPE_CHECKING:
    from reviewrec.api.model import Model

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A model folder that train wrote.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A model setting, as in factors=40. Repeatable."),
]
Seed = Annotated[int | None, typer.Option("--seed", help="Seeds the split and the training. Default: 0.")]
Device = Annotated[str, typer.Option("--device", help="Where networks run: cpu, cuda or cuda:N.")]
Workers = Annotated[int | None, typer.Option("--workers", help="Run on so many Ray workers.")]
RayAddress = Annotated[
    str | None,
    typer.Option("--ray-address", metavar="HOST:PORT", help="A Ray cluster. Default: one on this machine."),
]


def parse_settings(assignments: list[str] | None, **options: Any) -> dict[str, Any]:
    """Merge the ``--set KEY=VALUE`` values with those ``options`` that are not ``None``."""
    settings: dict[str, Any] = {}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise SettingsError(f"--set {assignment} must be KEY=VALUE, as in --set factors=40.")
        settings[key.strip().replace("-", "_")] = value.strip()
    return settings | {key: value for key, value in options.items() if value is not None}


def note_if_non_causal(name: str, causal: bool) -> None:
    """Warn on standard error if the model reads the review whose rating it predicts."""
    if not causal:
        note(
            f"{name} is non-causal: it reads the review whose rating it predicts, "
            "so its error cannot be compared with a causal model's."
        )


def with_topics(model: "Model[Any]") -> "Model[Any]":
    """Learn a model's topics if it has text and none yet, and say why that takes a while."""
    if not model.has_topics and model.history.reviews.has_text:
        note("Learning topics. A folder that train writes keeps them.")
        model.learn_topics(progress=True)
    return model
