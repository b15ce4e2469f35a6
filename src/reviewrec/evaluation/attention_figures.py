"""This module draws the papers' figures of attention: MAHR's Figures 7 and 8, and DRR's Figure 2."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import cycle
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from reviewrec.api.model import Model
from reviewrec.api.models import DRRLMNC
from reviewrec.checks import check_number
from reviewrec.data.codes import UNKNOWN
from reviewrec.data.history import History
from reviewrec.data.reviews import SIDES, Side
from reviewrec.errors import DataError, SettingsError
from reviewrec.evaluation.drawing import MARKERS, check_plot_path, drawing
from reviewrec.evaluation.shaded_text import MOST_WORDS, PAGE_WIDTH, Page, ShadedText
from reviewrec.extras import require
from reviewrec.insights.stop_words import STOP_WORDS
from reviewrec.io.reading import read_pairs
from reviewrec.io.reading.sources import as_series
from reviewrec.recommend.scoring_network import softmax

_MOST_ROWS = 20
_ENOUGH_WORDS = 15
_CANDIDATE_WORDS = 40
_MARGIN, _GUTTER, _PLOT_HEIGHT = 3.0, 14.0, 92.0
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_LINES = ("#0072B2", "#000000", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")


class _Example(NamedTuple):
    caption: str
    review: ShadedText


def plot_highlights(
    model: Model[Any],
    path: str | PathLike[str],
    *,
    item: Any = None,
    user: Any = None,
    texts: str | Sequence[str] | None = None,
    k: int = 3,
) -> None:
    """Draw reviews twice, shaded by the word attention of MAHR's user tower and of its item tower.

    Args:
        path: A PDF, SVG or PNG, by extension.
        item, user: Show ``k`` of their reviews, evenly spaced from the highest review attention to the
            lowest. With both, show that user's review of that item.
        texts: Show these in place of known reviews.
    """
    path = check_plot_path(path)
    check_number("k", k, 1, _MOST_ROWS)
    if (texts is None) == (item is None and user is None):
        raise SettingsError("Give an item, a user or both; or else texts.")
    if (reader := model.attention_reader) is None:
        raise SettingsError(f"The model {model.name} has no towers with word attention. Train mahr.")
    chosen: Any
    if texts is None:
        rows, side = _rows_of(model.history, user=user, item=item), SIDES[item is not None]
        whole = _rows_of(model.history, **{side: user if item is None else item})
        shares = softmax(reader.read(side, whole).scores[None])[0]
        order = np.argsort(-shares, kind="stable")
        ranks = np.flatnonzero(np.isin(whole[order], rows))
        ranks = ranks[np.unique(np.linspace(0, len(ranks) - 1, k).round().astype(int))]
        chosen = whole[order[ranks]]
        documents = model.history.reviews.documents(chosen)
        signed = model.history.reviews.frame["signed"][chosen].to_list()
        captions = [
            f"{_caption(model.history, row)}. Review attention in the {side} tower: "
            f"{shares[order[rank]]:.3g}, rank {rank + 1:,} of {len(whole):,}"
            for row, rank in zip(chosen, ranks, strict=True)
        ]
    else:
        chosen = documents = as_series(texts).cast(pl.String).fill_null("")
        check_number("The number of texts", len(documents), 1, _MOST_ROWS)
        captions, signed = [""] * len(documents), [None] * len(documents)
    towers = [read.documents.split(read.gates) for read in (reader.read(s, chosen) for s in SIDES)]
    reviews = [
        ShadedText.of(text, np.stack(gates), signed=name)
        for text, name, *gates in zip(documents, signed, *towers, strict=True)
    ]
    with drawing(path, "".join(review.text for review in reviews)) as figure:
        _draw_towers(Page(figure), list(map(_Example, captions, reviews)))


def plot_attention(
    model: Model[Any],
    items: Any,
    path: str | PathLike[str],
    *,
    words: Sequence[str] | None = None,
    period: str = "quarter",
) -> None:
    """Draw DRR's Figure 2: the attention on some words through time, an early review and a late one.

    The reviews are examples, and no evidence: from the older half and from the newer, each is the one that
    best shows the word which is most typical of that half.

    Args:
        model: A fitted ``DRRLMNC``.
        items: An id or a list of them, each with a row of the figure; or a dict that gives each its words.
        words: The words to follow. By default, of those whose attention changed most, one that fell and
            one that rose.
        period: ``day``, ``week``, ``month``, ``quarter`` or ``year``.
    """
    path = check_plot_path(path)
    if not isinstance(model, DRRLMNC):
        raise SettingsError(f"The model {model.name} cannot follow attention through time. Train drr-lm-nc.")
    asked = items if isinstance(items, Mapping) else dict.fromkeys(as_series(items), words)
    check_number("The number of items", len(asked), 1, _MOST_ROWS)
    rows = []
    for item, own in asked.items():
        timeline = model.attention_timeline(item, own or _CANDIDATE_WORDS, period)
        timeline = timeline if own else _falling_and_rising(timeline)
        if timeline.is_empty():
            raise DataError(f"The item {item!r} has no dated review with a known word. Choose another.")
        rows.append((str(item), timeline, _early_and_late(model, item, timeline["word"].unique().to_list())))
    texts = (
        each for item, line, shown in rows for each in (item, *line["word"], *(e.review.text for e in shown))
    )
    with drawing(path, "".join(texts)) as figure:
        _draw_timelines(Page(figure), rows, period)


def _rows_of(history: History, user: Any = None, item: Any = None) -> np.ndarray:
    """Find the reviews with text that a user, an item or both have, oldest first."""
    given: dict[Side, Any] = {"user": user, "item": item}
    codes = history.pairs(
        read_pairs({side: ["" if name is None else name] for side, name in given.items()})
    ).codes
    sides, reviews = [side for side in SIDES if given[side] is not None], history.reviews
    rows = history.full_windows(sides[-1], codes[sides[-1]]).rows
    rows = rows[(reviews.ids[sides[0]].codes[rows] == codes[sides[0]]) & (codes[sides[0]] != UNKNOWN)]
    rows = rows[(reviews.documents(rows) != "").to_numpy()]
    if not len(rows):
        whose = " and ".join(f"the {side} {given[side]!r}" for side in sides)
        raise DataError(f"The model knows no review with text for {whose}. Check the id.")
    return rows[np.argsort(reviews.days[rows], kind="stable")]


def _caption(history: History, row: int) -> str:
    """Give a review's rating and day. A figure is for publishing, so it does not name the author."""
    rating, time = history.reviews.frame.select("rating", "time").row(int(row))
    return ("Unrated" if rating is None else f"Rated {rating:g}") + (f", {time:%Y-%m-%d}" if time else "")


