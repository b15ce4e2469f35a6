"""This module computes the scoring network's inputs for each user's candidates."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reviewrec.data.reviews import Scale
from reviewrec.features.linalg import weighted_sums
from reviewrec.kernels.jit import kernel
from reviewrec.recommend.candidates import POOL_VECTORS, CandidatePool, Candidates, generate_candidates
from reviewrec.recommend.demand import Demand
from reviewrec.recommend.features import (
    COLUMNS,
    PAIR_FEATURES,
    RECENT,
    USER_FEATURES,
    PairStatistics,
    UserStatistics,
)
from reviewrec.recommend.interactions import LIKED, UserInteractions, liking
from reviewrec.recommend.item_index import HYBRID, SPACES, ItemIndex

_IDLE_DAYS_OF_NEW_USER = 1000


@dataclass(frozen=True, eq=False)
class CandidateFeatures:
    """This holds the items as they stand on one day. ``new_vectors`` are those of items not in the index."""

    index: ItemIndex
    new_vectors: np.ndarray
    demand: Demand
    scale: Scale

    def vectors(self, items: np.ndarray, space: slice = slice(None)) -> np.ndarray:
        """Look up some items' vectors, in one of the index's spaces or in all."""
        indexed = len(self.index.vectors)
        vectors = self.index.vectors[np.minimum(items, indexed - 1), space]
        if len(self.new_vectors):
            vectors[items >= indexed] = self.new_vectors[items[items >= indexed] - indexed, space]
        return vectors

    def pool_of(self, order: np.ndarray) -> CandidatePool:
        """Make the candidate pool of these items, which are given with the most popular first."""
        allowed = np.zeros(len(self.demand.popularity), dtype=bool)
        allowed[order] = True
        return CandidatePool(
            allowed,
            order,
            self.vectors(order[:POOL_VECTORS], HYBRID),
            self.demand.popularity[order[:POOL_VECTORS]],
        )

    @cached_property
    def pool(self) -> CandidatePool:
        """This pool holds every item that anybody has reviewed or ordered."""
        return self.pool_of(self.demand.order)

    def describe(
        self, histories: UserInteractions, pool: CandidatePool, least: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give each user's candidates ``[U, C]``, with -1 in empty places, and features ``[U, C, F]``."""
        found, user, profiles = self.generate(histories, pool, least)
        return found.items, self.features(found, user, profiles)

    def generate(
        self, histories: UserInteractions, pool: CandidatePool, least: int = 0
    ) -> tuple[Candidates, UserStatistics, np.ndarray]:
        """Give the users' candidates, with the statistics and the profiles that ``features`` needs."""
        ages = np.fmax(self.demand.today - histories.events.days, 0)
        weights = self._weights(histories, ages)
        user, profiles = self._users(histories, ages, weights)
        recent = weights[:, RECENT].copy(), profiles[:, RECENT, HYBRID]
        return generate_candidates(histories, *recent, pool, self.index, least), user, profiles

    def features(self, found: Candidates, user: UserStatistics, profiles: np.ndarray) -> np.ndarray:
        """Compute the features of some candidates of each user."""
        items, cooccurrence = found
        of_items = self.demand.features.take(items, axis=0)
        starts = np.array([*(space.start for space in SPACES.values()), profiles.shape[2]])
        dots = np.empty((len(SPACES), *items.shape, profiles.shape[1]), np.float32)
        _fill_dots(dots, self.index.vectors, self.new_vectors, items, np.ascontiguousarray(profiles), starts)
        similarities = dict(zip(SPACES, dots, strict=True))
        pair = PairStatistics(user, similarities, cooccurrence, of_items[..., COLUMNS["log_age"]])
        of_users = np.array([feature.compute(user) for feature in USER_FEATURES], np.float32).T
        of_pairs = np.array([feature.compute(pair) for feature in PAIR_FEATURES], np.float32)
        repeated = np.broadcast_to(of_users[:, None], (*items.shape, len(USER_FEATURES)))
        return np.concatenate([of_items, repeated, of_pairs.transpose(1, 2, 0)], axis=2)

    def _users(
        self, histories: UserInteractions, ages: np.ndarray, weights: np.ndarray
    ) -> tuple[UserStatistics, np.ndarray]:
        """Give the users' statistics, and their three weighted means of item vectors, ``[U, 3, D]``."""
        items, lengths = histories.events.items, histories.lengths
        known = self.demand.features[items]
        log_age = known[:, COLUMNS["log_age"]]
        # Typical values are taken off, so that a user with no history gets typical means.
        averaged = {
            "log_age_when_chosen": np.log1p((np.expm1(log_age) - ages).clip(min=0)).astype(np.float32) - 5,
            "item_log_count": known[:, COLUMNS["log_count"]],
            "item_log_age": log_age - 6,
            "item_rating": known[:, COLUMNS["shrunk_mean"]],
        }
        table = np.column_stack([self.vectors(items), *averaged.values()])
        means = weighted_sums(table, np.arange(len(table)), weights, histories.offsets)
        log_idle = np.full(len(lengths), np.log1p(_IDLE_DAYS_OF_NEW_USER))
        log_idle[lengths > 0] = np.log1p(ages[histories.offsets[:-1][lengths > 0]])
        named = dict(zip(averaged, means[:, RECENT, -len(averaged) :].T, strict=True))
        return UserStatistics(lengths, log_idle, **named), means[:, :, : -len(averaged)]

    def _weights(self, histories: UserInteractions, ages: np.ndarray) -> np.ndarray:
        """Weigh each interaction for the ``RECENT``, the ``ALL`` and the ``DISLIKED`` profile, ``[N, 3]``."""
        users = histories.events.users
        occasions = users * 2.0**24 + ages  # interactions of one day are equally recent
        recency = 3 / (3 + np.searchsorted(occasions, occasions) - histories.offsets[users])
        recent, even = recency / np.bincount(users, recency)[users], 1 / histories.lengths[users]
        dislike = np.fmin(liking(histories.events.ratings, self.scale) - LIKED, 0) / LIKED
        return np.column_stack([recent, even, recent * dislike]).astype(np.float32)


@kernel
def _fill_dots(
    dots: np.ndarray,
    vectors: np.ndarray,
    new_vectors: np.ndarray,
    items: np.ndarray,
    profiles: np.ndarray,
    starts: np.ndarray,
) -> None:
    """Multiply candidates by their user's three profiles in each space, with no copy of their vectors."""
    for user in range(len(items)):
        for place in range(items.shape[1]):
            item = items[user, place]
            vector = vectors[item] if item < len(vectors) else new_vectors[item - len(vectors)]
            for space in range(len(dots)):
                first = second = third = np.float32(0)
                # Unsigned columns spare the check for negative ones, which would keep the loop scalar.
                for column in range(np.uint64(starts[space]), np.uint64(starts[space + 1])):
                    first += vector[column] * profiles[user, 0, column]
                    second += vector[column] * profiles[user, 1, column]
                    third += vector[column] * profiles[user, 2, column]
                found = dots[space, user, place]
                found[0], found[1], found[2] = first, second, third
