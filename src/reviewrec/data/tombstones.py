"""Recognise erased people and removed reviews by keyed hashes, which hold none of their data."""

import hashlib
import secrets
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Literal

import numpy as np
import polars as pl

from reviewrec.data.guests import ANONYMOUS, IS_DISTINCTIVE, IS_GUEST

Kind = Literal["person", "removed", "withdrawn"]
"""An erased person; a review that was removed for good; or one that a later export may publish again."""

TOMBSTONE_SCHEMA = pl.Schema(
    {
        "salt": pl.Binary(),  # the key of the hash
        "digest": pl.Binary(),
        "until": pl.Datetime("us"),  # when it happened
        "kind": pl.String(),
        "key": pl.Int64(),  # the review's; null for a person
    }
)
FURTHEST_ZONE = timedelta(hours=14)
"""A local time with no zone is read as UTC, so it can be this far ahead."""


def now() -> datetime:
    """Give the present time as tables hold it: in UTC, with no zone."""
    return datetime.now(UTC).replace(tzinfo=None)


def person_tombstones(names: Collection[str], until: datetime, earlier: pl.DataFrame) -> pl.DataFrame:
    """Make tombstones that cover all that was written or bought under these ids, up to a time."""
    table = pl.DataFrame({"name": sorted(names), "key": None}, {"name": pl.String, "key": pl.Int64})
    return _tombstones(table, "person", until, earlier)


def review_tombstones(rows: pl.DataFrame, kind: Kind, until: datetime, earlier: pl.DataFrame) -> pl.DataFrame:
    """Make tombstones that recognise reviews by their ids or, where there are none, by their content."""
    # A shop may make a review anonymous, above all when its author asks to be erased.
    nameless = rows.remove(IS_GUEST).with_columns(user=pl.lit(ANONYMOUS))
    rows = pl.concat([rows, nameless]).with_columns(has_id=pl.col("review_id").is_not_null())
    # Short words alone would also cover the same words from other guests, or a ratings-only review.
    tells_apart = pl.when(IS_GUEST).then(IS_DISTINCTIVE).otherwise(pl.col("text") != "")
    on_any_day = tells_apart | pl.col("time").is_null() | pl.col("stamped")
    names = [
        rows.select("key", name=_ID_NAME),
        rows.select("key", name=_dated_name(pl.col("has_id"))),
        # An export with only dates may give the day in another zone.
        *(
            rows.filter(IS_GUEST, ~_IS_DATE)
            .with_columns(pl.col("time") + shift)
            .select("key", name=_date_name(pl.col("has_id")))
            for shift in (-FURTHEST_ZONE, FURTHEST_ZONE)
        ),
        rows.filter(on_any_day).select("key", name=_undated_name(pl.col("has_id"))),
    ]
    return _tombstones(pl.concat(names).drop_nulls().unique(maintain_order=True), kind, until, earlier)


def by_erased_people(table: pl.DataFrame, tombstones: pl.DataFrame) -> np.ndarray:
    """Say which reviews or orders are an erased person's, and are not dated after the erasure."""
    mask = np.zeros(len(table), dtype=bool)
    if not len(table) or not len(tombstones) or not len(people := tombstones.filter(kind="person")):
        return mask
    rows = table.with_row_index()
    names = [rows.select("index", "time", name="user")]
    if "text" in table:
        names += [rows.select("index", "time", name="alias")]
        names += [rows.filter(IS_GUEST).filter(IS_DISTINCTIVE).select("index", "time", name=_GUEST_NAME)]
    found = _found(pl.concat(names), people).filter((pl.col("time") <= pl.col("until")).fill_null(True))
    mask[found["index"].to_numpy()] = True
    return mask


def guest_names(rows: pl.DataFrame) -> list[str]:
    """Give what stands for the authors of guests' long reviews, as their ids differ between exports."""
    return rows.filter(IS_GUEST & IS_DISTINCTIVE).select(_GUEST_NAME).to_series().to_list()


