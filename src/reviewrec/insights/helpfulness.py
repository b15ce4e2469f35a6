"""This model learns from helpful votes what makes a review useful, apart from its time on show.

    E[log(1 + helpful votes)] = exposure · merit

Exposure follows from when a review appeared, and from how much its item's other reviews are voted on. Merit
follows from the review and its author. Each is fitted by boosted Poisson trees, merit on top of exposure.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.finite import check_finite
from reviewrec.data.reviews import Reviews, Side
from reviewrec.features.votes import log_votes_of
from reviewrec.training.boosted_trees import BoostedTrees, TrainingRows

_FEWEST_VOTED = 20
_MAX_ROWS = 200_000
_LENGTH_SLOPE = 0.5  # merit starts from length to this power, which is all that it has without votes
# How much evidence, in log votes, counts as much as the expectation.
_ITEM_PRIOR, _AUTHOR_PRIOR, _REVIEW_PRIOR = 3.0, 2.0, 3.0
_SHARE_PRIOR = 5.0
_TREES, _DEPTH = 60, 4
_EXPOSURE_L2, _MERIT_L2 = 10, 300  # the log votes at which a leaf's value is shrunk by half
_BOOSTING: dict[str, Any] = {
    "objective": "poisson",
    "learning_rate": 0.12,
    "min_data_in_leaf": 40,
    "max_bin": 63,
    "poisson_max_delta_step": 0.1,
}


class UsefulnessScores(NamedTuple):
    """These scores have one entry for each review.

    Attributes:
        merit: 1 is usual for its item and age. Its own votes count, if it has any.
        expected: The helpful votes that such a review would have by now, whatever its own are.
    """

    merit: np.ndarray
    expected: np.ndarray


@dataclass(frozen=True, eq=False)
class HelpfulnessModel:
    """This auxiliary model predicts helpful votes with gradient-boosted Poisson trees.

    ``level`` is the log of the mean of log(1 + votes).
    """

    name: ClassVar[str] = "useful"

    level: float = 0.0
    exposure: BoostedTrees = field(default_factory=BoostedTrees.none)
    merit: BoostedTrees = field(default_factory=BoostedTrees.none)

    @classmethod
    def learn(cls, reviews: Reviews, seed: int) -> HelpfulnessModel:
        """Fit exposure, then merit. With too few voted reviews there are no trees, and merit is by length."""
        log_votes = log_votes_of(reviews)
        if (log_votes > 0).sum() < _FEWEST_VOTED:
            return cls()
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(~np.isnan(log_votes)))[:_MAX_ROWS]
        level, timing = float(np.log(log_votes[rows].mean())), _timing_features(reviews)

        def grow(features: np.ndarray, start: np.ndarray, l2: float) -> BoostedTrees:
            examples = TrainingRows(features[rows], log_votes[rows], start=start[rows])
            return BoostedTrees.grow(examples, _TREES, _DEPTH, lambda_l2=l2, **_BOOSTING)

        model = cls(level, grow(timing, np.full(len(reviews), level), _EXPOSURE_L2))
        exposure = model._exposure(reviews, timing, log_votes)
        content = _content_features(reviews, log_votes, exposure)
        start = np.log(exposure) + _LENGTH_SLOPE * content[:, 0]
        return replace(model, merit=grow(content, start, _MERIT_L2))

    def predict(self, reviews: Reviews) -> UsefulnessScores:
        """Score every review. All are scored at once, as an author's record spans items."""
        log_votes = log_votes_of(reviews)
        exposure = self._exposure(reviews, _timing_features(reviews), log_votes)
        content = _content_features(reviews, log_votes, exposure)
        merit = np.exp(_LENGTH_SLOPE * content[:, 0] + self.merit.predict(content))
        check_finite(merit * exposure, "scores of usefulness")
        # A gamma prior around the learned merit, updated by the review's own votes.
        updated = (
            (_REVIEW_PRIOR + log_votes)
            / (_REVIEW_PRIOR / merit + exposure)
            * _relative_helpful_share(reviews)
        )
        return UsefulnessScores(np.where(np.isnan(log_votes), merit, updated), np.expm1(exposure * merit))

    def _exposure(self, reviews: Reviews, timing: np.ndarray, log_votes: np.ndarray) -> np.ndarray:
        by_age, items = np.exp(self.level + self.exposure.predict(timing)), _codes(reviews, "item")
        observed, expected = _totals(items, log_votes, by_age)
        return by_age * (observed + _ITEM_PRIOR) / (expected + _ITEM_PRIOR)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the level and the trees as named arrays."""
        trees = self.exposure.to_arrays("exposure") | self.merit.to_arrays("merit")
        return {"level": np.array([self.level])} | trees

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> HelpfulnessModel:
        """Restore a model from the result of ``to_arrays``."""
        trees = BoostedTrees.from_arrays(arrays, "exposure"), BoostedTrees.from_arrays(arrays, "merit")
        return cls(arrays["level"].item(), *trees)


def _codes(reviews: Reviews, side: Side) -> np.ndarray:
    """Give each review's user or item code. Repeats get a spare one, which keeps them out of all totals."""
    return np.where(reviews.copies.is_repeat, len(reviews.ids[side]), reviews.ids[side].codes)


