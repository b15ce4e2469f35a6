"""This module finds an item's brand and the words of its own name, which tell of no change in it."""

import polars as pl

from reviewrec.data.attribute_roles import columns_for
from reviewrec.data.attributes import attribute_values
from reviewrec.data.reviews import Reviews
from reviewrec.features.opinions.ngrams import stems_of
from reviewrec.text.clauses import WordSplitter


def brands_of(reviews: Reviews, items: pl.Series | None = None) -> pl.Series | None:
    """Give the brand of each item code, or of some ``items``, if the catalogue has brands."""
    columns = columns_for(reviews.attributes, "brand")
    return attribute_values(reviews, columns[0], items) if columns else None


def name_stems(reviews: Reviews, code: int) -> set[str]:
    """Give the stems of the words in an item's name and brand, if it has them."""
    item = reviews.ids["item"].names[[int(code)]]
    brand = brands_of(reviews, item)
    names = [*reviews.item_names.filter(item=item[0])["name"], *([] if brand is None else brand)]
    return stems_in(list(filter(None, names))) if any(names) else set()


def stems_in(texts: list[str]) -> set[str]:
    """Give the stems of all the words in some texts."""
    splitter = WordSplitter([""])
    splitter.split(pl.Series(texts, dtype=pl.String))
    return set(stems_of(splitter.words[1:]))
