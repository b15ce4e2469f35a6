"""Tell from the catalogue which items cannot be bought: those out of stock, unpublished or discontinued."""

import numpy as np
import polars as pl

from reviewrec.data.attribute_roles import columns_for
from reviewrec.data.attributes import NO, YES, as_numbers
from reviewrec.data.catalogue import flattened

_NOT_SOLD = (
    "(outofstock|soldout|discontinued|unavailable|notavailable|archived|draft|inactive|disabled|deleted"
    "|unpublished|private|trash|retired)$"
)
_SOLD_ON = (*YES, "continue", "notify")


def unavailable(attributes: pl.DataFrame) -> np.ndarray:
    """Flag the rows that some column rules out. A blank does not, and one variant in stock is enough."""
    flags, on_backorder = np.zeros((2, len(attributes)), dtype=bool)
    for name in columns_for(attributes, "backorder"):
        on_backorder |= attributes[name].str.to_lowercase().is_in(_SOLD_ON).fill_null(False).to_numpy()
    for name in columns_for(attributes, "sold_out"):
        rows, values = flattened(attributes[name].str.to_lowercase())
        flags |= _all_of_row(rows, values.is_in(YES) | _says_not_sold(values), len(attributes))
    for name in columns_for(attributes, "in_stock"):
        rows, values = flattened(attributes[name].str.to_lowercase())
        numbers = as_numbers(values)
        none_left = (numbers <= 0).fill_null(values.is_in(NO)) & ~(
            numbers.is_not_null() & pl.Series(on_backorder[rows])
        )
        flags |= _all_of_row(rows, none_left | _says_not_sold(values), len(attributes))
    return flags


def all_available(attributes: pl.DataFrame) -> pl.DataFrame:
    """Leave out the columns that tell of availability."""
    return attributes.drop(*columns_for(attributes, "sold_out"), *columns_for(attributes, "in_stock"))


def _says_not_sold(values: pl.Series) -> pl.Series:
    return values.str.replace_all("[^a-z]", "").str.contains(_NOT_SOLD)


def _all_of_row(rows: np.ndarray, holds: pl.Series, size: int) -> np.ndarray:
    counts = np.bincount(rows, minlength=size)
    return (counts > 0) & (np.bincount(rows, holds.to_numpy(), size) == counts)
