"""Define MAHR's network: two attention towers and a hybrid head. ``MAHRPredictor`` has the equations."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from reviewrec.data.reviews import OTHER, SIDES, Side
from reviewrec.features.word_vectors import STRENGTH_COLUMN
from reviewrec.models.mahr.settings import MAHRSettings
from reviewrec.models.towers import NetworkSpec
from reviewrec.nn.heads import Head, zero_linear
from reviewrec.nn.pooling import EMPTY, PooledReviews
from reviewrec.nn.text_cnn import TextEncoder
from reviewrec.nn.towers import (
    IdEmbedding,
    PairInputs,
    ReviewAttention,
    ReviewEncodings,
    ReviewInputs,
    TowerNetwork,
)

# Adam moves every weight at one rate. These let the two rating columns be learned ten times as fast as the
# hundred text columns, which can also memorise who is who.
RESIDUAL_SCALE = 0.1
_RATING_SCALE = 10.0
_GATE_START = 0.3
_EPSILON = 1e-6  # for ratings that are all alike


class Tower(nn.Module):
    """A tower computes steps 1 to 4 of ``MAHRPredictor`` for one side."""

    def __init__(self, settings: MAHRSettings, vector_size: int, other_ids: int) -> None:
        super().__init__()
        self.settings = settings
        gate_width = settings.word_window if settings.attention in ("multi", "word") else 0
        self.encoder = TextEncoder(
            vector_size, settings.filters, settings.filter_width, gate_width, settings.word_threshold
        )
        if settings.starts_with_sentiment and gate_width:
            self.encoder.gate_weight.detach()[gate_width // 2, STRENGTH_COLUMN] = _GATE_START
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
        """Encode and score each review. In training, add the sparsity penalty on the word gates."""
        encodings = self.score_reviews(self.encoder(vectors, reviews.documents).features, reviews)
        sparsity, words = self.settings.word_sparsity, reviews.documents.ids
        if self.training and sparsity and len(self.encoder.gate_weight) and len(words):
            return encodings._replace(loss=encodings.loss + sparsity * self.encoder.mean_gate(vectors, words))
        return encodings

    def centred(self, features: Tensor) -> Tensor:
        """Subtract each review's mean feature, as every filter's maximum grows with a review's length."""
        return features - features.mean(dim=1, keepdim=True) if self.settings.center_features else features

    def implied_rating(self, features: Tensor) -> Tensor:
        """Predict each review's standardised rating from its own text features."""
        return self.own_rating(self.centred(features)).squeeze(1)

    def score_reviews(self, features: Tensor, reviews: ReviewInputs) -> ReviewEncodings:
        """Compute each review's attention score and value, and the side tasks' loss."""
        values = self.centred(features)
        scores = self.attention(values, reviews.others) if self.attention else values.new_zeros(len(values))
        implied = self.own_rating(values).squeeze(1)
        ratings = torch.where(reviews.ratings.isnan(), implied.detach(), reviews.ratings)
        loss = self.settings.review_rating_weight * nn.functional.mse_loss(implied, ratings)
        if reviews.base_scores is not None:
            scores = scores + reviews.base_scores
        if reviews.votes is not None:
            errors = torch.where(reviews.votes.isnan(), 0, scores - reviews.votes)
            loss = loss + self.settings.vote_weight * errors.square().mean()
        if self.settings.history_ratings:
            values = torch.column_stack([values, _RATING_SCALE * implied, _RATING_SCALE * ratings])
        return ReviewEncodings(scores, values, loss)

    def attention_arrays(self, vectors: Tensor, reviews: ReviewInputs) -> list[np.ndarray]:
        """Return the arrays of ``Attention``, with ratings standardised."""
        features, gates = self.encoder(vectors, reviews.documents)
        readout = self.centred(self.own_rating.weight).expand_as(features)
        effects = self.encoder.word_effects(vectors, reviews.documents, gates, readout)
        scores, implied = self.score_reviews(features, reviews).scores, self.implied_rating(features)
        return [gates.cpu().numpy(), effects, scores.cpu().numpy(), implied.cpu().numpy()]

    def latent(self, history: PooledReviews) -> Tensor:
        """Project each pooled history, with the empty history's vector, to its latent vector.

        With a ``words_share``, one more column holds how far the pooled words stray from the pooled ratings.
        """
        # Without the prior, this score loses to any review and wins only against none.
        score = self.empty_score if self.settings.prior else self.empty_score.new_tensor(EMPTY / 2)
        pooled = history.mean_with(PooledReviews(self.empty, score))
        if not self.settings.shares_words:
            return self.projection(pooled)
        return torch.column_stack([self.projection(pooled), (pooled[:, -2] - pooled[:, -1]) / _RATING_SCALE])


class MAHRNetwork(TowerNetwork):
    """This network computes the equations of ``MAHRPredictor``."""

    def __init__(self, settings: MAHRSettings, spec: NetworkSpec) -> None:
        super().__init__()
        self.settings, self.scale = settings, spec.scale
        self.vectors = nn.Parameter(spec.vectors, requires_grad=settings.train_vectors)
        self.user, self.item = (
            Tower(settings, self.vectors.shape[1], spec.ids[OTHER[side]]) for side in SIDES
        )
        hidden = [max(1, settings.hidden_size >> layer) for layer in range(settings.hidden_layers)]
        self.head = Head(settings.head, settings.factors, settings.fm_rank, hidden, settings.dropout)

    def tower(self, side: Side) -> Tower:
        """Return the user tower or the item tower."""
        return self.user if side == "user" else self.item

    def read(self, side: Side, reviews: ReviewInputs) -> ReviewEncodings:
        return self.tower(side).read(self.vectors, reviews)

    def latent(self, side: Side, history: PooledReviews) -> Tensor:
        return self.tower(side).latent(history)

    def forward(self, user: Tensor, item: Tensor, pairs: PairInputs) -> Tensor:
        output = self.head(user[:, : self.settings.factors], item[:, : self.settings.factors])
        if self.settings.shares_words:
            output = output + self.settings.words_share / RESIDUAL_SCALE * (user[:, -1] + item[:, -1])
        if self.settings.residual:
            return pairs.base_rating + RESIDUAL_SCALE * output
        low, high = self.scale
        # It starts at the mean rating. From mid-scale, the first steps overshoot to where σ is flat.
        return low + (high - low) * torch.sigmoid(output + math.log((_EPSILON - low) / (_EPSILON + high)))
