"""This module gives the app the papers' views of words: their timelines, and where attention falls."""

from typing import Any

import numpy as np
import polars as pl

from reviewrec.api.model import Model
from reviewrec.insights.drift.change_points import find_changes, missing_input
from reviewrec.insights.drift.timelines import describe_items
from reviewrec.insights.item_lookup import known_items
from reviewrec.report.groups import Json
from reviewrec.text.masking import blanked_documents
from reviewrec.text.vocabulary import UNKNOWN_WORD

LEAST_REVIEWS = 20
"""A product with fewer has too few periods for a timeline."""

_MOST_ATTENDED, _WORDS_PER_ATTENDED = 8, 10


def word_timelines(model: Model[Any], items: pl.Series) -> list[Json]:
    """Give each ``item`` its ``periods``, ``words`` and ``changes``, as ``Model.timelines`` does."""
    reviews = model.history.reviews
    if items.is_empty() or missing_input(reviews):
        return []
    codes = known_items(reviews, items)
    timelines = describe_items(model, codes, find_changes(model.history, codes))
    return [
        {key: each[key] for key in ("item", "periods", "words")}
        | {"changes": [{key: change[key] for key in ("time", "words")} for change in each["changes"]]}
        for each in timelines
    ]


def attended_words(model: Model[Any], shown: pl.DataFrame) -> pl.Series | None:
    """List the words with most attention in some reviews, if the model has word attention.

    ``shown`` is a result of ``Model.useful``. Up to a tenth of a review's words are listed.
    """
    if shown.is_empty() or (reader := model.word_attention_reader) is None:
        return None
    key, reviews = ["item", "user", "time"], model.history.reviews
    known = reviews.frame.select(key).with_row_index("row")
    known = known.filter(pl.col("item").is_in(shown["item"].implode())).unique(key, keep="first")
    rows = shown.join(known, on=key, how="left", nulls_equal=True, maintain_order="left")["row"].to_numpy()
    documents, weights = reader.word_attention(rows.astype(np.int64))
    words, texts, lists = reader.vocabulary.words, blanked_documents(reviews.signed_texts(rows)), []
    for ids, own, text in zip(documents.split(documents.ids), documents.split(weights), texts, strict=True):
        strongest = ids[np.argsort(-own)[: min(_MOST_ATTENDED, len(ids) // _WORDS_PER_ATTENDED + 1)]]
        # The model read the text as typed, so a word may be part of a masked address.
        found = (words[word] for word in dict.fromkeys(strongest.tolist()) if word != UNKNOWN_WORD)
        lists.append([word for word in found if word.isalpha() and word in text.casefold()])
    return pl.Series(lists, dtype=pl.List(pl.String))
