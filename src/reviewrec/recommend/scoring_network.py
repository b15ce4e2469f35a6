"""This module scores candidates with a linear model and a small MLP, trained on a listwise softmax loss."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reviewrec.data.finite import check_finite
from reviewrec.recommend.features import FEATURES

_HIDDEN = 16
_LISTS_PER_STEP, _LEARNING_RATE = 128, 0.02
_EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 32, 60, 300  # few lists are under a strong penalty, and settle early
_PENALTY, _PENALTY_LISTS = 0.01, 40
_MIN_STD = 0.05

_PRIOR_WEIGHTS = np.array([feature.prior_weight for feature in FEATURES], np.float32)


class TrainingLists(NamedTuple):
    """Each list has ``features [L, C, F]``, each candidate's relevance, and a mask of filled places."""

    features: np.ndarray
    targets: np.ndarray
    filled: np.ndarray


class NetworkWeights(NamedTuple):
    """These weights compute x · linear + relu(x · inner + shift) · outer."""

    linear: np.ndarray
    inner: np.ndarray
    shift: np.ndarray
    outer: np.ndarray

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.linear + np.maximum(inputs @ self.inner + self.shift, 0) @ self.outer

    def gradients(
        self, inputs: np.ndarray, prior_scores: np.ndarray, targets: np.ndarray, penalty: float
    ) -> NetworkWeights:
        """Backpropagate the softmax cross-entropy of some lists, with an L2 penalty."""
        inputs = inputs.reshape(-1, inputs.shape[2])
        hidden = np.maximum(inputs @ self.inner + self.shift, 0)
        probabilities = softmax(
            prior_scores + (inputs @ self.linear + hidden @ self.outer).reshape(prior_scores.shape)
        )
        errors = (probabilities * targets.sum(axis=1, keepdims=True) - targets).ravel() / len(targets)
        passed = (hidden > 0) * errors[:, None]
        return NetworkWeights(
            errors @ inputs + penalty * self.linear,
            inputs.T @ passed * self.outer + 0.6 * penalty * self.inner,
            np.einsum("ij->j", passed) * self.outer,  # five times as quick as sum on such narrow rows
            errors @ hidden + 0.6 * penalty * self.outer,
        )


class ScoringNetwork(NamedTuple):
    """The score is x · prior + layers(x clipped to ``input_range``). A softmax over the candidates follows.

    ``input_range`` is each feature's range in training, ``[2, F]``. Beyond it only the prior weights act, so
    a shop that never had a craze still notices its first.
    """

    layers: NetworkWeights
    input_range: np.ndarray

    @classmethod
    def learn(cls, lists: TrainingLists, rng: np.random.Generator) -> ScoringNetwork:
        """Minimise the cross-entropy with Adam, under a penalty that draws the layers towards zero.

        It is written in NumPy, since importing torch would take longer than all of this.
        """
        size = len(FEATURES)
        inner = rng.normal(0, 0.7 / size**0.5, (size, _HIDDEN)).astype(np.float32)
        net = NetworkWeights(np.zeros(size, np.float32), inner, *np.zeros((2, _HIDDEN), np.float32))
        if not len(lists.targets):
            return cls(net, np.zeros((2, size), np.float32))
        sample = lists.features[lists.filled]
        mean_input, std = sample.mean(axis=0), sample.std(axis=0).clip(min=_MIN_STD)
        inputs = (lists.features - mean_input) / std
        prior_scores = np.where(lists.filled, lists.features @ _PRIOR_WEIGHTS, -np.inf)
        # A user with many positives counts for more, but not in proportion.
        targets = lists.targets / lists.targets.sum(axis=1, keepdims=True).clip(min=1) ** 0.5
        targets /= targets.sum(axis=1).mean()
        penalty = _PENALTY + _PENALTY_LISTS / len(targets)

        moments = [(np.zeros_like(weights), np.zeros_like(weights)) for weights in net]
        steps = min(max(_EPOCHS * len(targets) // _LISTS_PER_STEP, _FEWEST_STEPS), _MOST_STEPS)
        for step in range(1, steps + 1):
            batch = rng.integers(len(targets), size=min(_LISTS_PER_STEP, len(targets)))
            gradients = net.gradients(inputs[batch], prior_scores[batch], targets[batch], penalty)
            rate = _LEARNING_RATE * (1 - step / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            for weights, gradient, (mean, square) in zip(net, gradients, moments, strict=True):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                weights -= rate * mean / (np.sqrt(square) + 1e-8)
        inner = net.inner / std[:, None]
        layers = NetworkWeights(net.linear / std, inner, net.shift - mean_input @ inner, net.outer)
        return cls(layers, np.stack([sample.min(axis=0), sample.max(axis=0)]))

    def score(self, features: np.ndarray) -> np.ndarray:
        """Score each candidate from its features."""
        clipped = np.minimum(np.maximum(features, self.input_range[0]), self.input_range[1])  # beats np.clip
        return check_finite(features @ _PRIOR_WEIGHTS + self.layers(clipped), "ranking scores")


def softmax(scores: np.ndarray) -> np.ndarray:
    """Take the softmax of each row. A score of minus infinity gets 0, even in a row that has no other."""
    powers = np.exp(scores - scores.max(axis=1, keepdims=True, initial=-1e30))
    return powers / np.maximum(powers.sum(axis=1, keepdims=True), 1)
