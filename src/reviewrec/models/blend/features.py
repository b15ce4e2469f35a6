"""This table defines the blend's features: each one's name, computation, prior and constraint.

It has three sections, by what a computation reads. The first two are used once for the user and once for the
item. Saved weights follow the order of ``FEATURES``, and a saved model reads as many as it was trained with.
So a new feature must go at the very end.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from reviewrec.data.reviews import SIDES
from reviewrec.features.linalg import row_dots
from reviewrec.models.blend.bias_statistics import Signal
from reviewrec.models.blend.history_sums import DECAY_DAYS, PROFILE_PRIOR_COUNT, HistorySums

T = TypeVar("T")

# These prior precisions suit a weight that may well be large, may be moderate, or is probably near zero.
_WEAK, _MODERATE, _STRONG = 2000.0, 5000.0, 15_000.0


@dataclass(frozen=True)
class Feature(Generic[T]):
    """A feature is one input of the blend's regression, with the prior on its weight.

    Attributes:
        compute: Gives the feature's value for each pair, ``[B]``.
        prior_precision: The number of ratings at which the data and the prior count equally.
        prior_mean: The weight that is expected before any data is seen.
        monotone: Whether the linear weight is constrained to be non-negative.
        in_distribution: Whether the rating distribution reads the feature too.
    """

    name: str
    compute: Callable[[T], np.ndarray]
    prior_precision: float = _STRONG
    prior_mean: float = 0.0
    monotone: bool = False
    in_distribution: bool = False


class Recency(NamedTuple):
    """These sums describe one side's history as seen from the day of each pair.

    Attributes:
        age: The days since the mean day of its reviews, ``[B]``.
        period: The length of the training period in days, which caps the age.
        residuals, counts: The exponentially decayed sums for each of ``DECAY_DAYS``, ``[decays, B]``.
    """

    age: np.ndarray
    period: float
    residuals: np.ndarray
    counts: np.ndarray


class Match(NamedTuple):
    """These values describe both sides of each pair, for the features that compare them.

    Attributes:
        user, item: Each side's ``HISTORY_FEATURES``, by name.
        content_affinity: The dot product of the user's residual-weighted LSA profile and the item's vector.
        user_factors, item_factors: The same two in the collaborative item factors.
        user_lsa, item_lsa: The mean LSA vector of the user's items, liked or not, and the item's own.
        user_count_effect: How much better than usual the user rates items with this item's number of reviews.
        item_count_effect: How much better than usual the item is rated by people with this user's number of
            reviews. One-time reviewers are often an item's fans or its victims, and regulars are neither.
    """

    user: Mapping[str, np.ndarray]
    item: Mapping[str, np.ndarray]
    content_affinity: np.ndarray
    user_factors: np.ndarray
    item_factors: np.ndarray
    user_lsa: np.ndarray
    item_lsa: np.ndarray
    user_count_effect: np.ndarray
    item_count_effect: np.ndarray


def _rating_mean(signal: Signal, strength: float = 1) -> Callable[[HistorySums], np.ndarray]:
    """Make the shrunk mean of a signal that each rated review has, at a multiple of the usual shrinkage."""
    return lambda s: s.signals[signal] / (s.ratings + strength * s.rating_shrinkage)


def _text_mean(strength: float) -> Callable[[HistorySums], np.ndarray]:
    return lambda s: s.signals[Signal.TEXT_RATING] / (s.texts + strength * s.text_shrinkage)


def _variance(s: HistorySums) -> np.ndarray:
    """Compute the residuals' variance, shrunk towards a typical 0.7, less that."""
    return (s.squares - s.signals[Signal.RATING] ** 2 / (s.ratings + 1) - 0.7 * s.ratings) / (s.ratings + 4)


def _slope(s: HistorySums) -> np.ndarray:
    """Compute the ridge slope of the residuals on the other side's biases."""
    return (s.xy - _rating_mean(Signal.RATING)(s) * s.x) / (s.xx + 3)


def _log_age(r: Recency) -> np.ndarray:
    return np.copysign(np.log1p(np.minimum(np.abs(r.age), r.period) / 30), r.age)


def _recent_mean(decay: int, prior_count: float) -> Callable[[Recency], np.ndarray]:
    return lambda r: r.residuals[decay] / (r.counts[decay] + prior_count)


