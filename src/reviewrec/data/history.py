"""The history rule decides which reviews a prediction may read. Every model asks here, in training too.

``past``
    The prediction for (user, item, time) reads reviews from strictly earlier days.
``others``
    It reads every review except that user's reviews of that item, and their copies.

Under either rule a person's reviews of one item count once: no window holds a repeat (see ``copies``).
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.appending import changed_rows
from reviewrec.data.changes import Revision
from reviewrec.data.clock import Clock
from reviewrec.data.codes import UNKNOWN, pair_keys
from reviewrec.data.history_cache import HistoryCache, RowCache
from reviewrec.data.ragged import owners_of, ranges, runs
from reviewrec.data.reviews import SIDES, Reviews, Side, days_of, documents_of
from reviewrec.data.sorted_index import SortedIndex, search_many

Rule = Literal["past", "others"]
Order = Side | Literal["day", "pair"]

LATEST = 2**30
"""A pair that gives no time has this day, which is after every review."""

_KEY_RANGE = 2**32  # an entity and a day or group share one sortable integer
_MERGE_RATIO = 1_000  # merging is worth its cost for new rows and queries that come to one in so many rows
_SMALL_INDEX_COST = 256  # an index for one question costs as much as so many more queries
_LARGE_TABLE = 2**16
_FOLDS = 10
_STAGE_SIZES = np.unique(np.r_[0, np.floor(1.15 ** np.arange(160))]).astype(np.int64)


def default_rule(reviews: Reviews) -> Rule:
    """Choose ``past`` if the reviews are dated and no one day holds most of them, else ``others``."""
    _, per_day = np.unique(reviews.days[reviews.targets], return_counts=True)
    return "past" if reviews.has_times and 2 * per_day.max(initial=0) <= per_day.sum() else "others"


def without_repeats(reviews: Reviews) -> Reviews:
    """Drop repeats, so that a person's reviews of an item count once. Users and items keep their codes."""
    is_repeat = reviews.copies.is_repeat
    if not is_repeat.any():
        return reviews
    rest = reviews.take(np.flatnonzero(~is_repeat))
    return replace(rest, roster={side: ids.names for side, ids in reviews.ids.items()})


@dataclass(frozen=True)
class Pairs:
    """Pairs are the queries to predict: user and item codes (``UNKNOWN`` for a new id) and days.

    ``documents`` holds the very reviews whose ratings are asked for. Only a non-causal model is given them.
    """

    codes: dict[Side, np.ndarray]
    days: np.ndarray
    documents: pl.Series | None = None

    def __len__(self) -> int:
        return len(self.days)

    def take(self, index: np.ndarray | slice) -> Pairs:
        """Select some of the pairs."""
        documents = None if self.documents is None else self.documents[index]
        return Pairs({side: codes[index] for side, codes in self.codes.items()}, self.days[index], documents)

    def override_windows(self, side: Side) -> Windows | None:
        """Return windows that override those of the history rule. Ordinary pairs have none."""
        return None


