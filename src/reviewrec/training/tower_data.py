"""Hold the training and validation data of a two-tower network."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from torch import Tensor

from reviewrec.data.history import Windows
from reviewrec.data.reviews import Side
from reviewrec.nn.towers import PairInputs, ReviewInputs
from reviewrec.training.examples import Validation

ReviewSource = Callable[[Side, np.ndarray], ReviewInputs]
"""A review source returns a tower's inputs for some rows of the known reviews."""


class TowerValidationData(NamedTuple):
    """The validation data holds the held-out pairs as the network reads them.

    Attributes:
        unstandardized: Converts a network's output to ratings.
        predictions_by_mse: The predicted ratings behind each error that ``mse`` has returned.
    """

    windows: dict[Side, Windows]
    pairs: PairInputs
    validation: Validation
    unstandardized: Callable[[Tensor], np.ndarray]
    predictions_by_mse: dict[float, np.ndarray]

    def mse(self, output: Tensor) -> float:
        """Compute the validation MSE of the network's output, and remember its predictions."""
        ratings = self.unstandardized(output)
        self.predictions_by_mse[error := self.validation.mse(ratings)] = ratings
        return error


class TowerTrainingData(NamedTuple):
    """The training data holds pairs, their standardised ``targets`` and their sample weights.

    Attributes:
        reviews: How many rows ``source`` has.
        spread: The standard deviation of the ratings.
    """

    source: ReviewSource
    reviews: int
    windows: dict[Side, Windows]
    pairs: PairInputs
    targets: Tensor
    weights: Tensor
    spread: float
    batch_size: int
    validation: TowerValidationData
