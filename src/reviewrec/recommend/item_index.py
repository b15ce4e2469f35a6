"""Which items go together, by who picks them and by what is said of them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reviewrec.data.ragged import offsets_of
from reviewrec.features.linalg import leading, unit
from reviewrec.kernels.jit import kernel
from reviewrec.recommend import item_text_vectors
from reviewrec.recommend.interactions import UserInteractions

_FACTORS = 32
JOINT, AUDIENCE = slice(0, _FACTORS), slice(_FACTORS, 2 * _FACTORS)
WORDING = slice(2 * _FACTORS, 2 * _FACTORS + item_text_vectors.SIZE)
SPACES = (JOINT, AUDIENCE, WORDING)

_NEIGHBOURS = 48
_REACH = 20
_NEAR_DAYS = 30
_SELF_LIKENESS = 0.3


class ItemIndex(NamedTuple):
    """Per item.

    Attributes:
        vectors: A unit vector in each of ``SPACES``, side by side. ``AUDIENCE`` factors the likeness of items
            by shared users, and ``JOINT`` the sum of that and their likeness in ``WORDING``.
        neighbours: The items most often picked by the same person at about the same time, ``[I, M]``.
        closeness: Their weights, in falling order. Zero marks an empty place.
        guess: Maps a new item's ``WORDING`` to all of its vectors.
    """

    vectors: np.ndarray
    neighbours: np.ndarray
    closeness: np.ndarray
    guess: np.ndarray

    @classmethod
    def learn(cls, trails: UserInteractions, words: np.ndarray, rng: np.random.Generator) -> ItemIndex:
        """``words`` holds each item's ``WORDING`` vector."""
        factors = _factors(trails, words, rng)
        guess = np.linalg.solve(words.T @ words + np.eye(item_text_vectors.SIZE), words.T @ factors)
        guess = np.hstack([guess, np.eye(item_text_vectors.SIZE)]).astype(np.float32)
        return cls(np.hstack([factors, words]), *_neighbours(trails, len(words)), guess)


def _factors(trails: UserInteractions, words: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    from scipy.sparse import csr_array

    events, items = trails.events, len(words)
    counts, lengths = np.bincount(events.items, minlength=items), trails.lengths[events.users]
    weights = ((lengths > 1) / np.sqrt(lengths * (counts[events.items] + 3))).astype(np.float32)
    picks = csr_array((weights, events.items, trails.offsets), (len(trails.offsets) - 1, items))
    # An item's likeness to itself would give rare items directions of their own.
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


def _neighbours(trails: UserInteractions, items: int) -> tuple[np.ndarray, np.ndarray]:
    events = trails.events
    counts = np.bincount(events.items, minlength=items)
    weights = trails.lengths[events.users] ** -0.5
    neighbours, closeness = (
        np.zeros((items, _NEIGHBOURS), np.int32),
        np.zeros((items, _NEIGHBOURS), np.float32),
    )
    places, damping = np.argsort(events.items, kind="stable"), (counts + 3.0) ** -0.5
    _fill_neighbours(
        *events[:3], weights, trails.offsets, places, offsets_of(counts), damping, neighbours, closeness
    )
    return neighbours, closeness


@kernel
def offer(best: np.ndarray, scores: np.ndarray, item: int, score: float) -> None:
    """Put an item that beats the last of ``scores`` into its place among the ``best``."""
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
    trail_offsets: np.ndarray,
    places: np.ndarray,
    item_offsets: np.ndarray,
    damping: np.ndarray,
    neighbours: np.ndarray,
    closeness: np.ndarray,
) -> None:
    """Only picks within ``_REACH`` places in a trail are paired, so the work is linear in the events."""
    totals, touched = np.zeros(len(damping), np.float32), np.zeros(len(damping), np.int64)
    for item in range(len(damping)):
        count = 0
        for at in range(item_offsets[item], item_offsets[item + 1]):
            place = places[at]
            start, end = trail_offsets[users[place]], trail_offsets[users[place] + 1]
            for near in range(max(start, place - _REACH), min(end, place + _REACH + 1)):
                if totals[items[near]] == 0:
                    touched[count] = items[near]
                    count += 1
                gap = abs(days[near] - days[place])
                totals[items[near]] += weights[place] / (1 + gap / _NEAR_DAYS if gap >= 0 else 2)
        for at in range(count):
            other = touched[at]
            score = np.float32(totals[other] * damping[other] * damping[item])
            totals[other] = 0
            if other != item and score > closeness[item, -1]:
                offer(neighbours[item], closeness[item], other, score)
