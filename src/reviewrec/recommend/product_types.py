"""This module reads what type of thing a product is from the head noun of its name.

The head is the last word before any qualifying phrase, as "Kettle" is in "Steel Kettle with Filter". That of
a set is the word before "Set". Heads that are filed under the same categories are near synonyms.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.codes import Ids, pair_keys
from reviewrec.data.families import SIZE_WORDS
from reviewrec.features.item_descriptions import TermMatrix
from reviewrec.features.linalg import unit

_QUALIFIER = r"(?i)\s(?:(?:with|for|to|in|by|from)\s|[-–—|(\[]).*"
_CODE = r"\b\p{Lu}{2,3}\b|\S*\d\S*"  # such as "USB" and "X200"
_SET = r"(?i)\b(?:set|kit|duo|duet|trio|bundle|collection|system|routine|essentials)s?\b"
_WORD = r"\p{Han}|[\p{L}&&\P{Han}]{2,}"
_FEWEST_BRANDS = 3  # a word that fewer brands end a name with may be the name of a line


class ProductTypes(NamedTuple):
    """These are the types of the products, under their numbers.

    Attributes:
        heads: The code of each product's head, or -1 for none.
        vectors: Each head's unit vector of categories, or zeros if it is no known type.
        is_set: Whether each product is a set of several.
        intended: What its name says that it is for, if anything, as in "Kettle for Camping".
    """

    heads: np.ndarray
    vectors: np.ndarray
    is_set: np.ndarray
    intended: TermMatrix

    @classmethod
    def of(cls, names: pl.Series, brands: np.ndarray, categories: np.ndarray) -> ProductTypes:
        """Learn the types from the products' names, brand codes and vectors of categories."""
        names = names.cast(pl.String).fill_null("")
        phrases = names.str.replace(_QUALIFIER, "").str.replace_all(f"(?:{_CODE})|{_SET}", " ")
        words = phrases.str.replace_all(SIZE_WORDS, " ").str.to_lowercase().str.extract_all(_WORD)
        heads = Ids(words.list.last().fill_null("").str.replace(r"(\p{L}{3})s$", "$1"))
        is_set = names.str.contains(_SET).to_numpy()
        codes = np.where(words.list.len().to_numpy() > 0, heads.codes, -1)
        single = np.flatnonzero(~is_set & (codes >= 0))
        vectors = np.zeros((len(heads) + 1, categories.shape[1]), np.float32)
        np.add.at(vectors, heads.codes[single], categories[single])
        users = np.unique(pair_keys(heads.codes[single], brands[single])) >> 32
        vectors[np.bincount(users, minlength=len(vectors)) < _FEWEST_BRANDS] = 0
        uses = names.str.to_lowercase().str.extract(r"\sfor\s+(\w+)")
        intended = TermMatrix.of(np.flatnonzero(uses.is_not_null()), Ids(uses.drop_nulls()).codes, len(names))
        return cls(codes, unit(vectors), is_set, intended)

    def is_known(self, product: int) -> np.bool_:
        """Say whether a product's head is a known type."""
        return self.vectors[self.heads[product]].any()

    def cosines(self, product: int) -> np.ndarray:
        """Compare one product's type with all: 1 for the same head, or else NaN where either is unknown."""
        is_known, own = np.count_nonzero(self.vectors, axis=1) > 0, self.heads[product]
        cosines = np.where(is_known & is_known[own], self.vectors @ self.vectors[own], np.nan)
        if own >= 0:
            cosines[own] = 1
        return cosines[self.heads]
