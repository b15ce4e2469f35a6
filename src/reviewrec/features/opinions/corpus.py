"""This module prepares what opinions are learned from: a bounded sample of reviews, and of their clauses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.ragged import offsets_of, owners_of, ranges
from reviewrec.data.reviews import Reviews
from reviewrec.features.opinions.boilerplate import in_boilerplate, learn_boilerplate
from reviewrec.features.opinions.examples import examples
from reviewrec.features.opinions.ngrams import MOST_WORDS, WORD, Ngrams, bigram_keys
from reviewrec.features.opinions.proper_names import name_bigrams
from reviewrec.text.clauses import CLAUSE, Words, WordSplitter, substrings
from reviewrec.text.masking import blanked
from reviewrec.text.vocabulary import Vocabulary

_MOST_BYTES, MOST_CHARACTERS = 16_000_000, 5_000
_MOST_BIGRAMS = 120_000
_WORDS_PER_PART = 8
_ENGLISH_FUNCTION_WORDS = 0.15  # of all tokens: English has about 0.4, and other languages under 0.1


class Spans(NamedTuple):
    """Span ``s`` is the tokens whose n-gram features are ``features[starts[s]:ends[s]]``."""

    features: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    def take(self, index: np.ndarray) -> Spans:
        """Select some of the spans."""
        return Spans(self.features, self.starts[index], self.ends[index])

    def tokens(self) -> tuple[np.ndarray, np.ndarray]:
        """Give the features of the spans' tokens, and the span that each token is in."""
        places, offsets = ranges(self.starts, self.ends)
        return self.features[places], owners_of(offsets)


class ClauseSample(NamedTuple):
    """These are some clauses, with their texts and the corpus's review that each is from."""

    spans: Spans
    texts: list[str]
    reviews: np.ndarray


