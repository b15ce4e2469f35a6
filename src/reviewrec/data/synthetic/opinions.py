"""This module samples each review's rating, aspect sentiments and helpful votes."""

from typing import NamedTuple

import numpy as np

from reviewrec.data.reviews import Scale
from reviewrec.data.synthetic.arrivals import Arrivals
from reviewrec.data.synthetic.phrases import ASPECTS
from reviewrec.data.synthetic.shop import CHANGE_DAY, CHANGED_ITEM, DAYS, Shop

SCALE = Scale(1.0, 5.0)
TYPICAL_STARS = 4.5  # so high that about half of the ratings are the top mark
SENTIMENT_BOUNDS = (-1.6, -0.9, -0.4, 0.6)  # words still tell good from superb where stars cannot
USEFUL_SHARE = 0.25
COMPLAINT_SHARE = 0.45
FAULT_STARS = 2.2  # what the new complaint costs
FAULTY_ASPECT = list(ASPECTS).index("build")


class Opinions(NamedTuple):
    """These arrays hold the latent state and the rating of each review.

    Attributes:
        tastes: The user's tastes that day, shape (reviews, aspects).
        quality: The item's quality that day, of the same shape.
        sentiments: The user's sentiment on each aspect, from 0 (worst) to 4, of the same shape.
        expected: The rating before noise, rounding and clipping.
    """

    tastes: np.ndarray
    quality: np.ndarray
    sentiments: np.ndarray
    expected: np.ndarray
    stars: np.ndarray
    useful: np.ndarray
    old_complaint: np.ndarray
    new_complaint: np.ndarray


def draw_opinions(rng: np.random.Generator, shop: Shop, arrivals: Arrivals) -> Opinions:
    """Sample each review's rating and aspect sentiments from the user's tastes and the item's quality."""
    users, items, days = arrivals
    count = len(users)
    complains = (items == CHANGED_ITEM) & (rng.random(count) < COMPLAINT_SHARE)
    new_complaint = complains & (days >= CHANGE_DAY)
    tastes = shop.tastes(users, days)
    quality = shop.quality.at(items, days)
    generosity = shop.generosity[users]

    expected = TYPICAL_STARS + generosity + (tastes * quality).sum(axis=1) - FAULT_STARS * new_complaint
    # Luck with this one purchase, now and then very bad, shows in both words and stars.
    shared_noise = 0.55 - rng.exponential(0.55, count)
    stars = np.clip(np.round(expected + shared_noise + rng.normal(0, 0.4, count)), *SCALE)
    impressions = quality + (shared_noise + generosity / 2)[:, None] + rng.normal(0, 0.25, quality.shape)
    impressions[new_complaint, FAULTY_ASPECT] -= FAULT_STARS
    return Opinions(
        tastes=tastes,
        quality=quality,
        sentiments=np.digitize(impressions, SENTIMENT_BOUNDS),
        expected=expected,
        stars=stars,
        useful=rng.random(count) < USEFUL_SHARE,
        old_complaint=complains & ~new_complaint,
        new_complaint=new_complaint,
    )


def draw_votes(rng: np.random.Generator, useful: np.ndarray, days: np.ndarray) -> dict[str, np.ndarray]:
    """Sample the columns ``helpful`` and ``votes``. Votes grow with age, and faster on a useful review."""
    years = (DAYS - days) / 365
    votes = rng.poisson(years * np.where(useful, 1.5, 0.6) * rng.lognormal(0, 0.6, len(days)))
    return {"helpful": rng.binomial(votes, np.where(useful, 0.85, 0.4)), "votes": votes}
