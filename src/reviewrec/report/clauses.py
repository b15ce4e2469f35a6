"""This module gives the report the clauses that it searches, as it has no server to ask."""

from typing import Any

import numpy as np
import polars as pl

from reviewrec.api.model import Model
from reviewrec.features.opinions.table import Opinions
from reviewrec.insights.item_lookup import known_items, reviews_of
from reviewrec.report.groups import Json
from reviewrec.text.clauses import substrings


def searchable_clauses(model: Model[Any], most_bytes: int) -> Json:
    """Give the clauses of each product's newest reviews, with up to ``most_bytes`` of text in all.

    Returns:
        ``products``, each with its id and its reviews. A review is ``[quotable, clauses, sentiments]``, with
        a line for each clause and a digit for each sentiment, from 0 for -1 to 8 for 1. Then the ``forms`` of
        each word, the ``function_words`` that a query may leave out, and the number of reviews ``held`` and
        in ``all``.
    """
    reader, history, reviews = model.opinion_reader, model.history, model.history.reviews
    rows, places = reviews_of(history, known_items(reviews, None))
    size = pl.col("title").str.len_bytes().cast(pl.Int64) + pl.col("text").str.len_bytes()
    written = (
        reviews.frame.select("item", size=size, time=pl.col("time").to_physical().fill_null(0))[rows]
        .with_columns(row=rows, place=places)
        .filter(pl.col("size") > 0)
    )
    held = (
        written.sort(pl.col("time").rank("ordinal", descending=True).over("place"), "place")
        .filter(pl.col("size").cum_sum() <= most_bytes)
        .sort("place", maintain_order=True)
    )
    opinions = Opinions.of_rows(reader, history, held["row"].to_numpy())
    records, owners = opinions.records()
    # A clause ends at personal details, so none holds any.
    texts = substrings(
        reviews.documents(held["row"].to_numpy()).gather(owners), records["start"], records["end"]
    )
    digits = np.rint(4 * records["sentiment"] + 4).astype(np.int8)
    by_review = (
        pl.DataFrame({"owner": owners, "text": texts, "sentiment": digits})
        .group_by("owner", maintain_order=True)
        .agg(
            pl.col("text").str.replace_all("\n", " ", literal=True).str.join("\n"),
            pl.col("sentiment").cast(pl.String).str.join(),
        )
    )
    kept = by_review["owner"].to_numpy()
    table = by_review.select(
        held["item"].gather(kept), pl.Series("quotable", opinions.quotable[kept]), "text", "sentiment"
    )
    words = pl.DataFrame({"word": reader.ngrams.vocabulary.words, "stem": reader.ngrams.stems})
    forms = words.filter(reader.ngrams.is_content).group_by("stem", maintain_order=True).agg("word")["word"]
    return {
        "products": list(table.rows_by_key("item").items()),
        "forms": forms.filter(forms.list.len() > 1).to_list(),
        "function_words": sorted(reader.ngrams.function_words),
        "held": len(held),
        "all": len(written),
    }
