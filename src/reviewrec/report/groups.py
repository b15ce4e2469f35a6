"""This module describes groups of reviews, such as each product's or the whole shop's, by topic and time."""

from typing import Any

import numpy as np
import polars as pl

from reviewrec.api.model import Model
from reviewrec.insights.topics.course import Periods, topic_courses, topic_quotes
from reviewrec.insights.topics.summary import COMPLAINT, PRAISE

Json = dict[str, Any]
DAY = pl.col("time").dt.date()


def describe_groups(
    model: Model[Any],
    rows: np.ndarray,
    groups: np.ndarray,
    count: int,
    topics: pl.DataFrame | None,
    quotes: int,
) -> list[Json]:
    """Give each of ``count`` groups its ``periods``, and its ``topics`` with their courses and quotations.

    Args:
        rows: The reviews, and ``groups`` the group of each, in rising order.
        topics: What ``Model.topics`` says of each ``group``, or None if the reviews have no text.
        quotes: The most quotations on each side of a topic.
    """
    periods = Periods.of(model.history.reviews, rows, groups)
    spans = by_group(periods.table.with_columns(pl.col("rating").round(2)), count)
    if topics is None or topics.is_empty():
        return [{"periods": each, "topics": []} for each in spans]
    reader, history, cell = model.opinion_reader, model.history, ["group", "topic"]
    quoted = topic_quotes(reader, history, rows, groups, quotes)
    sources = history.reviews.frame.select("rating", DAY, "item")[quoted["row"]]
    # The quotation that ``Model.topics`` gives goes first, and then the newest.
    is_typical = pl.col("text").eq_missing(pl.col("praise")) | pl.col("text").eq_missing(pl.col("complaint"))
    quote = pl.struct("text", "rating", "time", "item")
    sides = (
        quoted.hstack(sources)
        .join(topics.select(*cell, "praise", "complaint"), on=cell)
        .sort(is_typical, "time", "row", descending=True, nulls_last=True)
        .group_by(cell)
        .agg(
            praise=quote.filter(pl.col("side") == PRAISE),
            complaints=quote.filter(pl.col("side") == COMPLAINT),
        )
    )
    table = (
        topics.select(
            *cell,
            *("words", "complaint_words", "reviews", "positive", "negative"),
            pl.col("stars_lost", "stars_lost_low", "stars_lost_high").round(3),
        )
        .join(topic_courses(reader, history, rows, groups, periods), on=cell, maintain_order="left")
        .join(sides, on=cell, how="left", maintain_order="left")
    )
    return [
        {"periods": each, "topics": said} for each, said in zip(spans, by_group(table, count), strict=True)
    ]


def by_group(table: pl.DataFrame, count: int) -> list[list[Json]]:
    """Deal a table's rows out by its column ``group``, which counts from 0."""
    found = table.rows_by_key("group", named=True)
    return [found.get(group, []) for group in range(count)]
