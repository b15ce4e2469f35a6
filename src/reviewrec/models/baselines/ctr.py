"""Implement collaborative topic regression (CTR)."""

from typing import Any, ClassVar

from pydantic import Field

from reviewrec.data.reviews import Side
from reviewrec.models.baselines.lda import LDASettings, TopicPredictor


class CTRSettings(LDASettings):
    """These settings configure collaborative topic regression."""

    paper: ClassVar[dict[str, Any]] = LDASettings.paper | {"penalty": 0.02, "item_penalty": 10.0}

    item_penalty: float = Field(10.0, gt=0, le=1e6, description="λ_v, which holds an item to its topic mix.")


class CTRPredictor(TopicPredictor[CTRSettings]):
    """Predict r = μ + b_u + b_i + p_u · (θ_i + ε_i); the ``paper`` preset has no b_u or b_i.

    θ_i ``[factors]`` is the item's topic mix, as in ``LDAPredictor``, and ε_i is what its ratings add.
    ``penalty`` is λ_u. Unobserved pairs have weight 0, and the topics are fitted to the words first and then
    held fixed.
    """

    Settings = CTRSettings

    def _penalties(self, penalty: float) -> dict[Side, float]:
        return {"user": penalty, "item": self.settings.item_penalty}
