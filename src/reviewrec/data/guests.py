"""Recognising reviews by unknown authors.

Their ids are made up from Polars' hashes, which change with its version, and for a short review with the
rest of the table too. So between two tables only the content counts.
"""

import numpy as np
import polars as pl

ANONYMOUS = "anonymous-"
DISTINCTIVE_LENGTH = 60
"""Two people do not write the same text of so many characters at the same time."""

IS_GUEST = pl.col("user").str.starts_with(ANONYMOUS)
IS_DISTINCTIVE = pl.col("text").str.len_chars() >= DISTINCTIVE_LENGTH
_CONTENT = ["item", "time", "rating", "title", "text"]


def seen_before(rows: pl.DataFrame, earlier: pl.DataFrame) -> np.ndarray:
    """Which rows are guests' reviews that ``earlier`` has under other ids. Each of those stands for one.

    Two guests may well give the same stars on the same day. So a short review needs a time, and the tables
    must overlap: over the period that they share, half of one's guests must be in the other.
    """
    seen = np.zeros(len(rows), dtype=bool)
    if not rows["user"].str.starts_with(ANONYMOUS).any():
        return seen
    new, old = _guests(rows, earlier["time"]), _guests(earlier, rows["time"])
    new, old = _others(new, old), _others(old, new)
    alike = new.join(old, on=[*_CONTENT, "count"], how="semi", nulls_equal=True)
    if 2 * len(alike) < min(len(new), len(old)):
        alike = alike.filter(IS_DISTINCTIVE)
    seen[alike["index"].to_numpy()] = True
    return seen


def _guests(table: pl.DataFrame, period: pl.Series) -> pl.DataFrame:
    """Those that can be recognised, and are undated or lie within a period."""
    time = pl.col("time")
    within = time.is_between(pl.lit(period.min(), period.dtype), pl.lit(period.max(), period.dtype))
    rows = table.select("user", *_CONTENT).with_row_index().filter(IS_GUEST, within | time.is_null())
    return rows.filter(IS_DISTINCTIVE | time.is_not_null())


def _others(table: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    """The rows that the other table lacks under their own id, with twins counted off."""
    rest = table.join(other, on=["user", *_CONTENT], how="anti", nulls_equal=True, maintain_order="left")
    return rest.with_columns(count=pl.int_range(pl.len()).over(_CONTENT))
