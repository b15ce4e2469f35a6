"""The experiment commands share these options, and this way of showing their tables."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reviewrec.cli import inputs, models
from reviewrec.cli.output import AsJson, note, note_read_summary, print_json, say, stdout

if TYPE_CHECKING:
    import polars as pl


def _experiment_option(*names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False, rich_help_panel="Experiment")


Protocol = Annotated[
    str | None, _experiment_option(metavar="mahr|drr", help="That paper's split, filter, models and presets.")
]
Split = Annotated[
    str | None, _experiment_option(metavar="time|random", help="80/10/10. Default: time, if dated.")
]
Replay = Annotated[
    bool | None,
    _experiment_option(
        "--replay/--frozen", help="Whether predictions read held-out reviews of earlier days."
    ),
]
Core = Annotated[
    int | None, _experiment_option(metavar="K", help="Keep the K-core: K ratings per user and item.")
]
MinDays = Annotated[
    int | None, _experiment_option(metavar="N", help="Drop users and items active on fewer days.")
]
Seeds = Annotated[int, _experiment_option(metavar="N", help="Repeat with this many seeds. Default: 1.")]
Resume = Annotated[
    Path | None, _experiment_option(metavar="DIR", help="Keep finished runs here, and reuse them.")
]
Outputs = Annotated[
    list[Path] | None,
    typer.Option(
        "-o", "--output", metavar="FILE", help="Write .csv, .parquet, .jsonl, .json, .md or .tex. Repeatable."
    ),
]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the result as .png, .svg or .pdf.")]
Names = Annotated[
    str | None,
    typer.Option(
        "--models", metavar="A,B|all", help="Each is a name, NAME:KEY=VALUE, or your own FILE.py:CLASS."
    ),
]


def experiment_command(command: Callable[..., "pl.DataFrame"]) -> Callable[..., None]:
    """Make a command of ``command(reviews, options, ...)``, by adding the shared options to its own."""

    def shared(
        files: inputs.Files,
        protocol: Protocol = None,
        split: Split = None,
        replay: Replay = None,
        core: Core = None,
        min_days: MinDays = None,
        seeds: Seeds = 1,
        resume: Resume = None,
        seed: models.Seed = None,
        assignments: models.Assignments = None,
        device: models.Device = "cpu",
        outputs: Outputs = None,
        plot: Plot = None,
        as_json: AsJson = False,
        query: inputs.Query = None,
        columns: inputs.Columns = None,
        day_first: inputs.DayFirst = None,
        scale: inputs.RatingScale = None,
        encoding: inputs.Encoding = None,
        allow_truncated: inputs.AllowTruncated = False,
        **own: Any,
    ) -> None:
        from reviewrec.evaluation.plots import check_plot_path
        from reviewrec.evaluation.tables import check_results_path

        paths = [check_results_path(path) for path in outputs or []]
        plot = plot and check_plot_path(plot)
        options = {
            "protocol": protocol, "split": split, "replay": replay, "core": core, "min_days": min_days,
            "seeds": seeds, "seed": seed or 0, "settings": models.parse_settings(assignments),
            "device": device, "resume": resume, "progress": True,
        }  # fmt: skip
        reviews = inputs.read_files(
            files,
            columns,
            query=query,
            day_first=day_first,
            scale=scale,
            encoding=encoding,
            allow_truncated=allow_truncated,
        )
        note_read_summary(reviews)
        _present(command(reviews, options, **own), paths, plot, as_json)

    files, *common, _ = inspect.signature(shared).parameters.values()
    _, _, *own = inspect.signature(command).parameters.values()
    wraps(command, assigned=("__name__", "__doc__"))(shared)
    parameters = [files, *own, *common]
    shared.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    shared.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return shared


def _present(table: "pl.DataFrame", paths: list[Path], plot: Path | None, as_json: bool) -> None:
    """Print or write every result. Only then does a model's failure end in status 1."""
    from reviewrec.evaluation.plots import plot_results
    from reviewrec.evaluation.tables import to_records, to_text, write_results

    if as_json:
        print_json(to_records(table))
    elif not paths:
        say(to_text(table, stdout.width if stdout.is_terminal else None))
    for path in paths:
        write_results(table, path)
        note(f"Wrote {table.height:,} rows to {path}.")
    if plot:
        plot_results(table, plot)
        note(f"Drew {plot}.")
    # A search is expected to try settings that fail.
    if "trial" not in table and table["error"].count():
        raise typer.Exit(1)
