"""This module recognises text that is no opinion: boilerplate sentences, and disclosures of a gift."""

import numpy as np
import polars as pl

from reviewrec.features.opinions.ngrams import Ngrams
from reviewrec.kernels.allocation import empty
from reviewrec.kernels.jit import kernel
from reviewrec.text.clauses import SENTENCE, Words

_LEAST_REVIEWS, _LEAST_SHARE, _LEAST_WORDS = 10, 0.01, 6
_LEAST_SHARE_WITH_NUMBER = 0.05
_MOST_RATING_GAP = 0.35  # standard deviations

_THING = r"(?:this|these|it|(?:the|an?|my)(?: \w+){0,2} (?:products?|samples?|items?|cop(?:y|ies)))"
_DISCLOSURE = rf"""(?i-u)
influenster|bzzagent|incentivi[sz]ed|[#\[(*]gifted|(?:^|[.!\n] *)gifted\b|gifted ?(?:to )?me\b
|(?:was|were|be|been|being|got|item|product|sample) (?:\w+ly )?gifted (?:th[ie]se?|in|for|a|the)\b
|gifted (?:by|from|product|sample|in exchange|for (?:review|testing|my|an? honest))
|for (?:gifting (?:me|th[ie]se?)|the (?:free|complimentary) (?:product|sample))
|exchange (?:for|of)(?: \w+){{0,4}} (?:review|opinion|feedback|thoughts)
|collected as part of a promotion|vine (?:customer review|program|voice)|for (?:testing|review) purposes
|(?:free|no cost) for (?:my |an? )?(?:honest )?review|complimentary (?:from|by) [a-z]
|complimentary (?:product|sample|to (?:test|try|review)|for (?:test|review))
|(?:rec(?:ei|ie)ved?|was (?:sent|given|provided)) {_THING}(?: \w+){{0,4}}
 (?:for free|free (?:from|of charge|to)|complimentary|as a (?:free|complimentary) )
""".replace("\n", "")
_PRESENT = r"(?i-u)gifted (?:\w+ ){0,4}(?:by|from) (?:my|a friend|a family)|\b(?:my \w+|friend) gifted"


def discloses_gift(texts: pl.Series) -> np.ndarray:
    """Mark the English texts that say that the product was given for a review. A friend's present is not."""
    found = texts.str.contains(_DISCLOSURE).to_numpy(writable=True)
    found[found] = ~texts.filter(found).str.contains(_PRESENT).to_numpy()
    return found


def learn_boilerplate(words: Words, ngrams: Ngrams, ratings: np.ndarray) -> np.ndarray:
    """Find the sorted hashes of the sentences that many reviews share, whatever their ratings.

    A short sentence such as "Great location" is shared by chance, unless it has a slot for a number, as a
    scraper's debris does. A sentence that goes with low or high ratings, or has a word of blame, is an
    opinion.
    """
    starts, hashes = _sentences(words, ngrams)
    if not len(starts):
        return hashes
    spread = np.nanstd(ratings) if np.isfinite(ratings).any() else 0
    deviations = (ratings - np.nanmean(ratings)) / spread if spread else np.zeros(len(ratings))
    reviews = words.offsets.searchsorted(starts, "right") - 1
    numbers = np.add.reduceat(ngrams.is_number[words.ids] | (words.ids == 0), starts, dtype=np.int64)
    shared = (
        pl.DataFrame({"hash": hashes, "review": reviews, "deviation": deviations[reviews]}, nan_to_null=True)
        .with_columns(words=np.diff(starts, append=len(words.ids)) - numbers, has_number=numbers > 0)
        .filter(~np.logical_or.reduceat(ngrams.polarity[words.ids] < 0, starts))
        .group_by("hash")
        .agg(pl.col("review").n_unique(), pl.col("deviation", "words", "has_number").mean())
    )
    count, share = pl.col("review"), pl.col("review") / len(ratings)
    is_long = (pl.col("words") >= _LEAST_WORDS) & (share >= _LEAST_SHARE)
    is_debris = (pl.col("has_number") > 0.9) & (pl.col("words") > 0) & (share >= _LEAST_SHARE_WITH_NUMBER)
    is_neutral = pl.col("deviation").fill_null(0).abs() <= _MOST_RATING_GAP
    return shared.filter(count >= _LEAST_REVIEWS, is_long | is_debris, is_neutral)["hash"].sort().to_numpy()


def in_boilerplate(words: Words, ngrams: Ngrams, boilerplate: np.ndarray) -> np.ndarray:
    """Mark the tokens of the sentences that have one of these hashes."""
    if not len(boilerplate):
        return np.zeros(len(words.ids), dtype=bool)
    starts, hashes = _sentences(words, ngrams)
    return np.repeat(np.isin(hashes, boilerplate), np.diff(starts, append=len(words.ids)))


def _sentences(words: Words, ngrams: Ngrams) -> tuple[np.ndarray, np.ndarray]:
    starts = np.flatnonzero(words.breaks == SENTENCE)
    return starts, _hashes(words.ids, np.append(starts, len(words.ids)), ngrams.is_number)


@kernel
def _hashes(ids: np.ndarray, bounds: np.ndarray, is_number: np.ndarray) -> np.ndarray:
    """Hash each sentence's known words, leaving out numbers."""
    hashes = empty(len(bounds) - 1, np.int64)
    for sentence in range(len(hashes)):
        digest = 0
        for word in ids[bounds[sentence] : bounds[sentence + 1]]:
            if word and not is_number[word]:
                digest = (digest ^ word) * 0x100000001B3
        hashes[sentence] = digest
    return hashes
