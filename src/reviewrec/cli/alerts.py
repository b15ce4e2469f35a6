"""The ``alerts`` command says what needs attention, the most urgent first."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

import reviewrec as rr
from reviewrec.cli import models
from reviewrec.cli.output import AsJson, Output, emit, note, print_table, say
from reviewrec.cli.recommend import Where
from reviewrec.errors import SettingsError

if TYPE_CHECKING:
    import polars as pl

    from reviewrec.data.reviews import Reviews

_MOST_SHOWN, _QUOTES_SHOWN = 30, 2


def alerts(
    folder: models.Folder,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="DATE", help="What began from this day on is new. By default, the reviews' last week."
        ),
    ] = None,
    where: Where = None,
    watch: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PHRASE|FILE",
            help="One more phrase to watch, or a .toml file that edits the list. Repeatable.",
        ),
    ] = None,
    remember: Annotated[
        bool, typer.Option("--remember", help="Save what --watch changes in the folder, for every later run.")
    ] = False,
    show_watched: Annotated[
        bool, typer.Option("--show-watched", help="Print the watch list as a file to edit, and no alerts.")
    ] = False,
    digest: Annotated[
        bool, typer.Option("--digest", help="Print a short Markdown digest, for mail or chat.")
    ] = False,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Say what needs attention: falling ratings, rising complaints, safety reports and bursts of reviews."""
    from reviewrec.data.attributes import parse_where
    from reviewrec.insights.alerts.digest import alerts_digest

    if digest and as_json:
        raise SettingsError("Give either --digest or --json.")
    if remember and not watch:
        raise SettingsError("Say what to remember, as in --watch 'broken glass' --remember.")
    model = rr.load(folder).watch(watch or [])
    if remember:
        model.save(folder)
    elif watch:
        note("The watch list is changed for this run only. To keep the change, add --remember.")
    if show_watched:
        say(model.watch_list.to_toml())
        return
    table = models.with_topics(model).alerts(since, where=parse_where(where))
    _note_limits(model.history.reviews)
    if output is not None or as_json:
        emit(table, output, as_json)
    if digest:
        say(alerts_digest(table))
    elif output is None and not as_json:
        _show(table)


def _note_limits(reviews: Reviews) -> None:
    if not reviews.dated.any():
        note("The reviews have no times, so only watched reports are listed, of any age.")
    elif not reviews.has_text:
        note("The reviews have no text, so only rating drops and bursts are listed.")
    elif not len(reviews.targets):
        note("The reviews have no ratings, so no rating drop is listed.")


def _show(table: pl.DataFrame) -> None:
    """Print a table with a row for each alert, whose last cell holds its sentence and quotations."""
    from reviewrec.insights.alerts.digest import heading

    if table.is_empty():
        say("Nothing needs attention.")
        return
    rows = []
    for alert in table.head(_MOST_SHOWN).iter_rows(named=True):
        quotes = [f'"{quote}"' for quote in alert["quotes"][:_QUOTES_SHOWN]]
        lines = (" ".join(line.split()) for line in (heading(alert), alert["summary"], *quotes))
        rows.append([alert["status"], alert["kind"], "\n".join(lines) + "\n"])
    print_table(["status", "kind", "alert"], rows)
    if len(table) > _MOST_SHOWN:
        note(f"Shown: {_MOST_SHOWN} of {len(table):,} alerts. For all, use -o FILE or --json.")
