"""This module gives each rating a probability, by multinomial logistic regression, and an interval."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reviewrec.data.arrays import Arrays
from reviewrec.data.reviews import Scale
from reviewrec.models.blend.features import FEATURES
from reviewrec.models.blend.regressor import moments
from reviewrec.training.boosted_trees import TrainingRows

COVERAGE = 0.8
_MOST_LEVELS = 21
_PRIOR_PRECISION = 300.0
_ENOUGH_ROWS = 60_000
_COLUMNS = np.flatnonzero([feature.in_distribution for feature in FEATURES])


@dataclass(frozen=True, eq=False)
class RatingDistribution:
    """The model is P(level) = softmax(W [x ; p ; p²] + b), for the predicted rating p and some features x.

    Ratings pile up at the ends of the scale, in ways that differ between people, so the levels are not tied
    to one bell curve.

    Attributes:
        levels: The ratings that can be given. A finer scale is cut into 21 steps. ``[L]``.
        bounds: The lowest and the highest rating that each level stands for, ``[2, L]``.
        weights: W and then b, ``[inputs + 1, L]``.
    """

    levels: np.ndarray
    bounds: np.ndarray
    weights: np.ndarray

    @classmethod
    def learn(cls, rows: TrainingRows, predictions: np.ndarray, scale: Scale) -> RatingDistribution:
        """Fit the regression. The ``predictions`` are standardised, and the rows' ratings are not."""
        from sklearn.linear_model import LogisticRegression

        features, ratings, weights, *_ = rows
        assert weights is not None
        levels, bounds = _levels(ratings, scale)
        sample = slice(None, None, 1 + len(ratings) // _ENOUGH_ROWS)
        inputs, weights = _inputs(features[sample], predictions[sample]), weights[sample]
        if len(levels) == 1:
            return cls(levels, bounds, np.zeros((inputs.shape[1] + 1, 1), np.float32))
        mean, std = moments(inputs, weights)
        std[-2:] /= 4  # the prediction has a weaker prior than the rest
        # One made-up typical row per level keeps every level possible.
        table = np.pad((inputs - mean) / std, ((0, len(levels)), (0, 0))).astype(np.float32)
        labels = np.r_[np.searchsorted(bounds[1, :-1], ratings[sample]), : len(levels)]
        fit = LogisticRegression(C=1 / _PRIOR_PRECISION, tol=3e-4, max_iter=500)
        fit.fit(table, labels, np.r_[weights, np.ones(len(levels))])
        slopes = fit.coef_.T / std[:, None]
        stacked = np.vstack([slopes, fit.intercept_ - mean @ slopes], dtype=np.float32)
        # Of two levels, scikit-learn gives only the second one's weights.
        padded = np.pad(stacked, ((0, 0), (len(levels) - stacked.shape[1], 0)))
        return cls(levels, bounds, np.ascontiguousarray(padded))  # as when loaded, so that sums round alike

    @property
    def columns(self) -> list[str]:
        """These are the names of the rows that ``predict`` gives."""
        return ["low", "high", *(f"p_{level:.10g}" for level in self.levels)]

    def predict(self, features: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """Give the ends of the central interval and each level's probability, ``[columns, B]``."""
        logits = np.einsum("rf,fl->rl", _inputs(features, predictions), self.weights[:-1]) + self.weights[-1]
        logits = np.ascontiguousarray(logits.T, np.float64)
        odds = np.exp(logits - logits.max(axis=0))
        probabilities = odds / odds.sum(axis=0)
        below = np.cumsum(probabilities[:-1], axis=0)
        low, high = ((below < share).sum(axis=0) for share in ((1 - COVERAGE) / 2, (1 + COVERAGE) / 2))
        return np.vstack([self.bounds[0, low], self.bounds[1, high], probabilities])

    def to_arrays(self) -> Arrays:
        """Give the arrays to save."""
        return {"stars.levels": self.levels, "stars.bounds": self.bounds, "stars.weights": self.weights}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> RatingDistribution:
        """Take back what ``to_arrays`` gave."""
        return cls(arrays["stars.levels"], arrays["stars.bounds"], arrays["stars.weights"])


def _inputs(features: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    powers = np.column_stack([predictions, predictions**2])
    return np.concatenate([features[:, _COLUMNS], powers], axis=1, dtype=np.float32)


def _levels(ratings: np.ndarray, scale: Scale) -> tuple[np.ndarray, np.ndarray]:
    """Give every rating that occurs and every whole one on the scale, or even steps if those are many."""
    low, high = scale
    levels = np.unique(ratings)
    if high - low < _MOST_LEVELS:
        levels = np.union1d(levels, np.arange(np.ceil(low), np.floor(high) + 1))
    if len(levels) <= _MOST_LEVELS:
        return levels, np.stack([levels, levels])
    levels = np.linspace(low, high, _MOST_LEVELS)
    edges = np.r_[low, (levels[1:] + levels[:-1]) / 2, high]
    return levels, np.stack([edges[:-1], edges[1:]])
