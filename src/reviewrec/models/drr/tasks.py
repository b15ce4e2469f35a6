"""Compute DRR's loss: the squared rating error plus weighted negative log-likelihoods of arrival and text."""

from __future__ import annotations

import math
from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor

from reviewrec.data.reviews import SIDES, Side
from reviewrec.models.drr.network import BagNetwork, DRRNetwork, LanguageNetwork
from reviewrec.nn.bag_of_words import embed_bags, mean_groups
from reviewrec.text.vocabulary import Documents
from reviewrec.training.loop import Loss
from reviewrec.training.sequence_task import SequenceBatch, SequenceTask, SequenceTrainingData


class DRRTask(SequenceTask):
    """Train on DRR's joint loss. ``documents`` and ``days`` are those of all the training reviews."""

    network: DRRNetwork

    def __init__(self, data: SequenceTrainingData, documents: Documents, days: np.ndarray) -> None:
        super().__init__(data)
        self.documents, self.settings = documents, self.network.settings
        self.waits = {side: self.side_inputs[side].sequences.waits(days.min(), days.max()) for side in SIDES}
        for side in SIDES:
            self.network.arrivals[side].initialize(self.waits[side])

    @abstractmethod
    def text_loss_and_inputs(
        self, encoded: SequenceBatch, user: Tensor, item: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the text's weighted loss, and the head's inputs for each review's user and item."""

    def loss(self, batch: tuple[Side, np.ndarray]) -> Loss:
        encoded = self.encode_batch(*batch)
        text, user, item = self.text_loss_and_inputs(encoded, *self.states_before(encoded))
        rating = self.rating_loss(encoded, user, item)
        gaps = self.network.arrivals[encoded.side](encoded.states)
        arrival = -gaps.log_likelihood(self.waits[encoded.side].take(encoded.steps)).mean().float()
        total = text + self.settings.arrival_weight * arrival
        if self.settings.day_words and self.settings.review_rating_weight:
            words, head = self.network.encoders[encoded.side].words, self.network.bag_rating
            implied = embed_bags(words @ head.weight.T, self.documents.take(encoded.rows)) + head.bias
            total = total + self.auxiliary_rating_loss(encoded, implied)
        # The last batch of an epoch may be small, and then counts for less.
        return Loss(rating.total + total * len(encoded.rows) / self.batch_size, rating.errors)

    def auxiliary_rating_loss(self, encoded: SequenceBatch, implied: Tensor) -> Tensor:
        """Compute the auxiliary loss of predicting each review's rating from its own words."""
        is_target = self.targets.weights[encoded.rows] > 0
        errors = (implied[:, 0] - self.targets.ratings[encoded.rows]) * is_target
        return self.settings.review_rating_weight * errors.square().mean()


class BagTask(DRRTask):
    """Train DRR with the bag-of-words likelihood as its text loss."""

    network: BagNetwork

    def text_loss_and_inputs(
        self, encoded: SequenceBatch, user: Tensor, item: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        documents, states = self.documents.take(encoded.rows), user if encoded.side == "user" else item
        likelihood = (
            self.network.content[encoded.side]
            .bag_likelihood(states, documents, self.settings.softmax_samples)
            .sum()
        )
        return -self.settings.text_weight * likelihood / max(documents.lengths.sum(), 1), user, item


class LanguageTask(DRRTask):
    """Train DRR with the language model's likelihood as its text loss.

    Each day's summary is cached like its state. It is zero until the day first comes in a batch.
    """

    network: LanguageNetwork

    def __init__(self, data: SequenceTrainingData, documents: Documents, days: np.ndarray) -> None:
        super().__init__(data, documents, days)
        size = self.network.language.lstm.size * self.network.causal
        self.summaries = {side: states.new_zeros(len(states), size) for side, states in self.states.items()}

    @property
    def caches(self) -> list[Tensor]:
        return [*super().caches, *self.summaries.values()]

    def text_loss_and_inputs(
        self, encoded: SequenceBatch, user: Tensor, item: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        network, settings = self.network, self.network.settings
        tokens = network.encode(self.documents.take(encoded.rows), user, item)
        network.typical.lerp_(torch.stack([user.mean(0), item.mean(0)]).detach(), 0.05)
        count = len(tokens.states)
        scored = torch.randperm(count)[: math.ceil(settings.scored_share * count)].numpy()
        likelihood = network.language.softmax.likelihood(
            tokens.softmax_inputs(scored), tokens.next_words[scored], settings.softmax_samples
        )
        summary = network.language.summarize(tokens)
        loss = (
            self.auxiliary_rating_loss(encoded, network.own_rating(summary))
            - settings.text_weight * likelihood.mean()
        )
        summaries = [summary, summary]
        if network.causal:
            days = mean_groups(summary, encoded.step_of_row, len(encoded.steps))
            self.summaries[encoded.side][encoded.steps] = days.detach()
            summaries = self.at_previous_step(encoded, days, self.summaries)
        return loss, torch.cat([user, summaries[0]], dim=1), torch.cat([item, summaries[1]], dim=1)
