"""This module proposes topics from the shop's own words, for what the built-in topics do not cover."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.features.opinions.corpus import ClauseSample, Corpus
from reviewrec.features.opinions.examples import examples
from reviewrec.features.opinions.ngrams import BIGRAM, WORD, stems_of
from reviewrec.text.clauses import CONTRASTS, JOINERS
from reviewrec.text.tokens import tokenize

_MOST_CANDIDATES = 120
_LEAST_CLAUSES, _LEAST_SHARE = 4, 0.002
_LEAST_COLLOCATIONS, _COLLOCATION_SHARE = 5, 0.35
_AFTER_THIS, _AS_SUBJECT, _JUDGED_LIFT = 0.1, 0.05, 1.2
_COPULAS = ("is", "was", "are", "were")
_POLAR, _MOST_FROM_ONE_ITEM = 0.3, 0.5


class Term(NamedTuple):
    """A term is a word's number, and that of a second word or 0."""

    first: int
    second: int = 0


def collocations(corpus: Corpus) -> np.ndarray:
    """Give for each word the one that makes a fixed phrase after it, as in "front desk", or 0."""
    ids, counts = corpus.words.ids, corpus.counts
    uses = np.bincount(corpus.clauses.features[corpus.words.breaks == 0, BIGRAM], minlength=len(corpus.ngrams.bigrams))
    first, second = corpus.ngrams.bigrams.clip(min=0) >> 15, corpus.ngrams.bigrams.clip(min=0) & 2**15 - 1
    is_content = content_words(corpus)
    is_fixed = uses >= np.maximum(_COLLOCATION_SHARE * np.sqrt(counts[first] * counts[second]), _LEAST_COLLOCATIONS)
    found = np.flatnonzero(is_fixed & is_content[first] & is_content[second] & (first != second))
    found = found[np.argsort(uses[found], kind="stable")]
    partners = np.zeros(len(counts), dtype=ids.dtype)
    partners[first[found]] = second[found]
    return partners


def content_words(corpus: Corpus) -> np.ndarray:
    """Mark the words that are made of letters, and are no function words or negations."""
    known = examples()
    empty = known.function_words | CONTRASTS | JOINERS
    words = corpus.ngrams.vocabulary.words
    return np.array([word.isalpha() and word not in empty and word not in known.negations for word in words])


def product_types(corpus: Corpus) -> list[str]:
    """List the nouns that follow "this", as in "this serum": they name what is reviewed, and no topic of it."""
    after_this = _uses_after(corpus, "this")
    found = np.flatnonzero((after_this >= 3) & (after_this > _AFTER_THIS * corpus.counts) & content_words(corpus))
    return [corpus.ngrams.vocabulary.words[word] for word in found[np.argsort(-after_this[found])][:40]]


