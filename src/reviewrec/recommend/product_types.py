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
from reviewrec.recommend.term_products import Numbers, dots

_QUALIFIER = r"(?i)\s(?:(?:with|for|to|in|by|from)\s|[-–—|(\[]).*"
_USE = r"(?i)\s(?:for|to)\s.*"  # this may name another type, as in "Filter for Kettle"
_CODE = r"\b\p{Lu}{2,3}\b|\S*\d\S*"  # such as "USB" and "X200"
_SET = r"(?i)\b(?:set|kit|duo|duet|trio|bundle|collection|system|routine|essentials)s?\b"
_ACCESSORY = r"(?i)\b(?:accessor(?:y|ies)|(?:applicator|attachment|replacement|spare)s?|refills)\b"
_SHARE_OF_DEVICES, _DEARER = 1 / 3, 2.5  # of a brand's products, and beside the price of a supply
_WORD = r"\p{Han}|[\p{L}&&\P{Han}]{2,}"
_AMOUNT = r"(?i)\d\s*(?:[mcd]?l|[mk]?g|fl|oz|lbs?|(?:ounce|gram|lit(?:er|re)|gallon)s?)\b|^[\d./ ]+/[\d./ ]+$"
_FEWEST_USES, _HEAD_SHARE = 10, 0.3  # a word of so many names is no type if it ends a smaller share
_FITS_BETTER = 0.3  # in the cosine of a type with a product's categories
_FEWEST_BRANDS = 3  # a word that fewer brands end a name with may be the name of a line


class ProductTypes(NamedTuple):
    """These are the types of the products, under their numbers.

    Attributes:
        nouns: The known types.
        heads: The code of each product's head, or -1 for none.
        vectors: Each head's unit vector of categories, or zeros if it is no known type.
        is_type: Whether each head is a known type.
        is_set: Whether each product is a set of several.
        is_accessory: Whether its name says that it only serves another product.
        is_supply: Whether it is likely to be used up in its maker's devices.
        by_amount: Whether it is sold by weight or volume, as polish is and a polishing cloth is not.
        intended: What its name says that it is for, if anything, as in "Kettle for Camping".
    """

    nouns: pl.Series
    heads: np.ndarray
    vectors: np.ndarray
    is_type: np.ndarray
    is_set: np.ndarray
    is_accessory: np.ndarray
    is_supply: np.ndarray
    by_amount: np.ndarray
    intended: TermMatrix

    @classmethod
    def of(
        cls,
        names: pl.Series,
        sizes: pl.Series,
        brands: np.ndarray,
        prices: np.ndarray,
        categories: np.ndarray,
    ) -> ProductTypes:
        """Learn the types from the products' names, sizes, brand codes and vectors of categories."""
        names = names.cast(pl.String).fill_null("")
        words = _nouns(_words_before(_QUALIFIER, names))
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
        by_amount, usually_by_amount = _by_amount(sizes, codes, is_type)
        is_accessory = names.str.replace(_QUALIFIER, "").str.contains(_ACCESSORY).to_numpy()
        is_supply = _supplies(by_amount | usually_by_amount, is_set, brands, prices)
        nouns = heads.names.filter(is_type[:-1])
        return cls(nouns, codes, vectors, is_type, is_set, is_accessory, is_supply, by_amount, intended)

    def cosines(self, own: Numbers, others: Numbers) -> np.ndarray:
        """Compare products' types: 1 for the same head, or else NaN where either is unknown."""
        first, second = self.heads[own], self.heads[others]
        is_known = self.is_type[first] & self.is_type[second]
        cosines = np.where(is_known, dots(self.vectors, first, second), np.nan)
        return np.where((first == second) & (first >= 0), 1, cosines)


def _nouns(words: pl.Series) -> pl.Series:
    """Drop the words that seldom end a name, such as "Pro" and "Steel", as they only qualify a type."""
    counts = words.explode().drop_nulls().rename("word").value_counts()
    last = words.list.last().drop_nulls().rename("word").value_counts(name="last")
    seldom = counts.join(last, on="word", how="left").filter(
        pl.col("count") >= _FEWEST_USES, pl.col("last").fill_null(0) < _HEAD_SHARE * pl.col("count")
    )
    return words.list.eval(pl.element().filter(~pl.element().is_in(seldom["word"].implode())))


def _by_amount(sizes: pl.Series, codes: np.ndarray, is_type: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Flag the products that are sold by weight or volume, and those of a type that mostly is."""
    has_amount = sizes.str.contains(_AMOUNT).fill_null(False).to_numpy()
    is_usual = is_type[codes] & (np.bincount(codes + 1, 2.0 * has_amount - 1)[codes + 1] > 0)
    return np.where(sizes.is_null().to_numpy(), is_usual, has_amount), is_usual


def _supplies(
    is_used_up: np.ndarray, is_set: np.ndarray, brands: np.ndarray, prices: np.ndarray
) -> np.ndarray:
    """Flag what a maker of far dearer devices sells to be used up, as it is likely to be for those."""
    table = pl.DataFrame({"brand": brands, "price": np.where(is_used_up | is_set, 0, np.nan_to_num(prices))})
    devices = table.select(pl.col("price").quantile(1 - _SHARE_OF_DEVICES, "lower").over("brand"))["price"]
    return is_used_up & (_DEARER * prices <= devices.to_numpy())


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
