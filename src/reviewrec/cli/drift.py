"""The ``drift`` command."""

from typing import Annotated

import typer

from reviewrec.cli import models
from reviewrec.cli.output import AsJson, Output, emit
from reviewrec.errors import SettingsError
from reviewrec.models import load


def drift(
    folder: models.Folder,
    item: Annotated[str | None, typer.Option(help="The item whose reviews to read.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Scan every item.")] = False,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Find changes in what an item's reviews talk about."""
    if (item is not None) == everything:
        raise SettingsError("Give either --item ID or --all.")
    emit(load(folder).drift(item), output, as_json)
