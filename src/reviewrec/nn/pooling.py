"""Review attention's softmax, or a plain maximum, over every window of a history at once."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from reviewrec.data.history import Windows
from reviewrec.kernels import attention, maximum
from reviewrec.kernels.attention import EMPTY


class PooledReviews(NamedTuple):
    """Sets of reviews, each summed up so that sets can be joined without their reviews.

    Attributes:
        mean: Σ softmax(score) · value, ``[Q, C]``; zero for an empty set.
        level: log Σ exp(score), ``[Q]``; ``EMPTY`` for an empty set.
    """

    mean: Tensor
    level: Tensor

    def join(self, other: PooledReviews) -> PooledReviews:
        return PooledReviews(self.mean_with(other), torch.logaddexp(self.level, other.level))

    def mean_with(self, other: PooledReviews) -> Tensor:
        return torch.lerp(self.mean, other.mean, torch.sigmoid(other.level - self.level).unsqueeze(-1))

    def take(self, index: Tensor | np.ndarray | slice) -> PooledReviews:
        return PooledReviews(self.mean[index], self.level[index])


def pool(scores: Tensor, values: Tensor, windows: Windows) -> PooledReviews:
    """Pool ``values [N, C]`` by ``scores [N]``, which follow ``windows.rows``, over each window."""
    return (pool_fused if values.is_cpu else pool_with_torch)(scores, values, windows)


def pool_maxima(values: Tensor, windows: Windows) -> Tensor:
    """The largest of the ``values [N, C]`` in each window, ``[Q, C]``; zero for an empty window."""
    winners = maximum.winners(
        values.detach().contiguous().cpu().numpy(), windows.offsets, np.stack(windows.edges)
    )
    return torch.nn.functional.pad(values, (0, 0, 0, 1)).gather(
        0, torch.from_numpy(winners).to(values.device)
    )


def pool_fused(scores: Tensor, values: Tensor, windows: Windows) -> PooledReviews:
    return PooledReviews(*_FusedPool.apply(scores.contiguous(), values.contiguous(), windows))


class _FusedPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, values: Tensor, windows: Windows) -> tuple[Tensor, Tensor]:
        layout = windows.offsets, np.stack(windows.edges)
        means, levels, running = attention.forward(scores.detach().numpy(), values.detach().numpy(), *layout)
        mean = torch.from_numpy(means)
        ctx.arrays = (*layout, levels, running)
        ctx.save_for_backward(scores, values, mean)
        return mean, torch.from_numpy(levels.astype(np.float32))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_mean: Tensor, d_level: Tensor) -> tuple[Tensor, Tensor, None]:
        # With weight w: d_value = Σ w · d_mean, and d_score = Σ w · (d_mean · (value - mean) + d_level).
        scores, values, mean = ctx.saved_tensors
        upstream = torch.column_stack([d_mean, d_level - torch.linalg.vecdot(d_mean, mean)])
        totals = torch.from_numpy(attention.backward(scores.detach().numpy(), *ctx.arrays, upstream.numpy()))
        d_values = totals[:, :-1]
        return torch.linalg.vecdot(d_values, values) + totals[:, -1], d_values, None


def pool_with_torch(scores: Tensor, values: Tensor, windows: Windows) -> PooledReviews:
    """The same in torch operations, for a GPU: scans that double their reach at each step."""
    # One more row, which is empty, is what index -1 reads.
    rows = PooledReviews(
        torch.nn.functional.pad(values, (0, 0, 0, 1)), torch.cat([scores, scores.new_full([1], EMPTY)])
    )
    sizes = np.diff(windows.offsets)
    position = np.arange(len(scores))
    starts, ends = np.repeat(windows.offsets[:-1], sizes), np.repeat(windows.offsets[1:], sizes)
    parts = []
    for step, edge in zip((-1, 1), windows.edges, strict=True):
        running, reach = rows, 1
        while reach < sizes.max(initial=0) and (edge >= 0).any():
            source = position + step * reach
            source = np.append(np.where((source >= starts) & (source < ends), source, -1), -1)
            running = running.join(running.take(source))
            reach *= 2
        parts.append(running.take(edge))
    return parts[0].join(parts[1])
