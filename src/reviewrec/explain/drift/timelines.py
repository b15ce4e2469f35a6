"""One item through time, in plain JSON values: what the command, the report and the web page show."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from reviewrec.data.history import History
from reviewrec.errors import SettingsError
from reviewrec.explain.drift.attention import ItemAttention
from reviewrec.explain.drift.batches import Batch, map_batches
from reviewrec.explain.drift.changes import SCHEMA, find_changes, lack_of, leads, means
from reviewrec.explain.drift.opinions import Leanings, leanings, moods, opinions
from reviewrec.explain.drift.quotes import iso_day, quotes
from reviewrec.explain.items import known_items
from reviewrec.explain.reader import WordReader
from reviewrec.text.tokens import tokenize

_MOST_PERIODS, _MOST_CHANGES, _WORDS_PER_DIRECTION, _EXAMPLES, _MOST_NAMED = 24, 3, 4, 2, 50
Json = dict[str, Any]


def timelines(history: History, reader: WordReader | None, item: Any, words: Sequence[str] | None) -> Json:
    """See ``Model.timelines``."""
    codes = known_items(history.reviews, [item])
    changes = SCHEMA.to_frame() if lack_of(history.reviews) else find_changes(history, codes)
    return describe_items(history, reader, codes, changes, None if words is None else _terms(words))[0] | {
        "item": item
    }


def describe_items(
    history: History,
    reader: WordReader | None,
    codes: np.ndarray,
    changes: pl.DataFrame,
    words: list[str] | None = None,
) -> list[Json]:
    """The timelines of some items, given what ``find_changes`` found."""
    reviews = history.reviews
    names = reviews.ids["item"].names
    titles = names[codes].replace_strict(*reviews.item_names, default=None, return_dtype=pl.String)
    found = {code: changes.filter(item=names[code]) for code in codes.tolist()}
    pages = {
        code: {"item": names[code], "name": title} | _overview(history, code, found[code])
        for code, title in zip(found, titles, strict=True)
    }

    def read(batch: Batch) -> list[None]:
        shop = leanings(reviews, batch)
        for item, code in enumerate(batch.codes.tolist()):
            text = _ItemText(history, reader, batch, item, shop)
            pages[code] |= text.describe(found[code], pages[code]["periods"], words)
        return []

    map_batches(read, history, codes, 1, dated=False)
    return list(pages.values())


def _terms(words: Sequence[str]) -> list[str]:
    terms = [
        [token.word for token in tokenize(str(word))]
        for word in ([words] if isinstance(words, str) else words)
    ]
    if len(terms) > _MOST_NAMED or not all(1 <= len(term) <= 2 for term in terms):
        raise SettingsError(f"Follow at most {_MOST_NAMED} terms, each of one word or two.")
    return list(dict.fromkeys(map(" ".join, terms)))


def _overview(history: History, code: int, changes: pl.DataFrame) -> Json:
    """What needs no text. Periods hold about as many reviews each, and the strongest change starts one."""
    reviews = history.reviews
    rows = history.whole_windows("item", np.array([code])).rows
    dated = rows[reviews.dated[rows]]
    days = np.sort(reviews.days[dated])
    count = min(round(math.sqrt(len(days))), _MOST_PERIODS)
    starts = np.unique(days[np.arange(count) * len(days) // max(count, 1)])
    if changes.height:
        day = leads(changes)["time"].to_physical()[0]
        if len(starts) > 1:
            starts = np.delete(
                starts, 1 + np.argmin(abs(days.searchsorted(starts[1:]) - days.searchsorted(day)))
            )
        starts = np.union1d(starts, [day])
    periods = starts.searchsorted(reviews.days[dated], "right") - 1
    columns = {
        "first": map(iso_day, starts),
        "last": map(iso_day, np.r_[starts[1:] - 1, days[-1:]]),
        "reviews": np.bincount(periods).tolist(),
        "rating": _plain(means(periods, reviews.ratings[dated], len(starts))),
    }
    return {
        "reviews": len(rows),
        "rating": _mean(reviews.ratings[rows]),
        "periods": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
        "changes": [],
        "complaints": [],
        "praise": [],
        "unhappy": [],
        "happy": [],
        "words": [],
    }


class _ItemText:
    """The reviews that count for one item of a batch. Their places run from 0, oldest first."""

    def __init__(
        self, history: History, reader: WordReader | None, batch: Batch, item: int, shop: Leanings
    ) -> None:
        self.reviews, self.batch, self.item, self.shop = history.reviews, batch, item, shop
        self.rows = batch.rows[batch.span(item)]
        self.attention = ItemAttention.read(reader, self.rows) if reader else None

    def describe(self, changes: pl.DataFrame, periods: list[Json], words: list[str] | None) -> Json:
        chosen = moods(self.reviews, self.rows)
        found = [self._change(rows) for rows in changes.partition_by("change")[:_MOST_CHANGES]]
        complaints, praise = (self._opinions(kind, chosen[kind]) for kind in ("complaint", "praise"))
        if words is None:
            entries = [word for change in found for word in change["words"]] + complaints + praise
            words = list(dict.fromkeys(entry["word"] for entry in entries))
        return {
            "changes": found,
            "complaints": complaints,
            "praise": praise,
            "unhappy": self._quotes(np.flatnonzero(chosen["complaint"])[::-1][:_EXAMPLES]),
            "happy": self._quotes(np.flatnonzero(chosen["praise"])[::-1][:_EXAMPLES]),
            "words": self._words(words, periods) if periods else [],
        }

    def _change(self, table: pl.DataFrame) -> Json:
        """The words that say most, and reviews from close to either side of the date."""
        numbers = self.batch.mentions.vocabulary.numbers
        filler = pl.Series(
            [any(self.batch.grammar[numbers.get(w, 0)] for w in term.split()) for term in table["word"]]
        )
        shown = table if filler.all() else table.filter(~filler)
        # A phrase stands for its two words.
        inside = shown["word"].filter(shown["word"].str.contains(" ")).str.split(" ").explode().to_list()
        shown = shown.filter(~pl.col("word").is_in(inside))
        strong = 2.5 * pl.col("strength") >= pl.col("strength").max()
        shown = shown.filter((strong & (pl.int_range(pl.len()) < _WORDS_PER_DIRECTION)).over("direction"))
        lead = leads(table).row(0, named=True)
        dated, days = self.reviews.dated[self.rows], self.reviews.days[self.rows]
        later = days >= np.datetime64(lead["time"], "D").astype(np.int64)
        examples = {}
        for side, direction, allowed in (("before", "down", dated & ~later), ("after", "up", dated & later)):
            terms = shown.filter(direction=direction)["word"].to_list()
            places = self._places(terms[0]) if terms else np.arange(len(days))
            places = places[allowed[places]]
            nearest = (places if side == "after" else places[::-1])[:_EXAMPLES]
            examples[side] = self._quotes(nearest, terms + inside if terms else [])
        columns = ["word", "direction", "share_before", "share_after", "rating_with_word"]
        return {
            "time": lead["time"].isoformat(),
            **{name: lead[name] for name in ("strength", "rating_before", "rating_after")},
            "words": shown.select(columns).to_dicts(),
            **examples,
        }

    def _opinions(self, kind: str, chosen: np.ndarray) -> list[Json]:
        entries = []
        for term in opinions(self.batch, self.item, chosen, kind, self.shop[kind], self.attention):
            places = self._places(term)
            entries.append(
                {
                    "word": term,
                    "reviews": len(places),
                    "rating": _mean(self.reviews.ratings[self.rows[places]]),
                    "quote": self._quotes(places[chosen[places]][-1:], [term])[0],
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
            drawn = self.attention and self.attention.through_time(term, owners, len(starts))
            entries.append(
                {
                    "word": term,
                    "share": _plain(means(owners + 1, mentioned, len(starts) + 1)[1:]),
                    "attention": None if drawn is None else _plain(drawn),
                }
            )
        return entries

    def _places(self, term: str) -> np.ndarray:
        return self.batch.places(self.item, self.batch.mentions.term(term.split()[:2]))

    def _quotes(self, places: np.ndarray, terms: Sequence[str] = ()) -> list[Json]:
        return quotes(self.reviews, self.rows[places].tolist(), terms)


def _plain(values: np.ndarray) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.round(4).tolist()]


def _mean(ratings: np.ndarray) -> float | None:
    return _plain(means(np.zeros(len(ratings), dtype=np.int64), ratings, 1))[0]
