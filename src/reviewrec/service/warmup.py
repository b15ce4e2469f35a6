"""Warmup does ahead of time what would otherwise keep some request waiting."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from reviewrec.api.model import Model
from reviewrec.data.history import LATEST, Pairs
from reviewrec.data.memory_mapping import trim_heap
from reviewrec.recommend.eligibility import Filters, eligible
from reviewrec.storage import folder

_MOST_PAIRS = 1_000
_RECENT_PAIRS = 20_000
_MOST_READ_AHEAD = 500_000  # reviews, whose opinions take about as much memory as their text


def smoke_test(model: Model[Any], path: Path) -> None:
    """Refuse a model that cannot answer."""
    if model.has_ratings:
        model.require_causal("be served")
        with folder.reporting_damage(path):
            model.predict(model.history.reviews.frame.tail(1).select("user", "item").rows())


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
    trim_heap()


def _warm_up_ratings(model: Model[Any]) -> None:
    reviews = model.history.reviews
    model.recommend([reviews.frame["user"][-1]])
    last = reviews.take([len(reviews) - 1])
    edited = replace(last, frame=last.frame.with_columns(pl.col("text") + " again"))
    precompute(model.knowing(model.history.extend(edited)), model, lists=True)
    _rate_last(model, _RECENT_PAIRS)


def precompute(model: Model[Any], earlier: Model[Any], lists: bool) -> None:
    """Read the reviews that the earlier model lacks, and bring their users and items up to date.

    With ``lists``, do the same for the catalogue, which every list would otherwise wait for.
    """
    if model is not earlier and model.has_ratings:
        added = len(model.history.reviews) - len(earlier.history.reviews)
        _rate_last(model, min(max(added, 1), _MOST_PAIRS))
        if lists:
            eligible(model.catalogue, Filters())


def _rate_last(model: Model[Any], count: int) -> None:
    """Rate the pairs of the last reviews, as of now."""
    reviews = model.history.reviews
    codes = {side: ids.codes[-count:] for side, ids in reviews.ids.items()}
    model.rate(Pairs(codes, np.full(len(codes["item"]), LATEST)), reviews.frame["item"].tail(count))
