"""Reviews whose author is unknown. Each gets a person of its own."""

import hashlib
from itertools import chain

import polars as pl

from reviewrec.data.reading.layouts import Layout

_PLACEHOLDER = (
    r"(?i)^(anon(ymous)?( user| customer| reviewer)?|anonyme?|anónimo|guest|unknown|n/?a|nan|null|none|-+|"
    r"\[deleted\]|(an? )?(verified |amazon |kindle |google |tripadvisor )?"
    r"(customer|buyer|shopper|travell?er|reviewer|user|member)|"
    r"(no-?reply|anonymous|guest|unknown|none|no-?email)@.*)$"
)
DISTINCTIVE_LENGTH = 60
ANONYMOUS = "anonymous-"


def is_anonymous(ids: pl.Series, layout: Layout) -> pl.Series:
    anonymous = ids.str.contains(_PLACEHOLDER).fill_null(True)
    zero = (ids == "0").fill_null(False)
    return anonymous | zero if zero.any() and not _numbered_from_zero(ids, layout) else anonymous


def _numbered_from_zero(ids: pl.Series, layout: Layout) -> bool:
    """Whether user 0 is a person like user 1, rather than every guest of a shop."""
    busiest_other = ids.filter(ids != "0").unique_counts().to_numpy().max(initial=0)
    return layout.numbered_users or bool((ids == "1").any() and (ids == "0").sum() <= 2 * busiest_other)


def with_one_off_users(frame: pl.DataFrame) -> pl.DataFrame:
    """Fill each null user with an id from the row's content, so that the next export gives the same one.

    Two people do not write the same long text at the same time, so such rows share an id, and are then
    found as repeats or copies like any others. Short ones that are alike are counted off. If they have no
    time either, only the whole table tells them from another table's.
    """
    if not frame["user"].has_nulls():
        return frame
    unknown = frame["user"].is_null().arg_true()
    rows = frame[unknown]
    millionths = (pl.col("rating") * 1e6).round().cast(pl.Int64, strict=False)
    content = _digests(rows.select(pl.col("time").dt.epoch(), millionths, "title", "text"))
    table = _digest("".join(column.str.join().item() for column in (content, frame["user"], frame["item"])))
    short = pl.when(pl.col("text").str.len_chars() < DISTINCTIVE_LENGTH)
    keys = rows.with_columns(content=content).select(
        "content",
        short.then("item"),
        count=short.then(pl.int_range(pl.len()).over("item", "content")),
        table=short.then(pl.when(pl.col("time").is_null()).then(pl.lit(table))),
    )
    return frame.with_columns(frame["user"].clone().scatter(unknown, ANONYMOUS + _digests(keys)))


def _digests(rows: pl.DataFrame) -> pl.Series:
    """These ids are saved, and Polars' own hashes change between its versions."""
    line = pl.concat_str(pl.all().cast(pl.String).fill_null(""), separator="\x1f")
    lines = (part.select(line).to_series().to_list() for part in rows.iter_slices())
    return pl.Series(list(map(_digest, chain.from_iterable(lines))), dtype=pl.String)


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=10).hexdigest()
