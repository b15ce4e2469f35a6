"""This module adjusts a change for two confounders: review length and the trend in the rest of the shop."""

from typing import NamedTuple

import numpy as np

from reviewrec.data.history import History
from reviewrec.data.ragged import owners_of, ranges
from reviewrec.insights.drift.mentions import Mentions

_LENGTH_CLASSES = 8
_STRATA = 16
_CONTROLS_PER_STRATUM = (40, 120)
_SHOP_FACTOR = 1.5  # an item may follow a shop-wide change this much more keenly than the average one


class BeforeAfterCounts(NamedTuple):
    """Each term has a 2 x 2 table: the reviews before and after its cut, and how many of those mention it."""

    before: np.ndarray
    after: np.ndarray
    hits_before: np.ndarray
    hits_after: np.ndarray

    @property
    def change(self) -> np.ndarray:
        """Return each term's share of the reviews after its cut, less its share before."""
        return self.hits_after / self.after - self.hits_before / self.before


def change_by_length(
    terms: np.ndarray, places: np.ndarray, lengths: np.ndarray, cuts: np.ndarray, counts: BeforeAfterCounts
) -> np.ndarray:
    """Estimate the change in each term's share if it depended on a review's length alone.

    Review ``places[m]`` mentions term ``terms[m]``. A longer review is taken to be no less likely to mention
    a term, and at most proportionally likelier: otherwise length could stand in for time itself.
    """
    classes = np.sort(lengths).searchsorted(lengths) * _LENGTH_CLASSES // len(lengths)
    rates = np.zeros((len(cuts), _LENGTH_CLASSES))
    np.add.at(rates, (terms, classes[places]), 1 / np.bincount(classes)[classes[places]])
    earlier = np.cumsum(classes[:, None] == np.arange(_LENGTH_CLASSES), axis=0)[cuts - 1]
    hits = counts.hits_before + counts.hits_after
    even, proportional = hits * cuts / len(lengths), hits * lengths.cumsum()[cuts - 1] / lengths.sum()
    expected = (
        (rates * earlier).sum(axis=1).clip(np.minimum(even, proportional), np.maximum(even, proportional))
    )
    return counts._replace(hits_before=expected, hits_after=hits - expected).change


def change_in_shop(
    history: History, rows: np.ndarray, mentions: Mentions, terms: np.ndarray, cuts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Estimate the change in each term's share in other items' reviews of the same days, and its variance."""
    reviews = history.reviews
    controls, weights = _controls(history, rows)
    mentioned = np.zeros((len(terms), len(controls)), dtype=bool)
    mentioned[mentions.pairs_in(reviews.documents(controls), terms)] = True
    later = reviews.days[controls] >= reviews.days[rows[cuts]][:, None]
    change, variance = np.zeros(len(terms)), np.zeros(len(terms))
    for sign, side in ((-1, ~later), (1, later)):
        shares = side * weights / (side @ weights + 1e-9)[:, None]
        rate = (shares * mentioned).sum(axis=1)
        change += sign * rate
        variance += rate * (1 - rate) * (shares**2).sum(axis=1)
    comparable = later.any(axis=1) & ~later.all(axis=1)
    return _SHOP_FACTOR * change * comparable, variance * comparable


def adjusted_surprisal(
    counts: BeforeAfterCounts, expected_change: np.ndarray, expected_variance: np.ndarray
) -> np.ndarray:
    """Approximate -ln p of the 2 x 2 table given an expected change, by a likelihood-ratio test."""
    before, after, hits_before, hits_after = counts
    size, hits = before + after, hits_before + hits_after
    observed = np.stack([hits_after, hits_before, after - hits_after, before - hits_before])
    excess = (counts.change - expected_change) * before * after / size
    expected = (observed - excess * np.array([[1], [-1], [-1], [1]])).clip(min=1e-9)
    ratio = (observed * np.log(observed.clip(min=1e-9) / expected)).sum(axis=0)
    own_variance = hits / size * (1 - hits / size) * size / (before * after)
    ratio = (ratio * own_variance / (own_variance + expected_variance)).clip(min=1e-9)
    return ratio + 0.5 * np.log(np.pi * ratio).clip(min=0)


def _controls(history: History, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sample other items' reviews from the days of these, with weights that match their spread in time."""
    reviews, (by_day, days) = history.reviews, history.by_day
    own_days, items = reviews.days[rows], reviews.ids["item"].codes
    # Strata are shorter towards both ends, where a cut leaves few reviews on one side.
    marks = len(rows) * np.sin(np.linspace(0, np.pi / 2, _STRATA, endpoint=False)) ** 2
    edges = np.unique(np.r_[own_days[marks.astype(np.int64)], own_days[-1] + 1])
    bounds, own = days.searchsorted(edges), np.diff(own_days.searchsorted(edges))
    available = np.diff(bounds)
    wanted = np.clip(len(rows) // _STRATA, *_CONTROLS_PER_STRATUM)
    drawn = np.minimum(available, wanted * available // (available - own).clip(min=1))  # some will be its own
    steps, offsets = ranges(np.zeros_like(drawn), drawn)
    stratum = owners_of(offsets)
    spots = (steps + np.random.default_rng(0).random(len(steps))) * available[stratum] / drawn[stratum]
    controls = by_day[bounds[stratum] + spots.astype(np.int64)]
    kept = (items[controls] != items[rows[0]]) & reviews.dated[controls]
    controls, stratum = controls[kept], stratum[kept]
    # A stratum with only a few other reviews must not decide everything.
    return controls, (own / (np.bincount(stratum, minlength=len(own)) + 10))[stratum]