def _relative_helpful_share(reviews: Reviews) -> np.ndarray:
    """Return the share of helpful votes on each review, shrunk towards the shop's and divided by that."""
    helpful, votes = pl.col("helpful").cast(pl.Float64), pl.col("votes").cast(pl.Float64)
    counted = pl.lit(pl.Series(~reviews.copies.is_repeat))
    usual = (helpful.filter(counted, votes > 0).sum() + 1) / (votes.filter(counted, helpful >= 0).sum() + 1)
    share = (helpful + _SHARE_PRIOR * usual) / (votes.clip(helpful) + _SHARE_PRIOR)
    return reviews.frame.select((share / usual).fill_null(1)).to_series().to_numpy()


def _totals(codes: np.ndarray, log_votes: np.ndarray, exposure: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sum the observed and the expected log votes of each review's item or author."""
    observed, expected = np.nan_to_num(log_votes), exposure * ~np.isnan(log_votes)
    return np.bincount(codes, observed)[codes], np.bincount(codes, expected)[codes]


def _timing_features(reviews: Reviews) -> np.ndarray:
    """Describe when each review appeared: by the shop's clock, and among its item's reviews."""
    days, items = reviews.clock.days, _codes(reviews, "item")
    days = days - days.min()
    counts = np.bincount(items)
    starts = np.cumsum(counts) - counts
    keys = items * (days.max() + 1) + days
    order = np.argsort(keys)
    ordered, earlier, later = keys[order], np.empty_like(keys), np.empty_like(keys)
    earlier[order] = np.searchsorted(ordered, ordered) - np.repeat(starts, counts)
    later[order] = np.repeat(starts + counts, counts) - np.searchsorted(ordered, ordered, side="right")
    first, middle = ordered[starts][items], ordered[starts + counts // 2][items]
    share = (1 + (earlier - later) / counts[items]) / 2
    columns = days.max() - days, keys - first, middle - keys, earlier, later, counts[items], share
    return np.stack(columns, axis=1, dtype=np.float32)


def _content_features(reviews: Reviews, log_votes: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """Describe what is known of each review on the day that it is written.

    Column 0 is its relative log length.
    """
    users, items = _codes(reviews, "user"), _codes(reviews, "item")
    title, text = (reviews.frame[name].str.len_bytes().to_numpy() for name in ("title", "text"))
    length, (low, high) = np.log1p(title + text), reviews.scale
    rating = (reviews.ratings - low) / (high - low or 1)

    def mean(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
        total, count = _totals(codes, values, np.ones(len(values)))
        return total / count.clip(min=1)

    observed, expected = _totals(users, log_votes, exposure)
    others = (observed - np.nan_to_num(log_votes) + _AUTHOR_PRIOR) / (
        expected - exposure * ~np.isnan(log_votes) + _AUTHOR_PRIOR
    )
    usual = mean(items, rating)
    columns = (
        *(length - mean(items, length), length, title),
        *(np.nan_to_num(rating, nan=-1), np.nan_to_num(rating - usual), usual),
        *(np.bincount(users)[users], mean(users, length), others),
    )
    return np.stack(columns, axis=1, dtype=np.float32)