def removed_before(rows: pl.DataFrame, tombstones: pl.DataFrame) -> np.ndarray:
    """Say which rows were removed for good, or were withdrawn after the row's time ``changed``."""
    mask = np.zeros(len(rows), dtype=bool)
    if not len(rows) or not len(tombstones := tombstones.filter(pl.col("kind") != "person")):
        return mask
    rows, columns = rows.with_row_index(), ("index", "time", "changed")
    holds = (pl.col("kind") == "removed") | (pl.col("changed") < pl.col("until")).fill_null(True)
    by_id = _found(rows.select(*columns, name=_ID_NAME), tombstones)
    by_key = rows.select(*columns, "key").join(tombstones, on="key")
    sure = pl.concat(found.filter(holds).select("index", "key") for found in (by_id, by_key))
    mask[sure["index"].to_numpy()] = True

    # Two reviews with different ids are different, however alike.
    candidates = ((False, rows), (True, rows.filter(pl.col("review_id").is_null())))
    names = [
        some.select(*columns, name=name(pl.lit(has_id)))
        for name in (_dated_name, _undated_name, _date_only_name)
        for has_id, some in candidates
    ]
    existed = (pl.col("time") <= pl.col("until") + FURTHEST_ZONE).fill_null(True)
    used = set(sure["key"])  # a tombstone stands for one review, and not for its twins too
    for row, key in _found(pl.concat(names), tombstones).filter(holds, existed).select("index", "key").rows():
        if not mask[row] and key not in used:
            mask[row] = True
            used.add(key)
    return mask


def _name(*parts: pl.Expr | str) -> pl.Expr:
    """Null if any part is."""
    return pl.concat_str(*parts, separator="\n")


_ID_NAME = _name(pl.lit("review"), "review_id", "item")
_GUEST_NAME = pl.concat_str(pl.col("time").dt.epoch(), "title", "text", separator="\n", ignore_nulls=True)
_IS_DATE = pl.col("time") == pl.col("time").dt.truncate("1d")
_WORDS = _name(pl.col("rating").fill_null(np.nan), "text")


def _dated_name(has_id: pl.Expr) -> pl.Expr:
    return _name(has_id, pl.col("time").dt.date(), "item", pl.when(IS_GUEST).then(_WORDS).otherwise("user"))


def _date_name(has_id: pl.Expr) -> pl.Expr:
    return _name(pl.lit("date"), _dated_name(has_id))


def _date_only_name(has_id: pl.Expr) -> pl.Expr:
    return pl.when(_IS_DATE).then(_date_name(has_id))


def _undated_name(has_id: pl.Expr) -> pl.Expr:
    return _name(has_id, pl.when(IS_GUEST).then(pl.lit("")).otherwise("user"), "item", _WORDS)


def _tombstones(names: pl.DataFrame, kind: Kind, until: datetime, earlier: pl.DataFrame) -> pl.DataFrame:
    salt = earlier["salt"][0] if len(earlier) else secrets.token_bytes(32)
    rows = [(salt, _digest(name, salt), until, kind, key) for name, key in names.select("name", "key").rows()]
    return pl.DataFrame(rows, TOMBSTONE_SCHEMA, orient="row")


def _found(names: pl.DataFrame, tombstones: pl.DataFrame) -> pl.DataFrame:
    """The rows whose ``name`` has a tombstone, in order, joined to it."""
    distinct = names["name"].drop_nulls().unique().to_list()
    digests = (
        pl.DataFrame(
            {"name": distinct, "digest": [_digest(name, salt) for name in distinct]},
            {"name": pl.String, "digest": pl.Binary},
        ).join(tombstones, on="digest")
        for salt in tombstones["salt"].unique()
    )
    return names.join(pl.concat(digests), on="name", maintain_order="left")


def _digest(name: str, salt: bytes) -> bytes:
    return hashlib.blake2b(name.encode(), key=salt, digest_size=16).digest()
