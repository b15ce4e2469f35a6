"""Adding up word attention by period."""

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
    """The table of ``DRRLMNC.attention_timeline``, from each token's attention."""
    if period not in PERIODS:
        raise SettingsError(f"Unknown period {period!r}. Choose from: {', '.join(PERIODS)}.")
    times = pl.Series("time", days).cast(pl.Date).dt.truncate(PERIODS[period])
    review = np.repeat(np.arange(len(documents)), documents.lengths)
    tokens = {"id": documents.ids, "time": times.gather(review), "weight": weights.astype(float)}
    totals = (
        pl.DataFrame(tokens | {"even_weight": 1 / documents.lengths[review]})
        .group_by("id", "time")
        .agg(pl.len().alias("mentions"), pl.col("weight", "even_weight").sum())
    )
    chosen = _standing_out(totals, words) if isinstance(words, int) else _numbers(vocabulary, words)
    names = pl.DataFrame(
        {"id": chosen, "word": [vocabulary.words[number] for number in chosen]},
        {"id": pl.Int32, "word": pl.String},
    )
    return (
        names.join(times.value_counts(name="reviews").sort("time"), how="cross", maintain_order="left_right")
        .join(totals, on=["id", "time"], how="left", maintain_order="left")
        .fill_null(0)
        .select("word", "time", "reviews", "mentions", pl.col("weight", "even_weight") / pl.col("reviews"))
    )


def _standing_out(totals: pl.DataFrame, count: int) -> list[int]:
    """The words that drew the most attention beyond an even share."""
    if count < 1:
        raise SettingsError(f"Cannot follow {count} words. Give 1 or more, or name them.")
    excess = (pl.col("weight") - pl.col("even_weight")).sum()
    ranked = totals.filter(pl.col("id") != UNKNOWN_WORD).group_by("id").agg(excess=excess)
    return ranked.sort("excess", "id", descending=[True, False])["id"].head(count).to_list()


def _numbers(vocabulary: Vocabulary, words: Sequence[str]) -> list[int]:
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
