"""Log and display the progress of training."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, TypeVar

from numba.core import event
from rich import progress
from rich.console import Console

log = logging.getLogger("reviewrec")

T = TypeVar("T")


class Epoch(NamedTuple):
    """An epoch's record holds its mean squared errors, and its seconds without validation.

    ``other_loss`` is the validation loss of what else early stopping counts, such as DRR's words and waits.
    Epoch 0 is the untrained start. A ``warm_up`` epoch is too early to be kept, if a later one is run.
    """

    number: int
    train_mse: float | None
    validation_mse: float
    seconds: float
    other_loss: float = 0.0
    warm_up: bool = False

    @property
    def score(self) -> float:
        """Return what early stopping compares: the validation error plus any auxiliary loss."""
        return self.validation_mse + self.other_loss


def kept_epoch(epochs: Sequence[Epoch], patience: int | None) -> Epoch:
    """Return the earliest epoch with the best score, or with no ``patience`` the last epoch."""
    candidates = [epoch for epoch in epochs if patience is not None and not epoch.warm_up]
    return min(candidates, key=lambda epoch: epoch.score, default=epochs[-1])


class _OnFirstCompilation(event.Listener):
    has_said = False  # in this process

    def __init__(self, progress: Progress) -> None:
        self.progress = progress

    def on_start(self, event: object) -> None:
        if not _OnFirstCompilation.has_said:
            _OnFirstCompilation.has_said = True
            self.progress.note("Compiling the kernels for this machine. Only the first run waits for this.")

    def on_end(self, event: object) -> None:
        pass


class Progress:
    """Log each step and, when ``shown``, draw it on standard error."""

    def __init__(self, shown: bool = False) -> None:
        # In a notebook, Rich would make each line an output of its own, and ask for ipywidgets.
        self.console = Console(
            stderr=True, force_jupyter=False, quiet=not shown, markup=False, highlight=False
        )

    def note(self, message: str) -> None:
        """Log a message, and print it if progress is shown."""
        log.info(message)
        self.console.print(message, soft_wrap=True)

    def track(self, steps: Sequence[T], label: str) -> Iterator[T]:
        """Iterate over ``steps`` with a progress bar that disappears at the end."""
        drawn = not self.console.quiet and self.console.file.isatty()  # a notebook claims to be a terminal
        yield from progress.track(steps, label, console=self.console, transient=True) if drawn else steps

    def explaining_compilation(self) -> AbstractContextManager[object]:
        """Return a context that says why the first run after installing is slow."""
        return event.install_listener("numba:compile", _OnFirstCompilation(self))

    def epoch(self, epoch: Epoch, best: bool) -> None:
        """Report one epoch's rating errors."""
        train = "" if epoch.train_mse is None else f"train MSE {epoch.train_mse:.4f}"
        self.note(
            f"Epoch {epoch.number:>2}  {train:<17} validation MSE {epoch.validation_mse:.4f}"
            + ("  best so far" if best and epoch.number else "")
        )
