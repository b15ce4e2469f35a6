"""This module evaluates top-k recommendations over the whole catalogue, beside standard baselines."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.availability import all_available
from reviewrec.data.codes import Ids
from reviewrec.errors import DataError, SettingsError
from reviewrec.evaluation import ranking_baselines
from reviewrec.evaluation.experiment import Experiment
from reviewrec.evaluation.folds import Fold
from reviewrec.evaluation.metrics import paired_intervals
from reviewrec.evaluation.model_specs import Models, ModelSpec, listed
from reviewrec.evaluation.ranking_baselines import BASELINES
from reviewrec.evaluation.ranking_task import RankingTask
from reviewrec.evaluation.runs import fit
from reviewrec.io.reading import read_reviews
from reviewrec.models import DEFAULT_MODEL
from reviewrec.recommend.catalogue import check_length

_GROUPS = {"new": 0, "one": 1, "more": 2}
"""Users are grouped by their number of earlier interactions."""
_METRICS = ["ndcg", "recall", "coverage", "vs_best", "vs_best_low", "vs_best_high"]
_METRICS += [*(f"ndcg_{group}" for group in _GROUPS), "fit_seconds"]


class _Result(NamedTuple):
    """A result holds one seed's metrics. ``ndcg`` and ``recall`` are per user."""

    ndcg: np.ndarray
    recall: np.ndarray
    coverage: float
    fit_seconds: float
    settings: dict[str, Any]


