"""Define networks with one LSTM over a user's steps through time, and one over an item's."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from reviewrec.data.reviews import Side
from reviewrec.nn.bag_of_words import embed_bags, sum_groups
from reviewrec.nn.recurrent import RaggedLSTM
from reviewrec.text.vocabulary import Documents

M = TypeVar("M", bound=nn.Module)


class BySide(nn.Module, Generic[M]):
    """Hold one module for users and one for items, alike but with separate weights."""

    def __init__(self, make: Callable[[Side], M]) -> None:
        super().__init__()
        self.user, self.item = make("user"), make("item")

    def __getitem__(self, side: Side) -> M:
        return self.user if side == "user" else self.item


class StepInputs(NamedTuple):
    """These are the LSTM's inputs for S steps, which hold N reviews.

    Attributes:
        numbers: Each step's scaled time, gap and any other features, ``[S, F]``.
        step: Each review's step.
        buckets: Where each review's other party is hashed to.
        ratings: Each review's standardised rating times its hashed sign; 0 where there is none.
        documents: Each review's words, if the sequence reads them.
    """

    numbers: Tensor
    step: np.ndarray
    buckets: Tensor
    ratings: Tensor
    documents: Documents | None


class PairFeatures(NamedTuple):
    """A head reads these features of B pairs besides their states, all under the history rule.

    Attributes:
        base_rating: The base rating's prediction ``[B]``, standardised.
        ids: The user's and the item's embedding row, ``[B, 2]``.
        idle: The days since the user's and the item's last step, ``[B, 2]``.
    """

    base_rating: Tensor
    ids: Tensor
    idle: Tensor

    def take(self, index: np.ndarray | slice) -> PairFeatures:
        """Select some of the pairs."""
        return PairFeatures(*(column[index] for column in self))


class SequenceEncoder(nn.Module):
    """Encode a sequence of steps with an LSTM.

    z_t = W_n n_t + W_y ỹ_t + W_x x_t + b ``[E]``, and h_t = LSTM(z_t, h_{t-1}) ``[H]``.

    n_t holds the step's numbers, ỹ_t its hashed ratings, and x_t, if ``words`` is not 0, the mean of its
    reviews' bags of words, each divided by the root of its size. W_y and W_x are multiplied by
    ``sparse_scale``: under Adam they would otherwise memorise who is who before the few weights of W_n have
    learned anything.
    """

    def __init__(
        self, numbers: int, buckets: int, words: int, embedding: int, size: int, sparse_scale: float
    ) -> None:
        super().__init__()
        self.numbers = nn.Linear(numbers, embedding)
        self.ratings = nn.Parameter(torch.zeros(buckets, embedding))
        self.words = nn.Parameter(torch.zeros(words, embedding))
        self.sparse_scale = sparse_scale
        self.gates = nn.Linear(embedding, 4 * size, bias=False)
        self.lstm = RaggedLSTM(size)

    def forward(self, steps: StepInputs, offsets: np.ndarray, start: Tensor) -> tuple[Tensor, Tensor]:
        """Return each step's h and c, for the sequences in ``offsets``, each going on from ``start``."""
        count = len(steps.numbers)
        sparse = self.ratings.index_select(0, steps.buckets) * steps.ratings[:, None]
        if steps.documents is not None:
            reviews = sparse.new_tensor(np.bincount(steps.step)[steps.step, None])
            sparse = sparse + embed_bags(self.words, steps.documents) / reviews
        z = self.numbers(steps.numbers) + self.sparse_scale * sum_groups(sparse, steps.step, count)
        return self.lstm(self.gates(z), np.arange(count), offsets, start=start)


class SequenceNetwork(nn.Module, ABC):
    """A sequence network has two sequence encoders, and a head that rates a pair from their states.

    Attributes:
        trust: The shrinkage factor, from 0 to 1, on the head's correction to the base rating. It is fitted
            on the validation set.
    """

    trust: Tensor

    def __init__(self, encoders: BySide[SequenceEncoder]) -> None:
        super().__init__()
        self.encoders = encoders
        self.register_buffer("trust", torch.ones(()))

    @abstractmethod
    def forward(self, user: Tensor, item: Tensor, pairs: PairFeatures) -> Tensor:
        """Predict standardised ratings ``[B]``."""
