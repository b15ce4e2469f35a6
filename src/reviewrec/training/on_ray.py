"""Run the training loop on Ray Train's workers."""

from __future__ import annotations

import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from reviewrec.errors import Diverged, SettingsError, TrainingError
from reviewrec.kernels.jit import limit_threads
from reviewrec.nn.towers import TowerNetwork
from reviewrec.training.checkpoint import TrainingState, checkpoint_mismatch
from reviewrec.training.data_parallel import DataParallelTask
from reviewrec.training.job import TrainingJob
from reviewrec.training.loop import EarlyStopping, Schedule, train
from reviewrec.training.progress import Epoch, Progress
from reviewrec.training.ray_cluster import MAX_RESTARTS, connected, cores_per_worker, interface_of, is_private
from reviewrec.training.shards import Sharding
from reviewrec.training.tower_data import TowerTrainingData

_FAILURE_FILE = "failure.json"
# Ray takes one checkpoint each time it polls the workers, so no epoch is shorter than the time between polls.
_POLL_SECONDS_PER_WORKER, _MAX_POLL_SECONDS = 0.05, 2.0


def train_on_ray(
    network: TowerNetwork,
    data: TowerTrainingData,
    schedule: Schedule,
    progress: Progress,
    other_loss: Callable[[], float] | None,
    job: TrainingJob,
) -> list[Epoch]:
    """Train as ``train`` does, on Ray. If a worker dies, all resume from the last finished epoch."""
    workers = job.workers or 1
    with ExitStack() as stack:
        ray = stack.enter_context(connected(job.ray_address, workers))
        poll_seconds = min(_POLL_SECONDS_PER_WORKER * workers, _MAX_POLL_SECONDS)
        defaults = {"RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": str(poll_seconds)}
        stack.enter_context(patch.dict(os.environ, defaults | os.environ))
        run = _run_folder(job.checkpoint or Path(stack.enter_context(tempfile.TemporaryDirectory())), job)
        cores, sharding = cores_per_worker(ray, workers), Sharding(data, workers)
        shards = [_put(ray, network, sharding.shard(rank), schedule, other_loss) for rank in range(workers)]
        result = _fit(ray, shards, cores, run, progress)
        if (run / _FAILURE_FILE).exists():
            raise Diverged(json.loads((run / _FAILURE_FILE).read_text()))
        assert result.checkpoint is not None
        with result.checkpoint.as_directory() as folder:
            state = TrainingState.read(_file(folder, 0))
    stopping = EarlyStopping.of(state)
    stopping.restore_best(network)
    for epoch in stopping.epochs:
        progress.epoch(epoch, best=epoch.number == stopping.best)
    progress.note(f"A worker sent {state.metadata['bytes_per_step']:,.0f} bytes a step.")
    return stopping.epochs


def _put(ray: Any, *values: Any) -> Any:
    """Put values in Ray's object store as one, so that ``other_loss`` and the worker see the same network."""
    return ray.put(np.frombuffer(ray.cloudpickle.dumps(values), np.uint8))  # bytes would be copied when got


def _fit(ray: Any, shards: list[Any], cores: int, run: Path, progress: Progress) -> Any:
    """Run a worker on each shard, from the run's last checkpoint, and return Ray's result.

    Left to itself, Ray would wait for ever for the cores of a lost node. Here it gives up when the workers
    have not started within its time limit, and the cores that are left are shared out again.
    """
    from ray.train import CheckpointConfig, RunConfig, ScalingConfig, TrainingFailedError
    from ray.train.v2._internal.execution.failure_handling.default import RETRYABLE_CONTROLLER_ERRORS
    from ray.train.v2.api.config import FailureConfig

    for retries_left in reversed(range(MAX_RESTARTS + 1)):
        progress.note(f"Training on Ray: {len(shards)} × {cores} cores. The epochs are listed at the end.")
        trainer = _trainer_class()(
            _train_worker,
            train_loop_config={"shards": shards, "cores": cores, "run": str(run)},
            scaling_config=ScalingConfig(num_workers=len(shards), resources_per_worker={"CPU": cores}),
            run_config=RunConfig(
                name=run.name,
                storage_path=str(run.parent),
                failure_config=FailureConfig(max_failures=MAX_RESTARTS, controller_failure_limit=0),
                checkpoint_config=CheckpointConfig(num_to_keep=1),
            ),
        )
        try:
            return trainer.fit()
        except TrainingFailedError as error:
            not_started = isinstance(getattr(error, "controller_failure", None), RETRYABLE_CONTROLLER_ERRORS)
            if not (not_started and retries_left):
                raise TrainingError(
                    f"Training on Ray failed: {str(error).strip().splitlines()[-1]}"
                ) from error
        progress.note("The workers could not all start, as a node is lost or busy.")
        try:
            cores = cores_per_worker(ray, len(shards))
        except SettingsError as error:
            raise TrainingError(f"A node was lost. {error} Add one, and train with --resume.") from error


