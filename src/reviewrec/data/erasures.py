"""The list of erased people, which recognises them without holding their ids."""

import hashlib
import secrets
from datetime import UTC, datetime

import numpy as np
import polars as pl

from reviewrec.data.guests import IS_DISTINCTIVE, IS_GUEST

ERASURE_SCHEMA = pl.Schema({"key": pl.Binary(), "digest": pl.Binary(), "until": pl.Datetime("us")})
"""A keyed hash of a user's id, and the time up to which all that they wrote or bought is erased."""


def now() -> datetime:
    """The time as tables hold it: in UTC, with no zone."""
    return datetime.now(UTC).replace(tzinfo=None)


def erasure_of(user: str, erased: pl.DataFrame, *tables: pl.DataFrame) -> pl.DataFrame:
    """New entries for the list ``erased``, which cover all of the user's rows in these tables."""
    key = erased["key"][0] if len(erased) else secrets.token_bytes(32)
    own = [table.filter(table["user"] == user) for table in tables]
    until = max([now(), *(time for rows in own for time in rows["time"].drop_nulls().top_k(1))])
    names = {user, *(name for rows in own for name in _names(rows)["user"])}
    return pl.DataFrame([(key, _digest(name, key), until) for name in names], ERASURE_SCHEMA, orient="row")


def covered(table: pl.DataFrame, erased: pl.DataFrame) -> np.ndarray:
    """Which rows are an erased user's, other than those dated after the erasure."""
    mask = np.zeros(len(table), dtype=bool)
    for key in set(erased["key"]) if len(table) else ():
        names = _names(table)
        users = names["user"].unique()
        digests = pl.Series([_digest(user, key) for user in users.to_list()], dtype=pl.Binary)
        found = pl.DataFrame({"user": users, "digest": digests}).join(erased, on="digest")
        if len(found):
            rows = names.join(found, on="user").filter((pl.col("time") <= pl.col("until")).fill_null(True))
            mask[rows["index"].to_numpy()] = True
    return mask


def _names(table: pl.DataFrame) -> pl.DataFrame:
    """Each row under its user's id, and a guest's distinctive review also under its own time and words."""
    table = table.with_row_index().filter(pl.col("user").is_not_null())
    names = [table.select("index", "user", "time")]
    if "text" in table:
        content = pl.concat_str(pl.col("time").dt.epoch(), "title", "text", separator="\n", ignore_nulls=True)
        names.append(
            table.filter(IS_GUEST).filter(IS_DISTINCTIVE).select("index", content.alias("user"), "time")
        )
    return pl.concat(names)


def _digest(user: str, key: bytes) -> bytes:
    return hashlib.blake2b(user.encode(), key=key, digest_size=16).digest()
