"""This module follows groups of reviews through time, and quotes what each group says about each topic."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.history import History
from reviewrec.data.ragged import places_in_groups
from reviewrec.data.reviews import Reviews
from reviewrec.features.opinions.costs import CLEAR
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.features.opinions.table import Opinions
from reviewrec.insights.topics.summary import COMPLAINT, PRAISE, TopicSummary

_MOST_PERIODS = 24
_MOST_QUOTED = 10_000  # reviews of one group that further quotations are chosen from


class Periods(NamedTuple):
    """A group's dated reviews are cut into periods with about as many each, so that shares are comparable.

    Attributes:
        of_row: Each review's period within its group, or -1 if it has no date.
        table: Each period's ``group``, ``first`` and ``last`` day, ``reviews`` and mean ``rating``, in order.
    """

    of_row: np.ndarray
    table: pl.DataFrame

    @classmethod
    def of(cls, reviews: Reviews, rows: np.ndarray, groups: np.ndarray) -> Periods:
        """Cut the reviews ``rows``, which are in ``groups``. No day is split."""
        day, size = pl.col("day"), pl.col("day").count().cast(pl.Int64)
        count = (0.8 * size.sqrt()).round().clip(1, _MOST_PERIODS).cast(pl.Int64)
        frame = (
            reviews.frame.select("rating", day=pl.col("time").dt.date())[rows]
            .with_columns(group=groups)
            .with_columns(period=((day.rank("min") - 1) * count // size).over("group"))
            .with_columns(pl.col("period").rank("dense").over("group").cast(pl.Int64) - 1)
        )
        table = (
            frame.drop_nulls("period")
            .group_by("group", "period")
            .agg(first=day.min(), last=day.max(), reviews=pl.len(), rating=pl.col("rating").mean())
        )
        return cls(frame["period"].fill_null(-1).to_numpy(), table.sort("group", "period").drop("period"))


def topic_courses(
    reader: OpinionReader, history: History, rows: np.ndarray, groups: np.ndarray, periods: Periods
) -> pl.DataFrame:
    """Count the reviews that praise each ``topic`` and that complain of it, in each period of each ``group``.

    ``praised`` and ``criticised`` are lists with one count for each of the group's periods.
    """
    mentions = Opinions.of_rows(reader, history, rows).mentions()
    width = max(len(reader.topics), 1)
    keys, cells = np.unique(groups[mentions.review] * width + mentions.topic, return_inverse=True)
    group, topic = np.divmod(keys, width)
    lengths = pl.Series(np.bincount(periods.table["group"], minlength=groups.max(initial=0) + 1)[group])
    period = periods.of_row[mentions.review]

    def counts(sign: int) -> pl.Series:
        chosen = (sign * mentions.sentiment >= CLEAR) & (period >= 0)
        flat = np.bincount((cells * _MOST_PERIODS + period)[chosen], minlength=len(keys) * _MOST_PERIODS)
        return pl.Series(flat.reshape(-1, _MOST_PERIODS)).arr.to_list().list.head(pl.lit(lengths))

    names = pl.Series(reader.topics, dtype=pl.String).gather(topic)
    return pl.DataFrame(
        {"group": group, "topic": names, "praised": counts(PRAISE), "criticised": counts(COMPLAINT)}
    )


def typical_quotes(summary: TopicSummary) -> pl.DataFrame:
    """List the quotations of a summary by ``group``, ``topic`` and ``side`` (``PRAISE`` or ``COMPLAINT``).

    The other columns are the ``text`` and its review's ``row``.
    """
    cells = pl.DataFrame({"group": summary.group, "topic": summary.topic_names})
    return pl.concat(
        cells.with_columns(side=sign, text=side.quote, row=side.row) for sign, side in summary.sides.items()
    ).drop_nulls("text")


def further_quotes(
    reader: OpinionReader, history: History, rows: np.ndarray, groups: np.ndarray, count: int
) -> pl.DataFrame:
    """Deal each group's reviews into ``count`` folds, and list the ``typical_quotes`` of every fold."""
    kept = places_in_groups(groups) % (np.bincount(groups)[groups] // _MOST_QUOTED + 1) == 0
    rows, groups = rows[kept], groups[kept]
    folds = groups * count + places_in_groups(groups) % count
    order = np.argsort(folds, kind="stable")
    quotes = typical_quotes(TopicSummary(reader, history, rows[order], folds[order]))
    return quotes.with_columns(pl.col("group") // count)
