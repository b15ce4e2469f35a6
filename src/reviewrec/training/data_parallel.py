"""Train one two-tower network with data parallelism: each process has its own users and items.

Every step, they average their gradients and tell each other the vectors that they have just computed. So all
hold the same weights and the same caches, and none needs the words of another's users and items.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from reviewrec.data.history import Windows
from reviewrec.data.ragged import ranges
from reviewrec.data.reviews import SIDES, Side
from reviewrec.nn.towers import ReviewInputs, TowerNetwork
from reviewrec.text.vocabulary import Documents
from reviewrec.training.tower_data import TowerTrainingData
from reviewrec.training.tower_inference import Latents, latents, rate_latents
from reviewrec.training.tower_task import AlternatingTask, interleave


def pairs_of_worker(windows: Windows, rank: int, workers: int) -> np.ndarray:
    """Return the indices of the pairs whose user, or item, belongs to this worker."""
    return np.flatnonzero(windows.entity % workers == rank)


@dataclass(frozen=True)
class ReviewShard:
    """A shard is a ``ReviewSource`` in which other workers' reviews have no words."""

    inputs: dict[Side, ReviewInputs]

    def __call__(self, side: Side, rows: np.ndarray) -> ReviewInputs:
        return self.inputs[side].take(rows)

    @classmethod
    def of(cls, data: TowerTrainingData, rank: int, workers: int) -> ReviewShard:
        """Build one worker's shard, with the words that its training and validation pairs read."""
        inputs = {side: data.source(side, np.arange(data.reviews)) for side in SIDES}
        local = np.zeros(data.reviews, bool)
        for windows in (*data.windows.values(), *data.validation.windows.values()):
            local[windows.take(pairs_of_worker(windows, rank, workers)).rows] = True
        whole = inputs["user"].documents
        lengths = whole.lengths * local
        parts = np.array_split(np.flatnonzero(local), 1 + lengths.sum() // 2**22)  # bounds the index arrays
        ids = np.concatenate([whole.ids[ranges(whole.starts[rows], whole.ends[rows])[0]] for rows in parts])
        documents = Documents.from_lengths(ids, lengths)
        return cls({side: each._replace(documents=documents) for side, each in inputs.items()})


class DataParallelTask(AlternatingTask):
    """Train as one data-parallel worker. The workers' batches add up to one of the usual size."""

    def __init__(self, network: TowerNetwork, data: TowerTrainingData) -> None:
        self.rank, self.workers = dist.get_rank(), dist.get_world_size()
        self.steps = self.bytes_sent = 0
        super().__init__(network, data)

    def local_pairs(self, windows: Windows) -> np.ndarray:
        return pairs_of_worker(windows, self.rank, self.workers)

    def refresh(self) -> None:
        super().refresh()
        for cache in self.latents.values():
            dist.all_reduce(cache)  # the other workers' rows are zero

    def batches(self, rng: np.random.Generator) -> list[tuple[Side, np.ndarray]]:
        count, by_side = -(-len(self.targets) // self.batch_size), {}
        for side, slices in self.slices.items():
            order = rng.permutation(len(slices))
            before = np.cumsum(np.diff(slices.offsets)[order]) - np.diff(slices.offsets)[order]
            cuts = np.searchsorted(before, slices.offsets[-1] * np.arange(1, count) / count)
            by_side[side] = np.split(order, cuts)
        return interleave(by_side)

    def learn(self, batch: tuple[Side, np.ndarray]) -> Tensor:
        side, indices = batch
        pairs, errors = torch.zeros(0, dtype=torch.int64), torch.zeros(0)
        if len(indices):
            pairs, loss = self.pairs_and_loss(batch)
            (loss.total * max(len(pairs), 1)).backward()
            errors = loss.errors.detach()
        self.steps += 1
        counts = self._all_reduce_gradients(len(pairs))
        fresh = torch.column_stack([pairs.int().view(torch.float32), errors, self.latents[side][pairs]])
        rows = self._all_gather(fresh, counts)
        self.latents[side][rows[:, 0].contiguous().view(torch.int32)] = rows[:, 2:]
        return rows[:, 1]

    def validation_mse(self) -> float:
        user, item = (self._validation_latents(side) for side in SIDES)
        return self.validation.mse(rate_latents(self.network, user, item, self.validation.pairs))

    def _all_reduce_gradients(self, pairs: int) -> list[int]:
        """All-reduce the gradients to their mean over all pairs, and return each worker's pair count."""
        weights = [weight for weight in self.network.parameters() if weight.requires_grad]
        counts = torch.tensor([w.grad is not None for w in weights] + [0] * self.workers)
        counts[len(weights) + self.rank] = pairs
        dist.all_reduce(counts)
        # The tower that nobody ran keeps no gradient, so that Adam leaves it alone.
        live = [weight for weight, users in zip(weights, counts, strict=False) if users]
        if live:
            flat = torch.cat([(torch.zeros_like(w) if w.grad is None else w.grad).flatten() for w in live])
            dist.all_reduce(flat)
            flat /= counts[len(weights) :].sum().clamp(min=1)
            for weight, part in zip(live, flat.split([w.numel() for w in live]), strict=True):
                weight.grad = part.view_as(weight)
            self.bytes_sent += flat.nbytes
        return counts[len(weights) :].tolist()

    def _all_gather(self, rows: Tensor, counts: list[int]) -> Tensor:
        padded = torch.nn.functional.pad(rows, (0, 0, 0, max(*counts, 1) - len(rows)))
        parts = [torch.empty_like(padded) for _ in counts]
        dist.all_gather(parts, padded)
        self.bytes_sent += padded.nbytes
        return torch.cat([part[:count] for part, count in zip(parts, counts, strict=True)])

    def _validation_latents(self, side: Side) -> Latents:
        windows = self.validation.windows[side]
        table = torch.zeros(len(windows.entity), self.latents[side].shape[1])
        local = self.local_pairs(windows)
        if len(local):
            vectors, inverse = latents(self.network, self.source, side, windows.take(local))
            table[local] = vectors[inverse]
        dist.all_reduce(table)
        return table, np.arange(len(table))
