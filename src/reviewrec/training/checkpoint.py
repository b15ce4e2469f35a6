"""Save and load the state of training after an epoch."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from reviewrec.errors import SettingsError, StorageError
from reviewrec.io.writing import atomic_write
from reviewrec.training.job import TrainingJob


class TrainingState(NamedTuple):
    """A checkpoint holds named lists of tensors, and plain JSON metadata."""

    tensors: dict[str, list[Tensor]]
    metadata: dict[str, Any]

    def write(self, path: Path) -> None:
        """Write the state to a safetensors file."""
        flat = {
            f"{name}/{place:06}": tensor.detach().contiguous()
            for name, group in self.tensors.items()
            for place, tensor in enumerate(group)
        }
        safetensors.torch.save_file(flat, path, {"facts": json.dumps(self.metadata)})

    @classmethod
    def read(cls, path: Path) -> TrainingState:
        """Read a state that ``write`` saved."""
        tensors: dict[str, list[Tensor]] = {}
        with safe_open(path, "pt") as file:
            for key in sorted(file.keys()):
                tensors.setdefault(key.partition("/")[0], []).append(file.get_tensor(key))
            return cls(tensors, json.loads(file.metadata()["facts"]))


class Checkpointer(Protocol):
    """A checkpointer stores the latest training state, so that training can resume."""

    def save(self, state: TrainingState) -> None:
        """Store the state in place of the previous one."""

    def load(self) -> TrainingState | None:
        """Return the state to resume from, if there is one."""


class FolderCheckpointer:
    """Keep a job's latest state in a folder. A kill during a write leaves the previous one."""

    def __init__(self, job: TrainingJob, folder: Path) -> None:
        self._job, self._path = job, folder / "state.safetensors"

    def save(self, state: TrainingState) -> None:
        """Replace the checkpoint atomically."""
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(self._path) as draft:
                state._replace(metadata=state.metadata | {"identity": self._job.identity}).write(draft)
        except (OSError, SafetensorError) as error:
            raise StorageError(
                f"Cannot keep a checkpoint. {error}. Make room, or choose another folder."
            ) from error

    def load(self) -> TrainingState | None:
        """Return the saved state if the job resumes. Refuse a damaged one, or another run's."""
        if not (self._job.resume and self._path.exists()):
            return None
        try:
            state = TrainingState.read(self._path)
        except (OSError, SafetensorError) as error:
            raise StorageError(f"The checkpoint {self._path} is damaged. Train without --resume.") from error
        if state.metadata["identity"] != self._job.identity:
            raise checkpoint_mismatch(self._path.parent)
        return state


def checkpointer_of(job: TrainingJob) -> Checkpointer | None:
    """Return a checkpointer for the job's checkpoint folder, if it has one."""
    return FolderCheckpointer(job, job.checkpoint) if job.checkpoint else None


def checkpoint_mismatch(folder: Path) -> SettingsError:
    """Build the error for a checkpoint that belongs to another run."""
    return SettingsError(
        f"The checkpoint in {folder} is of other reviews, settings or workers. "
        "Repeat that command exactly, or train without --resume."
    )
