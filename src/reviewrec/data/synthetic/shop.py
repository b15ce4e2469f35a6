"""This module samples the latent factors of the synthetic users and items, which drift through time."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from reviewrec.data.synthetic.phrases import ASPECTS

OPENING_DATE = date(2020, 1, 1)
CHANGE_DATE = date(2022, 6, 1)
DAYS = (date(2024, 1, 1) - OPENING_DATE).days
CHANGE_DAY = (CHANGE_DATE - OPENING_DATE).days
CHANGED_ITEM = 0


@dataclass(frozen=True)
class Trait:
    """A trait has one value per user or item and aspect, which follows a slow sine about its centre.

    Attributes:
        centre: Shape (entities, aspects), and so is ``amplitude``.
        period: Days per cycle, shape (entities,), and so is ``phase``.
    """

    centre: np.ndarray
    amplitude: np.ndarray
    period: np.ndarray
    phase: np.ndarray

    def at(self, entities: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Return each entity's values on the matching day, shape (rows, aspects)."""
        wave = np.sin(2 * np.pi * (days / self.period[entities] + self.phase[entities]))
        return self.centre[entities] + wave[:, None] * self.amplitude[entities]


@dataclass(frozen=True)
class Shop:
    """A shop holds the latent factors of its users and items.

    Attributes:
        generosity: Stars that each user adds to every rating.
        interest: The logarithm of each user's tastes, up to a constant.
        quality: Stars that each aspect of an item adds for a user who cares about nothing else.
    """

    generosity: np.ndarray
    interest: Trait
    quality: Trait

    def tastes(self, users: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Return the share of each user's attention that each aspect has on the matching day."""
        return softmax(self.interest.at(users, days))


def make_shop(rng: np.random.Generator, users: int, items: int, drift: float) -> Shop:
    """Sample the latent factors of a shop. ``drift`` scales how far they move through time."""
    interest = _draw_trait(rng, users, drift, overall=0.0, per_aspect=1.5)
    quality = _draw_trait(rng, items, drift, overall=0.5, per_aspect=0.6)
    # Good and steady, so that the planted change is all that happens to it.
    quality.centre[CHANGED_ITEM] = 0.6
    quality.amplitude[CHANGED_ITEM] = 0.0
    return Shop(rng.normal(0, 0.4, users), interest, quality)


def softmax(scores: np.ndarray) -> np.ndarray:
    """Compute the softmax of each row."""
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def draw_aspects(rng: np.random.Generator, tastes: np.ndarray) -> np.ndarray:
    """Draw one aspect for each row of tastes, in proportion to them."""
    return (tastes[:, :-1].cumsum(axis=1) < rng.random((len(tastes), 1))).sum(axis=1)


def _draw_trait(
    rng: np.random.Generator, count: int, drift: float, overall: float, per_aspect: float
) -> Trait:
    def draw() -> np.ndarray:
        return rng.normal(0, overall, (count, 1)) + rng.normal(0, per_aspect, (count, len(ASPECTS)))

    # A sine's variance is a half, so at drift 1 a trait varies as much through time as between entities.
    return Trait(
        draw(), drift * np.sqrt(2) * draw(), rng.uniform(DAYS / 2, 2 * DAYS, count), rng.random(count)
    )
