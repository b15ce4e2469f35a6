"""The commands that change a model folder with no training: ``add`` and ``forget``."""

from typing import Annotated

import typer

from reviewrec.cli import inputs, models
from reviewrec.cli.output import AsJson, note_reading, print_json, say


def add(
    folder: models.Folder,
    files: inputs.Files,
    columns: inputs.Columns = None,
    day_first: inputs.DayFirst = None,
    encoding: inputs.Encoding = None,
    allow_truncated: inputs.AllowTruncated = False,
    as_json: AsJson = False,
) -> None:
    """Take new reviews, users and items into a saved model. Reviews that it knows are passed over."""
    from reviewrec.models.live import LiveModel

    live = LiveModel(folder)
    account = live.add(
        files,
        columns=inputs.parse_columns(columns),
        day_first=day_first,
        encoding=encoding,
        allow_truncated=allow_truncated,
    )
    note_reading(account)
    known = len(live.model.history.reviews)
    if as_json:
        set_aside = {aside.reason: aside.count for aside in account.set_aside}
        print_json({"rows": account.rows, "added": account.kept, "set_aside": set_aside, "reviews": known})
    else:
        say(
            f"Added {account.kept:,} of {account.rows:,} rows. The model in {folder} knows {known:,} reviews."
        )


def forget(
    folder: models.Folder,
    user: Annotated[str, typer.Option(help="The person's id or e-mail address.")],
    as_json: AsJson = False,
) -> None:
    """Erase a person's reviews, orders and id from a saved model, and keep them out of later training."""
    from reviewrec.models import live

    count = live.forget(folder, user)
    if as_json:
        print_json({"erased": count})
    elif count:
        say(f"Erased {count:,} reviews. What the weights learned from them goes at the next training.")
    else:
        say("The model knows no review by that user: check the id. It is still kept out of later training.")
