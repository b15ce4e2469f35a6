"""This module says why an item is in a user's list, by occluding groups of features, or why it is not."""

from __future__ import annotations

from typing import Any

import numpy as np

from reviewrec.data.codes import UNKNOWN
from reviewrec.io.reading import read_pairs
from reviewrec.recommend.catalogue import Catalogue
from reviewrec.recommend.eligibility import Eligible, Filters, eligible
from reviewrec.recommend.features import FEATURES
from reviewrec.recommend.interactions import Interactions
from reviewrec.recommend.top_k import Rate, RecommendOptions, rank

_SLIGHT = 0.1  # of a log score
# Each factor has the beginnings of its features' names, and the words for it.
_FACTORS = {
    "demand": (("log_count", "log_idle", "log_share"), "it is in demand"),
    "age": (("log_age", "new"), "items of its age get picked"),
    "rating": (("shrunk_mean",), "it is well rated"),
    "likeness": (("hybrid", "content"), "it is like what they chose before"),
    "company": (("collaborative", "log_cooccurrence"), "people who chose the same chose it too"),
}
_LEFT_OUT = {
    "unknown": "it has no review, order or catalogue entry",
    "has_it": "they have reviewed or bought it",
    "has_family": "they have another size or colour of it",
    "unavailable": "it is out of stock or discontinued",
    "disliked": "its reviewers rate it below the middle of the scale",
    "other_size": "another size or colour stands for it",
    "would_dislike": "they are expected to dislike it",
    "outranked": "others are likelier to be picked and liked",
}


def listing(catalogue: Catalogue, rate: Rate, user: Any, item: Any, prediction: float) -> dict[str, Any]:
    """Give an item's ``rank`` in the user's default list and its ``factors``, or why it is ``left_out``.

    A factor is how far the item's log score would fall with those features at the mean of the candidates.
    """
    pair = read_pairs({"user": [user], "item": [item]})
    codes, number = (
        catalogue.history.reviews.ids["user"].lookup(pair["user"]),
        catalogue.items.lookup(pair["item"])[0],
    )
    own, offered = catalogue.interactions(pair["user"], codes), eligible(catalogue, Filters())
    place, factors = None, {}
    if (cause := _cause(catalogue, own, offered, number, prediction)) is None:
        listed = rank(catalogue, rate, own, codes, offered, RecommendOptions().checked()).item.tolist()
        place, cause = (listed.index(number) + 1, None) if number in listed else (None, "outranked")
        factors = _factors(catalogue, own, offered, number)
    if cause:
        summary = f"Not in their top ten: {_LEFT_OUT[cause]}."
    else:
        strongest = sorted(
            (name for name in factors if factors[name] > _SLIGHT), key=lambda name: -factors[name]
        )
        why = ", and ".join(_FACTORS[name][1] for name in strongest[:2]) or "there are few others to offer"
        summary = f"Number {place} in their list: {why}."
    return {"rank": place, "left_out": cause, "factors": factors, "summary": summary}


def _cause(
    catalogue: Catalogue, own: Interactions, offered: Eligible, number: int, prediction: float
) -> str | None:
    """Name the first rule that keeps the item out, if any does."""
    if number == UNKNOWN or not catalogue.exists[number]:
        return "unknown"
    family, floors = catalogue.families[number], Filters().floors(catalogue)
    applies = {
        "has_it": number in own.items,
        "has_family": family in catalogue.families[own.items],
        "unavailable": number in catalogue.products.unavailable,
        "disliked": catalogue.lowest_mean[number] < floors.mean,
        "other_size": offered.shown[family] != number,
        "would_dislike": prediction < floors.prediction,
    }
    return next((cause for cause, holds in applies.items() if holds), None)


def _factors(catalogue: Catalogue, own: Interactions, offered: Eligible, number: int) -> dict[str, float]:
    (items,), (features,) = catalogue.candidates.describe(catalogue.by_family(own, 1), offered.pool)
    if not len(places := np.flatnonzero(items == catalogue.families[number])):
        return {}
    hidden = np.array(
        [[each.name.startswith(starts) for each in FEATURES] for starts, _ in _FACTORS.values()]
    )
    whole, typical = features[places[:1]], features[items >= 0].mean(axis=0)
    falls = catalogue.network.score(whole) - catalogue.network.score(np.where(hidden, typical, whole))
    return dict(zip(_FACTORS, falls.tolist(), strict=True))
