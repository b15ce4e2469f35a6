"""The rating that a network corrects: the bias model, with two cheap signals that a tower cannot express.

With e_l the residual of a review that the pair may read, net of both biases:

    recent(τ) = Σ w_l e_l / (Σ w_l + 3),  w_l = exp(-age_l / τ)     per side, under ``past`` only
    taste     = Σ e_l ⟨p_item(l), p_item⟩ / (n + 100)               over the user's n reviews

Ages are measured on the history's clock. An item's profile p comes from who reviewed it, and holds no rating
and no text. A ridge regression weighs the signals, and validation may drop them.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import torch

from reviewrec.data.arrays import Arrays
from reviewrec.data.codes import row_of
from reviewrec.data.history import History, Pairs, Windows
from reviewrec.data.reviews import SIDES, Reviews
from reviewrec.features.biases import Residuals, Shrinkage, pair_biases, tune_shrinkage
from reviewrec.kernels import attention
from reviewrec.training.examples import TrainingExamples, Validation

_TIME_SCALES = (30.0, 365.0)
_SIGNALS = 1 + len(SIDES) * len(_TIME_SCALES)
_PROFILE_SIZE = 32
_ROWS_AT_ONCE = 2**14
_RIDGE_ROWS = 5000  # with this many training ratings, a signal gets half of its least-squares weight


@dataclass(frozen=True)
class BaseRating:
    """The bias model's shrinkage, the item profiles, and a weight per signal.

    ``profiles`` has a unit vector per training item, then a zero one for any other item. With all weights
    at zero this is the bias model.
    """

    shrinkage: Shrinkage
    profiles: np.ndarray
    weights: np.ndarray

    @classmethod
    def learn(
        cls, history: History, examples: TrainingExamples, validation: Validation, signals: bool
    ) -> tuple[BaseRating, np.ndarray]:
        """The fitted base rating, and its predictions for the examples. Draws on torch's generator."""
        plain = cls(tune_shrinkage(history, validation), np.zeros((1, 0), np.float32), np.zeros(_SIGNALS))
        if not signals:
            return plain, plain.predict(history, examples.pairs)
        full = replace(plain, profiles=audience_profiles(history.reviews))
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
        if not self.weights.any():
            return pair_biases(history, pairs, self.shrinkage).prediction
        biased, signals = self._signals(history, pairs)
        return biased + self._weigh(signals)

    def _weigh(self, signals: np.ndarray) -> np.ndarray:
        # Not a matrix product: NumPy's BLAS threads would spin on the cores that torch needs next.
        return (signals * self.weights).sum(axis=1)

    def _signals(self, history: History, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        """The bias model's predictions, and the signals ``[B, 5]``."""
        reviews, days = history.reviews, history.days_of(pairs)
        signals = np.zeros((len(pairs), _SIGNALS))

        def observe(seen: Residuals) -> None:
            for part in seen.parts(_ROWS_AT_ONCE):
                fill(part)

        def fill(seen: Residuals) -> None:
            rated = ~np.isnan(seen.values)
            values, bias = np.where(rated, seen.values, 0)[:, None], seen.bias[:, None]
            if seen.side == "user":
                read = row_of(self.profiles, reviews.ids["item"].codes[seen.windows.rows])
                means, level = _pool(
                    np.zeros(len(rated)), rated, np.hstack([values * read, read]), seen.windows
                )
                signed, plain = np.hsplit(means, 2)
                match = (
                    (signed - bias * plain) * row_of(self.profiles, pairs.codes["item"][seen.members])
                ).sum(axis=1)
                signals[seen.members, 0] = match * _share(level, 100)
            if history.rule == "past":
                today, written = days[seen.members], history.clock.days[seen.windows.rows]
                for number, scale in enumerate(_TIME_SCALES):
                    means, level = _pool(written / scale, rated, values, seen.windows)
                    column = 1 + SIDES.index(seen.side) * len(_TIME_SCALES) + number
                    signals[seen.members, column] = (means - bias)[:, 0] * _share(level - today / scale, 3)

        return pair_biases(history, pairs, self.shrinkage, observe).prediction, signals

    def to_arrays(self) -> Arrays:
        return {
            "shrinkage": np.array(self.shrinkage),
            "profiles": self.profiles,
            "signal_weights": self.weights,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> BaseRating:
        return cls(Shrinkage(*arrays["shrinkage"].tolist()), arrays["profiles"], arrays["signal_weights"])


def _pool(
    scores: np.ndarray, rated: np.ndarray, values: np.ndarray, windows: Windows
) -> tuple[np.ndarray, ...]:
    """Each window's mean of its rated rows, weighted by exp(score), and the log of their total weight."""
    scores = np.where(rated, scores, attention.EMPTY).astype(np.float32)
    return attention.forward(scores, values.astype(np.float32), windows.offsets, np.stack(windows.edges))[:2]


def _share(level: np.ndarray, prior: float) -> np.ndarray:
    """n / (n + prior), for n = exp(level)."""
    weight = np.exp(level)
    return weight / (weight + prior)


def audience_profiles(reviews: Reviews) -> np.ndarray:
    """The leading singular vectors of the items × users matrix, normalised by both degrees."""
    users, items = (reviews.ids[side].codes[~reviews.copies.is_repeat] for side in SIDES)
    weights = (np.bincount(users)[users] * np.bincount(items)[items]) ** -0.5
    shape = len(reviews.ids["item"]), len(reviews.ids["user"])
    matrix = torch.sparse_coo_tensor(
        torch.from_numpy(np.stack([items, users])),
        torch.from_numpy(weights),
        shape,
        dtype=torch.float32,
        check_invariants=False,
    )
    left, strength, _ = torch.svd_lowrank(matrix.coalesce(), q=min(_PROFILE_SIZE + 8, *shape), niter=4)
    # The first singular vector only measures popularity.
    profiles = torch.nn.functional.normalize((left * strength)[:, 1 : _PROFILE_SIZE + 1], dim=1)
    return np.pad(profiles.numpy(), ((0, 1), (0, 0)))
