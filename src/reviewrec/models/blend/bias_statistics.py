"""This module fits the means and the user and item biases that the blend takes residuals from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from reviewrec.data.arrays import Arrays
from reviewrec.data.codes import lookup_rows
from reviewrec.data.reviews import OTHER, SIDES, Reviews, Side
from reviewrec.features.biases import Shrinkage, fit_biases
from reviewrec.models.blend.text_features import LOG_LENGTH

_INITIAL_SHRINKAGE = Shrinkage(4.0, 8.0)
_SHRINKAGE_RANGE = 1.0, 100.0
_SAVED_NAMES = {
    **{field: f"ground.{field}" for field in ("scale", "means", "shrinkage", "users", "items", "period")},
    "item_vectors": "ground.profiles",
    "exposure": "item_exposure",
}


class Signal(IntEnum):
    """Each review gives these signals about its user and its item.

    ``TEXT_RATING`` is the rating that its words imply. ``TOP``, ``LOW`` and ``BOTTOM`` say whether the rating
    is at the top of the scale, in its lower half, or at its bottom.
    """

    RATING = 0
    TEXT_RATING = 1
    LOG_LENGTH = 2
    TOP = 3
    LOW = 4
    BOTTOM = 5
    ABSOLUTE_DEVIATION = 6


@dataclass(frozen=True, eq=False)
class BiasStatistics:
    """These statistics are fitted once and then fixed, so a new review changes only its own user and item.

    Attributes:
        scale: The ratings' mean and standard deviation, and the lowest and the highest rating.
        means: The mean of each signal on each side, ``[2, signals]``.
        shrinkage: The prior counts for the rating and the text rating on each side, ``[2, 2]``.
        users, items: Each one's bias in rating and in text rating, and its log count of reviews less the
            typical one, ``[ids + 1, 3]``. The last row is for unknown ids.
        item_vectors: Each item's LSA vector and collaborative factors, as two unit vectors side by side.
            The last row, for unknown items, is zero.
        period: The first and the last day of the fitted reviews, on the shop's clock.
        exposure: The weight of each item's training rows, each times its ``prior_share``. A version 1 blend
            has none.
    """

    scale: np.ndarray
    means: np.ndarray
    shrinkage: np.ndarray
    users: np.ndarray
    items: np.ndarray
    item_vectors: np.ndarray
    period: np.ndarray
    exposure: np.ndarray

    @classmethod
    def learn(
        cls, reviews: Reviews, scale: np.ndarray, text_features: np.ndarray, item_vectors: np.ndarray
    ) -> BiasStatistics:
        """Fit the biases by empirical Bayes: the shrinkage is the within over the between variance."""
        rows, nothing = np.flatnonzero(~reviews.copies.is_copy), np.zeros(0)
        initial = np.tile(np.array(_INITIAL_SHRINKAGE)[:, None], 2)
        statistics = cls(
            scale, nothing, initial, nothing, nothing, item_vectors, reviews.clock.period, nothing
        )
        statistics = statistics.refitted(reviews, text_features, None)
        shrinkage = [
            [_variance_ratio(values, reviews.ids[side].codes[rows]) for values in residuals[:, :2].T]
            for side in SIDES
            for residuals in [statistics.residuals(side, reviews, rows, text_features[rows])]
        ]
        return replace(statistics, shrinkage=np.array(shrinkage)).refitted(reviews, text_features, None)

    def refitted(
        self, reviews: Reviews, text_features: np.ndarray, rows: np.ndarray | None
    ) -> BiasStatistics:
        """Refit the means and biases on some rows (``None``: all), given every row's text features."""
        rows = np.arange(len(reviews)) if rows is None else rows
        rows = rows[reviews.copies.original[rows] == rows]
        signals = {side: self._signals(side, reviews.ratings[rows], text_features[rows]) for side in SIDES}
        means = np.array(
            [np.nansum(m, axis=0) / (~np.isnan(m)).sum(axis=0).clip(min=1) for m in signals.values()]
        )

        def fit(side: Side, signal: Signal) -> tuple[float, dict[Side, np.ndarray]]:
            known = ~np.isnan(signals[side][:, signal])
            return fit_biases(
                reviews, rows[known], signals[side][known, signal], Shrinkage(*self.shrinkage[:, signal])
            )

        means[:, Signal.RATING], in_rating = fit("user", Signal.RATING)
        tables = {}
        for at, side in enumerate(SIDES):
            # A side's biases are taken off the text ratings that the other side reads.
            means[1 - at, Signal.TEXT_RATING], in_text = fit(OTHER[side], Signal.TEXT_RATING)
            counts = np.bincount(reviews.ids[side].codes[rows], minlength=len(reviews.ids[side]) + 1)
            log_counts = np.log1p(counts) - np.log1p(counts) @ counts / max(len(rows), 1)
            biases = np.pad(np.column_stack([in_rating[side], in_text[side]]), ((0, 1), (0, 0)))
            tables[f"{side}s"] = np.column_stack([biases, log_counts]).astype(np.float32)
        return replace(self, means=means, **tables)

    def other_side(self, side: Side, reviews: Reviews, rows: np.ndarray) -> np.ndarray:
        """Look up the two biases and the log count of each review's other side, ``[R, 3]``."""
        return lookup_rows(self.items if side == "user" else self.users, reviews.ids[OTHER[side]].codes[rows])

    def residuals(
        self, side: Side, reviews: Reviews, rows: np.ndarray, text_features: np.ndarray
    ) -> np.ndarray:
        """Give some reviews' signals, less the means and the other side's biases. NaN means missing."""
        residuals = self._signals(side, reviews.ratings[rows], text_features)
        residuals -= self.means[SIDES.index(side)]
        residuals[:, :2] -= self.other_side(side, reviews, rows)[:, :2]
        return residuals

    def prior_share(self, counts: np.ndarray) -> np.ndarray:
        """Give the share that the prior has in the bias of an item with so many reviews."""
        return self.shrinkage[1, Signal.RATING] / (self.shrinkage[1, Signal.RATING] + counts)

    def unstandardized(self, ratings: np.ndarray) -> np.ndarray:
        """Map standardised ratings back to the rating scale."""
        return self.scale[0] + self.scale[1] * ratings

    def _signals(self, side: Side, ratings: np.ndarray, text_features: np.ndarray) -> np.ndarray:
        mean, std, low, high = self.scale
        signals = np.empty((len(ratings), len(Signal)), np.float32)
        signals[:, Signal.RATING] = (ratings - mean) / std
        signals[:, Signal.TEXT_RATING] = text_features[:, SIDES.index(side)]
        signals[:, Signal.LOG_LENGTH] = text_features[:, LOG_LENGTH]
        signals[:, Signal.TOP] = ratings >= high - 0.05 * (high - low)
        signals[:, Signal.LOW] = ratings <= (low + high) / 2
        signals[:, Signal.BOTTOM] = ratings <= low + 0.05 * (high - low)
        signals[:, Signal.ABSOLUTE_DEVIATION] = np.abs(signals[:, Signal.RATING])
        signals[np.isnan(ratings), Signal.TOP :] = np.nan
        signals[signals[:, Signal.LOG_LENGTH] == 0, Signal.TEXT_RATING : Signal.TOP] = np.nan
        return signals

    def to_arrays(self) -> Arrays:
        """Give the arrays to save."""
        return {saved: getattr(self, field) for field, saved in _SAVED_NAMES.items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> BiasStatistics:
        """Take back what ``to_arrays`` gave."""
        arrays = {"item_exposure": np.zeros(0)} | arrays
        return cls(**{field: arrays[saved] for field, saved in _SAVED_NAMES.items()})


def _variance_ratio(values: np.ndarray, codes: np.ndarray) -> float:
    """Estimate the variance within groups over that between them, by one-way analysis of variance."""
    known = ~np.isnan(values)
    values, groups = values[known].astype(float), np.unique(codes[known], return_inverse=True)[1]
    counts = np.bincount(groups)
    if len(counts) == len(values):
        return _SHRINKAGE_RANGE[1]
    explained = (np.bincount(groups, values) ** 2 / counts).sum()
    within = (values @ values - explained) / (len(values) - len(counts))
    between = (explained - len(counts) * within) / len(values)
    return float(np.clip(within / max(between, 1e-9), *_SHRINKAGE_RANGE))
