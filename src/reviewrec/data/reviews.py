"""Define the table of reviews that every model learns from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.account import Account, Recipe
from reviewrec.data.appending import append_rows, appended, changed_rows
from reviewrec.data.catalogue import delisting, no_attributes, updated
from reviewrec.data.clock import Clock
from reviewrec.data.codes import Ids
from reviewrec.data.copies import Copies, RowAttributes, find_copies
from reviewrec.data.tombstones import TOMBSTONE_SCHEMA, now

Side = Literal["user", "item"]
SIDES: tuple[Side, Side] = ("user", "item")
OTHER: dict[Side, Side] = {"user": "item", "item": "user"}

CONTENT_SCHEMA = pl.Schema(
    {
        "user": pl.String(),
        "item": pl.String(),
        "rating": pl.Float64(),  # null: unrated
        "time": pl.Datetime("us"),  # UTC; null: undated
        "title": pl.String(),  # "" when absent, and so is text
        "text": pl.String(),
        "helpful": pl.Int32(),  # votes for "helpful"; null: unknown
        "votes": pl.Int32(),  # all votes; null: unknown
    }
)
SCHEMA = pl.Schema(
    {
        **CONTENT_SCHEMA,
        "review_id": pl.String(),  # the shop's; null: none
        "alias": pl.String(),  # the author's address key beside an id, or their id beside an address key
        "key": pl.Int64(),  # names the review through all its versions
        "stamped": pl.Boolean(),  # the time is only that of its arrival
        "changed": pl.Datetime("us"),  # when it was posted, or exported for ``add``; null: never
        "gifted": pl.Boolean(),  # the export marks it as gifted or incentivised; null: it does not say
        "reworded": pl.Datetime("us"),  # when an edit that gave it new words was taken in; null: never
        "signed": pl.String(),  # the words of the author's name that the review uses; null: none
    }
)
WRITTEN_SCHEMA = pl.Schema({"key": SCHEMA["key"], "written": SCHEMA["changed"]})
ORDER_SCHEMA = pl.Schema({name: SCHEMA[name] for name in ("user", "item", "time")})
KEY_SCHEMA = pl.Schema(dict.fromkeys(("kind", "key", "item"), pl.String()))

HAS_TEXT = (pl.col("text") != "") | (pl.col("title") != "")
# Hashing a struct would copy its texts.
FIRST_KEY = (
    pl.struct("user", "item", "rating", "time", "review_id", pl.col("title", "text").hash())
    .hash()
    .reinterpret(signed=True)
)
_NO_NAMES = pl.DataFrame(schema={"item": pl.String, "name": pl.String})
_FEW_ROWS = 200  # up to here Python is quicker than setting up a query
KEY_PREFIX = "key:"
SHOWN_KEY = KEY_PREFIX + pl.col("key").cast(pl.String)
SHOWN_ID = pl.col("review_id").fill_null(SHOWN_KEY)
"""What users call a review: the shop's id, or else its key."""


class Scale(NamedTuple):
    """A rating scale runs from the lowest to the highest rating."""

    low: float
    high: float


def days_of(times: pl.Series, missing: int) -> np.ndarray:
    """Convert times to whole UTC days since 1970, with ``missing`` in place of a null."""
    moments = times.to_numpy()
    ticks = np.datetime64(1, "D").astype(moments.dtype).astype(np.int64)
    days = moments.view(np.int64) // ticks  # far quicker than NumPy's own conversion
    days[np.isnat(moments)] = missing
    return days


def documents_of(frame: pl.DataFrame | pl.Series) -> pl.Series:
    """Join each row's title and text with a line break. Documents pass through."""
    if isinstance(frame, pl.Series):
        return frame
    if len(frame) <= _FEW_ROWS:
        parts = zip(frame["title"].to_list(), frame["text"].to_list(), strict=True)
        return pl.Series("text", [f"{title}\n{text}" if title else text for title, text in parts], pl.String)
    title, text = pl.col("title"), pl.col("text")
    return frame.select(text=pl.when(title == "").then(text).otherwise(title + "\n" + text)).to_series()


