"""Train, run and save a sequential model, whose user and item states follow time."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, TypeVar

import numpy as np
import torch
from torch import Tensor

from reviewrec.data.arrays import Arrays
from reviewrec.data.history import History, Pairs, Windows
from reviewrec.data.ragged import slices
from reviewrec.data.reviews import SIDES, Side
from reviewrec.models.base_rating import BaseRating
from reviewrec.models.network_weights import saved_weights, weight_arrays
from reviewrec.models.predictor import Predictor
from reviewrec.models.sequential.settings import SequenceSettings
from reviewrec.models.sequential.steps import Scaling, StepBuilder, TokenizedHistory
from reviewrec.nn.sequences import PairFeatures, SequenceNetwork
from reviewrec.training.checkpoint import checkpointer_of
from reviewrec.training.device import find_device, seeded
from reviewrec.training.examples import TrainingExamples, Validation, training_examples
from reviewrec.training.loop import train
from reviewrec.training.progress import Epoch, Progress
from reviewrec.training.sequence_task import (
    SequenceInputs,
    SequenceTargets,
    SequenceTask,
    SequenceTrainingData,
    run_lstm,
)
from reviewrec.training.shrinkage import fit_trust, shrink

PAIRS_AT_ONCE = 1024

S = TypeVar("S", bound=SequenceSettings)


class SequencePredictor(Predictor[S]):
    """A sequential model runs LSTMs over a user's and an item's reviews in time order.

    The states come from the history and are not saved, so a longer history replays later reviews through
    frozen weights. A subclass builds the network.
    """

    needs: ClassVar = frozenset({"times"})
    network: SequenceNetwork

    @abstractmethod
    def _initialize(self, history: History, progress: Progress) -> TokenizedHistory:
        """Learn what the network is built from, and set a new ``network``."""

    @abstractmethod
    def _restore(self, arrays: Arrays, weights: dict[str, Tensor]) -> None:
        """Restore what ``_initialize`` learned, and set a ``network`` that fits the saved weights."""

    @property
    def steps(self) -> StepBuilder:
        """Return the builder of this model's LSTM inputs."""
        return StepBuilder(
            self.settings, self.scaling, len(self.network.encoders.user.words) > 0, self.device
        )

    def fit(self, history: History, validation: Validation, progress: Progress) -> None:
        settings, reviews = self.settings, history.reviews
        weights = training_examples(history, validation, settings.favour_recent, settings.seed).weights
        examples = TrainingExamples(
            history.training_pairs(reviews.targets), reviews.ratings[reviews.targets], weights
        )
        with seeded(settings.seed, find_device(self.device)):
            self.scaling = Scaling.learn(history, examples)
            self.base_rating, base_rating = BaseRating.learn(history, examples, validation, settings.signals)
            known = self._initialize(history, progress)
            self.network.to(self.device).eval()
            data = SequenceTrainingData(
                self.network,
                {side: self.steps.all_inputs(known, side) for side in SIDES},
                self._targets(known, examples, base_rating),
                self.scaling.spread,
                settings.batch_size,
                self._validator(known, validation),
            )
            self.epochs = self._train(data, known, validation, progress)

    def _train(
        self,
        data: SequenceTrainingData,
        known: TokenizedHistory,
        validation: Validation,
        progress: Progress,
    ) -> list[Epoch]:
        return train(SequenceTask(data), self.settings, progress, checkpointer=checkpointer_of(self.job))

    def _targets(
        self, known: TokenizedHistory, examples: TrainingExamples, base_rating: np.ndarray
    ) -> SequenceTargets:
        reviews = known.history.reviews
        columns = np.zeros((3, len(reviews)))
        columns[:, reviews.targets] = base_rating, examples.ratings, examples.weights
        features = self._pair_features(known.history, known.all_pairs(), columns[0])
        return SequenceTargets(features, self.steps.standardized(columns[1]), self.steps.tensor(columns[2]))

    def _validator(self, known: TokenizedHistory, validation: Validation) -> Callable[[], float]:
        """Return a function that fits the shrinkage ``network.trust`` and gives the validation MSE."""
        base_rating = self.base_rating.predict(known.history, validation.pairs)
        fallback = self._fallback(validation.pairs, base_rating)

        def validation_mse() -> float:
            ratings = self._rate(known, validation.pairs, base_rating)
            if self.settings.residual and self.settings.patience is not None:
                self.network.trust.fill_(fit_trust(fallback, ratings, validation))
            return validation.mse(shrink(fallback, ratings, float(self.network.trust)))

        return validation_mse

    def predict(self, history: History, pairs: Pairs) -> np.ndarray:
        base_rating = self.base_rating.predict(history, pairs)
        ratings = self._rate(self.tokenized(history), pairs, base_rating)
        return shrink(self._fallback(pairs, base_rating), ratings, float(self.network.trust))

    def tokenized(self, history: History) -> TokenizedHistory:
        """Wrap a history for prediction, with its words if the model reads any."""
        return TokenizedHistory(history, cacheable=True)

    def _fallback(self, pairs: Pairs, base_rating: np.ndarray) -> np.ndarray:
        """Return the ratings towards which the network's are shrunk."""
        return base_rating

    @torch.no_grad()
    def _rate(self, known: TokenizedHistory, pairs: Pairs, base_rating: np.ndarray) -> np.ndarray:
        user, item = self._head_inputs(known, pairs)
        features = self._pair_features(known.history, pairs, base_rating)
        ratings = torch.cat(
            [self.network(user[part], item[part], features.take(part)) for part in parts_of(len(pairs))]
        )
        return self.scaling.centre + self.scaling.spread * ratings.cpu().double().numpy()

    def _head_inputs(self, known: TokenizedHistory, pairs: Pairs) -> list[Tensor]:
        """Return the head's inputs for each pair's user and item."""
        return self.states_before(known, pairs)

    def states_before(self, known: TokenizedHistory, pairs: Pairs) -> list[Tensor]:
        """Return the user's and the item's h from before each pair's day."""
        return [self.state_before(known, side, pairs) for side in SIDES]

    def state_before(self, known: TokenizedHistory, side: Side, pairs: Pairs) -> Tensor:
        """Return one side's h from before each pair's day.

        A state that has read all of its reviews is cached until there is another.
        """

        def last_states(windows: Windows) -> np.ndarray:
            inputs = self.steps.inputs(known, side, windows)
            return self._states(side, inputs)[inputs.last].cpu().numpy()

        windows = self.steps.windows(known.history, side, pairs)
        whole = known.cacheable & (windows.hide_from == windows.hide_to)
        states = np.empty((len(pairs), self.settings.state_size), np.float32)
        if whole.any():
            states[whole] = known.history.cached_summary(
                side, self.network, pairs.codes[side][whole], last_states
            )
        if not whole.all():
            states[~whole] = last_states(windows.take(~whole))
        return self.steps.tensor(states)

    def _states(self, side: Side, inputs: SequenceInputs) -> Tensor:
        """Return h after every step, and then the zero state of an empty history."""
        return run_lstm(self.network.encoders[side], inputs)[:, : self.settings.state_size]

    def _pair_features(self, history: History, pairs: Pairs, base_rating: np.ndarray) -> PairFeatures:
        steps = self.steps
        return PairFeatures(steps.standardized(base_rating), self._ids(pairs), steps.idle(history, pairs))

    def _ids(self, pairs: Pairs) -> Tensor:
        """Return each pair's embedding rows, for a network that has any."""
        return torch.zeros(len(pairs), 0, dtype=torch.int64, device=self.device)

    def to_arrays(self) -> Arrays:
        return (
            self.base_rating.to_arrays() | weight_arrays(self.network) | {"scaling": np.array(self.scaling)}
        )

    def load_arrays(self, arrays: Arrays) -> None:
        self.base_rating, self.scaling = BaseRating.from_arrays(arrays), Scaling(*arrays["scaling"].tolist())
        weights = saved_weights(arrays)
        with seeded(0, find_device(self.device)):
            self._restore(arrays, weights)
        self.network.to(self.device).eval().load_state_dict(weights)


def parts_of(count: int) -> list[slice]:
    """Split pairs or reviews into chunks small enough to compute at once. There is always at least one."""
    return slices(max(count, 1), PAIRS_AT_ONCE)
