"""This module compares several models' predictions for the same rows, and summarises them in tables."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from reviewrec.data.codes import Ids
from reviewrec.errors import SettingsError
from reviewrec.evaluation.metrics import metrics_by_history, paired_gaps, with_gaps
from reviewrec.evaluation.model_specs import ModelSpec, label_of
from reviewrec.evaluation.runs import Run
from reviewrec.training.holdout import metrics

_METRICS = dict.fromkeys(("rmse", "mse", "mae"), pl.Float64)
_HISTORY_BIN = pl.Struct({"side": pl.String, "history": pl.String, "rows": pl.Int64, **_METRICS})
AGAINST_COLUMNS = ("^gap.*$", "p", "p_holm", "against")
_VS_BIAS = "^vs_bias.*$"
_RUN_STATISTICS = dict.fromkeys(("mse_sd", "fit_seconds", "peak_mb", "epoch"), pl.Float64)


@dataclass(frozen=True)
class Comparison:
    """A comparison holds the result of ``Experiment.compare``.

    Attributes:
        rows: The scored reviews of each seed in turn: ``seed``, ``user``, ``item``, ``time``, ``rating``,
            ``user_history`` and ``item_history``.
        runs: By label, a run per seed, for the models that finished them all.
        failures: By label, why the others did not.
        record: The design, the seeds and the data's fingerprint.
    """

    specs: list[ModelSpec]
    rows: pl.DataFrame
    runs: dict[str, list[Run]]
    failures: dict[str, str]
    record: dict[str, Any]

    def predictions(self, label: str) -> np.ndarray:
        """Return a model's prediction for each of ``rows``."""
        if (label := label_of(label, self.specs)) not in self.runs:
            raise SettingsError(f"There are no results for {label}. Choose from: {', '.join(self.runs)}.")
        return np.concatenate([run.predictions for run in self.runs[label]])

    def against(self, baseline: str, name: str = "gap") -> pl.DataFrame:
        """Compute each model's MSE less the baseline's.

        A paired 95% bootstrap interval is in the columns ``…_low`` and ``…_high``.
        """
        self.predictions(baseline)  # which refuses a model that failed
        return paired_gaps(self._squared_errors(), label_of(baseline, self.specs), self._users(), name)

    def table(self, against: str = "bias") -> pl.DataFrame:
        """Tabulate a row per model: the causal ones best first, then the non-causal ones.

        Each model is tested against the one that ``against`` names.
        """
        schema: dict[str, Any] = {"model": pl.String, "causal": pl.Boolean, **_METRICS, **_RUN_STATISTICS}
        schema |= {
            "error": pl.String,
            "rows": pl.Int64,
            "settings": pl.String,
            "by_history": pl.List(_HISTORY_BIN),
        }
        scores = pl.DataFrame([self.summary(spec) for spec in self.specs], schema)
        against = label_of(against, self.specs)
        first = pl.col("model", "causal", *_METRICS, _VS_BIAS)
        record = (pl.lit(value).alias(key) for key, value in self.record.items())
        last: list[str | pl.Expr] = [*AGAINST_COLUMNS, *record, "settings", "by_history"]
        return (
            with_gaps(scores, self._squared_errors(), self._users(), ("vs_bias", "bias"), against)
            .select(first, *_RUN_STATISTICS, "error", "rows", *last)
            .sort(~pl.col("causal"), "mse", nulls_last=True, maintain_order=True)
        )

    def _squared_errors(self) -> dict[str, np.ndarray]:
        return {label: self._errors(label) ** 2 for label in self.runs}

    def _users(self) -> np.ndarray:
        return Ids(self.rows["user"]).codes

    def _errors(self, label: str) -> np.ndarray:
        return self.predictions(label) - self.rows["rating"].to_numpy()

    def summary(self, spec: ModelSpec) -> dict[str, Any]:
        """Return one model's metrics, with all seeds' rows pooled, or its error."""
        label = spec.label
        row = {"model": label, "causal": spec.causal, "settings": json.dumps(spec.settings)}
        if label in self.failures:
            return row | {"error": self.failures[label]}
        errors, runs = self._errors(label), self.runs[label]
        epoch = float(np.mean([run.epoch for run in runs]))
        by_seed = pl.DataFrame({"seed": self.rows["seed"], "mse": errors**2}).group_by("seed").mean()
        return row | {
            **metrics(errors),
            "rows": len(errors),
            "mse_sd": by_seed.sort("seed")["mse"].std(),
            "fit_seconds": float(np.mean([run.fit_seconds for run in runs])),
            "peak_mb": max(run.peak_mb for run in runs),
            "epoch": None if np.isnan(epoch) else epoch,
            "by_history": metrics_by_history(errors, self.rows),
        }


def by_history(table: pl.DataFrame) -> pl.DataFrame:
    """Spread a table from ``evaluate`` into a row per model, side and length of history."""
    overall = *_METRICS, *_RUN_STATISTICS, _VS_BIAS, *AGAINST_COLUMNS, "rows"
    design = pl.exclude(*overall, "model", "causal", "by_history")
    return table.select("model", "causal", "by_history", design).explode("by_history").unnest("by_history")
