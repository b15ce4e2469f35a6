"""Define networks that attend over a history's reviews jointly, and so read only a bounded number of them."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from reviewrec.nn.towers import PairInputs
from reviewrec.text.vocabulary import Documents


class CappedNetwork(nn.Module, ABC):
    """Encode each review alone, then rate a pair from up to ``max_reviews`` encodings per side."""

    max_reviews: int

    @abstractmethod
    def encode_reviews(self, documents: Documents) -> Tensor:
        """Encode reviews as ``[N, ...]``, alike for both sides. All zeros stand for no review."""

    @abstractmethod
    def score_pairs(self, user: Tensor, item: Tensor, pairs: PairInputs) -> Tensor:
        """Predict standardised ratings ``[B]`` from two encoded histories, each ``[B, reviews, ...]``."""

    def forward(self, user: Tensor, item: Tensor, pairs: PairInputs) -> Tensor:
        if pairs.documents is not None:
            target = self.encode_reviews(pairs.documents)[:, None]
            user, item = (torch.cat([history, target], dim=1) for history in (user, item))
        return self.score_pairs(user, item, pairs)


def padded(documents: Documents, length: int) -> np.ndarray:
    """Pad documents to ``[N, length]``: each word's id plus one, and zero past a document's end."""
    present = np.arange(length) < documents.lengths[:, None]
    words = np.zeros(present.shape, dtype=np.int32)
    words[present] = documents.ids[(documents.starts[:, None] + np.arange(length))[present]] + 1
    return words
