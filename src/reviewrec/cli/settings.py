"""The ``settings`` command lists a model's hyperparameters."""

from typing import Annotated

import typer

from reviewrec.cli.output import AsJson, print_json, print_table
from reviewrec.models import PREDICTORS


def settings(
    name: Annotated[str, typer.Argument(metavar="MODEL", help=", ".join(PREDICTORS))], as_json: AsJson = False
) -> None:
    """List what --set can change in a model, with the defaults and the paper preset's values."""
    from reviewrec.api.models import model_class

    rows = model_class(name).Settings.listing()
    if as_json:
        print_json(rows)
    else:
        print_table(
            list(rows[0]),
            (
                [str(value).lower() if key != "meaning" else value for key, value in row.items()]
                for row in rows
            ),
        )
