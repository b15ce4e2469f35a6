"""This module finds the rating drops and the rising complaints of items, of brands and of the whole shop.

A brand's or the shop's pooled reviews are tested as an item's are. Changes that rest on the same reviews are
then merged, so that a drop and its causes, or a topic and its word, make one alert.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from reviewrec.data.ragged import offsets_of
from reviewrec.insights.alerts.causes import Causes, is_real
from reviewrec.insights.alerts.change_points import YEAR, Rise, Series, Signal
from reviewrec.insights.alerts.comparison import Comparison
from reviewrec.insights.alerts.evidence import Evidence
from reviewrec.insights.alerts.sharing import LEAST_ITEMS, ItemRises
from reviewrec.insights.alerts.signals import LOST_STARS, STARS, TOPIC, Complaint, Signals
from reviewrec.kernels.jit import thread_count

T = TypeVar("T")

ITEM, BRAND, SHOP = _SCOPES = "item", "brand", "shop"
_OLDEST, _OLDEST_DROP = 3 * YEAR, 2 * YEAR  # after which a change is the new normal
_OLDEST_HARMLESS, _LEAST_FALL = YEAR // 2, 0.025  # the stars have had time to fall by this share of the scale
_SAME_REVIEWS, _MOST_NAMED = 0.5, 4
_MOST_TRIED, _TIMES_SHARED = 25, 3.0


class Key(NamedTuple):
    """A key names a change from one day to the next."""

    scope: str
    group: int
    family: int
    subject: int


class Scope(NamedTuple):
    """A scope puts each item code in a group, or in none as -1. All but items have ``names``."""

    groups: np.ndarray
    names: list[str]


@dataclass(eq=False)
class Change:
    """A change is a rise in a group's lost stars or in a complaint.

    Attributes:
        items: The codes of the items that show it. An item's own change lists first the item.
        keys: Its own key, and then those of the changes that it stands for.
    """

    keys: list[Key]
    strength: float
    comparison: Comparison
    group_name: str | None
    items: list[int] = field(default_factory=list)

    @property
    def key(self) -> Key:
        """Give its own key."""
        return self.keys[0]

    @property
    def own_keys(self) -> list[Key]:
        """List the keys of the same news. A drop is more than its cause, and a brand more than its item."""
        scope, _, family, _ = self.key
        return [key for key in self.keys if key.scope == scope and (key.family == STARS or family != STARS)]

    @property
    def risen(self) -> Complaint:
        """Give what rose."""
        return Complaint(self.key.family, self.key.subject)

    @cached_property
    def causes(self) -> Causes:
        """Give the complaints that rose with a drop."""
        return Causes(self.comparison)

    @cached_property
    def complaints(self) -> list[Complaint]:
        """List the complaint itself, or those that account for a drop."""
        if self.risen != LOST_STARS:
            return [self.risen]
        return [] if self.comparison.signals.reader is None else self.causes.leading()

    def reviews_making(self, complaint: Complaint) -> set[int]:
        """Give the reviews since the change that make a complaint. A copy stands for its original."""
        original = self.comparison.signals.reviews.copies.original
        return set(original[self.comparison.making(complaint)[1]].tolist())

    @cached_property
    def origins(self) -> list[int]:
        """List the items that were first given the reviews that show it. Their sizes may have copies."""
        reviews, rows = self.comparison.signals.reviews, self.comparison.making(self.risen)[1]
        return np.flatnonzero(np.bincount(reviews.ids["item"].codes[reviews.copies.original[rows]])).tolist()

    @cached_property
    def evidence(self) -> set[int]:
        """Give the reviews since the change that make its leading complaint, or else that lose stars."""
        return self.reviews_making([*self.complaints, LOST_STARS][0])


class ChangeFinder:
    """This finds the changes that are open on any day, from one reading of the reviews."""

    def __init__(self, signals: Signals) -> None:
        self._signals, reviews = signals, signals.reviews
        self._scopes, self._rows = _scopes(signals), {}
        parts: dict[tuple[str, int], tuple[Signal, np.ndarray]] = {}
        for name, scope in self._scopes.items():
            # A review that several items share counts once in a brand or in the shop.
            groups = np.where(
                reviews.copies.is_copy & (name != ITEM), -1, scope.groups[reviews.ids["item"].codes]
            )
            parts |= {(name, family): (signal, groups) for family, signal in signals.families.items()}
            rows = signals.rows[np.argsort(groups[signals.rows], kind="stable")]
            sizes = np.bincount(groups[rows] + 1, minlength=scope.groups.max(initial=0) + 2)
            self._rows[name] = rows, reviews.days[rows], offsets_of(sizes)[1:]
        self._series = _on_all_cores(lambda part: Series(part[0], part[1], reviews.days), parts)

    def rows_of(self, scope: str, group: int, last_day: int) -> np.ndarray:
        """Give a group's reviews up to a day, by day."""
        rows, days, offsets = self._rows[scope]
        start, end = offsets[group : group + 2]
        return rows[start : start + days[start:end].searchsorted(last_day, "right")]

    def open_on(self, last_day: int, today: int) -> list[Change]:
        """List the changes that the reviews up to a day show, each once. ``today`` tells which are stale."""
        rises = _on_all_cores(lambda series: series.rises(last_day), self._series)
        changes = list(self._candidates(ITEM, rises, last_day, today))
        alarmed = defaultdict(list)
        for change in changes:
            change.items = [change.key.group]
            alarmed[change.risen].append(change.key.group)
        for scope in (BRAND, SHOP):
            for shared in self._candidates(scope, rises, last_day, today):
                changes = self._with_shared(shared, changes, alarmed[shared.risen])
        return _merged(changes)

    def _candidates(
        self, scope: str, rises: dict[tuple[str, int], list[Rise]], last_day: int, today: int
    ) -> Iterator[Change]:
        """Yield each group's drop, and its strongest real complaints, unless they are stale.

        A look-alike, such as the item's own name, still shows that reviews changed, and may confirm a drop.
        """
        days, drops = self._signals.reviews.days, set[int]()
        for family in self._signals.families if scope in self._scopes else ():
            names, tried = self._scopes[scope].names, Counter[int]()
            for group, subject, day, strength, is_drop, has_drop in sorted(
                rises[scope, family], key=lambda rise: -rise.strength
            ):
                if group in drops if is_drop else tried[group] >= _MOST_TRIED:
                    continue
                rows = self.rows_of(scope, group, last_day)
                age = days[rows[-1]] - day
                if days[rows[-1]] < today - YEAR or age > _OLDEST:
                    continue
                comparison, name = Comparison(self._signals, rows, day), names[group] if names else None
                change = Change([Key(scope, group, family, subject)], strength, comparison, name)
                tried[group] += not is_drop
                if not is_drop and _is_real(change):
                    yield change
                elif (is_drop or has_drop) and group not in drops and age <= _OLDEST_DROP:
                    change.keys.insert(0, Key(scope, group, *LOST_STARS))
                    drops.add(group)
                    yield change

    def _with_shared(self, shared: Change, changes: list[Change], alarmed: list[int]) -> list[Change]:
        """Put a brand's or the shop's change in place of its parts, unless a few items account for it."""
        inside = self._scopes[shared.key.scope].groups == shared.key.group
        explained = [item for other in changes if other.key.scope != shared.key.scope for item in other.items]
        rises = ItemRises(shared.comparison, shared.risen)
        typical = rises.shared_rise([item for item in alarmed if inside[item]], explained)
        if typical is None:
            return changes
        parts = [
            part
            for part in changes
            if part.risen == shared.risen
            and inside[part.items[0]]
            and rises.rise_of(part.items) <= _TIMES_SHARED * typical
        ]
        shared.items = list(dict.fromkeys(rises.showing + [item for part in parts for item in part.items]))
        if any(set(shared.items) <= set(part.items) for part in parts):
            return changes  # one brand has it all
        shared.keys += [key for part in parts for key in part.keys]
        return [change for change in changes if change not in parts] + [shared]


