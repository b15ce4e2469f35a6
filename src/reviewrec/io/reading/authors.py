"""Reviews whose author is unknown. Each gets a person of its own."""

import secrets

import polars as pl

from reviewrec.data.guests import ANONYMOUS, IS_DISTINCTIVE
from reviewrec.io.reading.layouts import Layout

_PLACEHOLDER = (
    r"(?i)^(anon(ymous)?( user| customer| reviewer)?|anonyme?|anónimo|guest|unknown|n/?a|nan|null|none|-+|"
    r"\[deleted\]|(an? )?(verified |amazon |kindle |google |tripadvisor )?"
    r"(customer|buyer|shopper|travell?er|reviewer|user|member)|"
    r"(no-?reply|anonymous|guest|unknown|none|no-?email)@.*)$"
)
_TEXTS_PER_ITEM, _FEWEST_ITEMS = 3, 20


def is_anonymous(ids: pl.Series, layout: Layout) -> pl.Series:
    anonymous = ids.str.contains(_PLACEHOLDER).fill_null(True)
    zero = (ids == "0").fill_null(False)
    return anonymous | zero if zero.any() and not _numbered_from_zero(ids, layout) else anonymous


def _numbered_from_zero(ids: pl.Series, layout: Layout) -> bool:
    """Whether user 0 is a person like user 1, rather than every guest of a shop."""
    busiest_other = ids.filter(ids != "0").unique_counts().to_numpy().max(initial=0)
    return layout.numbered_users or bool((ids == "1").any() and (ids == "0").sum() <= 2 * busiest_other)


def shared_names(rows: pl.DataFrame) -> pl.Series:
    """The names that stand for many people, as a scraper's fault does. Nobody reviews most things thrice."""
    counts = rows["user"].drop_nulls().value_counts()
    busy = counts["user"].filter(counts["count"] >= _TEXTS_PER_ITEM * _FEWEST_ITEMS)
    if busy.is_empty():
        return busy
    own = rows.filter(pl.col("user").is_in(busy.implode()))
    texts = own.group_by("user", "item").agg(pl.col("text").hash().n_unique())
    items = texts["user"].filter(texts["text"] >= _TEXTS_PER_ITEM).value_counts()
    return items["user"].filter(items["count"] >= max(_FEWEST_ITEMS, rows["item"].n_unique() / 4))


def with_one_off_users(frame: pl.DataFrame, unique: bool = False) -> pl.DataFrame:
    """Fill each null user with an id that comes from the content, so that separate files share none.

    Rows with the same distinctive text share an id, and are then found as repeats or copies like any others.
    Other rows get the same ids whenever the same table is read, unless they are to be ``unique``.
    """
    if not frame["user"].has_nulls():
        return frame
    whole_table = pl.struct("user", "item", "rating", "time", "text").hash().bitwise_xor()
    if unique:
        whole_table = pl.lit(secrets.randbits(63))
    by_place = pl.struct(pl.int_range(pl.len()), table=whole_table, rows=pl.len()).hash()
    key = (
        pl.when(IS_DISTINCTIVE).then(pl.struct("time", "title", "text", "rating").hash()).otherwise(by_place)
    )
    return frame.with_columns(pl.col("user").fill_null(ANONYMOUS + key.cast(pl.String)))
