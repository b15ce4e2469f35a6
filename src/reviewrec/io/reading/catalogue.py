"""This module reads a product catalogue: the items' names and their attributes."""

from typing import NamedTuple

import polars as pl

from reviewrec.data.catalogue import attribute_table, no_attributes, updated
from reviewrec.data.ids import canonical_ids
from reviewrec.errors import DataError
from reviewrec.io.reading.layouts import CATALOGUE_ROLES
from reviewrec.io.reading.roles import Columns
from reviewrec.io.reading.sources import Source, read_whole_tables
from reviewrec.io.reading.table import ReadOptions
from reviewrec.io.reading.texts import parse_texts


class ProductList(NamedTuple):
    """These are the names and the attributes of all of a catalogue's products, reviewed or not."""

    names: pl.DataFrame
    attributes: pl.DataFrame


def item_names(*tables: pl.DataFrame) -> pl.DataFrame:
    """Return the first name that each item has in some tables of ``item`` and ``name``."""
    names = pl.concat(table.select("item", "name") for table in tables).drop_nulls("item")
    return names.filter(pl.col("name") != "").unique("item", keep="first", maintain_order=True)


def read_catalogue(source: Source, items: pl.Series, encoding: str | None) -> ProductList:
    """Read a product catalogue, which must have some of ``items``. Each other column is an attribute."""
    names, attributes = [], no_attributes()
    for columns in _tables(source, encoding):
        # A catalogue may have an id, a handle and a SKU. The one that the reviews use is the key.
        keys = map(canonical_ids, columns.all("item"))
        key = max(keys, key=lambda ids: ids.is_in(items.implode()).sum())
        names.append(pl.DataFrame({"item": key, "name": parse_texts(columns, "name")}))
        others = columns.table.frame.drop(key.name, *columns.names.get("name", [])[:1], strict=False)
        attributes = updated(attributes, attribute_table(key, others))
    if not attributes["item"].is_in(items.implode()).any():
        raise DataError(
            f"No item in {columns.table.name} is among the reviewed ones. Its column "
            f"{columns.names['item'][0]!r} must hold the same ids as the reviews, such as {items.min()!r}."
        )
    return ProductList(item_names(*names), attributes)


def _tables(source: Source, encoding: str | None) -> list[Columns]:
    """A list of stock or prices may have no names. A file with no header has them in its second column."""
    try:
        return list(
            read_whole_tables(source, ReadOptions(("item", "name"), CATALOGUE_ROLES, encoding=encoding))
        )
    except DataError:
        return list(read_whole_tables(source, ReadOptions(("item",), CATALOGUE_ROLES, encoding=encoding)))
