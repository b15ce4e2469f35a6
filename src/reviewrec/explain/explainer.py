"""Explaining one prediction: its parts, and the reviews and words that weighed most."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from reviewrec.checks import check_number
from reviewrec.data.codes import UNKNOWN
from reviewrec.data.history import History, Pairs
from reviewrec.data.reviews import SIDES, Reviews, Side
from reviewrec.explain.explanation import Explanation, Highlight, WeighedReview
from reviewrec.features.sentiment_lexicon import SentimentLexicon
from reviewrec.io.reading import read_pairs
from reviewrec.models.attribution import Attributor, Predict, WordEffects
from reviewrec.text.masking import masked_reviews, masked_with_spans
from reviewrec.text.tokens import normalize, token_spans

_CANDIDATES = 200  # of a long history, so many of the newest, the lowest and the highest are tried
_MINOR_REVIEW = 1 / 3  # of the strongest review's effect
_MINOR_WORD = 1 / 5  # of the effect of its review's strongest word
_IDLE_WORD = 0.002  # of its review's effect
_HIGHLIGHTED_SHARE = 0.1
_NO_EFFECT = 1e-6  # of the scale: rounding
_SLIGHT_EFFECT = 0.005  # of the scale: 0.02 of five stars


def explain(
    history: History,
    asked: dict[str, Any],
    k: int,
    predict: Predict,
    inquire: Callable[[Pairs], Attributor | None],
    leanings: SentimentLexicon | None,
) -> Explanation:
    """See ``Model.explain``. ``asked`` has the user, item and time. ``leanings`` is for a model of text."""
    check_number("k", k, 1)
    table = read_pairs(
        {name: [value] for name, value in asked.items() if value is not None or name != "time"}
    )
    pair, (low, high) = history.pairs(table), history.reviews.scale
    parts = _parts(history.hiding_as_for(pair), pair, predict)
    unclipped = sum(parts.values())
    prediction, width = min(max(unclipped, low), high), high - low or 1
    if prediction != unclipped:
        parts["limit"] = prediction - unclipped

    inquiry = inquire(pair)
    counts = {side: history.windows(side, pair).counts.item() for side in SIDES}
    notes = [f"No review of this {side} could be read." for side in SIDES if not counts[side]]
    leading: dict[Side, list[WeighedReview]] = {side: [] for side in SIDES}
    against: dict[Side, WeighedReview | None] = dict.fromkeys(SIDES)
    reads_text = leanings is not None
    text_effect = None if reads_text else 0.0
    if inquiry is None:
        notes.append("This model cannot tell which reviews weighed most.")
    else:
        leading, against = _weigh(inquiry, leanings, unclipped, k, _NO_EFFECT * width)
        if (wordless := inquiry.without_text()) is not None:
            text_effect = unclipped - wordless
    notes += _on_text(text_effect, reads_text, width)
    return Explanation(
        table["given_user"].item(),
        table["given_item"].item(),
        prediction,
        parts,
        leading["user"],
        leading["item"],
        against["user"],
        against["item"],
        counts,
        text_effect,
        notes,
    )


def _parts(history: History, pair: Pairs, predict: Predict) -> dict[str, float]:
    """From four predictions, in which a stranger stands in for neither side, for either, or for both."""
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


def _on_text(effect: float | None, reads_text: bool, width: float) -> list[str]:
    if not reads_text:
        return ["Text played no part: this model reads none."]
    if effect is None:
        return ["This model cannot tell which words weighed most."]
    if abs(effect) < _SLIGHT_EFFECT * width:
        return [f"Text played almost no part: without any, the prediction would move by {abs(effect):.3f}."]
    return [f"The words of the reviews {'raised' if effect > 0 else 'lowered'} it by {abs(effect):.2f}."]


def _weigh(
    inquiry: Attributor, leanings: SentimentLexicon | None, prediction: float, k: int, least: float
) -> tuple[dict[Side, list[WeighedReview]], dict[Side, WeighedReview | None]]:
    """The reviews that moved the prediction furthest one way, and each side's strongest the other way."""
    places = {side: _candidates(inquiry.history.reviews, inquiry.rows[side]) for side in SIDES}
    effects = {
        side: prediction - inquiry.without_reviews(side, some) if len(some) else np.zeros(0)
        for side, some in places.items()
    }

    def strongest(side: Side, sign: int) -> np.ndarray:
        pull = sign * effects[side]
        order = np.argsort(-pull, kind="stable")[:k]
        return order[pull[order] > max(least, _MINOR_REVIEW * pull.max(initial=0))]

    way = max((1, -1), key=lambda sign: sum(sign * effects[s][strongest(s, sign)].sum() for s in SIDES))
    leading, against = {}, {}
    for side in SIDES:
        first, other = strongest(side, way), strongest(side, -way)[:1]
        both = np.r_[first, other]
        shown = _shown(inquiry, leanings, side, places[side][both], effects[side][both])
        leading[side], against[side] = shown[: len(first)], shown[-1] if len(other) else None
    return leading, against


def _candidates(reviews: Reviews, rows: np.ndarray) -> np.ndarray:
    if len(rows) <= 3 * _CANDIDATES:
        return np.arange(len(rows))
    newest = np.argsort(-reviews.days[rows], kind="stable")
    ratings = reviews.ratings[rows[newest]]
    orders = newest, *(newest[np.argsort(sign * ratings, kind="stable")] for sign in (1, -1))
    return np.unique([order[:_CANDIDATES] for order in orders])


def _shown(
    inquiry: Attributor,
    leanings: SentimentLexicon | None,
    side: Side,
    places: np.ndarray,
    effects: np.ndarray,
) -> list[WeighedReview]:
    if not len(places):
        return []
    table = inquiry.history.reviews.frame[inquiry.rows[side][places]]
    found = zip(
        masked_reviews(table).select("user", "item", "rating", "time", "title", "text").rows(),
        table.select("title", "text").rows(),
        effects.tolist(),
        inquiry.attention(side, places),
        inquiry.words(side, places),
        strict=True,
    )
    shown = []
    for (user, item, rating, time, title, text), typed, effect, share, words in found:
        marks = highlights(typed[0], typed[1], words, leanings, effect) if leanings else ([], [])
        shown.append(
            WeighedReview(user, item, rating, time and time.isoformat(), effect, share, title, text, *marks)
        )
    return shown


def highlights(
    title: str, text: str, words: WordEffects, leanings: SentimentLexicon, whole: float
) -> tuple[list[Highlight], list[Highlight]]:
    """The strongest words of the title and of the text, in a review whose own effect is ``whole``.

    The model read the review as it was typed, and the places are those in the masked title and text.
    """
    (title, in_title), (text, in_text) = (
        masked_with_spans(part, token_spans(part)) for part in (title, text)
    )
    spans, strength = np.vstack([in_title, in_text]), np.abs(words.effects)
    found: dict[int, Highlight] = {}
    least = _IDLE_WORD * abs(whole)
    for at in np.argsort(-strength, kind="stable").tolist():
        if strength[at] <= least or len(found) >= _HIGHLIGHTED_SHARE * len(strength):
            break
        start, end = spans[at].tolist()
        word = (title if at < len(in_title) else text)[start:end]
        if word and not leanings.is_plain(normalize(word)):
            attention = None if words.attention is None else float(words.attention[at])
            found[at] = Highlight(start, end, word, float(words.effects[at]), attention)
            least = max(least, _MINOR_WORD * strength[at])
    places = sorted(found)
    return [found[at] for at in places if at < len(in_title)], [
        found[at] for at in places if at >= len(in_title)
    ]
