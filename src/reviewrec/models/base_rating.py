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
from reviewrec.data.codes import table_rows
from reviewrec.data.history import History, Pairs
from reviewrec.data.reviews import SIDES
from reviewrec.features.biases import Residuals, Shrinkage, pair_biases, tune_shrinkage
from reviewrec.features.item_factors import item_factors
from reviewrec.kernels.allocation import zeros
from reviewrec.kernels.jit import kernel
from reviewrec.training.examples import TrainingExamples, Validation

_TIME_SCALES = (30.0, 365.0)
_SIGNALS = 1 + len(SIDES) * len(_TIME_SCALES)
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
            members, side, windows, values, bias = residuals
            rates = 1 / np.array(_TIME_SCALES if history.rule == "past" else ())
            factors = self.factors if side == "user" else np.zeros((1, 0), np.float32)
            if not (len(rates) or factors.size):
                return
            items, own_items = (
                table_rows(codes, len(factors))
                for codes in (reviews.ids["item"].codes[windows.rows], pairs.codes["item"][members])
            )
            rows = values, items, history.clock.days[windows.rows]
            sums = np.zeros((len(members), 2 + len(rates), 2))
            for step, edges in zip((1, -1), windows.edges, strict=True):
                order = np.flatnonzero(edges >= 0)
                order = order[np.argsort(step * edges[order])]
                starts = windows.offsets[:-1] if step > 0 else windows.offsets[1:] - 1
                asked = order, starts[windows.entity], edges, own_items, days[members]
                _add_sums(sums, *rows, *asked, factors, rates, step)
            net = sums[..., 0] - bias[:, None] * sums[..., 1]
            if side == "user":
                signals[members, 0] = net[:, 0] / (sums[:, 1, 1] + 100)
            first = 1 + SIDES.index(side) * len(_TIME_SCALES)
            signals[members, first : first + len(rates)] = net[:, 2:] / (sums[:, 2:, 1] + 3)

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


@kernel
def _add_sums(
    sums: np.ndarray,
    values: np.ndarray,
    items: np.ndarray,
    days: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    edges: np.ndarray,
    own_items: np.ndarray,
    today: np.ndarray,
    factors: np.ndarray,
    rates: np.ndarray,
    step: int,
) -> None:
    """Add Σ w e and Σ w over each pair's rated rows from its start to its edge, walking each history once.

    The weights w are ⟨p_item(l), p_item⟩, then 1 (only Σ w), and then the decay at each rate. ``order``
    sorts the pairs by their edges in the direction of ``step``.
    """
    vectors, decayed = zeros((2, factors.shape[1]), np.float64), zeros((len(rates), 2), np.float64)
    start, row, latest, count = -1, 0, 0, 0
    for pair in order:
        if starts[pair] != start:
            start, row, latest, count = starts[pair], starts[pair], days[starts[pair]], 0
            for column in range(factors.shape[1]):
                vectors[0, column] = vectors[1, column] = 0
            for at in range(len(rates)):
                decayed[at, 0] = decayed[at, 1] = 0
        while row != edges[pair] + step:
            value = values[row]
            if not np.isnan(value):
                count += 1
                for column in range(factors.shape[1]):
                    vectors[0, column] += value * factors[items[row], column]
                    vectors[1, column] += factors[items[row], column]
                gap, latest = days[row] - latest, max(days[row], latest)
                for at in range(len(rates)):
                    decay = np.exp(-rates[at] * abs(gap)) if gap else 1.0
                    kept, added = (decay, 1.0) if gap > 0 else (1.0, decay)
                    decayed[at, 0] = kept * decayed[at, 0] + added * value
                    decayed[at, 1] = kept * decayed[at, 1] + added
            row += step
        sums[pair, 1, 1] += count
        for kind in range(2):
            for column in range(factors.shape[1]):
                sums[pair, 0, kind] += vectors[kind, column] * factors[own_items[pair], column]
            for at in range(len(rates)):
                sums[pair, 2 + at, kind] += decayed[at, kind] * np.exp(rates[at] * (latest - today[pair]))
