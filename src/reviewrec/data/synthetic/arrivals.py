"""This module samples who reviews what, and when."""

from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.synthetic.shop import CHANGED_ITEM, DAYS, Shop, draw_aspects
from reviewrec.data.synthetic.size import Size

NOVELTY_DAYS = 700  # an item's appeal falls by a factor of e in this time
PROMOTED_SHARE = 0.15
# A user who picked an item twice picks again, caring less for its appeal each time.
REPICK_SHARPNESS = (1.0, 1.0, 0.5, 0.5, *[0.0] * 8)


class Arrivals(NamedTuple):
    """Arrivals give each review's user, item and day, in time order.

    Days count from the shop's opening, with fractions.
    """

    users: np.ndarray
    items: np.ndarray
    days: np.ndarray

    def part(self, rows: slice) -> "Arrivals":
        """Select a slice of the reviews."""
        return Arrivals(self.users[rows], self.items[rows], self.days[rows])


def draw_arrivals(rng: np.random.Generator, shop: Shop, size: Size) -> Arrivals:
    """Sample each review's user, item and day. Every user and every item gets at least one review."""
    users = np.repeat(np.arange(size.users), _reviews_per_user(rng, size))
    days = _draw_days(rng, users)
    order = np.argsort(days, kind="stable")
    users, days = users[order], days[order]

    items = np.full(size.reviews, CHANGED_ITEM)
    others = np.ones(size.reviews, dtype=bool)
    others[_changed_item_rows(rng, users, size.changed_item_reviews)] = False
    items[others] = _pick_items(rng, shop, users[others], days[others])
    return Arrivals(users, items, days)


def _reviews_per_user(rng: np.random.Generator, size: Size) -> np.ndarray:
    counts = np.ones(size.users, dtype=np.int64)
    drawn = slice(None)
    if size.top_user_reviews is not None:
        counts[0], drawn = size.top_user_reviews, slice(1, None)
    spare = size.reviews - counts.sum()
    activity = rng.lognormal(0, 1.7, len(counts[drawn]))
    # Nobody should run out of items to review.
    activity = np.minimum(activity, activity.sum() * size.items / (5 * max(spare, 1)))
    counts[drawn] += rng.multinomial(spare, activity / activity.sum())
    return counts


def _draw_days(rng: np.random.Generator, users: np.ndarray) -> np.ndarray:
    """Users, given in order, write in bursts of a few days. The shop grows, and has busy weeks."""
    weeks = np.arange(DAYS) // 7
    intensity = np.linspace(1, 2, DAYS) * rng.lognormal(0, 0.3, weeks[-1] + 1)[weeks]
    starts_burst = (np.diff(users, prepend=-1) != 0) | (rng.random(len(users)) < 0.6)
    starts = rng.choice(DAYS, size=starts_burst.sum(), p=intensity / intensity.sum())
    return (starts[starts_burst.cumsum() - 1] + rng.exponential(3, len(users))) % DAYS


def _changed_item_rows(rng: np.random.Generator, users: np.ndarray, count: int) -> np.ndarray:
    """Draw random rows, all of different users."""
    rows = rng.permutation(len(users))
    return rows[pl.Series(users[rows]).is_first_distinct().to_numpy()][:count]


def _pick_items(rng: np.random.Generator, shop: Shop, users: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Draw each review's item: one that is on sale, popular, new, and strong where the user cares."""
    quality = shop.quality.centre[1:]  # all but the changed item
    launches = _launch_rows(rng, len(users), len(quality))
    on_sale = np.searchsorted(launches, np.arange(len(users)), side="right")
    log_popularity = -0.8 * np.log(5 + rng.permutation(len(quality))) + days[launches] / NOVELTY_DAYS
    appeal = log_popularity[:, None] + 1.5 * (quality - quality.mean(axis=1, keepdims=True))
    wanted = draw_aspects(rng, shop.tastes(users, days))

    items = _draw_by_appeal(rng, appeal, wanted, on_sale)
    _promote(rng, items, days, offers=1 + len(quality) // 200)
    items[launches] = np.arange(len(quality))
    for sharpness in REPICK_SHARPNESS:
        # A launch is its item's first review, so it is never the repeat.
        repeats = (~pl.Series(users * len(quality) + items).is_first_distinct()).arg_true().to_numpy()
        items[repeats] = _draw_by_appeal(rng, sharpness * appeal, wanted[repeats], on_sale[repeats])
    return items + 1


def _launch_rows(rng: np.random.Generator, rows: int, items: int) -> np.ndarray:
    """Draw the row of each item's first review, ascending. A third of the items are there from the start."""
    stock = 1 + items // 3
    later = stock + rng.choice(rows - stock, size=items - stock, replace=False)
    return np.concatenate([np.arange(stock), np.sort(later)])


def _draw_by_appeal(
    rng: np.random.Generator, appeal: np.ndarray, wanted: np.ndarray, on_sale: np.ndarray
) -> np.ndarray:
    """Draw one of the first ``on_sale`` items per row, in proportion to exp(appeal) in its wanted aspect."""
    items = np.empty(len(wanted), dtype=np.int64)
    for aspect, totals in enumerate(np.exp(appeal.T).cumsum(axis=1)):
        rows = np.flatnonzero(wanted == aspect)
        items[rows] = np.searchsorted(totals, rng.random(len(rows)) * totals[on_sale[rows] - 1])
    return items


def _promote(rng: np.random.Generator, items: np.ndarray, days: np.ndarray, offers: int) -> None:
    """Move some of each fortnight's reviews to the items of its first few, so that items have bursts too."""
    rows = np.flatnonzero(rng.random(len(items)) < PROMOTED_SHARE)
    first = np.searchsorted(days, days[rows] // 14 * 14)
    items[rows] = items[np.minimum(first + rng.integers(offers, size=len(rows)), rows)]
