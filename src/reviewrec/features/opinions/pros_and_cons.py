"""This module applies the labels "Pros:" and "Cons:", which say how the rest of their line is meant."""

import numpy as np
import polars as pl

from reviewrec.text.clauses import SENTENCE, Words

_LEAN = 1.2  # enough for a bare noun to count, and not to overturn a clear sentence


def with_sides(records: np.ndarray, words: Words, texts: pl.Series, numbers: dict[str, int]) -> np.ndarray:
    """Drop the labels from the opinions of some texts, and move the sentiment of the opinions after them."""
    first = words.ids[records["first"]]
    signs = (first == numbers.get("pros", -1)).astype(np.int64) - (first == numbers.get("cons", -1))
    labels = np.flatnonzero((signs != 0) & (records["length"] == 1) & (records["opener"] == SENTENCE))
    if not len(labels):
        return records
    owners = words.offsets.searchsorted(records["first"], "right") - 1
    rest = texts.gather(owners[labels]).str.slice(pl.Series(records["end"][labels])).str.extract(r"^( ?:.*)")
    labels, lengths = labels[rest.is_not_null().to_numpy()], rest.drop_nulls().str.len_chars().to_numpy()
    positions = owners << 32 | records["start"]
    ends = np.zeros(len(records), dtype=np.int64)
    ends[labels] = positions.searchsorted(owners[labels] << 32 | records["end"][labels] + lengths)
    places = np.arange(len(records))
    latest = np.maximum.accumulate(places * (ends > 0))
    inside = places < ends[latest]
    logits = np.arctanh(records["sentiment"][inside].clip(-0.999, 0.999))
    records["sentiment"][inside] = np.tanh(logits + _LEAN * signs[latest[inside]])
    return np.delete(records, labels)