def _on_all_cores(work: Callable[[Any], T], parts: dict[tuple[str, int], Any]) -> dict[tuple[str, int], T]:
    """Work on each scope's each family. The words come last and take longest, so they are started first."""
    keys = sorted(parts, key=lambda key: -key[1])
    with ThreadPoolExecutor(thread_count()) as pool:
        return dict(zip(keys, pool.map(work, map(parts.get, keys)), strict=True))


def _is_real(change: Change) -> bool:
    """Rule out a look-alike, a word that nobody blames, and an old complaint that cost no stars."""
    comparison, signals = change.comparison, change.comparison.signals
    is_old = signals.reviews.days[comparison.rows[-1]] - comparison.day > _OLDEST_HARMLESS
    is_harmless = is_old and comparison.ratings[0] - comparison.ratings[1] < _LEAST_FALL * signals.span
    if is_harmless or not is_real(comparison, change.risen):
        return False
    return change.key.family == TOPIC or Evidence.of(comparison, change.risen).is_blamed


def _scopes(signals: Signals) -> dict[str, Scope]:
    count = len(signals.reviews.ids["item"])
    scopes = {ITEM: Scope(np.arange(count), [])}
    if count >= LEAST_ITEMS:
        scopes[SHOP] = Scope(np.zeros(count, dtype=np.int64), ["The shop"])
    if (brands := signals.brands) is not None:
        groups = brands.rank("dense").fill_null(0).to_numpy().astype(np.int64) - 1
        groups[np.bincount(groups + 1)[groups + 1] < LEAST_ITEMS] = -1
        scopes[BRAND] = Scope(groups, brands.drop_nulls().unique().sort().to_list())
    return scopes


