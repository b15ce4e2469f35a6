"""DRR's loss: the rating's squared error, plus the weighted negative log-likelihoods of arrival and text."""

from __future__ import annotations

import math
from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor

from reviewrec.data.reviews import SIDES, Side
from reviewrec.models.drr.network import BagNetwork, DRRNetwork, LanguageNetwork
from reviewrec.nn.bags import embed_bags, mean_groups
from reviewrec.text.vocabulary import Documents
from reviewrec.training.loop import Loss
from reviewrec.training.sequences import SequenceBatch, SequenceTask, SequenceTrainingData


class DRRTask(SequenceTask):
    """``documents`` and ``days`` are those of all the training reviews."""

    network: DRRNetwork

    def __init__(self, lesson: SequenceTrainingData, documents: Documents, days: np.ndarray) -> None:
        super().__init__(lesson)
        self.documents, self.settings = documents, self.network.settings
        self.waits = {side: self.tracks[side].sequences.waits(days.min(), days.max()) for side in SIDES}
        for side in SIDES:
            self.network.arrivals[side].start_from(self.waits[side])

    @abstractmethod
    def read(self, visit: SequenceBatch, user: Tensor, item: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The text's weighted loss, and what the head reads of each review's user and item."""

    def loss(self, batch: tuple[Side, np.ndarray]) -> Loss:
        visit = self.visit(*batch)
        text, user, item = self.read(visit, *self.states_before(visit))
        rating = self.rating_loss(visit, user, item)
        gaps = self.network.arrivals[visit.side](visit.states)
        arrival = -gaps.log_likelihood(self.waits[visit.side].take(visit.steps)).mean().float()
        total = text + self.settings.arrival_weight * arrival
        if self.settings.day_words and self.settings.review_rating_weight:
            words, head = self.network.encoders[visit.side].words, self.network.bag_rating
            implied = embed_bags(words @ head.weight.T, self.documents.take(visit.rows)) + head.bias
            total = total + self.own_rating_loss(visit, implied)
        # The last batch of an epoch may be small, and then counts for less.
        return Loss(rating.total + total * len(visit.rows) / self.batch_size, rating.errors)

    def own_rating_loss(self, visit: SequenceBatch, implied: Tensor) -> Tensor:
        errors = (implied[:, 0] - self.targets.ratings[visit.rows]) * (self.targets.weights[visit.rows] > 0)
        return self.settings.review_rating_weight * errors.square().mean()


class BagTask(DRRTask):
    network: BagNetwork

    def read(self, visit: SequenceBatch, user: Tensor, item: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        documents, states = self.documents.take(visit.rows), user if visit.side == "user" else item
        likelihood = (
            self.network.content[visit.side]
            .bag_likelihood(states, documents, self.settings.softmax_samples)
            .sum()
        )
        return -self.settings.text_weight * likelihood / max(documents.lengths.sum(), 1), user, item


class LanguageTask(DRRTask):
    """Each day's summary is cached like its state. Until a day is first visited, that is zero."""

    network: LanguageNetwork

    def __init__(self, lesson: SequenceTrainingData, documents: Documents, days: np.ndarray) -> None:
        super().__init__(lesson, documents, days)
        size = self.network.language.lstm.size * self.network.causal
        self.summaries = {side: states.new_zeros(len(states), size) for side, states in self.states.items()}

    @property
    def caches(self) -> list[Tensor]:
        return [*super().caches, *self.summaries.values()]

    def read(self, visit: SequenceBatch, user: Tensor, item: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        network, settings = self.network, self.network.settings
        passage = network.read(self.documents.take(visit.rows), user, item)
        network.typical.lerp_(torch.stack([user.mean(0), item.mean(0)]).detach(), 0.05)
        tokens = len(passage.states)
        scored = torch.randperm(tokens)[: math.ceil(settings.scored_share * tokens)].numpy()
        likelihood = network.language.softmax.likelihood(
            passage.softmax_inputs(scored), passage.following[scored], settings.softmax_samples
        )
        own = network.language.summarize(passage)
        loss = self.own_rating_loss(visit, network.own_rating(own)) - settings.text_weight * likelihood.mean()
        summaries = [own, own]
        if network.causal:
            days = mean_groups(own, visit.step_of_row, len(visit.steps))
            self.summaries[visit.side][visit.steps] = days.detach()
            summaries = self.before(visit, days, self.summaries)
        return loss, torch.cat([user, summaries[0]], dim=1), torch.cat([item, summaries[1]], dim=1)
