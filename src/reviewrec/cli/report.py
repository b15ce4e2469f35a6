"""The ``report`` command writes the HTML report."""

from pathlib import Path
from typing import Annotated

import typer

import reviewrec as rr
from reviewrec.cli import models
from reviewrec.cli.output import AsJson, note, print_json


def report(
    folder: models.Folder,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE.html", help="The file to write.")],
    items: Annotated[int, typer.Option(help="How many items to describe in full.")] = 500,
    as_json: AsJson = False,
) -> None:
    """Write one page, which works offline, on what the reviews are saying."""
    from reviewrec.io.writing import check_path
    from reviewrec.report.document import EXTENSIONS, write_report

    path = check_path(output, EXTENSIONS)
    write_report(rr.load(folder), path, items)
    size = path.stat().st_size
    note(f"Wrote {path} ({size / 1e6:.1f} MB). Open it in a web browser.")
    if as_json:
        print_json({"path": str(path), "bytes": size})
