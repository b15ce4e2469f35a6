"""Matrix factorization with biases."""

from reviewrec.models.baselines.bias import BiasSettings
from reviewrec.models.baselines.factors import FactorPredictor, FactorSettings


class MFSettings(FactorSettings, BiasSettings):
    pass


class MFPredictor(FactorPredictor[MFSettings]):
    """r = μ + b_u + b_i + p_u · q_i, with p_u and q_i ``[factors]``. ``factors`` has the objective.

    The biases are fitted first, as in ``BiasPredictor``, and the vectors on what they leave.
    """

    Settings = MFSettings

    @property
    def _biased(self) -> bool:
        return True
