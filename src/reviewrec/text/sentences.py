"""Cutting texts into sentences."""

import polars as pl

SENTENCE = r"\w[^.!?。！？\n]*(?:\.\w[^.!?。！？\n]*)*[!?！？]*"  # a point inside "3.5" ends none


def sentences_of(texts: pl.Expr) -> pl.Expr:
    """A list for each text."""
    return texts.str.extract_all(SENTENCE)


def first_sentences(texts: pl.Series, count: int) -> pl.Series:
    """Each text's first ``count`` sentences, end to end, with "" in the place of any that it lacks."""
    sentences = texts.str.extract_all(SENTENCE)
    return (
        sentences.list.gather(list(range(count)), null_on_oob=True)
        .explode()
        .fill_null("")
        .head(count * len(texts))
    )
