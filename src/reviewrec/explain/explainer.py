"""This module explains a prediction by additive parts, and by leave-one-out effects of reviews and words."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from reviewrec.checks import check_number
from reviewrec.data.codes import UNKNOWN
from reviewrec.data.history import History, Pairs
from reviewrec.data.ids import unless_key
from reviewrec.data.reviews import SIDES, Reviews, Side
from reviewrec.explain.explanation import Explanation, Highlight, InfluentialReview
from reviewrec.features.sentiment_lexicon import SentimentLexicon
from reviewrec.io.reading import read_pairs
from reviewrec.models.attribution import Attributor, Predict, WordEffects
from reviewrec.text.masking import masked_reviews, masked_with_spans
from reviewrec.text.tokens import normalize, token_spans

_CANDIDATES = 200  # of a long history, so many of the newest, the lowest and the highest are tried
_MINOR_REVIEW = 1 / 3  # of the strongest review's effect
_MINOR_WORD = 1 / 5  # of the effect of its review's strongest word
_NEGLIGIBLE_WORD = 0.002  # of its review's effect
_HIGHLIGHTED_SHARE = 0.1
_NO_EFFECT = 1e-6  # of the scale: rounding
_SLIGHT_EFFECT = 0.005  # of the scale: 0.02 of five stars


def explain(
    history: History,
    query: dict[str, Any],
    k: int,
    predict: Predict,
    catalogue_effects: Callable[[History, Pairs, pl.Series], np.ndarray],
    make_attributor: Callable[[Pairs], Attributor | None],
    lexicon: SentimentLexicon | None,
) -> Explanation:
    """Explain a prediction: see ``Model.explain``.

    ``query`` has the user, item and time. ``lexicon`` is ``None`` for a model that reads no text.
    """
    check_number("k", k, 1)
    table = read_pairs(
        {name: [value] for name, value in query.items() if value is not None or name != "time"}
    )
    pair, (low, high) = history.pairs(table), history.reviews.scale
    parts = _parts(history.with_reviews_hidden_for(pair), pair, predict)
    from_reviews = sum(parts.values())
    if effect := catalogue_effects(history, pair, table["item"]).item():
        parts["catalogue"] = effect
    unclipped = from_reviews + effect
    prediction, width = min(max(unclipped, low), high), high - low or 1
    if prediction != unclipped:
        parts["limit"] = prediction - unclipped

    attributor = make_attributor(pair)
    counts = {side: history.windows(side, pair).counts.item() for side in SIDES}
    notes = [f"No review of this {side} could be read." for side in SIDES if not counts[side]]
    leading: dict[Side, list[InfluentialReview]] = {side: [] for side in SIDES}
    counterweight: dict[Side, InfluentialReview | None] = dict.fromkeys(SIDES)
    reads_text = lexicon is not None
    text_effect = None if reads_text else 0.0
    if attributor is None:
        notes.append("This model cannot tell which reviews weighed most.")
    else:
        leading, counterweight = _influential_reviews(
            attributor, lexicon, from_reviews, k, _NO_EFFECT * width
        )
        if (without_text := attributor.without_text()) is not None:
            text_effect = from_reviews - without_text
    notes += _text_notes(text_effect, reads_text, width)
    return Explanation(
        table["given_user"].item(),
        table["given_item"].item(),
        prediction,
        parts,
        leading["user"],
        leading["item"],
        counterweight["user"],
        counterweight["item"],
        counts,
        text_effect,
        notes,
        _own_review(history, pair),
    )


def _own_review(history: History, pair: Pairs) -> dict[str, Any] | None:
    """Give the rating and the time of the user's latest review of the item before the pair's day."""
    users, items = (history.reviews.ids[side].codes for side in SIDES)
    rows = np.flatnonzero(users == pair.codes["user"])
    rows = rows[(items[rows] == pair.codes["item"]) & (history.reviews.days[rows] < pair.days)]
    if not len(rows):
        return None
    rating, time = (
        history.reviews.frame[rows].sort("time", maintain_order=True).select("rating", "time").row(-1)
    )
    return {"rating": rating, "time": time and time.isoformat()}


def _parts(history: History, pair: Pairs, predict: Predict) -> dict[str, float]:
    """Decompose a prediction, from four in which an unknown id replaces neither side, either or both."""
    user, item = (pair.codes[side].item() for side in SIDES)
    codes = np.array([[UNKNOWN, user, UNKNOWN, user], [UNKNOWN, UNKNOWN, item, item]])
    four = Pairs(dict(zip(SIDES, codes, strict=True)), pair.days.repeat(4))
    typical, by_user, of_item, both = predict(history, four).tolist()
    return {
        "typical": typical,
        "user": by_user - typical,
        "item": of_item - typical,
        "match": both - by_user - of_item + typical,
    }


def _text_notes(effect: float | None, reads_text: bool, width: float) -> list[str]:
    if not reads_text:
        return ["Text played no part: this model reads none."]
    if effect is None:
        return ["This model cannot tell which words weighed most."]
    if abs(effect) < _SLIGHT_EFFECT * width:
        return [f"Text played almost no part: without any, the prediction would move by {abs(effect):.3f}."]
    return [f"The words of the reviews {'raised' if effect > 0 else 'lowered'} it by {abs(effect):.2f}."]


def _influential_reviews(
    attributor: Attributor, lexicon: SentimentLexicon | None, prediction: float, k: int, threshold: float
) -> tuple[dict[Side, list[InfluentialReview]], dict[Side, InfluentialReview | None]]:
    """Find the reviews that moved the prediction most one way, and each side's strongest the other way."""
    places = {side: _candidates(attributor.history.reviews, attributor.rows[side]) for side in SIDES}
    effects = {
        side: prediction - attributor.without_reviews(side, some) if len(some) else np.zeros(0)
        for side, some in places.items()
    }

    def strongest(side: Side, sign: int) -> np.ndarray:
        signed_effects = sign * effects[side]
        order = np.argsort(-signed_effects, kind="stable")[:k]
        return order[signed_effects[order] > max(threshold, _MINOR_REVIEW * signed_effects.max(initial=0))]

    direction = max((1, -1), key=lambda sign: sum(sign * effects[s][strongest(s, sign)].sum() for s in SIDES))
    leading, counterweight = {}, {}
    for side in SIDES:
        first, other = strongest(side, direction), strongest(side, -direction)[:1]
        both = np.r_[first, other]
        shown = _describe_reviews(attributor, lexicon, side, places[side][both], effects[side][both])
        leading[side], counterweight[side] = shown[: len(first)], shown[-1] if len(other) else None
    return leading, counterweight


