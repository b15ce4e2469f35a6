"""The ``inspect`` command."""

from itertools import groupby
from typing import Any

from reviewrec.cli import inputs
from reviewrec.cli.output import AsJson, print_json, print_table, say

BAR_WIDTH = 30


def inspect(
    files: inputs.Files,
    columns: inputs.Columns = None,
    items: inputs.Items = None,
    day_first: inputs.DayFirst = None,
    scale: inputs.RatingScale = None,
    encoding: inputs.Encoding = None,
    allow_truncated: inputs.AllowTruncated = False,
    as_json: AsJson = False,
) -> None:
    """Show what is read from review files, and what is set aside and why."""
    from reviewrec.io import reading

    reviews = inputs.read_files(
        files,
        columns,
        items=items,
        day_first=day_first,
        scale=scale,
        encoding=encoding,
        allow_truncated=allow_truncated,
    )
    found = reading.inspect(reviews)
    if as_json:
        print_json(found)
        return
    _show_files(found)
    _show_counts(found)
    _show_account(found)


def _show_files(found: dict[str, Any]) -> None:
    for file in found["files"]:
        details = filter(None, [f"{file['rows']:,} rows", file["layout"], file["encoding"]])
        say(f"{file['name']}: {', '.join(details)}")
        roles = dict.fromkeys(("user", "item", "rating", "time", "text"), "(none)") | file["columns"]
        print_table(["role", "column"], roles.items())
        say("")
    for reason in found["skipped"]:
        say(f"Skipped: {reason}\n")


def _show_counts(found: dict[str, Any]) -> None:
    say(
        "{reviews:,} reviews by {users:,} users of {items:,} items ({named_items:,} with a name)".format(
            **found
        )
    )
    say("{rated:,} with a rating, {with_text:,} with text, {dated:,} with a time".format(**found))
    if found["dated"]:
        say(f"From {found['first_time'][:10]} to {found['last_time'][:10]}")
    if found["rated"]:
        say("\nRated {rating_min:g} to {rating_max:g}, mean {rating_mean:.2f}".format(**found))
        tallest = max(bar["count"] for bar in found["histogram"])
        bars = [
            (_span(bar["low"], bar["high"]), bar["count"], "#" * round(BAR_WIDTH * bar["count"] / tallest))
            for bar in found["histogram"]
        ]
        print_table(["rating", "reviews", ""], bars)
    say("")
    sizes = [(f"{size['at_least']} or more", size["users"], size["items"]) for size in found["history"]]
    print_table(["reviews", "users", "items"], sizes)


def _span(low: float, high: float) -> str:
    return f"{low:g}" if low == high else f"{low:.4g} to {high:.4g}"


def _show_account(found: dict[str, Any]) -> None:
    aside = found["rows"] - found["reviews"]
    say(f"\n{found['rows']:,} rows: {found['reviews']:,} kept, {aside:,} set aside")
    notes = [(tally["count"], tally["reason"], _places(tally, found)) for tally in found["notes"]]
    if found["copies"]:
        notes.append((found["copies"], "copy under another item, or further review of one: counted once", ""))
    reasons = [(tally["count"], tally["reason"], _places(tally, found)) for tally in found["set_aside"]]
    for heading, rows in (("set aside", reasons), ("kept, with a note", notes)):
        if rows:
            say("")
            print_table(["rows", heading, "for example"], rows)


def _places(tally: dict[str, Any], found: dict[str, Any]) -> str:
    units = {file["name"]: file["unit"] for file in found["files"]}
    return "; ".join(
        (f"{name}, " if len(units) > 1 else "")
        + f"{units[name]} "
        + ", ".join(str(at["line"]) for at in places)
        for name, places in groupby(tally["examples"], key=lambda place: place["file"])
    )