def _merged(changes: list[Change]) -> list[Change]:
    """Keep one of the changes that rest on the same reviews, as a topic and its word do, or an item's sizes.

    A drop also takes in the complaints that began with it, and then names them.
    """
    kept: list[Change] = []
    holders: dict[int, list[Change]] = defaultdict(list)

    def priority(change: Change) -> tuple[bool, int, float, int]:
        # A topic says more than one of its words, unless the word is far clearer.
        strength = change.strength * (2 if change.key.family == TOPIC else 1)
        if change.risen != LOST_STARS:
            before, after = change.comparison.shares(change.risen)
            strength *= after - before
        return change.key.family != STARS, -len(change.comparison.rows), -round(strength, 6), change.key.group

    for change in sorted(changes, key=priority):
        for other in dict.fromkeys(each for item in change.origins for each in holders.get(item, ())):
            if _is_same_news(change, other) or _named_as_cause(change, other):
                other.keys += change.keys
                other.items = list(dict.fromkeys(other.items + change.items))
                break
        else:
            kept.append(change)
            for item in change.origins:
                holders[item].append(change)
    return kept


def _is_same_news(change: Change, other: Change) -> bool:
    """Say whether another change rests on most of the same reviews.

    Across scopes, it must be a wider one, and not of the same thing: that was kept apart for being far worse.
    """
    own, others = (_SCOPES.index(each.key.scope) for each in (change, other))
    can_hold = own == others or (own < others and change.risen not in (other.risen, LOST_STARS))
    return can_hold and len(change.evidence & other.evidence) >= _SAME_REVIEWS * len(change.evidence)


def _named_as_cause(change: Change, drop: Change) -> bool:
    """Have a group's drop name a complaint that began at about the same time, and say whether it does."""
    fewer, more = sorted(len(each.comparison.after) for each in (change, drop))
    if drop.risen != LOST_STARS or drop.key[:2] != change.key[:2] or 2 * fewer < more:
        return False
    is_open = change.risen not in drop.complaints and len(drop.complaints) < _MOST_NAMED
    if is_open and len(drop.reviews_making(change.risen)) and is_real(drop.comparison, change.risen):
        drop.complaints.append(change.risen)
    return change.risen in drop.complaints
