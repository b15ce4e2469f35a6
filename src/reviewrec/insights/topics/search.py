"""This module finds the items whose reviews talk about something, by a scan of every clause's words."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from reviewrec.data.attributes import Where, matching
from reviewrec.data.codes import pair_keys
from reviewrec.data.history import History
from reviewrec.data.ragged import slices
from reviewrec.errors import SettingsError
from reviewrec.features.bursts import in_burst
from reviewrec.features.opinions.costs import CLEAR
from reviewrec.features.opinions.evidence import OpinionGroups
from reviewrec.features.opinions.ngrams import stems_of
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.features.opinions.table import Opinions, OpinionStore
from reviewrec.insights.item_lookup import with_names
from reviewrec.kernels.jit import kernel, thread_count
from reviewrec.text.clauses import WordSplitter

_MOST_CHARACTERS, _MOST_TERMS = 500, 15
_SYNONYM, _MOST_SYNONYMS = 0.72, 8
_NEEDED_SHARE = 0.6
_EXACT = 1 << _MOST_TERMS
_REVIEWS_AT_ONCE = 30_000


def search(reader: OpinionReader, history: History, query: str, where: Where | None) -> pl.DataFrame:
    """Count and quote each item's reviews in which a clause matches the query: see ``Model.search``."""
    reviews, words = history.reviews, _words_of(query)
    items = reviews.ids["item"].codes
    rows = np.flatnonzero(matching(reviews, where)[items])
    rows = rows[~in_burst(history, rows, but_first=True)]
    opinions = Opinions.of_rows(reader, history, rows)
    places, owners, is_exact = find_matches(opinions, words)
    records = opinions.store.records.take(places)

    sentiment = records["sentiment"]
    with np.errstate(invalid="ignore"):
        of_review = np.bincount(owners, sentiment * np.abs(sentiment)) / np.bincount(
            owners, np.abs(sentiment)
        )
    found = np.flatnonzero(np.bincount(owners))
    codes, item_of = np.unique(items[rows[found]], return_inverse=True)
    # Any of a person's reviews of an item can match, and the last that does counts for them.
    counts = (
        pl.Series(pair_keys(reviews.ids["user"].codes[rows[found]], item_of)).is_last_distinct().to_numpy()
    )
    total, positive, negative = (
        np.bincount(item_of[counts & chosen], minlength=len(codes))
        for chosen in (True, of_review[found] >= CLEAR, of_review[found] <= -CLEAR)
    )
    # The quotation takes the side of most of the item's reviews, and uses the query's own words if any does.
    group = item_of[found.searchsorted(owners)]
    fit = np.where((sentiment > 0) == (positive > negative)[group], 1, 0.05) * np.where(is_exact, 1, 0.2)
    records["confidence"] = fit * opinions.quotable[owners]
    groups = OpinionGroups.of(opinions.store, records, rows[owners], group, len(codes))
    quote = groups.quotes(groups.typical(groups.records["confidence"], reviews), reviews)
    columns = {"reviews": total, "positive": positive, "negative": negative, "quote": quote}
    table = pl.DataFrame({"item": reviews.ids["item"].names[codes], **columns})
    return with_names(table.sort("reviews", "negative", "item", descending=[True, True, False]), reviews)


def find_matches(opinions: Opinions, words: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find the clauses that match: their places in the store, their texts, and whether no synonym was needed.

    A clause needs both of two content words. Of a longer query it needs the rarest, and most by rarity.
    """
    store, counts = opinions.store, opinions.store.reader.words.counts
    content = [
        word
        for word, kept in zip(words, store.reader.ngrams.content_words(words), strict=True)
        if kept or _has_digit(word)
    ]
    terms = list(dict.fromkeys(content or words))[:_MOST_TERMS]
    masks, weights = np.zeros(len(store.stems), dtype=np.uint16), np.zeros(len(terms))
    for bit, (term, stem) in enumerate(zip(terms, stems_of(terms), strict=True)):
        forms = store.stems[: len(masks)] == store.stem_numbers.get(stem, -1)
        weights[bit] = np.log((counts.sum() + 2) / (counts[forms[: len(counts)]].sum() + 1))
        masks[np.isin(store.stems[: len(masks)], _synonyms(store, term))] |= 1 << bit
        masks[forms] |= 1 << bit | _EXACT
    held = (np.arange(2 ** len(terms))[:, None] >> np.arange(len(terms)) & 1) @ weights
    is_enough = held >= (_NEEDED_SHARE if len(words) > 2 else 0.999) * weights.sum()
    is_enough &= np.arange(len(held)) >> weights.argmax() & 1 > 0

    def scan(part: slice) -> np.ndarray:
        starts, ends = opinions.starts[part].copy(), opinions.ends[part].copy()
        return _scan(store.records, store.ids, starts, ends, masks, is_enough) + np.array([0, part.start, 0])

    with ThreadPoolExecutor(thread_count()) as pool:
        parts = pool.map(scan, slices(len(opinions.starts), _REVIEWS_AT_ONCE))
        places, owners, is_exact = np.concatenate([np.empty((0, 3), dtype=np.int64), *parts]).T
    return places, owners, is_exact > 0


def _words_of(query: str) -> list[str]:
    if not isinstance(query, str) or len(query) > _MOST_CHARACTERS:
        raise SettingsError(f"A search is a text of at most {_MOST_CHARACTERS} characters.")
    splitter = WordSplitter([""])
    ids = splitter.split(pl.Series([query.encode(errors="replace").decode()])).ids
    if not (words := [splitter.words[word] for word in ids if splitter.words[word] not in "!?"]):
        raise SettingsError("The search has no word in it. Give one, such as leaks.")
    return words


def _has_digit(word: str) -> bool:
    return any(map(str.isdigit, word))


def _synonyms(store: OpinionStore, word: str) -> np.ndarray:
    """Give the stems of the words whose pretrained vectors are nearest, if they are near enough."""
    vectors = store.reader.words.vectors
    if not 0 < (number := store.reader.ngrams.lookup([word])[0]) < len(vectors):
        return np.empty(0, dtype=np.int32)
    cosines = vectors.astype(np.float32) @ vectors[number].astype(np.float32) / 127**2
    nearest = np.argsort(-cosines)[: _MOST_SYNONYMS + 1]
    return store.stems[nearest[(cosines[nearest] >= _SYNONYM) & store.is_content[nearest]]]


@kernel
def _scan(
    records: np.ndarray,
    ids: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    masks: np.ndarray,
    is_enough: np.ndarray,
) -> np.ndarray:
    found, count = np.empty(((ends - starts).sum(), 3), dtype=np.int64), 0
    for text in range(len(starts)):
        for place in range(starts[text], ends[text]):
            held = 0
            for token in range(records[place].first, records[place].first + records[place].length):
                held |= masks[np.uint64(ids[np.uint64(token)])]
            if is_enough[held & (_EXACT - 1)]:
                found[count, 0], found[count, 1], found[count, 2] = place, text, held & _EXACT
                count += 1
    return found[:count]
