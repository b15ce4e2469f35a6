"""This module defines an alert, and the helpers that word its sentence and choose its quotations."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import chain, zip_longest

RATING_DROP, COMPLAINT, WATCHED, BURST = "rating_drop", "complaint", "watched", "burst"
NEW, ONGOING, RESOLVED = "new", "ongoing", "resolved"
MOST_QUOTES = 3


@dataclass(eq=False)
class Alert:
    """An alert has the columns that ``Model.alerts`` documents, with item codes for ids and NaN for null.

    Attributes:
        group: The brand, or the shop, whose change it is. An item's own alert has none.
        is_urgent: Whether it goes before the rest for safety's sake.
        can_wait: Whether it goes after the other open alerts, as an old report or a vague drop does.
        needs_host: Whether it is too slight to list, unless another alert of its item takes it in.
        in_brief: The words for its reports in the sentence of another alert, which takes it in.
        complainers: The reviews that make its complaints or its reports. A copy stands for its original.
    """

    kind: str
    items: list[int]
    time: date | None
    summary: str
    reviews: int
    harm: float
    status: str = NEW
    topic: str | None = None
    words: list[str] = field(default_factory=list)
    quotes: list[str] = field(default_factory=list)
    rating_before: float = math.nan
    rating_after: float = math.nan
    stars_lost: float = math.nan
    share_before: float = math.nan
    share_after: float = math.nan
    group: str | None = None
    is_urgent: bool = False
    can_wait: bool = False
    needs_host: bool = False
    in_brief: str = ""
    complainers: set[int] = field(default_factory=set)


def date_of(day: int) -> date:
    """Convert a count of days since 1970."""
    return date(1970, 1, 1) + timedelta(int(day))


def written(day: date) -> str:
    """Write a day as in 3 March 2024."""
    return f"{day.day} {day:%B} {day.year}"


def moved(shares: tuple[float, float]) -> str:
    """Write two shares as in "2% to 35%"."""
    return " to ".join(f"{share:.1%}" if 0 < share < 0.0095 else f"{share:.0%}" for share in shares)


def distinct(quotes: list[str]) -> list[str]:
    """Keep the first few quotations, without repeats or any that is part of another."""
    quotes = list(dict.fromkeys(quotes))
    return [each for each in quotes if sum(each in other for other in quotes) == 1][:MOST_QUOTES]


def in_turn(lists: list[list[str]], most: int) -> list[str]:
    """Take the first of each list, then the second of each, and so on."""
    return list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*lists)))))[:most]