def _has_other_rows(table: pl.DataFrame, known: pl.DataFrame) -> bool:
    return bool(len(table) and len(table.join(known, on=table.columns, how="anti")))


def united(table: pl.DataFrame, more: pl.DataFrame) -> pl.DataFrame:
    """Join two tables of orders or of tombstones, with each row once: every part of a shop carries all."""
    if more is table or more.is_empty():
        return table
    return pl.concat([table, more]).unique(maintain_order=True)


def united_names(names: pl.DataFrame, newer: pl.DataFrame) -> pl.DataFrame:
    """Join two tables of item names. Where both have an item, the newer one's name counts."""
    return pl.concat([names, newer]).unique("item", keep="last", maintain_order=True)


def united_keys(keys: pl.DataFrame, newer: pl.DataFrame) -> pl.DataFrame:
    """Join two tables of item keys. Where both have a key, the newer one's item counts."""
    if newer is keys or newer.is_empty():
        return keys
    return pl.concat([keys, newer]).unique(["kind", "key"], keep="last", maintain_order=True)


@dataclass(frozen=True, eq=False)
class Reviews:
    """This is a table of clean reviews in columns. ``read_reviews`` makes one from files or tables.

    Attributes:
        frame: One row per review. docs/format.md lists the columns.
        scale: The rating scale. A part of the table keeps the scale of the whole.
        item_names: Names for display, in the columns ``item`` and ``name``. Some items may have no review.
        account: What ``read_reviews`` found and set aside, if the table came from there.
        orders: Purchases, as ``user``, ``item`` and ``time``. ``take`` keeps all, and ``split`` divides them.
        tombstones: The records of erased people and removed reviews.
        roster: The user ids and the item ids in order of their codes, so that removing rows changes no code.
        withdrawn: The rows that the export marks as spam, unpublished or deleted. They are never saved.
        written: When the export was written, if it was a file. Of several files, it is the newest one's time.
        item_keys: The handles, SKUs and names that stand for items, as ``kind``, ``key`` and ``item``.
        recipes: The columns and options with which each export was read.
        written_earlier: The ``key`` and ``written`` of the rows that came from the older files.
        attributes: The catalogue: the column ``item``, and one of text for each attribute. It may hold items
            with no review, and lack reviewed ones.
        catalogued: When a catalogue was last taken in.
    """

    frame: pl.DataFrame
    scale: Scale
    item_names: pl.DataFrame = field(default_factory=_NO_NAMES.clone)
    account: Account | None = None
    orders: pl.DataFrame = field(default_factory=ORDER_SCHEMA.to_frame().clone)
    tombstones: pl.DataFrame = field(default_factory=TOMBSTONE_SCHEMA.to_frame().clone)
    roster: dict[Side, pl.Series] = field(default_factory=dict)
    withdrawn: pl.DataFrame = field(default_factory=SCHEMA.to_frame().clone)
    written: datetime | None = None
    written_earlier: pl.DataFrame = field(default_factory=WRITTEN_SCHEMA.to_frame().clone)
    attributes: pl.DataFrame = field(default_factory=no_attributes().clone)
    item_keys: pl.DataFrame = field(default_factory=KEY_SCHEMA.to_frame().clone)
    recipes: Sequence[Recipe] = ()
    catalogued: datetime | None = None

    @classmethod
    def from_clean(cls, frame: pl.DataFrame, scale: Scale | None = None) -> Reviews:
        """Wrap a frame that needs no cleaning, adding the optional columns that it lacks."""
        blanks = dict.fromkeys(SCHEMA) | {"title": "", "text": "", "stamped": False}
        frame = frame.with_columns(
            pl.lit(blank).alias(name) for name, blank in blanks.items() if name not in frame.columns
        ).select(pl.col(name).cast(dtype) for name, dtype in SCHEMA.items())
        bounds = frame.select(low=pl.col("rating").min(), high=pl.col("rating").max()).fill_null(0)
        return cls(frame.with_columns(key=FIRST_KEY), scale or Scale(*bounds.row(0)))

    def __len__(self) -> int:
        return self.frame.height

    def __repr__(self) -> str:
        users, items = (len(self.ids[side]) for side in SIDES)
        low, high = self.scale
        return f"Reviews({len(self):,} by {users:,} users of {items:,} items, rated {low:g} to {high:g})"

    def take(self, rows: np.ndarray | Sequence[int]) -> Reviews:
        """Give the rows with these numbers as a new table, whose users and items are numbered anew."""
        return replace(self, frame=self.frame[np.asarray(rows, dtype=np.int64)], roster={})

    def recoded(self) -> Reviews:
        """Give the table with no codes for users and items whose reviews have all been removed."""
        return replace(self, roster={}) if self.roster else self

    def coded_like(self, other: Reviews) -> Reviews:
        """Give the table with the codes that users and items have in another."""
        roster = {side: other.ids[side].names for side in SIDES}
        pairs = ((self.ids[side].names, roster[side]) for side in SIDES)
        agrees = all(own.head(len(names)).equals(names.head(len(own))) for own, names in pairs)
        return self if agrees else replace(self, roster=roster)

    def extend(self, more: Reviews) -> Reviews:
        """Give this table followed by ``more``. Rows and ids keep their numbers."""
        names = self.item_names
        # What is computed from the names is kept for as long as they are the same table.
        if more.item_names is not names and _has_other_rows(more.item_names, names):
            names = united_names(names, more.item_names)
        longer = replace(
            self,
            frame=append_rows(self.frame, more.frame) if len(more) else self.frame,
            scale=Scale(min(self.scale.low, more.scale.low), max(self.scale.high, more.scale.high)),
            item_names=names,
            attributes=updated(self.attributes, more.attributes),
            item_keys=united_keys(self.item_keys, more.item_keys),
            catalogued=max(filter(None, (self.catalogued, more.catalogued)), default=None),
            orders=united(self.orders, more.orders),
            tombstones=united(self.tombstones, more.tombstones),
        )
        if "copies" in vars(self):
            self._hand_on(longer, more)
        return longer

    def with_catalogue(self, names: pl.DataFrame, attributes: pl.DataFrame) -> Reviews:
        """Give the table with newer names and attributes. Those that they do not mention stay.

        A first catalogue that has attributes, and most of the items, counts as whole: the rest are delisted.
        """
        newer = self.extend(Reviews(self.frame.clear(), self.scale, names, attributes=attributes))
        listed, sold = attributes["item"], self.items_sold
        is_first = self.catalogued is None and attributes.width > 1
        is_whole = is_first and 2 * sold.is_in(listed.implode()).sum() > len(sold)
        marked = delisting(newer.attributes, listed, sold if is_whole else sold.clear())
        return replace(newer, attributes=marked, catalogued=now())

    @property
    def items_sold(self) -> pl.Series:
        """Name each item that has a review or an order."""
        return pl.concat([self.ids["item"].names, self.orders["item"]]).unique(maintain_order=True)

    def adopt(self, ids: dict[Side, Ids], copies: Copies | None = None) -> None:
        """Spare working out the ids, and perhaps the copies, where those of these very rows are at hand."""
        vars(self).update({"ids": ids} | ({"copies": copies} if copies else {}))

    def without(self, gone: np.ndarray) -> Reviews:
        """Leave out the rows of a mask. Codes stay, and a user with no review left loses the name."""
        if not gone.any():
            return self
        users = self.ids["user"]
        names = users.names.clone().scatter(np.setdiff1d(users.codes[gone], users.codes[~gone]), None)
        roster: dict[Side, pl.Series] = {"user": names, "item": self.ids["item"].names}
        return replace(self, frame=self.frame.filter(~gone), roster=roster)

    @cached_property
    def ids(self) -> dict[Side, Ids]:
        """Code the users and the items as whole numbers."""
        return {side: Ids(self.frame[side], self.roster.get(side)) for side in SIDES}

    @cached_property
    def ratings(self) -> np.ndarray:
        """Give each row's rating, or NaN where the review has none."""
        return self.frame["rating"].to_numpy(writable=True)

    @cached_property
    def dated(self) -> np.ndarray:
        """Say which rows have a time."""
        return ~np.isnat(self.frame["time"].to_numpy())

    @cached_property
    def days(self) -> np.ndarray:
        """Give each review's day. An undated one gets the last, so that no dated review reads it."""
        return _with_last_day(days_of(self.frame["time"], missing=0), self.dated)

    @cached_property
    def worded_days(self) -> np.ndarray:
        """Give the day since which each review has said what it says: its own, or that of a later edit."""
        if not (reworded := self.frame["reworded"]).count():
            return self.days
        days = days_of(reworded, missing=np.iinfo(np.int64).min)
        return np.where(self.dated | reworded.is_null().to_numpy(), np.maximum(self.days, days), days)

    @cached_property
    def last_day(self) -> int:
        """Give the day of the newest review."""
        return int(self.days.max())

    @property
    def has_times(self) -> bool:
        """Say whether most reviews are dated."""
        return bool(2 * self.dated.sum() > len(self))

    @property
    def has_text(self) -> bool:
        """Say whether any review has a title or a text."""
        return bool(self.frame.select(HAS_TEXT.any()).item())

    def documents(self, rows: np.ndarray | None = None) -> pl.Series:
        """Give what the models read of each review, or of some rows."""
        return documents_of(self.texts(rows))

    def texts(self, rows: np.ndarray | None = None) -> pl.DataFrame:
        """Give the columns ``title`` and ``text``, with no copy of either."""
        columns = self.frame["title"], self.frame["text"]
        return pl.DataFrame([column if rows is None else column[rows] for column in columns])

    def signed_texts(self, rows: np.ndarray | None = None) -> pl.DataFrame:
        """Give the columns that masking needs: those of ``texts``, and ``signed``."""
        signed = self.frame["signed"]
        return self.texts(rows).hstack([signed if rows is None else signed[rows]])

    @cached_property
    def copies(self) -> Copies:
        """Find the rows that copy or repeat another review by the same person."""
        return find_copies(self.frame, self._row_attributes())

    @cached_property
    def clock(self) -> Clock:
        """Give the clock on which models measure the ages of these reviews."""
        return Clock.of(self.days, self.dated & ~self.copies.is_repeat)

    @cached_property
    def targets(self) -> np.ndarray:
        """Give the rows to train or score on: the rated ones, with copies and repeats counted once."""
        return np.flatnonzero(~np.isnan(self.ratings) & ~self.copies.is_copy)

    def _row_attributes(self) -> RowAttributes:
        return RowAttributes(
            self.ids["user"].codes, self.ids["item"].codes, self.ratings, self.days, self.dated
        )

    def _hand_on(self, longer: Reviews, more: Reviews) -> None:
        """Fill the longer table's caches from this one's, working only on the new rows."""
        dated, days = appended(self.dated, more.dated), appended(self.days, more.days)
        vars(longer).update(
            ids={side: ids.extend(more.frame[side]) for side, ids in self.ids.items()},
            ratings=appended(self.ratings, more.ratings),
            dated=dated,
            days=days if dated.all() else _with_last_day(days.copy(), dated),
        )
        moved = changed_rows(self.days, longer.days)
        vars(longer)["copies"] = copies = self.copies.extend(more.frame, longer._row_attributes(), moved)
        if len(moved) or not self.dated.any():
            return
        vars(longer)["last_day"] = int(longer.days[len(self) :].max(initial=self.last_day))
        if "clock" in vars(self) and not len(changed_rows(self.copies.is_repeat, copies.is_repeat)):
            moves = more.dated & ~copies.is_repeat[len(self) :]
            vars(longer)["clock"] = self.clock.extend(longer.days, moves, self.last_day)


def _with_last_day(days: np.ndarray, dated: np.ndarray) -> np.ndarray:
    if dated.any() and not dated.all():
        days[~dated] = days[dated].max()
    return days
