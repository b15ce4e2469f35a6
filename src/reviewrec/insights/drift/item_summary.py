"""This module summarises and quotes one item's reviews: their changes, extremes and term timelines."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import polars as pl

from reviewrec.data.history import History
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.features.opinions.table import Opinions
from reviewrec.insights.drift.attention import ItemAttention
from reviewrec.insights.drift.change_points import group_means, representative_rows
from reviewrec.insights.drift.item_batches import ItemBatch
from reviewrec.insights.quotes import quotes
from reviewrec.models.attention import WordAttentionReader

_MOST_CHANGES, _WORDS_PER_DIRECTION, _EXAMPLES, _LATEST = 3, 4, 2, 10
_UNHAPPY = 0.6  # of the way along the scale: up to 3 of 5 stars, or 6 of 10
Json = dict[str, Any]


class DriftModel(Protocol):
    """This protocol lists what timelines need of a model."""

    @property
    def history(self) -> History:
        """Return the known reviews."""

    @property
    def opinion_reader(self) -> OpinionReader:
        """Return the model of topics and sentiment."""

    @property
    def word_attention_reader(self) -> WordAttentionReader | None:
        """Return the source of word attention, if the model has one."""


class ItemText:
    """This summarises one item's deduplicated reviews in a batch. Their places run from 0, oldest first."""

    def __init__(self, model: DriftModel, batch: ItemBatch, item: int) -> None:
        self.reviews, self.batch, self.item = model.history.reviews, batch, item
        self.rows = batch.rows[batch.span(item)]
        self.quotable = Opinions.of_rows(model.opinion_reader, model.history, self.rows).quotable
        self.attention = (
            ItemAttention.read(model.word_attention_reader, self.rows)
            if model.word_attention_reader
            else None
        )

    def describe(self, changes: pl.DataFrame, page: Json, words: list[str] | None) -> Json:
        """Return the item's changes, quotations and term timelines, given its topics and periods."""
        ratings, (low, high) = self.reviews.ratings[self.rows], self.reviews.scale
        is_unhappy = ratings <= low + _UNHAPPY * (high - low)
        is_happy = ~is_unhappy & (ratings >= (mean_rating(ratings) or low))
        found = [self._change(rows) for rows in changes.partition_by("change")[:_MOST_CHANGES]]
        if words is None:
            entries = (
                [word for change in found for word in change["words"]] + page["complaints"] + page["praise"]
            )
            words = list(dict.fromkeys(entry["word"] for entry in entries))
        return {
            "changes": found,
            "unhappy": self._quotes(self._most_extreme(is_unhappy, 1)),
            "happy": self._quotes(self._most_extreme(is_happy, -1)),
            "words": self._words(words, page["periods"]) if page["periods"] else [],
        }

    def _change(self, table: pl.DataFrame) -> Json:
        """Describe a change by its strongest words, and by reviews from close to either side of the date."""
        numbers = self.batch.mentions.vocabulary.numbers
        has_stop_word = pl.Series(
            [any(self.batch.is_stop_word[numbers.get(w, 0)] for w in term.split()) for term in table["word"]]
        )
        shown = table if has_stop_word.all() else table.filter(~has_stop_word)
        # A phrase stands for its two words.
        inside = shown["word"].filter(shown["word"].str.contains(" ")).str.split(" ").explode().to_list()
        shown = shown.filter(~pl.col("word").is_in(inside))
        strong = 2.5 * pl.col("strength") >= pl.col("strength").max()
        shown = shown.filter((strong & (pl.int_range(pl.len()) < _WORDS_PER_DIRECTION)).over("direction"))
        representative = representative_rows(table).row(0, named=True)
        dated, days = self.reviews.dated[self.rows], self.reviews.days[self.rows]
        later = days >= np.datetime64(representative["time"], "D").astype(np.int64)
        examples = {}
        for side, direction, allowed in (("before", "down", dated & ~later), ("after", "up", dated & later)):
            terms = shown.filter(direction=direction)["word"].to_list()
            places = self._places(terms[0]) if terms else np.arange(len(days))
            places = places[(allowed & self.quotable)[places]]
            nearest = (places if side == "after" else places[::-1])[:_EXAMPLES]
            examples[side] = self._quotes(nearest, terms[:2])
        columns = ["word", "direction", "share_before", "share_after", "rating_with_word"]
        return {
            "time": representative["time"].isoformat(),
            **{name: representative[name] for name in ("strength", "rating_before", "rating_after")},
            "words": shown.select(columns).to_dicts(),
            **examples,
        }

    def _words(self, terms: list[str], periods: list[Json]) -> list[Json]:
        starts = np.array([period["first"] for period in periods], dtype="datetime64[D]").astype(np.int64)
        owners = starts.searchsorted(self.reviews.days[self.rows], "right") - 1
        owners[~self.reviews.dated[self.rows]] = -1
        entries = []
        for term in terms:
            mentioned = np.zeros(len(owners))
            mentioned[self._places(term)] = 1
            drawn = self.attention.share_by_period(term, owners, len(starts)) if self.attention else None
            entries.append(
                {
                    "word": term,
                    "share": json_floats(group_means(owners + 1, mentioned, len(starts) + 1)[1:]),
                    "attention": None if drawn is None else json_floats(drawn),
                }
            )
        return entries

    def _most_extreme(self, chosen: np.ndarray, sign: int) -> np.ndarray:
        """Pick, from the latest of the chosen reviews, those with the lowest ratings times ``sign``."""
        latest = np.flatnonzero(chosen & self.quotable)[::-1][:_LATEST]
        return latest[np.argsort(sign * self.reviews.ratings[self.rows[latest]], kind="stable")[:_EXAMPLES]]

    def _places(self, term: str) -> np.ndarray:
        return self.batch.places(self.item, self.batch.mentions.term(term.split()[:2]))

    def _quotes(self, places: np.ndarray, terms: Sequence[str] = ()) -> list[Json]:
        return quotes(self.reviews, self.rows[places].tolist(), terms)


def json_floats(values: np.ndarray) -> list[float | None]:
    """Round values to four decimals for JSON, with ``None`` for NaN."""
    return [None if math.isnan(value) else value for value in values.round(4).tolist()]


def mean_rating(ratings: np.ndarray) -> float | None:
    """Return the mean of the ratings that are not NaN, or ``None`` if there are none."""
    return json_floats(group_means(np.zeros(len(ratings), dtype=np.int64), ratings, 1))[0]
