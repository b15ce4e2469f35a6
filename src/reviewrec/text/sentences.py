"""This module splits texts into sentences with a regular expression, and words the parts of one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the command line imports this module before it needs Polars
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


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, in the plural if need be."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
