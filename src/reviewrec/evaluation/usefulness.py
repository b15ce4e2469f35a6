"""This module scores rankings of reviews against helpful votes, extending the MAHR paper's Table 4."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from reviewrec.checks import MOST_COUNTED, check_number
from reviewrec.data.reviews import Reviews
from reviewrec.errors import DataError, SettingsError
from reviewrec.evaluation.experiment import Experiment
from reviewrec.evaluation.metrics import paired_intervals
from reviewrec.evaluation.model_specs import Models, ModelSpec, format_settings
from reviewrec.insights.helpfulness import HelpfulnessModel
from reviewrec.insights.useful_reviews import attention_scores

_FOLDS = 5
_SAME_AGE_DAYS = 30
_BASELINES = ("latest", "random", "length", "earliest")


def evaluate_useful(
    reviews: Any, models: Models | None = None, *, min_votes: int = 1, **options: Any
) -> pl.DataFrame:
    """Rank each item's reviews with all of that item's votes hidden, and score the rankings on those votes.

    Args:
        reviews: Anything that ``read_reviews`` takes, with helpful votes.
        models: As for ``evaluate``: those whose review attention is scored. Default: a MAHR with the
            settings for showing attention. An empty list trains none.
        min_votes: The helpful votes that make a review helpful.
        options: Those of ``Experiment``.

    Returns:
        A row per ranking, named in ``model``: ``precision_1``, ``recall_1``, ``precision_10`` and
        ``recall_10`` over the items with a helpful review, and ``same_age``, the Precision@1 among an item's
        reviews of the same 30 days. ``vs_rival`` is Precision@1 less the best baseline's, and
        ``vs_length`` is ``same_age`` less that of ``length``; each has a 95% interval over items.
    """
    check_number("min_votes", min_votes, 1, MOST_COUNTED)
    experiment = Experiment(reviews, **options)
    reviews = experiment.reviews
    if not (reviews.frame["helpful"] >= min_votes).any():
        raise DataError(
            f"No review has {min_votes} or more helpful votes. Name the helpful column, or lower min_votes."
        )
    specs = [] if models == [] else experiment.build_specs(models or _default_attention_model(experiment))
    lengths = reviews.documents().str.len_chars().to_numpy()
    simple = dict(zip(_BASELINES, (reviews.days, 0 * lengths, lengths, -reviews.days), strict=True))
    hits = {name: [_hits(reviews, scores, min_votes)] for name, scores in simple.items()}
    for seed in experiment.seeds:
        for spec in specs:
            scores = _attention(experiment, spec, seed)
            hits.setdefault(f"attention of {spec.label}", []).append(_hits(reviews, scores, min_votes))
        for name, scores in _cross_fitted(reviews, seed).items():
            hits.setdefault(name, []).append(_hits(reviews, scores, min_votes))
    table = _summary({name: pl.concat(runs) for name, runs in hits.items()})
    settings = {f"attention of {spec.label}": json.dumps(spec.settings) for spec in specs}
    record = {key: experiment.record[key] for key in ("seed", "seeds", "fingerprint", "version")}
    return table.with_columns(
        causal=True,
        error=pl.lit(None, pl.String),
        settings=pl.col("model").replace_strict(settings, default="{}", return_dtype=pl.String),
        **{key: pl.lit(value) for key, value in (record | {"min_votes": min_votes}).items()},
    )


def _default_attention_model(experiment: Experiment) -> Models:
    from reviewrec.models.mahr.settings import READER_SETTINGS

    own = {key: value for key, value in READER_SETTINGS.items() if key not in experiment.settings}
    return {"mahr": "mahr" + format_settings({} if experiment.design.preset else own)}


def _attention(experiment: Experiment, spec: ModelSpec, seed: int) -> np.ndarray:
    """Score each review by its attention, from a model that saw no vote on its item.

    One model serves for all the items only if it is known not to learn from votes.
    """
    reviews, scores = experiment.reviews, np.empty(len(experiment.reviews))
    folds = 1 if spec.settings.get("vote_weight") == 0 else _FOLDS
    for number, (scored, votes_hidden) in enumerate(_with_votes_hidden(reviews, seed, folds), 1):
        experiment.progress.note(f"Training {spec.label}, seed {seed}, fold {number} of {folds}.")
        model = spec.clone(experiment.rule, seed).fit(votes_hidden)
        if getattr(model, "attention_reader", None) is None:
            raise SettingsError(f"{spec.label} has no review attention to rank by. Name mahr, or no model.")
        keys = model.history.reviews.frame["key"].to_numpy()  # a model keeps reviews in an order of its own
        order = np.argsort(keys)
        rows = order[np.searchsorted(keys, reviews.frame["key"].to_numpy()[scored], sorter=order)]
        scores[scored] = attention_scores(model.history, model.attention_reader, rows)
    return scores


def _cross_fitted(reviews: Reviews, seed: int) -> dict[str, np.ndarray]:
    scores = {"merit": np.empty(len(reviews)), "expected": np.empty(len(reviews))}
    for scored, votes_hidden in _with_votes_hidden(reviews, seed, _FOLDS):
        predicted = HelpfulnessModel.learn(votes_hidden, seed).predict(votes_hidden)
        for name, values in scores.items():
            values[scored] = getattr(predicted, name)[scored]
    return scores


def _with_votes_hidden(reviews: Reviews, seed: int, count: int) -> Iterator[tuple[np.ndarray, Reviews]]:
    """Yield each fold of items as a mask of rows, and the reviews with no vote on those or their copies."""
    items, originals = reviews.ids["item"], reviews.copies.original
    folds = np.random.default_rng(seed).permutation(len(items))[items.codes] % count
    for fold in np.unique(folds):
        scored = folds == fold
        shown = pl.when(pl.Series(~np.isin(originals, originals[scored])))
        frame = reviews.frame.with_columns(shown.then("helpful"), shown.then("votes"))
        yield scored, replace(reviews, frame=frame)


def _hits(reviews: Reviews, scores: np.ndarray, min_votes: int) -> pl.DataFrame:
    """Compute precision and recall for each item with a helpful review.

    ``same_age`` is the mean Precision@1 over those of its periods that have both kinds of review.
    """
    table = reviews.frame.select(
        "item", good=pl.col("helpful") >= min_votes, score=scores, period=reviews.days // _SAME_AGE_DAYS
    ).drop_nulls()
    good, score = pl.col("good"), pl.col("score")

    def found(k: int) -> pl.Expr:
        """Count the helpful reviews among the top k, averaged over every way to break ties."""
        first, last = (score.rank(method, descending=True).cast(pl.Int64) for method in ("min", "max"))
        return (good * ((k + 1 - first) / (last + 1 - first)).clip(0, 1)).sum()

    figures: dict[str, pl.Expr] = {}
    for k in (1, 10):
        figures |= {f"precision_{k}": found(k) / k, f"recall_{k}": found(k) / good.sum()}
    whole = table.filter(good.any().over("item")).group_by("item").agg(**figures)
    mixed = table.filter((good.any() & ~good.all()).over("item", "period"))
    periods = mixed.group_by("item", "period").agg(same_age=found(1))
    return whole.join(periods.group_by("item").agg(pl.col("same_age").mean()), on="item", how="left")


def _summary(hits: dict[str, pl.DataFrame]) -> pl.DataFrame:
    per_item = {name: table.group_by("item").mean().sort("item") for name, table in hits.items()}
    table = pl.concat(
        each.select(pl.lit(name).alias("model"), pl.exclude("item").mean()) for name, each in per_item.items()
    )
    best_baseline = max(_BASELINES, key=lambda name: per_item[name]["precision_1"].to_numpy().mean())
    for name, figure, against in (
        ("vs_rival", "precision_1", best_baseline),
        ("vs_length", "same_age", "length"),
    ):
        gaps = np.stack(
            [(each[figure] - per_item[against][figure]).drop_nulls() for each in per_item.values()]
        )
        count, bounds = gaps.shape[1], np.full((len(gaps), 3), np.nan)
        if count:
            bounds = np.column_stack([gaps.mean(axis=1), paired_intervals(gaps, np.arange(count))])
        columns = pl.DataFrame(bounds, [name, f"{name}_low", f"{name}_high"], orient="row").fill_nan(None)
        table = table.hstack(columns).with_columns(pl.lit(count).alias(f"{figure}_items"))
    return table.with_columns(rival=pl.lit(best_baseline))
