"""This module parses ratings and counts of votes, as people spell them."""

import polars as pl

from reviewrec.io.reading.cells import as_text, nulls, on_distinct
from reviewrec.io.reading.roles import Columns

_NUMBER = r"[-+]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:e[-+]?[0-9]+)?"
_STARS = r"(?:stars?|sterne?n?|étoiles?|estrellas?|stelle|points?|%|[★⭐*]\x{fe0f}?)"
_RATING = (
    rf"^(?:rat(?:ed|ing):?\s*)?(?<value>{_NUMBER})[\s-]*{_STARS}?"
    rf"\s*(?:(?:/|out of|of|von|sur|de|su)\s*(?<top>{_NUMBER})\s*{_STARS}?)?$"
)
_WORDS = {"one": "1", "two": "2", "three": "3", "four": "4", "five": "5", "true": "1", "false": "0", "−": "-"}


def parse_ratings(column: pl.Series, highest: float | None = None) -> pl.Series:
    """Parse ratings, giving null for a blank and NaN for what cannot be read.

    ``highest`` is the top of the scale, if it is known.
    """
    if column.dtype.is_integer() or column.dtype == pl.Float64:
        return column.cast(pl.Float64).fill_nan(None)
    parts = on_distinct(column, _rating_parts).struct.unnest()
    value = pl.col("value")
    among_stars = pl.col("yes_or_no") & ((value.max() if highest is None else pl.lit(highest)) > 1)
    parts = parts.with_columns(value=pl.when(among_stars).then(float("nan")).otherwise(value))
    tops = parts["top"].drop_nulls()
    if tops.n_unique() < 2:
        return parts["value"]
    # Among ratings out of 5, "8/10" is 4.
    return (parts["value"] * tops.mode().min() / parts["top"]).fill_null(parts["value"])


def _rating_parts(cells: pl.Series) -> pl.Series:
    text = as_text(cells.str.replace(r"\s*½", ".5")).str.replace_many(_WORDS)
    cell = pl.col(text.name)
    parts = cell.str.extract_groups(_RATING).struct
    value, top = (
        parts.field(part).str.replace(",", ".").cast(pl.Float64, strict=False) for part in ("value", "top")
    )
    drawn = pl.when(cell.str.contains(r"^[★⭐][★⭐☆\x{fe0f}\s]*$")).then(cell.str.count_matches("[★⭐]"))
    value = pl.when(cell.is_not_null()).then(pl.coalesce(value, drawn, float("nan")))
    yes_or_no = as_text(cells).is_in(["true", "false"])
    return text.to_frame().select(pl.struct(value=value, top=top, yes_or_no=yes_or_no)).to_series()


def parse_votes(columns: Columns) -> tuple[pl.Series, pl.Series]:
    """Parse each review's helpful votes and total votes."""
    given = columns["helpful"]
    if isinstance(given.dtype, pl.List | pl.Array):
        given = given.cast(pl.List(pl.String)).list.join(", ").str.replace(r"^.*$", "[${0}]")
    helpful, votes = _counts(given), _counts(columns["votes"])
    if given.dtype == pl.String and helpful.null_count() > given.null_count():
        pair = given.str.extract_groups(
            r"^\W*([0-9]+)(?:,? +|,|\s*/\s*| (?:out )?of )([0-9]+)\b"
        ).struct.unnest()
        first, second = (part.cast(pl.Int32, strict=False) for part in pair)
        helpful, votes = helpful.fill_null(first), votes.fill_null(second.set(helpful.is_not_null(), None))
    if columns.layout.omits_no_votes:
        helpful = helpful.fill_null(0)
    if "unhelpful" in columns:
        votes = votes.fill_null(helpful + _counts(columns["unhelpful"]))
    return helpful, votes


def _counts(column: pl.Series) -> pl.Series:
    if column.null_count() == len(column):
        return nulls(column.name, pl.Int32, len(column))
    if not column.dtype.is_numeric():
        column = on_distinct(column, _spelled_counts)
    counts = column.cast(pl.Int32, strict=False)
    return counts.set((counts < 0).fill_null(False), None)


def _spelled_counts(cells: pl.Series) -> pl.Series:
    # A count is whole, so 1.200 is more than a thousand.
    text = as_text(cells).str.replace(r"[.,]0{1,2}$", "")
    grouped = text.str.extract(r"^[0-9]{1,3}([,.' ][0-9]{3})+$", 0).str.replace_all("[^0-9]", "")
    return grouped.fill_null(text).cast(pl.Float64, strict=False)
