"""This module lists each item's leading complaints and praise, as the timelines show them."""

from __future__ import annotations

from typing import Any

import numpy as np

from reviewrec.data.history import History
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.insights.item_lookup import reviews_of
from reviewrec.insights.quotes import marked_quote
from reviewrec.insights.topics.summary import COMPLAINT, PRAISE, TopicSummary
from reviewrec.text.tokens import tokenize

_MOST_TOPICS = 4


def leading_topics(
    reader: OpinionReader, history: History, codes: np.ndarray
) -> list[dict[str, list[dict[str, Any]]]]:
    """Give each item's ``complaints``, the costliest first, and its ``praise``, the commonest first."""
    summary = TopicSummary(reader, history, *reviews_of(history, codes))
    pages: list[dict[str, list[dict[str, Any]]]] = [{"complaints": [], "praise": []} for _ in codes]
    for key, sign in (("complaints", COMPLAINT), ("praise", PRAISE)):
        side, lost = summary.side(sign), np.nan_to_num(summary.stars_lost[0]) * (sign == COMPLAINT)
        quotes, words = side.quote.to_list(), side.words.to_list()
        sources = history.reviews.frame.select("time", "rating")[side.row.clip(min=0)].rows()
        for cell in np.lexsort((-side.reviews, -lost)).tolist():
            entries, topic = pages[summary.group[cell]][key], reader.topics[summary.topic[cell]]
            if quotes[cell] and len(entries) < _MOST_TOPICS:
                # A timeline follows one or two tokens.
                terms = [" ".join(t.word for t in tokenize(word)[:2]) for word in words[cell] or [topic]]
                entries.append(
                    {
                        "topic": topic,
                        "words": words[cell],
                        "word": terms[0],
                        "reviews": int(side.reviews[cell]),
                        "rating": None if np.isnan(side.rating[cell]) else round(float(side.rating[cell]), 4),
                        "quote": marked_quote(quotes[cell], terms, *sources[cell]),
                    }
                )
    return pages
