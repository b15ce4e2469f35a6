"""This module defines the ranker's features: each one's name, computation and prior weight.

A feature describes an item, a user or the pair. Saved weights follow the order of ``FEATURES``.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

T = TypeVar("T")

DECAY_DAYS = np.array([4.0, 16, 64, 256, 1024])
"""An interaction's weight falls to 1/e over these many days, in each of the decayed counts."""

RECENT, ALL, DISLIKED = range(3)
"""A user's items are averaged in these ways: the latest most, all alike, and the disliked ones, negated."""


@dataclass(frozen=True)
class Feature(Generic[T]):
    """A feature is one input of the scoring network. Its ``prior_weight`` stands where data is scarce."""

    name: str
    compute: Callable[[T], np.ndarray]
    prior_weight: float = 0.0


class ItemStatistics(NamedTuple):
    """These statistics describe each item on one day.

    Attributes:
        counts: Its count of interactions, and then that count under each of ``DECAY_DAYS``, ``[6, I]``.
        relative_counts: The same, smoothed and divided by those of the average item.
        age, idle: The days since its first and its last interaction.
        rating: Its shrunk mean rating, less the overall mean.
    """

    counts: np.ndarray
    relative_counts: np.ndarray
    age: np.ndarray
    idle: np.ndarray
    rating: np.ndarray


class UserStatistics(NamedTuple):
    """These statistics describe each user's history.

    Attributes:
        length: The number of its items.
        log_idle: The log of the days since its last interaction.
        log_age_when_chosen: The mean log age that its items had when the user chose them, centred.
        item_log_count, item_log_age, item_rating: The means of these features of its items today, centred.
    """

    length: np.ndarray
    log_idle: np.ndarray
    log_age_when_chosen: np.ndarray
    item_log_count: np.ndarray
    item_log_age: np.ndarray
    item_rating: np.ndarray


class PairStatistics(NamedTuple):
    """These statistics describe each user's candidates, ``[U, C]``.

    Attributes:
        similarities: In each vector space, the dot products with the user's three profiles, ``[U, C, 3]``.
        cooccurrence: The weighted sum of the candidate's co-occurrence with the user's items.
        log_age: The candidate's own feature of that name.
    """

    user: UserStatistics
    similarities: Mapping[str, np.ndarray]
    cooccurrence: np.ndarray
    log_age: np.ndarray


def _log_count(row: int) -> Callable[[ItemStatistics], np.ndarray]:
    return lambda item: np.log(item.relative_counts[row])


def _similarity(space: str, profile: int) -> Callable[[PairStatistics], np.ndarray]:
    return lambda pair: pair.similarities[space][..., profile]


def _new_since_last_visit(pair: PairStatistics) -> np.ndarray:
    return np.tanh(2 * (pair.user.log_idle[:, None] - pair.log_age)) * (pair.user.length > 0)[:, None]


ITEM_FEATURES: tuple[Feature[ItemStatistics], ...] = (
    Feature("log_count", _log_count(0), 0.3),
    Feature("log_count_4_days", _log_count(1)),
    Feature("log_count_16_days", _log_count(2), 0.3),
    Feature("log_count_64_days", _log_count(3), 0.3),
    Feature("log_count_256_days", _log_count(4), 0.2),
    Feature("log_count_1024_days", _log_count(5)),
    Feature("log_age", lambda item: np.log1p(item.age)),
    Feature("shrunk_mean", lambda item: item.rating, 0.3),
    Feature("log_idle", lambda item: np.log1p(item.idle)),
    Feature("newness", lambda item: np.exp(-item.age / 60)),
    Feature("log_share_256_days", lambda item: np.log((item.counts[4] + 0.1) / (item.counts[0] + 0.5))),
)

USER_FEATURES: tuple[Feature[UserStatistics], ...] = (
    Feature("user_log_count", lambda user: np.log1p(user.length)),
    Feature("user_log_idle", lambda user: user.log_idle),
    Feature("user_mean_log_age_when_chosen", lambda user: user.log_age_when_chosen),
    Feature("user_mean_log_count", lambda user: user.item_log_count),
    Feature("user_mean_log_age", lambda user: user.item_log_age),
    Feature("user_mean_item_rating", lambda user: user.item_rating),
)

PAIR_FEATURES: tuple[Feature[PairStatistics], ...] = (
    Feature("hybrid_recent", _similarity("hybrid", RECENT), 0.7),
    Feature("hybrid_all", _similarity("hybrid", ALL), 0.7),
    Feature("hybrid_disliked", _similarity("hybrid", DISLIKED), 1.0),
    Feature("collaborative_recent", _similarity("collaborative", RECENT)),
    Feature("collaborative_all", _similarity("collaborative", ALL)),
    Feature("collaborative_disliked", _similarity("collaborative", DISLIKED)),
    Feature("content_recent", _similarity("content", RECENT), 1.0),
    Feature("content_all", _similarity("content", ALL)),
    Feature("content_disliked", _similarity("content", DISLIKED)),
    Feature("log_cooccurrence", lambda pair: np.log1p(1000 * pair.cooccurrence), 0.05),
    Feature("new_since_last_visit", _new_since_last_visit),
)

FEATURES: tuple[Feature[Any], ...] = (*ITEM_FEATURES, *USER_FEATURES, *PAIR_FEATURES)
"""These are the network's inputs, in order."""

COLUMNS = {feature.name: column for column, feature in enumerate(FEATURES)}
