"""Look up an attribute of the items, and select the items by their attributes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.catalogue import elements, flattened
from reviewrec.data.codes import Ids
from reviewrec.data.memo import while_alive
from reviewrec.data.reviews import Reviews
from reviewrec.errors import DataError, SettingsError

Where = Mapping[str, Any]
"""Each attribute must have its value, or one of a list. ``"10..25"`` is a range, and may lack one end."""

YES, NO = ("1", "1.0", "true", "yes", "y", "t"), ("0", "0.0", "false", "no", "n", "f")
_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"
_RANGE = re.compile(rf"({_NUMBER})?\s*\.\.\s*({_NUMBER})?")
_MOST_NAMED, _MOST_COMPARED = 8, 5000


def attribute_values(reviews: Reviews, attribute: str, items: pl.Series | None = None) -> pl.Series:
    """Give an attribute's value for each item code, or for each of some ``items``, with null for none.

    The series has the catalogue's own name for the attribute. Several values are joined by commas.
    """
    name = attribute_name(reviews.attributes, attribute)
    return elements(cells_of(reviews, name, items)).list.join(", ")


def matching(reviews: Reviews, where: Where | None) -> np.ndarray:
    """Flag the item codes that meet all the conditions.

    Letter case does not count. An item with several values needs only one that fits.

    Raises:
        DataError: No item in the catalogue has such an attribute, or such a value.
    """
    items = reviews.ids["item"].names
    if where is None or not check_where(where):
        return np.ones(len(items), dtype=bool)
    return items.is_in(
        reviews.attributes["item"].filter(matching_rows(reviews.attributes, where)).implode()
    ).to_numpy(writable=True)


def check_where(where: Where) -> Where:
    """Refuse conditions that are not a mapping."""
    if not isinstance(where, Mapping):
        raise SettingsError(f"where must map attributes to values, as in {{'brand': 'Acme'}}, not {where!r}.")
    return where


def parse_where(conditions: Iterable[str] | None) -> dict[str, list[str]] | None:
    """Parse conditions such as ``brand=Acme``. Several on one attribute are alternatives."""
    where: dict[str, list[str]] = {}
    for condition in conditions or []:
        attribute, equals, value = condition.partition("=")
        if not equals:
            raise SettingsError(f"The condition {condition!r} must be ATTRIBUTE=VALUE, as in brand=Acme.")
        where.setdefault(attribute.strip(), []).append(value.strip())
    return where or None


def matching_rows(attributes: pl.DataFrame, where: Where) -> np.ndarray:
    """Flag the rows of the attributes that meet all the conditions."""
    meets, indexes = np.ones(len(attributes), dtype=bool), _indexes_of(attributes)
    for attribute, wanted in where.items():
        if (name := attribute_name(attributes, attribute)) not in indexes:
            indexes[name] = _ValueIndex.of(attributes[name])
        index, found = indexes[name], np.zeros(len(attributes), dtype=bool)
        for value in wanted if isinstance(wanted, list | tuple | set | frozenset) else [wanted]:
            found[index.rows[index.fitting(str(value))[index.codes]]] = True
        meets &= found
    return meets


def cells_of(reviews: Reviews, name: str, items: pl.Series | None = None) -> pl.Series:
    """Give the cells of the attribute with exactly this name, for each item code or for some ``items``."""
    items = reviews.ids["item"].names if items is None else items
    table = reviews.attributes.select("item", name)
    return items.to_frame("item").join(table, on="item", how="left", maintain_order="left")[name]


def attribute_name(attributes: pl.DataFrame, asked: str) -> str:
    """Find the column that is meant, whatever its letter case. ``brand`` also finds ``brand_name``."""
    names = attributes.columns[1:]
    if asked in names:
        return asked
    if not names:
        raise DataError(
            f"The items have no attributes, so none is called {asked!r}. Give a catalogue with --items "
            "(in Python, items=)."
        )
    words = words_of(str(asked))
    partial = [name for name in names if words and set(words) <= set(words_of(name))]
    for found in (
        [name for name in names if "".join(words_of(name)) == "".join(words)],
        [name for name in partial if words_of(name) == [*words, "name"]],
        [name for name in partial if words_of(name)[: len(words)] == words],
        partial,
    ):
        if len(found) == 1:
            return found[0]
        if found:
            raise DataError(f"The attribute {asked!r} could be any of {', '.join(found)}. Choose one.")
    raise DataError(f"The items have no attribute {asked!r}. They have {', '.join(names)}.")


def words_of(name: str) -> list[str]:
    """Split a column's name into words in lower case."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def as_numbers(values: pl.Series) -> pl.Series:
    """Read values such as ``12.5`` and ``$1,200`` as numbers, with null for any other."""
    plain = values.str.strip_chars("$€£¥ ").str.replace_all(r",([0-9]{3})\b", "$1").str.replace(",", ".")
    return plain.cast(pl.Float64, strict=False).fill_nan(None)


class _ValueIndex(NamedTuple):
    """This holds an attribute's distinct ``values``, and the row and the code of each value in a cell."""

    values: pl.Series
    lower: pl.Series
    numbers: np.ndarray
    rows: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, cells: pl.Series) -> _ValueIndex:
        rows, values = flattened(cells)
        ids = Ids(values)
        return cls(ids.names, ids.names.str.to_lowercase(), as_numbers(ids.names).to_numpy(), rows, ids.codes)

    def fitting(self, wanted: str) -> np.ndarray:
        """Flag the values that are the wanted one. No match is a mistake, unless it is a number or a flag."""
        lower, numbers, plain = self.lower, self.numbers, wanted.strip().lower()
        if plain in YES + NO and lower.is_in(YES + NO).all():
            return lower.is_in(YES if plain in YES else NO).to_numpy()
        if (same := (lower == plain).to_numpy()).any():  # first, as ids such as 007 and 7 differ
            return same
        bounds = _RANGE.fullmatch(f"{plain}..{plain}" if re.fullmatch(_NUMBER, plain) else plain)
        if bounds and not np.isnan(numbers).all():
            return (numbers >= float(bounds[1] or "-inf")) & (numbers <= float(bounds[2] or "inf"))
        known = dict(zip(lower.to_list(), self.values.to_list(), strict=True))
        near = [each for each in known if plain and plain in each] or get_close_matches(
            plain, list(known)[:_MOST_COMPARED]
        )
        examples = ", ".join(repr(known[each][:50]) for each in (near or list(known))[:_MOST_NAMED])
        hint = f"Did you mean {examples}?" if near else f"Its values are such as {examples or 'none'}."
        raise DataError(f"No item has the {self.values.name} {wanted!r}. {hint}")


@while_alive
def _indexes_of(attributes: pl.DataFrame) -> dict[str, _ValueIndex]:
    return {}
