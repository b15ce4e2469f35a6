"""This module extracts the snippet of a review that contains some terms."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from reviewrec.data.reviews import Reviews
from reviewrec.text.masking import masked_reviews
from reviewrec.text.sentences import SENTENCE
from reviewrec.text.tokens import normalize, tokenize

_MOST_CHARACTERS = 280


def quotes(reviews: Reviews, rows: Sequence[int], terms: Sequence[str] = ()) -> list[dict[str, Any]]:
    """Quote each row as ``title``, ``text``, ``time``, ``rating`` and the terms' character spans, ``marks``.

    The text is the sentence with the first of ``terms`` that occurs, or else the review's title and start.
    """
    table = masked_reviews(reviews.frame[list(rows)]).select("title", "text", "time", "rating")
    return [
        _passage(title, text, terms) | _source(time, rating)
        for title, text, time, rating in table.iter_rows()
    ]


def marked_quote(
    text: str, terms: Sequence[str], time: datetime | None, rating: float | None
) -> dict[str, Any]:
    """Give a passage that has been chosen already in the form that ``quotes`` gives."""
    return _shortened(text, _spans(text, terms), 0) | {"title": ""} | _source(time, rating)


def _source(time: datetime | None, rating: float | None) -> dict[str, Any]:
    return {"time": time and time.date().isoformat(), "rating": rating}


def _passage(title: str, text: str, terms: Sequence[str]) -> dict[str, Any]:
    sentences = (
        [(sentence, normalize(sentence)) for sentence in re.findall(SENTENCE + "[.。]?", f"{title}\n{text}")]
        if terms
        else []
    )
    for term in terms:
        # From the end, as a title says less than the sentence that it heads.
        for sentence, plain in reversed(sentences):
            if all(word in plain for word in term.split()) and (spans := _spans(sentence, [term])):
                return _shortened(sentence.rstrip(), _spans(sentence, terms), spans[0][0]) | {"title": ""}
    return _shortened(text, [], 0) | {"title": _shortened(title, [], 0)["text"]}


def _spans(text: str, terms: Sequence[str]) -> list[tuple[int, int]]:
    """Find the terms' character spans, and join neighbours."""
    tokens, wanted = tokenize(text), set(terms)
    marked = {at for at, token in enumerate(tokens) if token.word in wanted}
    for at in range(1, len(tokens)):
        if f"{tokens[at - 1].word} {tokens[at].word}" in wanted:
            marked |= {at - 1, at}
    starts = [tokens[at].start for at in sorted(marked) if at - 1 not in marked]
    return list(zip(starts, [tokens[at].end for at in sorted(marked) if at + 1 not in marked], strict=True))


def _shortened(text: str, spans: list[tuple[int, int]], keep: int) -> dict[str, Any]:
    """Cut out a passage around the character ``keep``, at spaces where there are any."""
    start = max(0, min(keep - _MOST_CHARACTERS // 2, len(text) - _MOST_CHARACTERS))
    end = start + _MOST_CHARACTERS
    if start:
        start = max(start, text.find(" ", start, keep) + 1)
    if end < len(text) and (space := text.rfind(" ", end - 30, end)) > 0:
        end = space
    head, tail = "…" * (start > 0), "…" * (end < len(text))
    shift = len(head) - start
    marks = [[a + shift, b + shift] for a, b in spans if start <= a and b <= end]
    return {"text": head + text[start:end] + tail, "marks": marks}
