"""Train any network with Adam, early stopping and checkpoints."""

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
_DIVERGENCE_RATIO = 1000


class Schedule(Protocol):
    """A schedule holds the settings that the training loop reads."""

    @property
    def epochs(self) -> int:
        """Return the maximum number of epochs."""

    @property
    def patience(self) -> int | None:
        """Return the epochs to wait for an improvement, or ``None`` to run them all."""

    @property
    def least_epochs(self) -> int:
        """Return the number of the first epoch that early stopping may keep."""

    @property
    def learning_rate(self) -> float:
        """Return Adam's step size."""

    @property
    def weight_decay(self) -> float:
        """Return the decoupled weight decay."""

    @property
    def averaging(self) -> float:
        """Return the share of the latest steps that the weight average covers."""

    @property
    def seed(self) -> int:
        """Return the seed of the batch order."""


class Loss(NamedTuple):
    """A loss holds what one step minimises, and its rating errors in standard deviations."""

    total: Tensor
    errors: Tensor


class TrainingTask(ABC):
    """A task pairs a network with its data. ``spread`` is the training ratings' standard deviation."""

    network: Any
    spread: float

    @abstractmethod
    def batches(self, rng: np.random.Generator) -> Sequence[Any]:
        """Return one epoch's batches, in the order to take them."""

    @abstractmethod
    def loss(self, batch: Any) -> Loss:
        """Run the forward pass on one batch, and return its loss."""

    @abstractmethod
    def validation_mse(self) -> float:
        """Compute the mean squared error on held-out reviews, on the rating scale."""

    def learn(self, batch: Any) -> Tensor:
        """Backpropagate one batch's loss, and return its rating errors."""
        loss = self.loss(batch)
        loss.total.backward()
        return loss.errors.detach()

    @property
    def caches(self) -> list[Tensor]:
        """Return the tensors that one epoch hands to the next, besides the weights."""
        return []


@dataclass
class EarlyStopping:
    """Early stopping records the epochs so far, and the number and weights of the best one."""

    epochs: list[Epoch] = field(default_factory=list)
    best: int = 0
    weights: list[Tensor] = field(default_factory=list)

    @classmethod
    def of(cls, state: TrainingState) -> "EarlyStopping":
        """Restore the record from a checkpoint."""
        return cls(
            [Epoch(*each) for each in state.metadata["epochs"]], state.metadata["best"], state.tensors["best"]
        )

    def should_stop(self, schedule: Schedule) -> bool:
        """Tell whether the epochs or the patience have run out."""
        last = len(self.epochs) - 1
        return last >= schedule.epochs or (
            schedule.patience is not None and last - self.best >= schedule.patience
        )

    def restore_best(self, network: nn.Module) -> None:
        """Load the best epoch's weights into the network."""
        network.load_state_dict(dict(zip(network.state_dict(), self.weights, strict=True)))


def train(
    task: TrainingTask,
    schedule: Schedule,
    progress: Progress,
    other_loss: Callable[[], float] | None = None,
    checkpointer: Checkpointer | None = None,
) -> list[Epoch]:
    """Train until validation stops improving, and leave the best weights in the network.

    The untrained start competes too, unless ``least_epochs`` rules it out. With no ``patience``, every epoch
    runs and the last weights stay.
    ``other_loss`` scores what else the network predicts, and is added to the validation error to compare.
    From a ``checkpointer``'s state, training goes on exactly as if it had never stopped.
    """
    network = task.network
    optimizer = Adam(network.parameters(), schedule.learning_rate, schedule.weight_decay, schedule.averaging)
    rng, stopping = np.random.default_rng(schedule.seed), EarlyStopping()
    if checkpointer and (state := checkpointer.load()):
        stopping = _resume(state, task, optimizer, rng)
        progress.note(f"Resuming after epoch {len(stopping.epochs) - 1}.")
        del state
    while not stopping.should_stop(schedule):
        number, started = len(stopping.epochs), time.perf_counter()
        train_mse = _run_epoch(task, optimizer, rng, number, progress) if number else None
        seconds = time.perf_counter() - started
        network.eval()
        with optimizer.averaged(), torch.no_grad():
            mse, other = task.validation_mse(), other_loss() if other_loss else 0.0
            epoch = Epoch(number, train_mse, mse, seconds, other, warm_up=number < schedule.least_epochs)
            if not math.isfinite(epoch.score + sum(float(w.sum()) for w in optimizer.weights)):
                raise _diverged(number, optimizer)
            if kept := kept_epoch([*stopping.epochs, epoch], schedule.patience) is epoch:
                stopping.best, stopping.weights = number, [w.clone() for w in network.state_dict().values()]
        stopping.epochs.append(epoch)
        if checkpointer and number:
            checkpointer.save(_state(stopping, task, optimizer, rng, is_last=stopping.should_stop(schedule)))
        progress.epoch(epoch, best=kept and schedule.patience is not None and not epoch.warm_up)
    stopping.restore_best(network.eval())
    return stopping.epochs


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
        if not total <= _DIVERGENCE_RATIO * count:  # NaN fails this too
            raise _diverged(number, optimizer)
    return total / count * task.spread**2


def _mutable_tensors(task: TrainingTask, optimizer: Adam) -> list[Tensor]:
    moments = (tensor for each in optimizer.moments for tensor in each)
    return [*task.network.state_dict().values(), *optimizer.averages, *moments, *task.caches]


def _state(
    stopping: EarlyStopping, task: TrainingTask, optimizer: Adam, rng: np.random.Generator, is_last: bool
) -> TrainingState:
    """Collect the state. After the last epoch only the best weights matter, and the caches are large."""
    live = [] if is_last else _mutable_tensors(task, optimizer)
    generators = [each.get_state() for each in generators_of(optimizer.weights[0].device)]
    return TrainingState(
        {"live": live, "best": stopping.weights, "generators": generators},
        {
            "epochs": stopping.epochs,
            "best": stopping.best,
            "steps": optimizer.steps,
            "rng": rng.bit_generator.state,
        },
    )


def _resume(
    state: TrainingState, task: TrainingTask, optimizer: Adam, rng: np.random.Generator
) -> EarlyStopping:
    if state.tensors.get("live"):
        for live, saved in zip(_mutable_tensors(task, optimizer), state.tensors["live"], strict=True):
            live.copy_(saved)
    generators = generators_of(optimizer.weights[0].device)
    for generator, saved in zip(generators, state.tensors["generators"], strict=True):
        generator.set_state(saved.clone())
    optimizer.steps, rng.bit_generator.state = state.metadata["steps"], state.metadata["rng"]
    return EarlyStopping.of(state)


def _diverged(number: int, optimizer: Adam) -> Diverged:
    return Diverged(
        f"The loss diverged in epoch {number}. Try a learning_rate well below {optimizer.learning_rate:g}."
    )
