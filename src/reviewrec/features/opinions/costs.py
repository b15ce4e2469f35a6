"""This module estimates what each complaint costs in stars, by a hierarchical Bayesian regression.

    rating = item's intercept - Σ cost[topic] · complains[topic] + noise
    cost ~ Normal(shop's cost, spread²)

So a cost allows for the other complaints in the same reviews, and a small item's is near the shop's.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reviewrec.data.ragged import offsets_of, runs
from reviewrec.kernels.allocation import empty, full, zeros
from reviewrec.kernels.jit import kernel

CLEAR = 0.35
"""A review praises or complains about a topic if its mean sentiment on it is at least this far from 0."""

_CELLS_AT_ONCE = 2**22
_VAGUE_COST, _VAGUE_SPREAD = 0.4, 0.8  # in standard deviations of the ratings
_LEAST_SPREAD, _ROUNDS = 0.15, 10


class Mentions(NamedTuple):
    """Each entry is a review that speaks of a topic, with its mean sentiment on it. Reviews are in order."""

    review: np.ndarray
    topic: np.ndarray
    sentiment: np.ndarray

    @classmethod
    def of(cls, opinions: np.ndarray, reviews: np.ndarray, topics: int) -> Mentions:
        """Pool the opinions, which are each in one of ``reviews``, in rising order."""
        return cls.with_places(opinions, reviews, topics)[0]

    @classmethod
    def with_places(
        cls, opinions: np.ndarray, reviews: np.ndarray, topics: int
    ) -> tuple[Mentions, np.ndarray]:
        """Do as ``of`` does, and give the entry that each opinion went into, or -1."""
        *columns, places = _pool(
            reviews, opinions["topic"].astype(np.int64), opinions["sentiment"].copy(), topics
        )
        return cls(*columns), places

    @property
    def complaints(self) -> Mentions:
        """Keep the entries that are clearly negative."""
        negative = np.flatnonzero(self.sentiment <= -CLEAR)
        return Mentions(*(column[negative] for column in self))


class RatedGroups(NamedTuple):
    """These are reviews and their complaints, in order of group and then of item."""

    groups: np.ndarray
    items: np.ndarray
    ratings: np.ndarray
    complaints: Mentions


class CostPrior(NamedTuple):
    """This is the shop's cost of each complaint, how far an item's may be from it, and the ratings' noise."""

    costs: np.ndarray
    spreads: np.ndarray
    noise: np.ndarray

    @classmethod
    def learn(cls, items: np.ndarray, ratings: np.ndarray, complaints: Mentions, topics: int) -> CostPrior:
        """Fit the shop as one group, and then the spread between items by expectation maximisation."""
        rated = ratings[np.isfinite(ratings)]
        deviation = max(rated.std(), 0.1) if len(rated) else 1.0
        each = np.full(topics, deviation)
        vague = cls(_VAGUE_COST * each, _VAGUE_SPREAD * each, np.array([deviation]))
        shop = RatedGroups(np.zeros_like(items), items, ratings, complaints)
        (costs,), _ = vague.posterior(shop)
        # Ratings vary most among those who complain, and it is they who inform a cost.
        residuals = ratings + np.bincount(complaints.review, costs[complaints.topic], len(ratings))
        known = np.isfinite(residuals)
        sizes = np.bincount(items, known)
        means = np.bincount(items, np.nan_to_num(residuals)) / sizes.clip(min=1)
        errors = (residuals - means[items]) * np.sqrt(sizes / (sizes - 1).clip(min=1))[items]
        errors = errors[complaints.review][(known & (sizes[items] > 1))[complaints.review]]
        noise = np.sqrt(np.array([(errors @ errors + 5 * deviation**2) / (len(errors) + 5)]))
        (costs,), (uncertainty,) = vague._replace(noise=noise).posterior(shop)

        spread = deviation * _VAGUE_SPREAD / 2
        by_item = RatedGroups(np.unique(items, return_inverse=True)[1], items, ratings, complaints)
        for _ in range(_ROUNDS if len(complaints.review) else 0):
            own, variances = cls(costs, np.full(topics, spread), noise).posterior(by_item)
            informed = (1 - variances / spread**2).clip(min=0).sum()  # MacKay's effective count
            spread = np.sqrt((((own - costs) ** 2).sum() + 3 * spread**2) / (informed + 3))
        return cls(costs, np.sqrt(max(spread, _LEAST_SPREAD * deviation) ** 2 + uncertainty), noise)

    def posterior(self, reviews: RatedGroups) -> tuple[np.ndarray, np.ndarray]:
        """Give the mean and the variance of each cost in each group, both ``[groups, topics]``."""
        groups, items, ratings, complaints = reviews
        sizes, topics = np.bincount(groups, minlength=1), len(self.costs)
        means, variances = np.tile(self.costs, (len(sizes), 1)), np.tile(self.spreads**2, (len(sizes), 1))
        bounds, owned = offsets_of(sizes), offsets_of(np.bincount(complaints.review, minlength=len(groups)))
        complaining = np.flatnonzero(np.diff(owned[bounds]))
        for run in runs(np.full(len(complaining), topics**2), _CELLS_AT_ONCE):
            some = complaining[run]
            gram, moments = _moments(
                bounds[some], bounds[some + 1], items, ratings, owned, complaints.topic, topics
            )
            covariance = np.linalg.inv(gram / self.noise**2 + np.diag(self.spreads**-2))
            evidence = self.costs / self.spreads**2 - moments / self.noise**2
            means[some], variances[some] = (
                np.einsum("gij,gj->gi", covariance, evidence),
                np.einsum("gii->gi", covariance),
            )
        return means, variances


