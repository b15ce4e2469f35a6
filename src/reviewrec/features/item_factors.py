"""This module finds collaborative item factors, by truncated SVD of the normalised item-user matrix."""

from __future__ import annotations

import numpy as np

from reviewrec.data.reviews import SIDES, Reviews
from reviewrec.features.linalg import randomized_eigh, unit

FACTORS = 32
_SELF_SIMILARITY = 0.3


class ItemSimilarity:
    """Items are similar as far as they share users. The items × items matrix AAᵀ is never formed.

    An entry of A is 1 / √(the user's count · (the item's count + 3)). It holds no rating and no text.
    """

    def __init__(self, users: np.ndarray, items: np.ndarray, size: int) -> None:
        """Take the two codes of each distinct pair of user and item, and the number of items."""
        from scipy.sparse import csr_array

        user_counts, item_counts = np.bincount(users, minlength=1), np.bincount(items, minlength=size)
        lengths = user_counts[users]
        weights = ((lengths > 1) / np.sqrt(lengths * (item_counts[items] + 3))).astype(np.float32)
        self._matrix = csr_array((weights, (users, items)), (len(user_counts), size))
        self._transposed = self._matrix.T
        # An item's whole similarity to itself would give rare items directions of their own.
        diagonal = np.bincount(items, weights**2, size).astype(np.float32)
        self._excess = (1 - _SELF_SIMILARITY) * diagonal[:, None]

    def multiply(self, vectors: np.ndarray) -> np.ndarray:
        """Multiply the similarity matrix by ``vectors [I, K]``."""
        return self._transposed @ (self._matrix @ vectors) - self._excess * vectors

    def eigenvectors(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Give the leading eigenvectors ``[I, FACTORS]`` and eigenvalues, after the one of popularity."""
        vectors, values = randomized_eigh(self.multiply, len(self._excess), FACTORS + 1, rng)
        return vectors[:, 1:], values[1:]


def item_factors(reviews: Reviews) -> np.ndarray:
    """Give each reviewed item its row of U S at unit length, and then a row of zeros for any other item."""
    users, items = (reviews.ids[side].codes[~reviews.copies.is_repeat] for side in SIDES)
    similarity = ItemSimilarity(users, items, len(reviews.ids["item"]))
    # The random start only approximates one fixed answer, so it needs no seed of the caller's.
    vectors, values = similarity.eigenvectors(np.random.default_rng(0))
    return np.pad(unit(vectors * np.sqrt(values)), ((0, 1), (0, 0)))
