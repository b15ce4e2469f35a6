"""The ``topics``, ``opinions`` and ``search`` commands show what customers say."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import reviewrec as rr
from reviewrec.cli import inputs, models
from reviewrec.cli.output import AsJson, Output, emit, note, print_table, say
from reviewrec.cli.recommend import Where
from reviewrec.errors import SettingsError
from reviewrec.text.sentences import counted

if TYPE_CHECKING:
    import polars as pl

_QUOTED_TOPICS, _MOST_ITEMS_SHOWN = 3, 30


def topics(
    folder: models.Folder,
    item: Annotated[str | None, typer.Option(help="One item. By default, the whole shop.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every item.")] = False,
    by: Annotated[
        str | None, typer.Option(metavar="ATTRIBUTE", help="Each brand, category or other attribute.")
    ] = None,
    where: Where = None,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Show what customers say by topic: for and against, in which words, and how many stars it costs."""
    from reviewrec.data.attributes import parse_where

    if (item is not None) + everything + (by is not None) > 1:
        raise SettingsError("Give only one of --item ID, --all and --by ATTRIBUTE.")
    table = models.with_topics(rr.load(folder)).topics(
        item, by="item" if everything else by, where=parse_where(where)
    )
    if output is not None or as_json:
        emit(table, output, as_json)
    elif table.is_empty():
        say("No review speaks of any topic.")
    else:
        groups = table.partition_by(table.columns[0])
        for group in groups[:_MOST_ITEMS_SHOWN]:
            _show_group(group, "(none)" if by else ", ".join(where or ["The shop"]))
        if len(groups) > _MOST_ITEMS_SHOWN:
            note(f"Shown: {_MOST_ITEMS_SHOWN} of {len(groups):,}. For all, use -o FILE or --json.")


def opinions(
    folder: models.Folder,
    texts: Annotated[
        Path | None, typer.Argument(help="A table with a text column. By default, the known reviews.")
    ] = None,
    workers: models.Workers = None,
    ray_address: models.RayAddress = None,
    query: inputs.Query = None,
    columns: inputs.Columns = None,
    encoding: inputs.Encoding = None,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """List each clause with its span, its topic, and its sentiment from -1 to 1."""
    (texts,) = inputs.sources([texts], query)
    options: dict[str, Any] = {"columns": inputs.parse_columns(columns), "encoding": encoding}
    if workers is not None or ray_address is not None:
        clauses = rr.opinions_on_ray(folder, texts, workers=workers, ray_address=ray_address, **options)
    else:
        clauses = models.with_topics(rr.load(folder)).opinions(texts, **options)
    emit(clauses, output, as_json)


def search(
    folder: models.Folder,
    query: Annotated[str, typer.Argument(help='A word or a phrase, such as "leaks" or "hard to clean".')],
    where: Where = None,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Find the items whose reviews talk about something, with counts for and against and a quotation."""
    from reviewrec.data.attributes import parse_where

    table = models.with_topics(rr.load(folder)).search(query, where=parse_where(where))
    if table.is_empty() and output is None and not as_json:
        say("No review talks about that.")
    else:
        emit(table, output, as_json)


def _show_group(group: pl.DataFrame, unnamed: str) -> None:
    """Print a line for each topic, and quote the costliest complaints and the commonest praise."""
    first = group.row(0, named=True)
    title = ": ".join(str(part) for part in (group[0, 0] or unnamed, first.get("name")) if part)
    gifted = f", {first['gifted']:,} of them gifted" if first["gifted"] else ""
    say(f"{title} ({counted(first['all_reviews'], 'review')}{gifted})\n")
    print_table(
        ["topic", "reviews", "for", "against", "stars lost", "words"],
        [
            [row["topic"], row["reviews"], row["positive"], row["negative"], _stars(row), row["words"]]
            for row in group.iter_rows(named=True)
        ],
    )
    for column, order in (("complaint", ["stars_lost", "negative"]), ("praise", ["positive"])):
        leading = (
            group.drop_nulls(column).sort(order, descending=True, maintain_order=True).head(_QUOTED_TOPICS)
        )
        if len(leading):
            say("\nComplaints" if column == "complaint" else "\nPraise")
        for topic, quote, words in leading.select("topic", column, "complaint_words").rows():
            own = f" ({', '.join(words[:3])})" if words and column == "complaint" else ""
            say(f'  {topic}{own}: "{quote}"')
    say("")


def _stars(row: dict[str, Any]) -> str:
    if not row["stars_lost_high"]:
        return ""
    return f"{row['stars_lost']:.2f} ({row['stars_lost_low']:.2f} to {row['stars_lost_high']:.2f})"