@kernel
def _pool(
    reviews: np.ndarray, topics: np.ndarray, sentiments: np.ndarray, size: int
) -> tuple[np.ndarray, ...]:
    """Average each review's sentiments on each topic, weighted so that a plain remark dilutes little."""
    review, topic = empty(reviews.shape, reviews.dtype), empty(topics.shape, topics.dtype)
    entries = full(len(reviews), -1, np.int64)
    sums, weights = zeros(len(reviews), np.float64), zeros(len(reviews), np.float64)
    places, count = full(size, -1, np.int64), 0
    for at in range(len(reviews)):
        if topics[at] >= 0:
            place = places[topics[at]]
            if place < 0 or review[place] != reviews[at]:
                place = places[topics[at]] = count
                review[place], topic[place] = reviews[at], topics[at]
                count += 1
            weight, entries[at] = abs(sentiments[at]) + 0.01, place
            sums[place] += weight * sentiments[at]
            weights[place] += weight
    for place in range(count):
        sums[place] /= weights[place]
    return review[:count], topic[:count], sums[:count], entries


@kernel
def _moments(
    starts: np.ndarray,
    ends: np.ndarray,
    items: np.ndarray,
    ratings: np.ndarray,
    owned: np.ndarray,
    topics: np.ndarray,
    size: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Give XᵀX and Xᵀy for each group, where complaints X and ratings y are centred within each item."""
    gram, moments = zeros((len(starts), size, size), np.float64), zeros((len(starts), size), np.float64)
    counts = zeros(size, np.float64)
    for group in range(len(starts)):
        rated, total = 0, 0.0
        for review in range(starts[group], ends[group]):
            if not np.isnan(ratings[review]):
                rated, total = rated + 1, total + ratings[review]
                own = topics[owned[review] : owned[review + 1]]
                for topic in own:
                    counts[topic] += 1
                    moments[group, topic] += ratings[review]
                    for other in own:
                        gram[group, topic, other] += 1
            if review + 1 == ends[group] or items[review + 1] != items[review]:
                for topic in range(size):
                    if counts[topic]:
                        moments[group, topic] -= counts[topic] * total / rated
                        for other in range(size):
                            gram[group, topic, other] -= counts[topic] * counts[other] / rated
                rated, total, counts[:] = 0, 0.0, 0
    return gram, moments
