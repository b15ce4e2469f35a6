"""Build the training examples, and hold the validation set."""

from typing import NamedTuple

import numpy as np

from reviewrec.data.history import History, Pairs
from reviewrec.data.reviews import Reviews, Scale


class Validation(NamedTuple):
    """A validation set holds held-out pairs, coded against the training reviews, and their ratings.

    ``reviews`` are the held-out reviews in full, for a model that also predicts their times and words.
    """

    pairs: Pairs
    ratings: np.ndarray
    scale: Scale
    reviews: Reviews | None = None

    def mse(self, predictions: np.ndarray | float) -> float:
        """Compute the mean squared error of predictions, after clipping them to the scale."""
        return float(np.mean((np.clip(predictions, *self.scale) - self.ratings) ** 2))


class TrainingExamples(NamedTuple):
    """The examples are training pairs, their ratings, and their sample weights (1 on average)."""

    pairs: Pairs
    ratings: np.ndarray
    weights: np.ndarray


def training_examples(
    history: History, validation: Validation, rehearse_future: bool, seed: int
) -> TrainingExamples:
    """Build one weighted example for each training target.

    Under ``past``, replaying the data is unlike using a model. The first reviews have almost no history, and
    each one's history is a day old, where a model's is as old as its training. ``rehearse_future`` makes a
    review count by the square of its rank in time, and moves its day back by as long as a random validation
    review lies ahead. Either way, it reads nothing that the rule hides.
    """
    reviews = history.reviews
    pairs, ratings = history.training_pairs(reviews.targets), reviews.ratings[reviews.targets]
    if history.rule != "past" or not rehearse_future:
        return TrainingExamples(pairs, ratings, np.ones(len(pairs)))
    weights = np.searchsorted(np.sort(pairs.days), pairs.days, side="right") ** 2.0
    ahead = validation.pairs.days - min(pairs.days.max() + 1, validation.pairs.days.min())
    # Beyond a quarter of the training period, too many examples would have no history left.
    lags = np.random.default_rng(seed).choice(
        ahead.clip(0, np.ptp(history.clock.days[reviews.targets]) // 4), len(pairs)
    )
    return TrainingExamples(Pairs(pairs.codes, pairs.days - lags), ratings, weights / weights.mean())
