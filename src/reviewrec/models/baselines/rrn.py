"""Implement RRN, the recurrent recommender network of Wu, Ahmed, Beutel, Smola and Jing (2017)."""

from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from reviewrec.data.arrays import Arrays
from reviewrec.data.history import History, Pairs
from reviewrec.data.reviews import SIDES, Side
from reviewrec.models.baselines.narre import NARRESettings
from reviewrec.models.mahr.settings import MAHRSettings
from reviewrec.models.network_weights import assign_rows, rows_of
from reviewrec.models.sequential.predictor import SequencePredictor
from reviewrec.models.sequential.settings import SequenceSettings
from reviewrec.models.sequential.steps import TokenizedHistory
from reviewrec.nn.sequences import BySide, PairFeatures, SequenceNetwork
from reviewrec.nn.towers import IdBiases, IdEmbedding
from reviewrec.training.progress import Progress


class RRNSettings(SequenceSettings):
    """These settings configure RRN."""

    paper: ClassVar[dict[str, Any]] = SequenceSettings.paper | {
        "learned_biases": True,
        "id_dropout": 0.0,
        "learning_rate": 1e-3,
        "batch_size": 128,
    }

    embedding_size: int = SequenceSettings.with_default("embedding_size", 40)
    buckets: int = SequenceSettings.with_default("buckets", 4096)
    batch_size: int = SequenceSettings.with_default("batch_size", 1024)
    period: int = Field(60, ge=1, le=3650, description="The days in one step.")
    factors: int = Field(20, ge=1, le=1024, description="The size of the dynamic and the stationary vectors.")
    id_dropout: float = MAHRSettings.with_default("id_dropout", 0.2)
    learned_biases: bool = NARRESettings.with_default("learned_biases", False)

    @property
    def step_features(self) -> tuple[str, ...]:
        return ("time", "gap", "first")

    @property
    def step_days(self) -> int:
        return self.period


class RRNNetwork(SequenceNetwork):
    """This network computes the equation of ``RRNPredictor``."""

    def __init__(self, settings: RRNSettings, id_rows: dict[Side, np.ndarray]) -> None:
        super().__init__(settings.encoders())
        self.residual = settings.residual
        self.dynamic = BySide(lambda _: nn.Linear(settings.state_size, settings.factors))
        rows = {side: int(id_rows[side].max()) + 1 for side in SIDES}
        self.stationary = BySide(lambda side: IdEmbedding(rows[side], settings.factors, settings.id_dropout))
        self.biases = IdBiases(rows["user"], rows["item"]) if settings.learned_biases else None
        # One side of each product starts at zero, so that the untrained network is the bias model.
        for weight in self.dynamic.user.parameters():
            nn.init.zeros_(weight)
        nn.init.normal_(self.stationary.item.weight, std=0.05)

    def forward(self, user: Tensor, item: Tensor, pairs: PairFeatures) -> Tensor:
        dynamic = torch.linalg.vecdot(self.dynamic.user(user), self.dynamic.item(item))
        stationary = torch.linalg.vecdot(
            self.stationary.user(pairs.ids[:, 0]), self.stationary.item(pairs.ids[:, 1])
        )
        biases = self.biases(pairs.ids) if self.biases else 0
        return dynamic + stationary + biases + self.residual * pairs.base_rating


class RRNPredictor(SequencePredictor[RRNSettings]):
    """RRN rates a pair from how the user's and the item's ratings have moved. It reads no text.

    Time is cut into periods. An LSTM per side reads each period's hashed rating vector, its time, the gap
    before it and whether it is the first. With h ``[H]`` from the periods that ended before the pair's day:

        r = μ + b_u + b_i + ⟨A h_user + a, B h_item + b⟩ + ⟨p_user, q_item⟩

    The ``paper`` preset learns the biases with the rest. By default a ``BaseRating`` takes their place. Rare
    and unknown ids share one stationary vector per side.
    """

    Settings = RRNSettings

    def _initialize(self, history: History, progress: Progress) -> TokenizedHistory:
        self._create_network({side: assign_rows(history.reviews.ids[side].codes) for side in SIDES})
        return TokenizedHistory(history)

    def _restore(self, arrays: Arrays, weights: dict[str, Tensor]) -> None:
        self._create_network({side: arrays[f"id_rows.{side}"] for side in SIDES})

    def _create_network(self, id_rows: dict[Side, np.ndarray]) -> None:
        self.id_rows = id_rows
        self.network = RRNNetwork(self.settings, id_rows)

    def _ids(self, pairs: Pairs) -> Tensor:
        rows = [rows_of(pairs.codes[side], self.id_rows[side]) for side in SIDES]
        return torch.as_tensor(np.column_stack(rows), device=self.device)

    def to_arrays(self) -> Arrays:
        return super().to_arrays() | {f"id_rows.{side}": rows for side, rows in self.id_rows.items()}
