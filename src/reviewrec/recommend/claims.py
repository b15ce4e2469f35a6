"""This module finds the features that products' names claim, such as "Cordless", and who else has them.

The features are the shop's own. They are the words that it also uses in categories, highlights, ingredients
and other labels, and each weighs more the more surely it foretells such a label when it is in a name.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.attribute_roles import Role, columns_for
from reviewrec.data.catalogue import flattened
from reviewrec.data.families import SIZE_WORDS
from reviewrec.features.item_descriptions import TermMatrix
from reviewrec.recommend.term_products import Numbers, products_of_rows

_NO_LABELS: tuple[Role, ...] = (
    "brand",
    "price",
    "parent",
    "sold_out",
    "in_stock",
    "backorder",
    "bookkeeping",
)
_ABSENT = r"(?i)\b(?:without|free (?:of|from)) .*|\w+[- ](?:free|alternative|effect)\b"
_FILLER = r"\b(?:and|for|the|with)\b"
_GRADE = r"(\p{L}{4})\p{L}*[ -](\p{Lu})\d*\b"  # "Type A" and "Type C" are two features
_WORD = r"\p{Han}|[\p{L}&&\P{Han}]{3,}"
_STEM_LENGTH = 6
_FEWEST_PRODUCTS = 3  # a phrase that fewer have is prose, and no label
_BRAND_PRIOR = 2
_LEAST_WEIGHT = 0.01
_LISTED = 0.5  # a feature that is only listed may be a minor one, so it meets this much of a claim
_ENTRY = ("product", "word")


class Claims(NamedTuple):
    """These are the features of the products, under their numbers.

    Attributes:
        made: The weight, up to 1, of each feature that a product's name claims.
        had: How surely it has each feature, up to 1.
        totals: The sum of its claims.
        filed: The sum of those that its category states too.
    """

    made: TermMatrix
    had: TermMatrix
    totals: np.ndarray
    filed: np.ndarray

    @classmethod
    def of(
        cls,
        names: pl.Series,
        nouns: pl.Series,
        brands: np.ndarray,
        attributes: pl.DataFrame,
        rows: np.ndarray,
    ) -> Claims:
        """Read the claims. ``nouns`` name types, and ``rows`` has the number of each row of attributes."""
        size, labels = len(names), _label_words(attributes, rows)
        named = _stems(names.cast(pl.String).to_frame("text").with_row_index("product"))
        named = named.join(labels, on=_ENTRY, how="left")
        weights = _weights(named, labels, brands)
        had = pl.concat([labels, named.with_columns(had=1.0)]).join(weights, on="word")
        had = had.group_by("product", "term").agg(pl.col("had").max())
        # "Kettle" among kettles is the type, whose synonyms would seem to lack it.
        is_filed = pl.col("had").eq_missing(1)
        is_type = pl.col("word").is_in(_stems(nouns.to_frame("text"))["word"].implode())
        made = named.filter(~(is_filed & is_type)).join(weights, on="word")
        sums = (np.bincount(each["product"], each["weight"], size) for each in (made, made.filter(is_filed)))
        return cls(_matrix(made, "weight", size), _matrix(had, "had", size), *sums)

    def compared(self, own: Numbers, others: Numbers) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sum the own product's claims that each other meets beyond the category, and those that it lacks.

        The third sum is of the other's claims that the own product lacks.
        """
        met = products_of_rows(self.made, self.had, own, others)
        added = self.totals[others] - products_of_rows(self.had, self.made, own, others)
        return (met - self.filed[own]).clip(min=0), self.totals[own] - met, added


def _label_words(attributes: pl.DataFrame, rows: np.ndarray) -> pl.DataFrame:
    """Give each ``product`` the words of its labels, and how surely each is ``had``."""
    skipped = {name for role in _NO_LABELS for name in columns_for(attributes, role)}
    categories = columns_for(attributes, "category")
    parts = [pl.DataFrame(schema={"product": pl.UInt32, "word": pl.UInt64, "had": pl.Float64})]
    for name in attributes.columns[1:]:
        if name in skipped or not attributes[name].drop_nulls().head(1000).str.contains(_WORD).any():
            continue
        places, values = flattened(attributes[name])
        table = pl.DataFrame({"product": rows[places].astype(np.uint32), "text": values.str.split(",")})
        labels = table.explode("text").group_by("text").agg("product")
        words = _stems(labels.filter(pl.col("product").list.len() >= _FEWEST_PRODUCTS)).explode("product")
        parts.append(words.with_columns(had=1.0 if name in categories else _LISTED))
    return pl.concat(parts).group_by(_ENTRY).max()


def _stems(table: pl.DataFrame) -> pl.DataFrame:
    """Give a row for each distinct ``word`` of each ``text``, but for what that says is absent."""
    text = (
        pl.col("text")
        .str.replace_all(f"{_ABSENT}|{_FILLER}|{SIZE_WORDS}", " ")
        .str.replace_all(_GRADE, "$1$2")
    )
    text = text.str.to_lowercase().str.replace_all(r"(\p{L}{3})s\b", "$1")
    words = text.str.extract_all(_WORD).list.eval(pl.element().str.head(_STEM_LENGTH)).list.unique()
    table = table.with_columns(word=words).drop("text").explode("word").drop_nulls("word")
    return table.with_columns(pl.col("word").hash())  # numbers are quicker to join


def _weights(named: pl.DataFrame, labels: pl.DataFrame, brands: np.ndarray) -> pl.DataFrame:
    """Number the features, and weigh each by how much likelier its label is where a name has the word.

    Each brand has one vote, so that the name of a line is no feature.
    """
    by_brand = named.with_columns(brand=brands[named["product"].to_numpy()]).group_by("word", "brand")
    votes = by_brand.agg(share=pl.col("had").is_not_null().mean())
    usual = labels.group_by("word").agg(usual=pl.len() / len(brands))
    gain = (pl.col("share") - pl.col("usual")).sum().clip(lower_bound=0) / (pl.len() + _BRAND_PRIOR)
    weights = votes.join(usual, on="word").group_by("word").agg(weight=gain**2)
    return weights.filter(pl.col("weight") >= _LEAST_WEIGHT).sort("word").with_row_index("term")


def _matrix(entries: pl.DataFrame, weights: str, size: int) -> TermMatrix:
    entries = entries.sort("product", "term")
    products, terms = (entries[name].to_numpy().astype(np.int64) for name in ("product", "term"))
    return TermMatrix.of(products, terms, size)._replace(weights=entries[weights].to_numpy())
