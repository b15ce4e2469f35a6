"""Which rows are one review, or give one another's rating away.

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

from reviewrec.data.codes import pair_keys

_BLANK = 0


class RowAttributes(NamedTuple):
    """Per row, what tells copies apart besides their words."""

    users: np.ndarray
    items: np.ndarray
    ratings: np.ndarray
    days: np.ndarray
    dated: np.ndarray


class Copies(NamedTuple):
    """Per row of a table.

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

    def extend(self, more: pl.DataFrame, facts: RowAttributes, moved: np.ndarray) -> Copies:
        """The copies in the table with ``more`` appended. ``moved`` are old rows that have a new day.

        Links stay within one user's rows, so only the users who are touched are looked at again.
        """
        known, hashes = len(self.words), _hash_words(more)
        words = np.concatenate([self.words, hashes])
        stock = np.concatenate([self.stock, np.zeros(len(more), dtype=bool)])
        alike = np.flatnonzero(np.isin(words, hashes[hashes != _BLANK]))
        turned = alike[_are_stock(words[alike], facts.users[alike]) & ~stock[alike]]
        stock[turned] = True

        added = np.arange(known, len(words))
        touched = np.zeros(facts.users.max(initial=0) + 1, dtype=bool)
        touched[facts.users[np.concatenate([turned, moved, added])]] = True
        rows = np.flatnonzero(touched[facts.users])
        original, group = np.concatenate([self.original, added]), np.concatenate([self.group, added])
        is_copy, is_repeat = (
            np.concatenate([flags, np.zeros(len(more), dtype=bool)])
            for flags in (self.is_copy, self.is_repeat)
        )
        *links, is_repeat[rows] = _link(
            RowAttributes(*(column[rows] for column in facts)), words[rows], stock[rows]
        )
        original[rows], group[rows] = (rows[link] for link in links)
        is_copy[rows] = original[rows] != rows
        return Copies(original, group, is_copy, is_repeat, words, stock)


def find_copies(frame: pl.DataFrame, facts: RowAttributes) -> Copies:
    words = _hash_words(frame)
    stock = _are_stock(words, facts.users)
    original, group, is_repeat = _link(facts, words, stock)
    return Copies(original, group, original != np.arange(len(original)), is_repeat, words, stock)


def _hash_words(frame: pl.DataFrame) -> np.ndarray:
    title, text = frame["title"], frame["text"]
    hashes = title.hash(1).to_numpy() ^ text.hash(2).to_numpy()
    hashes[(title == "").to_numpy() & (text == "").to_numpy()] = _BLANK
    return hashes


def _are_stock(words: np.ndarray, users: np.ndarray) -> np.ndarray:
    one = _one_alike(words)
    shared = np.zeros(len(words), dtype=bool)
    shared[one[users != users[one]]] = True
    return shared[one] & (words != _BLANK)


def _link(facts: RowAttributes, words: np.ndarray, stock: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each row's original and group, and whether it is a repeat."""
    original, pair = np.arange(len(words)), _one_alike(pair_keys(facts.users, facts.items))
    counted = _counted_of_pair(facts, pair)
    is_repeat = counted != original
    alike = _one_alike(words ^ facts.users.astype(np.uint64))
    telling = (words != _BLANK) & (facts.dated | ~stock) & ~is_repeat
    rows = np.flatnonzero((np.bincount(alike)[alike] > 1) & telling)
    days = facts.days[rows]
    keys = (
        days * stock[rows],
        np.nan_to_num(facts.ratings[rows], nan=np.inf),
        words[rows],
        facts.users[rows],
    )
    order = np.lexsort((days, *keys))
    starts = np.ones(len(rows), dtype=bool)
    starts[1:] = np.any([key[order][1:] != key[order][:-1] for key in keys], axis=0)
    original[rows[order]] = rows[order][starts][np.cumsum(starts) - 1]

    # Spread the lowest label along both kinds of link until the connected rows agree.
    group = original = original[counted]
    while not np.array_equal(spread := _lowest(_lowest(group, pair), original), group):
        group = spread
    return original, group, is_repeat


def _counted_of_pair(facts: RowAttributes, pair: np.ndarray) -> np.ndarray:
    """The earliest row of each row's user and item; for a rated row, the earliest that is rated."""
    counted = np.arange(len(pair))
    rows = np.flatnonzero(np.bincount(pair)[pair] > 1)
    rows = rows[np.lexsort((facts.days[rows], ~facts.dated[rows]))]
    for some in (rows, rows[~np.isnan(facts.ratings[rows])]):
        _, first, inverse = np.unique(pair[some], return_index=True, return_inverse=True)
        counted[some] = some[first[inverse]]
    return counted


def _one_alike(keys: np.ndarray) -> np.ndarray:
    """For each row, one row that stands for all those with its key."""
    distinct, inverse = np.unique(keys, return_inverse=True)
    chosen = np.empty(len(distinct), dtype=np.int64)
    chosen[inverse] = np.arange(len(keys))
    return chosen[inverse]


def _lowest(labels: np.ndarray, sets: np.ndarray) -> np.ndarray:
    lowest = np.full(len(labels), len(labels))
    np.minimum.at(lowest, sets, labels)
    return lowest[sets]
