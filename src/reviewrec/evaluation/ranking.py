"""This module evaluates top-k recommendations over the whole catalogue, beside standard baselines."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from reviewrec.api.model import Model
from reviewrec.data.availability import all_available
from reviewrec.data.codes import Ids
from reviewrec.errors import DataError, SettingsError
from reviewrec.evaluation import ranking_baselines
from reviewrec.evaluation.experiment import Experiment
from reviewrec.evaluation.folds import Fold
from reviewrec.evaluation.metrics import with_gaps
from reviewrec.evaluation.model_specs import Models, ModelSpec, label_of, listed, without_label
from reviewrec.evaluation.ranking_baselines import BASELINES, FROM_IMPLICIT
from reviewrec.evaluation.ranking_task import RankingTask
from reviewrec.evaluation.rating_lists import lists_by_prediction
from reviewrec.evaluation.runs import fit
from reviewrec.io.reading import read_reviews
from reviewrec.models import DEFAULT_MODEL
from reviewrec.recommend.eligibility import check_length

RankBy = Literal["recommend", "prediction"]

_GROUPS = {"new": 0, "one": 1, "more": 2}
"""Users are grouped by their number of earlier interactions."""
_PER_USER = ("ndcg", "recall", "hit_rate", "mrr")
_PER_RUN = ("coverage", "novelty", "diversity")
_METRICS = [*_PER_USER, *_PER_RUN, "ndcg_sd", *(f"ndcg_{group}" for group in _GROUPS), "fit_seconds"]


class _Result(NamedTuple):
    """A result holds one seed's metrics for each k. Those in ``_PER_USER`` are arrays."""

    metrics: dict[int, dict[str, Any]]
    fit_seconds: float
    settings: dict[str, Any]


