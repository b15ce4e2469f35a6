"""Reading reviews."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from reviewrec.data.guests import seen_before
from reviewrec.data.reading.account import Account, TableRead, tally
from reviewrec.data.reading.cached import cached_reviews
from reviewrec.data.reading.catalogue import item_names, read_catalogue
from reviewrec.data.reading.orders import check_same_catalogue, read_orders
from reviewrec.data.reading.roles import Columns
from reviewrec.data.reading.rows import NOTES, STRAY, parse_rows
from reviewrec.data.reading.sources import Source, read_tables
from reviewrec.data.reading.strays import plausible_range
from reviewrec.data.reading.table import Request
from reviewrec.data.reviews import SCHEMA, Reviews, Scale, united
from reviewrec.errors import DataError, SettingsError

REPEAT = "repeat of another row"


class Parsed(NamedTuple):
    """Every row that was read, as ``parse_rows`` gives them and with its ``file``."""

    rows: pl.DataFrame
    files: list[TableRead]
    skipped: list[str]

    def checked(self, scale: tuple[float, float] | None) -> "Parsed":
        """With stray ratings and repeats marked."""
        return self._replace(rows=_mark_repeats(_mark_strays(self.rows, scale)))


def read_reviews(
    source: Source,
    *,
    columns: Mapping[str, str | None] | None = None,
    items: Source | None = None,
    orders: Source | None = None,
    day_first: bool | None = None,
    scale: tuple[float, float] | None = None,
    encoding: str | None = None,
    allow_truncated: bool = False,
) -> Reviews:
    """Read and clean reviews. The result's ``account`` says what became of every row.

    Args:
        source: A path, a list of paths, or a pandas, Polars or Arrow table. ``Reviews`` pass through.
        columns: The column for a role, as in ``{"user": "buyer"}``. ``None`` switches a role off.
        items: A catalogue with item ids and names.
        orders: Purchases, with user, item and optionally time. They inform recommendations.
        day_first: Whether 01/02/2024 is in February. Needed only where a file fits both readings.
        scale: The lowest and the highest rating. By default they are found from the ratings.
        encoding: Of text files. By default it is detected.
        allow_truncated: Read a file that ends in the middle of a record, up to that record.

    Raises:
        DataError: The input cannot be read, is ambiguous, or holds no review.
    """
    if scale is not None and not (len(scale) == 2 and scale[0] < scale[1]):
        raise SettingsError(f"The scale {scale} must be the lowest rating and then the highest, as in 1 5.")
    if isinstance(source, Reviews):
        return _with_orders(_with_choices(source, scale, items, encoding), orders, day_first, encoding)
    request = Request(
        ("user", "item", "rating"),
        columns=columns or {},
        day_first=day_first,
        encoding=encoding,
        allow_truncated=allow_truncated,
    )

    def read() -> Reviews:
        reviews, account = sort_out(parse_source(source, request, scale), scale)
        if not len(reviews):
            raise _no_reviews(account)
        return reviews

    reviews = cached_reviews(source, (columns, day_first, scale, encoding, allow_truncated), read)
    return _with_orders(_with_choices(reviews, None, items, encoding), orders, day_first, encoding)


def parse_source(source: Source, request: Request, scale: tuple[float, float] | None) -> Parsed:
    files: list[TableRead] = []
    skipped: list[str] = []
    parts: list[pl.DataFrame] = []
    for found in read_tables(source, request, skipped):
        part = parse_rows(found, request.day_first, five_stars=found.layout.five_stars and scale is None)
        rejected = (
            lines.to_frame("line").with_columns(reason=pl.lit(reason))
            for reason, lines in found.table.rejected.items()
        )
        part = pl.concat([part, *rejected], how="diagonal", rechunk=False)
        if parts and part["anonymous"].any():
            earlier = pl.concat(parts, rechunk=False).filter(pl.col("reason").is_null())
            part = mark(part, REPEAT, pl.lit(pl.Series(seen_before(part, earlier))))
        parts.append(part.with_columns(file=len(files)))
        files.append(_describe(found, part.height))
    del found
    return Parsed(pl.concat(parts, rechunk=False), files, skipped).checked(scale)


def sort_out(found: Parsed, scale: tuple[float, float] | None) -> tuple[Reviews, Account]:
    """The rows with no reason against them, which may be none, and the account of all."""
    rows, files, skipped = found
    kept, aside = rows.filter(pl.col("reason").is_null()), rows.drop_nulls("reason")
    account = Account(
        files,
        [
            tally(str(reason), group, files)
            for (reason,), group in aside.group_by("reason", maintain_order=True)
        ],
        [
            tally(note, kept.select("file", "line").filter(kept[flag]), files)
            for flag, note in NOTES.items()
            if kept[flag].any()
        ],
        skipped,
    )
    clean = Reviews.from_clean(kept.select(*SCHEMA), Scale(*map(float, scale)) if scale else None)
    names = item_names(kept)
    return Reviews(clean.frame, clean.scale, names, account), account


def _with_choices(
    reviews: Reviews, scale: tuple[float, float] | None, items: Source | None, encoding: str | None
) -> Reviews:
    """Reviews that were read before, on another scale or with another catalogue."""
    if scale is not None:
        if not reviews.frame["rating"].is_between(*scale).all():
            raise SettingsError(f"The scale {scale} leaves out ratings that are known already. Widen it.")
        reviews = replace(reviews, scale=Scale(*map(float, scale)))
    if items is not None:
        listed = read_catalogue(items, reviews.frame["item"].unique(), encoding)
        reviews = replace(reviews, item_names=item_names(listed, reviews.item_names))
    return reviews


def _with_orders(
    reviews: Reviews, source: Source | None, day_first: bool | None, encoding: str | None
) -> Reviews:
    if source is None:
        return reviews
    orders = read_orders(source, reviews, day_first=day_first, encoding=encoding)
    check_same_catalogue(orders, reviews)
    return replace(reviews, orders=united(reviews.orders, orders))


def _describe(columns: Columns, rows: int) -> TableRead:
    table, roles = columns.table, {role: names[0] for role, names in columns.names.items()}
    return TableRead(table.name, rows, roles, table.unit, columns.layout.name or None, table.encoding)


def mark(rows: pl.DataFrame, reason: str, applies: pl.Expr) -> pl.DataFrame:
    return rows.with_columns(pl.col("reason").fill_null(pl.when(applies).then(pl.lit(reason))))


def _mark_strays(rows: pl.DataFrame, scale: tuple[float, float] | None) -> pl.DataFrame:
    low, high = scale or plausible_range(rows["rating"].filter(rows["reason"].is_null()))
    return mark(rows, STRAY, ~pl.col("rating").is_between(low, high))


def _mark_repeats(rows: pl.DataFrame) -> pl.DataFrame:
    """The same review again under the same item, or again with its rating missing under any item.

    The second kind would otherwise put a review's own words into the history that predicts its rating.
    """
    rating, review = pl.col("rating"), pl.col("review")
    # Hashing a struct would copy its texts.
    words = pl.col("title", "text").hash()
    rows = rows.with_columns(review=pl.struct("user", "time", "reason", words).hash())
    rows = mark(rows, REPEAT, ~pl.struct(review, "item", rating).is_first_distinct())
    if not rows["unrated"].any():
        return rows
    rated = review.filter(rating.is_not_null()).implode()
    return mark(rows, REPEAT, rating.is_null() & review.is_in(rated))


def _no_reviews(account: Account) -> DataError:
    names = ", ".join(file.name for file in account.files)
    if not account.rows:
        return DataError(f"There are no reviews in {names}: it has no rows of data. Export it again.")
    reasons = "; ".join(f"{aside.reason}: {aside.count:,}" for aside in account.set_aside)
    return DataError(
        f"There are no reviews in {names}: every row was set aside ({reasons}). "
        "Choose other columns with --column ROLE=NAME, or give the rating scale with --scale."
    )
