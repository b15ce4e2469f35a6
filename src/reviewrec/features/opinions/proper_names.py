"""This module finds the phrases that name the shop's brands and products, and so state no opinion."""

import numpy as np
import polars as pl

from reviewrec.data.attribute_roles import columns_for
from reviewrec.data.reviews import Reviews
from reviewrec.features.opinions.ngrams import BIGRAM, Ngrams
from reviewrec.text.clauses import Words

_MOST_NAMES, _MOST_USES = 50_000, 60
_LEAST_CAPITALISED = 0.4


def name_bigrams(reviews: Reviews, texts: pl.Series, words: Words, ngrams: Ngrams) -> np.ndarray:
    """List the bigrams that are in the catalogue's names, and that reviewers often write with capitals.

    The capitals tell "Glow Recipe" from "dark spots", which a product's name may hold as well.
    """
    brands = [reviews.attributes[column].unique() for column in columns_for(reviews.attributes, "brand")[:1]]
    names = pl.concat([*brands, reviews.item_names["name"].head(_MOST_NAMES)]).drop_nulls()
    if names.is_empty():
        return ngrams.names
    listed = ngrams.features(ngrams.split(names))[:, BIGRAM]
    is_listed = np.bincount(listed, minlength=len(ngrams.bigrams)) > 0
    is_listed &= ngrams.bigrams >> 15 > 0  # which leaves out the unknown bigram, and a clause's first word

    bigrams = ngrams.features(words)[:, BIGRAM]
    places = np.flatnonzero(is_listed[bigrams])
    uses = pl.DataFrame({"bigram": bigrams[places], "place": places}).group_by("bigram").head(_MOST_USES)
    places = uses["place"].to_numpy()
    owners = texts.gather(words.offsets.searchsorted(places, "right") - 1)
    first, second = (owners.str.slice(pl.Series(words.spans[at, 0]), 1) for at in (places - 1, places))
    shares = uses.with_columns(share=(first + second).str.contains(r"^\p{Lu}{2}$")).group_by("bigram").mean()
    return shares.filter(pl.col("share") >= _LEAST_CAPITALISED)["bigram"].sort().to_numpy()
