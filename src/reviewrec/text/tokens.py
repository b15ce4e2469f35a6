"""Cutting text in any script into tokens.

A token is a run of letters and digits, with any apostrophes inside it. In scripts that are written without
spaces each character is a token, and so is each emoji, currency sign, ``!`` and ``?``. Combining marks stay
with the character before them. Tokens are compared after NFKC normalisation and case folding.
"""

from __future__ import annotations

import sys
import unicodedata
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numba
import numpy as np
import polars as pl

from reviewrec.compiled import kernel
from reviewrec.data.ragged import offsets_of, runs

_UNSEEN, _GAP, _LETTER, _MARK, _APOSTROPHE, _ALONE = range(6)
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")
_CHARACTERS_AT_ONCE = 2**22
_NO_LIMIT = sys.maxsize

# Filled as characters are met: classing all of Unicode would take longer than reading a small file.
_classes = np.zeros(sys.maxunicode + 1, dtype=np.uint8)


class Token(NamedTuple):
    """A normalised word, and where it stands: ``text[start:end]``."""

    word: str
    start: int
    end: int


class Scan(NamedTuple):
    """The tokens of some documents. Token ``t`` is ``words[ids[t]]``; ``words`` may hold repeats."""

    words: list[str]
    ids: np.ndarray
    lengths: np.ndarray


def tokenize(text: str) -> list[Token]:
    """The tokens of one text with their character spans, just as the models read them."""
    _, spans, _ = _find_tokens(text, np.array([0, len(text)]), _NO_LIMIT)
    return [Token(normalize(text[start:end]), start, end) for start, end in spans.tolist()]


def normalize(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold().replace("’", "'")


def scan(documents: pl.Series, limit: int | None = None) -> Iterator[Scan]:
    """Tokenise documents, a run at a time on every core, keeping the first ``limit`` tokens of each."""
    parts = [documents[run] for run in runs(documents.str.len_bytes().to_numpy(), _CHARACTERS_AT_ONCE)]
    with ThreadPoolExecutor(numba.get_num_threads()) as pool:
        yield from pool.map(partial(_scan_run, limit=limit or _NO_LIMIT), parts)


def _scan_run(documents: pl.Series, limit: int) -> Scan:
    text = documents.str.join("").item()
    hashes, spans, lengths = _find_tokens(text, offsets_of(documents.str.len_chars().to_numpy()), limit)
    ids, firsts = _number_distinct(hashes)
    # Normalising them as one text spares a Python call per word. No token holds or becomes a line break.
    words = "\n".join(map(text.__getitem__, map(slice, *spans[firsts].T.tolist())))
    return Scan(normalize(words).split("\n") if words else [], ids, lengths)


def _find_tokens(text: str, offsets: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
    for point in np.unique(points[_classes.take(points) == _UNSEEN], sorted=False).tolist():
        _classes[point] = _class_of(chr(point))
    return _cut(points, offsets, _classes, limit)


def _class_of(character: str) -> int:
    category = unicodedata.category(character)
    name = unicodedata.name(character, "")
    if name.startswith("VARIATION SELECTOR"):  # an emoji is the same word with or without one
        return _GAP
    if category[0] == "M":
        return _MARK
    if category[0] in "LN":
        return _ALONE if name.startswith(_UNSPACED) else _LETTER
    if character in "'’\u00ad\u200c\u200d":  # soft hyphens and joiners also stand inside words
        return _APOSTROPHE
    # Unassigned code points are emoji newer than this Python's Unicode tables.
    return _ALONE if category in ("So", "Sc", "Cn") or character in "!?！？؟" else _GAP


@kernel
def _cut(
    points: np.ndarray, offsets: np.ndarray, classes: np.ndarray, limit: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each token's FNV-1a hash and span, and each document's number of tokens."""
    hashes = np.empty(len(points), dtype=np.uint64)
    spans = np.empty((len(points), 2), dtype=np.int32)
    lengths = np.zeros(len(offsets) - 1, dtype=np.int64)
    count = 0
    for document in range(len(lengths)):
        at, end, first = offsets[document], offsets[document + 1], count
        while at < end and count - first < limit:
            opener = classes[points[at]]
            if opener != _LETTER and opener != _ALONE:
                at += 1
                continue
            spans[count, 0] = at
            digest = np.uint64(0xCBF29CE484222325)
            while True:
                digest = (digest ^ np.uint64(points[at])) * np.uint64(0x100000001B3)
                at += 1
                kind = classes[points[at]] if at < end else _GAP
                if kind == _APOSTROPHE and at + 1 < end and classes[points[at + 1]] == _LETTER:
                    kind = _LETTER
                if not ((kind == _LETTER and opener == _LETTER) or kind == _MARK):
                    break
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
    table = np.full(size, -1, dtype=np.int32)
    ids = np.empty(len(hashes), dtype=np.int32)
    firsts = np.empty(len(hashes), dtype=np.int64)
    known = np.empty_like(hashes)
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
