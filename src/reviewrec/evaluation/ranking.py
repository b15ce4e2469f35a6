"""Scoring top-k lists over the whole catalogue, beside the usual recommenders."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.codes import Ids
from reviewrec.errors import DataError, SettingsError
from reviewrec.evaluation import ranking_baselines
from reviewrec.evaluation.experiment import Experiment
from reviewrec.evaluation.folds import Fold
from reviewrec.evaluation.metrics import paired_intervals
from reviewrec.evaluation.model_specs import Models, ModelSpec, listed
from reviewrec.evaluation.ranking_baselines import RIVALS
from reviewrec.evaluation.ranking_task import RankingTask
from reviewrec.evaluation.runs import fit
from reviewrec.models import DEFAULT_MODEL
from reviewrec.recommend.catalogue import check_length

_GROUPS = {"new": 0, "one": 1, "more": 2}
"""Users by how many items they had picked."""
_FIGURES = ["ndcg", "recall", "coverage", "vs_best", "vs_best_low", "vs_best_high"]
_FIGURES += [*(f"ndcg_{group}" for group in _GROUPS), "fit_seconds"]


class _Answer(NamedTuple):
    """One seed's figures: the first two are per user."""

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
    """Ask each model for ``k`` items for every held-out user who went on to like a new one.

    Args:
        reviews: Anything that ``read_reviews`` takes.
        models: As in ``evaluate``. An object of your own also needs ``recommend(users, k)``.
        rivals: Of ``popularity``, ``trending``, ``ease`` and ``als``. By default, all that can run.
        options: Those of ``Experiment``, apart from ``replay`` and ``resume``.

    Returns:
        A row per model and rival, best first: ``ndcg``, ``recall`` and ``coverage``; ``vs_best``, the NDCG
        less that of the best ``rival``, with a 95% interval; and the NDCG of users with no earlier pick, with
        one and with more. A model that failed has an ``error`` and no figures.
    """
    check_length(k)
    experiment = Experiment(reviews, **options)
    if experiment.design.replay or experiment.store:
        raise SettingsError("Lists are made once, before the test period. Add --frozen, and drop --resume.")
    names, entrants = _rival_names(rivals, experiment), _entrants(models, experiment)
    if clash := set(names) & {entrant.label for entrant in entrants}:
        raise SettingsError(f"A model and a rival are both called {min(clash)}. Label the model in a dict.")
    answers: dict[str, list[_Answer]] = {label: [] for label in [*names, *(each.label for each in entrants)]}
    failures, asked = {}, []
    for seed in experiment.seeds:
        fold = experiment.fold(seed, "test")
        practice = RankingTask.of(fold.train, fold.validation.frame[fold.validation.targets])
        question = RankingTask.of(fold.train.extend(fold.validation), fold.scored)
        if not len(question.users):
            raise DataError("No held-out review rates a new item in the top 40% of the scale. Add reviews.")
        picks = question.trails.take(question.codes).lengths
        asked.append(pl.DataFrame({"user": question.users.names, "group": picks.clip(max=2)}))
        for name in names:
            answers[name].append(_ask_rival(name, practice, question, k, seed))
            _note(experiment, name, seed, answers[name][-1])
        for entrant in [entrant for entrant in entrants if entrant.label in answers]:
            try:
                answers[entrant.label].append(_ask_model(entrant, fold, question, k))
                _note(experiment, entrant.label, seed, answers[entrant.label][-1])
            except Exception as error:
                del answers[entrant.label]
                failures[entrant.label] = experiment.report_failure(entrant, error)
    return _table(answers, failures, names, pl.concat(asked), experiment.record | {"part": "test", "k": k})


def _rival_names(rivals: str | Iterable[str] | None, experiment: Experiment) -> list[str]:
    if rivals is None:
        left_out = {} if experiment.reviews.has_times else {"trending": "times"}
        left_out |= {} if find_spec("implicit") else {"als": "implicit (pip install 'reviewrec[als]')"}
        for name, lack in left_out.items():
            experiment.progress.note(f"Left out for want of {lack}: {name}.")
        return [name for name in RIVALS if name not in left_out]
    names = list(dict.fromkeys(name for _, name in listed(rivals)))
    if not names or not RIVALS.keys() >= set(names):
        raise SettingsError(f"Cannot take {rivals!r} as the rivals. Choose from: {', '.join(RIVALS)}.")
    return names


