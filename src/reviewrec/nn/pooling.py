"""Pool reviews by softmax attention, or by their maximum, over every window of a history at once."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from reviewrec.data.history import Windows
from reviewrec.kernels import max_pooling, softmax_pooling
from reviewrec.kernels.softmax_pooling import EMPTY


class PooledReviews(NamedTuple):
    """Each set of reviews is pooled so that sets can be joined without their reviews.

    Attributes:
        mean: Σ softmax(score) · value, ``[Q, C]``; zero for an empty set.
        log_normalizer: log Σ exp(score), ``[Q]``; ``EMPTY`` for an empty set.
    """

    mean: Tensor
    log_normalizer: Tensor

    def join(self, other: PooledReviews) -> PooledReviews:
        """Pool the union of each set with its counterpart in ``other``."""
        return PooledReviews(
            self.mean_with(other), torch.logaddexp(self.log_normalizer, other.log_normalizer)
        )

    def mean_with(self, other: PooledReviews) -> Tensor:
        """Return the mean of ``join``, without computing its log normaliser."""
        return torch.lerp(
            self.mean, other.mean, torch.sigmoid(other.log_normalizer - self.log_normalizer).unsqueeze(-1)
        )

    def take(self, index: Tensor | np.ndarray | slice) -> PooledReviews:
        """Select some of the sets."""
        return PooledReviews(self.mean[index], self.log_normalizer[index])


def pool(scores: Tensor, values: Tensor, windows: Windows) -> PooledReviews:
    """Pool ``values [N, C]`` by ``scores [N]``, which follow ``windows.rows``, over each window."""
    return (pool_fused if values.is_cpu else pool_with_torch)(scores, values, windows)


def pool_maxima(values: Tensor, windows: Windows) -> Tensor:
    """Max-pool the ``values [N, C]`` over each window, as ``[Q, C]``; zero for an empty window."""
    argmax = max_pooling.argmax(
        values.detach().contiguous().cpu().numpy(), windows.offsets, np.stack(windows.edges)
    )
    return torch.nn.functional.pad(values, (0, 0, 0, 1)).gather(0, torch.from_numpy(argmax).to(values.device))


def pool_fused(scores: Tensor, values: Tensor, windows: Windows) -> PooledReviews:
    """Compute ``pool`` with the Numba kernel, for a CPU."""
    return PooledReviews(*_FusedPool.apply(scores.contiguous(), values.contiguous(), windows))


class _FusedPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, values: Tensor, windows: Windows) -> tuple[Tensor, Tensor]:
        layout = windows.offsets, np.stack(windows.edges)
        means, log_norms, running = softmax_pooling.forward(
            scores.detach().numpy(), values.detach().numpy(), *layout
        )
        mean = torch.from_numpy(means)
        ctx.arrays = (*layout, log_norms, running)
        ctx.save_for_backward(scores, values, mean)
        return mean, torch.from_numpy(log_norms.astype(np.float32))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_mean: Tensor, d_log_norm: Tensor) -> tuple[Tensor, Tensor, None]:
        # With weight w: d_value = Σ w · d_mean, and d_score = Σ w · (d_mean · (value - mean) + d_log_norm).
        scores, values, mean = ctx.saved_tensors
        upstream = torch.column_stack([d_mean, d_log_norm - torch.linalg.vecdot(d_mean, mean)])
        totals = torch.from_numpy(
            softmax_pooling.backward(scores.detach().numpy(), *ctx.arrays, upstream.numpy())
        )
        d_values = totals[:, :-1]
        return torch.linalg.vecdot(d_values, values) + totals[:, -1], d_values, None


def pool_with_torch(scores: Tensor, values: Tensor, windows: Windows) -> PooledReviews:
    """Compute ``pool`` in torch operations, for a GPU: scans that double their reach at each step."""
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
