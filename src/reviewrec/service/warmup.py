"""Warmup does ahead of time what would otherwise keep some request waiting."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from reviewrec.api.model import Model
from reviewrec.storage import folder

_MOST_PAIRS = 1_000
_RECENT_PAIRS = 20_000
_MOST_READ_AHEAD = 500_000  # reviews, whose opinions take about as much memory as their text


def smoke_test(model: Model[Any], path: Path) -> None:
    """Refuse a model that cannot answer."""
    if model.has_ratings:
        model.require_causal("be served")
        with folder.reporting_damage(path):
            model.predict(_last_pairs(model, 1))


def warm_up(model: Model[Any]) -> None:
    """Run a first recommendation and a first update, which load libraries and may fit a ranker.

    Then fill the caches for the users and items that were active lately, and for topics and searches.
    """
    if model.has_ratings:
        _warm_up_ratings(model)
    if model.has_topics:
        model.topics(model.history.reviews.frame["item"][-1])
        if len(model.history.reviews) <= _MOST_READ_AHEAD:
            model.search("quality")


def _warm_up_ratings(model: Model[Any]) -> None:
    reviews = model.history.reviews
    model.recommend([reviews.frame["user"][-1]])
    last = reviews.take([len(reviews) - 1])
    edited = replace(last, frame=last.frame.with_columns(pl.col("text") + " again"))
    precompute(model.knowing(model.history.extend(edited)), model)
    model.predict(reviews.frame.tail(_RECENT_PAIRS).select("user", "item"))


def precompute(model: Model[Any], earlier: Model[Any]) -> None:
    """Read the reviews that the earlier model lacks, and bring their users and items up to date."""
    if model is not earlier and model.has_ratings:
        added = len(model.history.reviews) - len(earlier.history.reviews)
        model.predict(_last_pairs(model, min(max(added, 1), _MOST_PAIRS)))


def _last_pairs(model: Model[Any], count: int) -> list[tuple[str, str]]:
    last = model.history.reviews.frame.tail(count)
    return list(zip(last["user"], last["item"], strict=True))