@dataclass(frozen=True, eq=False)
class Corpus:
    """A corpus is the words of a sample of reviews, numbered by ``ngrams``, commonest first.

    Attributes:
        ratings: Each review's, or NaN. ``stars`` are the same from 0 to 1, and ``items`` are codes.
        counts: How often the reviews use each word. It is 0 for a word that only an example has.
        clauses: All but the boilerplate, with the review that each is in as ``owners``.
    """

    texts: pl.Series
    ratings: np.ndarray
    stars: np.ndarray
    items: np.ndarray
    words: Words
    ngrams: Ngrams
    counts: np.ndarray
    boilerplate: np.ndarray
    clauses: Spans
    owners: np.ndarray

    @classmethod
    def of(cls, reviews: Reviews, more_texts: Sequence[str], rng: np.random.Generator) -> Corpus:
        """Sample the reviews. The words of the examples and of ``more_texts`` join the vocabulary."""
        sizes = np.sum([column.str.len_bytes().to_numpy() for column in reviews.texts()], axis=0)
        rows = rng.permutation(np.flatnonzero((sizes > 0) & ~reviews.copies.is_copy))
        rows = np.sort(rows[np.cumsum(sizes[rows].clip(max=MOST_CHARACTERS)) <= _MOST_BYTES])
        texts = blanked(reviews.documents(rows).str.head(MOST_CHARACTERS), reviews.frame["signed"][rows])
        splitter = WordSplitter([""])
        words = splitter.split_all(texts)
        given = splitter.split(pl.concat([examples().texts, pl.Series(more_texts, dtype=pl.String)]))

        counts = np.bincount(words.ids, minlength=len(splitter.words))
        # A word that is used once can teach nothing, but a small shop has few others.
        wanted = counts >= (2 if len(words.ids) > 50_000 else 1)
        wanted[given.ids] = True
        kept = np.flatnonzero(wanted)
        spelled = pl.Series(splitter.words).gather(kept).rank().to_numpy()  # as threads number in any order
        kept = kept[np.lexsort((spelled, -counts[kept]))][:MOST_WORDS]
        numbers = np.zeros(len(counts), dtype=np.int32)
        numbers[kept] = np.arange(1, len(kept) + 1)
        words, given = (each._replace(ids=numbers[each.ids]) for each in (words, given))
        keys, uses = np.unique(
            np.r_[bigram_keys(words), np.repeat(bigram_keys(given), 2)], return_counts=True
        )
        common = np.argsort(-uses, kind="stable")[: min(_MOST_BIGRAMS, np.sum(uses >= 2))]
        vocabulary = Vocabulary([splitter.words[number] for number in kept])
        ngrams = Ngrams(vocabulary, np.r_[-1, keys[common]].astype(np.int32))
        ngrams = replace(ngrams, names=name_bigrams(reviews, texts, words, ngrams))

        ratings, (low, high) = reviews.ratings[rows], reviews.scale
        boilerplate = learn_boilerplate(words, ngrams, ratings)
        starts = np.flatnonzero(words.breaks >= CLAUSE)
        clauses = Spans(ngrams.features(words), starts, np.append(starts, len(words.ids))[1:])
        clauses = clauses.take(~in_boilerplate(words, ngrams, boilerplate)[starts])
        return cls(
            texts,
            ratings,
            (ratings - low) / (high - low or np.nan),
            reviews.ids["item"].codes[rows],
            words,
            ngrams,
            np.r_[0, counts[kept]],
            boilerplate,
            clauses,
            words.offsets.searchsorted(clauses.starts, "right") - 1,
        )

    @property
    def is_english(self) -> bool:
        """Say whether English function words are about as common as in English."""
        uses = self.counts[self.numbers_of(examples().function_words["en"])].sum()
        return bool(uses >= _ENGLISH_FUNCTION_WORDS * len(self.words.ids))

    def numbers_of(self, words: Sequence[str] | frozenset[str]) -> np.ndarray:
        """Give the numbers of those of some words that are in the vocabulary."""
        numbers = self.ngrams.vocabulary.numbers
        return np.array([numbers[word] for word in words if word in numbers], dtype=np.int64)

    def spans_of(self, texts: Sequence[str] | pl.Series) -> Spans:
        """Read other texts, each as one span."""
        words = self.ngrams.split(pl.Series(texts, dtype=pl.String))
        return Spans(self.ngrams.features(words), words.offsets[:-1], words.offsets[1:])

    def sample(self, size: int, rng: np.random.Generator) -> ClauseSample:
        """Draw clauses, with long ones cut at pauses.

        Low ratings are weighted up, as complaints are rare and varied. Large items and long reviews are
        weighted down.
        """
        some = rng.permutation(len(self.owners))[: 20 * size]
        clauses, owners = self.clauses.take(some), self.owners[some]
        places, offsets = ranges(clauses.starts, clauses.ends)
        pauses = np.flatnonzero(self.words.breaks[places])
        clause = offsets.searchsorted(pauses, "right") - 1
        part = (pauses - offsets[clause]) // _WORDS_PER_PART
        opens = (np.diff(clause, prepend=-1) != 0) | (np.diff(part, prepend=-1) != 0)
        starts, owners = places[pauses[opens]], owners[clause[opens]]
        ends = starts + np.diff(pauses[opens], append=len(places))

        unhappy = (self.stars < 0.6).astype(np.int64)
        weights = np.bincount(unhappy)[unhappy] ** -0.7 * np.bincount(self.items)[self.items] ** -0.3
        weights /= np.sqrt(np.bincount(self.owners, minlength=len(weights)).clip(min=1))
        drawn = np.argsort(rng.exponential(size=len(starts)) / weights[owners])
        # The encoder would read a name's words, which the linear models do not see.
        in_names = offsets_of(self.clauses.features[:, WORD] != self.words.ids)
        drawn = drawn[(in_names[ends] == in_names[starts])[drawn]][:size]
        starts, ends, owners = starts[drawn], ends[drawn], owners[drawn]
        first, last = self.words.spans[starts, 0], self.words.spans[ends - 1, 1]
        texts = substrings(self.texts.gather(owners), first, last)
        return ClauseSample(Spans(clauses.features, starts, ends), texts.to_list(), owners)

    @property
    def clause_offsets(self) -> np.ndarray:
        """Say where each review's clauses start, and where the last one's end."""
        return offsets_of(np.bincount(self.owners, minlength=len(self.texts)))
