"""Define what DRR's forms share: the three losses, and forecasts of the next review."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, TypeVar

import numpy as np
import torch
from torch import Tensor

from reviewrec.data.arrays import Arrays
from reviewrec.data.history import History, Pairs
from reviewrec.data.reviews import SIDES, Reviews, Side
from reviewrec.data.sequences import Sequences, Waits
from reviewrec.models.drr.network import DRRNetwork
from reviewrec.models.drr.settings import DRRSettings
from reviewrec.models.drr.tasks import DRRTask
from reviewrec.models.sequential.predictor import SequencePredictor
from reviewrec.models.sequential.steps import TokenizedHistory
from reviewrec.nn.arrivals import GapDistribution
from reviewrec.text.vocabulary import Documents, Vocabulary
from reviewrec.training.checkpoint import checkpointer_of
from reviewrec.training.device import find_device, seeded
from reviewrec.training.examples import Validation
from reviewrec.training.loop import train
from reviewrec.training.progress import Epoch, Progress
from reviewrec.training.sequence_task import SequenceTrainingData

_TEXTS_TO_VALIDATE = 400
_WAITS_TO_REFIT = 20_000
_MAX_STOPPING_WEIGHT = 0.1  # a heavier loss may steer the gradients, but the rating picks the epoch

S = TypeVar("S", bound=DRRSettings)


class DRRPredictor(SequencePredictor[S]):
    """DRR predicts the next review of a user or an item: its rating, when it arrives and what it says.

    The equations are reconstructed from the paper's prose. Each user and each item is a sequence of days with
    reviews. Day t has the time τ_t, the gap δ_t and the hashed rating vector ỹ_t:

        z_t = w_τ τ_t + w_δ δ_t + W_y ỹ_t + b     ``[E]``
        h_t = LSTM(z_t, h_{t-1})                  ``[H]``, one LSTM for users and one for items
        δ_{t+1} ~ Exponential(λ(h_t))             the open gap at the end of the data is censored
        r = FM([h_user ; h_item])                 from strictly earlier days

    That is the ``paper`` preset. By default the gap is log-logistic; z_t also reads the day's mean
    rating, count and words; and the machine corrects a ``BaseRating``, which it reads along with the days
    since each side's last review. An unknown user or item has the zero state.
    """

    needs: ClassVar = frozenset({"text", "times"})
    network: DRRNetwork
    vocabulary: Vocabulary
    Task: ClassVar[type[DRRTask]]

    @abstractmethod
    def word_probabilities(self, side: Side, state: Tensor) -> tuple[Tensor, Tensor]:
        """Return each word's probability after one state, and its usual probability: both ``[V]``."""

    @abstractmethod
    def text_scores(
        self, known: TokenizedHistory, pairs: Pairs, documents: Documents
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each pair's number of predicted tokens, and their log-likelihood."""

    def _train(
        self,
        data: SequenceTrainingData,
        known: TokenizedHistory,
        validation: Validation,
        progress: Progress,
    ) -> list[Epoch]:
        reviews, other_loss = known.history.reviews, None
        documents = known.words(np.arange(len(reviews)))
        self.network.initialize_topics(documents, reviews)
        task = self.Task(data, documents, np.minimum(reviews.days, known.history.clock.present))
        if self.settings.stop_on == "all" and validation.reviews is not None:
            other_loss = self._other_loss(reviews, validation.reviews)
            progress.note("The best epoch is the one that best predicts ratings, waits and words together.")
        return train(
            task, self._schedule(documents, progress), progress, other_loss, checkpointer_of(self.job)
        )

    def refit(self, history: History) -> None:
        """Fit the last layer of each arrival model to all the known waits.

        Early stopping can leave that layer far from its optimum, and the intervals then far too wide.
        """
        if not self.settings.refit_arrivals:
            return
        with seeded(self.settings.seed, find_device(self.device)):
            known = self.tokenized(history)
            for side in SIDES:
                _, waits, states = self._open_waits(known, side, int(history.reviews.days.min()))
                some = np.arange(0, len(states), 1 + len(states) // _WAITS_TO_REFIT)
                self.network.arrivals[side].refit(states[some], waits.take(some))

    def _schedule(self, documents: Documents, progress: Progress) -> S:
        """Return the settings that the training loop follows for these reviews."""
        return self.settings

    def _other_loss(self, reviews: Reviews, more: Reviews) -> Callable[[], float]:
        """Return a function that gives the arrival and text loss on the replayed held-out reviews."""
        later = self.tokenized(History(reviews.extend(more), "past"))
        everything = later.words(np.arange(len(later.history.reviews)))
        later = TokenizedHistory(later.history, everything.take)
        held_out = np.arange(len(reviews), len(everything), -(-len(more) // _TEXTS_TO_VALIDATE))

        def other_loss() -> float:
            tokens, text = self.text_scores(
                later, later.history.training_pairs(held_out), later.words(held_out)
            )
            loss = -min(self.settings.text_weight, _MAX_STOPPING_WEIGHT) * text.sum() / max(tokens.sum(), 1)
            for side in SIDES:
                _, waits, gaps = self.waits(later, side, int(self.scaling.last_day))
                arrival = float(gaps.log_likelihood(waits).sum()) / max(waits.arrived.sum(), 1)
                loss -= min(self.settings.arrival_weight, _MAX_STOPPING_WEIGHT) * arrival / len(SIDES)
            return float(loss) * self.scaling.spread**2  # on the scale of the rating error, as in training

        return other_loss

    def tokenized(self, history: History) -> TokenizedHistory:
        def words(rows: np.ndarray) -> Documents:
            return self.vocabulary.encode(history.reviews.documents(rows), self.settings.max_words)

        return TokenizedHistory(history, words, cacheable=True)

    def target_documents(self, pairs: Pairs) -> Documents:
        """Tokenise the pairs' own reviews."""
        assert pairs.documents is not None
        return self.vocabulary.encode(pairs.documents, self.settings.max_words)

    @torch.no_grad()
    def waits(
        self, known: TokenizedHistory, side: Side, after: int
    ) -> tuple[Sequences, Waits, GapDistribution]:
        """Return one side's sequences, the waits that were open after a day, and their distributions."""
        sequences, waits, states = self._open_waits(known, side, after)
        return sequences, waits, self.network.arrivals[side](states)

    @torch.no_grad()
    def _open_waits(self, known: TokenizedHistory, side: Side, after: int) -> tuple[Sequences, Waits, Tensor]:
        inputs = self.steps.all_inputs(known, side)
        waits = inputs.sequences.waits(after, known.history.clock.present)
        waits = waits.take(waits.days > waits.waited)
        return inputs.sequences, waits, self._states(side, inputs)[waits.steps]

    def to_arrays(self) -> Arrays:
        return super().to_arrays() | {"vocabulary": self.vocabulary.to_array()}

    def load_arrays(self, arrays: Arrays) -> None:
        self.vocabulary = Vocabulary.from_array(arrays["vocabulary"])
        super().load_arrays(arrays)
