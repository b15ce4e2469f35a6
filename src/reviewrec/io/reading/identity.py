"""Find by record linkage which rows of two tables are one review, and merge its versions.

A review is known by its id; else by its author, item and day; else by its content. Each rule pairs off rows
one to one, and leaves the rest to the next. So three guests' "Great" match three earlier ones, and no more.

1. The same review id, unless three of item, author, day and words differ, as when two sources both number
   from 1. Rows with different ids are never linked.
2. The same author, item, rating and words. The time may be less exact, in another zone, or missing.
3. The same item, day, rating and words, where one row has no author, as a shop may make a review anonymous.
   Short words need the same exact time, or tables that overlap: they share another review, or half of their
   guests over the period that both cover.
4. The same author, item and day, which is an edit. Within one file these are two reviews, unless they share
   an id or an exact time. Where both have exact times that differ, or neither has a date, the newer table
   must also show that the earlier version is gone: see ``covers``.
"""

from __future__ import annotations

from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.guests import IS_DISTINCTIVE, IS_GUEST
from reviewrec.data.reviews import SCHEMA
from reviewrec.data.tombstones import FURTHEST_ZONE
from reviewrec.io.reading.coverage import covers
from reviewrec.io.reading.rows import WITHDRAWN
from reviewrec.io.reading.texts import without_markup
from reviewrec.text.names import names_after_edit

NONE = -1
STATES_A_REVIEW = pl.col("reason").is_null() | (pl.col("reason") == WITHDRAWN)
"""The rows that say what a review is now. The others are faulty, or repeats."""

_SECOND = 10**6
_MINUTE, _DAY = 60 * _SECOND, 86_400 * _SECOND
_ZONE = FURTHEST_ZONE // timedelta(microseconds=1)
HAS_OWN_TIME = pl.col("time").dt.epoch() % (15 * _MINUTE) != 0
"""A time on the quarter hour may be only a date, at midnight in some zone."""

Columns = dict[str, np.ndarray]


class MatchedRows(NamedTuple):
    """These are the rows of a new table that an old one has too.

    Attributes:
        rows: Their numbers in the new table.
        partners: Their numbers in the old one.
        old: The old versions.
        merged: The new versions under the old keys, with what they lack taken from the old.
        differs: Whether that is any change.
    """

    rows: np.ndarray
    partners: np.ndarray
    old: pl.DataFrame
    merged: pl.DataFrame
    differs: np.ndarray


def compare(new: pl.DataFrame, old: pl.DataFrame) -> MatchedRows | None:
    """Link and merge any shared rows. ``new`` has the flags ``no_title``, ``no_text`` and ``zero``."""
    partners = match(new, old)
    if not len(rows := np.flatnonzero(partners != NONE)):
        return None
    before = old.select(*SCHEMA)[partners[rows]]
    merged = _merged(new[rows], before)
    changes = (merged[name].ne_missing(before[name]).to_numpy() for name in SCHEMA if name != "changed")
    return MatchedRows(rows, partners[rows], before, merged, np.logical_or.reduce(list(changes)))


def match(new: pl.DataFrame, old: pl.DataFrame) -> np.ndarray:
    """Give for each new row the old row that is the same review, or ``NONE``."""
    partners = np.full(len(new), NONE)
    if not len(old) or not len(theirs := _candidates(new, old)) or not len(ours := _usable(new)):
        return partners
    # Most rows of a repeated export have the key that they had, which spares reading their texts.
    first, second = _pair_off(new["key"].to_numpy()[ours], old["key"].to_numpy()[theirs])
    partners[ours[first]] = theirs[second]
    ours, theirs = np.delete(ours, first), np.delete(theirs, second)
    if len(ours) and len(theirs):
        linker = _Linker(new[ours], old[theirs], overlap=bool(len(first)))
        linker.by_id()
        linker.by_content()
        if linker.tentative.any() and not linker.overlap:
            linker.settle_tentative(min(_guests_during(old, new), _guests_during(new, old)))
        linker.as_edits()
        found = linker.partners != NONE
        partners[ours[found]] = theirs[linker.partners[found]]
        if len(doubtful := ours[linker.doubtful]):
            partners[doubtful[~_are_edits(new, old, partners, doubtful)]] = NONE
    return partners


