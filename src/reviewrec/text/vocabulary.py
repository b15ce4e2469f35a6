"""A vocabulary maps the words that a model knows to ids, and encodes documents with them."""

from __future__ import annotations

import hashlib
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from reviewrec.data import memory_mapping
from reviewrec.data.disk_cache import cached
from reviewrec.data.ragged import offsets_of, owners_of
from reviewrec.text.tokens import Numbering, Texts, number_tokens, spellings_of

UNKNOWN_WORD = 0


@dataclass(frozen=True)
class Documents:
    """This ragged array holds documents as word ids: document ``d`` is ``ids[starts[d]:ends[d]]``."""

    ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def from_lengths(cls, ids: np.ndarray, lengths: np.ndarray) -> Documents:
        """Build documents from their concatenated word ids and their lengths."""
        offsets = offsets_of(lengths)
        return cls(ids, offsets[:-1], offsets[1:])

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> np.ndarray:
        """Count each document's tokens."""
        return self.ends - self.starts

    @property
    def owners(self) -> np.ndarray:
        """Give the document of each token, taking the documents in turn."""
        return owners_of(offsets_of(self.lengths))

    def take(self, rows: np.ndarray | slice) -> Documents:
        """Select some of the documents. No token is copied."""
        return Documents(self.ids, self.starts[rows], self.ends[rows])

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """Deal out one value for each token, in the documents' order, to the documents."""
        return np.split(values, np.cumsum(self.lengths)[:-1])


class LazyDocuments:
    """This tokenises a table's rows on demand, each at most once."""

    def __init__(self, encode: Callable[[np.ndarray], Documents]) -> None:
        self._encode, self._rows = encode, np.empty(0, np.int64)
        self._documents = Documents.from_lengths(np.empty(0, np.int32), self._rows)

    def prepare(self, rows: np.ndarray) -> None:
        """Tokenise those of the rows that have not been tokenised yet."""
        new = np.setdiff1d(rows, self._rows)
        if len(new):
            old, more, rows = self._documents, self._encode(new), np.r_[self._rows, new]
            shift, order = len(old.ids), np.argsort(rows)
            starts, ends = np.r_[old.starts, more.starts + shift], np.r_[old.ends, more.ends + shift]
            ids = memory_mapping.concat_arrays([old.ids, more.ids]) if shift else more.ids
            self._rows, self._documents = rows[order], Documents(ids, starts[order], ends[order])

    def take(self, rows: np.ndarray) -> Documents:
        """Return the documents of rows that have been prepared."""
        return self._documents.take(np.searchsorted(self._rows, rows))


class WordArray(np.ndarray):
    """This type marks a saved array that holds words, as UTF-8 lines.

    By saving this type, under any name, a component declares that erasure must look at the array.
    """


class Vocabulary:
    """A vocabulary numbers words from 1, commonest first.

    Any other word is ``UNKNOWN_WORD``, and keeps its place in a document.
    """

    def __init__(self, words: Sequence[str]) -> None:
        self.words = ["", *words]
        self.numbers = {word: number for number, word in enumerate(self.words)}

    def __len__(self) -> int:
        return len(self.words)

    @classmethod
    def learn(
        cls, texts: Texts, size: int, limit: int | None = None, min_count: int = 2
    ) -> tuple[Vocabulary, Documents]:
        """Learn the ``size`` commonest words among each text's first ``limit``, and encode the texts."""

        def key() -> object:
            hashes = pl.DataFrame(texts).select(pl.all().hash()).to_numpy()
            return hashlib.sha256(hashes.tobytes()).hexdigest(), size, limit, min_count

        return cached(key, lambda: cls._count(texts, size, limit, min_count), _save, _load)

    @classmethod
    def _count(
        cls, texts: Texts, size: int, limit: int | None, min_count: int
    ) -> tuple[Vocabulary, Documents]:
        seen: dict[str, int] = {}
        numbering = Numbering(lambda word: seen.setdefault(word, len(seen)))
        batches, lengths, counts = deque[tuple[np.ndarray, np.ndarray]](), [], np.zeros(0, np.int64)
        # Until the words are ranked, a token is its place among its batch's spellings, which takes two bytes.
        for batch in spellings_of(texts, limit):
            own = numbering.of_spellings(batch)
            counts = np.pad(counts, (0, 2 * len(seen))) if len(seen) > len(counts) else counts
            np.add.at(counts, own, np.bincount(batch.place, minlength=len(own)))
            batches.append((own, batch.place.astype(np.min_scalar_type(len(own)))))
            lengths.append(batch.lengths)
        counts = counts[: len(seen)]
        kept = np.argsort(-counts, kind="stable")[: min(size, (counts >= min_count).sum())]
        # Narrow ids have every kernel compiled once more, which only a large corpus repays.
        is_narrow = 4 * counts.sum() >= memory_mapping.LARGE and len(kept) < np.iinfo(np.int16).max
        numbers = np.full(len(seen), UNKNOWN_WORD, dtype=np.int16 if is_narrow else np.int32)
        numbers[kept] = np.arange(1, len(kept) + 1)
        parts = (numbers[own].take(places) for own, places in (batches.popleft() for _ in lengths))
        ids = memory_mapping.concat_arrays(chain([numbers[:0]], parts))
        documents = Documents.from_lengths(ids, np.concatenate([counts[:0], *lengths]))
        words = list(seen)
        return cls([words[number] for number in kept]), documents

    def encode(self, texts: Texts, limit: int | None = None) -> Documents:
        """Encode the first ``limit`` words of each text as word ids."""
        ids, lengths = number_tokens(texts, limit, lambda word: self.numbers.get(word, UNKNOWN_WORD))
        return Documents.from_lengths(ids, lengths)

    def to_array(self) -> WordArray:
        """Serialise the words as UTF-8 lines, to be saved beside the weights."""
        return np.frombuffer("\n".join(self.words).encode(), dtype=np.uint8).view(WordArray)

    @classmethod
    def from_array(cls, array: np.ndarray) -> Vocabulary:
        """Restore a vocabulary from the result of ``to_array``."""
        return cls(array.tobytes().decode().split("\n")[1:])


def _save(learned: tuple[Vocabulary, Documents], entry: Path) -> None:
    vocabulary, documents = learned
    for name, array in (
        ("words", vocabulary.to_array()),
        ("ids", documents.ids),
        ("lengths", documents.lengths),
    ):
        np.save(entry / name, array, allow_pickle=False)


def _load(entry: Path) -> tuple[Vocabulary, Documents]:
    words, ids, lengths = (
        np.asarray(np.load(entry / f"{name}.npy", "c")) for name in ("words", "ids", "lengths")
    )
    return Vocabulary.from_array(words), Documents.from_lengths(ids, lengths)
