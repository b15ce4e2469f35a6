"""This module finds an item's nearest neighbours, by a weighted sum of cosines and co-occurrence."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from reviewrec.data.codes import UNKNOWN
from reviewrec.data.finite import check_finite
from reviewrec.data.ids import canonical_ids
from reviewrec.data.ragged import slices
from reviewrec.errors import DataError
from reviewrec.io.reading.sources import as_series
from reviewrec.io.reading.table import quote
from reviewrec.recommend.catalogue import Catalogue, check_length
from reviewrec.recommend.item_index import COLLABORATIVE, CONTENT, HYBRID

_SHARES = [(CONTENT, 0.6), (HYBRID, 0.1), (COLLABORATIVE, 0.1)]
_COOCCURRENCE_SHARE = 0.2
_SCORES_AT_ONCE = 2**22


def similar_items(catalogue: Catalogue, items: Any, k: int) -> pl.DataFrame:
    """List the ``k`` items that are most similar to each of some items."""
    check_length(k)
    given = as_series(items).alias("item")
    numbers = catalogue.items.lookup(canonical_ids(given))
    if (numbers == UNKNOWN).any():
        name = given.filter(numbers == UNKNOWN)[0]
        raise DataError(f"The model knows no review or order of the item {quote(name)}. Check the id.")
    k = min(k, len(catalogue.items))
    best, scores = np.zeros((len(numbers), k), np.int64), np.zeros((len(numbers), k))
    step = max(1, _SCORES_AT_ONCE // len(catalogue.items))
    for some in slices(len(numbers), step):
        similarity = similarities(catalogue, numbers[some])
        top = np.sort(np.argpartition(-similarity, k - 1, axis=1)[:, :k])
        best[some] = np.take_along_axis(
            top, np.argsort(-np.take_along_axis(similarity, top, 1), stable=True), 1
        )
        scores[some] = np.take_along_axis(similarity, best[some], 1)
    asked, ranks = found = np.nonzero(np.isfinite(scores))
    columns = {"item": given[asked], "rank": ranks + 1, "similar_item": catalogue.items.names[best[found]]}
    return catalogue.named(columns | {"score": scores[found]}, best[found])


def similarities(catalogue: Catalogue, numbers: np.ndarray) -> np.ndarray:
    """Score some items against all, up to 1. An item itself, or one never chosen, gets minus infinity."""
    candidates, index = catalogue.candidates, catalogue.candidates.index
    vectors = candidates.vectors(numbers)
    for space, share in _SHARES:
        vectors[:, space] *= share
    similarity = check_finite(
        np.hstack([vectors @ index.vectors.T, vectors @ candidates.new_vectors.T]), "similarities"
    )
    indexed = np.flatnonzero(numbers < len(index.vectors))
    cooccurrence = index.cooccurrence[numbers[indexed]]
    boost = _COOCCURRENCE_SHARE * cooccurrence / cooccurrence[:, :1].clip(min=0.05)
    np.add.at(similarity, (indexed[:, None], index.neighbours[numbers[indexed]]), boost)
    similarity[:, ~candidates.pool.allowed] = similarity[np.arange(len(numbers)), numbers] = -np.inf
    return similarity
