"""This module gives the opinions of texts, and of each known review when it is first needed."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data import memory_mapping
from reviewrec.data.arrays import Arrays
from reviewrec.data.history import History
from reviewrec.data.ragged import owners_of, ranges
from reviewrec.features.bursts import in_burst
from reviewrec.features.opinions.boilerplate import discloses_gift
from reviewrec.features.opinions.classifier import OPINION
from reviewrec.features.opinions.costs import Mentions
from reviewrec.features.opinions.ngrams import stems_of
from reviewrec.features.opinions.packing import OpinionBatch, pack, unpack
from reviewrec.features.opinions.pros_and_cons import with_sides
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.text.clauses import WordSplitter
from reviewrec.text.masking import blanked_documents
from reviewrec.text.tokens import Texts, map_batches

_SAVED = "saved opinions"
_LOADED_PER_READ = 30  # about this many reviews' opinions load in the time that one review is read
_REQUESTS_BEFORE_LOADING = 16  # more than a single command makes


class OpinionStore:
    """This append-only store holds the opinions and the words of the texts that it has read.

    Its word ids are the reader's, followed by any others that it meets, so that no word is lost to a search.

    Attributes:
        records: The opinions, whose ``first`` is a place in ``ids``. Both arrays may have spare room.
        stems: A number for each word's stem, as in ``stem_numbers``.
        is_content: Whether each word can say what a clause is about.
        requests: This counts the requests for known reviews' opinions.
    """

    def __init__(self, reader: OpinionReader) -> None:
        self.reader, self.splitter = reader, WordSplitter(reader.ngrams.vocabulary.words)
        self.records, self.ids = np.empty(0, dtype=OPINION), np.empty(0, dtype=np.int32)
        self.stem_numbers: dict[str, int] = {}
        self.stems = self._numbered(reader.ngrams.stems)
        self.is_content = reader.ngrams.is_content
        self._known = np.arange(len(self.stems), dtype=np.int32)
        self._sizes, self._lock, self.requests = (0, 0), threading.Lock(), itertools.count()

    def read(self, texts: Texts) -> np.ndarray:
        """Read texts, and give for each where its records start and end, and whether it discloses a gift."""
        return np.concatenate([np.empty((0, 3), dtype=np.int64), *map_batches(self._read_batch, texts)])

    def load(self, arrays: Arrays, texts: np.ndarray) -> np.ndarray:
        """Do as ``read`` does, for some of the texts whose opinions were packed."""
        batch = unpack(arrays, texts, self.splitter.numbers_of)
        self._describe_new_words()
        return self._append(batch)

    def words_in(self, records: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the ids of the words in some clauses, and the clause that each is in."""
        places, offsets = ranges(records["first"], records["first"] + records["length"])
        return self.ids[places], owners_of(offsets)

    def _read_batch(self, texts: Texts) -> np.ndarray:
        documents = blanked_documents(texts)
        words = self.splitter.split(documents)
        self._describe_new_words()
        records = self.reader.read(words._replace(ids=self._known.take(words.ids)))
        records = with_sides(records, words, documents, self.splitter.numbers)
        bounds = records["first"].searchsorted(words.offsets)
        return self._append(
            OpinionBatch(records, words.ids, bounds[:-1], bounds[1:], discloses_gift(documents))
        )

    def _describe_new_words(self) -> None:
        with self._lock:
            if new := self.splitter.words[len(self._known) :]:
                self.is_content = np.r_[self.is_content, self.reader.ngrams.content_words(new)]
                self.stems = np.r_[self.stems, self._numbered(stems_of(new))]
                self._known = np.r_[self._known, self.reader.ngrams.lookup(new)]

    def _append(self, batch: OpinionBatch) -> np.ndarray:
        with self._lock:
            first_record, first_id = self._sizes
            batch.records["first"] += first_id
            self.records, self.ids = (
                _put(self.records, first_record, batch.records),
                _put(self.ids, first_id, batch.ids),
            )
            self._sizes = first_record + len(batch.records), first_id + len(batch.ids)
        return np.stack(
            [first_record + batch.starts, first_record + batch.ends, batch.discloses_gift], axis=1
        )

    def _numbered(self, stems: list[str]) -> np.ndarray:
        numbers = self.stem_numbers
        return np.array([numbers.setdefault(stem, len(numbers)) for stem in stems], dtype=np.int32)