def propose(
    corpus: Corpus,
    sample: ClauseSample,
    vectors: np.ndarray,
    word_sentiments: np.ndarray,
    sentiments: np.ndarray,
    item_names: pl.Series,
    kept: list[str],
) -> dict[Term, np.ndarray]:
    """Find terms that may name a topic, each with its clauses in the sample, the most typical first.

    Such a term is a neutral noun and no part of a product's name. It is said of several items, and its
    clauses praise or complain more than most. A term that spells one of the ``kept`` names only has to occur.
    """
    features, owners = sample.spans.tokens()
    ids, partners = features[:, WORD], collocations(corpus)
    following = np.where(np.append(np.diff(owners) == 0, False), np.roll(ids, -1), 0)
    second = np.where(partners[ids] == following, following, 0)
    uses = pl.DataFrame({"first": ids, "second": second, "clause": owners}).filter(np.roll(second, 1) == 0)
    terms = uses.group_by("first", "second", maintain_order=True).agg(pl.col("clause").unique().sort())
    terms = terms.filter(pl.col("clause").list.len() >= _LEAST_CLAUSES)

    words, stems = corpus.ngrams.vocabulary.words, corpus.ngrams.stems
    names = [token.word for token in tokenize("\n".join(item_names.head(20_000)))]
    excluded = set(stems_of([*set(names), *product_types(corpus)]))
    is_content, is_noun = content_words(corpus), _subjects(corpus, word_sentiments)
    items, strength = corpus.items[sample.reviews], np.abs(sentiments)
    has_many_items, usual_strength = len(np.unique(items)) >= 10, strength.sum() / max(len(strength), 1)

    def qualifies(own: list[int], clauses: np.ndarray) -> bool:
        return bool(
            len(clauses) >= _LEAST_SHARE * len(sentiments)
            and is_noun[own[-1]]
            and is_content[own].all()
            and len("".join(words[word] for word in own)) > 1
            and stems[own[-1]] not in excluded
            and abs(word_sentiments[own].sum()) <= _POLAR
            and strength[clauses].mean() >= 0.9 * usual_strength
            and not (has_many_items and np.bincount(items[clauses]).max() > _MOST_FROM_ONE_ITEM * len(clauses))
        )

    found: list[tuple[float, Term, np.ndarray]] = []
    for first, second, listed in terms.iter_rows():
        clauses, is_kept = np.array(listed), name_of(words, first, second) in kept
        if is_kept or qualifies([first, second] if second else [first], clauses):
            centre = vectors[clauses].mean(0)
            typical = clauses[np.argsort(-vectors[clauses] @ centre)]
            merit = np.inf if is_kept else float(centre @ centre) * len(clauses) ** 0.5
            found.append((merit, Term(first, second), typical))
    return {term: typical for _, term, typical in sorted(found, key=lambda each: -each[0])[:_MOST_CANDIDATES]}


def name_of(words: list[str], first: int, second: int) -> str:
    """Spell a term as a topic's name."""
    return f"{words[first]} {words[second]}".strip().capitalize()


def _subjects(corpus: Corpus, word_sentiments: np.ndarray) -> np.ndarray:
    """Mark the words that opinions are often about.

    In English they stand in "the ... is". In Chinese they are jieba's nouns. Elsewhere they come early in a
    clause, and a word of praise or blame follows more often than by chance.
    """
    ids, is_plain = corpus.words.ids, corpus.words.breaks == 0
    if corpus.is_english:
        numbers = corpus.numbers_of
        is_subject = np.isin(ids[2:], numbers(_COPULAS)) & np.isin(ids[:-2], numbers(["the"])) & is_plain[2:]
        return np.bincount(ids[1:-1][is_subject], minlength=len(corpus.counts)) >= _AS_SUBJECT * corpus.counts
    is_polar = (np.abs(word_sentiments) >= _POLAR)[ids] & is_plain
    judged = np.roll(is_polar, -1) | (np.roll(is_polar, -2) & np.roll(is_plain, -1))
    opens = np.bincount(ids, ~is_plain | np.roll(~is_plain, 1), len(corpus.counts))
    is_noun = np.bincount(ids, judged, len(corpus.counts)) >= _JUDGED_LIFT * judged.mean() * corpus.counts
    is_noun &= opens >= (~is_plain | np.roll(~is_plain, 1)).mean() * corpus.counts
    words = pl.Series(corpus.ngrams.vocabulary.words)
    if len(chinese := words.str.contains(r"\p{Han}").arg_true().head(3000)):
        import rjieba

        is_noun[chinese] = [rjieba.tag(word)[0][1] in ("n", "vn") for word in words[chinese]]
    return is_noun


def _uses_after(corpus: Corpus, word: str) -> np.ndarray:
    ids = corpus.words.ids
    follows = (ids[:-1] == corpus.ngrams.vocabulary.numbers.get(word, -1)) & (corpus.words.breaks[1:] == 0)
    return np.bincount(ids[1:][follows], minlength=len(corpus.counts))
