"""This module summarises and quotes one item's reviews: changes, complaints, praise and term timelines."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import polars as pl

from reviewrec.data.history import History
from reviewrec.features.sentiment_lexicon import SentimentLexicon
from reviewrec.insights.drift.attention import ItemAttention
from reviewrec.insights.drift.change_points import group_means, representative_rows
from reviewrec.insights.drift.item_batches import ItemBatch
from reviewrec.insights.drift.opinions import opinion_terms, sentiment_masks
from reviewrec.insights.drift.quotes import quotes
from reviewrec.models.attention import WordAttentionReader

_MOST_CHANGES, _WORDS_PER_DIRECTION, _EXAMPLES, _LATEST = 3, 4, 2, 10
Json = dict[str, Any]


class DriftModel(Protocol):
    """This protocol lists what timelines need of a model."""

    @property
    def history(self) -> History:
        """Return the known reviews."""

    @property
    def lexicon(self) -> SentimentLexicon:
        """Return the sentiment score of each word."""

    @property
    def word_attention_reader(self) -> WordAttentionReader | None:
        """Return the source of word attention, if the model has one."""


class ItemText:
    """This summarises one item's deduplicated reviews in a batch.

    Their positions run from 0, oldest first.
    """

    def __init__(self, model: DriftModel, batch: ItemBatch, item: int) -> None:
        self.reviews, self.lexicon, self.batch, self.item = (
            model.history.reviews,
            model.lexicon,
            batch,
            item,
        )
        self.rows = batch.rows[batch.span(item)]
        self.attention = (
            ItemAttention.read(model.word_attention_reader, self.rows)
            if model.word_attention_reader
            else None
        )

    def describe(self, changes: pl.DataFrame, periods: list[Json], words: list[str] | None) -> Json:
        """Return the item's changes, complaints, praise, quotations and term timelines as JSON values."""
        chosen = sentiment_masks(self.reviews, self.rows)
        found = [self._change(rows) for rows in changes.partition_by("change")[:_MOST_CHANGES]]
        complaints, praise = (self._opinions(kind, chosen[kind]) for kind in ("complaint", "praise"))
        if words is None:
            entries = [word for change in found for word in change["words"]] + complaints + praise
            words = list(dict.fromkeys(entry["word"] for entry in entries))
        return {
            "changes": found,
            "complaints": complaints,
            "praise": praise,
            "unhappy": self._quotes(self._most_extreme(np.flatnonzero(chosen["complaint"]), "complaint")),
            "happy": self._quotes(self._most_extreme(np.flatnonzero(chosen["praise"]), "praise")),
            "words": self._words(words, periods) if periods else [],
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
            places = places[allowed[places]]
            nearest = (places if side == "after" else places[::-1])[:_EXAMPLES]
            examples[side] = self._quotes(nearest, terms[:2])
        columns = ["word", "direction", "share_before", "share_after", "rating_with_word"]
        return {
            "time": representative["time"].isoformat(),
            **{name: representative[name] for name in ("strength", "rating_before", "rating_after")},
            "words": shown.select(columns).to_dicts(),
            **examples,
        }

    def _opinions(self, kind: str, chosen: np.ndarray) -> list[Json]:
        entries = []
        for term in opinion_terms(self.batch, self.item, chosen, kind, self.lexicon, self.attention):
            places = self._places(term)
            entries.append(
                {
                    "word": term,
                    "reviews": len(places),
                    "rating": mean_rating(self.reviews.ratings[self.rows[places]]),
                    "quote": self._quotes(self._most_extreme(places[chosen[places]], kind)[:1], [term])[0],
                }
            )
        return entries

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

    def _most_extreme(self, places: np.ndarray, kind: str) -> np.ndarray:
        """Pick, from the latest of some reviews, those with the lowest or the highest ratings."""
        latest = places[::-1][:_LATEST]
        ratings = self.reviews.ratings[self.rows[latest]]
        return latest[np.argsort(ratings if kind == "complaint" else -ratings, kind="stable")[:_EXAMPLES]]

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
