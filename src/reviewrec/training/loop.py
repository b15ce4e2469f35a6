"""The one training loop."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from reviewrec.errors import Diverged
from reviewrec.training.checkpoint import Checkpointer, TrainingState
from reviewrec.training.device import generators_of
from reviewrec.training.optimizer import Adam
from reviewrec.training.progress import Epoch, Progress, kept_epoch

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


class TrainingTask(ABC):
    """A network with its data. ``spread`` is the standard deviation of the training ratings."""

    network: Any
    spread: float

    @abstractmethod
    def batches(self, rng: np.random.Generator) -> Sequence[Any]:
        """One epoch's batches, in the order to take them."""

    @abstractmethod
    def loss(self, batch: Any) -> Loss: ...

    @abstractmethod
    def validation_mse(self) -> float:
        """The error on held-out reviews, on the rating scale."""

    def learn(self, batch: Any) -> Tensor:
        """Leave a batch's gradients in the network, and give its errors."""
        loss = self.loss(batch)
        loss.total.backward()
        return loss.errors.detach()

    @property
    def caches(self) -> list[Tensor]:
        """What one epoch hands to the next, besides the weights."""
        return []


@dataclass
class EarlyStopping:
    """The epochs so far, and the number and the weights of the one to keep."""

    epochs: list[Epoch] = field(default_factory=list)
    best: int = 0
    weights: list[Tensor] = field(default_factory=list)

    @classmethod
    def of(cls, state: TrainingState) -> "EarlyStopping":
        return cls(
            [Epoch(*each) for each in state.facts["epochs"]], state.facts["best"], state.tensors["best"]
        )

    def is_over(self, schedule: Schedule) -> bool:
        last = len(self.epochs) - 1
        return last >= schedule.epochs or (
            schedule.patience is not None and last - self.best >= schedule.patience
        )

    def leave_best_in(self, network: nn.Module) -> None:
        network.load_state_dict(dict(zip(network.state_dict(), self.weights, strict=True)))


def train(
    task: TrainingTask,
    schedule: Schedule,
    progress: Progress,
    other_loss: Callable[[], float] | None = None,
    keeper: Checkpointer | None = None,
) -> list[Epoch]:
    """Train until validation stops improving, and leave the best weights in the network.

    The untrained start competes too. With no ``patience``, every epoch runs and the last weights stay.
    ``other_loss`` scores what else the network predicts, and is added to the validation error to compare.
    From a ``keeper``'s state, training goes on exactly as if it had never stopped.
    """
    network = task.network
    optimizer = Adam(network.parameters(), schedule.learning_rate, schedule.weight_decay, schedule.averaging)
    rng, course = np.random.default_rng(schedule.seed), EarlyStopping()
    if keeper and (state := keeper.load()):
        course = _resume(state, task, optimizer, rng)
        progress.note(f"Resuming after epoch {len(course.epochs) - 1}.")
        del state
    while not course.is_over(schedule):
        number, started = len(course.epochs), time.perf_counter()
        train_mse = _run_epoch(task, optimizer, rng, number, progress) if number else None
        seconds = time.perf_counter() - started
        network.eval()
        with optimizer.averaged(), torch.no_grad():
            epoch = Epoch(
                number, train_mse, task.validation_mse(), seconds, other_loss() if other_loss else 0.0
            )
            if not math.isfinite(epoch.score + sum(float(w.sum()) for w in optimizer.weights)):
                raise _diverged(number, optimizer)
            if kept := kept_epoch([*course.epochs, epoch], schedule.patience) is epoch:
                course.best, course.weights = number, [w.clone() for w in network.state_dict().values()]
        course.epochs.append(epoch)
        if keeper and number:
            keeper.save(_state(course, task, optimizer, rng))
        progress.epoch(epoch, best=kept and schedule.patience is not None)
    course.leave_best_in(network.eval())
    return course.epochs


def _run_epoch(
    task: TrainingTask, optimizer: Adam, rng: np.random.Generator, number: int, progress: Progress
) -> float:
    task.network.train()
    total, count = 0.0, 0
    for batch in progress.track(task.batches(rng), f"Epoch {number:>2}"):
        errors = task.learn(batch)
        optimizer.step()
        total += float(errors.square().sum())
        count += len(errors)
        if not total <= _DIVERGED * count:  # NaN fails this too
            raise _diverged(number, optimizer)
    return total / count * task.spread**2


def _changing(task: TrainingTask, optimizer: Adam) -> list[Tensor]:
    moments = (tensor for each in optimizer.moments for tensor in each)
    return [*task.network.state_dict().values(), *optimizer.averages, *moments, *task.caches]


def _state(
    course: EarlyStopping, task: TrainingTask, optimizer: Adam, rng: np.random.Generator
) -> TrainingState:
    generators = [each.get_state() for each in generators_of(optimizer.weights[0].device)]
    return TrainingState(
        {"live": _changing(task, optimizer), "best": course.weights, "generators": generators},
        {
            "epochs": course.epochs,
            "best": course.best,
            "steps": optimizer.steps,
            "rng": rng.bit_generator.state,
        },
    )


def _resume(
    state: TrainingState, task: TrainingTask, optimizer: Adam, rng: np.random.Generator
) -> EarlyStopping:
    for live, saved in zip(_changing(task, optimizer), state.tensors["live"], strict=True):
        live.copy_(saved)
    generators = generators_of(optimizer.weights[0].device)
    for generator, saved in zip(generators, state.tensors["generators"], strict=True):
        generator.set_state(saved.clone())
    optimizer.steps, rng.bit_generator.state = state.facts["steps"], state.facts["rng"]
    return EarlyStopping.of(state)


def _diverged(number: int, optimizer: Adam) -> Diverged:
    return Diverged(
        f"The loss diverged in epoch {number}. Try a learning_rate well below {optimizer.rate:g}."
    )
