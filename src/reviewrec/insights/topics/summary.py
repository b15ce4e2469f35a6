"""This module sums up what the reviews of a shop, of items or of any groups say about each topic."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.attributes import Where, attribute_values, matching
from reviewrec.data.history import History
from reviewrec.data.reviews import Reviews
from reviewrec.errors import SettingsError
from reviewrec.features.opinions.costs import CLEAR, Mentions, RatedGroups
from reviewrec.features.opinions.evidence import OpinionGroups
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.features.opinions.table import Opinions
from reviewrec.insights.item_lookup import as_given, known_items, reviews_of, with_names

PRAISE, COMPLAINT = 1, -1
_Z_90, _INDIVIDUAL_SPREAD = 1.645, 0.35


class Side(NamedTuple):
    """For each cell, this is what is said for, or against.

    Attributes:
        reviews: How many say it, with their mean ``rating``.
        quote: A typical quotation, which is from the known review ``row``. They are null and -1 if none.
    """

    reviews: np.ndarray
    rating: np.ndarray
    words: pl.Series
    quote: pl.Series
    row: np.ndarray


class TopicSummary:
    """This summarises groups of known reviews. A cell is a group and a topic that it speaks of.

    Attributes:
        group: Each cell's group, in rising order. ``topic`` is its topic's number.
    """

    def __init__(self, reader: OpinionReader, history: History, rows: np.ndarray, groups: np.ndarray) -> None:
        """Summarise the ``rows`` by their ``groups``, which must rise. An item's rows must be adjacent."""
        self._reader, self._reviews, self._rows, self._groups = reader, history.reviews, rows, groups
        self._opinions = Opinions.of_rows(reader, history, rows)
        records, owners = self._opinions.records()
        on_topic = np.flatnonzero(records["topic"] >= 0)
        self._records, self._owners = records.take(on_topic), owners[on_topic]
        self._mentions, self._mention_of = Mentions.with_places(
            self._records, self._owners, len(reader.topics)
        )
        keys = groups[self._mentions.review] * len(reader.topics) + self._mentions.topic
        is_used = np.bincount(keys) > 0
        self._cells = (np.cumsum(is_used) - 1)[keys]
        self.group, self.topic = np.divmod(np.flatnonzero(is_used), max(len(reader.topics), 1))

    def counts(self) -> pl.DataFrame:
        """Give the columns of ``table`` that need no words, which take a fraction of its time."""
        lost, low, high = self.stars_lost
        return pl.DataFrame(
            {
                "group": self.group,
                "topic": self.topic_names,
                "reviews": self._count(self._cells),
                "positive": self._count(self._cells[self._mentions.sentiment >= CLEAR]),
                "negative": self._count(self._cells[self._mentions.sentiment <= -CLEAR]),
                "stars_lost": lost,
                "stars_lost_low": low,
                "stars_lost_high": high,
                "all_reviews": np.bincount(self._groups)[self.group],
                "gifted": np.bincount(self._groups, self._opinions.gifted)[self.group].astype(np.int64),
            },
            nan_to_null=True,
        )

    def table(self) -> pl.DataFrame:
        """Give a row for each cell: the documented columns, with ``group`` in place of the item."""
        praise, complaint = self.sides[PRAISE], self.sides[COMPLAINT]
        return self.counts().select(
            *("group", "topic", self._opinion_groups(slice(None)).words()[0].alias("words")),
            *("reviews", "positive", "negative", "stars_lost"),
            *(praise.quote.alias("praise"), complaint.quote.alias("complaint")),
            *("stars_lost_low", "stars_lost_high", complaint.words.alias("complaint_words")),
            *("all_reviews", "gifted"),
        )

    @property
    def topic_names(self) -> pl.Series:
        """Name each cell's topic."""
        return pl.Series(self._reader.topics, dtype=pl.String).gather(self.topic)

    @cached_property
    def sides(self) -> dict[int, Side]:
        """Give both sides, by their sign."""
        return {sign: self.side(sign) for sign in (PRAISE, COMPLAINT)}

    def side(self, sign: int) -> Side:
        """Describe the ``PRAISE`` or the ``COMPLAINT`` in each cell."""
        agrees = sign * self._mentions.sentiment >= CLEAR
        cells, ratings = self._cells[agrees], self._ratings[self._mentions.review[agrees]]
        with np.errstate(invalid="ignore"):
            rating = self._count(cells, np.nan_to_num(ratings)) / self._count(cells, np.isfinite(ratings))
        chosen = np.flatnonzero(agrees[self._mention_of] & (sign * self._records["sentiment"] >= CLEAR))
        groups = self._opinion_groups(chosen)
        words, overlaps = groups.words()
        best = groups.typical((0.3 + overlaps) * self._is_quotable[groups.rows], self._reviews)
        return Side(
            self._count(cells),
            rating,
            words,
            groups.quotes(best, self._reviews),
            np.append(groups.rows, -1)[best],
        )

    @cached_property
    def stars_lost(self) -> np.ndarray:
        """Give how far each group's mean rating would rise without each complaint, and a 90% interval.

        That is the share of its rated reviews that make the complaint, times the complaint's cost.
        """
        complaints, items = self._mentions.complaints, self._reviews.ids["item"].codes[self._rows]
        costs, variances = self._reader.costs.posterior(
            RatedGroups(self._groups, items, self._ratings, complaints)
        )
        is_rated, is_complaint = np.isfinite(self._ratings), self._mentions.sentiment <= -CLEAR
        complaining = self._count(self._cells, is_complaint & is_rated[self._mentions.review])
        # A complaint does not cost every reviewer the same, which matters when few make it.
        individual = (_INDIVIDUAL_SPREAD * self._reader.costs.noise) ** 2 / complaining.clip(min=1)
        cost, margin = (
            costs[self.group, self.topic],
            _Z_90 * np.sqrt(variances[self.group, self.topic] + individual),
        )
        with np.errstate(invalid="ignore"):
            share = complaining / np.bincount(self._groups, is_rated)[self.group]
        return share * np.array([cost, cost - margin, cost + margin]).clip(min=0)

    @cached_property
    def _ratings(self) -> np.ndarray:
        return self._reviews.ratings[self._rows]

    @cached_property
    def _is_quotable(self) -> np.ndarray:
        is_quotable = np.zeros(len(self._reviews), dtype=bool)
        is_quotable[self._rows] = self._opinions.quotable
        return is_quotable

    def _count(self, cells: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(cells, weights, len(self.group))

    def _opinion_groups(self, chosen: np.ndarray | slice) -> OpinionGroups:
        rows, cells = self._rows[self._owners[chosen]], self._cells[self._mention_of[chosen]]
        return OpinionGroups.of(self._opinions.store, self._records[chosen], rows, cells, len(self.group))


def topics(
    reader: OpinionReader,
    history: History,
    items: Any,
    by: str | None,
    where: Where | None,
    tabulate: Callable[[TopicSummary], pl.DataFrame] = TopicSummary.table,
) -> pl.DataFrame:
    """Tabulate the topics of the shop, of some items, or of each value of ``by``: see ``Model.topics``."""
    reviews = history.reviews
    if items is not None and by not in (None, "item"):
        raise SettingsError(
            "Give either items, or an attribute to group by. To narrow the groups, use where."
        )
    codes = known_items(reviews, items)
    codes = codes[matching(reviews, where)[codes]] if where else codes
    if items is not None or by == "item":
        labels = reviews.ids["item"].names[codes].alias("item")
        table = _labelled(tabulate(TopicSummary(reader, history, *reviews_of(history, codes))), labels)
        return as_given(with_names(table, reviews), items)
    values = (
        pl.Series("item", [None] * len(codes), pl.String)
        if by is None
        else attribute_values(reviews, by)[codes]
    )
    labels = values.unique().sort(nulls_last=True)
    group_of = values.rank("dense").fill_null(len(labels)).to_numpy().astype(np.int64) - 1
    order = np.argsort(group_of, kind="stable")
    rows, places = reviews_of(history, codes[order])
    groups = group_of[order][places]
    once = first_copies(reviews, rows, groups)
    return _labelled(tabulate(TopicSummary(reader, history, rows[once], groups[once])), labels)


def first_copies(reviews: Reviews, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Flag the rows that count, so that a review which several items share counts once in its group."""
    return pl.Series(groups * len(reviews) + reviews.copies.original[rows]).is_first_distinct().to_numpy()


def most_discussed_first(table: pl.DataFrame) -> pl.DataFrame:
    """Order a summary's table within each group."""
    return table.sort("group", "reviews", "topic", descending=[False, True, False])


def _labelled(table: pl.DataFrame, labels: pl.Series) -> pl.DataFrame:
    table = most_discussed_first(table)
    name = labels.name if labels.name not in table.columns else f"{labels.name}_attribute"
    return table.select(labels.gather(table["group"]).alias(name), pl.exclude("group"))