def _are_edits(new: pl.DataFrame, old: pl.DataFrame, partners: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Say of some linked new rows whether the table with the newer version covers the older one."""
    is_held = np.zeros(len(old), dtype=bool)
    is_held[partners[partners != NONE]] = True
    ours, theirs = (
        table.select(pl.coalesce("^(changed|written)$")).to_series().gather(at)
        for table, at in ((new, rows), (old, partners[rows]))
    )
    is_older = (ours < theirs).fill_null(False).to_numpy()
    forwards = covers(new, old, is_held | are_set_aside(old), partners[rows])
    return np.where(is_older, covers(old, new, (partners != NONE) | are_set_aside(new), rows), forwards)


def are_set_aside(rows: pl.DataFrame) -> np.ndarray:
    """Say which rows have a ``reason`` not to be kept."""
    return rows["reason"].is_not_null().to_numpy() if "reason" in rows else np.zeros(len(rows), dtype=bool)


class _Linker:
    """Pairs off the rows of two tables, one rule after another.

    Attributes:
        overlap: Whether the tables surely share a review, as two exports of one period do.
        tentative: The new rows that are paired only as a guest's short words with no exact time.
        doubtful: The new rows that may as well be their author's second review of the item.
    """

    def __init__(self, new: pl.DataFrame, old: pl.DataFrame, overlap: bool) -> None:
        titled = all((table["title"] != "").any() for table in (new, old))
        self.new, self.old = _features(new, titled), _features(old, titled)
        self.partners, self.tentative = np.full(len(new), NONE), np.zeros(len(new), dtype=bool)
        self.doubtful = np.zeros(len(new), dtype=bool)
        self._taken, self._by_key = np.zeros(len(old), dtype=bool), overlap

    @property
    def overlap(self) -> bool:
        return self._by_key or bool(((self.partners != NONE) & ~self.tentative).any())

    def by_id(self) -> None:
        for keys in (["id", "item"], ["id"]):
            self._link(keys, self.new["has_id"], self.old["has_id"], _not_a_clash)

    def by_content(self) -> None:
        """The same words and stars, at a time that is the same, less precise, in another zone, or missing."""
        new, old, content = self.new, self.old, ["author", "item", "words", "rating"]
        if new["dated"].any() and old["dated"].any():
            self._link_unless_ids([*content, "time"], "dated", "dated")
            for unit in ("second", "minute", "day"):
                self._link_either_way([*content, unit], f"only_{unit}", "dated")
            self._link_unless_ids([*content, "day"], "told_apart", "told_apart", _both_dated)
            self._link_unless_ids(content, "told_apart", "told_apart", _in_another_zone)
            self._link_unless_ids([*content, "offset"], "own_time", "own_time", _in_another_zone)
            self._link_either_way(["item", "words", "rating", "day"], "long_guest", "long", _both_dated)
            self._link_either_way(["item", "words", "rating", "time"], "guest", "own_time")
            days = new["day"]
            for shift in (-1, 1):
                new["day"] = days + shift
                self._link_either_way([*content, "day"], "only_day", "dated", _across_midnight)
            new["day"] = days
        self._link_either_way(content, "timeless", "any", _not_written_later)

    def settle_tentative(self, guests: int) -> None:
        """Two guests may well say the same on one day. If half of them do, the tables overlap."""
        if 2 * self.tentative.sum() < guests:
            self._taken[self.partners[self.tentative]] = False
            self.partners[self.tentative] = NONE
        self.tentative[:] = False

    def as_edits(self) -> None:
        self._link_unless_ids(["author", "item", "words"], "told_apart", "told_apart", _on_one_day_or_none)
        self._link_unless_ids(["author", "item", "time"], "named", "named", _both_dated)
        self._link_unless_ids(["author", "item", "day"], "named", "named", _at_one_moment)
        self._link_in_doubt(["author", "item", "day"], "named", _both_dated)
        if (
            self.overlap and not self.new["posted"].any()
        ):  # so an old version that is still unpaired is missing from the new table
            self._link_either_way(["item", "words", "rating", "day"], "guest", "named", _both_dated)
            self._link_unless_ids(["author", "item", "time"], "own_time", "own_time")
            self._link_in_doubt(["author", "item"], "named_undated")

    def _link_in_doubt(self, keys: list[str], flag: str, test: _Test | None = None) -> None:
        was_alone = self.partners == NONE
        self._link_unless_ids(keys, flag, flag, test)
        self.doubtful |= was_alone & (self.partners != NONE)

    def _link_either_way(self, keys: list[str], one: str, other: str, test: _Test | None = None) -> None:
        self._link_unless_ids(keys, one, other, test)
        self._link_unless_ids(keys, other, one, test)

    def _link_unless_ids(self, keys: list[str], ours: str, theirs: str, test: _Test | None = None) -> None:
        """Among the rows with these flags. Two reviews with different ids are different, however alike."""
        new, old = self.new[ours] & self.new["comparable"], self.old[theirs]
        for first, second in (
            self._link(keys, new & ~self.new["has_id"], old, test),
            self._link(keys, new & self.new["has_id"], old & ~self.old["has_id"], test),
        ):
            exact = (self.new["own_time"][first] & self.old["own_time"][second]) | self.old["stamped"][second]
            self.tentative[first] = ~self.new["told_apart"][first] & ~exact

    def _link(
        self, keys: list[str], new: np.ndarray, old: np.ndarray, test: _Test | None
    ) -> tuple[np.ndarray, np.ndarray]:
        first, second = np.flatnonzero(new & (self.partners == NONE)), np.flatnonzero(old & ~self._taken)
        if not len(first) or not len(second):
            return first[:0], second[:0]
        ours, theirs = _pair_off(_combined(self.new, keys, first), _combined(self.old, keys, second))
        first, second = first[ours], second[theirs]
        if test and len(first):
            holds = test(_rows(self.new, first), _rows(self.old, second))
            first, second = first[holds], second[holds]
        self.partners[first], self._taken[second] = second, True
        return first, second


_Test = Callable[[Columns, Columns], np.ndarray]


def _not_a_clash(new: Columns, old: Columns) -> np.ndarray:
    """Two sources may number their reviews alike. Then nearly all else differs."""
    clashes = [
        (new["item"] != old["item"]) & new["has_item"],
        (new["author"] != old["author"]) & new["named"] & old["named"],
        (new["day"] != old["day"]) & ~new["timeless"] & ~old["timeless"],
        (new["words"] != old["words"]) & new["has_words"],
    ]
    # A shop may blank out a review that it withdraws.
    return (np.sum(clashes, axis=0) < 3) | (new["withdrawn"] & ~clashes[0])


def _both_dated(new: Columns, old: Columns) -> np.ndarray:
    return new["dated"] & old["dated"]


def _at_one_moment(new: Columns, old: Columns) -> np.ndarray:
    """The times may be one, less exact or in another zone. A post's time may be that of the edit."""
    apart = np.abs(new["time"] - old["time"]) >= _MINUTE
    differ = new["own_time"] & old["own_time"] & apart & (new["offset"] != old["offset"])
    return _both_dated(new, old) & (~differ | new["posted"])


def _on_one_day_or_none(new: Columns, old: Columns) -> np.ndarray:
    # A rating alone says too little to tie a post to a review of another day.
    no_day = np.where(new["has_words"], new["timeless"] | old["timeless"], ~_both_dated(new, old))
    return no_day | (new["day"] == old["day"])


def _in_another_zone(new: Columns, old: Columns) -> np.ndarray:
    return _both_dated(new, old) & (np.abs(new["time"] - old["time"]) <= _ZONE)


def _across_midnight(new: Columns, old: Columns) -> np.ndarray:
    """A date in the shop's zone, and a time in UTC."""
    noons = (each["time"] + each["is_date"] * _DAY // 2 for each in (new, old))
    return ~(new["is_date"] & old["is_date"]) & (np.abs(np.subtract(*noons)) <= _DAY // 2 + _ZONE)


def _not_written_later(new: Columns, old: Columns) -> np.ndarray:
    """A guest's review is not one that was posted before it was written."""
    later = new["dated"] & old["stamped"] & (new["time"] > old["time"] + _DAY + _ZONE)
    return new["told_apart"] | ~later


def _features(rows: pl.DataFrame, titled: bool) -> Columns:
    """Hashes and flags. A posted text is compared as it will read in an export."""
    time, stamped, named = pl.col("time").dt.epoch(), pl.col("stamped"), ~IS_GUEST.fill_null(True)
    text, title = without_markup(rows["text"]), without_markup(rows["title"])
    words = pl.struct(text=text.hash(), title=title.hash() if titled else pl.lit(0)).hash()
    table = rows.select(
        id=pl.col("review_id").hash(),
        author=pl.when(named).then("user").hash(),
        item=pl.col("item").hash(),
        words=words,
        rating=pl.col("rating").hash(),
        time=time,
        offset=time % (15 * _MINUTE),  # which no time zone changes
        second=time // _SECOND,
        minute=time // _MINUTE,
        day=time // _DAY,
        only_second=time % _SECOND == 0,
        only_minute=time % _MINUTE == 0,
        only_day=(time % _DAY == 0) | stamped,
        is_date=time % _DAY == 0,
        own_time=HAS_OWN_TIME & ~stamped,
        has_id=pl.col("review_id").is_not_null(),
        has_item=pl.col("item").is_not_null(),
        has_words=text != "",
        dated=time.is_not_null(),
        timeless=time.is_null() | stamped,
        stamped=stamped,
        named=named,
        guest=~named,
        withdrawn=pl.col("reason") == WITHDRAWN if "reason" in rows else False,
        named_undated=named & time.is_null(),
        long=IS_DISTINCTIVE,
        long_guest=IS_DISTINCTIVE & ~named,
        told_apart=named | IS_DISTINCTIVE,
        # A guest who has just posted a few words is nobody whom we know.
        comparable=~(pl.col("posted") & ~named & ~IS_DISTINCTIVE) if "posted" in rows else True,
        posted="posted" in rows,
        any=True,
    )
    return {column.name: column.fill_null(strategy="zero").to_numpy() for column in table}


def _rows(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def _combined(columns: Columns, keys: list[str], rows: np.ndarray) -> np.ndarray:
    return pl.DataFrame({key: columns[key][rows] for key in keys}).hash_rows().to_numpy()


def _pair_off(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Places with equal values: a value's n-th place in one array goes with its n-th in the other."""
    ours, theirs = np.argsort(first, kind="stable"), np.argsort(second, kind="stable")
    first, second = first[ours], second[theirs]
    places = np.searchsorted(second, first) + np.arange(len(first)) - np.searchsorted(first, first)
    found = places < np.searchsorted(second, first, side="right")
    return ours[found], theirs[places[found]]


def _usable(rows: pl.DataFrame) -> np.ndarray:
    if "reason" not in rows:
        return np.arange(len(rows))
    return np.flatnonzero(rows.select(STATES_A_REVIEW).to_series().to_numpy())


def _candidates(new: pl.DataFrame, old: pl.DataFrame) -> np.ndarray:
    """The old rows that share with some new row a key, an id, or an item and perhaps an author."""

    def shared(name: str) -> pl.Expr:
        return pl.col(name).is_in(new[name].drop_nulls().implode())

    has_guests = new.select(IS_GUEST.any()).item()
    near = shared("key") | (shared("item") if has_guests else shared("item") & (shared("user") | IS_GUEST))
    if new["review_id"].count():
        near |= shared("review_id")
    if "reason" in old:
        near &= STATES_A_REVIEW
    return old.select(near).to_series().arg_true().to_numpy()


def _guests_during(table: pl.DataFrame, other: pl.DataFrame) -> int:
    """How many guests' reviews are undated, or from the days that the other table covers."""
    day, days = pl.col("time").dt.date(), other["time"].dt.date()
    during = day.is_between(pl.lit(days.min(), pl.Date), pl.lit(days.max(), pl.Date)).fill_null(True)
    return int(table.select((IS_GUEST & during).sum()).item())


def _merged(new: pl.DataFrame, old: pl.DataFrame) -> pl.DataFrame:
    def was(name: str) -> pl.Expr:
        return pl.col(f"{name}_before")

    def kept_if(keep: pl.Expr, name: str) -> pl.Expr:
        return pl.when(keep).then(was(name)).otherwise(name).alias(name)

    def only_lost_markup(name: str) -> pl.Series:
        differs = new[name] != old[name]
        at = differs.arg_true()
        return differs.scatter(at, without_markup(old[name].gather(at)) == new[name].gather(at))

    time, earlier = pl.col("time").dt.epoch(), was("time").dt.epoch()
    rounded = pl.any_horizontal(time == earlier // unit * unit for unit in (_SECOND, _MINUTE))
    date_of = (time % _DAY == 0) & (earlier % _DAY != 0) & (earlier - time).is_between(-_ZONE, _DAY + _ZONE)
    no_better = time.is_null() | pl.col("stamped") | (time == earlier) | rounded | date_of
    fillable = ("item", "helpful", "votes", "review_id", "alias", "gifted", "reworded")
    both = new.hstack(old.select(pl.all().name.suffix("_before")))
    merged = both.with_columns(
        kept_if(IS_GUEST, "user"),
        kept_if(pl.col("rating").is_null() & ~pl.col("zero"), "rating"),
        *(kept_if(pl.col(name).is_null(), name) for name in fillable),
        *(kept_if(no_better, name) for name in ("time", "stamped")),
        *(kept_if(pl.col(f"no_{name}") | only_lost_markup(name), name) for name in ("title", "text")),
        key=was("key"),
    )
    return merged.with_columns(
        pl.when(pl.col("helpful").ne_missing(was("helpful")) & (pl.col("votes") < pl.col("helpful")))
        .then("helpful")
        .otherwise("votes")
        .alias("votes"),
        names_after_edit(merged, old["signed"]),
    ).select(new.columns)
