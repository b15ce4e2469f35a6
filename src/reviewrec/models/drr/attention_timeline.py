"""Aggregate word attention by period."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from reviewrec.errors import SettingsError
from reviewrec.text.tokens import normalize
from reviewrec.text.vocabulary import UNKNOWN_WORD, Documents, Vocabulary

PERIODS = {"day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}


def timeline(
    vocabulary: Vocabulary,
    documents: Documents,
    weights: np.ndarray,
    days: np.ndarray,
    words: Sequence[str] | int,
    period: str,
) -> pl.DataFrame:
    """Build the table of ``DRRLMNC.attention_timeline`` from each token's attention."""
    if period not in PERIODS:
        raise SettingsError(f"Unknown period {period!r}. Choose from: {', '.join(PERIODS)}.")
    times = pl.Series("time", days).cast(pl.Date).dt.truncate(PERIODS[period])
    review = documents.owners
    tokens = {
        "id": documents.ids,
        "review": review,
        "time": times.gather(review),
        "weight": weights.astype(float),
    }
    periods = times.value_counts(name="reviews").sort("time")
    totals = (
        pl.DataFrame(tokens | {"even_weight": 1 / documents.lengths[review]})
        .group_by("id", "review", "time")
        .agg(pl.len().alias("mentions"), pl.col("weight", "even_weight").sum())
        .group_by("id", "time")
        .agg(pl.col("mentions", "weight", "even_weight").sum(), squares=pl.col("weight").pow(2).sum())
    )
    chosen = (
        _most_changed(totals, periods, words) if isinstance(words, int) else _token_ids(vocabulary, words)
    )
    names = pl.DataFrame(
        {"id": chosen, "word": [vocabulary.words[number] for number in chosen]},
        {"id": pl.Int32, "word": pl.String},
    )
    return (
        names.join(periods, how="cross", maintain_order="left_right")
        .join(totals, on=["id", "time"], how="left", maintain_order="left")
        .fill_null(0)
        .select("word", "time", "reviews", "mentions", pl.col("weight", "even_weight") / pl.col("reviews"))
    )


def _most_changed(totals: pl.DataFrame, periods: pl.DataFrame, count: int) -> list[int]:
    """Rank words by the CUSUM statistic of their attention: its largest distance from a steady rate.

    That is scaled by the word's own variance. Unscaled, praise and blame would win, for every item alike.
    """
    if count < 1:
        raise SettingsError(f"Cannot follow {count} words. Give 1 or more, or name them.")
    weight, reviews, everything = pl.col("weight"), pl.col("reviews"), periods["reviews"].sum()
    mean = weight.sum() / everything
    variance = pl.col("squares").sum() / everything - mean**2

    def contrast(drawn: pl.Expr, seen: pl.Expr) -> pl.Expr:
        return pl.when(variance > 0).then((drawn - mean * seen).pow(2).max() / variance).otherwise(0)

    # The contrast peaks right before or right after a period that has the word.
    before = contrast(weight.cum_sum() - weight, pl.col("so_far") - reviews)
    ranked = (
        totals.filter(pl.col("id") != UNKNOWN_WORD)
        .join(periods.with_columns(so_far=reviews.cum_sum()), on="time")
        .sort("time")
        .group_by("id")
        .agg(weight.sum(), before=before, after=contrast(weight.cum_sum(), pl.col("so_far")))
        .sort(pl.max_horizontal("before", "after"), "weight", "id", descending=True)
    )
    return ranked["id"].head(count).to_list()


def _token_ids(vocabulary: Vocabulary, words: Sequence[str]) -> list[int]:
    numbers = {
        word: vocabulary.numbers.get(normalize(word))
        for word in ([words] if isinstance(words, str) else words)
    }
    if missing := [word for word, number in numbers.items() if not number]:
        raise SettingsError(
            f"The model's vocabulary lacks {', '.join(map(repr, missing))}. "
            "Give single words that the training reviews use, or train with a larger vocabulary_size."
        )
    return list(dict.fromkeys(filter(None, numbers.values())))
