"""Item names for display."""

import polars as pl

from reviewrec.data.ids import canonical_ids
from reviewrec.data.reading.layouts import CATALOGUE_ROLES
from reviewrec.data.reading.sources import Source, read_whole_tables
from reviewrec.data.reading.table import Request
from reviewrec.data.reading.texts import parse_texts
from reviewrec.errors import DataError


def item_names(rows: pl.DataFrame, catalogue: Source | None, encoding: str | None) -> pl.DataFrame:
    """A name for each reviewed item that has one: from the catalogue, else from the reviews."""
    names = [rows.select("item", "name")]
    if catalogue is not None:
        names.insert(0, _read_catalogue(catalogue, rows["item"].unique(), encoding))
    return pl.concat(names).filter(pl.col("name") != "").unique("item", keep="first", maintain_order=True)


def _read_catalogue(source: Source, items: pl.Series, encoding: str | None) -> pl.DataFrame:
    parts = []
    for columns in read_whole_tables(source, Request(("item", "name"), CATALOGUE_ROLES, encoding=encoding)):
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
