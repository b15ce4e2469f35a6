"""Score reviews by the helpful votes that their length, rating and date predict."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from reviewrec.data.arrays import Arrays
from reviewrec.data.reviews import Reviews
from reviewrec.features.votes import log_votes_of

_PRIOR_WEIGHTS = np.array([0.25, 0, 0, 0, 0])  # without votes, a longer review counts for more
_PENALTY = 1.0


@dataclass(frozen=True)
class VoteRegression:
    """This ridge regression of log(1 + helpful votes) gives the scores that review attention corrects.

    It reads what a max-pooled CNN cannot see: a review's length, rating and date. Each item has a level of
    its own, as attention compares only the reviews of one item. A review's votes are never an input.

    Attributes:
        period: The first and the last day of the training reviews, on the clock.
        weights: One for each feature, then the intercept that centres the training reviews' scores.
    """

    period: np.ndarray
    weights: np.ndarray

    @classmethod
    def learn(cls, reviews: Reviews) -> tuple[VoteRegression, np.ndarray]:
        """Fit the regression. Give each review's log votes too, net of its item's level; NaN if unknown."""
        model = cls(np.array([reviews.clock.days.min(), reviews.clock.days.max()]), np.zeros(0))
        features, votes = model._features(reviews, np.arange(len(reviews))), log_votes_of(reviews)
        known = ~np.isnan(votes)
        table = pl.DataFrame(np.column_stack([features, votes])[known], orient="row")
        within = table.select(pl.all() - pl.all().mean().over(pl.Series(reviews.ids["item"].codes[known])))
        inputs, targets = np.hsplit(within.to_numpy(), [-1])
        # No matrix products: NumPy's BLAS threads would spin on the cores that torch needs next.
        weights = np.linalg.solve(
            np.einsum("ri,rj", inputs, inputs) + _PENALTY * np.eye(len(_PRIOR_WEIGHTS)),
            np.einsum("ri,r", inputs, targets[:, 0]) + _PENALTY * _PRIOR_WEIGHTS,
        )
        scores = np.einsum("ri,i", features, weights)
        votes[known] = scores[known] - scores.mean() + targets[:, 0] - np.einsum("ri,i", inputs, weights)
        return replace(model, weights=np.append(weights, -scores.mean())), votes

    def predict(self, reviews: Reviews, rows: np.ndarray, has_words: np.ndarray | bool = True) -> np.ndarray:
        """Score some rows of the reviews. One that is read without its words has no length either."""
        features = self._features(reviews, rows)
        features[:, 0] *= has_words
        return np.einsum("ri,i", features, self.weights[:-1]) + self.weights[-1]

    def _features(self, reviews: Reviews, rows: np.ndarray) -> np.ndarray:
        length = sum(column.str.len_bytes().to_numpy() for column in reviews.texts(rows))
        (first, last), (low, high) = self.period, reviews.scale
        rating = np.nan_to_num(2 * (reviews.ratings[rows] - low) / (high - low or 1) - 1)
        age = last - reviews.clock.days[rows].clip(first, last)
        return np.column_stack([np.log1p(length), rating, rating**2, age / (last - first + 1), np.log1p(age)])

    def to_arrays(self) -> Arrays:
        """Give the arrays to save."""
        return {"votes.period": self.period, "votes.weights": self.weights}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> VoteRegression:
        """Take back what ``to_arrays`` gave."""
        return cls(arrays["votes.period"], arrays["votes.weights"])