def evaluate_ranking(
    reviews: Any,
    models: Models | None = None,
    *,
    k: int | Iterable[int] = 10,
    rivals: str | Iterable[str] | None = None,
    rank_by: RankBy = "recommend",
    relevant: Literal["liked", "all"] = "liked",
    against: str | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Score each model's top ``k`` items for every held-out user who went on to like a new item.

    A family of sizes and colours counts as one item, and stock is ignored. A liked item that the catalogue
    did not hold yet is a miss for every model. The baselines are tuned on the validation part, and then
    refitted with it. EASE uses the 4,000 most picked items. BPR is corrected for implicit's way of drawing
    negatives by popularity.

    Args:
        reviews: Anything that ``read_reviews`` takes.
        models: As in ``evaluate``. An object of your own needs ``recommend(users, k)``.
        k: One length or several. Lists are made, and the baselines tuned, for the longest.
        rivals: Of ``popularity``, ``trending``, ``itemknn``, ``ease``, ``als`` and ``bpr``. Default: all
            that can run.
        rank_by: ``recommend`` takes each model's lists, which the built-in models make with one shared
            ranker. ``prediction`` sorts the whole catalogue by the model's own predicted rating.
        relevant: The held-out reviews that count as hits: those in the top 40% of the scale, or ``all``.
        against: The model or baseline that the others are tested against. Default: the best baseline.
        options: Those of ``Experiment``, apart from ``replay`` and ``resume``.

    Returns:
        A row for each ``k`` and each model or baseline, best first: how it is ``ranked_by``; ``ndcg``,
        ``recall``, ``hit_rate``, ``mrr``, ``coverage``, ``novelty`` and ``diversity``; the NDCG of users with
        no earlier interaction, with one and with more; ``vs_best``, the NDCG less that of the best baseline,
        named in ``rival``, with a 95% interval; and ``gap``, the same for ``against``, with ``p`` and
        ``p_holm``. A model that failed or cannot rank has an ``error`` and no figures.
    """
    lengths = _lengths(k)
    if rank_by not in ("recommend", "prediction"):
        raise SettingsError(f"Cannot rank by {rank_by!r}. Choose recommend or prediction.")
    if relevant not in ("liked", "all"):
        raise SettingsError(f"Cannot take {relevant!r} as the relevant items. Choose liked or all.")
    reviews = read_reviews(reviews)
    # Today's stock says nothing of what could be bought in the test period.
    experiment = Experiment(replace(reviews, attributes=all_available(reviews.attributes)), **options)
    if experiment.design.replay or experiment.store:
        raise SettingsError("Lists are made once, before the test period. Add --frozen, and drop --resume.")
    names, specs = _baseline_names(rivals, experiment), _recommender_specs(models, experiment, rank_by)
    if clash := set(names) & {spec.label for spec in specs}:
        raise SettingsError(f"A model and a rival are both called {min(clash)}. Give the model a label.")
    against = against and label_of(against, specs, names)
    ranked_by = dict.fromkeys(names, "baseline") | {each.label: _ranked_by(each, rank_by) for each in specs}
    results: dict[str, list[_Result]] = {label: [] for label in ranked_by}
    failures, test_users, liked_only = {}, [], relevant == "liked"
    for seed in experiment.seeds:
        fold = experiment.fold(seed, "test")
        tuning_task = RankingTask.of(fold.train, fold.validation.frame[fold.validation.targets], liked_only)
        task = RankingTask.of(fold.train.extend(fold.validation), fold.scored, liked_only)
        if not len(task.users):
            raise DataError("No held-out review rates a new item in the top 40% of the scale. Add reviews.")
        interactions = task.interactions.take(task.codes).lengths
        test_users.append(pl.DataFrame({"user": task.users.names, "group": interactions.clip(max=2)}))
        for name in names:
            results[name].append(_run_baseline(name, tuning_task, task, lengths, seed))
            _note(experiment, name, seed, results[name][-1])
        for spec in [spec for spec in specs if spec.label in results]:
            try:
                results[spec.label].append(_run_model(spec, fold, task, lengths, rank_by))
                _note(experiment, spec.label, seed, results[spec.label][-1])
            except Exception as error:
                del results[spec.label]
                failures[spec.label] = experiment.report_failure(spec, error)
    users = pl.concat(test_users)
    record: dict[str, Any] = {
        "users": len(users),
        **{f"users_{name}": (users["group"] == n).sum() for name, n in _GROUPS.items()},
    }
    record |= experiment.record | {"causal": True, "part": "test", "relevant": relevant}
    return (
        pl.concat(_table(results, failures, names, users, length, against) for length in lengths)
        .insert_column(1, pl.col("model").replace_strict(ranked_by).alias("ranked_by"))
        .with_columns(pl.lit(value).alias(key) for key, value in record.items())
    )


def _lengths(k: Any) -> list[int]:
    lengths = list(k) if isinstance(k, Iterable) and not isinstance(k, str) else [k]
    for length in lengths or [k]:
        check_length(length)
    return sorted(set(map(int, lengths)))


def _baseline_names(rivals: str | Iterable[str] | None, experiment: Experiment) -> list[str]:
    if rivals is None:
        lacking: dict[str, tuple[str, ...]] = {} if experiment.reviews.has_times else {"times": ("trending",)}
        lacking |= {} if find_spec("implicit") else {"implicit (pip install 'reviewrec[als]')": FROM_IMPLICIT}
        for lack, left_out in lacking.items():
            experiment.progress.note(f"Left out for want of {lack}: {', '.join(left_out)}.")
        return [name for name in BASELINES if not any(name in left_out for left_out in lacking.values())]
    names = list(dict.fromkeys(name for _, name in listed(rivals)))
    if not names or not BASELINES.keys() >= set(names):
        raise SettingsError(f"Cannot take {rivals!r} as the rivals. Choose from: {', '.join(BASELINES)}.")
    return names


def _recommender_specs(models: Models | None, experiment: Experiment, rank_by: RankBy) -> list[ModelSpec]:
    """Build the models. Only those that ``all`` or a protocol brought in may be left out with a note."""
    if isinstance(models, Iterator):
        models = list(models)
    named = [without_label(name)[1] for _, name in listed(models or []) if isinstance(name, str)]
    if rivals := [name for name in named if name in BASELINES]:
        raise SettingsError(f"{rivals[0]} is a ranking baseline. Name it with --rivals, not with --models.")
    specs = experiment.build_specs(models or experiment.design.models or DEFAULT_MODEL)
    unable = [spec for spec in specs if _why_unable(spec, rank_by)]
    if len(unable) == len(specs):
        raise SettingsError(f"{unable[0].label} cannot rank. {_why_unable(unable[0], rank_by)}")
    left_out = [spec.label for spec in unable if spec.built_in and spec.source and spec.source not in named]
    if left_out:
        experiment.progress.note(f"Left out, as they cannot recommend: {', '.join(left_out)}.")
    return [spec for spec in specs if spec.label not in left_out]


def _why_unable(spec: ModelSpec, rank_by: RankBy) -> str | None:
    if not spec.causal:
        return "It is non-causal, and the reviews that it would read do not exist yet."
    if rank_by == "prediction":
        return None if hasattr(spec.model, "predict") else "It has no method predict. Drop --rank-by."
    if hasattr(spec.model, "recommend"):
        return None
    return "It has no method recommend(users, k). Write one, or add --rank-by prediction."


def _ranked_by(spec: ModelSpec, rank_by: RankBy) -> str:
    if rank_by == "prediction":
        return "prediction"
    return "shared ranker" if getattr(type(spec.model), "recommend", None) is Model.recommend else "own lists"


def _run_baseline(
    name: str, tuning: RankingTask, task: RankingTask, lengths: list[int], seed: int
) -> _Result:
    started = time.perf_counter()
    settings = ranking_baselines.tune(BASELINES[name], tuning, lengths[-1], seed)
    lists = ranking_baselines.recommend(BASELINES[name], task, lengths[-1], seed, settings)
    seconds = time.perf_counter() - started
    return _Result(_metrics(task, lists, lengths), seconds, settings)


def _run_model(
    spec: ModelSpec, fold: Fold, task: RankingTask, lengths: list[int], rank_by: RankBy
) -> _Result:
    if reason := _why_unable(spec, rank_by):
        raise SettingsError(reason)
    started, k = time.perf_counter(), lengths[-1]
    model = fit(spec, fold)
    if rank_by == "prediction":
        lists = lists_by_prediction(model, task, k, fold.seed)
    else:
        lists = task.to_item_codes(model.recommend(task.users.names, k), k)
    seconds = time.perf_counter() - started
    return _Result(_metrics(task, lists, lengths), seconds, spec.settings)


def _metrics(task: RankingTask, lists: np.ndarray, lengths: list[int]) -> dict[int, dict[str, Any]]:
    return {
        k: task.scores(lists[:, :k]) | {name: getattr(task, name)(lists[:, :k]) for name in _PER_RUN}
        for k in lengths
    }


def _note(experiment: Experiment, label: str, seed: int, result: _Result) -> None:
    scores = ", ".join(f"NDCG@{k} {each['ndcg'].mean():.4f}" for k, each in result.metrics.items())
    experiment.progress.note(f"{label}, seed {seed}: {scores}, in {result.fit_seconds:.1f} s.")


def _table(
    results: dict[str, list[_Result]],
    failures: dict[str, str],
    baselines: list[str],
    users: pl.DataFrame,
    k: int,
    against: str | None,
) -> pl.DataFrame:
    """Tabulate the metrics at one ``k``, with all seeds' users pooled."""
    groups = {name: (users["group"] == count).to_numpy() for name, count in _GROUPS.items()}
    rows: list[dict[str, Any]] = []
    ndcg = {}
    for label, runs in results.items():
        seeds = [run.metrics[k] for run in runs]
        pooled = {name: np.hstack([seed[name] for seed in seeds]) for name in (*_PER_USER, *_PER_RUN)}
        ndcg[label] = pooled["ndcg"]
        rows.append(
            {
                "model": label,
                **{name: values.mean() for name, values in pooled.items()},
                "ndcg_sd": pl.Series([seed["ndcg"].mean() for seed in seeds]).std(),
                **{f"ndcg_{name}": ndcg[label][some].mean() for name, some in groups.items() if some.any()},
                "fit_seconds": np.mean([run.fit_seconds for run in runs]),
                "settings": json.dumps(runs[0].settings),
            }
        )
    rows += [{"model": label, "error": error, "settings": "{}"} for label, error in failures.items()]
    texts = dict.fromkeys(("error", "settings"), pl.String)
    table = pl.DataFrame(rows, {"model": pl.String, **dict.fromkeys(_METRICS, pl.Float64), **texts})
    best = max(baselines, key=lambda name: ndcg[name].mean())
    return (
        with_gaps(table.fill_nan(None), ndcg, Ids(users["user"]).codes, ("vs_best", best), against or best)
        .with_columns(rival=pl.lit(best), k=k)
        .sort("ndcg", descending=True, nulls_last=True, maintain_order=True)
    )
