"""This module finds an item's nearest neighbours, by a weighted sum of cosines and co-occurrence."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.codes import UNKNOWN
from reviewrec.data.finite import check_finite
from reviewrec.data.ids import canonical_ids
from reviewrec.data.ragged import slices
from reviewrec.errors import DataError
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.io.reading.sources import as_series
from reviewrec.io.reading.table import quote
from reviewrec.recommend.catalogue import Catalogue
from reviewrec.recommend.eligibility import Eligible, Filters, check_length, eligible
from reviewrec.recommend.family_members import usual_members
from reviewrec.recommend.family_opinions import family_opinions
from reviewrec.recommend.item_index import COLLABORATIVE, CONTENT, HYBRID

_SHARES = [(CONTENT, 0.6), (HYBRID, 0.1), (COLLABORATIVE, 0.1)]
_COOCCURRENCE_SHARE = 0.2
_POOR = 0.5  # the factor on an alternative at a far price, where conditions ask for it
_NAME_WEIGHT = 1.5  # beside a weight of 1 on the reviews, where names are all that the catalogue has
_SCORES_AT_ONCE = 2**22
_NEAR = 50  # an item that is better, but not among so many nearest, is no alternative
_ENOUGH_SILENCE = 10  # reviews


class Better(NamedTuple):
    """Alternatives must do better on the reader's topic with this number."""

    reader: OpinionReader
    topic: int


def similar_items(
    catalogue: Catalogue, items: Any, k: int, filters: Filters, better: Better | None = None
) -> pl.DataFrame:
    """List the ``k`` items that are most similar to each of some items, one of each other family."""
    check_length(k)
    given = as_series(items).alias("item")
    numbers = catalogue.items.lookup(canonical_ids(given))
    if (unknown := numbers == UNKNOWN).any():
        name = given.filter(unknown)[0]
        raise DataError(f"The model knows no review or order of the item {quote(name)}. Check the id.")
    families, offered = catalogue.families[numbers], eligible(catalogue, filters)
    # Conditions may ask for another category or price, so they lift the bar on poor alternatives.
    best, scores = _nearest(catalogue, numbers, offered, max(k, _NEAR) if better else k, not filters.where)
    is_listed = np.isfinite(scores)
    counts: dict[str, np.ndarray] = {}
    if better and len(numbers):
        is_better, counts = _compared(catalogue, better, families, best)
        is_listed &= is_better
    ranks = is_listed.cumsum(axis=1)
    found = np.nonzero(is_listed & (ranks <= k))
    shown = offered.shown[best[found]]
    columns = {"item": given[found[0]], "rank": ranks[found], "similar_item": catalogue.items.names[shown]}
    table = pl.DataFrame(catalogue.with_names(columns | {"score": scores[found]}, shown))
    if not better:
        return table
    topic = pl.lit(better.reader.topics[better.topic])
    return table.with_columns(topic=topic, **{name: each[found] for name, each in counts.items()})


