"""A fingerprint is a short hash of a table's exact contents."""

import hashlib

import polars as pl

from reviewrec.data import memory_mapping
from reviewrec.data.reviews import CONTENT_SCHEMA, Reviews


def fingerprint(reviews: Reviews) -> str:
    """Return the start of a SHA-256 over the rows in order.

    Polars' own hashes change between its versions.
    """
    digest = hashlib.sha256()
    for part in reviews.frame.select(*CONTENT_SCHEMA).iter_slices(20_000):
        digest.update(part.with_columns(pl.col("time").dt.epoch()).write_csv(include_header=False).encode())
    memory_mapping.release()
    return digest.hexdigest()[:16]
