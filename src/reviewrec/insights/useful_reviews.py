"""This module ranks an item's reviews by usefulness."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import polars as pl

from reviewrec.checks import check_number
from reviewrec.data.history import History
from reviewrec.data.ragged import owners_of, places_in_groups
from reviewrec.data.reviews import HAS_TEXT
from reviewrec.errors import SettingsError
from reviewrec.features.bursts import in_burst
from reviewrec.features.opinions.boilerplate import discloses_gift
from reviewrec.features.opinions.lookup import topic_number
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.features.opinions.table import Opinions
from reviewrec.insights.helpfulness import HelpfulnessModel
from reviewrec.insights.item_lookup import as_given, known_items
from reviewrec.io.reading.sources import as_series
from reviewrec.models.attention import AttentionReader
from reviewrec.text.masking import masked_reviews

Ranking = Literal["merit", "expected", "attention"]

_REVIEWS_AT_ONCE = 50_000


class Narrowing(NamedTuple):
    """These are the arguments of ``Model.useful`` that choose among the reviews."""

    stars: Any = None
    topic: str | None = None
    pair: bool = False


def useful(
    history: History,
    items: Any,
    k: int,
    by: Ranking,
    ranker: Callable[[], HelpfulnessModel],
    reader: Callable[[], AttentionReader | None],
    narrowing: Narrowing,
    opinion_reader: Callable[[], OpinionReader],
) -> pl.DataFrame:
    """List the top ``k`` reviews of each item: see ``Model.useful``.

    Each of the models is asked for only if it is needed.
    """
    items = None if items is None else as_series(items)  # an iterator can be read only once
    check_number("k", k, 1)
    if by not in get_args(Ranking):
        raise SettingsError(f"Reviews cannot be ranked by {by!r}. Choose {', '.join(get_args(Ranking))}.")
    reviews = history.reviews
    windows = history.full_windows("item", known_items(reviews, items))
    rows, place = windows.rows, owners_of(windows.offsets)
    shown = reviews.frame[rows].select(HAS_TEXT).to_series().to_numpy() & ~in_burst(history, rows)
    rows, place = rows[shown], place[shown]
    if by == "attention":
        scores = _group_softmax(attention_scores(history, reader(), rows), place)
    else:
        scores = getattr(history.cache.get(model := ranker(), lambda: model.predict(reviews)), by)[rows]

    kept = _narrowed(history, rows, narrowing, opinion_reader)
    rows, place, scores = rows[kept], place[kept], scores[kept]

    is_critical = reviews.ratings[rows] <= sum(reviews.scale) / 2
    groups, most = (2 * place + is_critical, 1) if narrowing.pair else (place, k)
    order = np.lexsort((-reviews.days[rows], -scores, groups))
    best = order[places_in_groups(groups[order]) < most]
    table = (
        as_given(masked_reviews(reviews.frame[rows[best]]), items)
        .with_columns(rank=1 + places_in_groups(place[best]), score=scores[best])
        .select("item", "rank", "user", "score", "text", "title", "rating", "time", "helpful")
    )
    if not narrowing.pair:
        return table
    return table.with_columns(
        side=pl.Series(["favourable", "critical"]).gather(is_critical[best].astype(int))
    )


def _narrowed(
    history: History, rows: np.ndarray, narrowing: Narrowing, opinion_reader: Callable[[], OpinionReader]
) -> np.ndarray:
    """Flag the rows with the stars and the topic asked for. A pair has no gifted or unrated review."""
    reviews, kept = history.reviews, np.ones(len(rows), dtype=bool)
    if narrowing.stars is not None:
        stars = as_series(narrowing.stars).to_list()
        for each in stars:
            check_number("stars", each, *reviews.scale, whole=False)
        kept &= np.isin(reviews.ratings[rows], stars)
    if narrowing.pair:
        gifted = reviews.frame["gifted"].gather(rows).fill_null(False).to_numpy()
        kept &= ~np.isnan(reviews.ratings[rows]) & ~gifted & ~discloses_gift(reviews.documents(rows))
    if narrowing.topic is not None:
        topic = topic_number(reader := opinion_reader(), narrowing.topic)
        mentions = Opinions.of_rows(reader, history, rows).mentions()
        kept &= np.isin(np.arange(len(rows)), mentions.review[mentions.topic == topic])
    return kept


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
