"""The commands ``explain``, ``highlights`` and ``useful`` show which reviews and words matter."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.padding import Padding
from rich.text import Text

import reviewrec as rr
from reviewrec.cli import models
from reviewrec.cli.output import AsJson, Output, emit, note, print_json, printable, say, stdout
from reviewrec.errors import SettingsError

if TYPE_CHECKING:
    from reviewrec.explain.explanation import Highlight

_CHARACTERS_SHOWN = 240
_EXCERPT_CHARACTERS = 400


def explain(
    folder: models.Folder,
    item: Annotated[str, typer.Option(help="The item.")],
    user: Annotated[str | None, typer.Option(help="The user. Default: a stranger.")] = None,
    time: Annotated[str | None, typer.Option(help="When. Default: after every known review.")] = None,
    k: Annotated[int, typer.Option("-k", help="The most reviews to show on each side.")] = 3,
    device: models.Device = "cpu",
    as_json: AsJson = False,
) -> None:
    """Show why an item is listed and its rating predicted, with the reviews and words that weighed most."""
    explanation = rr.load(folder, device=device).explain(user, item, time, k=k)
    if as_json:
        print_json(explanation.to_dict())
        return
    stdout.print(Text(printable(explanation.headline), "bold"))
    for label, value in explanation.part_lines():
        say(f"  {label:<18}{value:>6}")
    for remark in explanation.remarks:
        say(remark)
    for side, heading, reviews in explanation.sections():
        stdout.print(Text(f"\n{heading}", "bold"))
        for review in reviews:
            say(f"  {review.caption(side)}")
            for text, highlights in (
                (review.title, review.title_highlights),
                (review.text, review.highlights),
            ):
                if text:
                    stdout.print(Padding.indent(_excerpt(text, highlights), 4))


def _excerpt(text: str, highlights: "list[Highlight]") -> Text:
    """Cut out the passage with the strongest words.

    They are marked in colour, or as [+word] and [-word] where there is none.
    """
    from reviewrec.explain.explanation import split_at_highlights

    def strength(start: int) -> float:
        return sum(
            abs(each.effect)
            for each in highlights
            if start <= each.start and each.end <= start + _EXCERPT_CHARACTERS
        )

    starts = [
        min(text.rfind(" ", 0, max(0, each.start - 30)) + 1, len(text) - _EXCERPT_CHARACTERS)
        for each in highlights
    ]
    start = max([0, *(at for at in starts if at > 0)], key=strength)
    shown, at = Text(printable("…") * (start > 0)), 0
    for whole, effect in split_at_highlights(text, highlights):
        piece = re.sub(
            r"\s+", " ", printable(whole[max(0, start - at) : max(0, start + _EXCERPT_CHARACTERS - at)])
        )
        at += len(whole)
        if not (piece and effect):
            shown.append(piece)
        elif stdout.color_system and not stdout.no_color:
            shown.append(piece, "bold green" if effect > 0 else "bold red underline")
        else:
            shown.append(f"[{'+' if effect > 0 else '-'}{piece}]")
    return shown.append(printable("…") * (start + _EXCERPT_CHARACTERS < len(text)))


def highlights(
    folder: models.Folder,
    plot: Annotated[
        Path, typer.Option("--plot", "-o", metavar="FILE", help="The .pdf, .svg or .png to draw.")
    ],
    item: Annotated[str | None, typer.Option(help="Show this item's reviews.")] = None,
    user: Annotated[str | None, typer.Option(help="Show this user's reviews.")] = None,
    texts: Annotated[list[str] | None, typer.Option("--text", help="Or this text. Repeatable.")] = None,
    k: Annotated[int, typer.Option("-k", help="How many, from the most attended to the least.")] = 3,
    device: models.Device = "cpu",
) -> None:
    """Draw reviews with their words shaded by MAHR's two towers, as in the paper's Figures 7 and 8."""
    rr.plot_highlights(rr.load(folder, device=device), plot, item=item, user=user, texts=texts or None, k=k)
    note(f"Drew {plot}.")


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
    stars: Annotated[
        list[float] | None, typer.Option(help="Only reviews with this rating. Repeatable.")
    ] = None,
    topic: Annotated[str | None, typer.Option(help="Only reviews that speak of this topic.")] = None,
    pair: Annotated[
        bool, typer.Option("--pair", help="The best favourable and the best critical review.")
    ] = False,
    output: Output = None,
    device: models.Device = "cpu",
    as_json: AsJson = False,
) -> None:
    """List an item's most useful reviews, learned from helpful votes where there are any."""
    import polars as pl

    from reviewrec.data.ids import shown_author

    if every == (item is not None):
        raise SettingsError("Give either --item ID or --all.")
    ranking: Any = by
    table = rr.load(folder, device=device).useful(
        item, k, by=ranking, stars=stars or None, topic=topic, pair=pair
    )
    if output is None and not as_json:
        words = pl.concat_str("title", "text", separator="\n").str.replace_all(r"\s+", " ").str.strip_chars()
        short = pl.when(words.str.len_chars() > _CHARACTERS_SHOWN).then(
            words.str.head(_CHARACTERS_SHOWN) + "…"
        )
        authors = pl.Series("user", map(shown_author, table["user"]), pl.String)
        table = table.select("item", "rank", authors, "score", *["side"] * pair, text=short.otherwise(words))
    emit(table, output, as_json)
