"""Tell whether an export that lacks a review would have held it, had the review stayed as it was.

An export may be of some products, of a period, of each product's latest reviews, or of some ratings. So it
must start before the review, and hold nearly all the known reviews of its own products and period: of them
all, and of those with the same item, the same rating and the same week. In doubt the answer is no, as a lost
review is worse than a doubled one.
"""

import numpy as np
import polars as pl

_LEAST_SHARE, _LEAST_HELD = 0.98, 3


def covers(new: pl.DataFrame, old: pl.DataFrame, is_held: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Answer for some old ``rows``, which the new table lacks. ``is_held`` marks those that it has."""
    time, held, (first, last) = pl.col("time"), pl.col("held"), _period(new)
    table = old.select("item", "rating", "time", week=time.dt.truncate("1w")).with_columns(held=is_held)
    in_reach = pl.col("item").is_in(new["item"].unique().implode()) & time.is_between(first, last).fill_null(
        True
    )
    others = table.with_row_index().filter(in_reach, ~pl.col("index").is_in(pl.Series(rows).implode()))
    if others["held"].sum() < max(_LEAST_HELD, _LEAST_SHARE * len(others)):
        return np.zeros(len(rows), dtype=bool)
    # The first day may be cut anywhere.
    answer = (time.dt.date() > first.dt.date()) & (time <= last)
    asked = table[rows].with_columns(covered=answer.fill_null(True))
    for name in ("item", "rating", "week"):
        shares = others.group_by(name).agg(share=held.mean())
        asked = asked.join(shares, on=name, how="left", nulls_equal=True, maintain_order="left")
        asked = asked.with_columns(pl.col("covered") & (pl.col("share").fill_null(1) >= _LEAST_SHARE)).drop(
            "share"
        )
    return asked["covered"].to_numpy()


def _period(table: pl.DataFrame) -> tuple[pl.Expr, pl.Expr]:
    times = table["time"]
    return pl.lit(times.min(), times.dtype), pl.lit(times.max(), times.dtype)
