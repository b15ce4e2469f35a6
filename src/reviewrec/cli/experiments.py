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
    str | None,
    _experiment_option(
        metavar="time|random|last", help="80/10/10, or leave-last-out. Default: time, if dated."
    ),
]
Validation = Annotated[
    list[str] | None, _experiment_option(metavar="FILE", help="Your own validation part. Repeatable.")
]
Test = Annotated[
    list[str] | None,
    _experiment_option(metavar="FILE", help="Your own test part, with FILE... as the training part."),
]
SplitSeed = Annotated[
    int | None, _experiment_option(metavar="S", help="Fix the split, so that seeds vary only the training.")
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
        "--models",
        metavar="A,B|all",
        help="Each is a name or your own FILE.py:CLASS, with any :KEY=VALUE after it and LABEL= before it.",
    ),
]


def experiment_command(command: Callable[..., "pl.DataFrame"]) -> Callable[..., None]:
    """Make a command of ``command(reviews, options, ...)``, by adding the shared options to its own."""

    def shared(
        files: inputs.Files,
        protocol: Protocol = None,
        split: Split = None,
        validation: Validation = None,
        test: Test = None,
        replay: Replay = None,
        core: Core = None,
        min_days: MinDays = None,
        seeds: Seeds = 1,
        split_seed: SplitSeed = None,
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
        from reviewrec.evaluation.drawing import check_plot_path
        from reviewrec.evaluation.result_files import check_results_path

        paths = [check_results_path(path) for path in outputs or []]
        plot = plot and check_plot_path(plot)
        options: dict[str, Any] = {
            "protocol": protocol, "split": split, "replay": replay, "core": core, "min_days": min_days,
            "seeds": seeds, "seed": seed or 0, "settings": models.parse_settings(assignments),
            "device": device, "resume": resume, "split_seed": split_seed, "progress": True,
        }  # fmt: skip
        reading: dict[str, Any] = {"day_first": day_first, "scale": scale, "encoding": encoding}
        reading["allow_truncated"] = allow_truncated
        reviews = inputs.read_files(files, columns, query=query, **reading)
        note_read_summary(reviews)
        for part, places in (("validation", validation), ("test", test)):
            if places:
                options[part] = inputs.read_files(places, columns, recipes=reviews.recipes, **reading)
                note(f"The {part} part:")
                note_read_summary(options[part])
        table = command(reviews, options, **own)
        present(table, paths, as_json)
        if plot:
            from reviewrec.evaluation.plots import plot_results

            plot_results(table, plot)
            note(f"Drew {plot}.")
        # A failure counts only once every result is written, and a search is expected to have some.
        if "trial" not in table and table["error"].count():
            raise typer.Exit(1)

    files, *common, _ = inspect.signature(shared).parameters.values()
    _, _, *own = inspect.signature(command).parameters.values()
    wraps(command, assigned=("__name__", "__doc__"))(shared)
    parameters = [files, *own, *common]
    shared.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    shared.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return shared


def present(
    table: "pl.DataFrame", paths: list[Path], as_json: bool, metrics: list[str] | None = None
) -> None:
    """Write a table of results to each path, print it as JSON, or both; with neither, show it."""
    from reviewrec.evaluation.result_files import write_results
    from reviewrec.evaluation.tables import to_records, to_text

    if as_json:
        print_json(to_records(table))
    elif not paths:
        say(to_text(table, stdout.width if stdout.is_terminal else None, metrics))
    for path in paths:
        write_results(table, path, metrics)
        note(f"Wrote {table.height:,} rows to {path}.")
