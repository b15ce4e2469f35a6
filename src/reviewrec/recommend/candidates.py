"""This module generates a few hundred candidates for each user, in time that the catalogue does not set."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reviewrec.kernels.allocation import empty, zeros
from reviewrec.kernels.jit import kernel
from reviewrec.recommend.interactions import UserInteractions
from reviewrec.recommend.item_index import ItemIndex, insert_top_k

_POPULAR, _COOCCURRING, _SIMILAR = 64, 48, 96
POOL_VECTORS = 4096
_PROFILE_WEIGHT = 3.0


class CandidatePool(NamedTuple):
    """The pool holds the items that may be recommended.

    Attributes:
        allowed: A flag for each item.
        order: Those items, the most popular first.
        vectors: The ``HYBRID`` vectors of the first ``POOL_VECTORS`` of them.
        popularity: The popularity of those.
    """

    allowed: np.ndarray
    order: np.ndarray
    vectors: np.ndarray
    popularity: np.ndarray


class Candidates(NamedTuple):
    """Each user has ``items [U, C]``, with -1 in empty places, and their co-occurrence with the history."""

    items: np.ndarray
    cooccurrence: np.ndarray


def generate_candidates(
    histories: UserInteractions,
    weights: np.ndarray,
    profiles: np.ndarray,
    pool: CandidatePool,
    index: ItemIndex,
    least: int,
) -> Candidates:
    """Gather the most popular items, the history's co-occurring items, and those nearest to the profile.

    None is in the user's history. There are at least ``least``, if the pool has that many.
    """
    popular = max(_POPULAR, min(least, len(pool.order)))
    shape = len(profiles), popular + _COOCCURRING + _SIMILAR
    found = Candidates(np.full(shape, -1), np.zeros(shape, np.float32))
    queries = np.ascontiguousarray(_PROFILE_WEIGHT * profiles)
    _generate(
        histories.offsets,
        histories.events.items,
        weights,
        queries,
        *pool,
        index.neighbours,
        index.cooccurrence,
        *found,
    )
    return found


@kernel
def _generate(
    offsets: np.ndarray,
    history: np.ndarray,
    weights: np.ndarray,
    queries: np.ndarray,
    allowed: np.ndarray,
    order: np.ndarray,
    vectors: np.ndarray,
    popularity: np.ndarray,
    neighbours: np.ndarray,
    cooccurrence: np.ndarray,
    found: np.ndarray,
    found_cooccurrence: np.ndarray,
) -> None:
    popular = found.shape[1] - _COOCCURRING - _SIMILAR
    # An item is stamped with the number of the user, from 1, who has it in their history or their list.
    seen_by, touched = zeros(len(allowed), np.int64), empty(len(allowed), np.int64)
    near, scores = zeros(len(allowed), np.float32), zeros(_COOCCURRING + _SIMILAR, np.float32)
    for user in range(len(found)):
        stamp, items, count = user + 1, found[user], 0
        for place in range(offsets[user], offsets[user + 1]):
            own = history[place]
            seen_by[own] = stamp
            for rank in range(neighbours.shape[1] if own < len(neighbours) else 0):
                if cooccurrence[own, rank] > 0:
                    other = neighbours[own, rank]
                    if near[other] == 0:
                        touched[count] = other
                        count += 1
                    near[other] += weights[place] * cooccurrence[own, rank]

        filled = 0
        for item in order:
            if filled == popular:
                break
            if seen_by[item] != stamp:
                items[filled], seen_by[item] = item, stamp
                filled += 1

        for place in range(len(scores)):
            scores[place] = -np.inf
        best, best_scores = items[popular : popular + _COOCCURRING], scores[:_COOCCURRING]
        for place in range(count):
            item = touched[place]
            if near[item] > best_scores[-1] and allowed[item] and seen_by[item] != stamp:
                insert_top_k(best, best_scores, item, near[item])
        for item in best:
            if item >= 0:
                seen_by[item] = stamp

        best, best_scores, query = items[popular + _COOCCURRING :], scores[_COOCCURRING:], queries[user]
        for place in range(len(vectors)):
            score, vector = popularity[place], vectors[place]
            for column in range(len(query)):
                score += query[column] * vector[column]
            if score > best_scores[-1] and seen_by[order[place]] != stamp:
                insert_top_k(best, best_scores, order[place], score)

        for place in range(len(items)):
            if items[place] >= 0:
                found_cooccurrence[user, place] = near[items[place]]
        for place in range(count):
            near[touched[place]] = 0
