"""This module tokenises text in any script.

A token is a run of letters and digits, with any apostrophes inside it. In scripts that are written without
spaces each character is a token, and so is each emoji, currency sign, ``!`` and ``?``. Combining marks stay
with the character before them. Tokens are compared after NFKC normalisation and case folding.
"""

from __future__ import annotations

import sys
import unicodedata
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, repeat
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from reviewrec.data import memory_mapping
from reviewrec.data.ragged import offsets_of, runs, slices
from reviewrec.data.reviews import documents_of
from reviewrec.kernels.allocation import empty, full, zeros
from reviewrec.kernels.jit import inlined_kernel, kernel, thread_count

_UNSEEN, _GAP, _LETTER, _MARK, _APOSTROPHE, _STANDALONE = range(6)
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")
_HASH_START, _HASH_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_BYTES_AT_ONCE = 2**21
_BATCHES_AHEAD = 64
_NO_LIMIT = sys.maxsize

T = TypeVar("T")
Texts = pl.Series | pl.DataFrame
"""Texts are documents, or a table of ``title`` and ``text``, which spares a large one the joined copy."""

# Filled as characters are met: classing all of Unicode would take longer than reading a small file.
_classes = np.zeros(sys.maxunicode + 1, dtype=np.uint8)


class Token(NamedTuple):
    """A token is a normalised word and its character span, ``text[start:end]``."""

    word: str
    start: int
    end: int


class Scan(NamedTuple):
    """A scan holds some documents' UTF-8, their byte offsets, and their tokens' hashes and byte spans."""

    data: bytes
    offsets: np.ndarray
    hashes: np.ndarray
    spans: np.ndarray
    lengths: np.ndarray


class Spellings(NamedTuple):
    """These are a scan's distinct spellings, with each token's ``place`` among them."""

    data: bytes
    lengths: np.ndarray
    place: np.ndarray
    hashes: np.ndarray
    spans: np.ndarray

    @classmethod
    def of(cls, scan: Scan) -> Spellings:
        """Find the distinct spellings by their hashes."""
        place, firsts = _number_distinct(scan.hashes)
        return cls(scan.data, scan.lengths, place, scan.hashes[firsts], scan.spans[firsts])


class Numbering:
    """This maps tokens to ids with ``number_of``, which sees each spelling once, normalised."""

    def __init__(self, number_of: Callable[[str], int]) -> None:
        self._number_of = number_of
        self._numbers: dict[int, int] = {}

    def __call__(self, batch: Spellings) -> np.ndarray:
        return self.of_spellings(batch).take(batch.place, out=batch.place)

    def of_spellings(self, batch: Spellings) -> np.ndarray:
        """Give the id of each distinct spelling."""
        found = np.fromiter(map(self._numbers.get, batch.hashes.tolist(), repeat(-1)), dtype=np.int32)
        new = np.flatnonzero(found < 0)
        if len(new):  # normalised as one text, which is safe as no token holds or becomes a line break
            words = b"\n".join(map(batch.data.__getitem__, map(slice, *batch.spans[new].T.tolist())))
            found[new] = list(map(self._number_of, normalize(words.decode()).split("\n")))
            self._numbers.update(zip(batch.hashes[new].tolist(), found[new].tolist(), strict=True))
        return found


def tokenize(text: str) -> list[Token]:
    """Split one text into tokens with their character spans, just as the models read them."""
    return [Token(normalize(text[start:end]), start, end) for start, end in token_spans(text).tolist()]


def token_spans(text: str) -> np.ndarray:
    """Return where each token starts and ends, in characters, ``[T, 2]``."""
    data = np.frombuffer(text.encode(errors="surrogatepass"), dtype=np.uint8)
    _, spans, _ = _find_tokens(data, np.array([0, len(data)]), _NO_LIMIT)
    return offsets_of(data & 0xC0 != 0x80)[spans]


def normalize(word: str) -> str:
    """Apply NFKC normalisation and case folding, and straighten apostrophes."""
    return unicodedata.normalize("NFKC", word).casefold().replace("’", "'")


def is_unspaced(character: str) -> bool:
    """Say whether a character is of a script that is written without spaces."""
    return bool(character) and unicodedata.name(character, "").startswith(_UNSPACED)


def number_tokens(
    documents: Texts, limit: int | None, number_of: Callable[[str], int]
) -> tuple[np.ndarray, np.ndarray]:
    """Map each document's first ``limit`` tokens to ids with ``number_of``.

    Returns the flat ids and each document's length. Batches of documents are tokenised on every core, and
    Python sees each spelling once.
    """
    numbering, lengths = Numbering(number_of), [np.empty(0, dtype=np.int64)]

    def numbered(batch: Spellings) -> np.ndarray:
        lengths.append(batch.lengths)
        return numbering(batch)

    batches = map(numbered, spellings_of(documents, limit))
    return memory_mapping.concat_arrays(chain([np.empty(0, np.int32)], batches)), np.concatenate(lengths)


