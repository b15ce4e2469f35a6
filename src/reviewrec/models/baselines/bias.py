"""Predict ratings from regularised user and item biases."""

import numpy as np
from pydantic import Field

from reviewrec.data.arrays import Arrays
from reviewrec.data.history import History, Pairs
from reviewrec.features.biases import Shrinkage, pair_biases, tune_shrinkage
from reviewrec.models.attribution import Attributor
from reviewrec.models.predictor import Predictor
from reviewrec.models.settings import Settings
from reviewrec.training.examples import Validation
from reviewrec.training.progress import Progress


class BiasSettings(Settings):
    """These settings control the shrinkage of the biases."""

    user_shrinkage: float | None = Field(None, gt=0, description="λ for users. Unset: chosen on validation.")
    item_shrinkage: float | None = Field(None, gt=0, description="λ for items. Unset: chosen on validation.")


class BiasPredictor(Predictor[BiasSettings]):
    """Predict r = μ + b_u + b_i, with the user and item biases each shrunk towards zero.

    An unknown user or item has a bias of zero. ``pair_biases`` has the equations.
    """

    Settings = BiasSettings

    def fit(self, history: History, validation: Validation, progress: Progress) -> None:
        given = self.settings.user_shrinkage, self.settings.item_shrinkage
        self.shrinkage = tune_shrinkage(history, validation, *given)

    def predict(self, history: History, pairs: Pairs) -> np.ndarray:
        return pair_biases(history, pairs, self.shrinkage).prediction

    def attributor(self, history: History, pair: Pairs) -> Attributor:
        return Attributor(history, pair, self.predict)

    def to_arrays(self) -> Arrays:
        return {"shrinkage": np.array(self.shrinkage)}

    def load_arrays(self, arrays: Arrays) -> None:
        self.shrinkage = Shrinkage(*arrays["shrinkage"].tolist())
