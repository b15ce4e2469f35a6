"""The ``inspect`` command summarises review files."""

from itertools import groupby
from typing import Any

from reviewrec.cli import inputs
from reviewrec.cli.output import AsJson, print_json, print_table, say

BAR_WIDTH = 30


def inspect(
    files: inputs.Files,
    query: inputs.Query = None,
    columns: inputs.Columns = None,
    items: inputs.Items = None,
    items_query: inputs.ItemsQuery = None,
    orders: inputs.Orders = None,
    orders_query: inputs.OrdersQuery = None,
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
        query=query,
        items=inputs.source(items, items_query, files),
        orders=inputs.source(orders, orders_query, files),
        day_first=day_first,
        scale=scale,
        encoding=encoding,
        allow_truncated=allow_truncated,
    )
    summary = reading.inspect(reviews)
    if as_json:
        print_json(summary)
        return
    _show_files(summary)
    _show_counts(summary)
    _show_account(summary)
    if summary["orders"]:
        _show_orders(summary["orders"])


def _show_files(summary: dict[str, Any]) -> None:
    for file in summary["files"]:
        details = filter(None, [f"{file['rows']:,} rows", file["layout"], file["encoding"]])
        say(f"{file['name']}: {', '.join(details)}")
        roles = dict.fromkeys(("user", "item", "rating", "time", "text"), "(none)") | file["columns"]
        print_table(["role", "column"], roles.items())
        if file["unused"]:
            say("")
            print_table(["unused column", "for example"], file["unused"].items())
        for remark in file["remarks"]:
            say(f"\n{remark}")
        say("")
    if summary["attributes"]:
        say(f"The items' attributes: {', '.join(summary['attributes'])}\n")
    if summary["missing"]:
        say(summary["missing"] + "\n")
    for reason in summary["skipped"]:
        say(f"Skipped: {reason}\n")


def _show_counts(summary: dict[str, Any]) -> None:
    say(
        "{reviews:,} reviews by {users:,} users of {items:,} items ({named_items:,} with a name)".format(
            **summary
        )
    )
    say("{rated:,} with a rating, {with_text:,} with text, {dated:,} with a time".format(**summary))
    if summary["dated"]:
        say(f"From {summary['first_time'][:10]} to {summary['last_time'][:10]}")
    if summary["rated"]:
        say("\nRated {rating_min:g} to {rating_max:g}, mean {rating_mean:.2f}".format(**summary))
        tallest = max(bar["count"] for bar in summary["histogram"])
        bars = [
            (_span(bar["low"], bar["high"]), bar["count"], "#" * round(BAR_WIDTH * bar["count"] / tallest))
            for bar in summary["histogram"]
        ]
        print_table(["rating", "reviews", ""], bars)
    say("")
    sizes = [(f"{size['at_least']} or more", size["users"], size["items"]) for size in summary["history"]]
    print_table(["reviews", "users", "items"], sizes)


def _span(low: float, high: float) -> str:
    return f"{low:g}" if low == high else f"{low:.4g} to {high:.4g}"


def _show_account(summary: dict[str, Any]) -> None:
    aside = summary["rows"] - summary["reviews"]
    say(f"\n{summary['rows']:,} rows: {summary['reviews']:,} kept, {aside:,} set aside")
    copies = [(summary["copies"], "copy under another item, or further review of one: counted once", "")]
    _show_tallies(summary, copies if summary["copies"] else [])


def _show_orders(account: dict[str, Any]) -> None:
    rows, kept = account["rows"], account["kept"]
    say(f"\n{rows:,} order lines: {kept:,} kept, {rows - kept:,} set aside")
    for file in account["files"]:
        say(f"{file['name']}: " + ", ".join(f"{role}={name}" for role, name in file["columns"].items()))
    _show_tallies(account, [])


def _show_tallies(account: dict[str, Any], more_notes: list[tuple[int, str, str]]) -> None:
    reasons, notes = (
        [(tally["count"], tally["reason"], _example_locations(tally, account)) for tally in account[kind]]
        for kind in ("set_aside", "notes")
    )
    for heading, rows in (("set aside", reasons), ("kept, with a note", notes + more_notes)):
        if rows:
            say("")
            print_table(["rows", heading, "for example"], rows)


def _example_locations(tally: dict[str, Any], summary: dict[str, Any]) -> str:
    units = {file["name"]: file["unit"] for file in summary["files"]}
    return "; ".join(
        (f"{name}, " if len(units) > 1 else "")
        + f"{units[name]} "
        + ", ".join(str(at["line"]) for at in places)
        for name, places in groupby(tally["examples"], key=lambda place: place["file"])
    )
