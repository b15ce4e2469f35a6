"""The network of MAHR: two attention towers and a hybrid head. ``MAHRPredictor`` has the equations."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from reviewrec.data.reviews import OTHER, SIDES, Side
from reviewrec.models.mahr.settings import MAHRSettings
from reviewrec.models.towers import NetworkSpec
from reviewrec.nn.encoder import TextEncoder
from reviewrec.nn.heads import Head, zero_linear
from reviewrec.nn.pooling import EMPTY, PooledReviews
from reviewrec.nn.towers import (
    IdEmbedding,
    PairInputs,
    ReviewAttention,
    ReviewEncodings,
    ReviewInputs,
    TowerNetwork,
)

# Adam moves every weight at one pace. These let the two rating columns be learned ten times as fast as the
# hundred text columns, which can also memorise who is who.
RESIDUAL_SCALE = 0.1
_RATING_SCALE = 10.0
_NUDGE = 1e-6  # for ratings that are all alike


class Tower(nn.Module):
    """Steps 1 to 4 of ``MAHRPredictor``, for one side."""

    def __init__(self, settings: MAHRSettings, vector_size: int, other_ids: int) -> None:
        super().__init__()
        self.settings = settings
        gate_width = settings.word_window if settings.attention in ("multi", "word") else 0
        self.encoder = TextEncoder(
            vector_size, settings.filters, settings.filter_width, gate_width, settings.word_threshold
        )
        self.own_rating = zero_linear(settings.filters)
        self.attention = None
        if settings.attention in ("multi", "review"):
            ids = IdEmbedding(other_ids, settings.id_size, settings.id_dropout)
            self.attention = ReviewAttention(settings.filters, ids, settings.attention_size)
        size = settings.filters + 2 * settings.history_ratings
        self.empty = nn.Parameter(torch.zeros(size))
        self.empty_score = nn.Parameter(torch.tensor(1.0))
        self.projection = nn.Linear(size, settings.factors)

    def read(self, vectors: Tensor, reviews: ReviewInputs) -> ReviewEncodings:
        reading = self.weigh(self.encoder(vectors, reviews.documents).features, reviews)
        sparsity, words = self.settings.word_sparsity, reviews.documents.ids
        if self.training and sparsity and len(self.encoder.gate_weight) and len(words):
            return reading._replace(loss=reading.loss + sparsity * self.encoder.mean_gate(vectors, words))
        return reading

    def centred(self, features: Tensor) -> Tensor:
        """Every filter's maximum grows with a review's length, and this takes that out."""
        return features - features.mean(dim=1, keepdim=True) if self.settings.center_features else features

    def implied(self, features: Tensor) -> Tensor:
        return self.own_rating(self.centred(features)).squeeze(1)

    def weigh(self, features: Tensor, reviews: ReviewInputs) -> ReviewEncodings:
        values = self.centred(features)
        scores = self.attention(values, reviews.others) if self.attention else values.new_zeros(len(values))
        implied = self.own_rating(values).squeeze(1)
        ratings = torch.where(reviews.ratings.isnan(), implied.detach(), reviews.ratings)
        loss = self.settings.review_rating_weight * nn.functional.mse_loss(implied, ratings)
        if self.settings.history_ratings:
            values = torch.column_stack([values, _RATING_SCALE * implied, _RATING_SCALE * ratings])
        return ReviewEncodings(scores, values, loss)

    def show(self, vectors: Tensor, reviews: ReviewInputs) -> list[np.ndarray]:
        """The arrays of ``Attention``, with ratings standardised."""
        features, gates = self.encoder(vectors, reviews.documents)
        readout = self.centred(self.own_rating.weight).expand_as(features)
        effects = self.encoder.word_effects(vectors, reviews.documents, gates, readout)
        scores, implied = self.weigh(features, reviews).scores, self.implied(features)
        return [gates.cpu().numpy(), effects, scores.cpu().numpy(), implied.cpu().numpy()]

    def latent(self, history: PooledReviews) -> Tensor:
        # Without the prior, this score loses to any review and wins only against none.
        score = self.empty_score if self.settings.prior else self.empty_score.new_tensor(EMPTY / 2)
        return self.projection(history.mean_with(PooledReviews(self.empty, score)))


class MAHRNetwork(TowerNetwork):
    def __init__(self, settings: MAHRSettings, blueprint: NetworkSpec) -> None:
        super().__init__()
        self.settings, self.scale = settings, blueprint.scale
        self.vectors = nn.Parameter(blueprint.vectors, requires_grad=settings.train_vectors)
        self.user, self.item = (
            Tower(settings, self.vectors.shape[1], blueprint.ids[OTHER[side]]) for side in SIDES
        )
        hidden = [max(1, settings.hidden_size >> layer) for layer in range(settings.hidden_layers)]
        self.head = Head(settings.head, settings.factors, settings.fm_rank, hidden, settings.dropout)

    def tower(self, side: Side) -> Tower:
        return self.user if side == "user" else self.item

    def read(self, side: Side, reviews: ReviewInputs) -> ReviewEncodings:
        return self.tower(side).read(self.vectors, reviews)

    def latent(self, side: Side, history: PooledReviews) -> Tensor:
        return self.tower(side).latent(history)

    def forward(self, user: Tensor, item: Tensor, pairs: PairInputs) -> Tensor:
        output = self.head(user, item)
        if self.settings.residual:
            return pairs.base_rating + RESIDUAL_SCALE * output
        low, high = self.scale
        # It starts at the mean rating. From mid-scale, the first steps overshoot to where σ is flat.
        return low + (high - low) * torch.sigmoid(output + math.log((_NUDGE - low) / (_NUDGE + high)))
