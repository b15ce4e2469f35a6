"""What the blend knows of a pair: its user's and its item's summary, and how they fit together."""

from __future__ import annotations

import numpy as np

from reviewrec.data.codes import row_of
from reviewrec.data.reviews import SIDES
from reviewrec.features import item_lsa
from reviewrec.features.linalg import row_dots
from reviewrec.models.blend.bias_statistics import BiasStatistics
from reviewrec.models.blend.history_summaries import ACTIVITY, DAY, LATELY, MEAN_DAY, SPANS, TRAITS, VECTORS

_OF_A_SIDE = (
    *TRAITS,
    "age",
    *(f"{name}, {span:g} days" for name in ("lately", "lately, wary", "activity") for span in SPANS),
)
FEATURES: tuple[tuple[str, str], ...] = (
    *((side, name) for side in SIDES for name in _OF_A_SIDE),
    *(
        ("match", name)
        for name in ("subject", "subject, bold", "audience", "habit", "slope, user", "slope, item")
    ),
)
"""Whose each feature is (``user``, ``item`` or ``match``), and its name."""

_RATING, _REVIEWS, _SLOPE = (TRAITS.index(name) for name in ("rating", "reviews", "slope"))
_STRETCH = 1.25  # the training period and the longest lag, which is a quarter of it
_SPANS = SPANS.astype(np.float32)


def features(
    ground: BiasStatistics, user: np.ndarray, item: np.ndarray, items: np.ndarray, today: np.ndarray
) -> np.ndarray:
    """``[B, FEATURES]`` from the pairs' two summaries, their items' codes and their days on the clock."""
    today, size = today.astype(np.float32), item_lsa.SIZE
    subject, taste, habit = item[:, VECTORS:], user[:, VECTORS:-size], user[:, -size:]
    # An item with no review to read is a stranger, even if training knew it later.
    audience = row_of(ground.profiles[:, size:], np.where(item[:, _REVIEWS] > 0, items, -1))
    by_subject, count = row_dots(taste[:, :size], subject), np.expm1(user[:, _REVIEWS])
    match = [
        by_subject,
        by_subject * (count + 50) / (count + 10),
        row_dots(taste[:, size:], audience),
        row_dots(habit, subject),
        user[:, _SLOPE] * item[:, _RATING],
        item[:, _SLOPE] * user[:, _RATING],
    ]
    sides = [*_of_a_side(user, today, ground.period), *_of_a_side(item, today, ground.period)]
    return np.concatenate([*sides, np.array(match).T], axis=1)


def _of_a_side(summary: np.ndarray, today: np.ndarray, period: np.ndarray) -> list[np.ndarray]:
    age = today - summary[:, MEAN_DAY]
    age[np.isnan(age)] = 0
    # All ages grow while a shop lives on, so they are scaled back to the stretch of time that training saw.
    span = period[1] - period[0] + 1
    age *= _STRETCH * span / np.maximum(today - period[0], _STRETCH * span)
    fading = np.exp(-np.abs(today - summary[:, DAY])[:, None] / _SPANS)
    lately, activity = summary[:, LATELY] * fading, summary[:, ACTIVITY] * fading
    return [
        summary[:, : len(TRAITS)],
        np.copysign(np.log1p(np.minimum(np.abs(age), span) / 30), age)[:, None],
        lately / (activity + 3),
        lately / (activity + 24),
        np.log1p(activity),
    ]
