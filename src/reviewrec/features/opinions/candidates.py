"""This module proposes topics from the shop's own words, for what the built-in topics do not cover."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.ragged import owners_of, ranges
from reviewrec.features.opinions.corpus import ClauseSample, Corpus
from reviewrec.features.opinions.costs import CLEAR
from reviewrec.features.opinions.ngrams import BIGRAM, MOST_WORDS, stems_of
from reviewrec.text.clauses import joined
from reviewrec.text.tokens import tokenize

_MOST_CANDIDATES = 120
_LEAST_CLAUSES, _LEAST_SHARE = 4, 0.002
_LEAST_COLLOCATIONS, _COLLOCATION_SHARE = 5, 0.35
_AFTER_THIS, _AS_SUBJECT, _OPENING_LIFT = 0.1, 0.07, 0.9
_COPULAS = ("is", "was", "are", "were")
_POLAR, _LEAST_SIDE, _MOST_FROM_ONE_ITEM = 1.0, 0.07, 0.5
_AFTER_THE, _FAULT_COMPLAINTS, _LEAST_FAULT_REVIEWS = 0.5, 0.7, 6


class Term(NamedTuple):
    """A term is a word's number, and that of a second word or 0. It may name one item's fault."""

    first: int
    second: int = 0
    is_fault: bool = False


def collocations(corpus: Corpus) -> np.ndarray:
    """Give for each word the one that makes a fixed phrase after it, as in "front desk", or 0."""
    counts = corpus.counts
    ngrams, plain = corpus.ngrams, corpus.words.breaks == 0
    uses = np.bincount(corpus.clauses.features[plain, BIGRAM], minlength=len(ngrams.bigrams))
    first, second = np.divmod(ngrams.bigrams.clip(min=0), MOST_WORDS + 1)
    strength = uses / np.sqrt(counts[first] * counts[second]).clip(min=1)
    is_fixed = (strength >= _COLLOCATION_SHARE) & (uses >= _LEAST_COLLOCATIONS) & (first != second)
    found = np.flatnonzero(is_fixed & ngrams.is_content[first] & ngrams.is_content[second])
    found = found[np.argsort(strength[found], kind="stable")]
    partners, bonds = np.zeros(len(counts), dtype=np.int32), np.zeros(len(counts))
    partners[first[found]], bonds[first[found]] = second[found], strength[found]
    return np.where(bonds[partners] > bonds, 0, partners)  # of two phrases that overlap, the firmer stays


def product_types(corpus: Corpus) -> list[str]:
    """List the nouns that follow "this", as in "this serum". They name the product, and no topic."""
    after_this = _uses_after(corpus, "this")
    found = np.flatnonzero(
        (after_this >= 3) & (after_this > _AFTER_THIS * corpus.counts) & corpus.ngrams.is_content
    )
    return [corpus.ngrams.vocabulary.words[word] for word in found[np.argsort(-after_this[found])][:40]]


def name_words(item_names: pl.Series) -> set[str]:
    """Collect the words of the products' names."""
    return {token.word for token in tokenize("\n".join(item_names.head(20_000)))}


