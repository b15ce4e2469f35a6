"""This module runs batch inference from a saved model on Ray Data's workers."""

from __future__ import annotations

import io
from collections.abc import Callable
from functools import lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

import polars as pl

from reviewrec.api.live import load
from reviewrec.data.arrays import Arrays
from reviewrec.errors import TrainingError
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.insights.topics.clauses import opinions_of_texts, with_review_fields
from reviewrec.io.reading import read_pairs, read_users
from reviewrec.io.reading.free_texts import read_texts
from reviewrec.kernels.jit import limit_threads
from reviewrec.recommend.top_k import everyone
from reviewrec.training.job import TrainingJob
from reviewrec.training.ray_cluster import MAX_RESTARTS, connected, cores_per_worker

_PAIRS_PER_PART, _USERS_PER_PART, _TEXTS_PER_PART = 1_000_000, 20_000, 100_000

Operation = Callable[[pl.DataFrame], pl.DataFrame]


def predict_on_ray(
    folder: str | PathLike[str], pairs: Any, *, workers: int | None = 1, ray_address: str | None = None
) -> pl.DataFrame:
    """Compute ``load(folder).predict(pairs)`` on Ray. Every worker must see the folder at the same path."""
    job = TrainingJob(workers=workers, ray_address=ray_address)
    factory = partial(_model_operation, Path(folder).expanduser().resolve(), "predict", {})
    return _map_partitions(factory, read_pairs(pairs), _PAIRS_PER_PART, job)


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
    factory = partial(_model_operation, Path(folder).expanduser().resolve(), "recommend", options | {"k": k})
    return _map_partitions(factory, user_ids.to_frame("user"), _USERS_PER_PART, job)


def opinions_on_ray(
    folder: str | PathLike[str],
    texts: Any = None,
    *,
    workers: int | None = 1,
    ray_address: str | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Compute ``load(folder).opinions(texts, **options)`` on Ray. The workers need not see the folder."""
    job, model = TrainingJob(workers=workers, ray_address=ray_address), load(folder)
    table = model.history.reviews.signed_texts()
    if texts is not None:
        documents = read_texts(texts, **options).to_frame("text")
        table = documents.with_columns(title=pl.lit(""), signed=pl.lit(None, pl.String))
    table = table.with_columns(row=pl.int_range(pl.len()))
    # The reader is sent, so that topics that the folder lacks are learned once and not by every worker.
    factory = partial(_opinion_operation, model.opinion_reader.to_arrays())
    clauses = _map_partitions(factory, table, _TEXTS_PER_PART, job)
    return with_review_fields(clauses, model.history.reviews) if texts is None else clauses


def _model_operation(folder: Path, method: str, options: dict[str, Any]) -> Operation:
    return partial(getattr(load(folder), method), **options)


def _opinion_operation(arrays: Arrays) -> Operation:
    reader = OpinionReader.from_arrays(arrays)

    def read(part: pl.DataFrame) -> pl.DataFrame:
        clauses = opinions_of_texts(reader, part)
        return clauses.with_columns(part["row"].gather(clauses["row"]))

    return read


def _map_partitions(
    factory: Callable[[], Operation], table: pl.DataFrame, size: int, job: TrainingJob
) -> pl.DataFrame:
    """Apply the factory's operation to parts of up to ``size`` rows, and join the results in order.

    The parts are tasks and not calls of actors. The actor of a lost node would keep its parts until it found
    free cores, and the other actors hold them all.
    """
    workers = job.workers or 1
    # One row runs locally first, so that a mistake gets its own message, and at once.
    first_result = factory()(table.head(1))
    if len(table) < 2:
        return first_result
    size = min(size, -(-len(table) // workers))
    with connected(job.ray_address, workers) as ray:
        from ray.data import DataContext, TaskPoolStrategy, from_items

        cores, tables = cores_per_worker(ray, workers), map(_to_ipc, table.iter_slices(size))
        parts = [{"place": at, "table": part} for at, part in enumerate(tables)]
        DataContext.get_current().enable_progress_bars = False
        results = from_items(parts, override_num_blocks=len(parts)).map(
            _run_part,  # type: ignore[arg-type]  # Ray's annotation leaves out fn_args
            fn_args=(ray.cloudpickle.dumps(factory), uuid4(), cores),
            compute=TaskPoolStrategy(size=workers),
            num_cpus=cores,
            max_retries=MAX_RESTARTS,
        )
        try:
            rows = sorted(results.take_all(), key=lambda row: row["place"])
        except ray.exceptions.RayError as error:
            raise TrainingError(f"The job on Ray failed: {str(error).strip().splitlines()[-1]}") from error
    return pl.concat(pl.read_ipc(io.BytesIO(row["table"])) for row in rows)


def _run_part(row: dict[str, Any], factory: bytes, job_id: UUID, cores: int) -> dict[str, Any]:
    limit_threads(cores)
    return row | {"table": _to_ipc(_operation(factory, job_id)(pl.read_ipc(io.BytesIO(row["table"]))))}


@lru_cache(maxsize=1)
def _operation(factory: bytes, job_id: UUID) -> Operation:
    """Build the operation once per process and job. By the next job, the folder may have changed."""
    import ray

    return ray.cloudpickle.loads(factory)()


def _to_ipc(table: pl.DataFrame) -> bytes:
    """Serialise a table as Arrow IPC, which keeps types and ids exactly."""
    return table.write_ipc(None).getvalue()
