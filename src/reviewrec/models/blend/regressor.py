"""This module maps a pair's features to its rating, by Bayesian linear regression and boosted trees."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from reviewrec.data.arrays import Arrays
from reviewrec.models.blend.features import COLUMNS, FEATURES
from reviewrec.training.boosted_trees import BoostedTrees, TrainingRows

_DEGREES_OF_FREEDOM = 3.0  # of the Student-t prior
_MIN_STD = 0.05
_BIASES = [COLUMNS["user_shrunk_mean"], COLUMNS["item_shrunk_mean"]]
_SHARE_PRIOR_MEAN, _SHARE_PRIOR_STD = 0.8, 0.35

_DEPTH = 6
_LEAF_PENALTY = 1500
# Thresholds drawn at random cannot find the narrow cuts that would give a left-out rating away.
_TREES = {"extra_trees": True, "learning_rate": 0.1, "feature_fraction": 0.3, "max_bin": 31}


@dataclass(frozen=True, eq=False)
class RatingRegressor:
    """The standardised rating is l + trees([x ; l]), where l = w · x + b is the linear part.

    Each weight has a Student-t prior: it is held firmly while the data hardly moves it, and let go once the
    data shows that it is large. So a small table gets little more than two biases.

    Attributes:
        weights: w, and then b.
    """

    weights: np.ndarray
    trees: BoostedTrees

    @classmethod
    def learn(cls, rows: TrainingRows) -> RatingRegressor:
        """Fit the linear part by variational EM. The rows' weights add up to the number of ratings."""
        from scipy.optimize import lsq_linear

        assert rows.weights is not None
        mean, std = moments(rows.features, rows.weights)
        mean_label = np.average(rows.labels, weights=rows.weights)
        root = np.sqrt(rows.weights)
        inputs = (rows.features - mean) / std * root[:, None]
        gram, moment = inputs.T @ inputs, inputs.T @ (root * (rows.labels - mean_label))
        prior_mean = std * [feature.prior_mean for feature in FEATURES]
        precision = prior_precision = np.array([feature.prior_precision for feature in FEATURES])
        for _ in range(8):
            covariance = np.linalg.inv(gram + np.diag(precision))
            weights = covariance @ (moment + precision * prior_mean)
            precision = (_DEGREES_OF_FREEDOM + 1) / (
                _DEGREES_OF_FREEDOM / prior_precision + (weights - prior_mean) ** 2 + covariance.diagonal()
            )
        # These are the nearest weights, by the posterior's measure, that meet the monotonicity constraints.
        factor = np.linalg.cholesky(gram + np.diag(precision)).T
        lowest = [0 if feature.monotone else -np.inf for feature in FEATURES]
        weights = lsq_linear(factor, factor @ weights, (lowest, np.inf), method="bvls").x / std
        return cls(np.append(weights, mean_label - weights @ mean), BoostedTrees.none())

    def supported_share(self, validation: TrainingRows) -> float:
        """Estimate which share of the linear part's difference from the two biases holds on unseen rows.

        This is the posterior mean of a regression slope, kept between 0 and 1. The prior stops a few
        validation rows from discarding a sound fit by chance.
        """
        biases = validation.features[:, _BIASES].sum(axis=1)
        difference, residuals = self.linear(validation.features) - biases, validation.labels - biases
        penalty = max(np.mean((residuals - difference) ** 2), _MIN_STD**2) / _SHARE_PRIOR_STD**2
        slope = (difference @ residuals + penalty * _SHARE_PRIOR_MEAN) / (difference @ difference + penalty)
        return float(np.clip(slope, 0, 1))

    def shrunk_to_biases(self, share: float) -> RatingRegressor:
        """Keep a share of the linear part's difference from the sum of the user's and the item's bias."""
        weights = share * self.weights
        weights[_BIASES] += 1 - share
        return replace(self, weights=weights)

    def with_trees(
        self, rows: TrainingRows, count: int, seed: int, validation: TrainingRows | None = None
    ) -> RatingRegressor:
        """Boost up to ``count`` trees on the residuals. They stay only if they help any ``validation``."""
        if not count:
            return self
        held_out = self._residual_rows(validation) if validation else None
        options = _TREES | {"lambda_l2": _LEAF_PENALTY, "min_data_in_leaf": 100, "seed": seed % 2**31}
        trees = BoostedTrees.grow(self._residual_rows(rows), count, _DEPTH, held_out, **options)
        if held_out:
            gains = held_out.labels**2 - (held_out.labels - trees.predict(held_out.features)) ** 2
            if gains.mean() <= gains.std() / np.sqrt(len(gains)):
                return self
        return replace(self, trees=trees)

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Predict a standardised rating for each row of features."""
        linear = self.linear(features)
        return linear + self.trees.predict(self._tree_inputs(features, linear)) if len(self.trees) else linear

    def linear(self, features: np.ndarray) -> np.ndarray:
        """Give the linear part of the predictions."""
        # Not a matrix product, whose rounding depends on the batch: a tree could then take another branch.
        return np.einsum("rf,f->r", self._known(features), self.weights[:-1]) + self.weights[-1]

    def _known(self, features: np.ndarray) -> np.ndarray:
        """Keep the features that existed when these weights were learned."""
        return features[:, : len(self.weights) - 1]

    def _tree_inputs(self, features: np.ndarray, linear: np.ndarray) -> np.ndarray:
        return np.concatenate([self._known(features), linear[:, None]], axis=1, dtype=np.float32)

    def _residual_rows(self, rows: TrainingRows) -> TrainingRows:
        linear = self.linear(rows.features)
        return rows._replace(features=self._tree_inputs(rows.features, linear), labels=rows.labels - linear)

    def to_arrays(self) -> Arrays:
        """Give the arrays to save."""
        return {"weights": self.weights, **self.trees.to_arrays("trees")}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> RatingRegressor:
        """Take back what ``to_arrays`` gave."""
        return cls(arrays["weights"], BoostedTrees.from_arrays(arrays, "trees"))


def moments(features: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute each column's weighted mean and standard deviation, the latter with a floor.

    A feature that hardly varied in training, such as a review from yesterday, would otherwise get a huge
    weight, and throw the rating far off on the day that it does vary.
    """
    mean = weights @ features / weights.sum()
    return mean, np.sqrt(weights @ (features - mean) ** 2 / weights.sum() + _MIN_STD**2)
