"""Read reviews from files and tables."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import polars as pl

from reviewrec.data.account import Account, TableRead, tally
from reviewrec.data.reviews import HAS_TEXT, SCHEMA, WRITTEN_SCHEMA, Reviews, Scale, united
from reviewrec.data.tombstones import now
from reviewrec.errors import DataError, SettingsError
from reviewrec.io.reading.catalogue import item_names, read_catalogue
from reviewrec.io.reading.orders import check_same_catalogue, read_orders
from reviewrec.io.reading.review_cache import cached_reviews
from reviewrec.io.reading.roles import Columns
from reviewrec.io.reading.rows import EMPTY, NOTES, STRAY, WITHDRAWN, mark, parse_rows
from reviewrec.io.reading.scales import plausible_range, usual_scale, zero_means_unrated
from reviewrec.io.reading.sources import Source, paths_in, read_tables
from reviewrec.io.reading.table import ReadOptions
from reviewrec.io.reading.versions import with_one_version


class ParsedRows(NamedTuple):
    """These are all the rows that were read, each with its ``file`` and when that was ``written``.

    ``written`` is when the newest of the files was last changed. A table in memory has no such time.
    """

    rows: pl.DataFrame
    files: list[TableRead]
    skipped: list[str]
    written: datetime | None

    def checked(self, scale: tuple[float, float] | None, zero_is_none: bool = False) -> "ParsedRows":
        """Mark stray ratings, repeats and older versions."""
        return self._replace(rows=with_one_version(_on_scale(self.rows, scale, zero_is_none)))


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
        items: A catalogue with item ids, names and attributes.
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
    request = ReadOptions(
        (),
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


def parse_source(source: Source, request: ReadOptions, scale: tuple[float, float] | None) -> ParsedRows:
    """Parse every table of a source, and mark the rows to set aside."""
    files: list[TableRead] = []
    skipped: list[str] = []
    parts: list[pl.DataFrame] = []
    for found, written in _tables(source, request, skipped):
        part = parse_rows(found, request, scale)
        rejected = (
            lines.to_frame("line").with_columns(reason=pl.lit(reason))
            for reason, lines in found.table.rejected.items()
        )
        part = pl.concat([part, *rejected], how="diagonal", rechunk=False)
        parts.append(part.with_columns(file=len(files), written=pl.lit(written, SCHEMA["changed"])))
        files.append(_describe(found, part.height))
    del found
    rows = pl.concat(parts, rechunk=False)
    parsed = ParsedRows(rows, files, skipped, rows.select(pl.col("written").max()).item())
    return parsed.checked(scale, zero_is_none=not request.posted)


def _tables(
    source: Source, request: ReadOptions, skipped: list[str]
) -> Iterator[tuple[Columns, datetime | None]]:
    """Give each table with the time at which its file was last changed."""
    if not (paths := paths_in(source)):
        yield from ((found, None) for found in read_tables(source, request, skipped))
    for path in paths:
        for found in read_tables(path, request, skipped):
            yield found, min(datetime.fromtimestamp(path.stat().st_mtime, UTC).replace(tzinfo=None), now())


def sort_out(found: ParsedRows, scale: tuple[float, float] | None) -> tuple[Reviews, Account]:
    """Give the rows with no reason against them, which may be none, and the account of all."""
    kept, account = found.rows.filter(pl.col("reason").is_null()), account_of(found)
    reviews = Reviews(
        kept.select(*SCHEMA),
        Scale(*map(float, scale)) if scale else usual_scale(kept["rating"]),
        item_names(kept),
        account,
        withdrawn=found.rows.filter(reason=WITHDRAWN).select(*SCHEMA),
        written=found.written,
        written_earlier=found.rows.select(*WRITTEN_SCHEMA).filter(
            pl.col("written") < pl.col("written").max()
        ),
    )
    return reviews, account


def account_of(found: ParsedRows) -> Account:
    """Count the rows by what became of them."""
    rows, files = found.rows.select("file", "line", "reason", *NOTES), found.files
    kept, aside = rows.filter(pl.col("reason").is_null()), rows.drop_nulls("reason")
    groups = aside.group_by("reason", maintain_order=True)
    set_aside = [tally(str(reason), group, files) for (reason,), group in groups]
    notes = [tally(note, kept.filter(flag), files) for flag, note in NOTES.items() if kept[flag].any()]
    return Account(files, set_aside, notes, found.skipped)


def _with_choices(
    reviews: Reviews, scale: tuple[float, float] | None, items: Source | None, encoding: str | None
) -> Reviews:
    """Reviews that were read before, on another scale or with another catalogue."""
    if scale is not None:
        if not reviews.frame["rating"].is_between(*scale).all():
            raise SettingsError(f"The scale {scale} leaves out ratings that are known already. Widen it.")
        reviews = replace(reviews, scale=Scale(*map(float, scale)))
    if items is not None:
        reviews = reviews.with_catalogue(*read_catalogue(items, reviews.frame["item"].unique(), encoding))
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


def _on_scale(rows: pl.DataFrame, scale: tuple[float, float] | None, zero_is_none: bool) -> pl.DataFrame:
    rating = pl.col("rating")
    ratings = rows["rating"].filter(rows["reason"].is_null())
    low, high = scale or plausible_range(ratings)
    if (
        zero_is_none
        and (ratings == 0).any()
        and zero_means_unrated(ratings.filter(ratings.is_between(low, high)), scale)
    ):
        zero = rating.eq_missing(0)
        rows = rows.with_columns(pl.when(~zero).then(rating), pl.col("zero", "unrated") | zero)
        rows = mark(rows, EMPTY, rating.is_null() & ~HAS_TEXT)
    return mark(rows, STRAY, ~rating.is_between(low, high))


def _no_reviews(account: Account) -> DataError:
    names = ", ".join(file.name for file in account.files)
    if not account.rows:
        return DataError(f"There are no reviews in {names}: it has no rows of data. Export it again.")
    reasons = "; ".join(f"{aside.reason}: {aside.count:,}" for aside in account.set_aside)
    return DataError(
        f"There are no reviews in {names}: every row was set aside ({reasons}). "
        "Choose other columns with --column ROLE=NAME, or give the rating scale with --scale."
    )
