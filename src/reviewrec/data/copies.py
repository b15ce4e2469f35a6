"""This module finds duplicate reviews: rows that are one review, or that leak one another's rating.

Copies are the reviews that one user has under several items, with the same words and rating. A stock phrase,
which other people wrote too, makes a copy only on the same day. Hiding every "Great!" of a user along with
one of them would itself tell a model what the hidden review says.

Repeats are a user's further reviews of an item, whatever they say. The earliest review stands for them all,
so that a later one never changes what an earlier prediction read. If that one has no rating, the earliest
with a rating is no repeat either.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.appending import appended, changed_rows, rows_holding, with_values
from reviewrec.data.codes import pair_keys

_BLANK = 0


class RowAttributes(NamedTuple):
    """These arrays hold, for each row, what tells copies apart besides their words."""

    users: np.ndarray
    items: np.ndarray
    ratings: np.ndarray
    days: np.ndarray
    dated: np.ndarray


class Copies(NamedTuple):
    """These arrays mark the duplicates in a table, with one entry for each row.

    Attributes:
        original: The row that stands for a copy or a repeat. Most rows are their own original.
        group: Shared by a review's copies and by a user's reviews of one item.
        is_copy: Whether it is not its own original, and so tells nothing new about its author.
        is_repeat: Whether it tells nothing new about its item either. Such a row is stored, and never read.
        words: A hash of the title and the text.
        stock: Whether another user wrote those words too.
    """

    original: np.ndarray
    group: np.ndarray
    is_copy: np.ndarray
    is_repeat: np.ndarray
    words: np.ndarray
    stock: np.ndarray

    def extend(self, more: pl.DataFrame, attributes: RowAttributes, moved: np.ndarray) -> Copies:
        """Update the duplicates after ``more`` is appended. ``moved`` are old rows that have a new day.

        Links stay within one user's rows, so only the users who are touched are looked at again.
        """
        hashes = _hash_words(more)
        words = appended(self.words, hashes)
        added = np.arange(len(self.words), len(words))
        alike = np.union1d(rows_holding(words, hashes[hashes != _BLANK]), added)
        stock = with_values(self.stock, alike, _are_stock_phrases(words[alike], attributes.users[alike]))

        touched = np.concatenate([changed_rows(self.stock, stock), moved, added])
        rows = rows_holding(attributes.users, np.unique(attributes.users[touched]))
        original, group, is_repeat = _link(
            RowAttributes(*(column[rows] for column in attributes)), words[rows], stock[rows]
        )
        return Copies(
            with_values(self.original, rows, rows[original]),
            with_values(self.group, rows, rows[group]),
            with_values(self.is_copy, rows, rows[original] != rows),
            with_values(self.is_repeat, rows, is_repeat),
            words,
            stock,
        )


def find_copies(frame: pl.DataFrame, attributes: RowAttributes) -> Copies:
    """Find a table's copies and repeats, and group them into connected components."""
    words = _hash_words(frame)
    stock = _are_stock_phrases(words, attributes.users)
    original, group, is_repeat = _link(attributes, words, stock)
    return Copies(original, group, original != np.arange(len(original)), is_repeat, words, stock)


def _hash_words(frame: pl.DataFrame) -> np.ndarray:
    title, text = frame["title"], frame["text"]
    hashes = title.hash(1).to_numpy() ^ text.hash(2).to_numpy()
    hashes[(title == "").to_numpy() & (text == "").to_numpy()] = _BLANK
    return hashes


def _are_stock_phrases(words: np.ndarray, users: np.ndarray) -> np.ndarray:
    one = _representatives(words)
    shared = np.zeros(len(words), dtype=bool)
    shared[one[users != users[one]]] = True
    return shared[one] & (words != _BLANK)


def _link(attributes: RowAttributes, words: np.ndarray, stock: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each row's original and group, and whether it is a repeat."""
    original, pair = np.arange(len(words)), _representatives(pair_keys(attributes.users, attributes.items))
    counted = _first_of_pair(attributes, pair)
    is_repeat = counted != original
    alike = _representatives(words ^ attributes.users.astype(np.uint64))
    comparable = (words != _BLANK) & (attributes.dated | ~stock) & ~is_repeat
    rows = np.flatnonzero((np.bincount(alike)[alike] > 1) & comparable)
    days = attributes.days[rows]
    keys = (
        days * stock[rows],
        np.nan_to_num(attributes.ratings[rows], nan=np.inf),
        words[rows],
        attributes.users[rows],
    )
    order = np.lexsort((days, *keys))
    starts = np.ones(len(rows), dtype=bool)
    starts[1:] = np.any([key[order][1:] != key[order][:-1] for key in keys], axis=0)
    original[rows[order]] = rows[order][starts][np.cumsum(starts) - 1]

    # Spread the lowest label along both kinds of link until the connected rows agree.
    group = original = original[counted]
    while not np.array_equal(spread := _min_per_set(_min_per_set(group, pair), original), group):
        group = spread
    return original, group, is_repeat


def _first_of_pair(attributes: RowAttributes, pair: np.ndarray) -> np.ndarray:
    """Return the earliest row of each row's user and item; for a rated row, the earliest that is rated."""
    counted = np.arange(len(pair))
    rows = np.flatnonzero(np.bincount(pair)[pair] > 1)
    rows = rows[np.lexsort((attributes.days[rows], ~attributes.dated[rows]))]
    for some in (rows, rows[~np.isnan(attributes.ratings[rows])]):
        _, first, inverse = np.unique(pair[some], return_index=True, return_inverse=True)
        counted[some] = some[first[inverse]]
    return counted


def _representatives(keys: np.ndarray) -> np.ndarray:
    """Choose, for each row, one row that stands for all those with its key."""
    distinct, inverse = np.unique(keys, return_inverse=True)
    chosen = np.empty(len(distinct), dtype=np.int64)
    chosen[inverse] = np.arange(len(keys))
    return chosen[inverse]


def _min_per_set(labels: np.ndarray, sets: np.ndarray) -> np.ndarray:
    lowest = np.full(len(labels), len(labels))
    np.minimum.at(lowest, sets, labels)
    return lowest[sets]
