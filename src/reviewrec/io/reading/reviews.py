"""Read reviews from files and tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from reviewrec.data.account import Account, Recipe, TableRead, tally
from reviewrec.data.catalogue import no_attributes, updated
from reviewrec.data.reviews import (
    HAS_TEXT,
    KEY_SCHEMA,
    SCHEMA,
    WRITTEN_SCHEMA,
    Reviews,
    Scale,
    united,
    united_keys,
)
from reviewrec.data.tombstones import now
from reviewrec.errors import DataError, SettingsError
from reviewrec.io.reading.catalogue import item_names, own_attributes, with_catalogue
from reviewrec.io.reading.item_keys import key_table, other_keys
from reviewrec.io.reading.orders import check_same_catalogue, read_order_lines
from reviewrec.io.reading.review_cache import cached_reviews
from reviewrec.io.reading.roles import ONLY_ITEM, Columns
from reviewrec.io.reading.rows import (
    EMPTY,
    NOTES,
    STRAY,
    WITHDRAWN,
    describe,
    mark,
    parse_rows,
    tally_reasons,
)
from reviewrec.io.reading.scales import check_one_scale, plausible_range, usual_scale, zero_means_unrated
from reviewrec.io.reading.sources import Source, read_tables, with_query
from reviewrec.io.reading.table import ColumnChoices, ReadOptions
from reviewrec.io.reading.times import proven_day_first
from reviewrec.io.reading.versions import with_one_version


class ParsedRows(NamedTuple):
    """These are all the rows that were read, each with its ``file`` and when that was ``written``.

    ``written`` is when the newest of the files was last changed. A table in memory has no such time.
    """

    rows: pl.DataFrame
    files: list[TableRead]
    skipped: list[str]
    written: datetime | None
    recipes: Sequence[Recipe] = ()
    item_keys: pl.DataFrame = KEY_SCHEMA.to_frame()
    attributes: pl.DataFrame = no_attributes()

    def checked(self, scale: tuple[float, float] | None, zero_is_none: bool = False) -> "ParsedRows":
        """Mark stray ratings, repeats and older versions."""
        return self._replace(rows=with_one_version(_on_scale(self.rows, scale, zero_is_none)))


def read_reviews(
    source: Source,
    *,
    query: str | None = None,
    columns: ColumnChoices | None = None,
    items: Source | None = None,
    orders: Source | None = None,
    day_first: bool | None = None,
    scale: tuple[float, float] | None = None,
    encoding: str | None = None,
    allow_truncated: bool = False,
    recipes: Sequence[Recipe] = (),
) -> Reviews:
    """Read and clean reviews. The result's ``account`` says what became of every row.

    Args:
        source: A path or a database URL, a list of them, or a pandas, Polars or Arrow table. ``Reviews``
            pass through.
        query: What to read from a database.
        columns: The column for a role, as in ``{"user": "buyer"}``. ``None`` switches a role off, and a
            list of text columns is joined.
        items: A catalogue with item ids, names and attributes.
        orders: Purchases, with user, item and optionally time. They inform recommendations.
        day_first: Whether 01/02/2024 is in February. Needed only where a file fits both readings.
        scale: The lowest and the highest rating. By default they are found from the ratings.
        encoding: Of text files. By default it is detected.
        allow_truncated: Read a file that ends in the middle of a record, up to that record.
        recipes: Those of earlier ``Reviews``. A table like theirs is read as it was, but for other options.

    Raises:
        DataError: The input cannot be read, is ambiguous, or holds no review.
    """
    if scale is not None and not (len(scale) == 2 and scale[0] < scale[1]):
        raise SettingsError(f"The scale {scale} must be the lowest rating and then the highest, as in 1 5.")
    if isinstance(source, Reviews):
        reviews = _on_given_scale(source, scale)
    else:
        source = with_query(source, query)
        request = ReadOptions(
            (),
            columns=columns or {},
            day_first=day_first,
            encoding=encoding,
            allow_truncated=allow_truncated,
            recipes=recipes,
        )
        options = (columns, day_first, scale, encoding, allow_truncated)
        reviews = cached_reviews(source, options, recipes, partial(_read, source, request, scale))
    if items is not None:
        reviews = with_catalogue(reviews, items, encoding)
    return reviews if orders is None else _with_orders(reviews, orders, day_first, encoding)


def _read(source: Source, request: ReadOptions, scale: tuple[float, float] | None) -> Reviews:
    found = parse_source(source, request, scale)
    given = next((recipe.scale for recipe in found.recipes if recipe.scale), None)
    reviews, account = sort_out(found, (given[0], given[1]) if given else None)
    if not len(reviews):
        raise _no_reviews(account)
    if not given:
        check_one_scale(
            found.rows.select("rating", "time", "file").filter(found.rows["reason"].is_null()), found.files
        )
    return reviews


def parse_source(source: Source, request: ReadOptions, scale: tuple[float, float] | None) -> ParsedRows:
    """Parse every table of a source, and mark the rows to set aside."""
    files: list[TableRead] = []
    skipped: list[str] = []
    parts: list[pl.DataFrame] = []
    recipes: list[Recipe] = []
    keys, attributes = KEY_SCHEMA.to_frame(), no_attributes()
    for found, written in _tables(source, request, skipped):
        own = request
        if earlier := found.recipe:
            own = replace(request, day_first=earlier.day_first) if request.day_first is None else request
            scale = scale or ((earlier.scale[0], earlier.scale[1]) if earlier.scale else None)
        part = parse_rows(found, own, scale)
        if not request.required:
            keys = united_keys(keys, key_table(part["item"], other_keys(found)))
            attributes = updated(attributes, own_attributes(found, part["item"], request.attributes))
            recipes += [recipe] if (recipe := _recipe(found, own, scale)) not in recipes else []
        rejected = (
            lines.to_frame("line").with_columns(reason=pl.lit(reason))
            for reason, lines in found.table.rejected.items()
        )
        part = pl.concat([part, *rejected], how="diagonal", rechunk=False)
        parts.append(part.with_columns(file=len(files), written=pl.lit(written, SCHEMA["changed"])))
        files.append(describe(found, part.height))
    del found
    rows = pl.concat(parts, rechunk=False)
    parsed = ParsedRows(
        rows, files, skipped, rows.select(pl.col("written").max()).item(), recipes, keys, attributes
    )
    return parsed.checked(scale, zero_is_none=not request.posted)


def _tables(
    source: Source, request: ReadOptions, skipped: list[str]
) -> Iterator[tuple[Columns, datetime | None]]:
    """Give each table with the time at which its file was last changed. A database is read as of now."""
    started = now()
    for found in read_tables(source, request, skipped):
        place = found.place
        if isinstance(place, Path):
            yield found, min(datetime.fromtimestamp(place.stat().st_mtime, UTC).replace(tzinfo=None), now())
        else:
            yield found, started if place else None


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
        attributes=found.attributes,
        item_keys=found.item_keys,
        recipes=found.recipes,
        written_earlier=found.rows.select(*WRITTEN_SCHEMA).filter(
            pl.col("written") < pl.col("written").max()
        ),
    )
    return reviews, account


def account_of(found: ParsedRows) -> Account:
    """Count the rows by what became of them."""
    rows, files = found.rows.select("file", "line", "reason", *NOTES), found.files
    kept = rows.filter(pl.col("reason").is_null())
    notes = [tally(note, kept.filter(flag), files) for flag, note in NOTES.items() if kept[flag].any()]
    return Account(files, tally_reasons(rows, files), notes, found.skipped)


def _on_given_scale(reviews: Reviews, scale: tuple[float, float] | None) -> Reviews:
    if scale is None:
        return reviews
    if not reviews.frame["rating"].is_between(*scale).all():
        raise SettingsError(f"The scale {scale} leaves out ratings that are known already. Widen it.")
    return replace(reviews, scale=Scale(*map(float, scale)))


def _with_orders(reviews: Reviews, source: Source, day_first: bool | None, encoding: str | None) -> Reviews:
    orders, lines = read_order_lines(source, reviews, day_first=day_first, encoding=encoding)
    check_same_catalogue(orders, reviews)
    account = reviews.account and replace(reviews.account, orders=lines)
    return replace(reviews, orders=united(reviews.orders, orders), account=account)


def _recipe(columns: Columns, request: ReadOptions, scale: tuple[float, float] | None) -> Recipe:
    """Record this reading. The request and the scale already hold what was remembered."""
    table, earlier = columns.table, columns.recipe or Recipe({})
    proven = proven_day_first(columns["time"]) if "time" in columns else None
    return Recipe(
        columns.names,
        chosen=list(dict.fromkeys([*earlier.chosen, *request.columns])),
        width=table.frame.width if table.headerless else None,
        item_per_table=columns.only_item != ONLY_ITEM,
        day_first=request.day_first if proven is None else proven,
        scale=list(map(float, scale)) if scale else None,
        encoding=request.encoding or earlier.encoding,
        query=table.query,
    )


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
