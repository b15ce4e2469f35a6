"""The list of erased people, which recognises them without holding their ids."""

import hashlib
import secrets
from datetime import UTC, datetime

import numpy as np
import polars as pl

ERASURE_SCHEMA = pl.Schema({"key": pl.Binary(), "digest": pl.Binary(), "until": pl.Datetime("us")})
"""A keyed hash of a user's id, and the time up to which all that they wrote or bought is erased."""


def now() -> datetime:
    """The time as tables hold it: in UTC, with no zone."""
    return datetime.now(UTC).replace(tzinfo=None)


def erasure_of(user: str, erased: pl.DataFrame, *tables: pl.DataFrame) -> pl.DataFrame:
    """A new entry for the list ``erased``, which covers all of the user's rows in these tables."""
    key = erased["key"][0] if len(erased) else secrets.token_bytes(32)
    times = (table["time"].filter(table["user"] == user).drop_nulls() for table in tables)
    until = max([now(), *(time for column in times for time in column.top_k(1))])
    return pl.DataFrame([(key, _digest(user, key), until)], ERASURE_SCHEMA, orient="row")


def covered(table: pl.DataFrame, erased: pl.DataFrame) -> np.ndarray:
    """Which rows are an erased user's, other than those dated after the erasure."""
    mask = np.zeros(len(table), dtype=bool)
    for key in set(erased["key"]) if len(table) else ():
        users = table["user"].unique()
        digests = pl.Series([_digest(user, key) for user in users.to_list()], dtype=pl.Binary)
        found = pl.DataFrame({"user": users, "digest": digests}).join(erased, on="digest")
        if len(found):
            limits = found.group_by("user").agg(pl.col("until").max())
            rows = table.select("user", "time").join(limits, on="user", how="left", maintain_order="left")
            mask |= (rows["time"] <= rows["until"]).fill_null(rows["until"].is_not_null()).to_numpy()
    return mask


def _digest(user: str, key: bytes) -> bytes:
    return hashlib.blake2b(user.encode(), key=key, digest_size=16).digest()
