"""The ``report`` command writes the HTML report."""

import re
from pathlib import Path
from typing import Annotated

import typer

import reviewrec as rr
from reviewrec.cli import inputs, models
from reviewrec.cli.output import AsJson, note, note_read_summary, print_json

QUICK_MODEL = "bias"
"""The page draws on the reviews themselves, so an export needs only the simplest model."""


def report(
    files: Annotated[
        list[str],
        typer.Argument(metavar="DIR | FILE...", help="A model folder, or reviews as train takes them."),
    ],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE.html", help="The file to write.")],
    items: Annotated[
        list[str] | None,
        typer.Option(
            metavar="N | FILE",
            help="How many items get details (default: as many as fit in 10 MB), or a catalogue, or each.",
        ),
    ] = None,
    name: Annotated[
        str | None, typer.Option("--model", help=f"The model to fit to an export. Default: {QUICK_MODEL}.")
    ] = None,
    query: inputs.Query = None,
    columns: inputs.Columns = None,
    items_query: inputs.ItemsQuery = None,
    day_first: inputs.DayFirst = None,
    scale: inputs.RatingScale = None,
    encoding: inputs.Encoding = None,
    allow_truncated: inputs.AllowTruncated = False,
    as_json: AsJson = False,
) -> None:
    """Write the app, with its data, as one HTML file that works offline."""
    from reviewrec.api.models import model_class
    from reviewrec.io.writing import check_path
    from reviewrec.report.document import EXTENSIONS, write_report

    path = check_path(output, EXTENSIONS)
    counts = [int(each) for each in items or [] if re.fullmatch(r"-?[0-9]+", each)]
    catalogue = next((each for each in items or [] if not re.fullmatch(r"-?[0-9]+", each)), None)
    options = {
        "query": query, "items": inputs.source(catalogue, items_query, files), "day_first": day_first,
        "scale": scale, "encoding": encoding, "allow_truncated": allow_truncated or None,
    }  # fmt: skip
    options = {option: value for option, value in options.items() if value is not None}
    if len(files) == 1 and inputs.is_folder(files[0]) and not (options or name):
        model = rr.load(files[0])
    else:
        model = model_class(name or QUICK_MODEL)()
        reviews = inputs.read_files(files, columns, **options)
        note_read_summary(reviews)
        model.fit(reviews, progress=True)
    write_report(models.with_topics(model), path, *counts[-1:])
    size = path.stat().st_size
    note(f"Wrote {path} ({size / 1e6:.1f} MB). Open it in a web browser.")
    if as_json:
        print_json({"path": str(path), "bytes": size})
