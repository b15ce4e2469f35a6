"""Train one two-tower network with data parallelism: each process has its own users and items.

Every step, they average their gradients, so all hold the same weights. A pair's user vector is computed by
the owner of its user, and is read only by the owner of its item, and the other way round. So each new vector
is sent to that one worker and cached only there, and N workers hold an Nth of the caches each.
"""

from __future__ import annotations

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from reviewrec.data.reviews import SIDES, Side
from reviewrec.nn.towers import TowerNetwork
from reviewrec.training.shards import Routes, Shard
from reviewrec.training.tower_inference import latents, rate_latents
from reviewrec.training.tower_task import AlternatingTask


class DataParallelTask(AlternatingTask):
    """Train as one data-parallel worker. The workers' batches add up to one of the usual size.

    All the workers must call the same methods in the same order, even those whose batch is empty.
    """

    def __init__(self, network: TowerNetwork, shard: Shard) -> None:
        self.rank, self.workers = dist.get_rank(), dist.get_world_size()
        self.steps = self.bytes_sent = 0
        self._total_pairs, self._routes = shard.total_pairs, shard.routes
        self._validation_pairs, self._validation_routes = shard.validation_pairs, shard.validation_routes
        self._unsent: tuple[Tensor, Tensor] | None = None
        super().__init__(network, shard.data, shard.total_pairs)

    def learn(self, batch: tuple[Side, np.ndarray]) -> Tensor:
        side, indices = batch
        errors = torch.zeros(0)
        if len(indices):
            loss = self.loss(batch)
            errors = loss.errors.detach()
            (loss.total * max(len(errors), 1)).backward()
        self.steps += 1
        self.bytes_sent += self._send_latents(side)
        return self._all_reduce_gradients(errors)

    def validation_mse(self) -> float:
        own, held_out = self._validation_pairs, self.validation
        user, fresh = (self._validation_latents(side) for side in SIDES)
        item = torch.empty(len(own), fresh.shape[1])
        self._all_to_all(fresh, self._validation_routes, item)
        output, in_order = torch.zeros(len(held_out.pairs.base_rating)), np.arange(len(own))
        if len(own):
            pairs = held_out.pairs.take(torch.from_numpy(own))
            output[own] = rate_latents(self.network, (user, in_order), (item, in_order), pairs)
        dist.all_reduce(output)  # the other workers' rows are zero
        held_out.predictions_by_mse.clear()  # only the calling process reads them
        return held_out.mse(output)

    def _partition(self, side: Side, order: np.ndarray, batch_size: int) -> list[np.ndarray]:
        """Cut the slices into as many batches as every other worker has."""
        sizes, count = np.diff(self.slices[side].offsets)[order], -(-self._total_pairs // batch_size)
        cuts = np.searchsorted(np.cumsum(sizes) - sizes, sizes.sum() * np.arange(1, count) / count)
        return np.split(order, cuts)

    def _refresh_batch(self, side: Side, indices: np.ndarray) -> None:
        if len(indices):
            super()._refresh_batch(side, indices)
        self._send_latents(side)

    def _example_rows(self, side: Side, pairs: Tensor) -> Tensor:
        return pairs if side == "user" else pairs + len(self._routes["user"].row)

    def _store_latents(self, side: Side, pairs: Tensor, vectors: Tensor) -> None:
        self._unsent = pairs, vectors  # sending now would make the backward pass wait for the other workers

    def _send_latents(self, side: Side) -> int:
        """Exchange the latest batch's vectors, and return the bytes sent."""
        cache, routes = self.latents[side], self._routes[side]
        pairs, vectors = self._unsent or (torch.zeros(0, dtype=torch.int64), cache[:0].float())
        self._unsent = None
        return self._all_to_all(vectors, Routes(*(each[pairs.numpy()] for each in routes)), cache)

    def _all_to_all(self, vectors: Tensor, routes: Routes, table: Tensor) -> int:
        """Send each vector along its route, put those that arrive in ``table``, and return the bytes sent."""
        # A row number travels as the bits of one more float.
        rows = torch.from_numpy(routes.row).view(torch.float32)
        outgoing = torch.column_stack([rows, vectors])[np.argsort(routes.worker, kind="stable")]
        sent = torch.from_numpy(np.bincount(routes.worker, minlength=self.workers))
        received = torch.empty_like(sent)
        dist.all_to_all_single(received, sent)
        incoming = outgoing.new_empty(int(received.sum()), outgoing.shape[1])
        dist.all_to_all_single(incoming, outgoing, received.tolist(), sent.tolist())
        table[incoming.view(torch.int32)[:, 0]] = incoming[:, 1:].to(table.dtype)
        return outgoing.nbytes

    def _all_reduce_gradients(self, errors: Tensor) -> Tensor:
        """All-reduce the gradients to their mean over all pairs, and return all the workers' errors."""
        weights = [weight for weight in self.network.parameters() if weight.requires_grad]
        counts = torch.tensor([w.grad is not None for w in weights] + [0] * self.workers)
        counts[len(weights) + self.rank] = len(errors)
        dist.all_reduce(counts)
        # The tower that nobody ran keeps no gradient, so that Adam leaves it alone.
        live = [weight for weight, users in zip(weights, counts, strict=False) if users]
        parts = [(torch.zeros_like(w) if w.grad is None else w.grad).flatten() for w in live]
        pairs = counts[len(weights) :].tolist()
        parts += [errors if rank == self.rank else torch.zeros(count) for rank, count in enumerate(pairs)]
        flat = torch.cat(parts)
        if live:
            dist.all_reduce(flat)
        self.bytes_sent += flat.nbytes
        *gradients, all_errors = flat.split([*(w.numel() for w in live), sum(pairs)])
        for weight, gradient in zip(live, gradients, strict=True):
            weight.grad = gradient.div_(max(sum(pairs), 1)).view_as(weight)
        return all_errors

    def _validation_latents(self, side: Side) -> Tensor:
        windows = self.validation.windows[side]
        if not len(windows.entity):
            return self.latents[side][:0].float()
        vectors, inverse = latents(self.network, self.source, side, windows)
        return vectors[inverse]
