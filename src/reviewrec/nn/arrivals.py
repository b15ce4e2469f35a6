"""Model the days until the next review with a discrete survival model."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from reviewrec.data.finite import check_finite
from reviewrec.data.sequences import Waits
from reviewrec.errors import SettingsError

HORIZON = 3650
"""Many users never come back, so a forecast counts any longer wait as this many days."""

_WEIGHT_PENALTY, _BIAS_PENALTY = 50.0, 1.0
_SHAPE_KEPT = 0.95  # later waits vary more than the fitted ones, as a shop's pace changes

GapLaw = Literal["log-logistic", "weibull", "exponential"]


class GapDistribution(NamedTuple):
    """This is a batch of B distributions over whole days from 1, each a continuous wait rounded up.

    With x = (rate · d)^shape, P(gap > d) is exp(-x) for a Weibull, which at shape 1 is exponential. For a
    log-logistic it is 1 / (1 + x), as for a Weibull whose x is known only up to an exponential factor. That
    longer tail allows for the users and items that fall silent, and for a shop that slows down.
    """

    rate: Tensor
    shape: Tensor
    log_logistic: bool = False

    def cumulative_hazard(self, days: np.ndarray) -> Tensor:
        """Compute the cumulative hazard, -log P(gap > days)."""
        span = self.rate.new_tensor(days)
        power = (self.rate * span.clamp(min=1)).pow(self.shape) * (span > 0)
        return power.log1p() if self.log_logistic else power

    def log_likelihood(self, waits: Waits) -> Tensor:
        """Compute the log-likelihood of each wait, given the days already waited.

        It is that of the wait's end, or of its lasting longer if it is censored.
        """
        before, after = self.cumulative_hazard(waits.days - waits.arrived), self.cumulative_hazard(waits.days)
        ending = (-torch.expm1(before - after)).clamp(min=1e-30).log()
        return self.cumulative_hazard(waits.waited) - before + ending * ending.new_tensor(waits.arrived)

    def quantile(self, probability: Tensor | float, waited: np.ndarray) -> np.ndarray:
        """Return the further days by which the review has come with at least this probability."""
        more = -torch.as_tensor(-probability, dtype=self.rate.dtype).log1p()
        hazard = self.cumulative_hazard(waited) + more
        gap = (hazard.expm1() if self.log_logistic else hazard).pow(1 / self.shape) / self.rate
        return check_finite((gap.ceil().cpu().numpy() - waited).clip(1, HORIZON), "forecasts").astype(
            np.int64
        )

    def interval(self, level: float, waited: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the first and the last further day of a prediction interval of coverage ``level``.

        It is central as far as whole days allow: what the lower tail falls short by goes to the upper one.
        """
        if not 0 < level < 1:
            raise SettingsError(f"An interval's level must lie between 0 and 1, such as 0.8, not {level!r}.")
        low = self.quantile((1 - level) / 2, waited)
        sooner = -torch.expm1(self.cumulative_hazard(waited) - self.cumulative_hazard(waited + low - 1))
        return low, self.quantile(sooner + level, waited).clip(min=low)

    def mean(self, waited: np.ndarray) -> np.ndarray:
        """Compute the expected further days, up to ``HORIZON``."""
        further = self.cumulative_hazard(waited + np.arange(HORIZON)[:, None]) - self.cumulative_hazard(
            waited
        )
        return further.neg().exp().sum(0).cpu().numpy()


class ArrivalModel(nn.Module):
    """Predict the next gap's rate, by an MLP that ends in softplus, and its shape if the law has one."""

    def __init__(self, size: int, law: GapLaw) -> None:
        super().__init__()
        self.law = law
        self.hidden, self.output = nn.Linear(size, size), nn.Linear(size, 2)

    @torch.no_grad()
    def initialize(self, waits: Waits) -> None:
        """Initialise the output at the one constant rate that fits these waits."""
        self.output.weight.zero_()
        self.output.bias.zero_()
        self.output.bias[0] = math.log((waits.arrived.sum() + 1) / (waits.days.sum() + 1))

    def refit(self, states: Tensor, waits: Waits) -> None:
        """Fit the output layer to the waits after these states, under a Gaussian prior at its weights.

        The fit sees a sharper law than the layer gives, so the forecasts come out a little wider.
        """
        from scipy.optimize import minimize

        with torch.no_grad():
            inputs = nn.functional.pad(self.hidden(states).tanh(), (0, 1), value=1).double()
            start = torch.column_stack([self.output.weight, self.output.bias]).double()
        penalty = start.new_tensor([_WEIGHT_PENALTY] * self.output.in_features + [_BIAS_PENALTY])

        @torch.enable_grad()
        def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
            change = start.new_tensor(flat).view_as(start).requires_grad_()
            gaps = self._distribution(inputs @ (start + change).T, sharpening=1 / _SHAPE_KEPT)
            loss = ((penalty * change**2).sum() - gaps.log_likelihood(waits).sum()) / (len(inputs) + 1)
            return loss.item(), torch.autograd.grad(loss, change)[0].flatten().cpu().numpy()

        found = minimize(loss_and_gradient, np.zeros(start.numel()), jac=True, method="L-BFGS-B", tol=1e-5)
        fitted = start + start.new_tensor(found.x).view_as(start)
        self.output.load_state_dict({"weight": fitted[:, :-1], "bias": fitted[:, -1]})

    def forward(self, states: Tensor) -> GapDistribution:
        # In double precision: the chance of one late day is a small difference between two hazards.
        return self._distribution(self.output(self.hidden(states).tanh()).double())

    def _distribution(self, outputs: Tensor, sharpening: float = 1) -> GapDistribution:
        rate, shape = outputs.unbind(1)
        shape = sharpening * (0.1 + 1.8 * shape.sigmoid())
        shape = torch.ones_like(shape) if self.law == "exponential" else shape
        return GapDistribution(nn.functional.softplus(rate) + 1e-9, shape, self.law == "log-logistic")
