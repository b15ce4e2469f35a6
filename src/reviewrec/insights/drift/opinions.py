"""An item's complaints and its praise: the terms that set its unhappy and its happy reviews apart."""

import numpy as np

from reviewrec.data.reviews import Reviews
from reviewrec.features.sentiment_lexicon import SentimentLexicon
from reviewrec.insights.drift.attention import ItemAttention
from reviewrec.insights.drift.item_batches import MIN_MENTIONS, ItemBatch, TermRanges
from reviewrec.insights.drift.mentions import words_of
from reviewrec.text.vocabulary import UNKNOWN_WORD

_UNHAPPY = 0.6  # of the way along the scale: up to 3 of 5 stars, or 6 of 10
_MOST_TERMS, _MOST_TRIED, _MOST_OVERLAP = 4, 200, 0.7
# Log likelihood ratios that a term needs from the item's reviews, and with its leaning in the whole shop.
# Praise is usual, so it stands out less.
_MIN_EVIDENCE = {"complaint": (2.0, 6.0), "praise": (0.7, 4.0)}
_EVIDENCE_PER_LEANING, _MOST_FROM_SHOP = {"complaint": -5.0, "praise": 7.0}, 3.5


def moods(reviews: Reviews, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Which of an item's reviews may hold a complaint, and which may hold praise."""
    ratings, (low, high) = reviews.ratings[rows], reviews.scale
    unhappy = ratings <= low + _UNHAPPY * (high - low)
    usual = np.nansum(ratings) / max(1, np.count_nonzero(~np.isnan(ratings)))
    return {"complaint": unhappy, "praise": ~unhappy & (ratings >= usual)}


def opinions(
    batch: ItemBatch,
    item: int,
    chosen: np.ndarray,
    kind: str,
    leanings: SentimentLexicon,
    attention: ItemAttention | None,
) -> list[str]:
    """The terms most typical of the ``chosen`` reviews of an item, each for a different set of them."""
    least_own, least_in_all = _MIN_EVIDENCE[kind]
    uses, own = _typical(batch, item, chosen, least_own)
    terms = batch.mentions.spell(uses.term)
    numbers = leanings.vocabulary.numbers
    leaning = [
        sum(leanings.leanings[numbers.get(word, UNKNOWN_WORD)] for word in term.split()) for term in terms
    ]
    shop = (_EVIDENCE_PER_LEANING[kind] * np.array(leaning)).clip(max=_MOST_FROM_SHOP)

    # A term that leans this way in the whole shop is surely an opinion, and not a name.
    score = (own + shop) * (1 + shop.clip(min=0) / _MOST_FROM_SHOP) * (own + shop >= least_in_all)
    # "Seal" and "no seal" read better than "seal of".
    first, second = words_of(uses.term)
    score *= np.where(batch.grammar[first], 0.8, 1) * np.where(batch.grammar[second], 0.5, 1)
    # "Leaks" says more than "awful", whereas an item's own happy words are mostly names.
    if kind == "complaint":
        score *= np.sqrt(1 + np.log(uses.lift.clip(min=1)))
    if attention and score.any():
        score *= attention.emphasis(terms).clip(0.5, 2)

    found: dict[str, set[int]] = {}
    for at in sorted(np.flatnonzero(score), key=lambda at: (-score[at], -len(terms[at]), terms[at])):
        reviews = set(batch.mentions.reviews[uses.start[at] : uses.end[at]].tolist())
        if not any(
            _stems(terms[at]) & _stems(other) or len(reviews & theirs) > _MOST_OVERLAP * len(reviews)
            for other, theirs in found.items()
        ):
            found[terms[at]] = reviews
            if len(found) == _MOST_TERMS:
                break
    return list(found)


def _typical(batch: ItemBatch, item: int, chosen: np.ndarray, least: float) -> tuple[TermRanges, np.ndarray]:
    """The terms that are commoner in the chosen reviews, with a log likelihood ratio for each."""
    span, uses, grammar = batch.span(item), batch.uses_of(item), batch.grammar
    first, second = words_of(uses.term)
    uses = uses.take(~(grammar[first] & (grammar[second] | (second == UNKNOWN_WORD))))
    which, places = batch.mentions.pairs(uses.start, uses.end)
    hits, total = np.bincount(which, chosen[places - span.start], len(uses.term)), uses.end - uses.start
    # Unhappy people write more, so a term must beat their share of the words as well as of the reviews.
    lengths = batch.mentions.lengths[span]
    chance = np.clip(max(chosen.mean(), lengths[chosen].sum() / lengths.sum()), 1e-9, 1 - 1e-9)
    share = (hits / total).clip(1e-9, 1 - 1e-9)
    ratio = hits * np.log(share / chance) + (total - hits) * np.log((1 - share) / (1 - chance))
    passed = np.flatnonzero((share > chance) & (hits >= MIN_MENTIONS) & (ratio >= least))
    passed = passed[np.argsort(-ratio[passed], kind="stable")[:_MOST_TRIED]]
    return uses.take(passed), ratio[passed]


def _stems(term: str) -> set[str]:
    """Crude, but enough to keep "joke" and "jokes" from taking two places."""
    return {word[:4] for word in term.split()}
