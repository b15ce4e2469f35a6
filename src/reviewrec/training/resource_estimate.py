"""Estimate the memory and time of a long fit, and refuse one that the machine cannot hold."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
import psutil

from reviewrec.data import memory_mapping
from reviewrec.data.reviews import Reviews
from reviewrec.errors import TrainingError
from reviewrec.training.progress import Progress

LONG_JOB = 200_000
"""The number of reviews from which a fit is estimated and checked."""

_BYTES_PER_TOKEN = 5.5  # of English text
_LIBRARY_BYTES = 0.6e9
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class ResourceCost(NamedTuple):
    """A cost gives the memory and time that training takes per review and per token.

    The figures are from benchmarks/scale.py, on two cores and with default settings. Zero seconds means that
    they are not measured.

    Attributes:
        review_bytes: The memory that cannot be left on disk.
        review_seconds: The time for all but the epochs.
        token_seconds: The time for an epoch and its validation.
    """

    review_bytes: float
    review_seconds: float = 0
    token_seconds: float = 0


ANY_MODEL = ResourceCost(400)  # a floor: the table, its codes and its indexes
TOWERS = ResourceCost(950, 60e-6, 0.28e-6)
BLEND = ResourceCost(1800, 85e-6)


def check_resources(cost: ResourceCost, reviews: Reviews, settings: Any, progress: Progress) -> None:
    """Report a long fit's memory and time. Raise ``TrainingError`` if memory or disk is short."""
    if len(reviews) < LONG_JOB:
        return
    text = reviews.texts().select(pl.sum_horizontal(pl.all().str.len_bytes().cast(pl.Int64).sum())).item()
    tokens = text / _BYTES_PER_TOKEN * bool(cost.review_seconds)  # the models with a time all tokenise
    needed = _LIBRARY_BYTES + cost.review_bytes * len(reviews) + min(text, memory_mapping.LARGE)
    _refuse_beyond(needed, memory_limit(), "memory", "Use a larger machine, or fewer reviews.")
    if 4 * tokens >= memory_mapping.LARGE:
        folder = tempfile.gettempdir()
        _refuse_beyond(8 * tokens, shutil.disk_usage(folder).free, f"room in {folder}", "Set TMPDIR.")
    estimate = f"This needs {needed / 1e9:.1f} GB of memory or more"
    if cost.review_seconds:
        estimate += f". On two cores it takes about {cost.review_seconds * len(reviews) / 60:.1f} minutes"
    if cost.token_seconds:
        epoch = cost.token_seconds * tokens / 60
        estimate += f", and {epoch:.1f} more for each epoch (at most {settings.epochs})"
    progress.note(f"{estimate}.")


def memory_limit() -> int:
    """Return the machine's memory in bytes, or its container's limit if that is lower."""
    limits = (Path(path).read_text().strip() for path in _CGROUP_LIMITS if os.access(path, os.R_OK))
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdigit())])


def _refuse_beyond(needed: float, available: int, what: str, remedy: str) -> None:
    if needed > available:
        raise TrainingError(
            f"Training on these reviews needs at least {needed / 1e9:.1f} GB of {what}, and there are "
            f"{available / 1e9:.1f} GB. {remedy}"
        )
