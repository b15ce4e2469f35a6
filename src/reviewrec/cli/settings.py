"""The ``settings`` command lists a model's hyperparameters."""

from typing import Annotated

import typer

from reviewrec.cli.output import AsJson, print_json, print_table
from reviewrec.models import PREDICTORS


def settings(
    name: Annotated[str, typer.Argument(metavar="MODEL", help=f"FILE.py:CLASS, or {', '.join(PREDICTORS)}")],
    as_json: AsJson = False,
) -> None:
    """List what --set can change in a model, with the defaults and the paper preset's values."""
    from reviewrec.evaluation.model_specs import settings_listing

    rows = settings_listing(name)
    if as_json:
        print_json(rows)
    else:
        print_table(
            list(rows[0] if rows else ["setting"]),
            (
                [value if isinstance(value, str) else str(value).lower() for value in row.values()]
                for row in rows
            ),
        )
