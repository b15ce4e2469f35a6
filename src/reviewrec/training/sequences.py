"""Running and training the two sequence LSTMs in turn, in bounded memory however long a sequence is."""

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
from reviewrec.training.alternating import fitting_batch_size, interleave
from reviewrec.training.loop import Loss, TrainingTask

_REVIEWS_AT_ONCE = 8192
_SLICES_PER_BATCH = 4


class SequenceInputs(NamedTuple):
    """One side's sequences with the inputs of all their steps, and the last step that some pairs may read."""

    sequences: Sequences
    inputs: StepInputs
    last: np.ndarray

    def take(self, steps: np.ndarray) -> StepInputs:
        places, step = self.sequences.places(steps)
        numbers, _, buckets, ratings, documents = self.inputs
        words = None if documents is None else documents.take(places)
        return StepInputs(numbers[steps], step, buckets[places], ratings[places], words)


@torch.no_grad()
def run_lstm(encoder: SequenceEncoder, track: SequenceInputs) -> Tensor:
    """[h ; c] after every step, exactly, and then a row of zeros for ``NO_STEP``: ``[steps + 1, 2H]``."""
    positions = track.sequences.positions
    states = track.inputs.numbers.new_zeros(len(positions) + 1, 2 * encoder.lstm.size)
    for run in runs(track.sequences.sizes, _REVIEWS_AT_ONCE):
        steps = np.arange(run.start, run.stop)
        opens = np.union1d(0, np.flatnonzero(positions[run] == 0))
        start = states[np.where(positions[steps[opens]] > 0, steps[opens] - 1, NO_STEP)]
        states[run] = torch.cat(encoder(track.take(steps), np.append(opens, len(steps)), start), dim=1)
    return states


class SequenceBatch(NamedTuple):
    """A batch of slices of one side's sequences, after that side's LSTM has run over them.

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
    """For each known review: its pair's facts, its standardised rating, and its weight (0: not a target)."""

    facts: PairFeatures
    ratings: Tensor
    weights: Tensor


class SequenceTrainingData(NamedTuple):
    """A network, what it is trained on, and how it is checked. ``spread`` is that of the ratings."""

    network: SequenceNetwork
    tracks: dict[Side, SequenceInputs]
    targets: SequenceTargets
    spread: float
    batch_size: int
    validation_mse: Callable[[], float]


class SequenceTask(TrainingTask):
    """A batch is slices of some users' sequences, or of some items', with the ratings given in them.

    The other side's states, and the state from which a later slice goes on, are read from a cache, as they
    were when last computed. Gradients stop there. Validation uses no cache.
    """

    network: SequenceNetwork

    def __init__(self, lesson: SequenceTrainingData) -> None:
        network, tracks = lesson.network, lesson.tracks
        self.network, self.tracks, self.targets = network, tracks, lesson.targets
        self.spread, self._validate = lesson.spread, lesson.validation_mse
        self.batch_size = fitting_batch_size(lesson.batch_size, len(self.targets.ratings))
        self.slices = {side: _cut(tracks[side].sequences, self.batch_size) for side in SIDES}
        self.first = {side: tracks[side].sequences.positions == 0 for side in SIDES}
        self.states = {side: run_lstm(network.encoders[side], tracks[side]) for side in SIDES}

    @property
    def caches(self) -> list[Tensor]:
        return list(self.states.values())

    def validation_mse(self) -> float:
        return self._validate()

    def batches(self, rng: np.random.Generator) -> list[tuple[Side, np.ndarray]]:
        dealt = {}
        for side, offsets in self.slices.items():
            order = rng.permutation(len(offsets) - 1)
            sizes = np.diff(self.tracks[side].sequences.row_offsets[offsets])[order]
            dealt[side] = [order[run] for run in runs(sizes.clip(max=self.batch_size), self.batch_size)]
        return interleave(dealt)

    def loss(self, batch: tuple[Side, np.ndarray]) -> Loss:
        visit = self.visit(*batch)
        return self.rating_loss(visit, *self.states_before(visit))

    def visit(self, side: Side, slices: np.ndarray) -> SequenceBatch:
        track, cache, starts = self.tracks[side], self.states[side], self.slices[side][slices]
        steps, offsets = ranges(starts, self.slices[side][slices + 1])
        start = cache[np.where(self.first[side][starts], NO_STEP, starts - 1)]
        states, cells = self.network.encoders[side](track.take(steps), offsets, start)
        cache[steps] = torch.cat([states.detach(), cells], dim=1)
        places, step = track.sequences.places(steps)
        if len(places) > 2 * self.batch_size:  # one day has more reviews than a batch holds
            sample = torch.randperm(len(places))[: 2 * self.batch_size].sort().values.numpy()
            places, step = places[sample], step[sample]
        return SequenceBatch(side, steps, states, track.sequences.rows[places], step, ~np.isin(step, offsets))

    def states_before(self, visit: SequenceBatch) -> list[Tensor]:
        """The user's and the item's h from before the day of each review."""
        size = visit.states.shape[1]
        return self.before(visit, visit.states, {side: self.states[side][:, :size] for side in SIDES})

    def before(self, visit: SequenceBatch, fresh: Tensor, caches: dict[Side, Tensor]) -> list[Tensor]:
        """A value of the user's and the item's last step before each review: ``fresh``, or else cached."""
        values = {side: caches[side][self.tracks[side].last[visit.rows]] for side in SIDES}
        follows = torch.as_tensor(visit.follows, device=fresh.device)[:, None]
        previous = torch.as_tensor((visit.step_of_row - 1).clip(min=0), device=fresh.device)
        values[visit.side] = torch.where(follows, fresh.index_select(0, previous), values[visit.side])
        return list(values.values())

    def rating_loss(self, visit: SequenceBatch, user: Tensor, item: Tensor) -> Loss:
        facts, ratings, weights = self.targets
        errors = self.network(user, item, facts.take(visit.rows)) - ratings[visit.rows]
        weights = weights[visit.rows]
        return Loss(errors.square() @ weights / self.batch_size, errors[weights > 0])


def _cut(sequences: Sequences, batch_size: int) -> np.ndarray:
    """The step at which each slice starts, and then the number of steps."""
    positions, rows = sequences.positions, sequences.row_offsets[:-1]
    band = (rows - rows[np.arange(len(rows)) - positions]) // max(1, batch_size // _SLICES_PER_BATCH)
    return np.append(np.flatnonzero((positions == 0) | (np.diff(band, prepend=-1) != 0)), len(rows))
