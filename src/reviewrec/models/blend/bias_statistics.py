"""What a review is measured against: the typical review, and the leanings of its other party."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from enum import IntEnum

import numpy as np

from reviewrec.data.arrays import Arrays
from reviewrec.data.codes import row_of
from reviewrec.data.reviews import OTHER, SIDES, Reviews, Side
from reviewrec.features.biases import Shrinkage, fit_biases
from reviewrec.models.blend.text_features import LENGTH

_FIRST_GUESS = Shrinkage(4.0, 8.0)
_SHRINKAGE_RANGE = 1.0, 100.0


class Mark(IntEnum):
    """The things that a review shows of its user's or its item's standing."""

    RATING = 0
    VERDICT = 1
    LENGTH = 2
    TOP = 3
    LOW = 4
    BOTTOM = 5
    STRENGTH = 6


@dataclass(frozen=True, eq=False)
class BiasStatistics:
    """Fitted on many reviews and then fixed, so that a new review changes only its own user and item.

    Attributes:
        scale: The ratings' mean and standard deviation, and the lowest and the highest rating.
        means: Of each mark, per side, ``[2, marks]``.
        shrinkage: For the rating and the verdict, per side, ``[2, 2]``.
        users, items: Each one's bias in rating and in verdict, and its log count of reviews less the typical
            one, ``[ids + 1, 3]``. The last row is for newcomers.
        profiles: What each item is about and who reviews it, as two unit vectors. Zero for newcomers.
        period: The first and the last day of the fitted reviews, on the shop's clock.
    """

    scale: np.ndarray
    means: np.ndarray
    shrinkage: np.ndarray
    users: np.ndarray
    items: np.ndarray
    profiles: np.ndarray
    period: np.ndarray

    @classmethod
    def learn(
        cls, reviews: Reviews, scale: np.ndarray, evidence: np.ndarray, profiles: np.ndarray
    ) -> BiasStatistics:
        """The shrinkage is the variance within an entity over that between entities."""
        rows, nothing = np.flatnonzero(~reviews.copies.is_copy), np.zeros(0)
        guess = np.tile(np.array(_FIRST_GUESS)[:, None], 2)
        ground = cls(scale, nothing, guess, nothing, nothing, profiles, reviews.clock.period)
        ground = ground.on(reviews, evidence, None)
        shrinkage = [
            [_variance_ratio(values, reviews.ids[side].codes[rows]) for values in residuals[:, :2].T]
            for side in SIDES
            for residuals in [ground.residuals(side, reviews, rows, evidence[rows])]
        ]
        return replace(ground, shrinkage=np.array(shrinkage)).on(reviews, evidence, None)

    def on(self, reviews: Reviews, evidence: np.ndarray, rows: np.ndarray | None) -> BiasStatistics:
        """With the means and biases of some rows (``None``: all). ``evidence`` is that of every row."""
        rows = np.arange(len(reviews)) if rows is None else rows
        rows = rows[reviews.copies.original[rows] == rows]
        marks = {side: self._marks(side, reviews.ratings[rows], evidence[rows]) for side in SIDES}
        means = np.array(
            [np.nansum(m, axis=0) / (~np.isnan(m)).sum(axis=0).clip(min=1) for m in marks.values()]
        )

        def fit(side: Side, mark: Mark) -> tuple[float, dict[Side, np.ndarray]]:
            known = ~np.isnan(marks[side][:, mark])
            return fit_biases(
                reviews, rows[known], marks[side][known, mark], Shrinkage(*self.shrinkage[:, mark])
            )

        means[:, Mark.RATING], in_rating = fit("user", Mark.RATING)
        tables = {}
        for at, side in enumerate(SIDES):
            # A side's biases are taken off the verdicts that the other side reads.
            means[1 - at, Mark.VERDICT], in_verdict = fit(OTHER[side], Mark.VERDICT)
            counts = np.bincount(reviews.ids[side].codes[rows], minlength=len(reviews.ids[side]) + 1)
            fame = np.log1p(counts) - np.log1p(counts) @ counts / max(len(rows), 1)
            biases = np.pad(np.column_stack([in_rating[side], in_verdict[side]]), ((0, 1), (0, 0)))
            tables[f"{side}s"] = np.column_stack([biases, fame]).astype(np.float32)
        return replace(self, means=means, **tables)

    def others(self, side: Side, reviews: Reviews, rows: np.ndarray) -> np.ndarray:
        """The biases and fame of each review's other party."""
        return row_of(self.items if side == "user" else self.users, reviews.ids[OTHER[side]].codes[rows])

    def residuals(self, side: Side, reviews: Reviews, rows: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        """The marks of some reviews as evidence on one side, ``[R, marks]``. NaN where a review lacks one."""
        residuals = self._marks(side, reviews.ratings[rows], evidence)
        residuals -= self.means[SIDES.index(side)]
        residuals[:, :2] -= self.others(side, reviews, rows)[:, :2]
        return residuals

    def unstandardized(self, ratings: np.ndarray) -> np.ndarray:
        return self.scale[0] + self.scale[1] * ratings

    def _marks(self, side: Side, ratings: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        centre, spread, low, high = self.scale
        marks = np.empty((len(ratings), len(Mark)), np.float32)
        marks[:, Mark.RATING] = (ratings - centre) / spread
        marks[:, Mark.VERDICT], marks[:, Mark.LENGTH] = evidence[:, SIDES.index(side)], evidence[:, LENGTH]
        marks[:, Mark.TOP] = ratings >= high - 0.05 * (high - low)
        marks[:, Mark.LOW] = ratings <= (low + high) / 2
        marks[:, Mark.BOTTOM] = ratings <= low + 0.05 * (high - low)
        marks[:, Mark.STRENGTH] = np.abs(marks[:, Mark.RATING])
        marks[np.isnan(ratings), Mark.TOP :] = np.nan
        marks[marks[:, Mark.LENGTH] == 0, Mark.VERDICT : Mark.TOP] = np.nan
        return marks

    def to_arrays(self) -> Arrays:
        return {f"ground.{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> BiasStatistics:
        return cls(*(arrays[f"ground.{field.name}"] for field in fields(cls)))


def _variance_ratio(values: np.ndarray, codes: np.ndarray) -> float:
    """One-way analysis of variance."""
    known = ~np.isnan(values)
    values, groups = values[known].astype(float), np.unique(codes[known], return_inverse=True)[1]
    counts = np.bincount(groups)
    if len(counts) == len(values):
        return _SHRINKAGE_RANGE[1]
    explained = (np.bincount(groups, values) ** 2 / counts).sum()
    within = (values @ values - explained) / (len(values) - len(counts))
    between = (explained - len(counts) * within) / len(values)
    return float(np.clip(within / max(between, 1e-9), *_SHRINKAGE_RANGE))
