"""This module computes the summary statistics that ``inspect`` shows."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from reviewrec.data.account import Account
from reviewrec.data.reviews import HAS_TEXT, SIDES
from reviewrec.io.reading.reviews import read_reviews
from reviewrec.io.reading.sources import Source

HISTORY_SIZES = (2, 5, 20)
MOST_BARS = 21


def inspect(source: Source, **options: Any) -> dict[str, Any]:
    """Summarise what ``read_reviews(source, **options)`` finds and sets aside, as plain JSON values."""
    reviews = read_reviews(source, **options)
    account = reviews.account or Account([], [], [], [])
    ratings, times = reviews.frame["rating"].drop_nulls(), reviews.frame["time"]
    is_copy = reviews.copies.is_copy
    counts = {side: np.bincount(reviews.ids[side].codes[~is_copy]) for side in SIDES}
    return {
        "reviews": len(reviews),
        "users": len(reviews.ids["user"]),
        "items": len(reviews.ids["item"]),
        "rating_min": ratings.min(),
        "rating_max": ratings.max(),
        "rating_mean": ratings.mean(),
        "first_time": _iso(times.min()),
        "last_time": _iso(times.max()),
        "columns": {role: name for file in reversed(account.files) for role, name in file.columns.items()},
        "missing": account.missing,
        "rows": account.rows or len(reviews),
        "rated": len(ratings),
        "dated": times.count(),
        "with_text": reviews.frame.select(HAS_TEXT.sum()).item(),
        "copies": int(is_copy.sum()),
        "named_items": int(reviews.item_names["item"].is_in(reviews.ids["item"].names.implode()).sum()),
        "histogram": _histogram(ratings),
        "history": [
            {"at_least": size} | {f"{side}s": int((counts[side] >= size).sum()) for side in SIDES}
            for size in HISTORY_SIZES
        ],
        "attributes": reviews.attributes.columns[1:],
        **{name: value for name, value in asdict(account).items() if name not in ("updated", "removed")},
        "orders": account.orders
        and asdict(account.orders) | {"rows": account.orders.rows, "kept": account.orders.kept},
    }


def _iso(time: object) -> str | None:
    return time.isoformat() + "Z" if isinstance(time, datetime) else None


def _histogram(ratings: pl.Series) -> list[dict[str, Any]]:
    """Make a bar for each rating, or ten equal ranges where there are many."""
    lows, counts = np.unique(ratings.to_numpy(), return_counts=True)
    highs = lows
    if len(lows) > MOST_BARS:
        counts, edges = np.histogram(ratings.to_numpy(), bins=10)
        lows, highs = edges[:-1], edges[1:]
    return pl.DataFrame({"low": lows, "high": highs, "count": counts}).to_dicts()
