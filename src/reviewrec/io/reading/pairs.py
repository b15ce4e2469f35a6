"""This module reads the users, or the user-item pairs, that a model is asked about."""

import os
from collections.abc import Mapping

import polars as pl

from reviewrec.data.ids import is_plain, user_keys
from reviewrec.data.reviews import Reviews
from reviewrec.errors import DataError
from reviewrec.io.reading.cells import nulls
from reviewrec.io.reading.database import Database
from reviewrec.io.reading.roles import Columns, item_ids
from reviewrec.io.reading.sources import Source, as_series, read_whole_tables, with_query
from reviewrec.io.reading.table import ColumnChoices, ReadOptions
from reviewrec.io.reading.texts import parse_text, parse_texts, without_star_titles
from reviewrec.io.reading.times import TIME, parse_times

_PAIR_COLUMNS = ["user", "item", "time", "title", "text", "given_user", "given_item"]
_MAX_FAST_PATH_ROWS = 1_000


def read_pairs(
    source: Source,
    *,
    query: str | None = None,
    columns: ColumnChoices | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    allow_truncated: bool = False,
) -> pl.DataFrame:
    """Read user-item pairs, one per input row and in order. The options are those of ``read_reviews``.

    Args:
        source: What ``read_reviews`` takes, a dict of columns, or a list of dicts or of (user, item[, time]).

    Returns:
        ``user`` and ``item`` as ``Reviews`` holds them, null if blank; ``time``, null if not given; ``title``
        and ``text``; and ``given_user`` and ``given_item`` as the caller wrote them. Such a table, passed
        in again, comes back as it is.
    """
    if isinstance(source, Reviews):
        return source.frame.select(
            "user", "item", "time", "title", "text", given_user="user", given_item="item"
        )
    if isinstance(source, pl.DataFrame) and source.columns == _PAIR_COLUMNS:
        return source
    if not columns and are_plain_pairs(source):
        users, items = (pl.Series(ids, dtype=pl.String) for ids in zip(*source, strict=True))
        blank, no_time = pl.Series([""] * len(users)), nulls("time", TIME, len(users))
        return pl.DataFrame(
            dict(zip(_PAIR_COLUMNS, (users, items, no_time, blank, blank, users, items), strict=True))
        )
    options = ReadOptions(
        ("user", "item"),
        columns=columns or {},
        day_first=day_first,
        encoding=encoding,
        allow_truncated=allow_truncated,
    )
    return _joined(
        [_pairs(found, day_first) for found in read_whole_tables(with_query(source, query), options)]
    )


def read_users(
    source: Source, *, columns: ColumnChoices | None = None, encoding: str | None = None
) -> pl.DataFrame:
    """Read ``user`` and ``given_user`` as in ``read_pairs``, from a path, a table, or a list of ids.

    A string on its own is a path, but the strings in a list are ids.
    """
    if isinstance(source, Reviews):
        source = source.ids["user"].names.drop_nulls()
    if isinstance(source, list) and 0 < len(source) <= _MAX_FAST_PATH_ROWS and all(map(is_plain, source)):
        return pl.DataFrame(dict.fromkeys(("user", "given_user"), pl.Series(source, dtype=pl.String)))
    if is_ids(source):
        source = {"user": as_series(source)}
        columns = None
    tables = read_whole_tables(
        source, ReadOptions(("user",), columns=columns or {}, encoding=encoding, is_list=True)
    )
    return _joined([pl.DataFrame({"user": user_keys(t["user"]), "given_user": t["user"]}) for t in tables])


def are_plain_pairs(source: Source) -> bool:
    """Spot a short list of clean pairs, for which the general reader would take most of the time."""
    return (
        isinstance(source, list)
        and 0 < len(source) <= _MAX_FAST_PATH_ROWS
        and all(isinstance(pair, tuple) and len(pair) == 2 and all(map(is_plain, pair)) for pair in source)
    )


def is_ids(source: Source) -> bool:
    """Tell whether the source is a numeric id or a flat collection of ids, rather than a path or a table."""
    if isinstance(source, list | tuple):
        return not (source and isinstance(source[0], os.PathLike | Database | Mapping | tuple | list))
    return isinstance(source, pl.Series | int | float | range | set) or getattr(source, "ndim", 2) < 2


def _joined(frames: list[pl.DataFrame]) -> pl.DataFrame:
    return frames[0] if len(frames) == 1 else pl.concat(frames, how="vertical_relaxed")


def _pairs(columns: Columns, day_first: bool | None) -> pl.DataFrame:
    users, items = columns["user"], columns["item"]
    return pl.DataFrame(
        {
            "user": user_keys(users),
            "item": item_ids(columns),
            "time": strict_times(columns, day_first, "for a time after every known review"),
            "title": without_star_titles(parse_texts(columns, "title")),
            "text": parse_text(columns),
            "given_user": users,
            "given_item": items,
        }
    )


def strict_times(columns: Columns, day_first: bool | None, when_blank: str) -> pl.Series:
    """Parse the time column, and refuse any unreadable value. ``when_blank`` ends the error's advice."""
    if "time" not in columns:
        return nulls("time", TIME, columns.table.frame.height)
    times, unreadable = parse_times(columns.table, columns["time"], day_first)
    if unreadable.any():  # Taking it for a blank would let the prediction read later reviews.
        raise DataError(
            f"{columns.table.cite(columns['time'], unreadable)} cannot be read as a time. "
            f"Write it like 2024-01-31, or leave it blank {when_blank}."
        )
    return times
