"""This module builds an inverted index from terms to reviews.

A term is a word, or a bigram within one clause.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from reviewrec.data.ragged import owners_of, ranges
from reviewrec.text.masking import MASK, masked
from reviewrec.text.vocabulary import UNKNOWN_WORD, Documents, Vocabulary

# A term's two word numbers and a review's number share one sortable integer.
_WORD_BITS, _REVIEW_BITS = 19, 25
_CLAUSE_ENDS = rf"[.,;:\n()。，、{MASK[0]}]"


@dataclass(frozen=True)
class Mentions:
    """In this inverted index, ``terms[t]`` is in ``reviews[offsets[t]:offsets[t + 1]]``. Both arrays rise.

    The words are the texts' own and are read to the end, so a model's vocabulary and limits hide nothing.
    """

    vocabulary: Vocabulary
    terms: np.ndarray
    offsets: np.ndarray
    reviews: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, texts: pl.Series, signed: pl.Series | None = None) -> Mentions:
        """Index the words and bigrams of some texts, after masking personal details."""
        vocabulary, documents = Vocabulary.learn(
            _marked(masked(texts, signed)), 2**_WORD_BITS - 1, min_count=1
        )
        wanted = np.ones(len(vocabulary), dtype=bool)
        wanted[[vocabulary.numbers.get(mark, UNKNOWN_WORD) for mark in ("", "!", "?")]] = False
        return cls._index(vocabulary, documents, wanted)

    def pairs_in(self, texts: pl.Series, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Find some of these terms in other texts, as ``pairs``.

        The texts are only counted, so need no masking.
        """
        # Searching is far quicker than cutting tokens, and in ASCII it misses nothing.
        rarer = [self.vocabulary.words[number] for number in np.maximum(*words_of(terms))]
        hit = texts.str.contains_any(rarer, ascii_case_insensitive=True)
        possible = np.flatnonzero(hit | (texts.str.len_bytes() != texts.str.len_chars()))
        wanted = np.zeros(len(self.vocabulary), dtype=bool)
        wanted[np.concatenate(words_of(terms))] = True
        wanted[UNKNOWN_WORD] = False
        found = self._index(self.vocabulary, self.vocabulary.encode(_marked(texts[possible])), wanted)
        which, places = found.pairs(*found.find(terms))
        return which, possible[places]

    @classmethod
    def _index(cls, vocabulary: Vocabulary, documents: Documents, wanted: np.ndarray) -> Mentions:
        ids = np.append(np.where(wanted.take(documents.ids), documents.ids, UNKNOWN_WORD), UNKNOWN_WORD)
        places = np.flatnonzero(ids)
        words = documents.owners[places]
        words |= ids[places].astype(np.int64) << _WORD_BITS + _REVIEW_BITS
        following = ids[places + 1].astype(np.int64)
        keys = np.concatenate([words, (words | following << _REVIEW_BITS)[following != UNKNOWN_WORD]])
        keys.sort()
        keys = keys[starts_of_runs(keys)]
        terms = keys >> _REVIEW_BITS
        starts = starts_of_runs(terms)
        reviews = keys & 2**_REVIEW_BITS - 1
        return cls(vocabulary, terms[starts], np.append(starts, len(keys)), reviews, documents.lengths)

    def find(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return where each term's reviews start and end in ``reviews``."""
        return self.offsets[self.terms.searchsorted(terms)], self.offsets[self.terms.searchsorted(terms + 1)]

    def pairs(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Expand ranges of ``reviews`` into each mention's range number and review."""
        places, offsets = ranges(starts, ends)
        return owners_of(offsets), self.reviews[places]

    def term(self, words: list[str]) -> int:
        """Encode one or two words as a term. If one is unknown, no review mentions the result."""
        numbers = [self.vocabulary.numbers.get(word, UNKNOWN_WORD) for word in words]
        return 0 if UNKNOWN_WORD in numbers else numbers[0] << _WORD_BITS | sum(numbers[1:])

    def spell(self, terms: np.ndarray) -> list[str]:
        """Decode terms into their words."""
        words = self.vocabulary.words
        return [f"{words[a]} {words[b]}".strip() for a, b in zip(*words_of(terms), strict=True)]


def words_of(terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unpack each term's first and second word id. A single word has ``UNKNOWN_WORD`` as its second."""
    return terms >> _WORD_BITS, terms & 2**_WORD_BITS - 1


def starts_of_runs(values: np.ndarray) -> np.ndarray:
    """Find where each run of equal values starts."""
    new = np.ones(len(values), dtype=bool)
    np.not_equal(values[1:], values[:-1], out=new[1:])
    return np.flatnonzero(new)


def _marked(texts: pl.Series) -> pl.Series:
    """End each clause, and so each text, with a token that no phrase crosses."""
    return texts.str.replace_all(_CLAUSE_ENDS, "!") + "!"
