"""Define the settings and the base classes that the neural baselines share."""

from typing import Any, ClassVar, TypeVar

import numpy as np
from pydantic import Field
from torch import Tensor

from reviewrec.data.history import History, Pairs, Windows
from reviewrec.data.reviews import SIDES, Side
from reviewrec.models.mahr.network import RESIDUAL_SCALE
from reviewrec.models.mahr.settings import MAHRSettings
from reviewrec.models.towers import TowerPredictor, TowerSettings
from reviewrec.nn.towers import PairInputs
from reviewrec.text.vocabulary import LazyDocuments
from reviewrec.training import latest_reviews_task
from reviewrec.training.resource_estimate import ANY_MODEL


class BaselineSettings(TowerSettings):
    """Every neural baseline takes these settings."""

    paper: ClassVar[dict[str, Any]] = TowerSettings.paper | {
        "vector_size": 300,
        "factors": 60,
        "dropout": 0.5,
        "residual": False,
    }

    factors: int = MAHRSettings.with_default("factors", 32)
    dropout: float = Field(0.5, ge=0, lt=1, description="Dropout on the features of a history.")
    residual: bool = MAHRSettings.with_default("residual", True)
    signals: bool = TowerSettings.with_default("signals", False)

    def rating(self, output: Tensor, pairs: PairInputs) -> Tensor:
        """Convert a network's output ``[B]`` to standardised ratings."""
        return pairs.base_rating + RESIDUAL_SCALE * output if self.residual else output


class TargetSettings(BaselineSettings):
    """These settings let a baseline read the target review."""

    reads_target: bool = Field(
        False,
        description="Add the review that is being rated to both histories. The model is then non-causal.",
    )


R = TypeVar("R", bound=TargetSettings)


class TargetPredictor(TowerPredictor[R]):
    """This model can be run as the DRR paper ran it, with the target review visible."""

    @property
    def causal(self) -> bool:
        return not self.settings.reads_target


class CappedSettings(TargetSettings):
    """These settings limit each history to its latest reviews."""

    max_reviews: int = Field(8, ge=1, le=200, description="The latest reviews to read of each history.")
    batch_size: int = TowerSettings.with_default("batch_size", 512)


C = TypeVar("C", bound=CappedSettings)


class CappedPredictor(TargetPredictor[C]):
    """This model reads only the latest reviews of each history, with a ``CappedNetwork``."""

    _new_task = latest_reviews_task.CappedTask
    trains_on_workers = False
    cost = ANY_MODEL

    def _predict_standardized(
        self,
        history: History,
        pairs: Pairs,
        texts: LazyDocuments,
        windows: dict[Side, Windows],
        inputs: PairInputs,
    ) -> Tensor:
        texts.prepare(np.concatenate([windows[side].take(trim=True).rows for side in SIDES]))
        return latest_reviews_task.rate(
            self.network, self.review_source(history.reviews, texts.take), windows, inputs
        )
