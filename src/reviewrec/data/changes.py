"""Apply changes to known reviews by key: upserts, and deletions."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.appending import FEW_VALUES
from reviewrec.data.reviews import SCHEMA, Reviews, Scale, united
from reviewrec.data.tombstones import TOMBSTONE_SCHEMA, by_erased_people

PUT_SCHEMA = pl.Schema({**SCHEMA, "name": pl.String()})
"""A review, and its item's name if that came with it."""


class Changes(NamedTuple):
    """Tombstones remove reviews. Then each put replaces the review that has its key, or else is new."""

    puts: pl.DataFrame = PUT_SCHEMA.to_frame()
    tombstones: pl.DataFrame = TOMBSTONE_SCHEMA.to_frame()

    @property
    def any(self) -> bool:
        """Say whether there is any change."""
        return bool(len(self.puts) or len(self.tombstones))


class Revision(NamedTuple):
    """A revision says what changes do to a table. Rows are numbered as they were before.

    Attributes:
        rest: The known reviews that stay, each in its place and in its latest version.
        gone: Which rows do not stay.
        reworded: The rows that stay with other words, or with others to mask.
        new: The reviews to append.
        moved: How many of those are rows that have gone, under another user or item.
    """

    rest: Reviews
    gone: np.ndarray
    reworded: np.ndarray
    new: Reviews
    moved: int

    @property
    def lost(self) -> np.ndarray:
        """Give the rows whose words are no longer there."""
        return np.union1d(np.flatnonzero(self.gone), self.reworded)

    @property
    def reviews(self) -> Reviews:
        """Give the whole table after the changes."""
        return self.rest.extend(self.new) if len(self.new) else self.rest


def apply(changes: Changes, known: Reviews, dropped: np.ndarray | None = None) -> Revision:
    """Apply the changes, and leave out the ``dropped`` rows too.

    Changes that the table has taken in already do nothing. If rows are only added, ``rest`` is ``known``.
    """
    puts, tombstones = changes.puts, unseen(changes.tombstones, known.tombstones)
    rest, gone, reworded = known, np.zeros(len(known), dtype=bool), np.zeros(0, np.int64)
    if not changes.any and dropped is None:
        return Revision(known, gone, reworded, Reviews(known.frame.clear(), known.scale), 0)
    if len(tombstones):
        gone = by_erased_people(known.frame, tombstones) | has_key(known.frame, tombstones["key"])
        orders = known.orders.filter(~by_erased_people(known.orders, tombstones))
        rest = replace(known, orders=orders, tombstones=united(known.tombstones, tombstones))
    if len(rest.tombstones):
        puts = puts.filter(~by_erased_people(puts, rest.tombstones))
    arrivals, moved = _as_reviews(puts, known.scale), 0

    if len(held := rows_with(known.frame["key"], puts["key"])):
        # Under another user or item a review is appended, so that the trained rows keep their codes.
        old = known.frame[held]
        new = old.select("key", "user", "item").join(
            puts.select(*SCHEMA), on=["key", "user", "item"], how="left", maintain_order="left"
        )
        stays = new["text"].is_not_null().to_numpy()
        gone[held], moved = ~stays, int((~stays).sum())
        held, old, new = held[stays], old.filter(stays), new.filter(stays).select(*SCHEMA)
        if not new.equals(old):
            edits = (new[name].ne_missing(old[name]) for name in ("title", "text", "signed"))
            reworded = held[reduce(or_, edits).to_numpy()]
            names_and_scale = replace(arrivals, frame=new.clear())
            rest = replace(rest, frame=with_rows(known.frame, held, new)).extend(names_and_scale)
            rest.adopt(known.ids)
        arrivals = replace(arrivals, frame=arrivals.frame.filter(~has_key(arrivals.frame, new["key"])))
    gone = gone if dropped is None else gone | dropped
    return Revision(rest.without(gone), gone, reworded, arrivals, moved)


def unseen(tombstones: pl.DataFrame, seen: pl.DataFrame) -> pl.DataFrame:
    """Give the tombstones that are not among those seen."""
    if not len(tombstones) or not len(seen):
        return tombstones
    return tombstones.join(seen, on=seen.columns, how="anti", nulls_equal=True, maintain_order="left")


def has_key(frame: pl.DataFrame, keys: pl.Series) -> np.ndarray:
    """Say which rows have one of these keys."""
    found = np.zeros(len(frame), dtype=bool)
    found[rows_with(frame["key"], keys)] = True
    return found


def rows_with(column: pl.Series, values: pl.Series) -> np.ndarray:
    """Give the rows in which a column has one of some values. Null is none."""
    if not values.count() or not column.count():
        return np.zeros(0, np.int64)
    if len(values) <= FEW_VALUES:
        found = reduce(or_, (column == value for value in values if value is not None))
    else:
        # The smaller side goes into the hash table.
        values = values.filter(values.is_in(column.implode())) if len(values) > len(column) else values
        found = column.is_in(values.implode())
    return found.arg_true().to_numpy().astype(np.int64) if found.any() else np.zeros(0, np.int64)


def with_rows(frame: pl.DataFrame, rows: np.ndarray, versions: pl.DataFrame) -> pl.DataFrame:
    """Give the table with other values in some rows."""
    order = np.arange(len(frame))
    order[rows] = len(frame) + np.arange(len(rows))
    return pl.concat([frame, versions.select(frame.columns)], rechunk=False)[order]


def as_puts(rows: pl.DataFrame, item_names: pl.DataFrame) -> pl.DataFrame:
    """Give reviews with their items' names, as puts hold them."""
    return rows.select(*SCHEMA).join(item_names, on="item", how="left", maintain_order="left")


def _as_reviews(puts: pl.DataFrame, scale: Scale) -> Reviews:
    ratings = np.append(puts["rating"].to_numpy(), scale)
    reviews = Reviews(puts[SCHEMA.names()], Scale(float(np.nanmin(ratings)), float(np.nanmax(ratings))))
    if not puts["name"].count():
        return reviews
    names = puts.select("item", "name").drop_nulls().unique("item", keep="last", maintain_order=True)
    return replace(reviews, item_names=names)
