"""This module reads purchases and lists of items."""

from typing import Any

import polars as pl

from reviewrec.data.account import Account, TableRead, tally
from reviewrec.data.ids import canonical_ids, user_keys
from reviewrec.data.reviews import ORDER_SCHEMA, Reviews
from reviewrec.errors import DataError
from reviewrec.io.reading.authors import is_anonymous
from reviewrec.io.reading.item_keys import linked_items
from reviewrec.io.reading.moderation import YES
from reviewrec.io.reading.naming import CATALOGUE_ROLES, ORDER_ROLES
from reviewrec.io.reading.pairs import is_ids, strict_times
from reviewrec.io.reading.roles import Columns
from reviewrec.io.reading.rows import describe, first_reason, matches, tally_reasons
from reviewrec.io.reading.sources import Source, as_series, read_whole_tables
from reviewrec.io.reading.table import ColumnChoices, ReadOptions, quote
from reviewrec.io.reading.versions import REPEAT

NOT_BOUGHT = "cancelled, failed or voided order"
UNREVIEWED = "of an item that has no review"
_NOT_BOUGHT = r"cancel|fail|void|declin|reject|expired|abandon|draft|trash|storn|annul"


def read_orders(source: Source, reviews: Reviews, **options: Any) -> pl.DataFrame:
    """Do as ``read_order_lines`` does, with no account."""
    return read_order_lines(source, reviews, **options)[0]


def read_order_lines(
    source: Source,
    reviews: Reviews,
    *,
    columns: ColumnChoices | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
) -> tuple[pl.DataFrame, Account]:
    """Read each purchase's ``user``, ``item`` and ``time``, and account for every order line.

    An export may have a customer number and an address, or a product id and a SKU. Whichever the reviews or
    their catalogue have too is the link. The options are those of ``read_reviews``.
    """
    options = ReadOptions(("user", "item"), ORDER_ROLES, columns or {}, day_first, encoding)
    parts = []
    files: list[TableRead] = []
    for found in read_whole_tables(source, options):
        parts.append(_lines(found, reviews, day_first).with_columns(file=len(files)))
        files.append(describe(found, found.table.frame.height))
    lines = pl.concat(parts)
    repeat = pl.when(~pl.struct(*ORDER_SCHEMA, "reason").is_first_distinct()).then(pl.lit(REPEAT))
    lines = lines.with_columns(pl.col("reason").fill_null(repeat))
    kept = lines.filter(pl.col("reason").is_null())
    unreviewed = kept.remove(pl.col("item").is_in(reviews.ids["item"].names.implode()))
    notes = [tally(UNREVIEWED, unreviewed, files)] if len(unreviewed) else []
    return kept.select(*ORDER_SCHEMA), Account(files, tally_reasons(lines, files), notes, [])


def _lines(found: Columns, reviews: Reviews, day_first: bool | None) -> pl.DataFrame:
    lines = pl.DataFrame(
        {
            "user": _buyers(found, reviews),
            "item": _items(found, reviews),
            "time": strict_times(found, day_first, "if it is not known"),
            "order": found["order"].cast(pl.String).replace("", None),
            "line": found.table.lines,
        }
    )
    # Some shops give the status, the buyer and the time only on an order's first line.
    order, failed = pl.col("order"), matches(found, "status", _NOT_BOUGHT) | matches(found, "cancelled", YES)
    is_first = order.is_not_null() & order.is_first_distinct()
    is_silent = ~matches(found, "status", ".") & order.is_not_null()
    lines = lines.with_columns(
        failed=failed, first_failed=failed & is_first, is_silent=is_silent
    ).with_columns(
        pl.col(name).fill_null(pl.when(order.is_not_null()).then(pl.first(name).over(order)))
        for name in ("user", "time")
    )
    reasons = {
        NOT_BOUGHT: pl.col("failed") | (pl.col("is_silent") & pl.col("first_failed").any().over(order)),
        "no buyer": pl.col("user").is_null(),
        "no item": pl.col("item").is_null(),
    }
    return lines.select(*ORDER_SCHEMA, "line", reason=first_reason(reasons))


def _items(found: Columns, reviews: Reviews) -> pl.Series:
    """Name the items as the reviews do. One with no review keeps its own key."""
    keys = [canonical_ids(column) for column in found.all("item") or [found["item"]]]
    items, key = linked_items(keys, reviews)
    return items.fill_null(keys[0] if key is None else key)


def _buyers(found: Columns, reviews: Reviews) -> pl.Series:
    """Name the buyers as the reviews do, by the column that knows the most of them."""
    authors = reviews.ids["user"].names.implode()
    aliases = reviews.frame.select("alias", "user").drop_nulls().unique().filter(pl.col("alias").is_unique())
    choices = []
    for column in found.all("user") or [found["user"]]:
        ids = canonical_ids(column)
        ids = user_keys(ids).set(is_anonymous(ids, found.layout), None)
        choices += [ids, ids.replace(aliases["alias"], aliases["user"])] if len(aliases) else [ids]
    best = max(choices, key=lambda ids: ids.is_in(authors).sum()) if len(choices) > 1 else choices[0]
    # A guest has an address and no number.
    addresses = (ids for ids in choices if best.has_nulls() and ids.str.starts_with("email-").any())
    return best.fill_null(next(addresses, best))


def read_items(source: Source, reviews: Reviews, *, encoding: str | None = None) -> pl.Series:
    """Read item ids from one id, a list of ids, a table or a ``Path``. A string is an id."""
    if isinstance(source, str) or is_ids(source):
        return canonical_ids(as_series(source).alias("item")).drop_nulls()
    tables = read_whole_tables(
        source, ReadOptions(("item",), CATALOGUE_ROLES, encoding=encoding, is_list=True)
    )
    return pl.concat(_listed_items(table, reviews) for table in tables).drop_nulls()


def check_same_catalogue(orders: pl.DataFrame, reviews: Reviews) -> None:
    """Refuse orders that share no item id with the reviews.

    They would exclude nothing, and would fill the lists with unknown items.
    """
    if len(orders) and not orders["item"].is_in(reviews.ids["item"].names.implode()).any():
        raise DataError(
            f"No ordered item, such as {quote(orders['item'][0])}, is among the reviewed ones, such as "
            f"{quote(reviews.frame['item'][0])}. Both files need the same ids, handles or SKUs, or else a "
            "catalogue that links them, given with --items."
        )


def _listed_items(found: Columns, reviews: Reviews) -> pl.Series:
    ids, first = _items(found, reviews), found["item"].name
    # The first line of a list looks like a header if the shop sells a "Book".
    headed_list = found.table.frame.width == 1 and not found.table.headerless
    if headed_list and first in reviews.ids["item"].names:
        return pl.concat([pl.Series("item", [first]), ids])
    return ids
