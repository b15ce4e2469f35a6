"""Networks that look at a history's reviews together, and so read only a bounded number of them."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from reviewrec.nn.towers import PairInputs
from reviewrec.text.vocabulary import Documents


class CappedNetwork(nn.Module, ABC):
    """Reads each review alone, then rates a pair from up to ``max_reviews`` readings per side."""

    max_reviews: int

    @abstractmethod
    def read(self, documents: Documents) -> Tensor:
        """``[N, ...]``, the same for both sides. All zeros stand for no review."""

    @abstractmethod
    def compare(self, user: Tensor, item: Tensor, pairs: PairInputs) -> Tensor:
        """Standardised ratings ``[B]`` from two histories of readings, each ``[B, reviews, ...]``."""

    def forward(self, user: Tensor, item: Tensor, pairs: PairInputs) -> Tensor:
        if pairs.documents is not None:
            target = self.read(pairs.documents)[:, None]
            user, item = (torch.cat([history, target], dim=1) for history in (user, item))
        return self.compare(user, item, pairs)


def padded(documents: Documents, length: int) -> np.ndarray:
    """Word numbers plus one ``[N, length]``, and zero past a document's end."""
    present = np.arange(length) < documents.lengths[:, None]
    words = np.zeros(present.shape, dtype=np.int32)
    words[present] = documents.ids[(documents.starts[:, None] + np.arange(length))[present]] + 1
    return words