def spellings_of(documents: Texts, limit: int | None) -> Iterator[Spellings]:
    """Tokenise batches of documents on every core, up to each one's first ``limit`` tokens."""
    return map_batches(lambda texts: Spellings.of(scan(texts, limit)), documents)


def map_batches(work: Callable[[Texts], T], documents: Texts) -> Iterator[T]:
    """Apply ``work`` to batches of a few megabytes on every core, and yield the results in order."""
    columns = [documents] if isinstance(documents, pl.Series) else [documents["title"], documents["text"]]
    sizes = np.sum([column.str.len_bytes().to_numpy() for column in columns], axis=0)
    parts = [documents[batch] for batch in runs(sizes, _BYTES_AT_ONCE)]
    with ThreadPoolExecutor(thread_count()) as pool:
        each = pool.map if parts[1:] else map  # starting a thread takes longer than tokenising one review
        for some in slices(len(parts), _BATCHES_AHEAD):
            yield from each(work, parts[some])


def scan(texts: Texts, limit: int | None = None) -> Scan:
    """Find the first ``limit`` tokens of each text."""
    documents = documents_of(texts)
    data = documents.str.join("").cast(pl.Binary).item()
    offsets = offsets_of(documents.str.len_bytes().to_numpy())
    found = _find_tokens(np.frombuffer(data, dtype=np.uint8), offsets, limit or _NO_LIMIT)
    return Scan(data, offsets, *found)


def _find_tokens(
    data: np.ndarray, offsets: np.ndarray, limit: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    for point in set(_unseen_points(data, _classes).tolist()):
        _classes[point] = _class_of(chr(point))
    return _scan_tokens(data, offsets, _classes, limit)


def _class_of(character: str) -> int:
    category = unicodedata.category(character)
    name = unicodedata.name(character, "")
    if name.startswith("VARIATION SELECTOR"):  # an emoji is the same word with or without one
        return _GAP
    if category[0] == "M":
        return _MARK
    if category[0] in "LN":
        return _STANDALONE if is_unspaced(character) else _LETTER
    if character in "'’\u00ad\u200c\u200d":  # soft hyphens and joiners also stand inside words
        return _APOSTROPHE
    # Unassigned code points are emoji newer than this Python's Unicode tables.
    return _STANDALONE if category in ("So", "Sc", "Cn") or character in "!?！？؟" else _GAP


_classes[:128] = [_class_of(chr(point)) for point in range(128)]


@inlined_kernel
def decode(data: np.ndarray, at: int) -> tuple[int, int]:
    """Return the code point whose UTF-8 starts here, and where the next one starts."""
    lead = int(data[np.uint64(at)])
    if lead < 0x80:
        return lead, at + 1
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    point = lead & (0x7F >> size)
    for step in range(1, size):
        point = point << 6 | int(data[at + step]) & 0x3F
    return point, at + size


@kernel
def _unseen_points(data: np.ndarray, classes: np.ndarray) -> np.ndarray:
    points, count = empty(len(data) // 2, np.int32), 0
    for at in range(len(data)):
        if data[at] >= 0xC0:
            points[count], _ = decode(data, at)
            count += classes[points[count]] == _UNSEEN
    return points[:count]


@kernel
def _scan_tokens(
    data: np.ndarray, offsets: np.ndarray, classes: np.ndarray, limit: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each token's FNV-1a hash and span in bytes, and each document's number of tokens."""
    hashes = empty(len(data), np.uint64)
    spans = empty((len(data), 2), np.int32)
    lengths = zeros(len(offsets) - 1, np.int64)
    count = 0
    for document in range(len(lengths)):
        at, end, first = offsets[document], offsets[document + 1], count
        while at < end and count - first < limit:
            spans[count, 0] = at
            point, at = decode(data, at)
            opener = classes[np.uint64(point)]
            if opener != _LETTER and opener != _STANDALONE:
                continue
            digest = (_HASH_START ^ np.uint64(point)) * _HASH_PRIME
            while at < end:
                point, after = decode(data, at)
                kind = classes[np.uint64(point)]
                if kind == _APOSTROPHE and after < end and classes[decode(data, after)[0]] == _LETTER:
                    kind = _LETTER
                if not ((kind == _LETTER and opener == _LETTER) or kind == _MARK):
                    break
                digest, at = (digest ^ np.uint64(point)) * _HASH_PRIME, after
            spans[count, 1] = at
            hashes[count] = digest
            count += 1
        lengths[document] = count - first
    return hashes[:count], spans[:count], lengths


@kernel
def _number_distinct(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the hashes in order of first appearance, and say where each first appears."""
    size = 2
    while size < 2 * len(hashes):
        size *= 2
    table = full(size, -1, np.int32)
    ids = empty(len(hashes), np.int32)
    firsts = empty(len(hashes), np.int64)
    known = empty(hashes.shape, hashes.dtype)
    count = 0
    for token, digest in enumerate(hashes):
        slot = np.int64(digest >> np.uint64(24)) & (size - 1)
        while table[slot] >= 0 and known[table[slot]] != digest:
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot], firsts[count], known[count] = count, token, digest
            count += 1
        ids[token] = table[slot]
    return ids, firsts[:count]