def _falling_and_rising(timeline: pl.DataFrame) -> pl.DataFrame:
    """Keep the first word that fell and the first that rose, passing over stop words if there are others."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    drawn, place = pl.col("weight") * pl.col("reviews"), pl.col("reviews").cum_sum()
    rose = (drawn * place).sum() / drawn.sum() > (pl.col("reviews") * place).sum() / pl.col("reviews").sum()
    stem = pl.col("word").str.replace(r"'.*", "")  # so that "i've" counts as "i"
    is_plain = stem.is_in([*STOP_WORDS, *ENGLISH_STOP_WORDS]) | ~stem.str.contains(r"\pL")
    words = timeline.group_by("word", maintain_order=True).agg(rose=rose).sort(is_plain, maintain_order=True)
    words = words.sort(is_plain, ~pl.col("rose").is_first_distinct(), maintain_order=True).head(2)
    return words.sort("rose").select("word").join(timeline, on="word", maintain_order="left_right")


def _early_and_late(model: DRRLMNC, item: Any, words: list[str]) -> list[_Example]:
    """Pick a review from each half of an item's history. Weights are multiples of an even share."""
    history, reader = model.history, model.word_attention_reader
    assert reader is not None
    rows = _rows_of(history, item=item)
    rows = rows[history.reviews.dated[rows]]
    documents, weights = reader.word_attention(rows)
    lengths = documents.lengths
    owners, lifts = documents.owners, weights * np.repeat(lengths, lengths)
    numbers = [reader.vocabulary.numbers[word] for word in sorted(words)]
    drawn = np.zeros((len(words), len(rows)))
    for own, number in zip(drawn, numbers, strict=True):
        np.maximum.at(own, owners[documents.ids == number], lifts[documents.ids == number])
    fits = (lengths >= _ENOUGH_WORDS) & (lengths <= MOST_WORDS)
    examples, per_review = [], documents.split(lifts)
    followed = documents.split(np.isin(documents.ids, numbers))
    for name, half in zip(("Early", "Late"), np.array_split(np.arange(len(rows)), 2), strict=True):
        if len(half):
            typical = drawn[np.argmax(drawn[:, half].mean(axis=1) - drawn.mean(axis=1))]
            at = max(half, key=lambda at: (typical[at] > 0, drawn[:, at].any(), fits[at], typical[at]))
            review = ShadedText.of(
                history.reviews.documents(rows[[at]])[0],
                per_review[at][None],
                followed[at],
                history.reviews.frame["signed"][int(rows[at])],
            )
            examples.append(_Example(f"{name} review. {_caption(history, rows[at])}", review))
    return examples


