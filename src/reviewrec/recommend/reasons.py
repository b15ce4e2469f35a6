"""This module gives each recommended item one line that quotes a favourable review."""

from __future__ import annotations

from functools import partial

import numpy as np
import polars as pl

from reviewrec.data.history import History, Windows
from reviewrec.data.reviews import HAS_TEXT, Reviews
from reviewrec.features.sentiment_lexicon import SentimentLexicon
from reviewrec.text.masking import MASK, masked_reviews
from reviewrec.text.sentences import sentences_of

_REVIEWS_PER_ITEM = 8
_CHARACTERS_READ = 1500
_SHORTEST, _LONGEST = 30, 140


def with_reasons(table: pl.DataFrame, history: History, lexicon: SentimentLexicon) -> pl.DataFrame:
    """Give each ``item`` a ``reason``, as in: “Stays in tune for weeks” (rated 5; 38 ratings average 4.6)."""
    codes = history.reviews.ids["item"].lookup(table["item"])
    distinct, places = np.unique(codes, return_inverse=True)
    lines = history.cached_summary("item", lexicon, distinct, partial(_lines, history.reviews, lexicon))
    return table.with_columns(pl.Series("reason", lines.tolist(), pl.String).gather(places))


def _lines(reviews: Reviews, lexicon: SentimentLexicon, windows: Windows) -> np.ndarray:
    items = len(windows.entity)
    owners, ratings = np.repeat(windows.entity, windows.counts), reviews.ratings[windows.rows]
    rated = ~np.isnan(ratings)
    counts, totals = (np.bincount(owners[rated], each, items) for each in (None, ratings[rated]))
    liked = ratings > sum(reviews.scale) / 2
    quotes = _quotes(reviews.frame, windows.rows[liked], owners[liked], lexicon)

    def line(owner: int, count: int, total: float) -> str:
        record = f"{count:,} ratings average {total / max(count, 1):.1f}"
        if owner not in quotes:
            return {0: "Not rated yet", 1: f"Its one rating is {total:g}"}.get(count, record)
        quote, rating = quotes[owner]
        return f"“{quote}” (rated {rating:g}{f'; {record}' if count > 1 else ''})"

    return np.array(list(map(line, range(items), counts.tolist(), totals.tolist())), object)


def _quotes(
    frame: pl.DataFrame, rows: np.ndarray, owners: np.ndarray, lexicon: SentimentLexicon
) -> dict[int, tuple[str, float]]:
    """Pick the most positive sentence of a fitting length in each owner's best reviews, with its rating."""
    sentence, length = pl.col("sentence"), pl.col("sentence").str.len_chars()
    best = (
        frame[rows]
        .with_columns(owner=owners)
        .filter(HAS_TEXT)
        .sort("rating", "helpful", "time", descending=True, nulls_last=True, maintain_order=True)
        .filter(pl.int_range(pl.len()).over("owner") < _REVIEWS_PER_ITEM)
        .pipe(masked_reviews)
    )
    found = sentences_of(pl.concat_str("title", "text", separator="\n").str.head(_CHARACTERS_READ))
    whole = pl.col("title").str.len_chars() + pl.col("text").str.len_chars() < _CHARACTERS_READ
    table = (
        # The last sentence of a review that was not read to its end is a stump.
        best.select(
            "owner", "rating", sentence=found.list.head((found.list.len() - (~whole).cast(pl.UInt32)).clip(1))
        )
        .explode("sentence")
        .drop_nulls("sentence")
        .with_columns(sentence.str.strip_chars())
    )
    # A sentence that held a link or a number is often an advertisement.
    unmasked, fits = ~sentence.str.contains(MASK, literal=True), length.is_between(_SHORTEST, _LONGEST)
    chosen = (
        table.with_columns(sentiment=lexicon.sentiment(table["sentence"]))
        .sort(pl.col("sentiment") >= 0, unmasked, fits, "sentiment", maintain_order=True)
        .unique("owner", keep="last")
        .with_columns(
            pl.when(length > _LONGEST)
            .then(sentence.str.head(_LONGEST) + "…")
            .otherwise(sentence)
            .alias("sentence")
        )
    )
    return {
        owner: (quote, rating) for owner, quote, rating in chosen.select("owner", "sentence", "rating").rows()
    }
