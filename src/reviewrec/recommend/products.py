"""This module holds what lists take from the shop's catalogue alone, which no new review changes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.attribute_roles import columns_for
from reviewrec.data.availability import unavailable
from reviewrec.data.codes import Ids
from reviewrec.data.families import SIZE_WORDS
from reviewrec.data.memo import while_alive
from reviewrec.features.item_descriptions import ItemDescriptions, peer_regression
from reviewrec.recommend.alternatives import Traits
from reviewrec.recommend.highlights import shown_highlights
from reviewrec.recommend.ranker import Ranker

_NEW_SHIFT = -0.7  # a product that nobody has picked is half as likely as the least picked
_SOFT_LIMIT = 2.0
_PRIVATE = (
    r"(?i)\b(acne|bladder|condom|contracept|cravings|diabet|eczema|erotic|fertility|hair loss|ha?emorrhoid"
    r"|incontinence|intimate|libido|lingerie|medic|menopaus|menstrual|pharmacy|pms\b|pregnan|prenatal|psoriasis"
    r"|sex(ual)?\b|slimming|supplement|vagin|weight loss|wellness)"
)


class Products(NamedTuple):
    """These are the ranker's items under their numbers, and then the others that have a name or attributes.

    Attributes:
        rows: The number of each row of the attributes.
        unavailable: The numbers of those that cannot be bought.
        sized: The numbers of those whose names tell of a size, as "Mini" does.
        names: Each one's name for display, or null.
    """

    items: Ids
    rows: np.ndarray
    unavailable: np.ndarray
    sized: np.ndarray
    names: pl.Series


@while_alive
def products_of(ranker: Ranker, names: pl.DataFrame, attributes: pl.DataFrame) -> Products:
    """Number the products of a catalogue."""
    items = ranker.items.extend(pl.concat([attributes["item"], names["item"]]))
    rows, named = np.split(items.codes[len(ranker.items) :], [len(attributes)])
    sized = names["name"].str.contains(SIZE_WORDS).to_numpy()
    places = np.full(len(items), len(names))
    places[named] = np.arange(len(names))
    shown = names["name"].extend_constant(None, 1).gather(places)
    return Products(items, rows, rows[unavailable(attributes)], named[sized], shown)


@while_alive
def highlights_of(ranker: Ranker, names: pl.DataFrame, attributes: pl.DataFrame) -> np.ndarray:
    """Give each product's selling points for display, or ``None``, and a last ``None`` for any newer item."""
    products = products_of(ranker, names, attributes)
    shown = np.full(len(products.items) + 1, None)
    shown[products.rows] = shown_highlights(attributes).to_numpy()
    return shown


@while_alive
def private_products(ranker: Ranker, names: pl.DataFrame, attributes: pl.DataFrame) -> np.ndarray:
    """Flag the products whose names or categories tell of health or sex. The last flag is for newer items."""
    products = products_of(ranker, names, attributes)
    flags = np.append(products.names.str.contains(_PRIVATE).fill_null(False).to_numpy(), False)
    for name in columns_for(attributes, "category"):
        flags[products.rows] |= attributes[name].str.contains(_PRIVATE).fill_null(False).to_numpy()
    return flags


@while_alive
def descriptions_of(ranker: Ranker, names: pl.DataFrame, attributes: pl.DataFrame) -> ItemDescriptions:
    """Describe the products, in the order of their numbers."""
    return ItemDescriptions.of(products_of(ranker, names, attributes).items, names, attributes)


@while_alive
def traits_of(ranker: Ranker, names: pl.DataFrame, attributes: pl.DataFrame) -> Traits:
    """Give what tells whether one product could stand in for another."""
    products = products_of(ranker, names, attributes)
    return Traits.of(descriptions_of(ranker, names, attributes), products.names, attributes, products.rows)


@while_alive
def guessed_vectors(ranker: Ranker, names: pl.DataFrame, attributes: pl.DataFrame) -> np.ndarray:
    """Place the products that the ranker's index lacks among the indexed ones with like descriptions."""
    vectors, size = ranker.index.vectors, len(products_of(ranker, names, attributes).items)
    if size == len(vectors) or attributes.is_empty():
        return np.zeros((size - len(vectors), vectors.shape[1]), np.float32)
    is_indexed = (np.arange(size) < len(vectors)).astype(float)
    descriptions = descriptions_of(ranker, names, attributes)
    return descriptions.peer_vectors(vectors, is_indexed, np.arange(len(vectors), size))


@while_alive
def guessed_demand(ranker: Ranker, names: pl.DataFrame, attributes: pl.DataFrame) -> np.ndarray:
    """Give the log of each product's demand over that of a rarely picked item, supposing that it is new.

    It is learned from the items that were new lately, and from those that nobody has picked yet.
    """
    descriptions = descriptions_of(ranker, names, attributes)
    size = len(products_of(ranker, names, attributes).items)
    debuts = np.pad(ranker.debuts, (0, size - len(ranker.debuts)))
    gain = peer_regression(descriptions, np.nan_to_num(debuts), 1.0 - np.isnan(debuts))
    # A brand's one great launch must not fill every list with all its untried products.
    return _NEW_SHIFT + _SOFT_LIMIT * np.arcsinh(gain / _SOFT_LIMIT)
