"""Link the ids, handles, SKUs and names by which a shop's files know one product.

A table of keys has the columns ``kind``, which is the column that a key came from, ``key`` and ``item``. Keys
are looked up one kind at a time, as SKU 22 need not be product 22.
"""

from collections.abc import Iterable

import polars as pl

from reviewrec.data.ids import canonical_ids
from reviewrec.data.reviews import KEY_SCHEMA, Reviews
from reviewrec.io.reading.cells import nulls
from reviewrec.io.reading.naming import CATALOGUE_ROLES
from reviewrec.io.reading.profiles import Profile
from reviewrec.io.reading.roles import Columns
from reviewrec.io.reading.words import meanings, plain


def other_keys(columns: Columns) -> list[pl.Series]:
    """Find the reviews' columns that know the item in a second way."""
    is_key = CATALOGUE_ROLES["item"].score
    more = [column for column in columns.unused if is_key(column.name) > 0.8 and Profile(column).is_flat]
    return [*columns.all("item")[1:], *more] if "item" in columns else []


def key_table(items: pl.Series, columns: Iterable[pl.Series]) -> pl.DataFrame:
    """List the other keys of each row's item. A key that stands for several items is left out."""
    parts = [KEY_SCHEMA.to_frame()]
    for column in columns:
        pairs = pl.DataFrame({"key": column.cast(pl.String), "item": items}).unique(maintain_order=True)
        # A spreadsheet may have rounded a barcode, which is no reason to refuse the file.
        pairs = pairs.remove(pl.col("key").str.contains("E+", literal=True))
        pairs = pairs.with_columns(canonical_ids(pairs["key"])).drop_nulls().unique(maintain_order=True)
        if (pairs["key"] != pairs["item"]).any():
            parts.append(
                pairs.filter(pl.col("key").is_unique()).select(
                    kind=pl.lit(plain(column.name)), key="key", item="item"
                )
            )
    return pl.concat(parts)


def linked_items(columns: list[pl.Series], reviews: Reviews) -> tuple[pl.Series, pl.Series | None]:
    """Give the item that each row's keys stand for, or null, and the column that links the most rows."""
    own = reviews.ids["item"].names.drop_nulls()
    names = reviews.item_names.select(key="name", item="item").filter(pl.col("key").is_unique())
    kinds = [pl.DataFrame({"key": own, "item": own}), *reviews.item_keys.partition_by("kind"), names]
    links = []
    for column in columns:
        by_kind = [
            column.replace_strict(k["key"], k["item"], default=None, return_dtype=pl.String) for k in kinds
        ]
        best = max(by_kind, key=pl.Series.count)
        links.append((best, column, best is by_kind[-1] or "name" in meanings(column.name)))
    links.sort(key=lambda link: (not link[0].count(), link[2], -link[0].count()))
    items = nulls("item", pl.String, len(columns[0]))
    has_key = items.is_not_null()
    for found, column, by_name in links:
        if by_name:  # two products may share a name, so a row with an id of its own is not linked by that
            found = found.set(has_key, None)
        # A column that contradicts a better one matches only by chance, as line numbers do.
        agrees = found == items
        if found.count() and 2 * agrees.sum() >= agrees.count():
            items, has_key = items.fill_null(found), has_key | column.is_not_null()
    return items.alias("item"), links[0][1] if items.count() else None
