"""Train two towers in alternation, so that each review is encoded once per tower per epoch."""

import numpy as np
import torch
from torch import Tensor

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
_MOST_PRECISE_PAIRS = 2**21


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
    last computed. Validation uses no cache. The caches are never mapped, as their writes are scattered.

    Attributes:
        summaries: Each side's pooled reviews, with a row for each of its slices.
        latents: Each side's vectors, with a row for each pair in the windows of the side that reads them.
            Millions of them are kept in half precision, whose error is far below that of their staleness.
    """

    network: TowerNetwork

    def __init__(
        self, network: TowerNetwork, data: TowerTrainingData, total_pairs: int | None = None
    ) -> None:
        """``total_pairs`` counts the training pairs of all workers, if ``data`` is one worker's share."""
        self.network, self.source = network, data.source
        self.pairs, self.validation = data.pairs, data.validation
        self.targets, self.weights, self.spread = data.targets, data.weights, data.spread
        self.batch_size = effective_batch_size(data.batch_size, total_pairs or len(self.targets))
        size = max(1, self.batch_size // _SLICES_PER_BATCH)
        self.slices = {side: HistorySlices(data.windows[side].take(), size) for side in SIDES}
        self.summaries: dict[Side, PooledReviews] = {}
        self.latents: dict[Side, Tensor] = {}
        self.refresh()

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
            pairs = len(self.slices[OTHER[side]].windows.entity)
            dtype = torch.float16 if pairs > _MOST_PRECISE_PAIRS else no_values.dtype
            self.latents[side] = no_values.new_zeros(pairs, factors, dtype=dtype)
            # In this order, each slice finds the summaries before it ready. Later ones come with training.
            for indices in self._partition(side, np.arange(len(slices)), 4 * self.batch_size):
                self._refresh_batch(side, indices)

    def batches(self, rng: np.random.Generator) -> list[tuple[Side, np.ndarray]]:
        return interleave(
            {
                side: self._partition(side, rng.permutation(len(slices)), self.batch_size)
                for side, slices in self.slices.items()
            }
        )

    def loss(self, batch: tuple[Side, np.ndarray]) -> Loss:
        side, indices = batch
        pairs, latent, auxiliary = self._encode(side, self.slices[side].batch(indices))
        latents = {
            side: latent,
            OTHER[side]: self.latents[OTHER[side]].index_select(0, pairs).to(latent.dtype),
        }
        rows = self._example_rows(side, pairs)
        errors = self.network(latents["user"], latents["item"], self.pairs.take(rows)) - self.targets[rows]
        return Loss(errors.square() @ self.weights[rows] / max(len(errors), 1) + auxiliary, errors)

    def _partition(self, side: Side, order: np.ndarray, batch_size: int) -> list[np.ndarray]:
        """Partition one side's slices, in this order, into batches."""
        return self.slices[side].partition(order, batch_size)

    def _refresh_batch(self, side: Side, indices: np.ndarray) -> None:
        """Bring the caches up to date for some slices."""
        self._encode(side, self.slices[side].batch(indices))

    def _example_rows(self, side: Side, pairs: Tensor) -> Tensor:
        """Find some pairs of one side's windows in ``pairs``, ``targets`` and ``weights``."""
        return pairs

    def _store_latents(self, side: Side, pairs: Tensor, vectors: Tensor) -> None:
        """Cache some pairs' new vectors for the other side to read."""
        self.latents[side].index_copy_(0, pairs, vectors.to(self.latents[side].dtype))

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
        pairs = torch.from_numpy(batch.pairs).to(latent.device)
        self._store_latents(side, pairs, latent.detach())
        return pairs, latent, encodings.loss
