"""Optimise with Adam, and keep an exponential moving average of the weights."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.swa_utils import get_ema_multi_avg_fn


class Adam:
    """Run torch's fused AdamW through its functional form.

    ``torch.optim.Adam`` imports the compiler on first use, which takes as long as training on a small file.
    """

    def __init__(
        self, weights: Iterable[Tensor], learning_rate: float, weight_decay: float, averaging: float
    ) -> None:
        self.weights = [weight for weight in weights if weight.requires_grad]
        self.learning_rate, self.weight_decay, self.averaging = learning_rate, weight_decay, averaging
        self.moments = [
            (torch.zeros_like(weight), torch.zeros_like(weight), weight.new_zeros(()))
            for weight in self.weights
        ]
        self.averages = [weight.detach().clone() for weight in self.weights]
        self.steps = 0

    @torch.no_grad()
    def step(self) -> None:
        """Update the weights that have a gradient, and clear it."""
        live = [
            (weight, weight.grad, *moments)
            for weight, moments in zip(self.weights, self.moments, strict=True)
            if weight.grad is not None
        ]
        if not live:
            return
        weights, gradients, exp_avgs, exp_avg_sqs, counts = map(list, zip(*live, strict=True))
        adam(
            weights, gradients, exp_avgs, exp_avg_sqs, [], counts, fused=True, decoupled_weight_decay=True,
            amsgrad=False, beta1=0.9, beta2=0.999, lr=self.learning_rate, weight_decay=self.weight_decay,
            eps=1e-8, maximize=False,
        )  # fmt: skip
        for weight in weights:
            weight.grad = None
        self.steps += 1
        # The average reaches back over a fixed share of the steps so far, so it suits any size of data.
        get_ema_multi_avg_fn(1 - 1 / (1 + self.averaging * self.steps))(self.averages, self.weights, 0)

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Put the averages in the weights' place inside the block."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def _swap(self) -> None:
        for weight, average in zip(self.weights, self.averages, strict=True):
            weight.data, average.data = average.data, weight.data
