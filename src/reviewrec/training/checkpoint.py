"""The state of training after an epoch, in a file."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from reviewrec.errors import SettingsError, StorageError
from reviewrec.io.writing import replacing
from reviewrec.training.job import TrainingJob


class TrainingState(NamedTuple):
    """Lists of tensors by name, and plain JSON values."""

    tensors: dict[str, list[Tensor]]
    facts: dict[str, Any]

    def write(self, path: Path) -> None:
        flat = {
            f"{name}/{place:06}": tensor.detach().contiguous()
            for name, group in self.tensors.items()
            for place, tensor in enumerate(group)
        }
        safetensors.torch.save_file(flat, path, {"facts": json.dumps(self.facts)})

    @classmethod
    def read(cls, path: Path) -> TrainingState:
        tensors: dict[str, list[Tensor]] = {}
        with safe_open(path, "pt") as file:
            for key in sorted(file.keys()):
                tensors.setdefault(key.partition("/")[0], []).append(file.get_tensor(key))
            return cls(tensors, json.loads(file.metadata()["facts"]))


class Checkpointer(Protocol):
    def save(self, state: TrainingState) -> None: ...

    def load(self) -> TrainingState | None:
        """The state to go on from, if there is one."""


class FolderCheckpointer:
    """Keeps a job's latest state. A kill while it is being written leaves the one before."""

    def __init__(self, job: TrainingJob, folder: Path) -> None:
        self._job, self._path = job, folder / "state.safetensors"

    def save(self, state: TrainingState) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._path) as draft:
                state._replace(facts=state.facts | {"identity": self._job.identity}).write(draft)
        except (OSError, SafetensorError) as error:
            raise StorageError(
                f"Cannot keep a checkpoint. {error}. Make room, or choose another folder."
            ) from error

    def load(self) -> TrainingState | None:
        if not (self._job.resume and self._path.exists()):
            return None
        try:
            state = TrainingState.read(self._path)
        except (OSError, SafetensorError) as error:
            raise StorageError(f"The checkpoint {self._path} is damaged. Train without --resume.") from error
        if state.facts["identity"] != self._job.identity:
            raise other_run(self._path.parent)
        return state


def checkpointer_of(job: TrainingJob) -> Checkpointer | None:
    return FolderCheckpointer(job, job.checkpoint) if job.checkpoint else None


def other_run(folder: Path) -> SettingsError:
    return SettingsError(
        f"The checkpoint in {folder} is of other reviews, settings or workers. "
        "Repeat that command exactly, or train without --resume."
    )
