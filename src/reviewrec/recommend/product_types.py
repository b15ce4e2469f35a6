"""This module reads what type of thing a product is from the head noun of its name.

The head is the last word before any qualifying phrase, as "Kettle" is in "Steel Kettle with Filter". That of
a set is the word before "Set". Heads that are filed under the same categories are near synonyms. Where
another word is a type that fits the product's category far better, as "Knife" is in "Knife and Pan"
among knives, that is the head.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.codes import Ids, pair_keys
from reviewrec.data.families import SIZE_WORDS
from reviewrec.features.item_descriptions import TermMatrix
from reviewrec.features.linalg import row_dots, unit

Numbers = int | np.ndarray | slice
"""Products are compared as one with a slice of all, or as the pairs of two arrays."""

_QUALIFIER = r"(?i)\s(?:(?:with|for|to|in|by|from)\s|[-–—|(\[]).*"
_USE = r"(?i)\s(?:for|to)\s.*"  # this may name another type, as in "Filter for Kettle"
_CODE = r"\b\p{Lu}{2,3}\b|\S*\d\S*"  # such as "USB" and "X200"
_SET = r"(?i)\b(?:set|kit|duo|duet|trio|bundle|collection|system|routine|essentials)s?\b"
_WORD = r"\p{Han}|[\p{L}&&\P{Han}]{2,}"
_FITS_BETTER = 0.3  # in the cosine of a type with a product's categories
_FEWEST_BRANDS = 3  # a word that fewer brands end a name with may be the name of a line


class ProductTypes(NamedTuple):
    """These are the types of the products, under their numbers.

    Attributes:
        heads: The code of each product's head, or -1 for none.
        vectors: Each head's unit vector of categories, or zeros if it is no known type.
        is_type: Whether each head is a known type.
        is_set: Whether each product is a set of several.
        intended: What its name says that it is for, if anything, as in "Kettle for Camping".
    """

    heads: np.ndarray
    vectors: np.ndarray
    is_type: np.ndarray
    is_set: np.ndarray
    intended: TermMatrix

    @classmethod
    def of(cls, names: pl.Series, brands: np.ndarray, categories: np.ndarray) -> ProductTypes:
        """Learn the types from the products' names, brand codes and vectors of categories."""
        names = names.cast(pl.String).fill_null("")
        words = _words_before(_QUALIFIER, names)
        heads = Ids(words.list.last().fill_null(""))
        is_set = names.str.contains(_SET).to_numpy()
        codes = np.where(words.list.len().to_numpy() > 0, heads.codes, -1)
        single = np.flatnonzero(~is_set & (codes >= 0))
        vectors = np.zeros((len(heads) + 1, categories.shape[1]), np.float32)
        np.add.at(vectors, heads.codes[single], categories[single])
        users = np.unique(pair_keys(heads.codes[single], brands[single])) >> 32
        vectors[np.bincount(users, minlength=len(vectors)) < _FEWEST_BRANDS] = 0
        vectors = unit(vectors)
        is_type = np.count_nonzero(vectors, axis=1) > 0
        codes = _best_fitting(codes, _words_before(_USE, names), heads, vectors, is_type, categories)
        uses = names.str.to_lowercase().str.extract(r"\sfor\s+(\w+)")
        intended = TermMatrix.of(np.flatnonzero(uses.is_not_null()), Ids(uses.drop_nulls()).codes, len(names))
        return cls(codes, vectors, is_type, is_set, intended)

    def cosines(self, own: Numbers, others: Numbers) -> np.ndarray:
        """Compare products' types: 1 for the same head, or else NaN where either is unknown."""
        first, second = self.heads[own], self.heads[others]
        is_known = self.is_type[first] & self.is_type[second]
        cosines = np.where(is_known, dots(self.vectors, first, second), np.nan)
        return np.where((first == second) & (first >= 0), 1, cosines)


def dots(vectors: np.ndarray, own: Numbers, others: Numbers) -> np.ndarray:
    """Give the dot products of one row with others, or of each of some rows with its other."""
    if isinstance(own, np.ndarray):
        return row_dots(vectors[own], vectors[others])
    return (vectors @ vectors[own])[others]


def _words_before(ending: str, names: pl.Series) -> pl.Series:
    """List the words of each name that could be a type, in the singular."""
    phrases = names.str.replace(ending, "").str.replace_all(f"(?:{_CODE})|{_SET}", " ")
    words = phrases.str.replace_all(SIZE_WORDS, " ").str.to_lowercase().str.extract_all(_WORD)
    return words.list.eval(pl.element().str.replace(r"(\p{L}{3})s$", "$1"))


def _best_fitting(
    codes: np.ndarray,
    words: pl.Series,
    heads: Ids,
    vectors: np.ndarray,
    is_type: np.ndarray,
    categories: np.ndarray,
) -> np.ndarray:
    """Replace each head that is a known type by a word of its name that fits the category far better."""
    table = words.to_frame("word").with_row_index("product").explode("word").drop_nulls()
    products, types = table["product"].to_numpy(), heads.lookup(table["word"])
    products, types = (each[is_type[types] & is_type[codes[products]]] for each in (products, types))
    gains = row_dots(vectors[types] - vectors[codes[products]], categories[products])
    better = np.argsort(gains, kind="stable")[np.sum(gains < _FITS_BETTER) :]
    codes = codes.copy()
    codes[products[better]] = types[better]
    return codes
