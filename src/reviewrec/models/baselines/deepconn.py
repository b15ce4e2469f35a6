"""Implement DeepCoNN, the deep cooperative neural networks."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from reviewrec.data.history import Windows
from reviewrec.data.reviews import SIDES, Side
from reviewrec.models.baselines.neural import TargetPredictor, TargetSettings
from reviewrec.models.mahr.settings import MAHRSettings
from reviewrec.models.towers import NetworkSpec
from reviewrec.nn.heads import Dropout, FactorizationMachine
from reviewrec.nn.pooling import PooledReviews, pool_maxima
from reviewrec.nn.text_cnn import TextEncoder
from reviewrec.nn.towers import PairInputs, ReviewEncodings, ReviewInputs, TowerNetwork


class DeepCoNNSettings(TargetSettings):
    """These settings configure DeepCoNN."""

    paper: ClassVar[dict[str, Any]] = TargetSettings.paper | {"filters": 100}

    filters: int = MAHRSettings.with_default("filters", 64)
    filter_width: int = MAHRSettings.with_default("filter_width", 3)
    fm_rank: int = MAHRSettings.with_default("fm_rank", 8)


class DeepCoNNNetwork(TowerNetwork):
    """Max-pool each history into ``PooledReviews.mean``. The log normalisers are unused."""

    def __init__(self, settings: DeepCoNNSettings, spec: NetworkSpec) -> None:
        super().__init__()
        self.settings = settings
        self.vectors = nn.Parameter(spec.vectors, requires_grad=settings.train_vectors)
        shape = self.vectors.shape[1], settings.filters, settings.filter_width
        self.encoders = nn.ModuleDict({side: TextEncoder(*shape, gate_width=0) for side in SIDES})
        self.dense = nn.ModuleDict({side: nn.Linear(settings.filters, settings.factors) for side in SIDES})
        self.dropout = Dropout(settings.dropout)
        self.head = FactorizationMachine(2 * settings.factors, settings.fm_rank)

    def read(self, side: Side, reviews: ReviewInputs) -> ReviewEncodings:
        features = self.encoders[side](self.vectors, reviews.documents).features
        return ReviewEncodings(features.new_zeros(len(features)), features)

    def pool(self, scores: Tensor, values: Tensor, windows: Windows) -> PooledReviews:
        return PooledReviews(pool_maxima(values, windows), scores.new_zeros(len(windows.entity)))

    def join(self, first: PooledReviews, second: PooledReviews) -> PooledReviews:
        return PooledReviews(torch.maximum(first.mean, second.mean), first.log_normalizer)

    def latent(self, side: Side, history: PooledReviews) -> Tensor:
        return history.mean  # the dense layer comes later, as the target review may yet join the maxima

    def forward(self, user: Tensor, item: Tensor, pairs: PairInputs) -> Tensor:
        latents = []
        for side, maxima in zip(SIDES, (user, item), strict=True):
            if pairs.documents is not None:
                maxima = torch.maximum(maxima, self.encoders[side](self.vectors, pairs.documents).features)
            latents.append(self.dense[side](maxima))
        return self.settings.rating(self.head(self.dropout(torch.cat(latents, dim=1))), pairs)


class DeepCoNNPredictor(TargetPredictor[DeepCoNNSettings]):
    """One text CNN per side reads all the reviews of a history as one document:

        O = max_t ReLU(Σ_k W_k x_{t+k} + b)   ``[filters]``; no filter spans two reviews
        y = FM([W_u O_user + b_u ; W_i O_item + b_i])   on 2 × ``[factors]``

    The rating is a ``BaseRating`` plus 0.1 y standard deviations, or y of them with ``reads_target``. Under
    the ``paper`` preset it is the mean rating plus y of them. An empty history has O = 0.
    """

    Settings = DeepCoNNSettings

    def _build(self, spec: NetworkSpec) -> TowerNetwork:
        return DeepCoNNNetwork(self.settings, spec)
