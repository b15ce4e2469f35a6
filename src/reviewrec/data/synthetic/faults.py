"""This module plants faults of known cost in synthetic reviews, to check the estimates of stars lost."""

from dataclasses import replace

import numpy as np
import polars as pl

from reviewrec.data.reviews import Reviews

FAULTS = {
    "Smell": (
        0.8,
        "It smells of burnt rubber.|The odor is awful.|It gives off a nasty smell.|Sadly it stinks.",
    ),
    "Battery": (1.4, "The battery drains far too fast.|It will not hold a charge.|Battery life is poor."),
    "Packaging": (0.4, "The box was crushed.|The packaging was torn and dirty.|Terrible packaging."),
}
"""Each topic has its typical cost in stars, and the sentences that report it."""
_COST_SPREAD, _RATE_SHAPE = 0.3, (1.5, 8.0)


def plant_faults(reviews: Reviews, seed: int = 0) -> tuple[Reviews, pl.DataFrame]:
    """Add complaints to reviews, and take stars off. Each item has its own rate and cost for each fault.

    Returns:
        The changed reviews, and a table of ``item``, ``topic`` and ``stars_lost``: how far the item's mean
        rating would be expected to rise without that fault.
    """
    rng, items = np.random.default_rng(seed), reviews.ids["item"]
    shape = (len(items), len(FAULTS))
    usual = np.array([cost for cost, _ in FAULTS.values()])
    has_fault = rng.random((len(reviews), len(FAULTS))) < rng.beta(*_RATE_SHAPE, shape)[items.codes]
    costs = has_fault * rng.normal(usual, _COST_SPREAD, shape).clip(min=0)[items.codes]
    lowered = reviews.ratings - costs.sum(axis=1)
    ratings = np.floor(lowered + rng.random(len(reviews))).clip(*reviews.scale)  # rounded without bias
    rises = (lowered[:, None] + costs).clip(*reviews.scale) - lowered.clip(*reviews.scale)[:, None]

    text = reviews.frame["text"]
    for planted, (_, sentences) in zip(has_fault.T, FAULTS.values(), strict=True):
        text += pl.Series(
            np.where(planted, np.char.add(" ", rng.choice(sentences.split("|"), len(planted))), "")
        )
    truth = (
        pl.DataFrame(rises, list(FAULTS))
        .with_columns(reviews.frame["item"])
        .filter(~reviews.copies.is_repeat)
    )
    truth = truth.group_by("item", maintain_order=True).mean()
    changed = replace(reviews, frame=reviews.frame.with_columns(text, rating=ratings))
    return changed, truth.unpivot(index="item", variable_name="topic", value_name="stars_lost")
