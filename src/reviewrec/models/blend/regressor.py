"""From a pair's features to its rating."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from reviewrec.data.arrays import Arrays
from reviewrec.models.blend.features import FEATURES
from reviewrec.training.boosted_trees import BoostedTrees, TrainingRows

# How many ratings it takes to half believe a feature's weight, by the first word of its name.
_DOUBT = dict.fromkeys(["rating", "verdict", "top", "low"], 2000.0) | {"subject": 5000.0, "slope": 5000.0}
_USUAL_DOUBT = 15_000.0
_TAILS = 3.0
_LEAST_SPREAD = 0.05
_FIRST_GUESS = {"rating": 0.4, "verdict": 0.3}

_DEPTH = 6
_LEAF_DOUBT = 1500
# Thresholds drawn at random cannot find the narrow cuts that would give a left-out rating away.
_TREES = {"extra_trees": True, "learning_rate": 0.1, "feature_fraction": 0.3, "max_bin": 31}


@dataclass(frozen=True, eq=False)
class RatingRegressor:
    """rating = l + trees([x ; l]) with l = w · x + b, in standard deviations.

    Each weight has a Student-t prior: it is held firmly while the data hardly moves it, and let go once the
    data shows that it is large. So a small table gets little more than two biases.

    Attributes:
        weights: w, and then b.
    """

    weights: np.ndarray
    trees: BoostedTrees

    @classmethod
    def learn(cls, rows: TrainingRows) -> RatingRegressor:
        """The linear part. The rows' weights add up to the number of ratings that they stand for."""
        from scipy.optimize import lsq_linear

        assert rows.weights is not None
        centre, spread = moments(rows.features, rows.weights)
        mean = np.average(rows.labels, weights=rows.weights)
        root = np.sqrt(rows.weights)
        inputs = (rows.features - centre) / spread * root[:, None]
        gram, moment = inputs.T @ inputs, inputs.T @ (root * (rows.labels - mean))
        guess = spread * [_FIRST_GUESS.get(name, 0) for _, name in FEATURES]
        doubt = usual = np.array([_DOUBT.get(name.split(",")[0], _USUAL_DOUBT) for _, name in FEATURES])
        for _ in range(8):
            covariance = np.linalg.inv(gram + np.diag(doubt))
            weights = covariance @ (moment + doubt * guess)
            doubt = (_TAILS + 1) / (_TAILS / usual + (weights - guess) ** 2 + covariance.diagonal())
        # The nearest weights, by the posterior's measure, under which warmer words never lower a rating.
        factor = np.linalg.cholesky(gram + np.diag(doubt)).T
        lowest = [0 if name.startswith("verdict") else -np.inf for _, name in FEATURES]
        weights = lsq_linear(factor, factor @ weights, (lowest, np.inf), method="bvls").x / spread
        return cls(np.append(weights, mean - weights @ centre), BoostedTrees.none())

    def with_trees(
        self, rows: TrainingRows, count: int, seed: int, validation: TrainingRows | None = None
    ) -> RatingRegressor:
        """Up to ``count`` trees on what is left. They stay only if they clearly help any ``validation``."""
        if not count:
            return self
        checks = self._leftover(validation) if validation else None
        options = _TREES | {"lambda_l2": _LEAF_DOUBT, "min_data_in_leaf": 100, "seed": seed % 2**31}
        trees = BoostedTrees.grow(self._leftover(rows), count, _DEPTH, checks, **options)
        if checks:
            gains = checks.labels**2 - (checks.labels - trees.predict(checks.features)) ** 2
            if gains.mean() <= gains.std() / np.sqrt(len(gains)):
                return self
        return replace(self, trees=trees)

    def predict(self, features: np.ndarray) -> np.ndarray:
        linear = self.linear(features)
        return linear + self.trees.predict(_beside(features, linear)) if len(self.trees) else linear

    def linear(self, features: np.ndarray) -> np.ndarray:
        # Not a matrix product, whose rounding depends on the batch: a tree could then take another branch.
        return np.einsum("rf,f->r", features, self.weights[:-1]) + self.weights[-1]

    def _leftover(self, rows: TrainingRows) -> TrainingRows:
        linear = self.linear(rows.features)
        return rows._replace(features=_beside(rows.features, linear), labels=rows.labels - linear)

    def to_arrays(self) -> Arrays:
        return {"weights": self.weights, **self.trees.to_arrays("trees")}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> RatingRegressor:
        return cls(arrays["weights"], BoostedTrees.from_arrays(arrays, "trees"))


def moments(features: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, the latter with a floor.

    A feature that hardly varied in training, such as a review from yesterday, would otherwise get a huge
    weight, and throw the rating far off on the day that it does vary.
    """
    centre = weights @ features / weights.sum()
    return centre, np.sqrt(weights @ (features - centre) ** 2 / weights.sum() + _LEAST_SPREAD**2)


def _beside(features: np.ndarray, linear: np.ndarray) -> np.ndarray:
    return np.concatenate([features, linear[:, None]], axis=1, dtype=np.float32)
