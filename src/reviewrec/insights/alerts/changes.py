"""This module finds the rating drops and the rising complaints of items, of brands and of the whole shop."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reviewrec.data.ragged import offsets_of
from reviewrec.data.reviews import Reviews
from reviewrec.insights.alerts.change_points import LEAST_BEFORE, LEAST_MARKS, YEAR, Rise, Series, Signal
from reviewrec.insights.alerts.comparison import Comparison, Complaint
from reviewrec.insights.alerts.signals import STARS, TOPIC, Signals
from reviewrec.insights.item_names import brands_of

SHOP, BRAND, ITEM = "shop", "brand", "item"
_OLDEST = 3 * YEAR  # after which a change is the new normal
_SAME_REVIEWS, _MOST_NAMED = 0.5, 4
_LEAST_ITEMS, _LEAST_BREADTH, _LEAST_Z, _TIMES_SHARED = 3, 0.4, 3.5, 3.0

Key = tuple[str, int, int, int]
"""A scope, a group, a family and a subject name a change from one day to the next."""


class Scope(NamedTuple):
    """A scope puts each item code in a group, or in none as -1. Brands have ``names``."""

    name: str
    groups: np.ndarray
    names: list[str]


@dataclass(eq=False)
class Change:
    """A change is a rise in a group's lost stars or in a complaint.

    Attributes:
        items: The codes of the items that show it. An item's own change lists first the item.
        keys: Its own key, and then those of the changes that it stands for.
    """

    scope: Scope
    family: int
    rise: Rise
    comparison: Comparison
    items: list[int]
    keys: list[Key] = field(init=False)

    def __post_init__(self) -> None:
        self.keys = [(self.scope.name, self.rise.group, self.family, self.rise.subject)]

    @cached_property
    def complaints(self) -> list[Complaint]:
        """List the complaint itself, or those that account for a drop."""
        if self.family != STARS:
            return [Complaint(self.family, self.rise.subject)]
        return [] if self.comparison.signals.reader is None else self.comparison.causes()

    @cached_property
    def evidence(self) -> np.ndarray:
        """Give the reviews since the change that make its leading complaint, or else that lose stars."""
        comparison = self.comparison
        rows = (
            np.intersect1d(comparison.making(self.complaints[0]), comparison.after)
            if self.complaints
            else self.rise.rows
        )
        return comparison.signals.reviews.copies.original[rows]


class ChangeFinder:
    """This finds the changes that are open on any day, from one reading of the reviews."""

    def __init__(self, signals: Signals) -> None:
        self._signals, reviews = signals, signals.reviews
        self._items = items = reviews.ids["item"].codes
        # A review that several items share counts once in a brand or in the shop.
        self._groups = {
            scope.name: (
                scope,
                np.where(reviews.copies.is_copy & (scope.name != ITEM), -1, scope.groups[items]),
            )
            for scope in _scopes(reviews)
        }
        self._series = {
            (name, family): Series(signal, groups, reviews.days)
            for name, (_, groups) in self._groups.items()
            for family, signal in signals.families.items()
        }
        self._rows = {}
        for name, (scope, groups) in self._groups.items():
            own = groups[signals.rows]
            sizes = np.bincount(own + 1, minlength=scope.groups.max(initial=0) + 2)
            self._rows[name] = signals.rows[np.argsort(own, kind="stable")], offsets_of(sizes)[1:]

    def rows_of(self, scope: str, group: int, last_day: int) -> np.ndarray:
        """Give a group's reviews up to a day, by day."""
        rows, offsets = self._rows[scope]
        rows = rows[offsets[group] : offsets[group + 1]]
        return rows[self._signals.reviews.days[rows] <= last_day]

    def open_on(self, last_day: int, today: int) -> list[Change]:
        """List the changes that the reviews up to a day show, each once. ``today`` tells which are stale."""
        found: dict[str, list[Change]] = {name: [] for name in self._groups}
        days = self._signals.reviews.days
        for (name, family), series in self._series.items():
            for rise in series.rises(last_day):
                rows = self.rows_of(name, rise.group, last_day)
                if days[rows[-1]] >= today - YEAR and rise.day >= days[rows[-1]] - _OLDEST:
                    comparison = Comparison(self._signals, rows, rise.day)
                    change = Change(self._groups[name][0], family, rise, comparison, [rise.group])
                    if family == STARS or comparison.is_real(change.complaints[0]):
                        found[name].append(change)
        changes = found[ITEM]
        for name in (BRAND, SHOP):
            for shared in found.get(name, []):
                changes = self._with_shared(shared, changes, found[ITEM])
        return _merged(changes)

    def _with_shared(self, shared: Change, changes: list[Change], of_items: list[Change]) -> list[Change]:
        """Put a brand's or the shop's change in place of its parts, if it is more than a few items' news.

        It is, if many of the items have it, or if the others show it together, each against its own past.
        """

        def is_part(change: Change) -> bool:
            same = change.keys[0][2:] == shared.keys[0][2:]
            return same and shared.scope.groups[change.items[0]] == shared.rise.group

        signal = self._signals.families[shared.family]
        sides = _ItemSides.of(signal, shared.rise.subject, shared.comparison, self._items)
        parts = [change for change in changes if is_part(change)]
        alarmed = [change.items[0] for change in of_items if is_part(change)]
        testable = np.sum((sides.before >= LEAST_BEFORE) & (sides.after >= LEAST_MARKS))
        is_broad = len(alarmed) >= max(_LEAST_ITEMS, _LEAST_BREADTH * testable)
        rest = np.setdiff1d(
            np.argsort(sides.excess)[: 1 - _LEAST_ITEMS], [*alarmed, *(i for c in parts for i in c.items)]
        )
        if not is_broad and sides.excess[rest].sum() <= _LEAST_Z * np.sqrt(sides.variance[rest].sum()):
            return changes
        typical = np.median(sides.rise[alarmed]) if is_broad else sides.pooled_rise(rest)
        parts = [part for part in parts if sides.pooled_rise(np.array(part.items)) <= _TIMES_SHARED * typical]
        showing = np.flatnonzero(sides.excess > 0)
        shared.items = showing[np.argsort(-sides.excess[showing], kind="stable")].tolist()
        shared.keys += [key for part in parts for key in part.keys]
        # A shop that sells one brand is best told of the brand.
        is_known = any(set(shared.items) <= set(part.items) for part in parts)
        return changes if is_known else [change for change in changes if change not in parts] + [shared]


