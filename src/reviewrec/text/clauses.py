"""This module cuts texts into words, and marks where their clauses and sentences begin.

The words are the tokens of ``text.tokens``, except that Chinese characters are joined into words by jieba.
"""

from __future__ import annotations

import threading
from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.ragged import offsets_of
from reviewrec.data.reviews import documents_of
from reviewrec.kernels.jit import inlined_kernel, kernel
from reviewrec.text.tokens import Numbering, Scan, Spellings, Texts, decode, is_unspaced, map_batches, scan

NO_BREAK, PAUSE, CLAUSE, SENTENCE = range(4)
"""These are the kinds of break before a word. A pause is a comma or an "and", and may part two opinions."""

CONTRASTS = frozenset(
    "but however although though except whereas unfortunately "  # noqa: SIM905
    "aber jedoch mais cependant pero aunque però porém maar но однако nhưng nhg "
    "但 但是 可是 不过 然而 只是".split()
)
JOINERS = frozenset("and plus und et y và и 而且".split())  # noqa: SIM905

_LONGEST_RUN = 30  # words with no break, as some people write no punctuation
_PUNCTUATION = np.zeros(2**16, dtype=np.uint8)
for _marks, _kind in ((",，、،–—()（）&", PAUSE), (";；:：•", CLAUSE), (".。\n\r…।!?！？؟", SENTENCE)):
    _PUNCTUATION[list(map(ord, _marks))] = _kind
_FIRST_HAN, _LAST_HAN = 0x3400, 0x9FFF


class Words(NamedTuple):
    """Text ``d`` has the words ``offsets[d]:offsets[d + 1]``.

    Each has an id, a character span within its text, and the kind of break that comes before it.
    """

    ids: np.ndarray
    spans: np.ndarray
    breaks: np.ndarray
    offsets: np.ndarray


class WordSplitter:
    """This cuts texts into words, and numbers each word when it is first met. Threads may share it.

    Attributes:
        words: Each id's word. The ones given at the start keep their places.
    """

    def __init__(self, words: list[str]) -> None:
        self.words = list(words)
        self.numbers = {word: number for number, word in enumerate(words) if word}
        self._numbering, self._lock = Numbering(self._number_of), threading.Lock()

    def split(self, batch: Texts) -> Words:
        """Cut up a batch of texts."""
        found = scan(texts := documents_of(batch))
        if not found.data.isascii():
            found = _with_chinese_words(found, texts)
        spellings = Spellings.of(found)
        with self._lock:
            ids = self._numbering(spellings)
            break_before = np.zeros(len(self.words), dtype=np.uint8)
            for words, kind in ((JOINERS, PAUSE), (CONTRASTS, CLAUSE)):
                break_before[[self.numbers[word] for word in words & self.numbers.keys()]] = kind
        offsets, breaks = offsets_of(found.lengths), break_before.take(ids)
        data = np.frombuffer(found.data, dtype=np.uint8)
        _mark_breaks(data, found.offsets, offsets, found.spans, breaks, _PUNCTUATION)
        return Words(ids, found.spans, breaks, offsets)

    def split_all(self, texts: pl.Series) -> Words:
        """Cut up any number of texts, in batches on every core."""
        batches = list(map_batches(self.split, texts)) or [self.split(texts)]
        ids, spans, breaks, offsets = zip(*batches, strict=True)
        lengths = np.concatenate(list(map(np.diff, offsets)))
        return Words(np.concatenate(ids), np.concatenate(spans), np.concatenate(breaks), offsets_of(lengths))

    def numbers_of(self, words: list[str]) -> np.ndarray:
        """Number some words that are already cut and normalised."""
        with self._lock:
            return np.array(list(map(self._number_of, words)), dtype=np.int32)

    def _number_of(self, word: str) -> int:
        if word not in self.numbers:
            self.words.append(word)
            self.numbers[word] = len(self.words) - 1
        return self.numbers[word]


def joined(first: str, second: str) -> str:
    """Write two words as a phrase, with a space unless their script has none. Either may be blank."""
    return (first + ("" if is_unspaced(first[:1]) else " ") + second).strip()


