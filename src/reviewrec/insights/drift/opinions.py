"""This module finds complaints and praise: the terms that set an item's low and high ratings apart."""

import numpy as np

from reviewrec.data.reviews import Reviews
from reviewrec.features.sentiment_lexicon import SentimentLexicon
from reviewrec.insights.drift.attention import ItemAttention
from reviewrec.insights.drift.item_batches import MIN_MENTIONS, ItemBatch, TermRanges
from reviewrec.insights.drift.mentions import words_of
from reviewrec.text.vocabulary import UNKNOWN_WORD

_UNHAPPY = 0.6  # of the way along the scale: up to 3 of 5 stars, or 6 of 10
_MOST_TERMS, _MOST_TRIED, _MOST_OVERLAP = 4, 200, 0.7
# Log likelihood ratios that a term needs from the item's reviews, and with its sentiment in the whole shop.
# Praise is usual, so it stands out less.
_MIN_EVIDENCE = {"complaint": (2.0, 6.0), "praise": (0.7, 4.0)}
_EVIDENCE_PER_SENTIMENT, _MOST_FROM_SHOP = {"complaint": -5.0, "praise": 7.0}, 3.5


def sentiment_masks(reviews: Reviews, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Mark, by their ratings, which of an item's reviews may hold a complaint, and which may hold praise."""
    ratings, (low, high) = reviews.ratings[rows], reviews.scale
    unhappy = ratings <= low + _UNHAPPY * (high - low)
    usual = np.nansum(ratings) / max(1, np.count_nonzero(~np.isnan(ratings)))
    return {"complaint": unhappy, "praise": ~unhappy & (ratings >= usual)}


def opinion_terms(
    batch: ItemBatch,
    item: int,
    chosen: np.ndarray,
    kind: str,
    lexicon: SentimentLexicon,
    attention: ItemAttention | None,
) -> list[str]:
    """Pick the terms most typical of an item's ``chosen`` reviews, by log-likelihood ratio and sentiment.

    Each term stands for a different set of reviews.
    """
    least_own, least_in_all = _MIN_EVIDENCE[kind]
    term_ranges, own = _overrepresented(batch, item, chosen, least_own)
    terms = batch.mentions.spell(term_ranges.term)
    numbers = lexicon.vocabulary.numbers
    sentiment = [
        sum(lexicon.polarity[numbers.get(word, UNKNOWN_WORD)] for word in term.split()) for term in terms
    ]
    shop = (_EVIDENCE_PER_SENTIMENT[kind] * np.array(sentiment)).clip(max=_MOST_FROM_SHOP)

    # A term with this sentiment in the whole shop is surely an opinion, and not a name.
    score = (own + shop) * (1 + shop.clip(min=0) / _MOST_FROM_SHOP) * (own + shop >= least_in_all)
    # "Seal" and "no seal" read better than "seal of".
    first, second = words_of(term_ranges.term)
    score *= np.where(batch.is_stop_word[first], 0.8, 1) * np.where(batch.is_stop_word[second], 0.5, 1)
    # "Leaks" says more than "awful", whereas an item's own happy words are mostly names.
    if kind == "complaint":
        score *= np.sqrt(1 + np.log(term_ranges.lift.clip(min=1)))
    if attention and score.any():
        score *= attention.relative_attention(terms).clip(0.5, 2)

    found: dict[str, set[int]] = {}
    for at in sorted(np.flatnonzero(score), key=lambda at: (-score[at], -len(terms[at]), terms[at])):
        reviews = set(batch.mentions.reviews[term_ranges.start[at] : term_ranges.end[at]].tolist())
        if not any(
            _stems(terms[at]) & _stems(other) or len(reviews & theirs) > _MOST_OVERLAP * len(reviews)
            for other, theirs in found.items()
        ):
            found[terms[at]] = reviews
            if len(found) == _MOST_TERMS:
                break
    return list(found)


def _overrepresented(
    batch: ItemBatch, item: int, chosen: np.ndarray, least: float
) -> tuple[TermRanges, np.ndarray]:
    """Find the terms that are commoner in the chosen reviews, with a log likelihood ratio for each."""
    span, term_ranges, is_stop_word = batch.span(item), batch.term_ranges_of(item), batch.is_stop_word
    first, second = words_of(term_ranges.term)
    term_ranges = term_ranges.take(~(is_stop_word[first] & (is_stop_word[second] | (second == UNKNOWN_WORD))))
    which, places = batch.mentions.pairs(term_ranges.start, term_ranges.end)
    hits, total = (
        np.bincount(which, chosen[places - span.start], len(term_ranges.term)),
        term_ranges.end - term_ranges.start,
    )
    # Unhappy people write more, so a term must beat their share of the words as well as of the reviews.
    lengths = batch.mentions.lengths[span]
    chance = np.clip(max(chosen.mean(), lengths[chosen].sum() / lengths.sum()), 1e-9, 1 - 1e-9)
    share = (hits / total).clip(1e-9, 1 - 1e-9)
    ratio = hits * np.log(share / chance) + (total - hits) * np.log((1 - share) / (1 - chance))
    passed = np.flatnonzero((share > chance) & (hits >= MIN_MENTIONS) & (ratio >= least))
    passed = passed[np.argsort(-ratio[passed], kind="stable")[:_MOST_TRIED]]
    return term_ranges.take(passed), ratio[passed]


def _stems(term: str) -> set[str]:
    """Stem crudely, which is enough to keep "joke" and "jokes" from taking two places."""
    return {word[:4] for word in term.split()}
