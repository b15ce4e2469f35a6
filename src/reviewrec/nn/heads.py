"""Define rating heads, which map a user and an item vector, each ``[B, factors]``, to a score ``[B]``."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn

HeadKind = Literal["hybrid", "fm", "nn", "dot"]


def zero_linear(size: int) -> nn.Linear:
    """Build a one-output linear layer that starts at zero, so an untrained branch changes nothing."""
    layer = nn.Linear(size, 1)
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    return layer


class Dropout(nn.Dropout):
    """Apply dropout with four decisions per random number, as drawing them is its main cost on a CPU."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or not self.p:
            return input
        words = torch.empty(-(-input.numel() // 4), dtype=torch.int64, device=input.device)
        draws = words.random_(-(2**63), None).view(torch.int16)[: input.numel()].view(input.shape)
        return input * draws.to(input.dtype).ge_(self.p * 2**16 - 2**15).div_(1 - self.p)


class FactorizationMachine(nn.Module):
    """A factorization machine computes w_0 + Σ_i w_i z_i + Σ_{i<j} ⟨v_i, v_j⟩ z_i z_j.

    The input z is ``[B, size]``.
    """

    def __init__(self, size: int, rank: int) -> None:
        super().__init__()
        self.linear = zero_linear(size)
        self.factors = nn.Parameter(0.003 * torch.randn(size, rank))

    def forward(self, z: Tensor) -> Tensor:
        # One wide product serves both terms. Two tall ones would take longer.
        sums = torch.cat([self.linear.weight, self.factors.T]) @ z.T
        pairs = sums[1:].square().sum(0) - z.square() @ self.factors.square().sum(1)
        return self.linear.bias + sums[0] + pairs / 2


class Perceptron(nn.Sequential):
    """This MLP has hidden layers with ReLU and dropout, then one linear output that starts at zero."""

    def __init__(self, size: int, hidden: Sequence[int], dropout: float) -> None:
        layers: list[nn.Module] = []
        for width in hidden:
            layers += [nn.Linear(size, width), nn.ReLU(), Dropout(dropout)]
            size = width
        super().__init__(*layers, zero_linear(size), nn.Flatten(0))


class Head(nn.Module):
    """Score a pair with a factorization machine, an MLP, their sum, or a dot product.

    On z = [user ; item]: ``fm`` is FM(z), ``nn`` is NN(z), ``hybrid`` both. ``dot`` is user · item.
    """

    def __init__(
        self, kind: HeadKind, factors: int, rank: int, hidden: Sequence[int], dropout: float
    ) -> None:
        super().__init__()
        self.parts = nn.ModuleDict()
        if kind in ("hybrid", "fm"):
            self.parts["fm"] = FactorizationMachine(2 * factors, rank)
        if kind in ("hybrid", "nn"):
            self.parts["nn"] = Perceptron(2 * factors, hidden, dropout)

    def forward(self, user: Tensor, item: Tensor) -> Tensor:
        if not self.parts:
            return torch.linalg.vecdot(user, item)
        z = torch.cat([user, item], dim=1)
        first, *others = (part(z) for part in self.parts.values())
        return sum(others, first)
