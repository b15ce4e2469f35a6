"""Predict the global mean rating."""

import numpy as np

from reviewrec.data.history import History, Pairs
from reviewrec.features.biases import mean_rating
from reviewrec.models.predictor import Predictor
from reviewrec.models.settings import Settings
from reviewrec.training.examples import Validation
from reviewrec.training.progress import Progress


class MeanPredictor(Predictor[Settings]):
    """Predict r = μ, the mean of the ratings that the history rule lets a pair read."""

    def fit(self, history: History, validation: Validation, progress: Progress) -> None:
        """There is nothing to learn."""

    def predict(self, history: History, pairs: Pairs) -> np.ndarray:
        predictions = np.empty(len(pairs))
        for members, rows in history.stages(pairs):
            predictions[members] = mean_rating(history.reviews, rows)
        return predictions