def substrings(texts: pl.Series, starts: np.ndarray, ends: np.ndarray) -> pl.Series:
    """Cut one span of characters out of each text."""
    return texts.str.slice(pl.Series(starts.copy()), pl.Series(ends - starts))


def _with_chinese_words(found: Scan, texts: pl.Series) -> Scan:
    """Join each Chinese character to the one before it, unless jieba starts a word there."""
    runs = texts.str.extract_all(r"[一-鿿]+").explode().drop_nulls()
    if runs.is_empty():
        return found
    import rjieba

    sizes = np.array([len(word) for word in rjieba.cut(runs.str.join(" ").item()) if word != " "])
    starts_word = np.bincount(offsets_of(sizes)) > 0
    data = np.frombuffer(found.data, dtype=np.uint8)
    count = _join_characters(data, starts_word, found.hashes, found.spans, found.lengths)
    return found._replace(hashes=found.hashes[:count], spans=found.spans[:count])


@kernel
def _join_characters(
    data: np.ndarray, starts_word: np.ndarray, hashes: np.ndarray, spans: np.ndarray, lengths: np.ndarray
) -> int:
    """Merge the Chinese characters, each with its entry in ``starts_word``, and count the tokens left."""
    count = token = character = 0
    for text in range(len(lengths)):
        first = count
        for _ in range(lengths[text]):
            start, end = spans[token, 0], spans[token, 1]
            is_chinese = 0x4E00 <= decode(data, start)[0] <= _LAST_HAN
            if is_chinese and not starts_word[character]:
                hashes[count - 1] = hashes[count - 1] * np.uint64(0x9E3779B97F4A7C15) + hashes[token]
            else:
                hashes[count], spans[count, 0] = hashes[token], start
                count += 1
            spans[count - 1, 1], token, character = end, token + 1, character + is_chinese
        lengths[text] = count - first
    return count


@inlined_kernel
def _is_capital(point: int) -> bool:
    return 65 <= point <= 90


@kernel
def _mark_breaks(
    data: np.ndarray,
    starts: np.ndarray,
    offsets: np.ndarray,
    spans: np.ndarray,
    breaks: np.ndarray,
    punctuation: np.ndarray,
) -> None:
    """Raise ``breaks`` by the punctuation before each word, and change ``spans`` from bytes to characters."""
    for text in range(len(offsets) - 1):
        at, characters, kind, run, last = starts[text], 0, SENTENCE, 0, 0
        for word in range(offsets[text], offsets[text + 1]):
            start, end, gap = spans[word, 0], spans[word, 1], spans[word, 0] - at
            first, _ = decode(data, start)
            while at < start:
                point, at = decode(data, at)
                characters += 1
                # A lone mark is inside "3.5", "1,000" or "e.g". Before a capital it only lacks its space.
                is_inside = gap == 1 and point > 32 and not _is_capital(first) and first < 128
                if point < len(punctuation) and not (is_inside and (point == 46 or first <= 57)):
                    kind = max(kind, punctuation[point])
                if (point == 45 and gap > 1) or (_FIRST_HAN <= min(first, last) <= _LAST_HAN and point == 32):
                    kind = max(kind, PAUSE)  # a dash, or a space in Chinese
            if _is_capital(first) and not _is_capital(last) and end - start > 1:
                kind = max(kind, PAUSE)  # a title or a tag may run on into the text
            spans[word, 0] = characters
            while at < end:
                characters += data[at] & 0xC0 != 0x80
                at += 1
            spans[word, 1], last = characters, first
            # "!" and "?" are words, which stay with the sentence that they end.
            ends = first < len(punctuation) and punctuation[first] == SENTENCE
            if ends and word > offsets[text]:
                kind = SENTENCE
                continue
            breaks[word] = max(breaks[word], kind, PAUSE if run >= _LONGEST_RUN else NO_BREAK)
            kind, run = NO_BREAK, 1 if breaks[word] else run + 1
