"""Hold the training and validation data of a two-tower network."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from torch import Tensor

from reviewrec.data.history import Windows
from reviewrec.data.reviews import Side
from reviewrec.nn.towers import PairInputs, ReviewInputs
from reviewrec.training.examples import Validation
from reviewrec.training.shrinkage import fit_trust, shrink

ReviewSource = Callable[[Side, np.ndarray], ReviewInputs]
"""A review source returns a tower's inputs for some rows of the known reviews."""


class TowerValidationData(NamedTuple):
    """The validation data holds the held-out pairs as the network reads them.

    Attributes:
        unstandardized: Converts a network's output to ratings.
        least_trust: The smallest share of the correction to the base rating that is used. 1: all of it.
        predictions_by_mse: The network's own ratings behind each error that ``mse`` has returned.
    """

    windows: dict[Side, Windows]
    pairs: PairInputs
    validation: Validation
    unstandardized: Callable[[Tensor], np.ndarray]
    least_trust: float
    predictions_by_mse: dict[float, np.ndarray]

    def mse(self, output: Tensor) -> float:
        """Compute the validation MSE of the network's output, and remember its predictions."""
        ratings = self.unstandardized(output)
        self.predictions_by_mse[error := self.validation.mse(self.shrunk(ratings)[1])] = ratings
        return error

    def shrunk(self, ratings: np.ndarray) -> tuple[float, np.ndarray]:
        """Fit how far to trust the network's ratings, and give that share and the predictions under it."""
        base_rating = self.unstandardized(self.pairs.base_rating)
        trust = max(self.least_trust, fit_trust(base_rating, ratings, self.validation))
        return trust, shrink(base_rating, ratings, trust)


class TowerTrainingData(NamedTuple):
    """The training data holds pairs, their standardised ``targets`` and their sample weights.

    Attributes:
        spread: The standard deviation of the ratings.
    """

    source: ReviewSource
    windows: dict[Side, Windows]
    pairs: PairInputs
    targets: Tensor
    weights: Tensor
    spread: float
    batch_size: int
    validation: TowerValidationData
