"""One row of numbers for what a prediction may read of a user, or of an item."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from reviewrec.data.codes import row_of
from reviewrec.data.history import Windows
from reviewrec.data.reviews import SIDES, Reviews, Side
from reviewrec.data.window_sums import faded_sums, window_sums
from reviewrec.features import item_lsa
from reviewrec.features.linalg import unit
from reviewrec.models.blend.bias_statistics import BiasStatistics, Mark
from reviewrec.models.blend.text_features import SUBJECT

SPANS = np.array([0.5, 7.0, 60.0, 500.0])
"""The days over which a review's weight falls to 1/e, in each of the sums that favour nearby reviews."""

TRAITS = (
    *("rating", "rating, bold", "rating, wary", "verdict", "verdict, wary"),
    *("length", "top", "low", "bottom", "strength"),
    *("reviews", "variance", "slope", "company", "fame"),
)

# After the traits: the day that the faded sums refer to, the mean day, the faded sums, and vectors.
DAY, MEAN_DAY = len(TRAITS), len(TRAITS) + 1
LATELY = slice(MEAN_DAY + 1, MEAN_DAY + 1 + len(SPANS))
ACTIVITY = slice(LATELY.stop, LATELY.stop + len(SPANS))
VECTORS = ACTIVITY.stop

_ROWS_AT_ONCE = 16_384
_VERDICT_SHARE = 0.4
_PRIOR = 4.0
_TASTE_PRIOR = 50.0

EvidenceOf = Callable[[np.ndarray], np.ndarray]
"""Gives the evidence of some rows of the reviews."""


def summarize(
    ground: BiasStatistics,
    side: Side,
    reviews: Reviews,
    evidence_of: EvidenceOf,
    windows: Windows,
    today: np.ndarray | None = None,
) -> np.ndarray:
    """A row for each window, as of its ``today`` on the clock, or else as of its entity's last review."""
    order, parts = [], []
    for members, some in windows.parts(_ROWS_AT_ONCE):
        days = _last_days(reviews, some) if today is None else today[members]
        parts.append(_summarize(ground, side, reviews, evidence_of(some.rows), some, days))
        order.append(members)
    return np.concatenate(parts)[np.argsort(np.concatenate(order))]


def _last_days(reviews: Reviews, windows: Windows) -> np.ndarray:
    last, days = np.zeros(len(windows.offsets) - 1, np.int64), reviews.clock.days[windows.rows]
    np.maximum.at(last, np.repeat(np.arange(len(last)), np.diff(windows.offsets)), days)
    return last[windows.entity]


def _summarize(
    ground: BiasStatistics,
    side: Side,
    reviews: Reviews,
    evidence: np.ndarray,
    windows: Windows,
    today: np.ndarray,
) -> np.ndarray:
    rows = windows.rows
    residuals, others = ground.residuals(side, reviews, rows, evidence), ground.others(side, reviews, rows)
    present = ~np.isnan(residuals[:, :2])
    residuals[np.isnan(residuals)] = 0
    rating, rated, company = residuals[:, Mark.RATING], present[:, Mark.RATING], others[:, 0]
    # One opinion per review, from its stars and its words, and how much of one there is.
    shares = np.array([1 - _VERDICT_SHARE, _VERDICT_SHARE], np.float32)
    opinion, weight = (residuals[:, :2] * shares).sum(axis=1), (present * shares).sum(axis=1)
    days, dated = reviews.clock.days[rows], reviews.dated[rows]

    named = {
        "ratings": rated,
        "verdicts": present[:, Mark.VERDICT],
        "square": rating**2,
        "company": company,
        "fame": others[:, 2],
        "x": company * rated,
        "xx": company**2 * rated,
        "xy": company * rating,
        "opinion": opinion,
        "weight": weight,
        "dated": dated,
        "day": days * dated,
    }
    sums = window_sums(np.array([*residuals.T, *named.values()], np.float64).T, windows).T
    marks, total = sums[: len(Mark)], dict(zip(named, sums[len(Mark) :], strict=True))
    count, ratings, verdicts = windows.counts, total["ratings"], total["verdicts"]
    for_rating, for_verdict = ground.shrinkage[SIDES.index(side)]
    bias = marks[Mark.RATING] / (ratings + for_rating)
    usual = total["opinion"] / (total["weight"] + for_rating)
    traits = [
        bias,
        *(marks[Mark.RATING] / (ratings + factor * for_rating) for factor in (0.25, 4)),
        *(marks[Mark.VERDICT] / (verdicts + factor * for_verdict) for factor in (1, 4)),
        marks[Mark.LENGTH] / (verdicts + _PRIOR),
        *(marks[Mark.TOP :] / (ratings + for_rating)),
        np.log1p(count),
        (total["square"] - marks[Mark.RATING] ** 2 / (ratings + 1) - 0.7 * ratings) / (ratings + _PRIOR),
        (total["xy"] - bias * total["x"]) / (total["xx"] + 3),
        total["company"] / (count + _PRIOR),
        total["fame"] / (count + 2),
    ]
    mean_day = np.where(total["dated"] > 0, total["day"] / total["dated"].clip(min=1), np.nan)
    faded = faded_sums(np.column_stack([opinion * dated, weight * dated]), days, windows, today, SPANS)

    if side == "user":
        profiles = row_of(ground.profiles, reviews.ids["item"].codes[rows])
        liked, seen = (window_sums(profiles * factor[:, None], windows) for factor in (opinion, weight))
        taste = (liked - usual[:, None].astype(np.float32) * seen) / (count + _TASTE_PRIOR)[:, None]
        vectors = [taste, seen[:, : item_lsa.SIZE] / (count + 2)[:, None]]
    else:
        vectors = [unit(window_sums(evidence[:, SUBJECT].astype(np.float32), windows))]
    blocks = [np.array([*traits, today, mean_day]).T, faded[:, 0] - usual[:, None] * faded[:, 1], faded[:, 1]]
    return np.concatenate(blocks + vectors, axis=1, dtype=np.float32)
