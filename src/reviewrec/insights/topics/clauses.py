"""This module lists the opinions of the known reviews, or of any texts, one clause to a row."""

from __future__ import annotations

import numpy as np
import polars as pl

from reviewrec.data.history import History
from reviewrec.data.reviews import SHOWN_ID, Reviews, documents_of
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.features.opinions.table import Opinions
from reviewrec.text.clauses import substrings
from reviewrec.text.tokens import Texts


def opinions_of_texts(reader: OpinionReader, texts: Texts) -> pl.DataFrame:
    """List the clauses of some texts: see ``Model.opinions``."""
    return _table(Opinions.of_texts(reader, texts), documents_of(texts))


def opinions_of_reviews(reader: OpinionReader, history: History) -> pl.DataFrame:
    """List the clauses of the known reviews, with spans within the title or within the text."""
    reviews = history.reviews
    table = _table(Opinions.of_rows(reader, history, np.arange(len(reviews))), reviews.documents())
    return with_review_fields(table, reviews)


def with_review_fields(table: pl.DataFrame, reviews: Reviews) -> pl.DataFrame:
    """Add each clause's item, review and field to the clauses of the reviews' documents."""
    title = pl.col("title").str.len_chars().cast(pl.Int32)
    facts = reviews.frame.select("item", SHOWN_ID, text_start=title + (title > 0))[table["row"]]
    in_text = pl.col("start") >= pl.col("text_start")
    return (
        table.hstack(facts)
        .with_columns(
            pl.col("start", "end") - pl.col("text_start") * in_text,
            field=pl.when(in_text).then(pl.lit("text")).otherwise(pl.lit("title")),
        )
        .drop("text_start")
    )


def _table(opinions: Opinions, texts: pl.Series) -> pl.DataFrame:
    records, rows = opinions.records()
    names = pl.Series([*opinions.store.reader.topics, None], dtype=pl.String)
    return pl.DataFrame(
        {
            "row": rows,
            "start": records["start"].copy(),
            "end": records["end"].copy(),
            "topic": names.gather(records["topic"].astype(np.int64)),
            "sentiment": records["sentiment"].astype(np.float64),
            "text": substrings(texts.gather(rows), records["start"], records["end"]),
        }
    )
