"""Keep one row for each review, where the input holds it twice or in several versions."""

from datetime import timedelta

import numpy as np
import polars as pl

from reviewrec.data.changes import with_rows
from reviewrec.data.guests import IS_GUEST
from reviewrec.io.reading.identity import HAS_OWN_TIME, NONE, STATES_A_REVIEW, compare
from reviewrec.io.reading.redating import earlier_versions
from reviewrec.io.reading.rows import mark, mark_rows

REPEAT = "repeat of another row"
REPLACED = "replaced by a newer version"
SAME_MOMENT = timedelta(minutes=1)
"""Files that were written this close together may just have been copied together, in any order."""


def with_one_version(rows: pl.DataFrame) -> pl.DataFrame:
    """Mark all rows of a review but its newest: by its file's time, then its own, then its place."""
    if len(rows) < 2:  # as in most posts
        return rows
    rows = _without_unrated_twins(_within_files(rows))
    return _across_files(rows) if rows["file"].n_unique() > 1 else rows


def _within_files(rows: pl.DataFrame) -> pl.DataFrame:
    """An export lists a review once. So only an id or an exact time makes two texts versions of one."""
    author, review_id = pl.when(~IS_GUEST).then("user"), pl.col("review_id")
    by_id = pl.when(review_id.is_not_null()).then(pl.struct(review_id, "item", author).hash())
    by_time = pl.when(HAS_OWN_TIME & ~IS_GUEST).then(pl.struct("user", "item", "time").hash())
    return _newest_of_each(_newest_of_each(rows, pl.col("key")), pl.coalesce(by_id, by_time))


def _newest_of_each(rows: pl.DataFrame, review: pl.Expr) -> pl.DataFrame:
    review = pl.when(review.is_not_null()).then(pl.struct(review.alias("review"), "file").hash())
    numbered = rows.with_row_index().select(
        "index", "key", "time", "helpful", "votes", "reason", review=review
    )
    twice = numbered.filter(STATES_A_REVIEW).drop_nulls("review").filter(pl.col("review").is_duplicated())
    if twice.is_empty():
        return rows
    is_repeat = ~pl.struct(pl.exclude("index")).is_first_distinct()
    versions = twice.remove(is_repeat).sort("time", maintain_order=True)
    rows = mark_rows(rows, REPEAT, twice.filter(is_repeat)["index"].to_numpy())
    return mark_rows(rows, REPLACED, versions.remove(pl.col("review").is_last_distinct())["index"].to_numpy())


def _without_unrated_twins(rows: pl.DataFrame) -> pl.DataFrame:
    """A review's own words would otherwise be in the history that predicts its rating."""
    if not rows["unrated"].any():
        return rows
    # Hashing a struct would copy its texts.
    review = pl.struct("user", "time", "reason", pl.col("title", "text").hash()).hash()
    rating = pl.col("rating")
    return mark(rows, REPEAT, rating.is_null() & review.is_in(review.filter(rating.is_not_null()).implode()))


def _across_files(rows: pl.DataFrame) -> pl.DataFrame:
    earlier, items, start = rows.clear(), set[str](), 0
    for length in rows["file"].rle().struct.field("len"):
        part, start = rows.slice(start, length), start + length
        own_items = set(part["item"].unique())
        if not items.isdisjoint(own_items) and (both := compare(part, earlier)):
            part, earlier = (
                _without_redated(part, earlier, both.rows, both.partners),
                _without_redated(earlier, part, both.partners, both.rows),
            )
            same_status = part["reason"].gather(both.rows).eq_missing(earlier["reason"].gather(both.partners))
            same = ~both.differs & same_status.to_numpy()
            their_file = earlier["written"].gather(both.partners)
            later_by = (both.merged["written"] - their_file).fill_null(timedelta(0))
            by_date = (both.merged["time"] < both.old["time"]).fill_null(False) & (later_by <= SAME_MOMENT)
            older = ~same & (by_date | (later_by < -SAME_MOMENT)).to_numpy()
            if (confirmed := same & (later_by > timedelta(0)).to_numpy()).any():
                written = earlier.select("written")
                earlier = earlier.with_columns(
                    with_rows(written, both.partners[confirmed], both.merged.filter(confirmed))
                )
            newer = np.flatnonzero(~same & ~older)
            part = with_rows(part, both.rows[newer], both.merged[newer])
            part = mark_rows(mark_rows(part, REPEAT, both.rows[same]), REPLACED, both.rows[older])
            earlier = mark_rows(earlier, REPLACED, both.partners[newer])
        earlier = earlier.vstack(part)
        items |= own_items
    return earlier


def _without_redated(
    rows: pl.DataFrame, other: pl.DataFrame, ours: np.ndarray, theirs: np.ndarray
) -> pl.DataFrame:
    """Mark the rows that the other table holds under a later date. ``ours`` and ``theirs`` are linked."""
    partners = np.full(len(other), NONE)
    partners[theirs] = ours
    replaced = earlier_versions(other, partners, rows)
    return mark_rows(rows, REPLACED, replaced[replaced != NONE])
