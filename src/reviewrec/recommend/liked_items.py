"""This module finds, among a person's own items, one that a listed item could stand in for."""

import numpy as np
import polars as pl

from reviewrec.data.attribute_roles import columns_for
from reviewrec.data.ragged import ranges
from reviewrec.features.linalg import row_dots, unit
from reviewrec.recommend.catalogue import Catalogue
from reviewrec.recommend.family_members import usual_members
from reviewrec.recommend.interactions import LIKED, UserInteractions, liking
from reviewrec.recommend.item_index import CONTENT

_LATEST = 20  # of a person's items
_ALIKE, _ALIKE_IN_CATEGORY = 0.6, 0.25  # cosines of the items' LSA vectors


def liked_alike(
    catalogue: Catalogue, histories: UserInteractions, users: np.ndarray, items: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find for each listed item one much like it that the person liked or bought, or -1, and its rating.

    Where the catalogue gives both items a category, that must be the same.
    """
    starts = histories.offsets[users]
    places, offsets = ranges(starts, np.minimum(histories.offsets[users + 1], starts + _LATEST))
    rows, own = np.repeat(np.arange(len(items)), np.diff(offsets)), histories.events.take(places)
    pair = catalogue.families[own.items], catalogue.families[items[rows]]
    cosines = row_dots(*(unit(catalogue.candidates.vectors(each, CONTENT)) for each in pair))
    categories = catalogue.cached(_categories, lambda: _categories(catalogue))
    first, second = (categories[each] for each in pair)
    alike = np.where(
        (first == 0) | (second == 0), cosines >= _ALIKE, (first == second) & (cosines >= _ALIKE_IN_CATEGORY)
    )
    chosen = np.flatnonzero(alike & ~(liking(own.ratings, catalogue.candidates.scale) < LIKED))
    chosen = chosen[np.argsort(-cosines[chosen], kind="stable")]
    chosen = chosen[np.unique(rows[chosen], return_index=True)[1]]
    likes, ratings = np.full(len(items), -1), np.full(len(items), np.nan)
    likes[rows[chosen]], ratings[rows[chosen]] = own.items[chosen], own.ratings[chosen]
    return likes, ratings


def _categories(catalogue: Catalogue) -> np.ndarray:
    """Give numbers that are equal for families with the same categories, and 0 for one with none."""
    if not columns_for(catalogue.history.reviews.attributes, "category"):
        return np.zeros(len(catalogue.items))
    terms = catalogue.descriptions.category
    hashes = np.bincount(terms.items, pl.Series(terms.terms).hash().to_numpy() >> 24, len(catalogue.items))
    return hashes[usual_members(catalogue)]
