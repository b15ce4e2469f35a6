"""Train two towers in alternation, so that each review is encoded once per tower per epoch."""

import numpy as np
import torch
from torch import Tensor

from reviewrec.data.history import Windows
from reviewrec.data.reviews import OTHER, SIDES, Side
from reviewrec.nn.pooling import EMPTY, PooledReviews
from reviewrec.nn.towers import TowerNetwork
from reviewrec.training.history_slices import HistorySlices, SliceBatch
from reviewrec.training.loop import Loss, TrainingTask
from reviewrec.training.tower_data import TowerTrainingData
from reviewrec.training.tower_inference import rate

_SLICES_PER_BATCH = 8
_MIN_BATCHES = 5  # per tower, so that an epoch of a small file is enough steps to judge by
_MIN_BATCH_SIZE = 32


def effective_batch_size(wanted: int, reviews: int) -> int:
    """Reduce the batch size on small data, so that an epoch has several steps."""
    return min(wanted, max(_MIN_BATCH_SIZE, -(-reviews // _MIN_BATCHES)))


def interleave(by_side: dict[Side, list[np.ndarray]]) -> list[tuple[Side, np.ndarray]]:
    """Interleave the user batches and the item batches evenly."""
    timed = [
        (place / len(by_side[side]), side, batch)
        for side in by_side
        for place, batch in enumerate(by_side[side])
    ]
    return [(side, batch) for _, side, batch in sorted(timed, key=lambda entry: entry[0])]


class AlternatingTask(TrainingTask):
    """Train a two-tower network on batches of whole users or whole items, with all their reviews.

    The other tower's vectors, and the other slices of a long history, come from caches, as they were when
    last computed. Validation uses no cache.
    """

    network: TowerNetwork

    def __init__(self, network: TowerNetwork, data: TowerTrainingData) -> None:
        self.network, self.source, self.pairs, self.validation = (
            network,
            data.source,
            data.pairs,
            data.validation,
        )
        self.targets, self.weights, self.spread = data.targets, data.weights, data.spread
        self.batch_size = effective_batch_size(data.batch_size, len(self.targets))
        size = max(1, self.batch_size // _SLICES_PER_BATCH)
        self.pair_indices = {side: self.local_pairs(data.windows[side]) for side in SIDES}
        self.slices = {
            side: HistorySlices(data.windows[side].take(self.pair_indices[side]), size) for side in SIDES
        }
        self.summaries: dict[Side, PooledReviews] = {}
        self.latents: dict[Side, Tensor] = {}
        self.refresh()

    def local_pairs(self, windows: Windows) -> np.ndarray:
        """Return the indices of the pairs whose vectors on one side this process computes."""
        return np.arange(len(windows.entity))

    @property
    def caches(self) -> list[Tensor]:
        return [tensor for side in SIDES for tensor in (self.latents[side], *self.summaries[side])]

    def validation_mse(self) -> float:
        return self.validation.mse(
            rate(self.network, self.source, self.validation.windows, self.validation.pairs)
        )

    @torch.no_grad()
    def refresh(self) -> None:
        """Fill both caches from the current weights."""
        self.network.eval()
        for side, slices in self.slices.items():
            no_values = self.network.read(side, self.source(side, np.arange(0))).values
            empty = PooledReviews(
                no_values.new_zeros(len(slices), no_values.shape[1]), no_values.new_full([len(slices)], EMPTY)
            )
            self.summaries[side] = empty
            factors = self.network.latent(side, empty.take(slice(0))).shape[1]
            self.latents[side] = no_values.new_zeros(len(self.targets), factors)
            # In this order, each slice finds the summaries before it ready. Later ones come with training.
            for indices in slices.partition(np.arange(len(slices)), 4 * self.batch_size):
                self._encode(side, slices.batch(indices))

    def batches(self, rng: np.random.Generator) -> list[tuple[Side, np.ndarray]]:
        return interleave(
            {
                side: slices.partition(rng.permutation(len(slices)), self.batch_size)
                for side, slices in self.slices.items()
            }
        )

    def loss(self, batch: tuple[Side, np.ndarray]) -> Loss:
        return self.pairs_and_loss(batch)[1]

    def pairs_and_loss(self, batch: tuple[Side, np.ndarray]) -> tuple[Tensor, Loss]:
        """Return the indices of a batch's pairs and their loss."""
        side, indices = batch
        pairs, latent, auxiliary = self._encode(side, self.slices[side].batch(indices))
        latents = {side: latent, OTHER[side]: self.latents[OTHER[side]].index_select(0, pairs)}
        errors = self.network(latents["user"], latents["item"], self.pairs.take(pairs)) - self.targets[pairs]
        return pairs, Loss(errors.square() @ self.weights[pairs] / max(len(errors), 1) + auxiliary, errors)

    def _encode(self, side: Side, batch: SliceBatch) -> tuple[Tensor, Tensor, Tensor | float]:
        """Return the batch's pairs, their vectors on this side, and the tower's auxiliary loss.

        This updates the caches.
        """
        encodings = self.network.read(side, self.source(side, batch.inside.rows))
        pooled = self.network.pool(encodings.scores, encodings.values, batch.inside)
        count, summaries = len(batch.pairs), self.summaries[side]
        summaries.mean[batch.slices] = pooled.mean.detach()[count:]
        summaries.log_normalizer[batch.slices] = pooled.log_normalizer.detach()[count:]
        history = pooled.take(slice(count))
        if batch.outside.counts.any():
            siblings = summaries.take(batch.outside.rows)
            outside = self.network.pool(siblings.log_normalizer, siblings.mean, batch.outside)
            history = self.network.join(history, outside.take(batch.slice_of_pair))
        latent = self.network.latent(side, history)
        pairs = torch.from_numpy(self.pair_indices[side][batch.pairs]).to(latent.device)
        self.latents[side].index_copy_(0, pairs, latent.detach())
        return pairs, latent, encodings.loss
