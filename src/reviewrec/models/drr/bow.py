"""Implement DRR with a bag-of-words content model."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from reviewrec.data.arrays import Arrays
from reviewrec.data.history import History, Pairs
from reviewrec.data.reviews import SIDES, Side
from reviewrec.models.drr.network import BagNetwork
from reviewrec.models.drr.predictor import DRRPredictor
from reviewrec.models.drr.settings import DRRSettings
from reviewrec.models.drr.tasks import BagTask
from reviewrec.models.sequential.steps import TokenizedHistory
from reviewrec.text.vocabulary import Documents, Vocabulary
from reviewrec.training.progress import Progress


class DRRBoWPredictor(DRRPredictor[DRRSettings]):
    """In this form of DRR, z_t reads the day's bag of words, and the state predicts the next day's:

        word ~ softmax(R h_t + b)     ``[V]``, with R and b of its own for users and for items

    A text's score is the mean of the two sides' log-likelihoods.
    """

    Settings = DRRSettings
    Task = BagTask
    network: BagNetwork

    def _initialize(self, history: History, progress: Progress) -> TokenizedHistory:
        texts, settings = history.reviews.texts(), self.settings
        self.vocabulary, documents = Vocabulary.learn(texts, settings.vocabulary_size, settings.max_words)
        counts = np.bincount(documents.ids, minlength=len(self.vocabulary))
        self.network = BagNetwork(settings, torch.tensor(counts, dtype=torch.float32))
        return TokenizedHistory(history, documents.take)

    def _restore(self, arrays: Arrays, weights: dict[str, Tensor]) -> None:
        self.network = BagNetwork(self.settings, torch.ones(len(self.vocabulary)))

    def word_probabilities(self, side: Side, state: Tensor) -> tuple[Tensor, Tensor]:
        content = self.network.content[side]
        return content(state)[0].softmax(0), content.unigram

    @torch.no_grad()
    def text_scores(
        self, known: TokenizedHistory, pairs: Pairs, documents: Documents
    ) -> tuple[np.ndarray, np.ndarray]:
        states = zip(SIDES, self.states_before(known, pairs), strict=True)
        scores = [self.network.content[side].bag_likelihood(state, documents) for side, state in states]
        return documents.lengths, torch.stack(scores).mean(0).cpu().double().numpy()
