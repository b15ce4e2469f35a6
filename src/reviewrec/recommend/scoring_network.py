"""Scoring candidates: a linear model and a small hidden layer, trained to put a user's next picks first."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reviewrec.data.finite import finite
from reviewrec.recommend.features import FEATURES

_HIDDEN = 16
_STEPS, _LISTS_PER_STEP, _RATE = 300, 128, 0.02
_PENALTY, _PENALTY_LISTS = 0.01, 40
_LEAST_SPREAD = 0.05

_PRIOR = {
    "ever": 0.3,
    "16 days": 0.3,
    "64 days": 0.3,
    "256 days": 0.2,
    "rating": 0.3,
    "joint recent": 0.7,
    "joint all": 0.7,
    "wording recent": 1.0,
    "joint liked": 1.0,
    "close": 0.05,
}
"""The weights that stand where the reviews are too few to say otherwise."""
_PRIOR_WEIGHTS = np.array([_PRIOR.get(name, 0) for name in FEATURES], np.float32)


class TrainingLists(NamedTuple):
    """``features [L, C, F]``, how much each candidate counts as a pick, and which places are filled."""

    features: np.ndarray
    picks: np.ndarray
    filled: np.ndarray


class NetworkWeights(NamedTuple):
    """x · linear + relu(x · inner + shift) · outer."""

    linear: np.ndarray
    inner: np.ndarray
    shift: np.ndarray
    outer: np.ndarray

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.linear + np.maximum(inputs @ self.inner + self.shift, 0) @ self.outer

    def gradients(
        self, inputs: np.ndarray, start: np.ndarray, picks: np.ndarray, penalty: float
    ) -> NetworkWeights:
        inputs = inputs.reshape(-1, inputs.shape[2])
        hidden = np.maximum(inputs @ self.inner + self.shift, 0)
        chances = softmax(start + (inputs @ self.linear + hidden @ self.outer).reshape(start.shape))
        errors = (chances * picks.sum(axis=1, keepdims=True) - picks).ravel() / len(picks)
        passed = (hidden > 0) * errors[:, None]
        return NetworkWeights(
            errors @ inputs + penalty * self.linear,
            inputs.T @ passed * self.outer + 0.6 * penalty * self.inner,
            passed.sum(axis=0) * self.outer,
            errors @ hidden + 0.6 * penalty * self.outer,
        )


class ScoringNetwork(NamedTuple):
    """score = x · prior + layers(x clipped to ``seen``). A softmax over a user's candidates follows.

    ``seen`` is each feature's range in training, ``[2, F]``. Beyond it only the prior speaks, so a shop that
    never had a craze still notices its first.
    """

    layers: NetworkWeights
    seen: np.ndarray

    @classmethod
    def learn(cls, lists: TrainingLists, rng: np.random.Generator) -> ScoringNetwork:
        """Adam on the cross-entropy, with a penalty that draws the layers towards zero.

        In NumPy, since a model without torch would wait longer for that import than for all of this.
        """
        size = len(FEATURES)
        inner = rng.normal(0, 0.7 / size**0.5, (size, _HIDDEN)).astype(np.float32)
        net = NetworkWeights(np.zeros(size, np.float32), inner, *np.zeros((2, _HIDDEN), np.float32))
        if not len(lists.picks):
            return cls(net, np.zeros((2, size), np.float32))
        sample = lists.features[lists.filled]
        centre, spread = sample.mean(axis=0), sample.std(axis=0).clip(min=_LEAST_SPREAD)
        inputs = (lists.features - centre) / spread
        start = np.where(lists.filled, lists.features @ _PRIOR_WEIGHTS, -np.inf)
        # A user with many picks counts for more, but not in proportion.
        picks = lists.picks / lists.picks.sum(axis=1, keepdims=True).clip(min=1) ** 0.5
        picks /= picks.sum(axis=1).mean()
        penalty = _PENALTY + _PENALTY_LISTS / len(picks)

        moments = [(np.zeros_like(weights), np.zeros_like(weights)) for weights in net]
        for step in range(1, _STEPS + 1):
            batch = rng.integers(len(picks), size=min(_LISTS_PER_STEP, len(picks)))
            gradients = net.gradients(inputs[batch], start[batch], picks[batch], penalty)
            rate = _RATE * (1 - step / _STEPS) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            for weights, gradient, (mean, square) in zip(net, gradients, moments, strict=True):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                weights -= rate * mean / (np.sqrt(square) + 1e-8)
        inner = net.inner / spread[:, None]
        layers = NetworkWeights(net.linear / spread, inner, net.shift - centre @ inner, net.outer)
        return cls(layers, np.stack([sample.min(axis=0), sample.max(axis=0)]))

    def score(self, features: np.ndarray) -> np.ndarray:
        return finite(features @ _PRIOR_WEIGHTS + self.layers(features.clip(*self.seen)), "ranking scores")


def softmax(scores: np.ndarray) -> np.ndarray:
    """Along each row. A score of minus infinity gets 0, even in a row that has no other."""
    powers = np.exp(scores - scores.max(axis=1, keepdims=True, initial=-1e30))
    return powers / np.maximum(powers.sum(axis=1, keepdims=True), 1)
