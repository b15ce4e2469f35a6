"""Matrix factorization with biases."""

from reviewrec.models.bias import BiasSettings
from reviewrec.models.factors import FactorModel, FactorSettings


class MFSettings(FactorSettings, BiasSettings):
    pass


class MF(FactorModel[MFSettings]):
    """r = μ + b_u + b_i + p_u · q_i, with p_u and q_i ``[factors]``. ``factors`` has the objective.

    The biases are fitted first, as in ``Bias``, and the vectors on what they leave.
    """

    name = "mf"
    Settings = MFSettings

    @property
    def _biased(self) -> bool:
        return True
