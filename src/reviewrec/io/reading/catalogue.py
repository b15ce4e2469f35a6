"""This module reads item names for display."""

import polars as pl

from reviewrec.data.ids import canonical_ids
from reviewrec.errors import DataError
from reviewrec.io.reading.layouts import CATALOGUE_ROLES
from reviewrec.io.reading.sources import Source, read_whole_tables
from reviewrec.io.reading.table import ReadOptions
from reviewrec.io.reading.texts import parse_texts


def item_names(*tables: pl.DataFrame) -> pl.DataFrame:
    """Return the first name that each item has in some tables of ``item`` and ``name``."""
    names = pl.concat(table.select("item", "name") for table in tables)
    return names.filter(pl.col("name") != "").unique("item", keep="first", maintain_order=True)


def read_catalogue(source: Source, items: pl.Series, encoding: str | None) -> pl.DataFrame:
    """Read the ``item`` and ``name`` of those of ``items`` that a product catalogue has."""
    parts = []
    for columns in read_whole_tables(
        source, ReadOptions(("item", "name"), CATALOGUE_ROLES, encoding=encoding)
    ):
        names = parse_texts(columns, "name")
        # A catalogue may have an id, a handle and a SKU. The one that the reviews use is the key.
        keyed = (pl.DataFrame({"item": canonical_ids(ids), "name": names}) for ids in columns.all("item"))
        parts.append(max((part.filter(pl.col("item").is_in(items.implode())) for part in keyed), key=len))
    found = pl.concat(parts)
    if found.is_empty():
        raise DataError(
            f"No item in {columns.table.name} is among the reviewed ones. Its column "
            f"{columns.names['item'][0]!r} must hold the same ids as the reviews, such as {items.min()!r}."
        )
    return found