def _entrants(models: Models | None, experiment: Experiment) -> list[ModelSpec]:
    entrants = experiment.build_specs(models or experiment.design.models or DEFAULT_MODEL)
    unable = [each.label for each in entrants if not (each.causal and hasattr(each.model, "recommend"))]
    if len(unable) == len(entrants):
        raise SettingsError(f"{unable[0]} cannot recommend. Name a causal model with a method recommend.")
    if unable:
        experiment.progress.note(f"Left out, as they cannot recommend: {', '.join(unable)}.")
    return [entrant for entrant in entrants if entrant.label not in unable]


def _ask_rival(name: str, practice: RankingTask, question: RankingTask, k: int, seed: int) -> _Answer:
    started = time.perf_counter()
    settings = ranking_baselines.tune(RIVALS[name], practice, k, seed)
    lists = ranking_baselines.recommend(RIVALS[name], question, k, seed, settings)
    return _answer(question, lists, time.perf_counter() - started, settings)


def _ask_model(entrant: ModelSpec, fold: Fold, question: RankingTask, k: int) -> _Answer:
    started = time.perf_counter()
    model = fit(entrant, fold)
    lists = question.lists_in(model.recommend(question.users.names, k), k)
    return _answer(question, lists, time.perf_counter() - started, entrant.settings)


def _answer(question: RankingTask, lists: np.ndarray, seconds: float, settings: dict[str, Any]) -> _Answer:
    scores = question.scores(lists)
    return _Answer(scores["ndcg"], scores["recall"], question.coverage(lists), seconds, settings)


def _note(experiment: Experiment, label: str, seed: int, answer: _Answer) -> None:
    experiment.progress.note(
        f"{label}, seed {seed}: NDCG {answer.ndcg.mean():.4f}, in {answer.fit_seconds:.1f} s."
    )


def _table(
    answers: dict[str, list[_Answer]],
    failures: dict[str, str],
    rivals: list[str],
    asked: pl.DataFrame,
    record: dict[str, Any],
) -> pl.DataFrame:
    ndcg = {label: np.concatenate([answer.ndcg for answer in each]) for label, each in answers.items()}
    best = max(rivals, key=lambda name: ndcg[name].mean())
    gaps = np.stack(list(ndcg.values())) - ndcg[best]
    bounds = paired_intervals(gaps, Ids(asked["user"]).codes)
    groups = {name: (asked["group"] == picks).to_numpy() for name, picks in _GROUPS.items()}
    rows: list[dict[str, Any]] = [
        {
            "model": label,
            "ndcg": ndcg[label].mean(),
            "recall": np.concatenate([answer.recall for answer in each]).mean(),
            "coverage": np.mean([answer.coverage for answer in each]),
            **{"vs_best": gap.mean(), "vs_best_low": low, "vs_best_high": high},
            **{f"ndcg_{name}": ndcg[label][group].mean() for name, group in groups.items() if group.any()},
            "fit_seconds": np.mean([answer.fit_seconds for answer in each]),
            "settings": json.dumps(each[0].settings),
        }
        for (label, each), gap, (low, high) in zip(answers.items(), gaps, bounds, strict=True)
    ]
    rows += [{"model": label, "error": error, "settings": "{}"} for label, error in failures.items()]
    texts = dict.fromkeys(("error", "settings"), pl.String)
    sizes = {"users": len(asked), **{f"users_{name}": int(group.sum()) for name, group in groups.items()}}
    constants = {"causal": True, "rival": best} | sizes | record
    return (
        pl.DataFrame(rows, {"model": pl.String, **dict.fromkeys(_FIGURES, pl.Float64), **texts})
        .with_columns(pl.lit(value).alias(key) for key, value in constants.items())
        .sort("ndcg", descending=True, nulls_last=True, maintain_order=True)
    )
