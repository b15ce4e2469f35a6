"""Multiply bags of words by an embedding table, without ever building a dense bag."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from reviewrec.data.ragged import ranges
from reviewrec.kernels import embedding_bag
from reviewrec.text.vocabulary import Documents

_POWER_STEPS = 4


def sum_words(table: Tensor, documents: Documents) -> Tensor:
    """Sum each document's words' rows of ``table [V, C]``, as ``[N, C]``."""
    return (_FusedSum.apply if table.is_cpu else sum_words_with_torch)(table.contiguous(), documents)


def embed_bags(table: Tensor, documents: Documents) -> Tensor:
    """Compute ``sum_words``, divided by the square root of each document's length."""
    return sum_words(table, documents) * table.new_tensor(documents.lengths.clip(min=1)[:, None] ** -0.5)


def sum_words_with_torch(table: Tensor, documents: Documents) -> Tensor:
    """Compute ``sum_words`` with torch's ``embedding_bag``, for a GPU."""
    places, offsets = ranges(documents.starts, documents.ends)
    ids, starts = (
        torch.as_tensor(part, device=table.device).long() for part in (documents.ids[places], offsets)
    )
    return torch.nn.functional.embedding_bag(ids, table, starts, mode="sum", include_last_offset=True)


def sum_groups(values: Tensor, group: np.ndarray, groups: int) -> Tensor:
    """Sum the rows of ``values [N, C]`` in each group, as ``[groups, C]``."""
    index = torch.as_tensor(group, device=values.device)
    return values.new_zeros(groups, values.shape[1]).index_add_(0, index, values)


def mean_groups(values: Tensor, group: np.ndarray, groups: int) -> Tensor:
    """Average the rows of ``values [N, C]`` in each group. The mean of an empty group is zero."""
    sizes = values.new_tensor(np.bincount(group, minlength=groups).clip(min=1))
    return sum_groups(values, group, groups) / sizes[:, None]


def leading_topics(documents: Documents, owners: np.ndarray, words: int, size: int) -> Tensor:
    """Find the principal directions ``[words, size]`` of the owners' word counts, by power iteration.

    Under ``embed_bags``, each column has about mean 0 and variance 1. Draws on torch's generator.
    """
    counts = torch.tensor(np.bincount(documents.ids, minlength=words) + 1.0, dtype=torch.float32)
    sizes = torch.tensor(np.bincount(owners).clip(min=1), dtype=torch.float32)
    basis = torch.randn(words, size)
    for _ in range(_POWER_STEPS):
        table = basis.requires_grad_() / (counts[:, None] + counts.median()).sqrt()
        table = table - counts @ table / counts.sum()
        bags = embed_bags(table, documents)
        variance = sum_groups(bags, owners, len(sizes)).square().sum(1) @ sizes.reciprocal()
        found = torch.linalg.qr(torch.autograd.grad(variance, basis)[0]).Q
        basis = torch.nn.functional.pad(found, (0, size - found.shape[1]))
    return (table / bags.square().mean(0).sqrt().clamp(min=1e-3)).detach()


class _FusedSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, documents: Documents) -> Tensor:
        ctx.bags = documents.ids, np.ascontiguousarray(documents.starts), np.ascontiguousarray(documents.ends)
        ctx.rows = len(table)
        return torch.from_numpy(embedding_bag.gather(table.detach().numpy(), *ctx.bags))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_sums: Tensor) -> tuple[Tensor, None]:
        return torch.from_numpy(embedding_bag.scatter(d_sums.contiguous().numpy(), *ctx.bags, ctx.rows)), None
