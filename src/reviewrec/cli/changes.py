"""Define the commands that change a model folder with no training, such as ``add`` and ``forget``."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Annotated, TypeVar

import typer

from reviewrec.cli import inputs, models
from reviewrec.cli.output import AsJson, note, note_reading, print_json, say
from reviewrec.errors import ConfirmationNeeded
from reviewrec.text.sentences import counted

T = TypeVar("T")
Yes = Annotated[
    bool, typer.Option("--yes", "-y", help="Go ahead even if the export looks cut short, or another shop's.")
]


def add(
    folder: models.Folder,
    files: inputs.Files,
    complete: Annotated[
        bool, typer.Option("--complete", help="The files hold every review: remove those that they lack.")
    ] = False,
    query: inputs.Query = None,
    yes: Yes = False,
    columns: inputs.Columns = None,
    day_first: inputs.DayFirst = None,
    encoding: inputs.Encoding = None,
    allow_truncated: inputs.AllowTruncated = False,
    as_json: AsJson = False,
) -> None:
    """Take new and changed reviews into a saved model, and remove those that are marked as withdrawn."""
    from reviewrec.api.live import LiveModel

    live = LiveModel(folder)
    take_in = partial(
        live.add,
        files,
        complete=complete,
        query=query,
        columns=inputs.parse_columns(columns),
        day_first=day_first,
        encoding=encoding,
        allow_truncated=allow_truncated,
    )
    account = _confirmed(take_in, yes)
    note_reading(account)
    known = len(live.model.history.reviews)
    if as_json:
        counts = {name: getattr(account, name) for name in ("rows", "added", "updated", "removed")}
        set_aside = {aside.reason: aside.count for aside in account.set_aside}
        print_json(counts | {"set_aside": set_aside, "reviews": known})
        return
    others = {"Updated": account.updated, "Removed": account.removed}
    say(
        f"Added {account.added:,} of {account.rows:,} rows. "
        + "".join(f"{verb} {counted(count, 'review')}. " for verb, count in others.items() if count)
        + f"The model in {folder} knows {known:,} reviews."
    )


def catalogue(
    folder: models.Folder,
    items: Annotated[
        str, typer.Argument(metavar="FILE|URL", help="Products, with their ids and any attributes.")
    ],
    query: inputs.Query = None,
    complete: Annotated[
        bool,
        typer.Option(
            "--complete", help="The file holds every product: those that it lacks are discontinued."
        ),
    ] = False,
    yes: Yes = False,
    encoding: inputs.Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Take new products, names, stock and other attributes into a saved model."""
    from reviewrec.api.live import LiveModel

    source = inputs.source(items, query)
    take_in = partial(LiveModel(folder).update_catalogue, source, complete=complete, encoding=encoding)
    counts = _confirmed(take_in, yes)
    if as_json:
        print_json(counts._asdict())
    else:
        read = counted(counts.read, "product")
        say(f"Read {read}, {counts.new:,} of them new. Unavailable now: {counts.unavailable:,}.")


def remove(
    folder: models.Folder,
    review: Annotated[str, typer.Option(metavar="ID", help="The review's id.")],
    as_json: AsJson = False,
) -> None:
    """Remove one review from a saved model, and keep it out of later exports."""
    from reviewrec.api import live

    count = live.remove(folder, review)
    if as_json:
        print_json({"removed": count})
    elif count:
        say(f"Removed {counted(count, 'review')}. What the weights learned goes at the next training.")
    if not count:
        (note if as_json else say)(live.NO_SUCH_REVIEW)


def forget(
    folder: models.Folder,
    user: Annotated[str, typer.Option(help="The person's id or e-mail address.")],
    as_json: AsJson = False,
) -> None:
    """Erase a person's reviews, orders and id from a saved model, and keep them out of later training."""
    from reviewrec.api import live

    reviews, orders = live.LiveModel(folder).forget(user)
    if as_json:
        print_json({"erased": reviews, "orders": orders})
    elif reviews or orders:
        what = counted(reviews, "review") + (f" and {counted(orders, 'order')}" if orders else "")
        say(f"Erased {what}. What the weights learned goes at the next training.")
    if not (reviews or orders):
        (note if as_json else say)(live.NO_SUCH_PERSON)


def _confirmed(take_in: Callable[..., T], yes: bool) -> T:
    """Make a change, and ask a person at the terminal if it needs confirming."""
    try:
        return take_in(confirm=yes)
    except ConfirmationNeeded as question:
        if not (sys.stdin and sys.stdin.isatty()):
            raise
        note(question.reason)
        if not typer.confirm("Go ahead?", err=True):
            raise
        return take_in(confirm=True)