def _trainer_class() -> Any:
    """Return Ray's trainer, less the helper processes that would only cost seconds to start and to stop."""
    from ray.train.v2._internal.callbacks.datasets import DatasetsCallback
    from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback
    from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

    # One hands out Ray datasets. The other frees a dead run's cores, and a private cluster ends with its run.
    unused = (DatasetsCallback, PlacementGroupCleanerCallback) if is_private() else (DatasetsCallback,)

    class Trainer(DataParallelTrainer):
        def _create_default_callbacks(self) -> list[Any]:
            return [each for each in super()._create_default_callbacks() if not isinstance(each, unused)]

    return Trainer


def _run_folder(checkpoint: Path, job: TrainingJob) -> Path:
    """Prepare the run's folder. Ray resumes from whatever it finds under a run's name."""
    run = checkpoint.resolve() / "ray" / job.identity
    if not job.resume:
        shutil.rmtree(run.parent, ignore_errors=True)
    elif not run.exists() and any(checkpoint.glob("*")):
        raise checkpoint_mismatch(checkpoint)
    (run / _FAILURE_FILE).unlink(missing_ok=True)
    return run


def _file(folder: str, rank: int) -> Path:
    return Path(folder, f"worker-{rank}.safetensors")


class _RayCheckpointer:
    """Checkpoint through Ray, which counts one only once every worker has reported its file."""

    def __init__(self, task: DataParallelTask) -> None:
        self._task = task

    def save(self, state: TrainingState) -> None:
        from ray.train import Checkpoint, report

        traffic = {"bytes_per_step": self._task.bytes_sent / max(self._task.steps, 1)}
        with tempfile.TemporaryDirectory() as folder:
            state._replace(metadata=state.metadata | traffic).write(_file(folder, self._task.rank))
            report({}, checkpoint=Checkpoint.from_directory(folder))

    def load(self) -> TrainingState | None:
        from ray.train import get_checkpoint

        if (checkpoint := get_checkpoint()) is None:
            return None
        with checkpoint.as_directory() as folder:
            return TrainingState.read(_file(folder, self._task.rank))


def _train_worker(config: dict[str, Any]) -> None:
    import ray
    from ray.train import collective, get_context

    rank, workers = get_context().get_world_rank(), get_context().get_world_size()
    # Gloo would listen where the host's name resolves, which is often a loopback address.
    if interface := interface_of(ray.util.get_node_ip_address()):
        os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
    # They meet through a file: torch's TCP store would send each one's address to a name server.
    rendezvous = Path(config["run"], collective.broadcast_from_rank_zero(f"meeting-{secrets.token_hex(8)}"))
    store = torch.distributed.FileStore(str(rendezvous), workers)
    torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=workers)
    network, shard, schedule, other_loss = ray.cloudpickle.loads(ray.get(config["shards"][rank]))
    torch.set_num_threads(config["cores"])
    limit_threads(config["cores"])
    torch.manual_seed(schedule.seed + rank)
    task = DataParallelTask(network, shard)
    del shard  # its windows are large
    try:
        train(task, schedule, Progress(), other_loss, _RayCheckpointer(task))
    except Diverged as error:  # all the workers get it at the same step, and would again after a restart
        if not rank:
            Path(config["run"], _FAILURE_FILE).write_text(json.dumps(str(error)))