def _candidates(reviews: Reviews, rows: np.ndarray) -> np.ndarray:
    if len(rows) <= 3 * _CANDIDATES:
        return np.arange(len(rows))
    newest = np.argsort(-reviews.days[rows], kind="stable")
    ratings = reviews.ratings[rows[newest]]
    orders = newest, *(newest[np.argsort(sign * ratings, kind="stable")] for sign in (1, -1))
    return np.unique([order[:_CANDIDATES] for order in orders])


def _describe_reviews(
    attributor: Attributor,
    lexicon: SentimentLexicon | None,
    side: Side,
    places: np.ndarray,
    effects: np.ndarray,
) -> list[InfluentialReview]:
    if not len(places):
        return []
    table = attributor.history.reviews.frame[attributor.rows[side][places]]
    found = zip(
        masked_reviews(table).select("user", "item", "rating", "time", "title", "text").rows(),
        table.select("title", "text", "signed").rows(),
        effects.tolist(),
        attributor.attention(side, places),
        attributor.words(side, places),
        strict=True,
    )
    shown = []
    for (user, item, rating, time, title, text), unmasked, effect, share, words in found:
        marks = (
            highlights(unmasked[0], unmasked[1], words, lexicon, effect, unmasked[2]) if lexicon else ([], [])
        )
        shown.append(
            InfluentialReview(
                unless_key(user), item, rating, time and time.isoformat(), effect, share, title, text, *marks
            )
        )
    return shown


def highlights(
    title: str,
    text: str,
    words: WordEffects,
    lexicon: SentimentLexicon,
    review_effect: float,
    signed: str | None = None,
) -> tuple[list[Highlight], list[Highlight]]:
    """Pick the strongest words of a review's title and text. The review's own effect is ``review_effect``.

    The model read the review as it was typed, and the places are those in the masked title and text.
    """
    (title, in_title), (text, in_text) = (
        masked_with_spans(part, token_spans(part), signed) for part in (title, text)
    )
    spans, strength = np.vstack([in_title, in_text]), np.abs(words.effects)
    found: dict[int, Highlight] = {}
    threshold = _NEGLIGIBLE_WORD * abs(review_effect)
    for at in np.argsort(-strength, kind="stable").tolist():
        if strength[at] <= threshold or len(found) >= _HIGHLIGHTED_SHARE * len(strength):
            break
        start, end = spans[at].tolist()
        word = (title if at < len(in_title) else text)[start:end]
        if word and not lexicon.is_plain(normalize(word)):
            attention = None if words.attention is None else float(words.attention[at])
            found[at] = Highlight(start, end, word, float(words.effects[at]), attention)
            threshold = max(threshold, _MINOR_WORD * strength[at])
    places = sorted(found)
    return [found[at] for at in places if at < len(in_title)], [
        found[at] for at in places if at >= len(in_title)
    ]
