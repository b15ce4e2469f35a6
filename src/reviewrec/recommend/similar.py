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
from reviewrec.recommend.catalogue import Catalogue, check_length
from reviewrec.recommend.eligibility import Filters, eligible
from reviewrec.recommend.family_opinions import family_opinions
from reviewrec.recommend.item_index import COLLABORATIVE, CONTENT, HYBRID

_SHARES = [(CONTENT, 0.6), (HYBRID, 0.1), (COLLABORATIVE, 0.1)]
_COOCCURRENCE_SHARE = 0.2
# Beside a weight of 1 on the reviews. The brand has none: its other products are seldom alternatives.
_DESCRIPTION_WEIGHTS = {"category": 1.5, "name": 1.5, "details": 0.5, "price": 0.15}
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
    best, scores = _nearest(catalogue, families, offered.pool.allowed, max(k, _NEAR) if better else k)
    is_listed = np.isfinite(scores)
    counts: dict[str, np.ndarray] = {}
    if better and len(numbers):
        is_better, counts = _compared(catalogue, better, families, best)
        is_listed &= is_better
    ranks = is_listed.cumsum(axis=1)
    found = np.nonzero(is_listed & (ranks <= k))
    shown = offered.shown[best[found]]
    columns = {"item": given[found[0]], "rank": ranks[found], "similar_item": catalogue.items.names[shown]}
    table = catalogue.named(columns | {"score": scores[found]}, shown)
    if not better:
        return table
    topic = pl.lit(better.reader.topics[better.topic])
    return table.with_columns(topic=topic, **{name: each[found] for name, each in counts.items()})


def _nearest(
    catalogue: Catalogue, families: np.ndarray, allowed: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Give each family's nearest allowed ones ``[F, k]``, and their scores: minus infinity for none."""
    k = min(k, len(catalogue.items))
    best, scores = np.zeros((len(families), k), np.int64), np.zeros((len(families), k))
    for some in slices(len(families), max(1, _SCORES_AT_ONCE // len(catalogue.items))):
        similarity = similarities(catalogue, families[some])
        similarity[:, ~allowed] = -np.inf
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


def similarities(catalogue: Catalogue, families: np.ndarray) -> np.ndarray:
    """Score some families against all, by their numbers, up to 1. Each gets minus infinity for itself."""
    similarity = _by_reviews(catalogue, families)
    if len(catalogue.history.reviews.item_names) or len(catalogue.history.reviews.attributes):
        # A few reviews say little of what an item is, and with none its vectors only repeat its description.
        counts = catalogue.candidates.demand.counts
        similarity *= (counts + 1) / (counts + 3)
        for row, family in zip(similarity, families, strict=True):
            _add_descriptions(catalogue, family, row)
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


def _add_descriptions(catalogue: Catalogue, family: int, similarity: np.ndarray) -> None:
    """Make one family's similarities a weighted mean with those of each kind of term that it has."""
    described, total = len(catalogue.products.items), 1.0
    leading = catalogue.leading[:described].clip(max=described - 1)
    if family >= described:
        return
    for kind, weight in _DESCRIPTION_WEIGHTS.items():
        cosines = getattr(catalogue.descriptions, kind).cosines(leading[family])
        similarity[:described] += weight * cosines[leading]
        total += weight * cosines[leading[family]]
    similarity /= total
