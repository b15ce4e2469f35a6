"""This module decides which items may be shown and how many, and which member stands for each family."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from reviewrec.checks import check_number
from reviewrec.data.attributes import Where, check_where, matching_rows
from reviewrec.data.codes import UNKNOWN
from reviewrec.errors import DataError
from reviewrec.io.reading import read_items
from reviewrec.io.reading.table import quote
from reviewrec.recommend.candidates import CandidatePool
from reviewrec.recommend.catalogue import Catalogue
from reviewrec.recommend.family_members import leading_members
from reviewrec.recommend.unknown_items import warn

MOST_PER_LIST = 10_000
_MOST_NAMED = 5


class Floors(NamedTuple):
    """These are the lowest mean rating and the lowest predicted rating that a listed item may have."""

    mean: float
    prediction: float


# As shares of the scale. Of five stars they are 3, and 2.5, under which a prediction rounds to a dislike.
_DEFAULT_FLOORS = Floors(1 / 2, 3 / 8)


@dataclass(frozen=True)
class Filters:
    """These are the arguments that narrow both ``Model.recommend`` and ``Model.similar``."""

    allow: Any = None
    exclude: Any = None
    where: Where | None = None
    floor: float | None = None
    unavailable: bool = False

    def floors(self, catalogue: Catalogue) -> Floors:
        """Give the floors. One that the caller sets holds for both."""
        low, high = catalogue.candidates.scale
        if self.floor is None:
            return Floors(*(low + share * (high - low) for share in _DEFAULT_FLOORS))
        check_number("floor", self.floor, low, high, whole=False)
        return Floors(self.floor, self.floor)


class Eligible(NamedTuple):
    """The ``pool`` holds families. ``shown`` gives, by a family's number, the member to show for it."""

    pool: CandidatePool
    shown: np.ndarray


def check_length(k: Any) -> None:
    """Refuse a ``k`` that is not a usable length for a list."""
    check_number("k", k, 1, MOST_PER_LIST)


def eligible(catalogue: Catalogue, filters: Filters) -> Eligible:
    """Apply the filters. Without any, the answer is kept for as long as the catalogue."""
    if filters.allow is None and filters.exclude is None and filters.where is None:
        version = filters.floors(catalogue), filters.unavailable
        return catalogue.cached(Eligible, lambda: _eligible(catalogue, filters), version)
    return _eligible(catalogue, filters)


def _eligible(catalogue: Catalogue, filters: Filters) -> Eligible:
    families, reviews = catalogue.families, catalogue.history.reviews
    allowed = catalogue.exists & ~(catalogue.lowest_mean < filters.floors(catalogue).mean)
    if not filters.unavailable:
        allowed[catalogue.products.unavailable] = False
    if filters.where is not None and check_where(filters.where):
        allowed &= _flags(
            catalogue, catalogue.products.rows[matching_rows(reviews.attributes, filters.where)]
        )
    if filters.allow is not None:
        names = read_items(filters.allow, reviews)
        if len(names) and (catalogue.items.lookup(names) == UNKNOWN).all():
            raise DataError(
                f"No allowed item, such as {quote(names[0])}, has a review, an order or a catalogue entry. "
                f"Give ids as the reviews have them, such as {quote(catalogue.items.names[0])}."
            )
        allowed &= _flags(catalogue, known_numbers(catalogue, names, "allowed"))
    if filters.exclude is not None:
        excluded = known_numbers(catalogue, read_items(filters.exclude, reviews), "excluded")
        allowed &= ~_flags(catalogue, families[excluded])[families]
    order = catalogue.candidates.demand.order
    order = order[_flags(catalogue, families[allowed])[order]]
    return Eligible(catalogue.candidates.pool_of(order), leading_members(catalogue, allowed))


def known_numbers(catalogue: Catalogue, names: pl.Series, role: str) -> np.ndarray:
    """Number the known items. The others get a note and no error, as they may just be new."""
    numbers = catalogue.items.lookup(names)
    known = numbers != UNKNOWN
    if not known.all():
        unknown = names.filter(~known).unique(maintain_order=True)
        named = ", ".join(map(quote, unknown.head(_MOST_NAMED))) + ", ..." * (len(unknown) > _MOST_NAMED)
        if known.any():
            warn(f"No review or order is known for {len(unknown):,} of the {role} items: {named}.")
        else:
            warn(
                f"No review or order is known for any of the {role} items, so that list had no effect: "
                f"{named}. Ids must be as the reviews have them, such as {quote(catalogue.items.names[0])}."
            )
    return numbers[known]


def _flags(catalogue: Catalogue, numbers: np.ndarray) -> np.ndarray:
    flags = np.zeros(len(catalogue.items), dtype=bool)
    flags[numbers] = True
    return flags