class Windows(NamedTuple):
    """Windows say which reviews each of some pairs may read, on one side.

    Entity ``e`` owns ``rows[offsets[e]:offsets[e + 1]]``. Pair ``p`` reads all that ``entity[p]`` owns,
    apart from ``rows[hide_from[p]:hide_to[p]]``. So a history is a prefix plus a suffix, and two running
    sums serve all of an entity's pairs.
    """

    rows: np.ndarray
    offsets: np.ndarray
    entity: np.ndarray
    hide_from: np.ndarray
    hide_to: np.ndarray

    @property
    def counts(self) -> np.ndarray:
        """Count the reviews that each pair reads."""
        owned = self.offsets[self.entity + 1] - self.offsets[self.entity]
        return owned - (self.hide_to - self.hide_from)

    @property
    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        """Return where each pair's prefix ends and its suffix starts, inclusive; -1 for an empty one."""
        before = np.where(self.hide_from > self.offsets[self.entity], self.hide_from - 1, -1)
        after = np.where(self.hide_to < self.offsets[self.entity + 1], self.hide_to, -1)
        return before, after

    def take(self, pairs: np.ndarray | slice = slice(None), trim: bool = False) -> Windows:
        """Select the windows of some pairs, keeping only the entities that those pairs need.

        ``trim`` also leaves out an entity's last rows, if none of the pairs reads them.
        """
        owner, hide_from, hide_to = self.entity[pairs], self.hide_from[pairs], self.hide_to[pairs]
        kept, entity = np.unique(owner, return_inverse=True)
        starts, ends = self.offsets[kept], self.offsets[kept + 1]
        if trim:
            read_to = np.where(hide_to < ends[entity], ends[entity], hide_from)
            np.maximum.at(ends := starts.copy(), entity, read_to)
            hide_to = np.minimum(hide_to, ends[entity])
        positions, offsets = ranges(starts, ends)
        shift = (offsets[:-1] - starts)[entity]
        return Windows(self.rows[positions], offsets, entity, hide_from + shift, hide_to + shift)

    def parts(self, rows: int) -> Iterator[tuple[np.ndarray, Windows]]:
        """Yield batches of pairs and their windows, each on about ``rows`` rows or on one entity's."""
        order = np.argsort(self.entity, kind="stable")
        ordered = self.entity[order]
        firsts = np.append(np.flatnonzero(np.diff(ordered, prepend=-1)), len(order))
        entities = ordered[firsts[:-1]]
        for run in runs(self.offsets[entities + 1] - self.offsets[entities] + 1, rows):
            members = order[firsts[run.start] : firsts[run.stop]]
            yield members, self.take(members, trim=True)

    def latest(self, limit: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the last ``limit`` positions in ``rows`` that each pair reads, flat, with offsets.

        Under ``past`` these are the newest reviews, and under ``others`` the last ones in the table.
        """
        counts = self.counts
        ranks, offsets = ranges((counts - limit).clip(min=0), counts)
        pair = owners_of(offsets)
        places = self.offsets[self.entity][pair] + ranks
        return places + (places >= self.hide_from[pair]) * (self.hide_to - self.hide_from)[pair], offsets

    def distinct(self) -> tuple[Windows, np.ndarray]:
        """Return each distinct window once, in order of entity, and each pair's index among them."""
        # A pair's hidden range follows from where it starts. Adding the entity keeps neighbours apart.
        _, first, inverse = np.unique(self.hide_from + self.entity, return_index=True, return_inverse=True)
        return self.take(first), inverse


Summary = Callable[[Windows], np.ndarray]
"""A summary gives an array row for each window."""


class History:
    """A history holds the known reviews, and applies the rule for which of them a prediction may read.

    Attributes:
        cache: What models have computed from these reviews.
    """

    def __init__(self, reviews: Reviews, rule: Rule, indexes: dict[Order, SortedIndex] | None = None) -> None:
        self.reviews = reviews
        self.rule = rule
        per_entity = {side: RowCache(len(reviews.ids[side]) + 1) for side in SIDES}
        self.cache = HistoryCache(RowCache(len(reviews)), per_entity)
        self._hidden_group: int | None = None
        self._indexes = indexes or {}

    def extend(self, more: Reviews) -> History:
        """Return a history with more reviews. Indexes and cached values that still hold are kept."""
        before = self.reviews
        known, old, old_days = len(before), before.copies, before.clock.days
        extended = History(before.extend(more), self.rule)
        reviews, new = extended.reviews, extended.reviews.copies
        # A new row can make a copy of an old one, join two groups, or move the day of the undated ones.
        olds = old.is_copy, old.is_repeat, old.group, before.days
        news = new.is_copy, new.is_repeat, new.group, reviews.days
        regrouped = np.concatenate(list(map(changed_rows, olds, news)))
        if not len(regrouped):
            extended._indexes = self._indexes.copy()
            if extended.settled_rows == self.settled_rows:
                extended.cache.settled = self.cache.settled
        retimed = changed_rows(old_days, reviews.clock.days)
        extended.cache.inherited = self.cache.inherited
        changed = np.concatenate([regrouped, retimed, np.arange(known, len(reviews))])
        extended.cache.per_review = self.cache.per_review.after(len(reviews), changed[:0])
        for side, ids in reviews.ids.items():
            extended.cache.per_entity[side] = self.cache.per_entity[side].after(
                len(ids) + 1, ids.codes[changed] + 1
            )
        return extended

    def revised(self, revision: Revision) -> History:
        """Return the history after edits, removals and additions.

        Cached values of unchanged reviews are kept.
        """
        history, gone = self, revision.gone
        if revision.rest is not self.reviews and revision.rest.frame is self.reviews.frame:
            history = self._with_same_rows(revision.rest)
        elif revision.rest is not self.reviews:
            history = History(revision.rest, self.rule)
            unchanged = self.cache.per_review.after(len(gone), revision.reworded)
            history.cache.per_review = unchanged.take(np.flatnonzero(~gone))
        return history.extend(revision.new) if len(revision.new) else history

    def _with_same_rows(self, reviews: Reviews) -> History:
        """Keep all that follows from the rows alone, as when only the catalogue has changed."""
        reviews.adopt(self.reviews.ids, self.reviews.copies)
        history, cache = History(reviews, self.rule, self._indexes.copy()), self.cache
        history.cache = HistoryCache(cache.per_review, cache.per_entity.copy(), settled=cache.settled)
        return history

    def with_reviews_hidden_for(self, pair: Pairs) -> History:
        """Return a view that hides from every pair what the rule ``others`` hides from this one.

        So those stay hidden when an unknown id stands in for the pair's user or item.
        """
        view = copy.copy(self)
        view._hidden_group = self._groups(pair).item() if self.rule == "others" else None
        return view

    def cached_summary(self, side: Side, key: Hashable, codes: np.ndarray, compute: Summary) -> np.ndarray:
        """Apply ``compute`` to each user's or item's full history, cached until it gets another review.

        ``key`` stands for the computation and its weights. ``UNKNOWN`` has an empty window.
        """
        return self.cache.per_entity[side].get(
            key, codes + 1, lambda numbers: compute(self.full_windows(side, numbers - 1))
        )

    def full_windows(self, side: Side, codes: np.ndarray) -> Windows:
        """Return windows that hide nothing, one for each code and in their order."""
        index, entity = self._index_of(side, self._entities(side, codes))
        positions, offsets = ranges(index.offsets[entity], index.offsets[entity + 1])
        return Windows(index.rows[positions], offsets, np.arange(len(codes)), offsets[1:], offsets[1:])

    def pairs(self, table: pl.DataFrame, with_documents: bool = False) -> Pairs:
        """Encode a table's ``user``, ``item`` and ``time``, and optionally its ``title`` and ``text``."""
        codes = {side: self.reviews.ids[side].lookup(table[side]) for side in SIDES}
        return Pairs(
            codes, days_of(table["time"], missing=LATEST), documents_of(table) if with_documents else None
        )

    @property
    def clock(self) -> Clock:
        """Return the clock on which models measure the ages of the known reviews."""
        return self.reviews.clock

    def days_of(self, pairs: Pairs) -> np.ndarray:
        """Return each pair's day on the ``clock``.

        A pair with no time falls on the first day that reads every review.
        """
        clock, past = self.clock, self.rule == "past"
        days = np.full(len(pairs), clock.last_day + past)
        if (dated := pairs.days != LATEST).any():
            days[dated] = clock.at(pairs.days[dated], inclusive=not past)
        return days

    def training_pairs(self, rows: np.ndarray) -> Pairs:
        """Return the pairs of some known reviews, as they are predicted in training."""
        return Pairs({side: self.reviews.ids[side].codes[rows] for side in SIDES}, self.reviews.days[rows])

    def windows(self, side: Side, pairs: Pairs) -> Windows:
        """Return the reviews by each pair's user, or of its item, that its prediction may read."""
        if (own := pairs.override_windows(side)) is not None:
            return own
        owners = self._entities(side, pairs.codes[side])
        index, entity = self._index_of(side, owners)
        if self.rule == "past" and (pairs.days == LATEST).all():  # which spares a search for each pair
            ends = index.offsets[entity + 1]
            return Windows(index.rows, index.offsets, entity, ends, ends)
        key = owners * _KEY_RANGE + (pairs.days if self.rule == "past" else self._groups(pairs))
        hide_from = search_many(index.keys, key)
        if self.rule == "past":
            hide_to = index.offsets[entity + 1]
        else:
            hide_to = search_many(index.keys, key, side="right")
        return Windows(index.rows, index.offsets, entity, hide_from, hide_to)

    def stages(self, pairs: Pairs) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        """Sort pairs into a few stages, for quantities fitted on the whole table, such as biases.

        Yields the pairs of a stage, and rows that all of them may read (``None``: every row). Under ``past``
        those are the oldest rows, in steps of 15%; under ``others``, nine folds of ten. A pair's stage does
        not depend on the other pairs.
        """
        if self.rule == "past" and (pairs.days > self.reviews.last_day).all():  # which spares the index
            stage = np.full(len(pairs), -1)
        elif self.rule == "past":
            order, days = self.by_day
            readable = np.searchsorted(days, pairs.days)
            stage = _STAGE_SIZES[np.searchsorted(_STAGE_SIZES, readable, side="right") - 1]
            stage[readable == len(days)] = -1
        else:
            groups = self._groups(pairs)
            stage = np.where(groups == LATEST, -1, groups % _FOLDS)
        for number in np.unique(stage):
            members = np.flatnonzero(stage == number)
            if number == -1:
                yield members, None
            elif self.rule == "past":
                yield members, order[:number]
            else:
                yield members, np.flatnonzero(self.reviews.copies.group % _FOLDS != number)

    @property
    def settled_rows(self) -> int:
        """Count the first rows, on which a quantity of the whole table may be fitted in place of all.

        A large table leaves out up to its last thousandth, so that few new reviews call for a new fit.
        """
        size = len(self.reviews)
        return size if size < _LARGE_TABLE else size - size % 2 ** (size.bit_length() - 11)

    @property
    def by_day(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that are no repeats, oldest first, and their days."""
        index = self.index("day")
        return index.rows, index.keys

    def index(self, by: Order) -> SortedIndex:
        """Give the index of all the rows, after merging in those that have been appended."""
        index, size = self._indexes.get(by), len(self.reviews)
        if index is None or index.covered < size:
            index = index or SortedIndex.empty()
            rows, entities, keys = self._entries(by, index.covered)
            # One more entity, which owns nothing, stands for unknown ids.
            counts = np.bincount(entities, minlength=self._entity_count(by) + 1)
            index = self._indexes[by] = index.with_rows(rows, keys, counts, size)
        return index

    def _index_of(self, by: Order, entities: np.ndarray) -> tuple[SortedIndex, np.ndarray]:
        """Give an index that holds at least these entities' rows, and the entities' numbers in it.

        Merging copies the whole index. So in a large table a few new rows wait, and a small question gets
        an index of its own.
        """
        index, size = self._indexes.get(by), len(self.reviews)
        if (
            index is None
            or index.covered == size
            or (size - index.covered + len(entities) + _SMALL_INDEX_COST) * _MERGE_RATIO > size
        ):
            return self.index(by), entities
        wanted, places = np.unique(entities, return_inverse=True)
        rows, owners, keys = self._entries(by, index.covered)
        owner_places = np.searchsorted(wanted, owners)
        kept = wanted.take(owner_places, mode="clip") == owners if len(wanted) else owners < 0
        counts = np.bincount(owner_places[kept], minlength=len(wanted))
        return index.of_entities(wanted).with_rows(rows[kept], keys[kept], counts, size), places

    def _entries(self, by: Order, start: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give the rows from ``start`` on that belong in an index, with their entities and their keys."""
        reviews, rows = self.reviews, np.arange(start, len(self.reviews))
        if by == "pair":
            users, items = (reviews.ids[side].codes[start:] for side in SIDES)
            return rows, users, pair_keys(users, items)
        # A copy tells about its item, but nothing new about its author.
        rows = rows[~(reviews.copies.is_copy if by == "user" else reviews.copies.is_repeat)[start:]]
        if by == "day":
            return rows, np.zeros_like(rows), reviews.days[rows]
        codes = reviews.ids[by].codes[rows]
        hidden_by = reviews.days if self.rule == "past" else reviews.copies.group
        return rows, codes, codes * _KEY_RANGE + hidden_by[rows]

    def _entity_count(self, by: Order) -> int:
        return 1 if by == "day" else len(self.reviews.ids["user" if by == "pair" else by])

    def _entities(self, side: Side, codes: np.ndarray) -> np.ndarray:
        return np.where(codes == UNKNOWN, self._entity_count(side), codes)

    def _groups(self, pairs: Pairs) -> np.ndarray:
        """Return the group of each pair's own review, or ``LATEST``, which hides nothing, if it has none."""
        if self._hidden_group is not None:
            return np.full(len(pairs), self._hidden_group)
        index, _ = self._index_of("pair", self._entities("user", pairs.codes["user"]))
        wanted, groups = pair_keys(pairs.codes["user"], pairs.codes["item"]), np.full(len(pairs), LATEST)
        first = np.searchsorted(index.keys, wanted)
        found = first < np.searchsorted(index.keys, wanted, side="right")
        groups[found] = self.reviews.copies.group[index.rows[first[found]]]
        return groups
