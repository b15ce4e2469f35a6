"""A few hundred items worth scoring for each user, found in time that does not grow with the catalogue."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reviewrec.kernels.jit import kernel
from reviewrec.recommend.interactions import UserInteractions
from reviewrec.recommend.item_index import ItemIndex, offer

_HOT, _NEAR, _ALIKE = 64, 48, 96
SHELF = 4096
_TASTE_WEIGHT = 3.0
_BY_NOBODY, _TAKEN = 0, 1


class CandidatePool(NamedTuple):
    """What may be recommended.

    Attributes:
        allowed: A flag for each item.
        order: Those items, hottest first.
        vectors: The ``JOINT`` vectors of the first ``SHELF`` of them.
        heat: Their heat.
    """

    allowed: np.ndarray
    order: np.ndarray
    vectors: np.ndarray
    heat: np.ndarray


class Candidates(NamedTuple):
    """``items [U, C]``, with -1 in empty places, and each one's ``closeness`` to its user's trail."""

    items: np.ndarray
    closeness: np.ndarray


def gather(
    trails: UserInteractions,
    weights: np.ndarray,
    tastes: np.ndarray,
    shelf: CandidatePool,
    atlas: ItemIndex,
    least: int,
) -> Candidates:
    """From three sources: the hottest items, the neighbours of the trail's, and those that suit the taste.

    None is in the user's trail. There are at least ``least``, if the shelf has that many.
    """
    hot = max(_HOT, min(least, len(shelf.order)))
    shape = len(tastes), hot + _NEAR + _ALIKE
    found = Candidates(np.full(shape, -1), np.zeros(shape, np.float32))
    pulls = np.ascontiguousarray(_TASTE_WEIGHT * tastes)
    _gather(
        trails.offsets, trails.events.items, weights, pulls, *shelf, atlas.neighbours, atlas.closeness, *found
    )
    return found


@kernel
def _gather(
    offsets: np.ndarray,
    trail: np.ndarray,
    weights: np.ndarray,
    pulls: np.ndarray,
    allowed: np.ndarray,
    order: np.ndarray,
    vectors: np.ndarray,
    heat: np.ndarray,
    neighbours: np.ndarray,
    closeness: np.ndarray,
    found: np.ndarray,
    found_closeness: np.ndarray,
) -> None:
    hot = found.shape[1] - _NEAR - _ALIKE
    # An item is marked with the number of the user, from 1, who has it in their trail or their list.
    marks, touched = np.zeros(len(allowed), np.int64), np.empty(len(allowed), np.int64)
    near, scores = np.zeros(len(allowed), np.float32), np.zeros(_NEAR + _ALIKE, np.float32)
    for user in range(len(found)):
        mark, items, count = user + 1, found[user], 0
        for place in range(offsets[user], offsets[user + 1]):
            own = trail[place]
            marks[own] = mark
            for rank in range(neighbours.shape[1] if own < len(neighbours) else 0):
                if closeness[own, rank] > 0:
                    other = neighbours[own, rank]
                    if near[other] == 0:
                        touched[count] = other
                        count += 1
                    near[other] += weights[place] * closeness[own, rank]

        filled = 0
        for item in order:
            if filled == hot:
                break
            if marks[item] != mark:
                items[filled], marks[item] = item, mark
                filled += 1

        for place in range(len(scores)):
            scores[place] = -np.inf
        best, bar = items[hot : hot + _NEAR], scores[:_NEAR]
        for place in range(count):
            item = touched[place]
            if near[item] > bar[-1] and allowed[item] and marks[item] != mark:
                offer(best, bar, item, near[item])
        for item in best:
            if item >= 0:
                marks[item] = mark

        best, bar, pull = items[hot + _NEAR :], scores[_NEAR:], pulls[user]
        for place in range(len(vectors)):
            score, vector = heat[place], vectors[place]
            for column in range(len(pull)):
                score += pull[column] * vector[column]
            if score > bar[-1] and marks[order[place]] != mark:
                offer(best, bar, order[place], score)

        for place in range(len(items)):
            if items[place] >= 0:
                found_closeness[user, place] = near[items[place]]
        for place in range(count):
            near[touched[place]] = 0
