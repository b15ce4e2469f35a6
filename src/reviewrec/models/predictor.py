"""Define the interface of a predictor: it fits weights, predicts ratings, and gives its state as arrays."""

from __future__ import annotations

from abc import ABCMeta
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import polars as pl

from reviewrec.data.arrays import Arrays
from reviewrec.data.history import History, Pairs
from reviewrec.data.reviews import Reviews
from reviewrec.models.attention import AttentionReader, WordAttentionReader
from reviewrec.models.attribution import Attributor
from reviewrec.models.settings import Settings
from reviewrec.training.examples import Validation
from reviewrec.training.holdout import Need
from reviewrec.training.job import TrainingJob
from reviewrec.training.progress import Epoch, Progress
from reviewrec.training.resource_estimate import ANY_MODEL, ResourceCost

S = TypeVar("S", bound=Settings)


class Predictor(Generic[S], metaclass=ABCMeta):
    """A predictor holds weights and no reviews. All else comes from the ``History`` that it is handed.

    A subclass writes ``fit`` and ``predict``, and ``to_arrays`` and ``load_arrays`` if it has weights.

    Attributes:
        epochs: The record of each training epoch, if there are any.
        scores: Any validation metrics beyond the usual errors.
    """

    Settings: ClassVar[type[Any]] = Settings
    needs: ClassVar[frozenset[Need]] = frozenset()
    trains_on_workers: ClassVar[bool] = False
    cost: ClassVar[ResourceCost] = ANY_MODEL

    def __init__(self, settings: S, device: str = "cpu", job: TrainingJob | None = None) -> None:
        self.settings, self.device, self.job = settings, device, job or TrainingJob()
        self.epochs: list[Epoch] = []
        self.scores: dict[str, float] = {}

    @property
    def causal(self) -> bool:
        """Return False if the predictor reads the very review whose rating it predicts."""
        return True

    @property
    def reads_text(self) -> bool:
        """Tell whether the words of reviews have a part in the predictions."""
        return "text" in self.needs

    def fit(self, history: History, validation: Validation, progress: Progress) -> np.ndarray | None:
        """Fit the weights to ``history.reviews``. Predictions for the validation pairs may be handed back."""
        raise NotImplementedError

    def refit(self, history: History) -> None:
        """Bring any weights up to date with the held-out reviews, once those have been scored."""

    def predict(self, history: History, pairs: Pairs) -> np.ndarray:
        """Give a rating, not yet clipped, for each of one or more pairs, from what the history allows."""
        raise NotImplementedError

    def catalogue_effects(self, history: History, pairs: Pairs, items: pl.Series) -> np.ndarray:
        """Give what the attributes of the pairs' ``items``, which are ids, add to the ratings."""
        return np.zeros(len(pairs))

    def predict_distribution(
        self, history: History, pairs: Pairs, effects: np.ndarray
    ) -> tuple[np.ndarray, Arrays] | None:
        """Give the ratings plus those effects, with columns on their uncertainty, if it has any."""
        return None

    def attributor(self, history: History, pair: Pairs) -> Attributor | None:
        """Give an attributor for one prediction, unless the reviews' effects are spread over the weights."""
        return None

    def attention_reader(self, history: History) -> AttentionReader | None:
        """Give access to the attention on reviews and on words, if the predictor has both."""
        return None

    def word_attention_reader(self, history: History) -> WordAttentionReader | None:
        """Give access to the attention on words, if the predictor has any."""
        return self.attention_reader(history)

    def to_arrays(self) -> Arrays:
        """Give the weights to save."""
        return {}

    def load_arrays(self, arrays: Arrays) -> None:
        """Take back what ``to_arrays`` gave."""

    def review_arrays(self, history: History) -> Arrays:
        """Give any values that follow from the known reviews, and that spare much work if saved."""
        return {}

    def load_review_arrays(self, history: History, arrays: Arrays) -> None:
        """Put what ``review_arrays`` gave into the history's cache."""

    def forget_texts(self, reviews: Reviews, rows: np.ndarray) -> None:
        """Delete whatever the predictor keeps of these rows' texts outside the model."""
