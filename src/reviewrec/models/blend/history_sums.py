"""This module sums the reviews that a prediction may read of a user or an item, as sufficient statistics."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reviewrec.data.history import Windows
from reviewrec.data.reviews import SIDES, Reviews, Side
from reviewrec.data.window_sums import window_sums
from reviewrec.models.blend.bias_statistics import BiasStatistics, Signal

DECAY_DAYS = np.array([0.5, 7.0, 60.0, 500.0])
"""A review's weight falls to 1/e over these many days, in each of the exponentially decayed sums."""

PROFILE_PRIOR_COUNT = 50.0
"""A user's profile vector is shrunk to half at this number of reviews."""

_TEXT_SHARE = 0.4


class HistorySums(NamedTuple):
    """These sums over each window, ``[B]``, are all that the history features need.

    Attributes:
        signals: The sum of each signal's residuals, ``[signals, B]``.
        reviews, ratings, texts, dated: How many reviews there are, and how many have each of those.
        squares: The sum of the squared rating residuals.
        other_biases, other_log_counts: The sums of these statistics of each review's other side.
        x, xx, xy: The sums for a regression of the rating residual y on the other side's bias x.
        c, cc, cy: The weighted sums for a regression of the combined residual on the other side's log count.
        combined, weights: The sums of the two arrays of ``CombinedResiduals``.
        days: The sum of the dated reviews' days.
    """

    signals: np.ndarray
    reviews: np.ndarray
    rating_shrinkage: float
    text_shrinkage: float
    ratings: np.ndarray
    texts: np.ndarray
    squares: np.ndarray
    other_biases: np.ndarray
    other_log_counts: np.ndarray
    x: np.ndarray
    xx: np.ndarray
    xy: np.ndarray
    c: np.ndarray
    cc: np.ndarray
    cy: np.ndarray
    combined: np.ndarray
    weights: np.ndarray
    dated: np.ndarray
    days: np.ndarray


class CombinedResiduals(NamedTuple):
    """Each review gets a weighted sum of its rating's and its text's residual, and the weight that it has."""

    values: np.ndarray
    weights: np.ndarray


def sum_histories(
    statistics: BiasStatistics, side: Side, reviews: Reviews, text_features: np.ndarray, windows: Windows
) -> tuple[HistorySums, CombinedResiduals]:
    """Sum each window. The text features, and the residuals that are returned, follow ``windows.rows``."""
    rows = windows.rows
    residuals = statistics.residuals(side, reviews, rows, text_features)
    other_bias, _, other_log_count = statistics.other_side(side, reviews, rows).T
    present = ~np.isnan(residuals[:, :2])
    residuals[np.isnan(residuals)] = 0
    rating, rated = residuals[:, Signal.RATING], present[:, Signal.RATING]
    shares = np.array([1 - _TEXT_SHARE, _TEXT_SHARE], np.float32)
    combined = CombinedResiduals((residuals[:, :2] * shares).sum(axis=1), (present * shares).sum(axis=1))
    terms = {
        "ratings": rated,
        "texts": present[:, Signal.TEXT_RATING],
        "squares": rating**2,
        "other_biases": other_bias,
        "other_log_counts": other_log_count,
        "x": other_bias * rated,
        "xx": other_bias**2 * rated,
        "xy": other_bias * rating,
        "c": other_log_count * combined.weights,
        "cc": other_log_count**2 * combined.weights,
        "cy": other_log_count * combined.values,
        "combined": combined.values,
        "weights": combined.weights,
        "dated": reviews.dated[rows],
        "days": reviews.clock.days[rows] * reviews.dated[rows],
    }
    sums = window_sums(np.array([*residuals.T, *terms.values()], np.float64).T, windows).T
    named = dict(zip(terms, sums[len(Signal) :], strict=True))
    for_rating, for_text = statistics.shrinkage[SIDES.index(side)]
    return HistorySums(sums[: len(Signal)], windows.counts, for_rating, for_text, **named), combined
