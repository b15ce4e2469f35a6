"""Implement matrix factorization with biases."""

from reviewrec.models.baselines.als import FactorPredictor, FactorSettings
from reviewrec.models.baselines.bias import BiasSettings


class MFSettings(FactorSettings, BiasSettings):
    """These settings configure biased matrix factorization."""


class MFPredictor(FactorPredictor[MFSettings]):
    """Predict r = μ + b_u + b_i + p_u · q_i, with p_u and q_i ``[factors]``.

    The biases are fitted first, as in ``BiasPredictor``, and the vectors on their residuals. The module of
    ``FactorPredictor`` gives the objective.
    """

    Settings = MFSettings

    @property
    def _biased(self) -> bool:
        return True