def _recent_log_count(decay: int) -> Callable[[Recency], np.ndarray]:
    return lambda r: np.log1p(r.counts[decay])


def _less_shrunk_affinity(m: Match) -> np.ndarray:
    count = np.expm1(m.user["log_count"])
    return m.content_affinity * (count + PROFILE_PRIOR_COUNT) / (count + 10)


HISTORY_FEATURES: tuple[Feature[HistorySums], ...] = (
    Feature("shrunk_mean", _rating_mean(Signal.RATING), _WEAK, prior_mean=0.4, in_distribution=True),
    Feature("less_shrunk_mean", _rating_mean(Signal.RATING, 0.25), _WEAK),
    Feature("more_shrunk_mean", _rating_mean(Signal.RATING, 4), _WEAK),
    Feature("text_mean", _text_mean(1), _WEAK, prior_mean=0.3, monotone=True, in_distribution=True),
    Feature("more_shrunk_text_mean", _text_mean(4), _WEAK, monotone=True),
    Feature("log_length", lambda s: s.signals[Signal.LOG_LENGTH] / (s.texts + 4), in_distribution=True),
    Feature("top_share", _rating_mean(Signal.TOP), _WEAK, in_distribution=True),
    Feature("low_share", _rating_mean(Signal.LOW), _WEAK, in_distribution=True),
    Feature("bottom_share", _rating_mean(Signal.BOTTOM), in_distribution=True),
    Feature("absolute_deviation", _rating_mean(Signal.ABSOLUTE_DEVIATION), in_distribution=True),
    Feature("log_count", lambda s: np.log1p(s.reviews), in_distribution=True),
    Feature("variance", _variance, in_distribution=True),
    Feature("slope", _slope, _MODERATE),
    Feature("other_side_bias", lambda s: s.other_biases / (s.reviews + 4)),
    Feature("other_side_log_count", lambda s: s.other_log_counts / (s.reviews + 2)),
)
"""These depend on a history alone, so they are cached with it."""

_DECAYS = [(at, f"{days:g}_days") for at, days in enumerate(DECAY_DAYS)]
RECENCY_FEATURES: tuple[Feature[Recency], ...] = (
    Feature("log_age", _log_age, in_distribution=True),
    *(Feature(f"mean_{days}", _recent_mean(at, 3)) for at, days in _DECAYS),
    *(Feature(f"more_shrunk_mean_{days}", _recent_mean(at, 24)) for at, days in _DECAYS),
    *(Feature(f"log_count_{days}", _recent_log_count(at), in_distribution=True) for at, days in _DECAYS),
)

MATCH_FEATURES: tuple[Feature[Match], ...] = (
    Feature("content_affinity", lambda m: m.content_affinity, _MODERATE),
    Feature("less_shrunk_content_affinity", _less_shrunk_affinity, _MODERATE),
    Feature("collaborative_affinity", lambda m: row_dots(m.user_factors, m.item_factors)),
    Feature("content_similarity", lambda m: row_dots(m.user_lsa, m.item_lsa)),
    Feature("user_slope_by_item_mean", lambda m: m.user["slope"] * m.item["shrunk_mean"], _MODERATE),
    Feature("item_slope_by_user_mean", lambda m: m.item["slope"] * m.user["shrunk_mean"], _MODERATE),
    Feature("user_count_effect", lambda m: m.user_count_effect, _MODERATE),
    Feature("item_count_effect", lambda m: m.item_count_effect, _MODERATE),
    Feature("user_count_by_item_mean", lambda m: m.user["log_count"] * m.item["shrunk_mean"]),
    Feature("user_count_by_item_count", lambda m: (m.user["log_count"] - 1) * (m.item["log_count"] - 2)),
)

_SIDE_FEATURES: tuple[Feature[Any], ...] = (*HISTORY_FEATURES, *RECENCY_FEATURES)
FEATURES: tuple[Feature[Any], ...] = (
    *(replace(each, name=f"{side}_{each.name}") for side in SIDES for each in _SIDE_FEATURES),
    *MATCH_FEATURES,
)
"""These are the columns of the feature matrix, in order."""

COLUMNS = {feature.name: column for column, feature in enumerate(FEATURES)}