def evaluate_ranking(
    reviews: Any,
    models: Models | None = None,
    *,
    k: int = 10,
    rivals: str | Iterable[str] | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Score each model's top ``k`` items for every held-out user who went on to like a new item.

    Args:
        reviews: Anything that ``read_reviews`` takes.
        models: As in ``evaluate``. An object of your own also needs ``recommend(users, k)``.
        rivals: The baselines, of ``popularity``, ``trending``, ``ease`` and ``als``. Default: all that run.
        options: Those of ``Experiment``, apart from ``replay`` and ``resume``.

    Returns:
        A row per model and baseline, best first: ``ndcg``, ``recall`` and ``coverage``; ``vs_best``, the NDCG
        less that of the best baseline, named in ``rival``, with a 95% interval; and the NDCG of users with no
        earlier interaction, with one and with more. A model that failed has an ``error`` and no figures.
    """
    check_length(k)
    reviews = read_reviews(reviews)
    # Today's stock says nothing of what could be bought in the test period.
    experiment = Experiment(replace(reviews, attributes=all_available(reviews.attributes)), **options)
    if experiment.design.replay or experiment.store:
        raise SettingsError("Lists are made once, before the test period. Add --frozen, and drop --resume.")
    names, specs = _baseline_names(rivals, experiment), _recommender_specs(models, experiment)
    if clash := set(names) & {spec.label for spec in specs}:
        raise SettingsError(f"A model and a rival are both called {min(clash)}. Label the model in a dict.")
    results: dict[str, list[_Result]] = {label: [] for label in [*names, *(each.label for each in specs)]}
    failures, test_users = {}, []
    for seed in experiment.seeds:
        fold = experiment.fold(seed, "test")
        validation_task = RankingTask.of(fold.train, fold.validation.frame[fold.validation.targets])
        task = RankingTask.of(fold.train.extend(fold.validation), fold.scored)
        if not len(task.users):
            raise DataError("No held-out review rates a new item in the top 40% of the scale. Add reviews.")
        interactions = task.interactions.take(task.codes).lengths
        test_users.append(pl.DataFrame({"user": task.users.names, "group": interactions.clip(max=2)}))
        for name in names:
            results[name].append(_run_baseline(name, validation_task, task, k, seed))
            _note(experiment, name, seed, results[name][-1])
        for spec in [spec for spec in specs if spec.label in results]:
            try:
                results[spec.label].append(_run_model(spec, fold, task, k))
                _note(experiment, spec.label, seed, results[spec.label][-1])
            except Exception as error:
                del results[spec.label]
                failures[spec.label] = experiment.report_failure(spec, error)
    return _table(
        results, failures, names, pl.concat(test_users), experiment.record | {"part": "test", "k": k}
    )


def _baseline_names(rivals: str | Iterable[str] | None, experiment: Experiment) -> list[str]:
    if rivals is None:
        left_out = {} if experiment.reviews.has_times else {"trending": "times"}
        left_out |= {} if find_spec("implicit") else {"als": "implicit (pip install 'reviewrec[als]')"}
        for name, lack in left_out.items():
            experiment.progress.note(f"Left out for want of {lack}: {name}.")
        return [name for name in BASELINES if name not in left_out]
    names = list(dict.fromkeys(name for _, name in listed(rivals)))
    if not names or not BASELINES.keys() >= set(names):
        raise SettingsError(f"Cannot take {rivals!r} as the rivals. Choose from: {', '.join(BASELINES)}.")
    return names


def _recommender_specs(models: Models | None, experiment: Experiment) -> list[ModelSpec]:
    specs = experiment.build_specs(models or experiment.design.models or DEFAULT_MODEL)
    unable = [each.label for each in specs if not (each.causal and hasattr(each.model, "recommend"))]
    if len(unable) == len(specs):
        raise SettingsError(f"{unable[0]} cannot recommend. Name a causal model with a method recommend.")
    if unable:
        experiment.progress.note(f"Left out, as they cannot recommend: {', '.join(unable)}.")
    return [spec for spec in specs if spec.label not in unable]


def _run_baseline(name: str, validation_task: RankingTask, task: RankingTask, k: int, seed: int) -> _Result:
    started = time.perf_counter()
    settings = ranking_baselines.tune(BASELINES[name], validation_task, k, seed)
    lists = ranking_baselines.recommend(BASELINES[name], task, k, seed, settings)
    return _score_lists(task, lists, time.perf_counter() - started, settings)


def _run_model(spec: ModelSpec, fold: Fold, task: RankingTask, k: int) -> _Result:
    started = time.perf_counter()
    model = fit(spec, fold)
    lists = task.to_item_codes(model.recommend(task.users.names, k), k)
    return _score_lists(task, lists, time.perf_counter() - started, spec.settings)


def _score_lists(task: RankingTask, lists: np.ndarray, seconds: float, settings: dict[str, Any]) -> _Result:
    scores = task.scores(lists)
    return _Result(scores["ndcg"], scores["recall"], task.coverage(lists), seconds, settings)


def _note(experiment: Experiment, label: str, seed: int, result: _Result) -> None:
    experiment.progress.note(
        f"{label}, seed {seed}: NDCG {result.ndcg.mean():.4f}, in {result.fit_seconds:.1f} s."
    )


def _table(
    results: dict[str, list[_Result]],
    failures: dict[str, str],
    baselines: list[str],
    test_users: pl.DataFrame,
    record: dict[str, Any],
) -> pl.DataFrame:
    ndcg = {label: np.concatenate([result.ndcg for result in each]) for label, each in results.items()}
    best = max(baselines, key=lambda name: ndcg[name].mean())
    gaps = np.stack(list(ndcg.values())) - ndcg[best]
    bounds = paired_intervals(gaps, Ids(test_users["user"]).codes)
    groups = {name: (test_users["group"] == count).to_numpy() for name, count in _GROUPS.items()}
    rows: list[dict[str, Any]] = [
        {
            "model": label,
            "ndcg": ndcg[label].mean(),
            "recall": np.concatenate([result.recall for result in each]).mean(),
            "coverage": np.mean([result.coverage for result in each]),
            **{"vs_best": gap.mean(), "vs_best_low": low, "vs_best_high": high},
            **{f"ndcg_{name}": ndcg[label][group].mean() for name, group in groups.items() if group.any()},
            "fit_seconds": np.mean([result.fit_seconds for result in each]),
            "settings": json.dumps(each[0].settings),
        }
        for (label, each), gap, (low, high) in zip(results.items(), gaps, bounds, strict=True)
    ]
    rows += [{"model": label, "error": error, "settings": "{}"} for label, error in failures.items()]
    texts = dict.fromkeys(("error", "settings"), pl.String)
    sizes = {
        "users": len(test_users),
        **{f"users_{name}": int(group.sum()) for name, group in groups.items()},
    }
    constants = {"causal": True, "rival": best} | sizes | record
    return (
        pl.DataFrame(rows, {"model": pl.String, **dict.fromkeys(_METRICS, pl.Float64), **texts})
        .with_columns(pl.lit(value).alias(key) for key, value in constants.items())
        .sort("ndcg", descending=True, nulls_last=True, maintain_order=True)
    )
