"""This module ranks an item's reviews by usefulness."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, get_args

import numpy as np
import polars as pl

from reviewrec.checks import check_number
from reviewrec.data.history import History
from reviewrec.data.ragged import ranges
from reviewrec.data.reviews import HAS_TEXT
from reviewrec.errors import SettingsError
from reviewrec.insights.helpfulness import HelpfulnessModel
from reviewrec.insights.item_lookup import as_given, known_items
from reviewrec.io.reading.sources import as_series
from reviewrec.models.attention import AttentionReader
from reviewrec.text.masking import masked_reviews

Ranking = Literal["merit", "expected", "attention"]

_REVIEWS_AT_ONCE = 50_000


def useful(
    history: History,
    items: Any,
    k: int,
    by: Ranking,
    ranker: Callable[[], HelpfulnessModel],
    reader: Callable[[], AttentionReader | None],
) -> pl.DataFrame:
    """List the top ``k`` reviews of each item: see ``Model.useful``.

    ``ranker`` and ``reader`` are called only if ``by`` needs them.
    """
    items = None if items is None else as_series(items)  # an iterator can be read only once
    check_number("k", k, 1)
    if by not in get_args(Ranking):
        raise SettingsError(f"Reviews cannot be ranked by {by!r}. Choose {', '.join(get_args(Ranking))}.")
    reviews = history.reviews
    windows = history.full_windows("item", known_items(reviews, items))
    rows, place = windows.rows, np.repeat(windows.entity, windows.counts)
    written = reviews.frame[rows].select(HAS_TEXT).to_series()
    rows, place = rows[written.to_numpy()], place[written.to_numpy()]
    if by == "attention":
        scores = _group_softmax(attention_scores(history, reader(), rows), place)
    else:
        scores = getattr(history.cache.get(model := ranker(), lambda: model.predict(reviews)), by)[rows]

    order = np.lexsort((-reviews.days[rows], -scores, place))
    starts = np.searchsorted(place, windows.entity)
    best, offsets = ranges(
        starts, starts + np.bincount(place, minlength=len(starts)).clip(max=min(k, len(rows)))
    )
    table = masked_reviews(reviews.frame[rows[order[best]]])
    ranks = 1 + np.arange(len(best)) - np.repeat(offsets[:-1], np.diff(offsets))
    return (
        as_given(table, items)
        .with_columns(rank=ranks, score=scores[order[best]])
        .select("item", "rank", "user", "score", "text", "title", "rating", "time", "helpful")
    )


def attention_scores(history: History, reader: AttentionReader | None, rows: np.ndarray) -> np.ndarray:
    """Return the item tower's review attention logits, before the softmax."""
    if reader is None:
        raise SettingsError("This model has no review attention. Rank by merit, or train the model mahr.")

    def read(missing: np.ndarray) -> np.ndarray:
        parts = np.array_split(missing, 1 + len(missing) // _REVIEWS_AT_ONCE)
        return np.concatenate([reader.read("item", part).scores for part in parts], dtype=np.float64)

    return history.cache.per_review.get("review attention", rows, read)


def _group_softmax(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Compute a softmax within each group."""
    weight = (pl.col("score") - pl.col("score").max().over("group")).exp()
    table = pl.DataFrame({"score": scores, "group": groups}).with_columns(weight)
    return table.select(pl.col("score") / pl.col("score").sum().over("group")).to_series().to_numpy()