def propose(
    corpus: Corpus,
    sample: ClauseSample,
    vectors: np.ndarray,
    word_sentiments: np.ndarray,
    sentiments: np.ndarray,
    partners: np.ndarray,
    product_words: list[str],
    kept: list[str],
) -> dict[Term, np.ndarray]:
    """Find terms that may name a topic, each with its clauses in the sample, the most typical first.

    Such a term is something that opinions are about, and none of the ``product_words``. It is said of several
    items, with praise and with blame, or else it is a part that one item's reviews keep complaining about. A
    term that spells one of the ``kept`` names only has to occur.
    """
    words, stems = corpus.ngrams.vocabulary.words, corpus.ngrams.stems
    excluded = set(stems_of(product_words))
    is_content, items = corpus.ngrams.is_content, corpus.items[sample.reviews]
    has_many_items = len(np.unique(items)) >= 10

    def is_name(own: list[int]) -> bool:
        return bool(
            is_content[own].all()
            and (len(own) > 1 or not partners[own[0]])  # "front" is only a part of "front desk"
            and len("".join(words[word] for word in own)) > 1
            and stems[own[-1]] not in excluded
        )

    found: list[tuple[float, Term, np.ndarray]] = []
    for first, second, listed, is_subject, is_noun in _terms(corpus, sample, partners).iter_rows():
        own, is_kept = [first, second] if second else [first], name_of(words, first, second) in kept
        if not (is_kept or ((is_subject or is_noun) and is_name(own))):
            continue
        clauses = np.array(listed)
        praise, blame = np.mean(sentiments[clauses] >= CLEAR), np.mean(sentiments[clauses] <= -CLEAR)
        of_one_item = has_many_items and np.bincount(items[clauses]).max() > _MOST_FROM_ONE_ITEM * len(
            clauses
        )
        is_aspect = is_subject and not of_one_item and len(clauses) >= _LEAST_SHARE * len(sentiments)
        is_aspect &= min(praise, blame) >= _LEAST_SIDE and abs(word_sentiments[own].mean()) <= _POLAR
        is_fault = is_noun and of_one_item and blame >= _FAULT_COMPLAINTS
        is_fault &= len(set(sample.reviews[clauses])) >= _LEAST_FAULT_REVIEWS
        if is_kept or is_aspect or is_fault:
            centre, term = vectors[clauses].mean(0), Term(first, second, bool(is_fault))
            merit = np.inf if is_kept else float(centre @ centre) * len(clauses) ** 0.5
            found.append((merit, term, clauses[np.argsort(-vectors[clauses] @ centre)]))
    return {term: clauses for _, term, clauses in sorted(found, key=lambda each: -each[0])[:_MOST_CANDIDATES]}


def name_of(words: list[str], first: int, second: int) -> str:
    """Spell a term as a topic's name."""
    return joined(words[first], words[second]).capitalize()


def _terms(corpus: Corpus, sample: ClauseSample, partners: np.ndarray) -> pl.DataFrame:
    """List the sample's terms with their clauses, and say whether each is often a subject, and is a noun.

    In English the subject of an opinion stands in "the ... is", and a noun after "the". In Chinese both are
    jieba's nouns. Elsewhere both are often the first content word after a break.
    """
    places, offsets = ranges(sample.spans.starts, sample.spans.ends)
    ids, goes_on = np.pad(corpus.words.ids, (0, 4)), np.pad(corpus.words.breaks == 0, (0, 4))
    has_second = goes_on[places + 1] & (partners[ids[places]] == ids[places + 1])
    after = places + 1 + has_second
    after_the = ids[places - 1] == corpus.ngrams.vocabulary.numbers["the"]
    if corpus.is_english:
        evidence = after_the & goes_on[after] & np.isin(ids[after], corpus.numbers_of(_COPULAS))
        least = _AS_SUBJECT
    else:
        evidence = ~goes_on[places] | ~(goes_on[places - 1] | corpus.ngrams.is_content[ids[places - 1]])
        least = _OPENING_LIFT * evidence.sum() / max(len(evidence), 1)
    uses = pl.DataFrame(
        {
            "first": ids[places],
            "second": ids[places + 1] * has_second,
            "clause": owners_of(offsets),
            "is_subject": evidence,
            "is_noun": after_the,
        }
    ).filter(~np.roll(has_second, 1))
    terms = uses.group_by("first", "second", maintain_order=True).agg(
        pl.col("clause").unique().sort(),
        pl.col("is_subject").mean() >= least,
        pl.col("is_noun").mean() >= _AFTER_THE,
    )
    terms = terms.filter(pl.col("clause").list.len() >= _LEAST_CLAUSES)
    last = pl.Series(corpus.ngrams.vocabulary.words).gather(
        terms["second"].zip_with(terms["second"] > 0, terms["first"])
    )
    if len(chinese := last.str.contains(r"\p{Han}").arg_true()):
        import rjieba

        is_noun = [rjieba.tag(word)[0][1] in ("n", "vn") for word in last[chinese]]
        terms = terms.with_columns(terms["is_subject"].scatter(chinese, is_noun))
    return terms if corpus.is_english else terms.with_columns(is_noun="is_subject")


def _uses_after(corpus: Corpus, word: str) -> np.ndarray:
    ids = corpus.words.ids
    follows = (ids[:-1] == corpus.ngrams.vocabulary.numbers.get(word, -1)) & (corpus.words.breaks[1:] == 0)
    return np.bincount(ids[1:][follows], minlength=len(corpus.counts))
