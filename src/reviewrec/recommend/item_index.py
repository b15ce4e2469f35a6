"""This module indexes items by item-item similarity: collaborative, content-based and hybrid."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from reviewrec.data.arrays import Arrays
from reviewrec.data.ragged import offsets_of
from reviewrec.features.item_factors import FACTORS, ItemSimilarity
from reviewrec.features.linalg import randomized_eigh, unit
from reviewrec.kernels.allocation import zeros
from reviewrec.kernels.jit import inlined_kernel, kernel
from reviewrec.recommend.interactions import UserInteractions

HYBRID, COLLABORATIVE = slice(0, FACTORS), slice(FACTORS, 2 * FACTORS)
CONTENT = slice(2 * FACTORS, None)
SPACES = {"hybrid": HYBRID, "collaborative": COLLABORATIVE, "content": CONTENT}

_NEIGHBOURS = 48
_WINDOW = 20
_NEAR_DAYS = 30


class ItemIndex(NamedTuple):
    """The index holds each item's embedding vectors and its nearest neighbours by co-occurrence.

    Attributes:
        vectors: A unit vector in each of ``SPACES``, side by side. ``COLLABORATIVE`` factors the similarity
            of items by shared users, ``CONTENT`` is the LSA of their reviews, and ``HYBRID`` factors the sum
            of the two similarities.
        neighbours: The items most often chosen by the same person at about the same time, ``[I, M]``.
        cooccurrence: Their weights, in falling order. Zero marks an empty place.
        cold_start_map: A ridge regression from a new item's ``CONTENT`` vector to all of its vectors.
    """

    vectors: np.ndarray
    neighbours: np.ndarray
    cooccurrence: np.ndarray
    cold_start_map: np.ndarray

    @classmethod
    def learn(cls, histories: UserInteractions, content: np.ndarray, rng: np.random.Generator) -> ItemIndex:
        """Build the index from the users' histories and each item's LSA vector."""
        with ThreadPoolExecutor(1) as other:
            neighbours = other.submit(_neighbours, histories, len(content))
            factors, identity = _factors(histories, content, rng), np.eye(content.shape[1])
        ridge = np.linalg.solve(content.T @ content + identity, content.T @ factors)
        cold_start_map = np.hstack([ridge, identity]).astype(np.float32)
        return cls(np.hstack([factors, content]), *neighbours.result(), cold_start_map)

    def take(self, items: np.ndarray) -> ItemIndex:
        """Give each place the rows of the item that is named there. Neighbours keep their numbers."""
        return ItemIndex(
            self.vectors[items], self.neighbours[items], self.cooccurrence[items], self.cold_start_map
        )

    def to_arrays(self) -> Arrays:
        """Give the arrays to save, under the names that the folder format fixes."""
        return {
            "vectors": self.vectors,
            "neighbours": self.neighbours,
            "closeness": self.cooccurrence,
            "guess": self.cold_start_map,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> ItemIndex:
        """Take back what ``to_arrays`` gave."""
        return cls(arrays["vectors"], arrays["neighbours"], arrays["closeness"], arrays["guess"])


def _factors(histories: UserInteractions, content: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Give the ``HYBRID`` and the ``COLLABORATIVE`` vectors, side by side."""
    by_users = ItemSimilarity(histories.events.users, histories.events.items, len(content))
    collaborative, eigenvalues = by_users.eigenvectors(rng)
    users_weight = 1 / max(eigenvalues[0], np.float32(0.01))
    content_weight = 1 / max(np.linalg.eigvalsh(content.T @ content)[-2], np.float32(0.01))

    def by_both(vectors: np.ndarray) -> np.ndarray:
        return users_weight * by_users.multiply(vectors) + content_weight * (content @ (content.T @ vectors))

    hybrid, hybrid_eigenvalues = randomized_eigh(by_both, len(content), FACTORS, rng)
    return np.hstack([unit(hybrid * hybrid_eigenvalues), unit(collaborative * eigenvalues)])


def _neighbours(histories: UserInteractions, items: int) -> tuple[np.ndarray, np.ndarray]:
    events = histories.events
    counts = np.bincount(events.items, minlength=items)
    weights = histories.lengths[events.users] ** -0.5
    neighbours = np.zeros((items, _NEIGHBOURS), np.int32)
    cooccurrence = np.zeros((items, _NEIGHBOURS), np.float32)
    places, damping = np.argsort(events.items, kind="stable"), (counts + 3.0) ** -0.5
    _fill_neighbours(
        *events[:3], weights, histories.offsets, places, offsets_of(counts), damping, neighbours, cooccurrence
    )
    return neighbours, cooccurrence


@inlined_kernel
def insert_top_k(best: np.ndarray, scores: np.ndarray, item: int, score: float) -> None:
    """Insert an item that beats the last of the sorted ``scores`` into its place among the ``best``."""
    place = len(scores) - 1
    while place > 0 and scores[place - 1] < score:
        best[place], scores[place] = best[place - 1], scores[place - 1]
        place -= 1
    best[place], scores[place] = item, score


@kernel
def _fill_neighbours(
    users: np.ndarray,
    items: np.ndarray,
    days: np.ndarray,
    weights: np.ndarray,
    history_offsets: np.ndarray,
    places: np.ndarray,
    item_offsets: np.ndarray,
    damping: np.ndarray,
    neighbours: np.ndarray,
    cooccurrence: np.ndarray,
) -> None:
    """Pair only items within ``_WINDOW`` places of a history, so that the work is linear."""
    totals, touched = zeros(len(damping), np.float32), zeros(len(damping), np.int64)
    for item in range(len(damping)):
        count = 0
        for at in range(item_offsets[item], item_offsets[item + 1]):
            place = places[at]
            start, end = history_offsets[users[place]], history_offsets[users[place] + 1]
            for near in range(max(start, place - _WINDOW), min(end, place + _WINDOW + 1)):
                if totals[items[near]] == 0:
                    touched[count] = items[near]
                    count += 1
                gap = abs(days[near] - days[place])
                totals[items[near]] += weights[place] / (1 + gap / _NEAR_DAYS if gap >= 0 else 2)
        for at in range(count):
            other = touched[at]
            score = np.float32(totals[other] * damping[other] * damping[item])
            totals[other] = 0
            if other != item and score > cooccurrence[item, -1]:
                insert_top_k(neighbours[item], cooccurrence[item], other, score)
