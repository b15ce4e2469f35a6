"""This module typesets reviews with a shade behind each word. Lengths are in points, and y runs downwards."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from reviewrec.evaluation.drawing import WIDTH, drawable
from reviewrec.extras import require
from reviewrec.text.masking import masked_with_spans
from reviewrec.text.tokens import is_unspaced, normalize, token_spans

PAGE_WIDTH = 72 * WIDTH
LINE = 11.0
MOST_WORDS = 70
_SIZE, _CAPTION_SIZE = 7.5, 7.0
_LONGEST_PIECE = 18  # characters; a longer run may be broken between lines


class ShadedText(NamedTuple):
    """This is a text with its tokens' ``spans [T, 2]``, and their ``weights [V, T]`` in one view or more."""

    text: str
    spans: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(
        cls, document: str, weights: np.ndarray, wanted: np.ndarray | None = None, signed: str | None = None
    ) -> ShadedText:
        """Mask a document's personal details, and cut it to the ``MOST_WORDS`` that weigh most together.

        The weights are those of its first tokens, which is all that a model reads. The cut keeps as many of
        the ``wanted`` tokens as it can.
        """
        every = token_spans(document)
        text, spans = masked_with_spans(document, every[: weights.shape[1]], signed)
        shown = spans[:, 1] > spans[:, 0]
        worth = weights.sum(axis=0) + (0 if wanted is None else wanted * weights.sum())
        spans, weights = spans[shown], weights[:, shown]
        first = 0
        if len(spans) > MOST_WORDS:
            first = int(np.convolve(worth[shown], np.ones(MOST_WORDS), "valid").argmax())
        is_cut = len(shown) < len(every) or first + MOST_WORDS < len(spans)
        spans, weights = spans[first : first + MOST_WORDS], weights[:, first : first + MOST_WORDS]
        start = spans[0, 0] if first else 0
        end = spans[:, 1].max(initial=0) if is_cut else len(text)
        lead = "… " if first else ""
        return cls(lead + text[start:end] + "…" * is_cut, spans - start + len(lead), weights)


class Page:
    """A page collects text, shades and plots from the top down, and takes its height from them."""

    def __init__(self, figure: Any) -> None:
        self.figure = figure
        self._plots: list[tuple[Any, tuple[float, ...]]] = []
        self._canvas = figure.add_axes((0, 0, 1, 1))
        self._canvas.set_axis_off()
        font = require("matplotlib.font_manager", "plots").FontProperties(size=_SIZE)
        measure = require("matplotlib.textpath", "plots").text_to_path.get_text_width_height_descent
        # Between two bars a text takes its full advance, where alone it would take only its ink.
        between_bars = cache(lambda text: measure(f"|{text}|", font, ismath=False)[0])
        self._width: Callable[[str], float] = lambda text: between_bars(text) - between_bars("")

    def plot(self, x: float, y: float, width: float, height: float) -> Any:
        """Add axes whose top left corner is at ``x`` and ``y``."""
        self._plots.append((self.figure.add_axes((0, 0, 1, 1)), (x, y, width, height)))
        return self._plots[-1][0]

    def caption(self, text: str, x: float, y: float, width: float, **style: Any) -> float:
        """Write one line, cut to the width, and return where the next one starts."""
        text = drawable(text)[:200]
        while self._width(text) * _CAPTION_SIZE / _SIZE > width:
            text = text[:-2] + "…"
        self._canvas.text(x, y + 8, text, **{"size": _CAPTION_SIZE, "color": "0.3"} | style)
        return y + LINE

    def rule(self, y: float) -> None:
        """Draw a thin line across the page."""
        self._canvas.plot([2, PAGE_WIDTH - 2], [y, y], color="0.75", linewidth=0.4)

    def review(
        self,
        review: ShadedText,
        shades: list[Any],
        place: tuple[float, float, float],
        outlines: Mapping[str, str] | None = None,
    ) -> float:
        """Set a review at ``(x, y, width)``, and return where it ends.

        ``shades`` has a colour or ``None`` for each token, and ``outlines`` a colour for some words.
        """
        (left, y, width), x, text = place, 0.0, review.text
        mirrored, end_before = _is_right_to_left(text), 0
        for start, end in _pieces(text):
            piece, gap = drawable(text[start:end]), text[end_before:start]
            size = self._width(piece)
            x += self._width(" ") if gap and x else 0
            if x and (x + size > width or "\n" in gap):
                x, y = 0.0, y + LINE
            at = left + (width - x - size if mirrored else x)
            self._canvas.text(at, y + 8, piece, size=_SIZE, color="black")
            for token in np.flatnonzero((review.spans[:, 0] < end) & (review.spans[:, 1] > start)):
                a, b = review.spans[token]
                edge = (outlines or {}).get(normalize(text[a:b]))
                before, through = (self._width(piece[: max(0, each - start)]) for each in (a, b))
                offset = size - through if _is_right_to_left(piece) else before
                self._box(at + offset, y, through - before, shades[token], edge)
            x, end_before = x + size, end
        return y + LINE

    def finish(self, height: float) -> None:
        """Give the figure its size, and the plots their places in it."""
        self.figure.set_size_inches(WIDTH, height / 72)
        self._canvas.set(xlim=(0, PAGE_WIDTH), ylim=(height, 0))
        for axes, (x, y, width, tall) in self._plots:
            axes.set_position((x / PAGE_WIDTH, 1 - (y + tall) / height, width / PAGE_WIDTH, tall / height))

    def _box(self, x: float, y: float, width: float, shade: Any, edge: str | None) -> None:
        if shade is not None or edge:
            style = {"facecolor": "none" if shade is None else shade, "edgecolor": edge or "none"}
            box = require("matplotlib.patches", "plots").Rectangle
            self._canvas.add_artist(box((x - 0.8, y + 1), width + 1.6, LINE - 1.6, linewidth=0.8, **style))


def _pieces(text: str) -> list[tuple[int, int]]:
    """Find the spans between which a line may break: at spaces, and inside scripts that have none."""
    spans = []
    for run in re.finditer(r"\S+", text):
        start = run.start()
        for at in range(start + 1, run.end()):
            is_letter = not unicodedata.category(text[at]).startswith("M")
            if is_letter and (is_unspaced(text[at]) or at - start >= _LONGEST_PIECE):
                spans.append((start, at))
                start = at
        spans.append((start, run.end()))
    return spans


def _is_right_to_left(text: str) -> bool:
    directions = (kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", "R", "AL"))
    return next(directions, "L") != "L"
