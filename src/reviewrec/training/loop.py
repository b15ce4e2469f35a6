"""The one training loop."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from reviewrec.errors import TrainingError
from reviewrec.training.optimizer import Adam
from reviewrec.training.progress import Epoch, Progress

# No sane fit is this many times worse than always guessing the mean.
_DIVERGED = 1000


class Schedule(Protocol):
    """The settings that the loop reads; ``NeuralSettings`` explains them."""

    @property
    def epochs(self) -> int: ...
    @property
    def patience(self) -> int | None: ...
    @property
    def learning_rate(self) -> float: ...
    @property
    def weight_decay(self) -> float: ...
    @property
    def averaging(self) -> float: ...
    @property
    def seed(self) -> int: ...


class Loss(NamedTuple):
    """What one step minimises, and the errors of the ratings that it predicted, in standard deviations."""

    total: Tensor
    errors: Tensor


class Task(Protocol):
    """A network with its data."""

    @property
    def network(self) -> nn.Module: ...

    @property
    def spread(self) -> float:
        """The standard deviation of the training ratings."""

    def batches(self, rng: np.random.Generator) -> Sequence[Any]:
        """One epoch's batches, in the order to take them."""

    def loss(self, batch: Any) -> Loss: ...

    def validation_mse(self) -> float:
        """The error on held-out reviews, on the rating scale."""


def train(
    task: Task, schedule: Schedule, progress: Progress, other_loss: Callable[[], float] | None = None
) -> list[Epoch]:
    """Train until validation stops improving, and leave the best weights in the network.

    The untrained start competes too. With no ``patience``, every epoch runs and the last weights stay.
    ``other_loss`` scores what else the network predicts, and is added to the validation error to compare.
    """
    network = task.network
    optimizer = Adam(network.parameters(), schedule.learning_rate, schedule.weight_decay, schedule.averaging)
    rng = np.random.default_rng(schedule.seed)
    epochs: list[Epoch] = []
    best, best_weights = 0, {}
    for number in range(schedule.epochs + 1):
        started = time.perf_counter()
        train_mse = _run_epoch(task, optimizer, rng, number, progress) if number else None
        seconds = time.perf_counter() - started
        network.eval()
        with optimizer.averaged(), torch.no_grad():
            epochs.append(
                Epoch(number, train_mse, task.validation_mse(), seconds, other_loss() if other_loss else 0.0)
            )
            if not math.isfinite(epochs[-1].score + sum(float(w.sum()) for w in optimizer.weights)):
                raise _diverged(number, optimizer)
            improved = not number or epochs[-1].score < epochs[best].score
            if improved or schedule.patience is None:
                best = number
                best_weights = {name: weight.clone() for name, weight in network.state_dict().items()}
        progress.epoch(epochs[-1], best=improved and schedule.patience is not None)
        if schedule.patience is not None and number - best >= schedule.patience:
            break
    network.load_state_dict(best_weights)
    return epochs


def _run_epoch(
    task: Task, optimizer: Adam, rng: np.random.Generator, number: int, progress: Progress
) -> float:
    task.network.train()
    total, count = 0.0, 0
    for batch in progress.track(task.batches(rng), f"Epoch {number:>2}"):
        loss = task.loss(batch)
        loss.total.backward()
        optimizer.step()
        total += float(loss.errors.detach().square().sum())
        count += len(loss.errors)
        if not total <= _DIVERGED * count:  # NaN fails this too
            raise _diverged(number, optimizer)
    return total / count * task.spread**2


def _diverged(number: int, optimizer: Adam) -> TrainingError:
    return TrainingError(
        f"The loss diverged in epoch {number}. Try a learning_rate well below {optimizer.rate:g}."
    )