class _Shading:
    """A shading leaves the weights up to ``low`` white, and deepens from there. Black text stays legible."""

    def __init__(self, palette: str, low: float, high: float) -> None:
        matplotlib, colors = require("matplotlib", "plots"), require("matplotlib.colors", "plots")
        colours = colors.ListedColormap(matplotlib.colormaps[palette](np.linspace(0.05, 0.6, 64)))
        # Rounding errors among equal weights must not be stretched into a pattern.
        self.low, norm = low, colors.Normalize(low, max(high, 1.05 * low + 1e-6))
        self.scale = require("matplotlib.cm", "plots").ScalarMappable(
            norm, colours.with_extremes(under="white")
        )

    def of(self, weights: np.ndarray) -> list[Any]:
        return [self.scale.to_rgba(weight) if weight > self.low else None for weight in weights]

    def draw_key(self, page: Page, x: float, y: float, width: float, label: str) -> None:
        key = page.figure.colorbar(self.scale, page.plot(x, y, width, 5), orientation="horizontal")
        key.ax.tick_params(labelsize=6.5, length=2, width=0.5, pad=1.5)
        key.ax.locator_params(nbins=5)
        key.set_label(label, size=7, labelpad=2)


def _draw_towers(page: Page, examples: list[_Example]) -> None:
    width = (PAGE_WIDTH - 2 * _MARGIN - _GUTTER) / 2
    lefts, weights = (_MARGIN, _MARGIN + width + _GUTTER), np.hstack([e.review.weights for e in examples])
    if not weights.size:
        raise DataError("These reviews have no words to shade. Choose others.")
    shadings = [
        _Shading(palette, np.median(own), own.max())
        for palette, own in zip(("Blues", "Greens"), weights, strict=True)
    ]
    for side, left in zip(SIDES, lefts, strict=True):
        y = page.caption(f"{side.capitalize()} tower", left, _MARGIN, width, size=9, color="black")
    for caption, review in examples:
        page.rule(y + 2)
        top = page.caption(caption, _MARGIN, y + 4, PAGE_WIDTH - 2 * _MARGIN) if caption else y + 5
        for left, shading, own in zip(lefts, shadings, review.weights, strict=True):
            y = page.review(review, shading.of(own), (left, top, width)) + 2
    page.rule(y + 2)
    for left, shading in zip(lefts, shadings, strict=True):
        shading.draw_key(page, left + width / 6, y + 9, 2 * width / 3, "Word attention, above the median")
    page.finish(y + 40)


def _draw_timelines(page: Page, rows: list[tuple[str, pl.DataFrame, list[_Example]]], period: str) -> None:
    plot_width = 0.36 * PAGE_WIDTH
    width = (PAGE_WIDTH - plot_width - 2 * _GUTTER - _MARGIN) / 2
    lefts = plot_width + _GUTTER, plot_width + 2 * _GUTTER + width
    highest = max(each.review.weights.max(initial=1) for *_, examples in rows for each in examples)
    shading, y = _Shading("Oranges", 1.0, highest), _MARGIN
    for item, timeline, examples in rows:
        page.caption(f"Item {item}", _MARGIN, y, plot_width)
        axes = page.plot(40, y + 27, plot_width - 44, _PLOT_HEIGHT)
        colours = _draw_lines(axes, timeline, period)
        ends = [y + _PLOT_HEIGHT + 46]
        for left, (caption, review) in zip(lefts, examples, strict=False):
            top = page.caption(caption, left, y, width) + 2
            ends.append(page.review(review, shading.of(review.weights[0]), (left, top, width), colours))
        y = max(ends) + 6
    shading.draw_key(
        page, lefts[0] + width / 2, y, width + _GUTTER, "Word attention, as a multiple of an even share"
    )
    page.caption("A point's area shows its number of reviews.", _MARGIN, y, plot_width)
    page.finish(y + 30)


def _draw_lines(axes: Any, timeline: pl.DataFrame, period: str) -> dict[str, str]:
    """Draw a line for each word, and return their colours."""
    colours, dates = {}, require("matplotlib.dates", "plots")
    for line, colour, marker in zip(timeline.partition_by("word"), cycle(_LINES), cycle(MARKERS)):
        colours[line["word"][0]] = colour
        times, counts = line["time"].to_numpy(), line["reviews"].to_numpy()
        axes.plot(times, line["weight"], color=colour, linewidth=0.8)
        # A period of one review can tower over the rest, and must not look as solid as they do.
        axes.scatter(times, line["weight"], 20 * counts / counts.max(), colour, marker=marker, clip_on=False)
    locator = dates.AutoDateLocator(minticks=2, maxticks=5)
    axes.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
    axes.xaxis.get_offset_text().set_size(6.5)
    axes.set_ylim(bottom=0)
    axes.set_ylabel(f"Mean attention by {period}", size=7, labelpad=2)
    axes.tick_params(labelsize=6.5, length=2, width=0.5, pad=1.5)
    axes.spines[["top", "right"]].set_visible(False)
    place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0, "columnspacing": 1}
    handles = list(zip(axes.lines, axes.collections, strict=True))
    axes.legend(handles, colours, ncols=3, fontsize=7, handlelength=1.5, handletextpad=0.4, **place)
    return colours
