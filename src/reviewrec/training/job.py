"""Describe how one fit is run. None of it is a setting of the model."""

from dataclasses import dataclass
from pathlib import Path

from reviewrec.checks import check_number
from reviewrec.errors import SettingsError

MAX_WORKERS = 1024


@dataclass(frozen=True)
class TrainingJob:
    """A job says where checkpoints are kept, and how many workers train.

    Attributes:
        checkpoint: A folder for the state after each epoch.
        resume: Whether to go on from the state that is there.
        identity: A fingerprint of the reviews, the model and its settings. A checkpoint must have the same.
        workers: How many processes train, on Ray. ``None``: this one, without Ray.
        ray_address: A running cluster. ``None``: one is started on this machine.
    """

    checkpoint: Path | None = None
    resume: bool = False
    identity: str = ""
    workers: int | None = None
    ray_address: str | None = None

    def __post_init__(self) -> None:
        if self.resume and self.checkpoint is None:
            raise SettingsError("There is nothing to resume from. Give the checkpoint folder too.")
        if self.workers is None and self.ray_address is not None:
            raise SettingsError("Say how many workers to use on that Ray cluster, as in --workers 4.")
        if self.workers is not None:
            check_number("workers", self.workers, 1, MAX_WORKERS)
