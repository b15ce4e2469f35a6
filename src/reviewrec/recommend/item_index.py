"""This module indexes items by item-item similarity: collaborative, content-based and hybrid."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reviewrec.data.arrays import Arrays
from reviewrec.data.ragged import offsets_of
from reviewrec.features.linalg import leading, unit
from reviewrec.kernels.jit import kernel
from reviewrec.recommend import item_text_vectors
from reviewrec.recommend.interactions import UserInteractions

_FACTORS = 32
HYBRID, COLLABORATIVE = slice(0, _FACTORS), slice(_FACTORS, 2 * _FACTORS)
CONTENT = slice(2 * _FACTORS, 2 * _FACTORS + item_text_vectors.SIZE)
SPACES = {"hybrid": HYBRID, "collaborative": COLLABORATIVE, "content": CONTENT}

_NEIGHBOURS = 48
_WINDOW = 20
_NEAR_DAYS = 30
_SELF_LIKENESS = 0.3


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
    def learn(cls, histories: UserInteractions, words: np.ndarray, rng: np.random.Generator) -> ItemIndex:
        """Build the index from the users' histories and each item's LSA vector."""
        factors = _factors(histories, words, rng)
        cold_start_map = np.linalg.solve(words.T @ words + np.eye(item_text_vectors.SIZE), words.T @ factors)
        cold_start_map = np.hstack([cold_start_map, np.eye(item_text_vectors.SIZE)]).astype(np.float32)
        return cls(np.hstack([factors, words]), *_neighbours(histories, len(words)), cold_start_map)

    def to_arrays(self) -> Arrays:
        """Give the arrays to save."""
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


def _factors(histories: UserInteractions, words: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    from scipy.sparse import csr_array

    events, items = histories.events, len(words)
    counts, lengths = np.bincount(events.items, minlength=items), histories.lengths[events.users]
    weights = ((lengths > 1) / np.sqrt(lengths * (counts[events.items] + 3))).astype(np.float32)
    picks = csr_array((weights, events.items, histories.offsets), (len(histories.offsets) - 1, items))
    # An item's similarities to itself would give rare items directions of their own.
    own = (1 - _SELF_LIKENESS) * np.bincount(events.items, weights**2, items).astype(np.float32)[:, None]

    def by_users(vectors: np.ndarray) -> np.ndarray:
        return picks.T @ (picks @ vectors) - own * vectors

    # The first direction is popularity, which has features of its own.
    audience, strengths = (part[..., 1:] for part in leading(by_users, items, _FACTORS + 1, rng))
    users_weight = 1 / max(strengths[0], np.float32(0.01))
    words_weight = 1 / max(np.linalg.eigvalsh(words.T @ words)[-2], np.float32(0.01))

    def by_both(vectors: np.ndarray) -> np.ndarray:
        return users_weight * by_users(vectors) + words_weight * (words @ (words.T @ vectors))

    joint, joint_strengths = leading(by_both, items, _FACTORS, rng)
    return np.hstack([unit(joint * joint_strengths), unit(audience * strengths)])


def _neighbours(histories: UserInteractions, items: int) -> tuple[np.ndarray, np.ndarray]:
    events = histories.events
    counts = np.bincount(events.items, minlength=items)
    weights = histories.lengths[events.users] ** -0.5
    neighbours, cooccurrence = (
        np.zeros((items, _NEIGHBOURS), np.int32),
        np.zeros((items, _NEIGHBOURS), np.float32),
    )
    places, damping = np.argsort(events.items, kind="stable"), (counts + 3.0) ** -0.5
    _fill_neighbours(
        *events[:3], weights, histories.offsets, places, offsets_of(counts), damping, neighbours, cooccurrence
    )
    return neighbours, cooccurrence


@kernel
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
    totals, touched = np.zeros(len(damping), np.float32), np.zeros(len(damping), np.int64)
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
