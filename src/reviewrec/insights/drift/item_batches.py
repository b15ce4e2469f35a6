"""This module deduplicates each item's reviews and counts their terms, a batch of items at a time."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from reviewrec.data.guests import DISTINCTIVE_LENGTH
from reviewrec.data.history import History
from reviewrec.data.ragged import offsets_of, owners_of, runs
from reviewrec.data.reviews import Reviews
from reviewrec.insights.drift.mentions import Mentions, starts_of_runs, words_of
from reviewrec.kernels.jit import thread_count
from reviewrec.text.vocabulary import UNKNOWN_WORD

MIN_MENTIONS = 3
_BYTES_AT_ONCE = 2**23
_SAMPLE_BYTES, _SAMPLE_REVIEWS = 2**19, 2000
_MAX_STOP_WORDS, _WORDS_PER_STOP_WORD = 120, 5  # the second spares a small vocabulary
_MOST_THREADS = 8  # each holds a batch

T = TypeVar("T")


class TermRanges(NamedTuple):
    """For each item and term, these arrays give the range of its reviews in ``Mentions.reviews``.

    ``lift`` is how many times as often the item's reviews have the term as the shop's, allowing for length.
    """

    item: np.ndarray
    term: np.ndarray
    start: np.ndarray
    end: np.ndarray
    lift: np.ndarray

    def take(self, index: np.ndarray | slice) -> TermRanges:
        """Select some of the entries."""
        return TermRanges(*(column[index] for column in self))


@dataclass(frozen=True)
class ItemBatch:
    """In a batch, item ``codes[i]`` has the reviews ``rows[offsets[i]:offsets[i + 1]]``, oldest first.

    ``mentions`` numbers reviews by their place in ``rows``, and goes on with a sample of the whole
    shop. ``is_stop_word`` marks the commonest words in that sample, so it works in any language.
    """

    codes: np.ndarray
    offsets: np.ndarray
    rows: np.ndarray
    mentions: Mentions
    term_ranges: TermRanges
    is_stop_word: np.ndarray

    def span(self, item: int) -> slice:
        """Return the slice of ``rows`` that holds an item's reviews."""
        return slice(*self.offsets[item : item + 2])

    def places(self, item: int, term: int) -> np.ndarray:
        """Find which of an item's reviews mention a term, counted from its first."""
        (start,), (end,) = self.mentions.find(np.array([term]))
        reviews = self.mentions.reviews[start:end]
        return reviews[slice(*reviews.searchsorted(self.offsets[item : item + 2]))] - self.offsets[item]


def map_batches(
    work: Callable[[ItemBatch], list[T]],
    history: History,
    codes: np.ndarray,
    min_reviews: int,
    dated: bool = True,
) -> list[T]:
    """Apply ``work`` in parallel to batches of the items that have ``min_reviews`` after deduplication."""
    reviews = history.reviews
    windows = history.full_windows("item", codes)
    sizes = np.diff(windows.offsets)
    table = pl.DataFrame({"row": windows.rows, "place": owners_of(windows.offsets)})
    table = _deduplicated(reviews, table.filter(np.repeat(sizes >= min_reviews, sizes)), dated)
    table = table.filter(pl.len().over("place") >= min_reviews)
    items = table.group_by("place", maintain_order=True).agg(pl.len(), pl.col("bytes").sum())
    places, sizes, rows = items["place"].to_numpy(), items["len"].to_numpy(), table["row"].to_numpy()
    offsets, sample = offsets_of(sizes), shop_sample(reviews)

    def read(run: slice) -> list[T]:
        own, bounds = rows[offsets[run.start] : offsets[run.stop]], offsets_of(sizes[run])
        both = np.r_[own, sample]
        mentions = Mentions.of(reviews.documents(both), reviews.frame["signed"][both])
        return work(ItemBatch(codes[places[run]], bounds, own, mentions, *_count_terms(mentions, bounds)))

    with ThreadPoolExecutor(min(thread_count(), _MOST_THREADS)) as pool:
        return list(chain.from_iterable(pool.map(read, runs(items["bytes"].to_numpy(), _BYTES_AT_ONCE))))


def _count_terms(mentions: Mentions, offsets: np.ndarray) -> tuple[TermRanges, np.ndarray]:
    """Find the terms in at least ``MIN_MENTIONS`` of an item's reviews, by item, and the stop words."""
    sizes = np.diff(offsets, append=len(mentions.lengths))
    shop = len(sizes) - 1
    owners = np.repeat(np.arange(shop + 1), sizes)
    terms = owners_of(mentions.offsets)
    items = owners[mentions.reviews]
    starts = starts_of_runs(terms * (shop + 1) + items)
    counts, terms, items = np.diff(starts, append=len(terms)), terms[starts], items[starts]
    in_shop = np.bincount(terms[items == shop], counts[items == shop], len(mentions.terms))
    kept = np.flatnonzero((counts >= MIN_MENTIONS) & (items != shop))
    kept = kept[np.argsort(items[kept], kind="stable")]
    starts, counts, terms, items = starts[kept], counts[kept], terms[kept], items[kept]
    tokens = np.bincount(owners, mentions.lengths)
    lift = counts / tokens[items] / ((in_shop[terms] + 0.5) / tokens[shop])
    term_ranges = TermRanges(items, mentions.terms[terms], starts, starts + counts, lift)
    return term_ranges, _stop_words(mentions, in_shop)


def _stop_words(mentions: Mentions, in_shop: np.ndarray) -> np.ndarray:
    first, second = words_of(mentions.terms)
    counts = np.bincount(first, in_shop * (second == UNKNOWN_WORD), len(mentions.vocabulary))
    commonest = min(_MAX_STOP_WORDS, int(np.sum(counts >= MIN_MENTIONS)) // _WORDS_PER_STOP_WORD)
    return counts > np.sort(counts)[::-1][commonest]


def _deduplicated(reviews: Reviews, table: pl.DataFrame, dated: bool) -> pl.DataFrame:
    """Keep each person's last review of an item, and one of each text that was pasted many times."""
    rows, text = table["row"].to_numpy(), pl.col("text")
    facts = reviews.frame.select("user", "time", "title", "text")[rows].select(
        "user",
        "time",
        bytes=(text.str.len_bytes() + pl.col("title").str.len_bytes()).cast(pl.Int64),
        words=pl.when(text.str.len_bytes() >= DISTINCTIVE_LENGTH).then(text.hash()),
    )
    return (
        table.hstack(facts)
        .filter(pl.col("bytes") > 0, pl.col("time").is_not_null() | (not dated))
        .sort("place", "time", "row")
        .filter(pl.struct("place", "user").is_last_distinct())
        .filter(pl.struct("place", "words").is_first_distinct() | pl.col("words").is_null())
    )


def shop_sample(reviews: Reviews) -> np.ndarray:
    """Sample rows from all over the table, to tell ordinary words from an item's own."""
    rows = evenly_spaced(len(reviews), _SAMPLE_REVIEWS)
    size = reviews.documents(rows[::10]).str.len_bytes().to_numpy().mean()
    return rows[evenly_spaced(len(rows), 1 + int(_SAMPLE_BYTES / (1 + size)))]


def evenly_spaced(size: int, most: int) -> np.ndarray:
    """Return at most ``most`` evenly spaced indices below ``size``."""
    count = min(size, most)
    return (2 * np.arange(count) + 1) * size // max(2 * count, 1)
