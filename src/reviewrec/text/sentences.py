"""This module splits texts into sentences with a regular expression, and joins the parts of one."""

from collections.abc import Sequence

import polars as pl

SENTENCE = r"\w[^.!?。！？\n]*(?:\.\w[^.!?。！？\n]*)*[!?！？]*"  # a point inside "3.5" ends none


def first_sentences(texts: pl.Series, count: int) -> pl.Series:
    """Return each text's first ``count`` sentences as one flat series, padded with ""."""
    sentences = texts.str.extract_all(SENTENCE)
    return (
        sentences.list.gather(list(range(count)), null_on_oob=True)
        .explode()
        .fill_null("")
        .head(count * len(texts))
    )


def listed(parts: Sequence[str]) -> str:
    """Join parts as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
