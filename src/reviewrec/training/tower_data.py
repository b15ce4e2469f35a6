"""What a two-tower network is trained and checked on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from torch import Tensor

from reviewrec.data.history import Windows
from reviewrec.data.reviews import Side
from reviewrec.nn.towers import PairInputs, ReviewInputs
from reviewrec.training.examples import Validation

ReviewSource = Callable[[Side, np.ndarray], ReviewInputs]
"""Gives a tower's inputs for some rows of the known reviews."""


class TowerValidationData(NamedTuple):
    """The held-out pairs.

    Attributes:
        unstandardized: From a network's output to ratings.
        marked: The ratings behind each error that ``mse`` has given.
    """

    windows: dict[Side, Windows]
    pairs: PairInputs
    validation: Validation
    unstandardized: Callable[[Tensor], np.ndarray]
    marked: dict[float, np.ndarray]

    def mse(self, output: Tensor) -> float:
        ratings = self.unstandardized(output)
        self.marked[error := self.validation.mse(ratings)] = ratings
        return error


class TowerTrainingData(NamedTuple):
    """The training pairs, with their standardised ``targets`` and how much each counts.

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
    exam: TowerValidationData
