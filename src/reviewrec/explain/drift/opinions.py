"""An item's complaints and its praise: the terms that set its unhappy and its happy reviews apart."""

import numpy as np

from reviewrec.data.reviews import Reviews
from reviewrec.explain.drift.attention import ItemAttention
from reviewrec.explain.drift.batches import MIN_MENTIONS, Batch
from reviewrec.explain.drift.mentions import words_of
from reviewrec.text.vocabulary import UNKNOWN_WORD

UNHAPPY = 0.6
"""A rating up to this far along the scale is unhappy: 3 of 5 stars, or 6 of 10."""
_MOST_TERMS, _MOST_TRIED = 4, 60
# Log likelihood ratios that a term needs from the item's reviews, and with the shop's. Praise is usual, so it
# stands out less.
_MIN_EVIDENCE = {"complaint": (2.5, 6.0), "praise": (1.0, 4.5)}
_MOST_FROM_SHOP = 3.0
_MOST_OVERLAP = 0.7

Leanings = dict[str, np.ndarray]


def moods(reviews: Reviews, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Which of an item's reviews may hold a complaint, and which may hold praise."""
    ratings, (low, high) = reviews.ratings[rows], reviews.scale
    unhappy = ratings <= low + UNHAPPY * (high - low)
    usual = np.nansum(ratings) / max(1, np.count_nonzero(~np.isnan(ratings)))
    return {"complaint": unhappy, "praise": ~unhappy & (ratings >= usual)}


def leanings(reviews: Reviews, batch: Batch) -> Leanings:
    """The whole shop's evidence that each of the batch's terms is a complaint, and that it is praise."""
    mentions, own = batch.mentions, len(batch.rows)
    at = np.flatnonzero(mentions.reviews >= own)
    which, places = mentions.offsets.searchsorted(at, "right") - 1, mentions.reviews[at] - own
    return {
        kind: _evidence(which, places, len(mentions.terms), chosen, mentions.lengths[own:])[1].clip(
            max=_MOST_FROM_SHOP
        )
        for kind, chosen in moods(reviews, batch.sample).items()
    }


def _evidence(
    which: np.ndarray, places: np.ndarray, count: int, chosen: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How many chosen reviews mention each term, and a log likelihood ratio, negative if that is too few."""
    hits, total = np.bincount(which, chosen[places], count), np.bincount(which, minlength=count)
    # Unhappy people write more, so a term must beat their share of the words as well as of the reviews.
    chance = np.clip(max(chosen.mean(), lengths[chosen].sum() / lengths.sum()), 1e-9, 1 - 1e-9)
    share = (hits / total.clip(min=1)).clip(1e-9, 1 - 1e-9)
    ratio = hits * np.log(share / chance) + (total - hits) * np.log((1 - share) / (1 - chance))
    return hits, np.sign(share - chance) * ratio


def opinions(
    batch: Batch,
    item: int,
    chosen: np.ndarray,
    kind: str,
    leaning: np.ndarray,
    attention: ItemAttention | None,
) -> list[str]:
    """The terms most typical of the ``chosen`` reviews of an item, each for a different set of them."""
    span, uses, grammar = batch.span(item), batch.uses_of(item), batch.grammar
    first, second = words_of(uses.term)
    uses = uses.take(~(grammar[first] & (grammar[second] | (second == UNKNOWN_WORD))))
    which, places = batch.mentions.pairs(uses.start, uses.end)
    hits, own = _evidence(which, places - span.start, len(uses.term), chosen, batch.mentions.lengths[span])
    shop = leaning[batch.mentions.terms.searchsorted(uses.term)]
    first, second = words_of(uses.term)
    # A term that leans this way in the whole shop is surely an opinion, and not a name.
    score = (own + shop) * (1 + shop.clip(min=0) / _MOST_FROM_SHOP) * np.where(grammar[first], 0.8, 1)
    score *= np.where(grammar[second], 0.5, 1)  # "seal" and "no seal" read better than "seal of"
    if (
        kind == "complaint"
    ):  # "leaks" says more than "awful", whereas an item's own happy words are mostly names
        score *= np.sqrt(1 + np.log(uses.lift.clip(min=1)))
    least_own, least_both = _MIN_EVIDENCE[kind]
    passed = np.flatnonzero((hits >= MIN_MENTIONS) & (own >= least_own) & (own + shop >= least_both))
    passed = passed[np.argsort(-score[passed], kind="stable")[:_MOST_TRIED]]
    terms = batch.mentions.spell(uses.term[passed])
    if attention:
        score[passed] *= attention.emphasis(terms).clip(0.5, 2)

    found: dict[str, set[int]] = {}
    for at in sorted(range(len(terms)), key=lambda at: (-score[passed[at]], -len(terms[at]), terms[at])):
        term, use = terms[at], passed[at]
        reviews = set(batch.mentions.reviews[uses.start[use] : uses.end[use]].tolist())
        if len(found) < _MOST_TERMS and not any(
            _stems(term) & _stems(other) or len(reviews & theirs) > _MOST_OVERLAP * len(reviews)
            for other, theirs in found.items()
        ):
            found[term] = reviews
    return list(found)


def _stems(term: str) -> set[str]:
    """Crude, but enough to keep "joke" and "jokes" from taking two places."""
    return {word[:4] for word in term.split()}
