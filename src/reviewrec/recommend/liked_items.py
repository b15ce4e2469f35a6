"""This module finds, among a person's own items, one that a listed item could stand in for."""

import numpy as np
import polars as pl

from reviewrec.data.attribute_roles import columns_for
from reviewrec.data.ragged import owners_of, ranges, slices
from reviewrec.features.linalg import row_dots, unit
from reviewrec.recommend.catalogue import Catalogue
from reviewrec.recommend.family_members import usual_members
from reviewrec.recommend.interactions import UserInteractions, is_disliked
from reviewrec.recommend.item_index import CONTENT

_LATEST = 20  # of a person's items
_PAIRS_AT_ONCE = 2**10
_ALIKE, _ALIKE_IN_CATEGORY = 0.6, 0.25  # cosines of the items' LSA vectors


def liked_alike(
    catalogue: Catalogue, histories: UserInteractions, users: np.ndarray, items: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find for each listed item one much like it that the person liked or bought, or -1, and its rating.

    Where the catalogue gives both items a category, that must be the same, and where it describes both, they
    must be alternatives by the rules of ``similar``. A private item is neither compared nor named.
    """
    starts = histories.offsets[users]
    places, offsets = ranges(starts, np.minimum(histories.offsets[users + 1], starts + _LATEST))
    rows, own = owners_of(offsets), histories.events.take(places)
    is_liked = ~is_disliked(own.ratings, catalogue.candidates.scale)
    usable = np.flatnonzero(is_liked & ~catalogue.is_private(own.items) & ~catalogue.is_private(items)[rows])
    pairs = catalogue.families[np.stack([own.items[usable], items[rows[usable]]])]
    cosines = _cosines(catalogue, pairs)
    first, second = catalogue.cached(_categories, lambda: _categories(catalogue))[pairs]
    alike = np.where(
        (first == 0) | (second == 0), cosines >= _ALIKE, (first == second) & (cosines >= _ALIKE_IN_CATEGORY)
    )
    described = alike & (pairs < len(catalogue.products.items)).all(axis=0)
    if described.any() and len(catalogue.history.reviews.attributes):
        members = usual_members(catalogue)[pairs[:, described]].clip(max=len(catalogue.products.items) - 1)
        alike[described] = catalogue.traits.could_stand_in(*members)
    chosen = usable[alike][np.argsort(-cosines[alike], kind="stable")]
    chosen = chosen[np.unique(rows[chosen], return_index=True)[1]]
    likes, ratings = np.full(len(items), -1), np.full(len(items), np.nan)
    likes[rows[chosen]], ratings[rows[chosen]] = own.items[chosen], own.ratings[chosen]
    return likes, ratings


def _cosines(catalogue: Catalogue, pairs: np.ndarray) -> np.ndarray:
    """Compare the content vectors of pairs of families ``[2, P]``, in slices that stay in the CPU's cache."""
    families, places = np.unique(pairs.ravel(), return_inverse=True)
    vectors, places = unit(catalogue.candidates.vectors(families, CONTENT)), places.reshape(2, -1)
    cosines = np.zeros(pairs.shape[1], np.float32)
    for some in slices(len(cosines), _PAIRS_AT_ONCE):
        cosines[some] = row_dots(*vectors[places[:, some]])
    return cosines


def _categories(catalogue: Catalogue) -> np.ndarray:
    """Give numbers that are equal for families with the same categories, and 0 for one with none."""
    if not columns_for(catalogue.history.reviews.attributes, "category"):
        return np.zeros(len(catalogue.items))
    terms = catalogue.descriptions.category
    hashes = np.bincount(terms.items, pl.Series(terms.terms).hash().to_numpy() >> 24, len(catalogue.items))
    return hashes[usual_members(catalogue)]
