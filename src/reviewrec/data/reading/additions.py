"""Reading reviews that are to join known ones."""

from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.codes import UNKNOWN, pair_keys
from reviewrec.data.erasures import covered, now
from reviewrec.data.guests import seen_before
from reviewrec.data.reading.account import Account, TableRead
from reviewrec.data.reading.reviews import REPEAT, Parsed, mark, parse_source, sort_out
from reviewrec.data.reading.rows import NOTES
from reviewrec.data.reading.sources import Source
from reviewrec.data.reading.table import Request, numbered
from reviewrec.data.reviews import SIDES, Reviews
from reviewrec.errors import DataError

KNOWN = "already known"
ERASED = "by a person who was erased"
FUTURE = "dated in the future"
_FURTHEST_ZONE = timedelta(hours=14)  # a local time with no zone is read as UTC
_CONTENT = ["user", "item", "title", "text"]


def propose(
    source: Source,
    known: Reviews,
    *,
    columns: Mapping[str, str | None] | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    allow_truncated: bool = False,
) -> Parsed:
    """Read rows on the known rating scale. The options are those of ``read_reviews``."""
    if isinstance(source, Reviews):
        found = _as_parsed(source).checked(known.scale)
    else:
        request = Request(
            ("user", "item", "rating"),
            columns=columns or {},
            day_first=day_first,
            encoding=encoding,
            allow_truncated=allow_truncated,
            # Among a few rows, nothing else tells user 0 from a guest.
            numbered_users=bool(known.ids["user"].lookup(pl.Series(["0"]))[0] != UNKNOWN),
        )
        found = parse_source(source, request, known.scale)
    return found._replace(rows=mark(found.rows, FUTURE, pl.col("time") > now() + _FURTHEST_ZONE))


class Admitted(NamedTuple):
    """The reviews that are new, which may be none; what became of the rows; and which rows those are."""

    new: Reviews
    account: Account
    taken: np.ndarray


def admit(found: Parsed, known: Reviews, posted: bool = False) -> Admitted:
    """Set aside the rows that are known already, and those of erased people.

    Rows that are ``posted`` were written just now if they have no time, and are taken whole or not at all.
    Other input is refused only if every row is faulty.
    """
    rows = found.rows
    dated = rows.with_columns(pl.col("time").fill_null(now())) if posted and len(known.erased) else rows
    for reason, applies in ((ERASED, covered(dated, known.erased)), (KNOWN, repeats(rows, known))):
        if applies.any():
            rows = mark(rows, reason, pl.lit(pl.Series(applies)))
    new, account = sort_out(found._replace(rows=rows), known.scale)
    harmless = (KNOWN, REPEAT) if posted else (KNOWN, REPEAT, ERASED)
    faults = [aside for aside in account.set_aside if aside.reason not in harmless]
    if faults and (posted or sum(fault.count for fault in faults) == account.rows):
        unit, (low, high) = account.files[0].unit, known.scale
        causes = (f"{f.count:,} × {f.reason} (first: {unit} {f.examples[0].line})" for f in faults)
        raise DataError(
            f"Nothing was added: {'; '.join(causes)}. A review needs an item, a rating from {low:g} to "
            f"{high:g} or a text, and a time that has passed and follows any erasure of its author."
        )
    return Admitted(new, account, rows["reason"].is_null().to_numpy())


def repeats(rows: pl.DataFrame, known: Reviews, guests: bool = True) -> np.ndarray:
    """Which rows are known reviews again. A rating or a time that is missing matches any.

    ``guests`` also looks for unknown authors' reviews under other ids.
    """
    users, items = (known.ids[side].lookup(rows[side]) for side in SIDES)
    wanted = pair_keys(users, items)[(users != UNKNOWN) & (items != UNKNOWN)]
    mask = np.zeros(len(rows), dtype=bool)
    earlier = np.flatnonzero(np.isin(pair_keys(known.ids["user"].codes, known.ids["item"].codes), wanted))
    if len(earlier):
        both = (
            rows.select(*_CONTENT, "rating", "time").with_row_index().join(known.frame[earlier], on=_CONTENT)
        )
        same_rating = pl.col("rating").is_null() | pl.col("rating").eq_missing(pl.col("rating_right"))
        same_time = (pl.col("time") == pl.col("time_right")).fill_null(True)
        mask[both.filter(same_rating & same_time)["index"].to_numpy()] = True
    return mask | seen_before(rows, known.frame) if guests else mask


def _as_parsed(reviews: Reviews) -> Parsed:
    """Clean reviews are not cleaned again: that could decode their text twice."""
    rows = reviews.frame.join(reviews.item_names, on="item", how="left", maintain_order="left").with_columns(
        **dict.fromkeys(NOTES, False) | {"unrated": pl.col("rating").is_null()},
        reason=pl.lit(None, pl.String),
        line=numbered(len(reviews)),
        file=0,
    )
    return Parsed(rows, [TableRead("the table", len(rows), {}, "row", None, None)], [])
