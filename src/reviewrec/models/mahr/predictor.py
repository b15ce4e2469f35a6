"""MAHR: the multi-level attentional and hybrid-prediction-based recommender."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl
import torch
from pydantic import Field
from torch import Tensor, nn

from reviewrec.data.codes import UNKNOWN
from reviewrec.data.history import Pairs
from reviewrec.data.ragged import runs
from reviewrec.data.reviews import OTHER, SIDES, Side
from reviewrec.models.attention import Attention
from reviewrec.models.mahr.attribution import MAHRAttributor
from reviewrec.models.towers import NetworkSpec, TowerPredictor, TowerSettings
from reviewrec.nn.encoder import TextEncoder
from reviewrec.nn.heads import Head, HeadKind, zero_linear
from reviewrec.nn.pooling import EMPTY, PooledReviews
from reviewrec.nn.towers import (
    IdEmbedding,
    PairInputs,
    ReviewAttention,
    ReviewEncodings,
    ReviewInputs,
    TowerNetwork,
)
from reviewrec.text.vocabulary import Documents
from reviewrec.training.examples import Validation

# Adam moves every weight at one pace. These let the two rating columns be learned ten times as fast as the
# hundred text columns, which can also memorise who is who.
RESIDUAL_SCALE = 0.1
_RATING_SCALE = 10.0
_NUDGE = 1e-6  # for ratings that are all alike
_TOKENS_AT_ONCE = 2**20
_ENOUGH_REVIEWS = 4000


class MAHRSettings(TowerSettings):
    paper: ClassVar[dict[str, Any]] = TowerSettings.paper | {
        "vector_size": 300,
        "residual": False,
        "review_rating_weight": 0.0,
        "history_ratings": False,
        "center_features": False,
        "prior": False,
    }

    attention: Literal["multi", "word", "review", "none"] = Field(
        "multi", description="Which attention levels are on. One that is off gives constant weights."
    )
    head: HeadKind = Field("hybrid", description="FM plus net, either alone, or a dot product.")
    factors: int = Field(60, ge=1, le=1024, description="The size of a user's or an item's vector.")
    filters: int = Field(100, ge=2, le=1024, description="Convolution filters.")
    filter_width: int = Field(3, ge=1, le=11, description="Words under a filter.")
    word_window: int = Field(5, ge=1, le=11, description="Words that decide a word's attention.")
    word_threshold: float = Field(0.0, ge=0, lt=1, description="Words with less attention are dropped.")
    word_sparsity: float = Field(
        0.0, ge=0, description="A penalty on the mean word attention, which leaves it to the telling words."
    )
    attention_size: int = Field(32, ge=1, le=1024, description="The hidden size of review attention.")
    id_size: int = Field(16, ge=1, le=1024, description="The size of an ID embedding.")
    id_dropout: float = Field(
        0.2, ge=0, le=1, description="How often training swaps an id for the shared one."
    )
    fm_rank: int = Field(8, ge=1, le=1024, description="The rank of the factorization machine.")
    hidden_layers: int = Field(2, ge=1, le=8, description="Hidden layers of the head's net.")
    hidden_size: int = Field(64, ge=1, le=4096, description="The first one's size. Each next one is half.")
    dropout: float = Field(0.5, ge=0, lt=1, description="Dropout after each hidden layer.")
    residual: bool = Field(True, description="Predict the residual over the bias model.")
    review_rating_weight: float = Field(
        0.5, ge=0, description="The weight of a side task: tell each review's rating from its own words."
    )
    stop_on_words: bool = Field(
        False, description="Early stopping counts the side task too, so that the attention is worth showing."
    )
    history_ratings: bool = Field(True, description="Pool the ratings of a history along with its words.")
    center_features: bool = Field(True, description="Take each review's mean filter value off its features.")
    prior: bool = Field(True, description="Shrink a short history's vector towards the empty history's.")


READER_SETTINGS: dict[str, Any] = {
    # A gate that sees one word, on vectors that can move, under a penalty, shuts on "the" and "and".
    "word_window": 1,
    "train_vectors": True,
    "word_sparsity": 3.0,
    "review_rating_weight": 4.0,
    "stop_on_words": True,
    # The rest only saves time.
    "signals": False,
    "filters": 48,
    "batch_size": 768,
    "learning_rate": 8e-3,
    "epochs": 6,
    "patience": 1,
}
"""For a MAHR that is kept for its attention. Its ratings are a little worse than under the defaults."""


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


class MAHRPredictor(TowerPredictor[MAHRSettings]):
    """Rates a pair from the words of the user's and the item's other reviews.

    Two towers of one shape, with separate weights, read the two histories. For review l, with word vectors
    x_t ``[D]`` and the ID embedding e_l of its other party:

        1. s_t  = σ(Σ_j a_j · x_{t+j} + b)                     word attention
        2. O_l  = max_t ReLU(Σ_k W_k s_{t+k} x_{t+k} + b)      ``[filters]``
        3. a_l  = softmax_l(hᵀ ReLU(W_O O_l + W_u e_l + b_1) + b_2)   review attention
        4. Y    = W_0 Σ_l a_l O_l + b_0                        ``[factors]``; learned for an empty history
        5. z    = [X_user ; Y_item],  y = FM(z) + NN(z)

    The ``paper`` preset rates low + (high - low) · σ(y). By default the rating is a
    ``BaseRating`` plus 0.1 y standard deviations; O_l is centred and joined by the review's rating and the
    rating that its words imply; and the empty history's vector takes part in every softmax.

    An unknown user or item has an empty history. Reviews without any text are refused.
    """

    name = "mahr"
    Settings = MAHRSettings
    network: MAHRNetwork

    @property
    def reader(self) -> Self:
        return self

    @torch.no_grad()
    def read(self, side: Side, reviews: np.ndarray | pl.Series) -> Attention:
        """Read some rows of the known reviews, or texts by strangers, with the user or the item tower."""
        known = self.history.reviews
        if isinstance(reviews, pl.Series):
            documents, others = self._encode(reviews), np.full(len(reviews), UNKNOWN)
        else:
            documents, others = self._encode(known.documents(reviews)), known.ids[OTHER[side]].codes[reviews]
        ids, unrated = self._embedding_rows(OTHER[side], others), self._standardized(others * np.nan)
        parts = (
            self.network.tower(side).show(
                self.network.vectors, ReviewInputs(documents.take(run), ids[run], unrated[run])
            )
            for run in _runs_of(documents)
        )
        gates, effects, scores, implied = map(np.concatenate, zip(*parts, strict=True))
        return Attention(documents, gates, self.spread * effects, scores, self.centre + self.spread * implied)

    @torch.no_grad()
    def word_attention(self, rows: np.ndarray) -> tuple[Documents, np.ndarray]:
        """Some known reviews, and the item tower's attention to each token, from 0 to 1."""
        documents, network = self._encode(self.history.reviews.documents(rows)), self.network
        gates = [
            network.item.encoder(network.vectors, documents.take(run)).gates for run in _runs_of(documents)
        ]
        return documents, torch.cat(gates).cpu().numpy()

    def _build(self, blueprint: NetworkSpec) -> TowerNetwork:
        return MAHRNetwork(self.settings, blueprint)

    def _inquiry(self, pair: Pairs) -> MAHRAttributor:
        return MAHRAttributor(self, pair)

    def _other_loss(self, validation: Validation) -> Callable[[], float] | None:
        if not self.settings.stop_on_words or validation.reviews is None:
            return None
        sample = slice(None, None, 1 + len(validation.ratings) // _ENOUGH_REVIEWS)
        documents = self._encode(validation.reviews.documents(validation.reviews.targets[sample]))
        ratings = self._standardized(validation.ratings[sample])

        def error(tower: Tower) -> float:
            implied = tower.implied(tower.encoder(self.network.vectors, documents).features)
            return self.spread**2 * float(nn.functional.mse_loss(implied, ratings))

        return lambda: (error(self.network.user) + error(self.network.item)) / 2


def _runs_of(documents: Documents) -> list[slice]:
    return runs(documents.lengths, _TOKENS_AT_ONCE) or [slice(0)]