def _nearest(
    catalogue: Catalogue, items: np.ndarray, offered: Eligible, k: int, strict: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Give each item's nearest allowed families ``[F, k]``, and their scores: minus infinity for none."""
    k = min(k, len(catalogue.items))
    best, scores = np.zeros((len(items), k), np.int64), np.zeros((len(items), k))
    for some in slices(len(items), max(1, _SCORES_AT_ONCE // len(catalogue.items))):
        similarity = _similarities(catalogue, items[some], offered.shown, strict)
        similarity[:, ~offered.pool.allowed] = -np.inf
        top = np.sort(np.argpartition(-similarity, k - 1, axis=1)[:, :k])
        best[some] = np.take_along_axis(
            top, np.argsort(-np.take_along_axis(similarity, top, 1), stable=True), 1
        )
        scores[some] = np.take_along_axis(similarity, best[some], 1)
    return best, scores


def _compared(
    catalogue: Catalogue, better: Better, families: np.ndarray, others: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Flag the ``others [F, k]`` that do better on the topic, and give their counts on it.

    A smaller share of their reviews must complain, and praise must outweigh complaints by more, and at least
    two to one. Silence on the topic counts only from an item with enough reviews.
    """
    both = np.column_stack([families, others])
    distinct, places = np.unique(both, return_inverse=True)
    said = family_opinions(catalogue, better.reader, distinct)
    mentions, positive, negative = (
        each[:, better.topic][places] for each in (said.mentions, said.positive, said.negative)
    )
    reviews = said.reviews[places]
    complaining, net = negative / reviews.clip(min=1), (positive - negative) / (reviews + 3)
    is_better = (complaining <= complaining[:, :1]) & (net > net[:, :1]) & (positive >= 2 * negative)
    is_better &= (positive > 0) | (reviews >= _ENOUGH_SILENCE)
    return is_better[:, 1:], {
        "reviews": mentions[:, 1:],
        "positive": positive[:, 1:],
        "negative": negative[:, 1:],
    }


def _similarities(catalogue: Catalogue, items: np.ndarray, shown: np.ndarray, strict: bool) -> np.ndarray:
    """Score some items against all families, up to 1, of which each is ``shown`` as one of its members.

    An item's own family gets minus infinity, and if ``strict`` so does a poor alternative.
    """
    families, reviews = catalogue.families[items], catalogue.history.reviews
    similarity = _by_reviews(catalogue, families)
    if len(reviews.item_names) or len(reviews.attributes):
        # A few reviews say little of what an item is, and with none its vectors only repeat its description.
        counts = catalogue.candidates.demand.counts
        similarity *= (counts + 1) / (counts + 3)
        for row, item in zip(similarity, items, strict=True):
            if item < len(catalogue.products.items) and len(reviews.attributes):
                _add_traits(catalogue, item, shown, strict, row)
            elif catalogue.families[item] < len(catalogue.products.items):
                _add_names(catalogue, catalogue.families[item], row)
    similarity[np.arange(len(families)), families] = -np.inf
    return similarity


def _by_reviews(catalogue: Catalogue, families: np.ndarray) -> np.ndarray:
    candidates, index = catalogue.candidates, catalogue.candidates.index
    vectors = candidates.vectors(families)
    for space, share in _SHARES:
        vectors[:, space] *= share
    similarity = check_finite(
        np.hstack([vectors @ index.vectors.T, vectors @ candidates.new_vectors.T]), "similarities"
    )
    indexed = np.flatnonzero(families < len(index.vectors))
    cooccurrence = index.cooccurrence[families[indexed]]
    boost = _COOCCURRENCE_SHARE * cooccurrence / cooccurrence[:, :1].clip(min=0.05)
    np.add.at(similarity, (indexed[:, None], index.neighbours[families[indexed]]), boost)
    return similarity


def _add_names(catalogue: Catalogue, family: int, similarity: np.ndarray) -> None:
    """Make one family's similarities a weighted mean with those of the names."""
    leading = _described(catalogue, usual_members(catalogue))
    cosines = catalogue.descriptions.name.cosines(leading[family])
    similarity[: len(leading)] += _NAME_WEIGHT * cosines[leading]
    similarity /= 1 + _NAME_WEIGHT * cosines[leading[family]]


def _add_traits(
    catalogue: Catalogue, item: int, shown: np.ndarray, strict: bool, similarity: np.ndarray
) -> None:
    """Make one item's similarities a weighted mean with those of the traits, and discount them by price."""
    traits, leading = catalogue.traits, _described(catalogue, usual_members(catalogue))
    product = int(leading[catalogue.families[item]])
    weight = (sums := traits.likeness(product))[product]
    factors = traits.price_factors(item, _described(catalogue, shown))
    if strict and weight and traits.least_likeness:
        likeness = sums[leading] / weight
        factors *= traits.within_reach(likeness, product)
        near = np.flatnonzero(factors)
        factors[near] *= traits.likeness_factors(likeness[near], product, leading[near])
        similarity[len(leading) :] = -np.inf  # nothing speaks for an item that the catalogue lacks
    described = similarity[: len(leading)]
    described += sums[leading]
    similarity /= 1 + weight
    described -= np.abs(described) * (1 - np.where(factors > 0, factors, _POOR))
    if strict:
        described[factors == 0] = -np.inf


def _described(catalogue: Catalogue, members: np.ndarray) -> np.ndarray:
    """Keep, of each family's member, those of the families that the catalogue describes."""
    described = len(catalogue.products.items)
    return members[:described].clip(max=described - 1)
