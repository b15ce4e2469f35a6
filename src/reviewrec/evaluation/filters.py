"""These filters drop rare users and items, as the papers do."""

import numpy as np
import polars as pl

from reviewrec.data.reviews import SIDES, Reviews


def k_core(reviews: Reviews, k: int) -> Reviews:
    """Keep the k-core, in which each user and item has ``k`` or more ratings, not counting repeats."""
    rated = ~np.isnan(reviews.ratings) & ~reviews.copies.is_repeat
    rows = np.arange(len(reviews))
    while True:
        keep = np.ones(len(rows), dtype=bool)
        for side in SIDES:
            codes = reviews.ids[side].codes[rows]
            keep &= np.bincount(codes, weights=rated[rows])[codes] >= k
        if keep.all():
            return reviews.take(rows)
        rows = rows[keep]


def filter_by_active_days(reviews: Reviews, days: int) -> Reviews:
    """Drop users and items with reviews on fewer days. One pass: repeated, it would leave almost nothing."""
    active = pl.col("time").dt.date().drop_nulls().n_unique()
    keep = reviews.frame.select(pl.all_horizontal(active.over(side) >= days for side in SIDES))
    return reviews.take(np.flatnonzero(keep.to_series().to_numpy()))
