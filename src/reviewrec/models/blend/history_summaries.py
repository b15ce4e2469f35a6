"""This module summarises what a prediction may read of a user or an item as one row, which can be cached."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from reviewrec.data.codes import lookup_rows
from reviewrec.data.history import History, Windows
from reviewrec.data.ragged import owners_of
from reviewrec.data.reviews import Reviews, Side
from reviewrec.data.window_sums import decayed_sums, window_sums
from reviewrec.features.bursts import without_redundant
from reviewrec.features.linalg import unit
from reviewrec.models.blend.bias_statistics import BiasStatistics
from reviewrec.models.blend.features import HISTORY_FEATURES
from reviewrec.models.blend.history_sums import DECAY_DAYS, PROFILE_PRIOR_COUNT, HistorySums, sum_histories
from reviewrec.models.blend.text_features import LSA, LSA_SIZE

# The history features are followed by these columns. DAY is the day of the decayed sums.
COUNT_SLOPE, MEAN_COUNT, DAY, MEAN_DAY = range(len(HISTORY_FEATURES), len(HISTORY_FEATURES) + 4)
DECAYED_RESIDUALS = slice(MEAN_DAY + 1, MEAN_DAY + 1 + len(DECAY_DAYS))
DECAYED_COUNTS = slice(DECAYED_RESIDUALS.stop, DECAYED_RESIDUALS.stop + len(DECAY_DAYS))
VECTORS = DECAYED_COUNTS.stop

_ROWS_AT_ONCE = 16_384
_SLOPE_PENALTY = 30.0


def summarize(
    statistics: BiasStatistics,
    side: Side,
    history: History,
    text_features_of: Callable[[np.ndarray], np.ndarray],
    windows: Windows,
    today: np.ndarray | None = None,
) -> np.ndarray:
    """Give a row for each window, as of its ``today`` on the clock, or else of its entity's last review."""
    reviews, order, parts = history.reviews, [], []
    for members, some in without_redundant(history, side, windows).parts(_ROWS_AT_ONCE):
        days = _last_days(reviews, some) if today is None else today[members]
        parts.append(_summarize(statistics, side, reviews, text_features_of(some.rows), some, days))
        order.append(members)
    return np.concatenate(parts)[np.argsort(np.concatenate(order))]


def _last_days(reviews: Reviews, windows: Windows) -> np.ndarray:
    last, days = np.zeros(len(windows.offsets) - 1, np.int64), reviews.clock.days[windows.rows]
    np.maximum.at(last, owners_of(windows.offsets), days)
    return last[windows.entity]


def _summarize(
    statistics: BiasStatistics,
    side: Side,
    reviews: Reviews,
    text_features: np.ndarray,
    windows: Windows,
    today: np.ndarray,
) -> np.ndarray:
    sums, combined = sum_histories(statistics, side, reviews, text_features, windows)
    rows, count = windows.rows, sums.reviews
    mean = sums.combined / (sums.weights + sums.rating_shrinkage)
    mean_day = np.where(sums.dated > 0, sums.days / sums.dated.clip(min=1), np.nan)
    dated = np.column_stack(combined) * reviews.dated[rows, None]
    decayed = decayed_sums(dated, reviews.clock.days[rows], windows, today, DECAY_DAYS)

    if side == "user":
        items = lookup_rows(statistics.item_vectors, reviews.ids["item"].codes[rows])
        signed, plain = (window_sums(items * factor[:, None], windows) for factor in combined)
        profile = (signed - mean[:, None].astype(np.float32) * plain) / (count + PROFILE_PRIOR_COUNT)[:, None]
        vectors = [profile, plain[:, :LSA_SIZE] / (count + 2)[:, None]]
    else:
        vectors = [unit(window_sums(text_features[:, LSA].astype(np.float32), windows))]
    features = (feature.compute(sums) for feature in HISTORY_FEATURES)
    columns = np.array([*features, *_count_regression(sums), today, mean_day]).T
    blocks = [columns, decayed[:, 0] - mean[:, None] * decayed[:, 1], decayed[:, 1]]
    return np.concatenate(blocks + vectors, axis=1, dtype=np.float32)


def _count_regression(sums: HistorySums) -> tuple[np.ndarray, np.ndarray]:
    """Give the ridge slope of the residuals on the other side's log count, and the mean of that count."""
    mean = sums.c / sums.weights.clip(min=1e-6)
    return (sums.cy - mean * sums.combined) / (sums.cc - mean * sums.c + _SLOPE_PENALTY), mean
