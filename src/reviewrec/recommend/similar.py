"""Items like a given one."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from reviewrec.data.codes import UNKNOWN
from reviewrec.data.finite import finite
from reviewrec.data.ids import canonical_ids
from reviewrec.data.ragged import slices
from reviewrec.errors import DataError
from reviewrec.io.reading.sources import as_series
from reviewrec.io.reading.table import quote
from reviewrec.recommend.catalogue import Catalogue, check_length
from reviewrec.recommend.item_index import AUDIENCE, JOINT, WORDING

_SHARES = [(WORDING, 0.6), (JOINT, 0.1), (AUDIENCE, 0.1)]
_CLOSENESS_SHARE = 0.2
_SCORES_AT_ONCE = 2**22


def similar_items(catalogue: Catalogue, items: Any, k: int) -> pl.DataFrame:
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
        alike = likeness(catalogue, numbers[some])
        top = np.sort(np.argpartition(-alike, k - 1, axis=1)[:, :k])
        best[some] = np.take_along_axis(top, np.argsort(-np.take_along_axis(alike, top, 1), stable=True), 1)
        scores[some] = np.take_along_axis(alike, best[some], 1)
    asked, ranks = found = np.nonzero(np.isfinite(scores))
    columns = {"item": given[asked], "rank": ranks + 1, "similar_item": catalogue.items.names[best[found]]}
    return catalogue.named(columns | {"score": scores[found]}, best[found])


def likeness(catalogue: Catalogue, numbers: np.ndarray) -> np.ndarray:
    """Of some items to every item, at most 1. It is minus infinity to itself, and to one never picked."""
    scene, atlas = catalogue.scene, catalogue.scene.atlas
    vectors = scene.vectors(numbers)
    for space, share in _SHARES:
        vectors[:, space] *= share
    alike = finite(np.hstack([vectors @ atlas.vectors.T, vectors @ scene.later.T]), "similarities")
    mapped = np.flatnonzero(numbers < len(atlas.vectors))
    closeness = atlas.closeness[numbers[mapped]]
    boost = _CLOSENESS_SHARE * closeness / closeness[:, :1].clip(min=0.05)
    np.add.at(alike, (mapped[:, None], atlas.neighbours[numbers[mapped]]), boost)
    alike[:, ~scene.shelf.allowed] = alike[np.arange(len(numbers)), numbers] = -np.inf
    return alike
