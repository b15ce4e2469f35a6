"""Implement probabilistic matrix factorization (PMF)."""

from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from reviewrec.data.reviews import Reviews, Side
from reviewrec.models.baselines.als import FactorPredictor, FactorSettings


class PMFSettings(FactorSettings):
    """These settings configure probabilistic matrix factorization."""

    paper: ClassVar[dict[str, Any]] = {"factors": 60, "center_prior": False}

    center_prior: bool = Field(True, description="Shrink towards the mean rating, instead of towards zero.")


class PMFPredictor(FactorPredictor[PMFSettings]):
    """Predict r = p_u · q_i, each ``[factors]``, with Gaussian priors and no biases.

    The module of ``FactorPredictor`` gives the objective.

    The priors are centred on a vector m with m · m = μ, so an unknown user or item is an average one. The
    ``paper`` preset centres them on zero, which drags every short history towards the lowest rating.
    """

    Settings = PMFSettings

    def _constant_intercept(self, reviews: Reviews) -> float:
        return min(reviews.scale.low, 0.0)

    def _prior_means(self, reviews: Reviews, side: Side, rows: np.ndarray, offsets: np.ndarray) -> float:
        return self.settings.center_prior * (self.mean / self.settings.factors) ** 0.5