class _ItemSides(NamedTuple):
    """For each item code, these are the terms of the Cochran-Mantel-Haenszel test at one cut."""

    before: np.ndarray
    after: np.ndarray
    rise: np.ndarray
    excess: np.ndarray
    variance: np.ndarray

    @classmethod
    def of(cls, signal: Signal, subject: int, comparison: Comparison, items: np.ndarray) -> _ItemSides:
        size, is_read, values = items.max() + 1, np.zeros(len(items), dtype=bool), np.zeros(len(items))
        marked = signal.marked[signal.subjects == subject]
        is_read[signal.rows], values[marked] = True, signal.weights[marked]
        (before, early, early_squares), (after, late, late_squares) = (
            [
                np.bincount(items[rows], terms, size)
                for terms in (is_read[rows], values[rows], values[rows] ** 2)
            ]
            for rows in (comparison.before, comparison.after)
        )
        count = (before + after).clip(min=1)
        weight, rise = before * after / count, late / after.clip(min=1) - early / before.clip(min=1)
        spread = (early_squares + late_squares - (early + late) ** 2 / count) / (count - 1).clip(min=1)
        return cls(before, after, rise, weight * rise, weight * spread.clip(min=0))

    def pooled_rise(self, items: np.ndarray) -> float:
        weights = self.before[items] * self.after[items] / (self.before + self.after)[items].clip(min=1)
        return float(self.excess[items].sum() / max(weights.sum(), 1e-9))


def _scopes(reviews: Reviews) -> list[Scope]:
    count = len(reviews.ids["item"])
    scopes = [Scope(ITEM, np.arange(count), [])]
    if count >= _LEAST_ITEMS:
        scopes.append(Scope(SHOP, np.zeros(count, dtype=np.int64), []))
    if (brands := brands_of(reviews)) is not None:
        groups = brands.rank("dense").fill_null(0).to_numpy().astype(np.int64) - 1
        groups[np.bincount(groups + 1)[groups + 1] < _LEAST_ITEMS] = -1
        scopes.append(Scope(BRAND, groups, brands.drop_nulls().unique().sort().to_list()))
    return scopes


def _merged(changes: list[Change]) -> list[Change]:
    """Keep one of the changes that rest on the same reviews, as a topic and its word do, or an item's sizes.

    A drop also takes in the complaints that began with it, and then names them.
    """
    kept: list[Change] = []
    holders: dict[tuple[str, int], list[Change]] = defaultdict(list)

    def priority(change: Change) -> tuple[bool, int, float, int]:
        # A topic says more than one of its words, unless the word is far clearer.
        strength = change.rise.strength * (2 if change.family == TOPIC else 1)
        return change.family != STARS, -len(change.comparison.rows), -round(strength, 6), change.rise.group

    for change in sorted(changes, key=priority):
        scope, rows = change.scope.name, change.evidence.tolist()
        for other in dict.fromkeys(each for row in rows for each in holders[scope, row]):
            if np.isin(rows, other.evidence).mean() >= _SAME_REVIEWS or _named_as_cause(change, other):
                other.keys += change.keys
                other.items += [item for item in change.items if item not in other.items]
                break
        else:
            kept.append(change)
            for row in change.comparison.signals.reviews.copies.original[change.rise.rows].tolist():
                holders[scope, row].append(change)
    return kept


def _named_as_cause(change: Change, drop: Change) -> bool:
    """Have a group's drop name a complaint that began at about the same time, and say whether it does."""
    if drop.family != STARS or drop.rise.group != change.rise.group:
        return False
    (complaint,), sizes = change.complaints, sorted(len(each.comparison.after) for each in (change, drop))
    if 2 * sizes[0] >= sizes[1] and complaint not in drop.complaints and len(drop.complaints) < _MOST_NAMED:
        drop.complaints.append(complaint)
    return 2 * sizes[0] >= sizes[1] and complaint in drop.complaints
