"""This module numbers the words and bigrams that the linear models of topic and sentiment read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
import Stemmer

from reviewrec.features.opinions.examples import examples
from reviewrec.kernels.allocation import empty, zeros
from reviewrec.kernels.jit import inlined_kernel, kernel
from reviewrec.text.clauses import CLAUSE, CONTRASTS, JOINERS, Words, WordSplitter
from reviewrec.text.vocabulary import UNKNOWN_WORD, Vocabulary

WORD, SIGNED_WORD, BIGRAM = range(3)
"""These are a token's features. A signed word is the word, plus the vocabulary's size after a negation."""

MOST_WORDS = 2**15 - 1  # so that a bigram's two numbers fit in one key
NEGATION_SCOPE, _TELLING_WORDS = 4, 60


def stems_of(words: Sequence[str]) -> list[str]:
    """Stem words with the Snowball English stemmer, which leaves most other languages as they are."""
    return Stemmer.Stemmer("english", 0).stemWords(words)


def bigram_keys(words: Words) -> np.ndarray:
    """Give each token a key made of its word and the one before it, which is 0 at the start of a clause."""
    return np.where(words.breaks >= CLAUSE, 0, np.roll(words.ids, 1)) << 15 | words.ids


@dataclass(frozen=True, eq=False)
class Ngrams:
    """These are the known words, and the keys of the known ``bigrams``. Number 0 is unknown in both.

    Attributes:
        names: The bigrams that are parts of a brand's or a product's name. Their words count as unknown
            there, so that "Glow Recipe" says nothing about glow.
    """

    vocabulary: Vocabulary
    bigrams: np.ndarray
    names: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=np.int32))

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        """Number some words. An unknown one takes the number of the commonest word with its stem."""
        numbers, by_stem = self.vocabulary.numbers, self._by_stem
        pairs = zip(words, stems_of(words), strict=True)
        return np.array(
            [numbers.get(word) or by_stem.get(stem, UNKNOWN_WORD) for word, stem in pairs], np.int32
        )

    def split(self, texts: pl.Series) -> Words:
        """Cut texts into words, with the ids that ``lookup`` gives."""
        splitter = WordSplitter([""])
        words = splitter.split_all(texts)
        return words._replace(ids=self.lookup(splitter.words)[words.ids])

    def features(self, words: Words) -> np.ndarray:
        """Give ``[tokens, 3]`` features, for words whose ids are this vocabulary's."""
        return _features(words.ids, words.breaks, self.is_negation, self._slots, self.bigrams, self._is_name)

    @cached_property
    def stems(self) -> list[str]:
        """Give each word's stem."""
        return stems_of(self.vocabulary.words)

    def content_words(self, words: Sequence[str]) -> np.ndarray:
        """Mark those of some words that are made of letters, and are no function words or negations."""
        return np.array([word.isalpha() and word not in self.function_words for word in words], dtype=bool)

    @cached_property
    def function_words(self) -> frozenset[str]:
        """Give the negations, and the function words of English and of the commonest words' language."""
        known, commonest = examples(), self.vocabulary.words[:_TELLING_WORDS]
        own = max(known.function_words.values(), key=lambda words: len(words.intersection(commonest)))
        return own | known.function_words["en"] | known.negations | CONTRASTS | JOINERS

    @cached_property
    def is_content(self) -> np.ndarray:
        """Mark the vocabulary's content words."""
        return self.content_words(self.vocabulary.words)

    @cached_property
    def polarity(self) -> np.ndarray:
        """Give 1 for each built-in word of praise, -1 for one of blame, and 0 for the rest."""
        polar = examples().polar_words
        return np.array([polar.get(word, 0) for word in self.vocabulary.words], dtype=np.int8)

    @cached_property
    def is_number(self) -> np.ndarray:
        """Mark the words that start with a digit."""
        return np.array([word[:1].isdigit() for word in self.vocabulary.words])

    @cached_property
    def _by_stem(self) -> dict[str, int]:
        return {stem: number for number, stem in reversed(list(enumerate(self.stems)))}

    @cached_property
    def is_negation(self) -> np.ndarray:
        """Mark the words that negate those after them."""
        return np.array(list(map(examples().is_negation, self.vocabulary.words)))

    @cached_property
    def _is_name(self) -> np.ndarray:
        return np.bincount(self.names, minlength=len(self.bigrams)) > 0

    @cached_property
    def _slots(self) -> np.ndarray:
        return _hash_table(self.bigrams, 4 << len(self.bigrams).bit_length())


@inlined_kernel
def _slot_of(key: int, slots: np.ndarray, keys: np.ndarray) -> int:
    """Find a key's slot in an open-addressing hash table, or the empty slot where it would go."""
    slot = (key * 0x9E3779B1 >> 16) & (len(slots) - 1)
    while slots[slot] and keys[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _hash_table(keys: np.ndarray, size: int) -> np.ndarray:
    slots = zeros(size, np.int32)
    for number in range(1, len(keys)):
        slots[_slot_of(np.int64(keys[number]), slots, keys)] = number
    return slots


@kernel
def _features(
    ids: np.ndarray,
    breaks: np.ndarray,
    is_negation: np.ndarray,
    slots: np.ndarray,
    keys: np.ndarray,
    is_name: np.ndarray,
) -> np.ndarray:
    features, negated, previous = empty((len(ids), 3), np.int32), 0, 0
    for token, word in enumerate(ids):
        if breaks[token]:
            negated, previous = 0, previous * (breaks[token] < CLAUSE)
        features[token, WORD] = word
        features[token, SIGNED_WORD] = word + len(is_negation) * (negated > 0 and not is_negation[word])
        features[token, BIGRAM] = bigram = slots[_slot_of(previous << 15 | word, slots, keys)]
        if is_name[bigram]:
            features[token - 1 : token + 1] = word = UNKNOWN_WORD
        negated, previous = NEGATION_SCOPE if is_negation[word] else negated - 1, int(ids[token])
    return features