class Opinions(NamedTuple):
    """These are the opinions of some texts. Text ``t`` has ``store.records[starts[t]:ends[t]]``.

    Attributes:
        gifted: Whether each was written for a free product. Such a review counts, and is never quoted.
        quotable: Whether each is neither gifted nor in a burst.
    """

    store: OpinionStore
    starts: np.ndarray
    ends: np.ndarray
    gifted: np.ndarray
    quotable: np.ndarray

    @classmethod
    def of_texts(cls, reader: OpinionReader, texts: Texts) -> Opinions:
        """Read any texts, and keep nothing of them."""
        store = OpinionStore(reader)
        starts, ends, gifted = store.read(texts).T
        return cls(store, starts, ends, gifted > 0, gifted == 0)

    @classmethod
    def of_rows(cls, reader: OpinionReader, history: History, rows: np.ndarray) -> Opinions:
        """Give the opinions of some known reviews' documents. What has been read before is not read again."""
        store, (starts, ends, disclosed) = _stored(reader, history, rows)
        marked = history.reviews.frame["gifted"].gather(rows).fill_null(False).to_numpy()
        gifted = marked | (disclosed > 0)
        return cls(store, starts, ends, gifted, ~(gifted | in_burst(history, rows)))

    def records(self) -> tuple[np.ndarray, np.ndarray]:
        """Give all the opinions in order, as ``OPINION`` records, and the text that each is in."""
        places, offsets = ranges(self.starts, self.ends)
        return self.store.records.take(places), owners_of(offsets)

    def mentions(self) -> Mentions:
        """Give each text's mean sentiment on each topic that it speaks of."""
        return Mentions.of(*self.records(), len(self.store.reader.topics))


def to_save(reader: OpinionReader, history: History) -> Arrays:
    """Pack the opinions of all the known reviews, unless their text is too large to keep in memory."""
    reviews = history.reviews
    if sum(column.str.len_bytes().cast(pl.Int64).sum() for column in reviews.texts()) > memory_mapping.LARGE:
        return {}
    store, columns = _stored(reader, history, np.arange(len(reviews)))
    batch = OpinionBatch(store.records, store.ids, *columns)
    return pack(batch, store.splitter.words.copy()) | {"reader": np.array([reader.checksum])}


def offer_saved(history: History, load: Callable[[], Arrays]) -> None:
    """Let a history, and those made from it, load what ``to_save`` gave instead of reading its reviews."""
    cache, rows = history.cache.per_review, np.arange(len(history.reviews))
    cache.put(_SAVED, rows, rows)
    cache.buffers[_SAVED] = load


def is_opinion_key(key: Hashable) -> bool:
    """Say whether a key of a history's cache is one under which this module keeps opinions."""
    return key == _SAVED or isinstance(key, OpinionReader | OpinionStore)


def _stored(reader: OpinionReader, history: History, rows: np.ndarray) -> tuple[OpinionStore, np.ndarray]:
    """Have some known reviews' opinions in the history's store, and give the columns of its ``read``."""
    cache, reviews = history.cache.per_review, history.reviews
    if (store := cache.buffers.get(reader)) is None:
        store = cache.buffers.setdefault(reader, OpinionStore(reader))
        # This reader has replaced any other, whose opinions would stay in memory for good.
        cache.discard(lambda key: is_opinion_key(key) and key not in (_SAVED, reader, store))

    def saved() -> Arrays:
        arrays = cache.buffers.get(_SAVED, dict)()
        return arrays if arrays and arrays["reader"].item() == reader.checksum else {}

    def fetch(missing: np.ndarray) -> np.ndarray:
        found, unread = np.empty((len(missing), 3), dtype=np.int64), np.ones(len(missing), dtype=bool)
        if _LOADED_PER_READ * len(missing) > len(reviews) and (arrays := saved()):
            # A review that was added or edited since has no saved row.
            saved_rows = cache.get(_SAVED, missing, lambda new: np.full(len(new), -1))
            unread = saved_rows < 0
            found[~unread] = store.load(arrays, saved_rows[~unread])
        found[unread] = store.read(reviews.signed_texts(missing[unread]))
        return found

    # Each reading has a fixed cost, so a process that keeps asking for a few reviews loads them all.
    if next(store.requests) == _REQUESTS_BEFORE_LOADING and saved():
        cache.get(store, np.arange(len(reviews)), fetch)
    return store, cache.get(store, rows, fetch).T


def _put(buffer: np.ndarray, at: int, values: np.ndarray) -> np.ndarray:
    """Write values into a buffer, or into a larger copy. Readers of the old one are not disturbed."""
    if not at:
        return values
    if at + len(values) > len(buffer):
        buffer, old = np.empty(2 * at + len(values), dtype=buffer.dtype), buffer
        buffer[:at] = old[:at]
    buffer[at : at + len(values)] = values
    return buffer
