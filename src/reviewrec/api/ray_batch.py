"""This module runs batch inference from a saved model on Ray Data's workers."""

from __future__ import annotations

import io
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from reviewrec.api.live import load
from reviewrec.errors import TrainingError
from reviewrec.io.reading import read_pairs, read_users
from reviewrec.kernels.jit import limit_threads
from reviewrec.recommend.top_k import everyone
from reviewrec.training.job import TrainingJob
from reviewrec.training.ray_cluster import connected, cores_per_worker

_PAIRS_PER_PART, _USERS_PER_PART = 1_000_000, 20_000


def predict_on_ray(
    folder: str | PathLike[str], pairs: Any, *, workers: int | None = 1, ray_address: str | None = None
) -> pl.DataFrame:
    """Compute ``load(folder).predict(pairs)`` on Ray. Every worker must see the folder at the same path."""
    job = TrainingJob(workers=workers, ray_address=ray_address)
    return _map_partitions(Path(folder), "predict", read_pairs(pairs), {}, _PAIRS_PER_PART, job)


def recommend_on_ray(
    folder: str | PathLike[str],
    users: Any = None,
    k: int = 10,
    *,
    workers: int | None = 1,
    ray_address: str | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Compute ``load(folder).recommend(users, k, **options)`` on Ray."""
    job = TrainingJob(workers=workers, ray_address=ray_address)
    if users is None:
        user_ids = everyone(load(folder).catalogue, options.get("orders"))
    else:
        user_ids = read_users([users] if isinstance(users, str) else users)["given_user"]
    return _map_partitions(
        Path(folder), "recommend", user_ids.to_frame("user"), options | {"k": k}, _USERS_PER_PART, job
    )


class _Worker:
    """A Ray actor runs one model method. Tables travel as Arrow IPC, which keeps types and ids exactly."""

    def __init__(self, folder: Path, method: str, options: dict[str, Any]) -> None:
        self._call, self._options = getattr(load(folder), method), options

    def run(self, table: pl.DataFrame) -> pl.DataFrame:
        return self._call(table, **self._options)

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        limit_threads(row["cores"])
        return row | {"table": _to_ipc(self.run(pl.read_ipc(io.BytesIO(row["table"]))))}


def _map_partitions(
    folder: Path, method: str, table: pl.DataFrame, options: dict[str, Any], size: int, job: TrainingJob
) -> pl.DataFrame:
    arguments, workers = (folder.expanduser().resolve(), method, options), job.workers or 1
    # One row runs locally first, so that a mistake gets its own message, and at once.
    first_result = _Worker(*arguments).run(table.head(1))
    if len(table) < 2:
        return first_result
    size = min(size, -(-len(table) // workers))
    with connected(job.ray_address, workers) as ray:
        from ray.data import ActorPoolStrategy, DataContext, from_items

        cores, tables = cores_per_worker(ray, workers), map(_to_ipc, table.iter_slices(size))
        parts = [{"place": at, "cores": cores, "table": part} for at, part in enumerate(tables)]
        DataContext.get_current().enable_progress_bars = False
        results = from_items(parts, override_num_blocks=len(parts)).map(
            _Worker,
            fn_constructor_args=arguments,
            compute=ActorPoolStrategy(size=workers),
            num_cpus=cores,
        )
        try:
            rows = sorted(results.take_all(), key=lambda row: row["place"])
        except ray.exceptions.RayError as error:
            raise TrainingError(f"The job on Ray failed: {str(error).strip().splitlines()[-1]}") from error
    return pl.concat(pl.read_ipc(io.BytesIO(row["table"])) for row in rows)


def _to_ipc(table: pl.DataFrame) -> bytes:
    return table.write_ipc(None).getvalue()
