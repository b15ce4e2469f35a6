"""Training two towers in turn, so that each review is encoded once per tower per epoch."""

import numpy as np
import torch
from torch import Tensor

from reviewrec.data.history import Windows
from reviewrec.data.reviews import OTHER, SIDES, Side
from reviewrec.nn.pooling import EMPTY, PooledReviews
from reviewrec.nn.towers import TowerNetwork
from reviewrec.training.history_slices import HistorySlices, SliceBatch
from reviewrec.training.inference import rate
from reviewrec.training.loop import Loss, TrainingTask
from reviewrec.training.tower_data import TowerTrainingData

_SLICES_PER_BATCH = 8
_FEWEST_BATCHES = 5  # per tower, so that an epoch of a small file is enough steps to judge by
_SMALLEST_BATCH = 32


def fitting_batch_size(wanted: int, reviews: int) -> int:
    return min(wanted, max(_SMALLEST_BATCH, -(-reviews // _FEWEST_BATCHES)))


def interleave(dealt: dict[Side, list[np.ndarray]]) -> list[tuple[Side, np.ndarray]]:
    """Both sides' batches, evenly mixed."""
    timed = [
        (place / len(dealt[side]), side, batch) for side in dealt for place, batch in enumerate(dealt[side])
    ]
    return [(side, batch) for _, side, batch in sorted(timed, key=lambda entry: entry[0])]


class AlternatingTask(TrainingTask):
    """A batch is some users, or some items, with all their reviews and ratings.

    The other tower's vectors, and the other slices of a long history, come from caches, as they were when
    last computed. Validation uses no cache.
    """

    network: TowerNetwork

    def __init__(self, network: TowerNetwork, lesson: TowerTrainingData) -> None:
        self.network, self.source, self.pairs, self.exam = network, lesson.source, lesson.pairs, lesson.exam
        self.targets, self.weights, self.spread = lesson.targets, lesson.weights, lesson.spread
        self.batch_size = fitting_batch_size(lesson.batch_size, len(self.targets))
        size = max(1, self.batch_size // _SLICES_PER_BATCH)
        self.numbers = {side: self.own(lesson.windows[side]) for side in SIDES}
        self.slices = {
            side: HistorySlices(lesson.windows[side].take(self.numbers[side]), size) for side in SIDES
        }
        self.summaries: dict[Side, PooledReviews] = {}
        self.latents: dict[Side, Tensor] = {}
        self.refresh()

    def own(self, windows: Windows) -> np.ndarray:
        """The pairs whose vectors on one side this process computes."""
        return np.arange(len(windows.entity))

    @property
    def caches(self) -> list[Tensor]:
        return [tensor for side in SIDES for tensor in (self.latents[side], *self.summaries[side])]

    def validation_mse(self) -> float:
        return self.exam.mse(rate(self.network, self.source, self.exam.windows, self.exam.pairs))

    @torch.no_grad()
    def refresh(self) -> None:
        """Fill both caches from the present weights."""
        self.network.eval()
        for side, slices in self.slices.items():
            nothing = self.network.read(side, self.source(side, np.arange(0))).values
            empty = PooledReviews(
                nothing.new_zeros(len(slices), nothing.shape[1]), nothing.new_full([len(slices)], EMPTY)
            )
            self.summaries[side] = empty
            factors = self.network.latent(side, empty.take(slice(0))).shape[1]
            self.latents[side] = nothing.new_zeros(len(self.targets), factors)
            # In this order, each slice finds the summaries before it ready. Later ones come with training.
            for numbers in slices.deal(np.arange(len(slices)), 4 * self.batch_size):
                self._encode(side, slices.batch(numbers))

    def batches(self, rng: np.random.Generator) -> list[tuple[Side, np.ndarray]]:
        return interleave(
            {
                side: slices.deal(rng.permutation(len(slices)), self.batch_size)
                for side, slices in self.slices.items()
            }
        )

    def loss(self, batch: tuple[Side, np.ndarray]) -> Loss:
        return self.pairs_and_loss(batch)[1]

    def pairs_and_loss(self, batch: tuple[Side, np.ndarray]) -> tuple[Tensor, Loss]:
        side, numbers = batch
        pairs, latent, extra = self._encode(side, self.slices[side].batch(numbers))
        latents = {side: latent, OTHER[side]: self.latents[OTHER[side]].index_select(0, pairs)}
        errors = self.network(latents["user"], latents["item"], self.pairs.take(pairs)) - self.targets[pairs]
        return pairs, Loss(errors.square() @ self.weights[pairs] / max(len(errors), 1) + extra, errors)

    def _encode(self, side: Side, batch: SliceBatch) -> tuple[Tensor, Tensor, Tensor | float]:
        """The batch's pairs, their vectors on this side, and the tower's extra loss. Updates the caches."""
        reading = self.network.read(side, self.source(side, batch.inside.rows))
        pooled = self.network.pool(reading.scores, reading.values, batch.inside)
        count, summaries = len(batch.pairs), self.summaries[side]
        summaries.mean[batch.slices] = pooled.mean.detach()[count:]
        summaries.level[batch.slices] = pooled.level.detach()[count:]
        history = pooled.take(slice(count))
        if batch.outside.counts.any():
            siblings = summaries.take(batch.outside.rows)
            outside = self.network.pool(siblings.level, siblings.mean, batch.outside)
            history = self.network.join(history, outside.take(batch.slice_of_pair))
        latent = self.network.latent(side, history)
        pairs = torch.from_numpy(self.numbers[side][batch.pairs]).to(latent.device)
        self.latents[side].index_copy_(0, pairs, latent.detach())
        return pairs, latent, reading.loss
