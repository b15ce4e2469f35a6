"""This module describes groups of reviews, such as each product's or the whole shop's, by topic and time."""

from typing import Any

import numpy as np
import polars as pl

from reviewrec.api.model import Model
from reviewrec.insights.topics.course import Periods, further_quotes, topic_courses, typical_quotes
from reviewrec.insights.topics.summary import COMPLAINT, PRAISE, TopicSummary, most_discussed_first

Json = dict[str, Any]
DAY = pl.col("time").dt.date()


def describe_groups(
    model: Model[Any], rows: np.ndarray, groups: np.ndarray, count: int, quotes: int
) -> list[Json]:
    """Give each of ``count`` groups its ``periods``, and its ``topics`` with their courses and quotations.

    Args:
        rows: The reviews, and ``groups`` the group of each, in rising order.
        quotes: The most quotations on each side of a topic.
    """
    periods = Periods.of(model.history.reviews, rows, groups)
    spans = by_group(periods.table.with_columns(pl.col("rating").round(2)), count)
    if not model.history.reviews.has_text:
        return [{"periods": each, "topics": []} for each in spans]
    reader, history, cell = model.opinion_reader, model.history, ["group", "topic"]
    summary = TopicSummary(reader, history, rows, groups)
    # The quotation that ``Model.topics`` gives goes first, and then the newest.
    quoted = typical_quotes(summary).with_columns(is_typical=True)
    if quotes > 1:
        quoted.extend(further_quotes(reader, history, rows, groups, quotes).with_columns(is_typical=False))
    quote = pl.struct("text", "rating", "time", "item")
    sides = (
        quoted.hstack(history.reviews.frame.select("rating", DAY, "item")[quoted["row"]])
        .sort("is_typical", "time", "row", descending=True, nulls_last=True)
        .unique([*cell, "text"], keep="first", maintain_order=True)
        .group_by(cell)
        .agg(
            praise=quote.filter(pl.col("side") == PRAISE).head(quotes),
            complaints=quote.filter(pl.col("side") == COMPLAINT).head(quotes),
        )
    )
    table = (
        most_discussed_first(summary.table())
        .select(
            *cell,
            *("words", "reviews", "positive", "negative"),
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
