"""What is left of a change once review length and the rest of the shop have explained what they can."""

from typing import NamedTuple

import numpy as np

from reviewrec.data.history import History
from reviewrec.data.ragged import ranges
from reviewrec.insights.drift.mentions import Mentions

_LENGTH_CLASSES = 8
_STRETCHES = 16
_CONTROLS_PER_STRETCH = (40, 120)
_SHOP_FACTOR = 1.5  # an item may follow a shop-wide change this much more keenly than the average one


class BeforeAfterCounts(NamedTuple):
    """Per term: how many reviews lie before and after its cut, and how many of those mention it."""

    before: np.ndarray
    after: np.ndarray
    hits_before: np.ndarray
    hits_after: np.ndarray

    @property
    def change(self) -> np.ndarray:
        return self.hits_after / self.after - self.hits_before / self.before


def change_by_length(
    terms: np.ndarray, places: np.ndarray, lengths: np.ndarray, cuts: np.ndarray, sides: BeforeAfterCounts
) -> np.ndarray:
    """The change in each term's share if it depended on a review's length alone.

    Review ``places[m]`` mentions term ``terms[m]``. A longer review is taken to be no less likely to mention
    a term, and at most proportionally likelier: otherwise length could stand in for time itself.
    """
    classes = np.sort(lengths).searchsorted(lengths) * _LENGTH_CLASSES // len(lengths)
    rates = np.zeros((len(cuts), _LENGTH_CLASSES))
    np.add.at(rates, (terms, classes[places]), 1 / np.bincount(classes)[classes[places]])
    earlier = np.cumsum(classes[:, None] == np.arange(_LENGTH_CLASSES), axis=0)[cuts - 1]
    hits = sides.hits_before + sides.hits_after
    even, proportional = hits * cuts / len(lengths), hits * lengths.cumsum()[cuts - 1] / lengths.sum()
    expected = (
        (rates * earlier).sum(axis=1).clip(np.minimum(even, proportional), np.maximum(even, proportional))
    )
    return sides._replace(hits_before=expected, hits_after=hits - expected).change


def change_in_shop(
    history: History, rows: np.ndarray, mentions: Mentions, terms: np.ndarray, cuts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The change in each term's share that other items' reviews of the same days show, and its variance."""
    reviews = history.reviews
    controls, weights = _controls(history, rows)
    mentioned = np.zeros((len(terms), len(controls)), dtype=bool)
    mentioned[mentions.elsewhere(reviews.documents(controls), terms)] = True
    later = reviews.days[controls] >= reviews.days[rows[cuts]][:, None]
    change, variance = np.zeros(len(terms)), np.zeros(len(terms))
    for sign, side in ((-1, ~later), (1, later)):
        shares = side * weights / (side @ weights + 1e-9)[:, None]
        rate = (shares * mentioned).sum(axis=1)
        change += sign * rate
        variance += rate * (1 - rate) * (shares**2).sum(axis=1)
    comparable = later.any(axis=1) & ~later.all(axis=1)
    return _SHOP_FACTOR * change * comparable, variance * comparable


def surprise_beyond(
    sides: BeforeAfterCounts, expected_change: np.ndarray, its_variance: np.ndarray
) -> np.ndarray:
    """About -ln p of the counts when a change is expected: a likelihood ratio test of the 2 x 2 table."""
    before, after, hits_before, hits_after = sides
    size, hits = before + after, hits_before + hits_after
    observed = np.stack([hits_after, hits_before, after - hits_after, before - hits_before])
    excess = (sides.change - expected_change) * before * after / size
    expected = (observed - excess * np.array([[1], [-1], [-1], [1]])).clip(min=1e-9)
    ratio = (observed * np.log(observed.clip(min=1e-9) / expected)).sum(axis=0)
    own_variance = hits / size * (1 - hits / size) * size / (before * after)
    ratio = (ratio * own_variance / (own_variance + its_variance)).clip(min=1e-9)
    return ratio + 0.5 * np.log(np.pi * ratio).clip(min=0)


def _controls(history: History, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Other items' reviews from the days of these, and weights that spread them through time as these are."""
    reviews, (by_day, days) = history.reviews, history.by_day
    own_days, items = reviews.days[rows], reviews.ids["item"].codes
    # Stretches are shorter towards both ends, where a cut leaves few reviews on one side.
    marks = len(rows) * np.sin(np.linspace(0, np.pi / 2, _STRETCHES, endpoint=False)) ** 2
    edges = np.unique(np.r_[own_days[marks.astype(np.int64)], own_days[-1] + 1])
    bounds, own = days.searchsorted(edges), np.diff(own_days.searchsorted(edges))
    available = np.diff(bounds)
    wanted = np.clip(len(rows) // _STRETCHES, *_CONTROLS_PER_STRETCH)
    drawn = np.minimum(available, wanted * available // (available - own).clip(min=1))  # some will be its own
    steps, _ = ranges(np.zeros_like(drawn), drawn)
    stretch = np.repeat(np.arange(len(drawn)), drawn)
    spots = (steps + np.random.default_rng(0).random(len(steps))) * available[stretch] / drawn[stretch]
    controls = by_day[bounds[stretch] + spots.astype(np.int64)]
    kept = (items[controls] != items[rows[0]]) & reviews.dated[controls]
    controls, stretch = controls[kept], stretch[kept]
    # A stretch with only a few other reviews must not decide everything.
    return controls, (own / (np.bincount(stretch, minlength=len(own)) + 10))[stretch]
