"""Join the columns that hold a date or a person's name in parts, so that the whole can play the role."""

import re
from dataclasses import replace

import polars as pl

from reviewrec.io.reading.naming import CLEAR, REVIEW_ROLES
from reviewrec.io.reading.profiles import Profile
from reviewrec.io.reading.table import RawTable
from reviewrec.io.reading.words import meanings, plain


def with_composites(table: RawTable) -> RawTable:
    """Add ``year-month-day`` or ``full_name`` to a table that has only their parts."""
    names = table.frame.columns
    for name, parts, separator in (*_dates(names), *_full_names(names)):
        if name not in names and all(Profile(table.frame[part]).is_flat for part in parts):
            cells = pl.col(parts).cast(pl.String).str.replace(r"\.0$", "").replace("", None)
            whole = pl.concat_str(cells, separator=separator).alias(name)
            table = replace(table, frame=table.frame.with_columns(whole))
    return table


def _dates(names: list[str]) -> list[tuple[str, list[str], str]]:
    said = {name: meanings(name) - {"review", "created", "published"} for name in names}
    year, month, day = ([n for n in names if said[n] == {part}][:1] for part in ("year", "month", "day"))
    parts = year + month + day
    return [("-".join(parts), parts, "-")] if year and month and {"time"} not in said.values() else []


def _full_names(names: list[str]) -> list[tuple[str, list[str], str]]:
    known = {plain(name): name for name in names}
    pairs = [(known[n], known.get(n.replace("first", "last"))) for n in known if n.endswith("firstname")]
    if not pairs or any(REVIEW_ROLES["user"].score(name) >= CLEAR for name in names):
        return []
    return [(re.sub("(?i)first", "full", first), [first, last], " ") for first, last in pairs if last]
