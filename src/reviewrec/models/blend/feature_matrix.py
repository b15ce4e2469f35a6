"""This module computes the blend's feature matrix from the history summaries of some pairs."""

from __future__ import annotations

import numpy as np

from reviewrec.data.codes import lookup_rows
from reviewrec.features.linalg import row_dots
from reviewrec.models.blend.bias_statistics import BiasStatistics
from reviewrec.models.blend.features import HISTORY_FEATURES, MATCH_FEATURES, RECENCY_FEATURES, Match, Recency
from reviewrec.models.blend.history_summaries import (
    COUNT_SLOPE,
    DAY,
    DECAYED_COUNTS,
    DECAYED_RESIDUALS,
    MEAN_COUNT,
    MEAN_DAY,
    VECTORS,
)
from reviewrec.models.blend.history_sums import DECAY_DAYS
from reviewrec.models.blend.text_features import LSA_SIZE

_LONGEST_HORIZON = 1.25  # the training period and the longest lag, which is a quarter of it
_DECAY_DAYS = DECAY_DAYS.astype(np.float32)[:, None]


def feature_matrix(
    statistics: BiasStatistics, user: np.ndarray, item: np.ndarray, items: np.ndarray, today: np.ndarray
) -> np.ndarray:
    """Compute ``[B, FEATURES]`` from the pairs' two summaries, their items' codes and their days."""
    blocks, today = [], today.astype(np.float32)
    for summary in (user, item):
        recency = _recency(summary, today, statistics.period)
        recent = np.array([feature.compute(recency) for feature in RECENCY_FEATURES])
        blocks += [summary[:, : len(HISTORY_FEATURES)], recent.T]
    match = _match(statistics, user, item, items)
    blocks.append(np.array([feature.compute(match) for feature in MATCH_FEATURES]).T)
    return np.concatenate(blocks, axis=1)


def _recency(summary: np.ndarray, today: np.ndarray, period: np.ndarray) -> Recency:
    age = today - summary[:, MEAN_DAY]
    age[np.isnan(age)] = 0
    # All ages grow while a shop lives on, so they are scaled back to the stretch of time that training saw.
    span = period[1] - period[0] + 1
    age *= _LONGEST_HORIZON * span / np.maximum(today - period[0], _LONGEST_HORIZON * span)
    decay = np.exp(-np.abs(today - summary[:, DAY]) / _DECAY_DAYS)
    return Recency(age, span, summary[:, DECAYED_RESIDUALS].T * decay, summary[:, DECAYED_COUNTS].T * decay)


def _match(statistics: BiasStatistics, user: np.ndarray, item: np.ndarray, items: np.ndarray) -> Match:
    of_user, of_item = (
        {feature.name: summary[:, at] for at, feature in enumerate(HISTORY_FEATURES)}
        for summary in (user, item)
    )
    profile, item_lsa = user[:, VECTORS:-LSA_SIZE], item[:, VECTORS:]
    # An item with no review to read counts as unknown, even if training knew it later.
    known = np.where(of_item["log_count"] > 0, items, -1)
    return Match(
        of_user,
        of_item,
        content_affinity=row_dots(profile[:, :LSA_SIZE], item_lsa),
        user_factors=profile[:, LSA_SIZE:],
        item_factors=lookup_rows(statistics.item_vectors[:, LSA_SIZE:], known),
        user_lsa=user[:, -LSA_SIZE:],
        item_lsa=item_lsa,
        user_count_effect=_count_effect(user, of_item["log_count"], statistics.items),
        item_count_effect=_count_effect(item, of_user["log_count"], statistics.users),
    )


def _count_effect(summary: np.ndarray, other_log_count: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Evaluate one side's regression at the log count that the other side will have with this review."""
    # The fitted log counts are centred, and the last one is that of no reviews.
    log_count = np.log1p(np.exp(other_log_count)) + others[-1, 2]
    return summary[:, COUNT_SLOPE] * (log_count - summary[:, MEAN_COUNT])
