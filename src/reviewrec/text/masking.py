"""Mask personal details in reviews that are shown to other people: contacts, postal addresses and names.

Mask a text before it is cut or split, as a part of an address no longer looks like one. ``signed`` is always
the reviews' column of that name, which has the author's own name wherever a review uses it.
"""

import re
from collections import Counter
from collections.abc import Callable
from itertools import chain

import numpy as np
import polars as pl

from reviewrec.data.reviews import documents_of
from reviewrec.text.acquaintances import ACQUAINTANCES
from reviewrec.text.contacts import CONTACTS
from reviewrec.text.names import NAMES, own_name_spans
from reviewrec.text.postal import POSTAL
from reviewrec.text.shapes import ENDING, Span
from reviewrec.text.tokens import Texts, number_tokens, tokenize

MASK = "•••"
"""It holds no token, so it is never counted, highlighted or listed as a word."""

_ORDINARY_TEXTS = 5_000
_MARKS_FIRST = re.compile(r"^[\W_]+")
_SHAPES = (*CONTACTS, *POSTAL, *NAMES)
_SIGNS = "|".join(f"(?:{shape.sign})" for shape in _SHAPES if not shape.final)


def masked(texts: pl.Series, signed: pl.Series | None = None) -> pl.Series:
    """Put ``MASK`` in place of each personal detail."""
    return _changed(texts, signed, _without)


def blanked(texts: pl.Series, signed: pl.Series | None = None) -> pl.Series:
    """Overwrite each character of the personal details with one of ``MASK``, so that no span moves."""
    return _changed(texts, signed, _overwritten)


def blanked_documents(texts: Texts) -> pl.Series:
    """Apply ``blanked`` to documents, or to those of some reviews."""
    return blanked(*_documents(texts))


def masked_reviews(table: pl.DataFrame) -> pl.DataFrame:
    """Mask the ``title`` and the ``text`` of some reviews."""
    return table.with_columns(masked(table[part], table["signed"]) for part in ("title", "text"))


def masked_with_spans(text: str, spans: np.ndarray, signed: str | None = None) -> tuple[str, np.ndarray]:
    """Mask one text, and move some spans ``[T, 2]`` with it. A span that is masked becomes empty."""
    details, moved = _details(pl.Series([text]), pl.Series([signed])).get(0, []), spans.copy()
    for start, end in details:
        moved[spans[:, 0] >= end] += len(MASK) - (end - start)
    for start, end in details:
        moved[(spans[:, 0] < end) & (spans[:, 1] > start)] = 0
    return _without(text, details), moved


def personal_words(reviews: Texts) -> set[str]:
    """Find the words that some reviews use mostly as parts of personal details.

    A model's vocabulary holds such parts as words, with no text around them that could be masked.
    """
    texts, signed = _documents(reviews)
    if not (details := _details(texts, signed)):
        return set()
    holding = texts[list(details)]
    found = (text[a:b] for text, spans in zip(holding, details.values(), strict=True) for a, b in spans)
    inside = Counter(token.word for token in tokenize("\n".join(found)))
    numbers = {word: number for number, word in enumerate(inside, 1)}
    ordinary = np.delete(np.arange(len(texts)), list(details))[:: 1 + len(texts) // _ORDINARY_TEXTS]
    ids, _ = number_tokens(pl.concat([holding, texts[ordinary]]), None, lambda word: numbers.get(word, 0))
    uses = np.bincount(ids, minlength=len(numbers) + 1)
    return {word for word, count in inside.items() if 2 * count >= uses[numbers[word]]}


def _documents(texts: Texts) -> tuple[pl.Series, pl.Series | None]:
    return documents_of(texts), None if isinstance(texts, pl.Series) else texts["signed"]


def _details(texts: pl.Series, signed: pl.Series | None) -> dict[int, list[Span]]:
    """Give the rows that hold personal details, with their spans in order and without overlaps."""
    found: dict[int, list[Span]] = {}
    rows = texts.str.contains(_SIGNS).arg_true()
    some = texts[rows]
    for shape in _SHAPES:
        if shape.final or len(rows):
            has_sign = (texts.str.tail(ENDING) if shape.final else some).str.contains(shape.sign)
            for row in has_sign.arg_true() if shape.final else rows.filter(has_sign):
                found.setdefault(row, []).extend(shape.find(texts[row]))
    for row in texts.str.contains(ACQUAINTANCES.sign).arg_true():  # joined to the others, it would slow them
        found.setdefault(row, []).extend(ACQUAINTANCES.find(texts[row]))
    for row in () if signed is None or not signed.count() else signed.is_not_null().arg_true():
        found.setdefault(row, []).extend(own_name_spans(texts[row], signed[row]))  # type: ignore[index]
    return {row: _united(spans) for row, spans in sorted(found.items()) if spans}


def _united(found: list[Span]) -> list[Span]:
    spans: list[Span] = []
    for start, end in sorted(found):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return spans


def _changed(
    texts: pl.Series, signed: pl.Series | None, change: Callable[[str, list[Span]], str]
) -> pl.Series:
    if not (details := _details(texts, signed)):
        return texts
    return texts.clone().scatter(list(details), [change(texts[row], spans) for row, spans in details.items()])


def _overwritten(text: str, spans: list[Span]) -> str:
    for start, end in spans:
        # "!" and "?" are words of the clause before them, which would so reach across the detail.
        rest = _MARKS_FIRST.sub(lambda marks: re.sub("[!?！？؟]", ".", marks[0]), text[end:], count=1)
        text = text[:start] + MASK[0] * (end - start) + rest
    return text


def _without(text: str, spans: list[Span]) -> str:
    bounds = [0, *chain.from_iterable(spans), len(text)]
    return MASK.join(text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))
