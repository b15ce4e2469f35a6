"""Fitting one model on one fold, and keeping the outcome so that an experiment can resume."""

from __future__ import annotations

import hashlib
import inspect
import json
import time
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from reviewrec.api.model import Model
from reviewrec.data.reviews import Reviews
from reviewrec.errors import StorageError, TrainingError
from reviewrec.evaluation.folds import Fold
from reviewrec.evaluation.memory import PeakMemory
from reviewrec.evaluation.model_specs import ModelSpec
from reviewrec.io.reading import read_pairs
from reviewrec.io.writing import replacing
from reviewrec.training.progress import kept_epoch


class Run(NamedTuple):
    """A prediction for each of a fold's scored rows, what they cost, and the epoch that was kept."""

    predictions: np.ndarray
    fit_seconds: float
    peak_mb: float
    epoch: float


def fit(entrant: ModelSpec, fold: Fold) -> Any:
    model = entrant.fresh(fold.rule, fold.seed)
    # New wrappers, so that no model profits from another's cached arrays, or can spoil them.
    train, validation = replace(fold.train), replace(fold.validation)
    if len(inspect.signature(model.fit).parameters) == 1:
        model.fit(train.extend(validation))
    else:
        model.fit(train, validation)
    return model


def run(entrant: ModelSpec, fold: Fold) -> Run:
    with PeakMemory() as memory:
        started = time.perf_counter()
        model = fit(entrant, fold)
        seconds = time.perf_counter() - started
        if fold.readable is not None:
            model = model.knowing(replace(fold.readable))
        answer = model.predict(_questions(entrant, fold))
    predictions = _predictions(answer, len(fold.scored)).clip(*fold.train.scale)
    return Run(predictions, seconds, memory.megabytes, _kept_epoch(model))


def _kept_epoch(model: Any) -> float:
    """NaN for a model without a course of training."""
    if not isinstance(model, Model) or not model.epochs:
        return np.nan
    return kept_epoch(model.epochs, getattr(model.settings, "patience", None)).number


def _questions(entrant: ModelSpec, fold: Fold) -> pl.DataFrame:
    """Who, what and when. No model is handed the rating, and only a non-causal one the words."""
    pairs = fold.scored.select("user", "item", "time", *(() if entrant.causal else ("title", "text")))
    if isinstance(entrant.model, Model):  # these rows are clean, and must not be cleaned a second time
        return read_pairs(Reviews.from_clean(pairs.with_columns(rating=None)))
    return pairs


def _predictions(answer: Any, rows: int) -> np.ndarray:
    values = np.asarray(answer["prediction"] if hasattr(answer, "columns") else answer, dtype=np.float64)
    if values.shape != (rows,):
        raise TrainingError(f"predict must give one rating for each of {rows} pairs, not {values.shape}.")
    if missing := int((~np.isfinite(values)).sum()):
        raise TrainingError(f"predict gave no number for {missing} pairs. Unknown ids need a rating too.")
    return values


class RunStore:
    """A folder of finished runs, each named by a hash of everything that decided it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StorageError(f"Cannot keep runs in {folder}: {error}. Choose another folder.") from error

    def get(self, key: dict[str, Any]) -> Run | None:
        try:
            arrays = load_file(self._path(key))
            return Run(arrays["predictions"], *arrays["figures"].tolist())
        except (OSError, SafetensorError, KeyError):
            return None

    def put(self, key: dict[str, Any], finished: Run) -> None:
        with replacing(self._path(key)) as draft:
            draft.write_bytes(save({"predictions": finished.predictions, "figures": np.array(finished[1:])}))

    def _path(self, key: dict[str, Any]) -> Path:
        digest = hashlib.sha256(json.dumps(key, sort_keys=True, default=int).encode()).hexdigest()
        return self.folder / f"{digest[:24]}.safetensors"
