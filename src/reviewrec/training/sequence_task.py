"""Run the user and item LSTMs, and train them in turn by truncated backpropagation through time.

Memory is bounded however long a sequence is.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from reviewrec.data.ragged import ranges, runs
from reviewrec.data.reviews import SIDES, Side
from reviewrec.data.sequences import NO_STEP, Sequences
from reviewrec.nn.sequences import PairFeatures, SequenceEncoder, SequenceNetwork, StepInputs
from reviewrec.training.loop import Loss, TrainingTask
from reviewrec.training.tower_task import effective_batch_size, interleave

_REVIEWS_AT_ONCE = 8192
_SLICES_PER_BATCH = 4


class SequenceInputs(NamedTuple):
    """These are one side's sequences, their steps' inputs, and the last step that each pair may read."""

    sequences: Sequences
    step_inputs: StepInputs
    last: np.ndarray

    def take(self, steps: np.ndarray) -> StepInputs:
        """Select the inputs of some steps."""
        places, step = self.sequences.places(steps)
        numbers, _, buckets, ratings, documents = self.step_inputs
        words = None if documents is None else documents.take(places)
        return StepInputs(numbers[steps], step, buckets[places], ratings[places], words)


@torch.no_grad()
def run_lstm(encoder: SequenceEncoder, inputs: SequenceInputs) -> Tensor:
    """Compute [h ; c] exactly after every step, then a row of zeros for ``NO_STEP``: ``[steps + 1, 2H]``."""
    positions = inputs.sequences.positions
    states = inputs.step_inputs.numbers.new_zeros(len(positions) + 1, 2 * encoder.lstm.size)
    for run in runs(inputs.sequences.sizes, _REVIEWS_AT_ONCE):
        steps = np.arange(run.start, run.stop)
        opens = np.union1d(0, np.flatnonzero(positions[run] == 0))
        start = states[np.where(positions[steps[opens]] > 0, steps[opens] - 1, NO_STEP)]
        states[run] = torch.cat(encoder(inputs.take(steps), np.append(opens, len(steps)), start), dim=1)
    return states


class SequenceBatch(NamedTuple):
    """A batch holds slices of one side's sequences, after that side's LSTM has run over them.

    Attributes:
        steps: The slices' steps.
        states: h after each of them.
        rows: Their reviews.
        step_of_row: Each review's place in ``steps``.
        follows: Whether the step before each review's is in its slice.
    """

    side: Side
    steps: np.ndarray
    states: Tensor
    rows: np.ndarray
    step_of_row: np.ndarray
    follows: np.ndarray


class SequenceTargets(NamedTuple):
    """The targets are each known review's pair features, standardised rating and sample weight.

    A review with weight 0 is not a target.
    """

    features: PairFeatures
    ratings: Tensor
    weights: Tensor


class SequenceTrainingData(NamedTuple):
    """This holds a network, its training data and its validation function.

    ``spread`` is the standard deviation of the ratings.
    """

    network: SequenceNetwork
    side_inputs: dict[Side, SequenceInputs]
    targets: SequenceTargets
    spread: float
    batch_size: int
    validation_mse: Callable[[], float]


class SequenceTask(TrainingTask):
    """Train on batches of slices of users' sequences, or of items', with the ratings given in them.

    The other side's states, and the state from which a later slice goes on, are read from a cache, as they
    were when last computed. Gradients stop there. Validation uses no cache.
    """

    network: SequenceNetwork

    def __init__(self, data: SequenceTrainingData) -> None:
        network, inputs = data.network, data.side_inputs
        self.network, self.side_inputs, self.targets = network, inputs, data.targets
        self.spread, self._validate = data.spread, data.validation_mse
        self.batch_size = effective_batch_size(data.batch_size, len(self.targets.ratings))
        self.slices = {side: _slice_offsets(inputs[side].sequences, self.batch_size) for side in SIDES}
        self.first = {side: inputs[side].sequences.positions == 0 for side in SIDES}
        self.states = {side: run_lstm(network.encoders[side], inputs[side]) for side in SIDES}

    @property
    def caches(self) -> list[Tensor]:
        return list(self.states.values())

    def validation_mse(self) -> float:
        return self._validate()

    def batches(self, rng: np.random.Generator) -> list[tuple[Side, np.ndarray]]:
        by_side = {}
        for side, offsets in self.slices.items():
            order = rng.permutation(len(offsets) - 1)
            sizes = np.diff(self.side_inputs[side].sequences.row_offsets[offsets])[order]
            by_side[side] = [order[run] for run in runs(sizes.clip(max=self.batch_size), self.batch_size)]
        return interleave(by_side)

    def loss(self, batch: tuple[Side, np.ndarray]) -> Loss:
        encoded = self.encode_batch(*batch)
        return self.rating_loss(encoded, *self.states_before(encoded))

    def encode_batch(self, side: Side, slices: np.ndarray) -> SequenceBatch:
        """Run one side's LSTM over some slices, and update their cached states."""
        inputs, cache, starts = self.side_inputs[side], self.states[side], self.slices[side][slices]
        steps, offsets = ranges(starts, self.slices[side][slices + 1])
        start = cache[np.where(self.first[side][starts], NO_STEP, starts - 1)]
        states, cells = self.network.encoders[side](inputs.take(steps), offsets, start)
        cache[steps] = torch.cat([states.detach(), cells], dim=1)
        places, step = inputs.sequences.places(steps)
        if len(places) > 2 * self.batch_size:  # one day has more reviews than a batch holds
            sample = torch.randperm(len(places))[: 2 * self.batch_size].sort().values.numpy()
            places, step = places[sample], step[sample]
        return SequenceBatch(
            side, steps, states, inputs.sequences.rows[places], step, ~np.isin(step, offsets)
        )

    def states_before(self, encoded: SequenceBatch) -> list[Tensor]:
        """Return the user's and the item's h from before the day of each review."""
        size = encoded.states.shape[1]
        return self.at_previous_step(
            encoded, encoded.states, {side: self.states[side][:, :size] for side in SIDES}
        )

    def at_previous_step(
        self, encoded: SequenceBatch, fresh: Tensor, caches: dict[Side, Tensor]
    ) -> list[Tensor]:
        """Look up a value at the user's and the item's last step before each review.

        It comes from ``fresh`` where that step is in the review's own slice, and otherwise from ``caches``.
        """
        values = {side: caches[side][self.side_inputs[side].last[encoded.rows]] for side in SIDES}
        follows = torch.as_tensor(encoded.follows, device=fresh.device)[:, None]
        previous = torch.as_tensor((encoded.step_of_row - 1).clip(min=0), device=fresh.device)
        values[encoded.side] = torch.where(follows, fresh.index_select(0, previous), values[encoded.side])
        return list(values.values())

    def rating_loss(self, encoded: SequenceBatch, user: Tensor, item: Tensor) -> Loss:
        """Compute the weighted squared error of the batch's ratings."""
        features, ratings, weights = self.targets
        errors = self.network(user, item, features.take(encoded.rows)) - ratings[encoded.rows]
        weights = weights[encoded.rows]
        return Loss(errors.square() @ weights / self.batch_size, errors[weights > 0])


def _slice_offsets(sequences: Sequences, batch_size: int) -> np.ndarray:
    """Return the step at which each slice starts, and then the number of steps."""
    positions, rows = sequences.positions, sequences.row_offsets[:-1]
    band = (rows - rows[np.arange(len(rows)) - positions]) // max(1, batch_size // _SLICES_PER_BATCH)
    return np.append(np.flatnonzero((positions == 0) | (np.diff(band, prepend=-1) != 0)), len(rows))
