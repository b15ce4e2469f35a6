"""This module gives the base rating that a network corrects: the bias model, with two cheap kinds of signal.

With e_l the residual of a review that the pair may read, net of both biases:

    recent(τ) = Σ w_l e_l / (Σ w_l + 3),  w_l = exp(-age_l / τ)     per side, under ``past`` only
    affinity  = Σ e_l ⟨p_item(l), p_item⟩ / (n + 100)               over the user's n reviews

Ages are measured on the history's clock. An item's factors p come from who reviewed it, and hold no rating
and no text. A ridge regression weighs the signals, and validation may drop them.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from reviewrec.data.arrays import Arrays
from reviewrec.data.codes import lookup_rows
from reviewrec.data.history import History, Pairs, Windows
from reviewrec.data.reviews import SIDES
from reviewrec.features.biases import Residuals, Shrinkage, pair_biases, tune_shrinkage
from reviewrec.features.item_factors import item_factors
from reviewrec.kernels import softmax_pooling
from reviewrec.training.examples import TrainingExamples, Validation

_TIME_SCALES = (30.0, 365.0)
_SIGNALS = 1 + len(SIDES) * len(_TIME_SCALES)
_ROWS_AT_ONCE = 2**14
_RIDGE_ROWS = 5000  # with this many training ratings, a signal gets half of its least-squares weight


@dataclass(frozen=True)
class BaseRating:
    """The base rating consists of the bias model's shrinkage, the item factors, and a weight per signal.

    ``factors`` has a unit vector per training item, then a zero one for any other item. With all weights
    at zero this is the bias model.
    """

    shrinkage: Shrinkage
    factors: np.ndarray
    weights: np.ndarray

    @classmethod
    def learn(
        cls, history: History, examples: TrainingExamples, validation: Validation, signals: bool
    ) -> tuple[BaseRating, np.ndarray]:
        """Fit the base rating, and give its predictions for the examples too."""
        plain = cls(tune_shrinkage(history, validation), np.zeros((1, 0), np.float32), np.zeros(_SIGNALS))
        if not signals:
            return plain, plain.predict(history, examples.pairs)
        full = replace(plain, factors=item_factors(history.reviews))
        biased, inputs = full._signals(history, examples.pairs)
        weighted = inputs * examples.weights[:, None]
        gram = np.einsum("ri,rj", weighted, inputs)
        gram += np.diag(gram.diagonal() * _RIDGE_ROWS / len(inputs))
        weights = np.linalg.lstsq(gram, np.einsum("ri,r", weighted, examples.ratings - biased))[0]
        full = replace(full, weights=weights)
        with_signals, without = (
            validation.mse(each.predict(history, validation.pairs)) for each in (full, plain)
        )
        return (full, biased + full._weigh(inputs)) if with_signals < without else (plain, biased)

    def predict(self, history: History, pairs: Pairs) -> np.ndarray:
        """Predict a rating for each pair."""
        if not self.weights.any():
            return pair_biases(history, pairs, self.shrinkage).prediction
        biased, signals = self._signals(history, pairs)
        return biased + self._weigh(signals)

    def _weigh(self, signals: np.ndarray) -> np.ndarray:
        # Not a matrix product: NumPy's BLAS threads would spin on the cores that torch needs next.
        return (signals * self.weights).sum(axis=1)

    def _signals(self, history: History, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        """Give the bias model's predictions, and the signals ``[B, 5]``."""
        reviews, days = history.reviews, history.days_of(pairs)
        signals = np.zeros((len(pairs), _SIGNALS))

        def observe(residuals: Residuals) -> None:
            for part in residuals.parts(_ROWS_AT_ONCE):
                fill(part)

        def fill(residuals: Residuals) -> None:
            rated = ~np.isnan(residuals.values)
            values, bias = np.where(rated, residuals.values, 0)[:, None], residuals.bias[:, None]
            if residuals.side == "user":
                rated_items = lookup_rows(self.factors, reviews.ids["item"].codes[residuals.windows.rows])
                means, log_weight = _pool(
                    np.zeros(len(rated)),
                    rated,
                    np.hstack([values * rated_items, rated_items]),
                    residuals.windows,
                )
                signed, plain = np.hsplit(means, 2)
                affinity = (
                    (signed - bias * plain)
                    * lookup_rows(self.factors, pairs.codes["item"][residuals.members])
                ).sum(axis=1)
                signals[residuals.members, 0] = affinity * _share(log_weight, 100)
            if history.rule == "past":
                today, written = days[residuals.members], history.clock.days[residuals.windows.rows]
                for number, scale in enumerate(_TIME_SCALES):
                    means, log_weight = _pool(written / scale, rated, values, residuals.windows)
                    column = 1 + SIDES.index(residuals.side) * len(_TIME_SCALES) + number
                    signals[residuals.members, column] = (means - bias)[:, 0] * _share(
                        log_weight - today / scale, 3
                    )

        return pair_biases(history, pairs, self.shrinkage, observe).prediction, signals

    def to_arrays(self) -> Arrays:
        """Give the arrays to save."""
        return {
            "shrinkage": np.array(self.shrinkage),
            "profiles": self.factors,
            "signal_weights": self.weights,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> BaseRating:
        """Take back what ``to_arrays`` gave."""
        return cls(Shrinkage(*arrays["shrinkage"].tolist()), arrays["profiles"], arrays["signal_weights"])


def _pool(
    scores: np.ndarray, rated: np.ndarray, values: np.ndarray, windows: Windows
) -> tuple[np.ndarray, ...]:
    """Give each window's mean of its rated rows, weighted by exp(score), and the log of their weight."""
    scores = np.where(rated, scores, softmax_pooling.EMPTY).astype(np.float32)
    return softmax_pooling.forward(
        scores, values.astype(np.float32), windows.offsets, np.stack(windows.edges)
    )[:2]


def _share(log_weight: np.ndarray, prior: float) -> np.ndarray:
    """Compute n / (n + prior), for n = exp(log_weight)."""
    weight = np.exp(log_weight)
    return weight / (weight + prior)
