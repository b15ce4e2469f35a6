"""Define two-tower networks: one tower encodes a user's reviews, and the other an item's."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from reviewrec.data.history import Windows
from reviewrec.data.reviews import Side
from reviewrec.nn.heads import zero_linear
from reviewrec.nn.pooling import PooledReviews, pool
from reviewrec.text.vocabulary import Documents

SHARED_ID = 0
"""The embedding that rare and unseen ids share."""


class ReviewInputs(NamedTuple):
    """These are a tower's inputs for N reviews.

    Attributes:
        documents: Their words.
        others: The embedding row of each one's other party: its author in the item tower, else its item.
        ratings: Standardised, NaN where there is none.
        base_scores: What is added to their attention scores, if anything is.
        votes: The targets for those scores in training, NaN where there is none.
    """

    documents: Documents
    others: Tensor
    ratings: Tensor
    base_scores: Tensor | None = None
    votes: Tensor | None = None

    def take(self, rows: np.ndarray | slice) -> ReviewInputs:
        """Select some of the reviews."""
        scores, votes = (None if each is None else each[rows] for each in (self.base_scores, self.votes))
        return ReviewInputs(self.documents.take(rows), self.others[rows], self.ratings[rows], scores, votes)


class PairInputs(NamedTuple):
    """A head reads these inputs of B pairs besides their histories' vectors, all under the history rule.

    Attributes:
        base_rating: The base rating's prediction ``[B]``, standardised.
        ids: The user's and the item's embedding row, ``[B, 2]``.
        documents: The pairs' own reviews, which only a non-causal model is given.
    """

    base_rating: Tensor
    ids: Tensor
    documents: Documents | None = None

    def take(self, index: Tensor | slice) -> PairInputs:
        """Select some of the pairs."""
        rows = index if isinstance(index, slice) else index.cpu().numpy()
        documents = None if self.documents is None else self.documents.take(rows)
        return PairInputs(self.base_rating[index], self.ids[index], documents)


class ReviewEncodings(NamedTuple):
    """N encoded reviews have attention ``scores [N]``, ``values [N, C]`` and any auxiliary loss."""

    scores: Tensor
    values: Tensor
    loss: Tensor | float = 0.0


class TowerNetwork(nn.Module, ABC):
    """Encode reviews, turn each pooled history into a vector, and rate a pair of such vectors."""

    @abstractmethod
    def read(self, side: Side, reviews: ReviewInputs) -> ReviewEncodings:
        """Encode each review with one side's tower."""

    def pool(self, scores: Tensor, values: Tensor, windows: Windows) -> PooledReviews:
        """Pool each window's reviews. Pooling such summaries must equal pooling all their reviews."""
        return pool(scores, values, windows)

    def join(self, first: PooledReviews, second: PooledReviews) -> PooledReviews:
        """Merge the pooled summaries of two disjoint sets of reviews."""
        return first.join(second)

    @abstractmethod
    def latent(self, side: Side, history: PooledReviews) -> Tensor:
        """Project each pooled history to its user's or item's latent vector."""

    @abstractmethod
    def forward(self, user: Tensor, item: Tensor, pairs: PairInputs) -> Tensor:
        """Predict standardised ratings ``[B]``."""


class IdEmbedding(nn.Module):
    """Embed ids, and train the shared row by dropping ids at random."""

    def __init__(self, rows: int, size: int, dropout: float) -> None:
        super().__init__()
        self.dropout = dropout
        self.weight = nn.Parameter(torch.zeros(rows, size))

    def forward(self, ids: Tensor) -> Tensor:
        if self.training:
            ids = ids.masked_fill(torch.rand(len(ids), device=ids.device) < self.dropout, SHARED_ID)
        return self.weight.index_select(0, ids)


class IdBiases(nn.Module):
    """Learn μ + b_u + b_i by gradient descent, for the embedding rows ``[B, 2]`` of users and items."""

    def __init__(self, users: int, items: int) -> None:
        super().__init__()
        self.mean, self.user, self.item = (nn.Parameter(torch.zeros(size)) for size in (1, users, items))

    def forward(self, ids: Tensor) -> Tensor:
        return self.mean + self.user.index_select(0, ids[:, 0]) + self.item.index_select(0, ids[:, 1])


class ReviewAttention(nn.Module):
    """Score reviews by additive attention.

    a* = hᵀ ReLU(W_O O + W_u e + b_1) + b_2, for features O ``[N, F]`` and the other party's ID e.
    """

    def __init__(self, features: int, ids: IdEmbedding, size: int) -> None:
        super().__init__()
        self.ids = ids
        self.hidden = nn.Linear(features + ids.weight.shape[1], size)
        self.score = zero_linear(size)

    def forward(self, features: Tensor, others: Tensor) -> Tensor:
        hidden = self.hidden(torch.cat([features, self.ids(others)], dim=1))
        return self.score(torch.relu(hidden)).squeeze(1)
