"""This module reads a product catalogue: the items' names, their other keys and their attributes."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from reviewrec.data.catalogue import attribute_table
from reviewrec.data.ids import canonical_ids
from reviewrec.data.reviews import Reviews, united_keys
from reviewrec.errors import DataError
from reviewrec.io.reading.item_keys import key_table, linked_items
from reviewrec.io.reading.naming import CATALOGUE_ROLES
from reviewrec.io.reading.profiles import SAMPLE_ROWS, Profile, spread
from reviewrec.io.reading.relations import varies_within
from reviewrec.io.reading.roles import Columns
from reviewrec.io.reading.sources import Source, read_whole_tables
from reviewrec.io.reading.table import ReadOptions
from reviewrec.io.reading.texts import parse_texts
from reviewrec.io.reading.words import meanings

_PERSONAL = {"person", "login", "email", "order", "reply", "retrieved"}


def item_names(*tables: pl.DataFrame) -> pl.DataFrame:
    """Return the first name that each item has in some tables of ``item`` and ``name``."""
    names = pl.concat(table.select("item", "name") for table in tables).drop_nulls("item")
    return names.filter(pl.col("name") != "").unique("item", keep="first", maintain_order=True)


def with_catalogue(reviews: Reviews, source: Source, encoding: str | None, linked: bool = True) -> Reviews:
    """Take in a product catalogue, which needs some reviewed items if it must be ``linked``."""
    options = ReadOptions(("item",), CATALOGUE_ROLES, encoding=encoding)
    tables, is_linked = list(read_whole_tables(source, options)), False
    for columns in tables:
        keys = [canonical_ids(column) for column in columns.all("item")]
        items, key = linked_items(keys, reviews)
        is_linked |= key is not None
        key = keys[0] if key is None else key
        handles = [column for column in keys if "handle" in meanings(column.name)]
        items = _with_variants(items, handles[0]) if handles else items
        items = items.fill_null(key)
        names = pl.DataFrame({"item": items, "name": parse_texts(columns, "name")})
        others = columns.table.frame.drop(key.name, *columns.names.get("name", [])[:1], strict=False)
        reviews = reviews.with_catalogue(item_names(names), attribute_table(items, others))
        more = key_table(items, keys)
        reviews = replace(reviews, item_keys=united_keys(reviews.item_keys, more))
    if linked and not is_linked:
        raise DataError(
            f"No item in {tables[0].table.name} is among the reviewed ones. Its column "
            f"{tables[0].names['item'][0]!r}, or a handle or SKU, must hold the same ids as the reviews, "
            f"such as {reviews.frame['item'].min()!r}."
        )
    return reviews


def _with_variants(items: pl.Series, handles: pl.Series) -> pl.Series:
    """Rows with one handle are variants of a product. Those with no review go with one that has some."""
    item, handle = pl.col("item"), pl.col("handle")
    sibling = pl.when(handle.is_not_null()).then(item.drop_nulls().first().over(handle))
    return pl.DataFrame({"item": items, "handle": handles}).select(item.fill_null(sibling)).to_series()


def own_attributes(columns: Columns, items: pl.Series, known: Sequence[str] = ()) -> pl.DataFrame:
    """Find the items' attributes among the reviews' unused columns: those that are constant within each item.

    An item with one review shows nothing, so a good share of the rows must repeat an item, unless the column
    is ``known`` to be an attribute.
    """
    found = [
        column
        for column in columns.unused
        if Profile(column).is_flat
        and _PERSONAL.isdisjoint(meanings(column.name))
        and not varies_within(items, column)
        and (
            len(items) <= 2 * SAMPLE_ROWS
            or _is_constant(spread(items, SAMPLE_ROWS), spread(column, SAMPLE_ROWS))
        )
        and _is_constant(items, column)
        and (column.name in known or _repeats(items, column))
    ]
    if not found:
        return attribute_table(items.clear(), [])
    first = items.is_first_distinct()
    return attribute_table(items.filter(first), [column.filter(first) for column in found])


def _is_constant(items: pl.Series, column: pl.Series) -> bool:
    pairs = pl.DataFrame({"item": items, "value": column.hash()}).drop_nulls()
    return pairs.n_unique() == pairs["item"].n_unique()


def _repeats(items: pl.Series, column: pl.Series) -> bool:
    filled = items.filter(column.cast(pl.String) != "")
    return column.n_unique() > 1 and len(filled) - filled.n_unique() >= max(4, len(filled) / 5)
