"""Implement NARRE, neural attentional rating regression with review-level explanations."""

from typing import Any, ClassVar

from pydantic import Field
from torch import Tensor, nn

from reviewrec.data.reviews import OTHER, SIDES, Side
from reviewrec.models.baselines.neural import BaselineSettings
from reviewrec.models.mahr.settings import MAHRSettings
from reviewrec.models.towers import NetworkSpec, TowerPredictor
from reviewrec.nn.heads import Dropout, zero_linear
from reviewrec.nn.pooling import PooledReviews
from reviewrec.nn.text_cnn import TextEncoder
from reviewrec.nn.towers import (
    IdBiases,
    IdEmbedding,
    PairInputs,
    ReviewAttention,
    ReviewEncodings,
    ReviewInputs,
    TowerNetwork,
)


class NARRESettings(BaselineSettings):
    """These settings configure NARRE."""

    paper: ClassVar[dict[str, Any]] = BaselineSettings.paper | {
        "filters": 100,
        "id_size": 32,
        "id_dropout": 0.0,
        "learned_biases": True,
    }

    filters: int = MAHRSettings.with_default("filters", 64)
    filter_width: int = MAHRSettings.with_default("filter_width", 3)
    attention_size: int = MAHRSettings.with_default("attention_size", 32)
    id_size: int = MAHRSettings.with_default("id_size", 16)
    id_dropout: float = MAHRSettings.with_default("id_dropout", 0.2)
    learned_biases: bool = Field(False, description="Learn a bias per user and per item with the network.")


class NARRETower(nn.Module):
    """A tower holds one side's text CNN, review attention, projection and ID embedding."""

    def __init__(self, settings: NARRESettings, spec: NetworkSpec, side: Side) -> None:
        super().__init__()
        self.encoder = TextEncoder(
            spec.vectors.shape[1], settings.filters, settings.filter_width, gate_width=0
        )
        others = IdEmbedding(spec.ids[OTHER[side]], settings.id_size, settings.id_dropout)
        self.attention = ReviewAttention(settings.filters, others, settings.attention_size)
        self.projection = nn.Sequential(
            Dropout(settings.dropout), nn.Linear(settings.filters, settings.factors)
        )
        self.ids = IdEmbedding(spec.ids[side], settings.factors, settings.id_dropout)


class NARRENetwork(TowerNetwork):
    """This network computes the equations of ``NARREPredictor``."""

    def __init__(self, settings: NARRESettings, spec: NetworkSpec) -> None:
        super().__init__()
        self.settings = settings
        self.vectors = nn.Parameter(spec.vectors, requires_grad=settings.train_vectors)
        self.user, self.item = (NARRETower(settings, spec, side) for side in SIDES)
        self.head = zero_linear(settings.factors)
        self.biases = IdBiases(spec.ids["user"], spec.ids["item"]) if settings.learned_biases else None

    def read(self, side: Side, reviews: ReviewInputs) -> ReviewEncodings:
        tower = getattr(self, side)
        features = tower.encoder(self.vectors, reviews.documents).features
        return ReviewEncodings(tower.attention(features, reviews.others), features)

    def latent(self, side: Side, history: PooledReviews) -> Tensor:
        return getattr(self, side).projection(history.mean)

    def forward(self, user: Tensor, item: Tensor, pairs: PairInputs) -> Tensor:
        joint = (user + self.user.ids(pairs.ids[:, 0])) * (item + self.item.ids(pairs.ids[:, 1]))
        output = self.head(joint).squeeze(1)
        return self.settings.rating(output + self.biases(pairs.ids) if self.biases else output, pairs)


class NARREPredictor(TowerPredictor[NARRESettings]):
    """A text CNN encodes each review as O_l ``[filters]``, and review attention like MAHR's pools them:

        X_u = W_0 Σ_l a_l O_l + b_0   ``[factors]``, and Y_i likewise
        r   = wᵀ((p_u + X_u) ⊙ (q_i + Y_i)) + b_u + b_i + μ

    p_u and q_i are ID embeddings, which rare and unknown ids share. The ``paper`` preset learns the biases
    with the rest. By default a ``BaseRating`` takes their place, as in ``DeepCoNNPredictor``.
    """

    Settings = NARRESettings

    def _build(self, spec: NetworkSpec) -> TowerNetwork:
        return NARRENetwork(self.settings, spec)
