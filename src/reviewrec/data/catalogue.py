"""Hold a shop's item attributes, such as brand, category, price and stock, as a table of text.

The table has the column ``item`` and one column for each attribute, under the shop's own name for it. A cell
with several values, as a list of tags or the sizes of a product's variants, holds them as a JSON list.
"""

import json
import re
from collections.abc import Iterable

import numpy as np
import polars as pl

DELISTED = "delisted"
"""This attribute is ``yes`` for an item that a whole catalogue no longer has."""

_UNUSABLE_NAME = re.compile(r"item|\*|\^.*\$")  # Polars takes the last two for patterns
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_LIST = rf"^\[\s*(?:(?:{_QUOTED})\s*,?\s*)*\]$"  # as JSON or Python writes a list of strings


def no_attributes() -> pl.DataFrame:
    """Give the attributes of a shop that has no catalogue."""
    return pl.DataFrame(schema={"item": pl.String})


def attribute_table(items: pl.Series, columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Make one row for each item out of columns of any type, in which an item may have several rows."""
    cells = [
        _as_text(column)
        for column in columns
        if not _UNUSABLE_NAME.fullmatch(column.name) and _has_text_form(column)
    ]
    table = pl.DataFrame([items.alias("item"), *cells]).drop_nulls("item")
    if table["item"].is_unique().all():
        return table
    distinct = table.group_by("item", maintain_order=True).agg(
        pl.all().drop_nulls().unique(maintain_order=True)
    )
    return distinct.with_columns(_packed(column) for column in distinct.drop("item"))


def updated(attributes: pl.DataFrame, newer: pl.DataFrame) -> pl.DataFrame:
    """Give the newer table's cells, blank or not, in place of the older ones, and keep all the others."""
    if newer is attributes or newer.is_empty():
        return attributes
    if attributes.is_empty():
        return newer
    new_items = newer.filter(~pl.col("item").is_in(attributes["item"].implode())).select("item")
    table = pl.concat([attributes, new_items, newer.clear()], how="diagonal")
    return table.update(newer, on="item", include_nulls=True) if newer.width > 1 else table


def delisting(attributes: pl.DataFrame, listed: pl.Series, known: pl.Series) -> pl.DataFrame:
    """Mark the ``known`` items that are not ``listed`` as no longer sold, and unmark the listed ones."""
    gone = known.filter(~known.is_in(listed.implode()))
    if gone.is_empty() and DELISTED not in attributes.columns:
        return attributes
    marks = (
        pl.DataFrame({"item": items, DELISTED: mark})
        for items, mark in ((listed, "no"), (gone, "yes"))
        if len(items)
    )
    return updated(attributes, pl.concat(marks))


def elements(cells: pl.Series) -> pl.Series:
    """Give each cell's values as a list, which is null for a blank cell."""
    cell = pl.first()
    unquoted = pl.element().str.slice(1, pl.element().str.len_chars() - 2).str.replace_all(r"\\(.)", "$1")
    several = cell.str.extract_all(_QUOTED).list.eval(unquoted)
    values = (
        pl.when(cell.str.contains(_LIST)).then(several).when(cell.is_not_null()).then(pl.concat_list(cell))
    )
    return cells.to_frame().select(values.alias(cells.name)).to_series()


def flattened(cells: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """Give every value in some cells, after the row of each."""
    table = elements(cells).to_frame("value").with_row_index("row").explode("value").drop_nulls()
    return table["row"].to_numpy(), table["value"].alias(cells.name)


def _has_text_form(column: pl.Series) -> bool:
    kind = column.dtype.inner if isinstance(column.dtype, pl.List) else column.dtype
    return not kind.is_nested() and kind not in (pl.Object, pl.Duration, pl.Binary)


def _as_text(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.List):
        return _packed(column.cast(pl.List(pl.String)).list.drop_nulls())
    column = column.fill_nan(None) if column.dtype.is_float() else column
    return column.cast(pl.String).str.strip_chars().replace(["", "[]"], None)


def _packed(lists: pl.Series) -> pl.Series:
    """Write each list of values as one cell."""
    several = (lists.list.len() > 1).arg_true()
    cells = [json.dumps(values, ensure_ascii=False) for values in lists.gather(several).to_list()]
    return lists.list.first().scatter(several, pl.Series(cells, dtype=pl.String))
