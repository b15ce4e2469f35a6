"""A run fits one model on one fold. Its result can be stored, so that an experiment can resume."""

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
from reviewrec.data.splits import SPLIT_OF_RULE, split
from reviewrec.errors import SettingsError, StorageError, TrainingError
from reviewrec.evaluation.folds import Fold
from reviewrec.evaluation.memory import PeakMemory
from reviewrec.evaluation.model_specs import ModelSpec
from reviewrec.io.reading import read_pairs
from reviewrec.io.writing import atomic_write
from reviewrec.training.progress import kept_epoch


class Run(NamedTuple):
    """A run holds a prediction for each scored row, the time and memory taken, and the epoch kept."""

    predictions: np.ndarray
    fit_seconds: float
    peak_mb: float
    epoch: float


def fit(spec: ModelSpec, fold: Fold) -> Any:
    """Fit a clone of the model on the fold.

    A ``fit`` of one argument gets training and validation together. Only a ``Model`` is known to keep what it
    validates on out of its weights. So where the validation part is scored, any other gets none of it, and
    validates on a ninth of the training part.
    """
    model = spec.clone(fold.rule, fold.seed)
    # New wrappers, so that no model profits from another's cached arrays, or can spoil them.
    train, validation = replace(fold.train), replace(fold.validation)
    if fold.part == "validation" and not isinstance(model, Model):
        train, validation = split(train, SPLIT_OF_RULE[fold.rule], 1 / 9)
    if len(inspect.signature(model.fit).parameters) == 1:
        model.fit(train.extend(validation))
    else:
        model.fit(train, validation)
    return model


def run(spec: ModelSpec, fold: Fold) -> Run:
    """Fit a model and predict the fold's scored rows, measuring the time to fit and the peak memory."""
    if not hasattr(spec.model, "predict"):
        raise SettingsError("It has no method predict. To score its lists, add --ranking.")
    with PeakMemory() as memory:
        started = time.perf_counter()
        model = fit(spec, fold)
        seconds = time.perf_counter() - started
        if fold.readable is not None and hasattr(model, "knowing"):
            readable = replace(fold.readable)
            if isinstance(model, Model):  # which may have moved the reviews of bursts to the end
                readable = readable.coded_like(model.history.reviews)
            model = model.knowing(readable)
        output = model.predict(_prediction_inputs(spec, fold))
    predictions = checked_predictions(output, len(fold.scored)).clip(*fold.train.scale)
    return Run(predictions, seconds, memory.megabytes, _kept_epoch(model))


def _kept_epoch(model: Any) -> float:
    """Return the epoch that early stopping kept, or NaN for a model without epochs."""
    if not isinstance(model, Model) or not model.epochs:
        return np.nan
    return kept_epoch(model.epochs, getattr(model.settings, "patience", None)).number


def _prediction_inputs(spec: ModelSpec, fold: Fold) -> pl.DataFrame:
    """Select user, item and time. No model is given the rating, and only a non-causal one the text."""
    pairs = fold.scored.select("user", "item", "time", *(() if spec.causal else ("title", "text")))
    if isinstance(spec.model, Model):  # these rows are clean, and must not be cleaned a second time
        return read_pairs(Reviews.from_clean(pairs.with_columns(rating=None)))
    return pairs


def checked_predictions(output: Any, rows: int) -> np.ndarray:
    """Take a finite number for each of so many pairs from what a model's ``predict`` returned."""
    values = np.asarray(output["prediction"] if hasattr(output, "columns") else output, dtype=np.float64)
    if values.shape != (rows,):
        raise TrainingError(f"predict must give one rating for each of {rows} pairs, not {values.shape}.")
    if missing := int((~np.isfinite(values)).sum()):
        raise TrainingError(f"predict gave no number for {missing} pairs. Unknown ids need a rating too.")
    return values


class RunStore:
    """This cache keeps finished runs in a folder, each named by a hash of everything that decided it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StorageError(f"Cannot keep runs in {folder}: {error}. Choose another folder.") from error

    def get(self, key: dict[str, Any]) -> Run | None:
        """Load a run, or return ``None`` if it is missing or unreadable."""
        try:
            arrays = load_file(self._path(key))
            return Run(arrays["predictions"], *arrays["figures"].tolist())
        except (OSError, SafetensorError, KeyError):
            return None

    def put(self, key: dict[str, Any], finished: Run) -> None:
        """Save a run atomically."""
        with atomic_write(self._path(key)) as draft:
            draft.write_bytes(save({"predictions": finished.predictions, "figures": np.array(finished[1:])}))

    def _path(self, key: dict[str, Any]) -> Path:
        digest = hashlib.sha256(json.dumps(key, sort_keys=True, default=int).encode()).hexdigest()
        return self.folder / f"{digest[:24]}.safetensors"
