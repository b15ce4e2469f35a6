"""This module reads purchases and lists of items."""

from collections.abc import Mapping

import polars as pl

from reviewrec.data.ids import canonical_ids, user_keys
from reviewrec.data.reviews import ORDER_SCHEMA, Reviews, Side
from reviewrec.errors import DataError
from reviewrec.io.reading.authors import is_anonymous
from reviewrec.io.reading.layouts import CATALOGUE_ROLES, ORDER_ROLES
from reviewrec.io.reading.pairs import is_ids, strict_times
from reviewrec.io.reading.roles import Columns
from reviewrec.io.reading.sources import Source, as_series, read_whole_tables
from reviewrec.io.reading.table import ReadOptions, quote


def read_orders(
    source: Source,
    reviews: Reviews,
    *,
    columns: Mapping[str, str | None] | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
) -> pl.DataFrame:
    """Read each purchase's ``user``, ``item`` and ``time``. Rows with no buyer or no item are left out.

    An export may have a customer number and an address, or a product id and a SKU. The columns that share
    the most ids with ``reviews`` are taken. The options are those of ``read_reviews``.
    """
    options = ReadOptions(("user", "item"), ORDER_ROLES, columns or {}, day_first, encoding)
    parts = []
    for found in read_whole_tables(source, options):
        users = [_buyers(column, found) for column in _id_columns(found, "user")]
        items = [canonical_ids(column) for column in _id_columns(found, "item")]
        times = strict_times(found, day_first, "if it is not known")
        table = {"user": _best(users, reviews, "user"), "item": _best(items, reviews, "item"), "time": times}
        parts.append(pl.DataFrame(table, ORDER_SCHEMA).drop_nulls(["user", "item"]))
    return pl.concat(parts).unique(maintain_order=True)


def read_items(source: Source, reviews: Reviews, *, encoding: str | None = None) -> pl.Series:
    """Read item ids from one id, a list of ids, a table or a ``Path``. A string is an id."""
    if isinstance(source, str) or is_ids(source):
        return canonical_ids(as_series(source).alias("item")).drop_nulls()
    tables = read_whole_tables(source, ReadOptions(("item",), CATALOGUE_ROLES, encoding=encoding))
    return pl.concat(_listed_items(table, reviews) for table in tables).drop_nulls()


def check_same_catalogue(orders: pl.DataFrame, reviews: Reviews) -> None:
    """Refuse orders that share no item id with the reviews.

    They would exclude nothing, and would fill the lists with unknown items.
    """
    if len(orders) and not orders["item"].is_in(reviews.ids["item"].names.implode()).any():
        raise DataError(
            f"No ordered item, such as {quote(orders['item'][0])}, is among the reviewed ones. The orders "
            f"must hold the same ids as the reviews, such as {quote(reviews.frame['item'][0])}, in a column "
            "named item."
        )


def _listed_items(found: Columns, reviews: Reviews) -> pl.Series:
    ids = _best([canonical_ids(column) for column in found.all("item")], reviews, "item")
    # The first line of a list looks like a header if the shop sells a "Book".
    headed_list = found.table.frame.width == 1 and not found.table.headerless
    if headed_list and ids.name in reviews.ids["item"].names:
        return pl.concat([pl.Series(ids.name, [ids.name]), ids])
    return ids


def _id_columns(found: Columns, role: str) -> list[pl.Series]:
    return found.all(role) or [found[role]]


def _buyers(column: pl.Series, found: Columns) -> pl.Series:
    ids = canonical_ids(column)
    return user_keys(ids).set(is_anonymous(ids, found.layout), None)


def _best(columns: list[pl.Series], reviews: Reviews, side: Side) -> pl.Series:
    if len(columns) == 1:
        return columns[0]
    return max(columns, key=lambda ids: ids.is_in(reviews.ids[side].names.implode()).sum())
