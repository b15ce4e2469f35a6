"""Define the settings and the base classes that the neural baselines share."""

from collections.abc import Iterator
from typing import Any, ClassVar, TypeVar

import numpy as np
from pydantic import Field
from torch import Tensor

from reviewrec.data.history import History, Pairs, Rule, Windows
from reviewrec.data.reviews import SIDES, Side
from reviewrec.models.mahr.network import RESIDUAL_SCALE
from reviewrec.models.mahr.settings import MAHRSettings
from reviewrec.models.settings import Unused
from reviewrec.models.towers import TowerPredictor, TowerSettings
from reviewrec.nn.latest_reviews import CappedNetwork
from reviewrec.nn.towers import PairInputs
from reviewrec.text.vocabulary import LazyDocuments
from reviewrec.training import latest_reviews_task
from reviewrec.training.resource_estimate import ANY_MODEL
from reviewrec.training.tower_data import TowerTrainingData


class BaselineSettings(TowerSettings):
    """Every neural baseline takes these settings."""

    paper: ClassVar[dict[str, Any]] = TowerSettings.paper | {"factors": 60, "dropout": 0.5}

    factors: int = MAHRSettings.with_default("factors", 32)
    dropout: float = Field(0.5, ge=0, lt=1, description="Dropout on the features of a history.")

    @property
    def output_scale(self) -> float:
        """Return the factor on the network's correction to the base rating."""
        return RESIDUAL_SCALE

    def rating(self, output: Tensor, pairs: PairInputs) -> Tensor:
        """Convert a network's output ``[B]`` to standardised ratings."""
        return pairs.base_rating + self.output_scale * output if self.residual else output


class TargetSettings(BaselineSettings):
    """These settings let a baseline read the target review."""

    reads_target: bool = Field(
        False,
        description="Add the review that is being rated to both histories. The model is then non-causal.",
    )
    damp_target: bool = Field(
        False, description="Correct the base rating in small steps, as from a history, even so."
    )

    @property
    def output_scale(self) -> float:
        # A history says little beyond the base rating, but the review itself says much.
        return 1.0 if self.reads_target and not self.damp_target else RESIDUAL_SCALE

    def unused(self, rule: Rule) -> Iterator[Unused]:
        yield from super().unused(rule)
        if not (self.reads_target and self.residual):
            yield Unused("damp_target", "it needs both reads_target and residual")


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

    trains_on_workers = False
    cost = ANY_MODEL

    def _new_task(self, network: CappedNetwork, data: TowerTrainingData) -> latest_reviews_task.CappedTask:
        return latest_reviews_task.CappedTask(network, data)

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
