"""This module describes items through time, as the JSON that the command and the app show."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from reviewrec.data.history import History
from reviewrec.errors import SettingsError
from reviewrec.insights.drift.change_points import (
    SCHEMA,
    find_changes,
    group_means,
    missing_input,
    representative_rows,
)
from reviewrec.insights.drift.item_batches import ItemBatch, map_batches
from reviewrec.insights.drift.item_summary import DriftModel, ItemText, Json, json_floats, mean_rating
from reviewrec.insights.item_lookup import known_items
from reviewrec.insights.topics.leading import leading_topics
from reviewrec.text.tokens import tokenize

_MOST_PERIODS, _MOST_NAMED = 24, 50


def timelines(model: DriftModel, item: Any, words: Sequence[str] | None) -> Json:
    """Describe one item through time: see ``Model.timelines``."""
    reviews = model.history.reviews
    codes = known_items(reviews, [item])
    terms = None if words is None else _terms(words)
    changes = SCHEMA.to_frame() if missing_input(reviews) else find_changes(model.history, codes)
    return describe_items(model, codes, changes, terms)[0] | {"item": item}


def describe_items(
    model: DriftModel, codes: np.ndarray, changes: pl.DataFrame, words: list[str] | None = None
) -> list[Json]:
    """Build the timelines of some items, given what ``find_changes`` found."""
    history, reviews = model.history, model.history.reviews
    names = reviews.ids["item"].names
    titles = names[codes].replace_strict(*reviews.item_names, default=None, return_dtype=pl.String)
    found = {code: changes.filter(item=names[code]) for code in codes.tolist()}
    pages = {
        code: {"item": names[code], "name": title} | _overview(history, code, found[code])
        for code, title in zip(found, titles, strict=True)
    }
    if reviews.has_text:
        for page, leading in zip(
            pages.values(), leading_topics(model.opinion_reader, history, codes), strict=True
        ):
            page |= leading

    def read(batch: ItemBatch) -> list[None]:
        for item, code in enumerate(batch.codes.tolist()):
            text = ItemText(model, batch, item)
            pages[code] |= text.describe(found[code], pages[code], words)
        return []

    map_batches(read, history, codes, 1, dated=False)
    return list(pages.values())


def _terms(words: Sequence[str]) -> list[str]:
    terms = [
        [token.word for token in tokenize(str(word))]
        for word in ([words] if isinstance(words, str) else words)
    ]
    if len(terms) > _MOST_NAMED or not all(1 <= len(term) <= 2 for term in terms):
        raise SettingsError(f"Follow at most {_MOST_NAMED} terms, each of one word or two.")
    return list(dict.fromkeys(map(" ".join, terms)))


def _overview(history: History, code: int, changes: pl.DataFrame) -> Json:
    """Summarise what needs no text.

    Periods hold about as many reviews each, and the strongest change starts one.
    """
    reviews = history.reviews
    rows = history.full_windows("item", np.array([code])).rows
    dated = rows[reviews.dated[rows]]
    days = np.sort(reviews.days[dated])
    count = min(round(math.sqrt(len(days))), _MOST_PERIODS)
    starts = np.unique(days[np.arange(count) * len(days) // max(count, 1)])
    if changes.height:
        day = representative_rows(changes)["time"].to_physical()[0]
        if len(starts) > 1:
            starts = np.delete(
                starts, 1 + np.argmin(abs(days.searchsorted(starts[1:]) - days.searchsorted(day)))
            )
        starts = np.union1d(starts, [day])
    periods = starts.searchsorted(reviews.days[dated], "right") - 1
    columns = {
        "first": starts.astype("datetime64[D]").astype(str).tolist(),
        "last": np.r_[starts[1:] - 1, days[-1:]].astype("datetime64[D]").astype(str).tolist(),
        "reviews": np.bincount(periods).tolist(),
        "rating": json_floats(group_means(periods, reviews.ratings[dated], len(starts))),
    }
    return {
        "reviews": len(rows),
        "rating": mean_rating(reviews.ratings[rows]),
        "periods": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
        "changes": [],
        "complaints": [],
        "praise": [],
        "unhappy": [],
        "happy": [],
        "words": [],
    }
