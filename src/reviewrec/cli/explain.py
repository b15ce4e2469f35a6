"""The commands that show what a model makes of reviews: ``explain`` and ``useful``."""

from typing import Annotated, Any

import typer

from reviewrec.cli import models
from reviewrec.cli.output import AsJson, Output, emit
from reviewrec.errors import SettingsError
from reviewrec.models import load

_CHARACTERS_SHOWN = 240


def useful(
    folder: models.Folder,
    item: Annotated[str | None, typer.Option(help="The item whose reviews to rank.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every item.")] = False,
    k: Annotated[int, typer.Option("-k", help="Reviews per item.")] = 3,
    by: Annotated[
        str,
        typer.Option(
            metavar="merit|expected|attention",
            help="merit allows for time on show; expected is the votes to be expected by now.",
        ),
    ] = "merit",
    output: Output = None,
    device: models.Device = "cpu",
    as_json: AsJson = False,
) -> None:
    """List an item's most useful reviews, learned from helpful votes where there are any."""
    import polars as pl

    from reviewrec.data.writing import check_table_path

    if every == (item is not None):
        raise SettingsError("Give either --item ID or --all.")
    if output is not None:
        check_table_path(output)
    ranking: Any = by
    table = load(folder, device=device).useful(item, k, by=ranking)
    if output is None and not as_json:
        words = pl.concat_str("title", "text", separator="\n").str.replace_all(r"\s+", " ").str.strip_chars()
        short = pl.when(words.str.len_chars() > _CHARACTERS_SHOWN).then(
            words.str.head(_CHARACTERS_SHOWN) + "…"
        )
        table = table.select("item", "rank", "user", "score", text=short.otherwise(words))
    emit(table, output, as_json)
