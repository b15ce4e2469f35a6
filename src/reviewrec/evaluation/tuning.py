"""This module searches for hyperparameters with Optuna's TPE sampler, on the validation rows only."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from reviewrec.checks import MOST_COUNTED, check_number
from reviewrec.errors import SettingsError, TrainingError
from reviewrec.evaluation.experiment import Experiment
from reviewrec.evaluation.model_specs import ModelSpec
from reviewrec.evaluation.sweeps import PAPER_VALUES
from reviewrec.extras import require


class Range(NamedTuple):
    """A range allows any value between two.

    It is searched on a log scale if ``high`` is ten times ``low`` or more.
    """

    low: float
    high: float


Space = Mapping[str, Range | Sequence[Any]]

DEFAULT_SPACE: Space = {
    **PAPER_VALUES,
    "learning_rate": Range(3e-4, 3e-2),
    "weight_decay": (0.0, 0.01, 0.1, 1.0),
    "penalty": Range(0.01, 128.0),
    "user_shrinkage": Range(0.5, 100.0),
    "item_shrinkage": Range(0.5, 100.0),
}
"""A model is searched over those of these settings that it has."""

_MOST_REPEATS = 50  # suggestions in a row that were tried before; by then a small space is used up


def tune(
    reviews: Any,
    model: Any = None,
    space: Space | None = None,
    *,
    seconds: float = 300,
    trials: int | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Search with Optuna for the settings with the lowest validation MSE. The test rows are set aside unread.

    Args:
        model: A name or a model object. The first trial is this model as it is.
        space: For each setting, a ``Range`` or a list of choices. By default ``DEFAULT_SPACE``, less any
            setting that was fixed.
        seconds: No trial starts that would end after this time, if it took as long as the mean one so far.
        trials: The most trials.
        options: Those of ``Experiment``.

    Returns:
        A row per trial, best first. ``model`` names it in the way that ``evaluate`` takes, and ``settings``
        has all its settings as JSON.
    """
    started = time.perf_counter()
    if not seconds > 0:
        raise SettingsError(f"The time budget must be above 0 seconds, not {seconds!r}.")
    if trials is not None:
        check_number("trials", trials, 1, MOST_COUNTED)
    optuna = require("optuna", "tune")
    experiment = Experiment(reviews, **options)
    spec, *others = experiment.build_specs([model or "mahr"])
    if others:
        raise SettingsError("Tuning takes one model at a time. Name one.")
    spec = replace(spec, label=spec.source or spec.label)  # so that evaluate takes a trial's name
    space = _checked(space or _default_space(spec, experiment), spec)

    rows: dict[str, dict[str, Any]] = {}

    def score(candidate: ModelSpec) -> float | None:
        if (key := json.dumps(candidate.settings)) not in rows:
            comparison = experiment.run([candidate], "validation", with_bias=False)
            rows[key] = {"trial": len(rows), **comparison.summary(candidate)}
        return rows[key].get("mse")

    searching = time.perf_counter()
    score(spec)
    with _quiet(optuna):
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=experiment.seeds[0]))
        repeats = 0
        while len(rows) != trials and repeats < _MOST_REPEATS:
            now, tried = time.perf_counter(), len(rows)
            if now - started + (now - searching) / tried > seconds:
                break
            trial = study.ask()
            mse = score(spec.changed(**{key: _suggest(trial, key, space[key]) for key in space}))
            study.tell(trial, mse, optuna.trial.TrialState.FAIL if mse is None else None)
            repeats = repeats + 1 if len(rows) == tried else 0
    return _table(list(rows.values()), experiment)


def _default_space(spec: ModelSpec, experiment: Experiment) -> Space:
    fixed = {*experiment.settings, *(part.partition("=")[0] for part in spec.label.split(":"))}
    return {key: values for key, values in DEFAULT_SPACE.items() if spec.has(key) and key not in fixed}


def _checked(space: Space, spec: ModelSpec) -> Space:
    """Convert the space to the settings' own types. The model refuses what is out of its range."""
    if not space:
        raise SettingsError(
            f"{spec.label} has no setting to search by default. Name one, as in --space KEY=LOW..HIGH."
        )
    checked: dict[str, Range | Sequence[Any]] = {}
    for key, given in space.items():
        values = [spec.changed(**{key: value}).settings[key] for value in given]
        ranged = isinstance(given, Range)
        if not values or (
            ranged and not (all(type(v) in (int, float) for v in values) and values[0] < values[1])
        ):
            raise SettingsError(f"{key} needs some choices, or a range from a lower number to a higher one.")
        checked[key] = Range(*values) if ranged else values
    return checked


def _suggest(trial: Any, key: str, values: Range | Sequence[Any]) -> Any:
    if not isinstance(values, Range):
        return trial.suggest_categorical(key, values)
    low, high = values
    log = 0 < 10 * low <= high
    if isinstance(low, int) and isinstance(high, int):
        return trial.suggest_int(key, low, high, log=log)
    # Three digits are plenty, and keep the model's name short.
    return min(max(float(f"{trial.suggest_float(key, low, high, log=log):.3g}"), low), high)


def _table(rows: list[dict[str, Any]], experiment: Experiment) -> pl.DataFrame:
    if all("error" in row for row in rows):
        raise TrainingError(f"Every trial failed. The first: {rows[0]['error']}")
    figures = dict.fromkeys(("rmse", "mse", "mae", "fit_seconds", "epoch"), pl.Float64)
    schema = {"trial": pl.Int64, "model": pl.String, "causal": pl.Boolean, **figures, "error": pl.String}
    table = pl.DataFrame(rows, schema | {"rows": pl.Int64, "settings": pl.String})
    record = experiment.record | {"part": "validation"}
    table = table.with_columns(pl.lit(value).alias(key) for key, value in record.items())
    return table.sort("mse", "trial", nulls_last=True)


@contextmanager
def _quiet(optuna: Any) -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)
