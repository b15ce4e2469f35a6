"""This module shows what a group of opinions says, by its most telling words and a typical quotation."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.ragged import offsets_of, ranges
from reviewrec.data.reviews import Reviews
from reviewrec.features.opinions.ngrams import NEGATION_SCOPE
from reviewrec.features.opinions.table import OpinionStore
from reviewrec.kernels.allocation import empty, full, zeros
from reviewrec.kernels.jit import kernel
from reviewrec.text.clauses import CONTRASTS, JOINERS, joined, substrings

_MOST_OPINIONS, _MOST_WORDS, _MOST_CHARACTERS = 2_000, 5, 240
_LEAST_RELEVANCE, _RARE_WORD_RELEVANCE, _LEAST_SCORE_SHARE = 0.22, 0.25, 0.12
_LEAST_SCORE = 0.45  # so one use counts only for a word that is mostly on the topic
_FITTING_LENGTHS, _LENGTH_FIT = (1, 4, 7, 15, 25, 45), (0.2, 0.65, 1.0, 1.0, 0.6, 0.3)
_OPENER_FIT = np.array([0.0, 0.6, 0.85, 1.0])  # a whole sentence reads best
_NEAR, _FULLY_DIRECT, _INDIRECT, _LONGEST_READ = 3, 2.5, 0.15, 60
_OPENING_WORD = rf"(?i)^(?:{'|'.join(sorted(CONTRASTS | JOINERS))})(?:\b|[，,])[\s,，]*"


class OpinionGroups(NamedTuple):
    """Group ``g`` is ``records[offsets[g]:offsets[g + 1]]``, which are in the known reviews ``rows``."""

    store: OpinionStore
    records: np.ndarray
    rows: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(
        cls, store: OpinionStore, records: np.ndarray, rows: np.ndarray, groups: np.ndarray, count: int
    ) -> OpinionGroups:
        """Sort opinions into ``count`` groups. A very large group keeps only its last ones."""
        # NumPy sorts small types by radix.
        order = np.argsort(groups.astype(np.min_scalar_type(count)), kind="stable")
        bounds = offsets_of(np.bincount(groups, minlength=count))
        places, offsets = ranges(np.maximum(bounds[:-1], bounds[1:] - _MOST_OPINIONS), bounds[1:])
        return cls(store, records.take(order[places]), rows[order[places]], offsets)

    def words(self) -> tuple[pl.Series, np.ndarray]:
        """List each group's words, and say how much of that list each opinion uses, from 0 to 1.

        A word scores the number of reviews that use it here, times the share of all its uses that are on the
        topic. So "pump" beats "terrible". One form stands for each stem, and a fixed phrase is one word.
        """
        store, statistics = self.store, self.store.reader.words
        terms, overlaps = _top_terms(
            self.records, self.rows, self.offsets, store.ids, store.stems, store.is_content,
            statistics.partners, statistics.relevance,
        )  # fmt: skip
        spelled, partners = store.splitter.words, statistics.partners
        distinct, places = np.unique(terms, return_inverse=True)
        names = [
            None if term < 0 else joined(spelled[term // 2], spelled[partners[term // 2]] if term % 2 else "")
            for term in distinct.tolist()
        ]
        padded = pl.Series(names, dtype=pl.String).gather(places.ravel()).reshape((len(terms), _MOST_WORDS))
        return padded.arr.to_list().list.drop_nulls(), overlaps

    def typical(self, fit: np.ndarray, reviews: Reviews) -> np.ndarray:
        """Pick each group's best opinion to quote, or -1 if none has a ``fit`` above 0.

        It is clearly on its topic, clearly for or against, easy to read alone, and agrees with its review's
        stars.
        """
        records, (low, high) = self.records, reviews.scale
        stars = np.nan_to_num((reviews.ratings[self.rows] - low) / (high - low or np.nan), nan=0.5)
        scores = (
            fit
            * (0.2 + records["confidence"])
            * np.abs(records["sentiment"])
            * _OPENER_FIT[records["opener"]]
        )
        scores *= np.interp(records["length"], _FITTING_LENGTHS, _LENGTH_FIT)
        scores *= 0.3 + np.where(records["sentiment"] > 0, stars, 1 - stars)
        reader = self.store.reader
        words = reader.words.relevance, reader.outspoken, reader.ngrams.is_negation
        return _best_of_each(scores, self.offsets, records, self.store.ids, *words)

    def quotes(self, places: np.ndarray, reviews: Reviews) -> pl.Series:
        """Give the texts of the opinions at some places, with null for -1. None holds personal details."""
        chosen = places[places >= 0]
        records = self.records.take(chosen)
        texts = substrings(reviews.documents(self.rows[chosen]), records["start"], records["end"])
        text = pl.first().str.replace(_OPENING_WORD, "").str.replace_all(r"\s+", " ")
        text = text.str.replace(r"(\([^)]*)$", "${1})")  # a span ends at a word
        cut = text.str.head(_MOST_CHARACTERS).str.replace(r"\s\S{0,30}$", "") + "…"
        shown = texts.to_frame().select(
            pl.when(text.str.len_chars() > _MOST_CHARACTERS).then(cut).otherwise(text)
        )
        return (
            shown.to_series()
            .extend_constant(None, 1)
            .gather(np.where(places >= 0, np.cumsum(places >= 0) - 1, -1))
        )


@kernel
def _best_of_each(
    scores: np.ndarray,
    offsets: np.ndarray,
    records: np.ndarray,
    ids: np.ndarray,
    relevance: np.ndarray,
    outspoken: np.ndarray,
    is_negation: np.ndarray,
) -> np.ndarray:
    """Weigh each score by how strong the praise or blame is right at a word of the topic, and pick the best.

    "The pump is useless" shows a complaint. "Useless, whatever the pump does" and a mere story do not.
    """
    best, signed = full(len(offsets) - 1, -1, np.int64), zeros(_LONGEST_READ, np.float64)
    for group in range(len(best)):
        highest = 0.0
        for place in range(offsets[group], offsets[group + 1]):
            if scores[place] * (1 + _INDIRECT) <= highest:
                continue
            record, negated, directness = records[place], 0, 0.0
            words = ids[record.first : record.first + min(record.length, _LONGEST_READ)]
            for at, word in enumerate(words):
                known = word * (word < len(is_negation))
                signed[at] = np.sign(record.sentiment) * outspoken[int(negated > 0), known]
                negated = NEGATION_SCOPE if is_negation[known] else negated - 1
            for at, word in enumerate(words):
                on_topic = 1.0
                if record.topic >= 0:
                    on_topic = min(1.0, relevance[word, record.topic] / 200) if word < len(relevance) else 0.0
                near = signed[at] + signed[max(at - _NEAR, 0) : min(at + _NEAR + 1, len(words))].sum()
                directness = max(directness, on_topic * min(near / _FULLY_DIRECT, 1.0))
            if scores[place] * (_INDIRECT + directness) > highest:
                best[group], highest = place, scores[place] * (_INDIRECT + directness)
    return best


@kernel
def _top_terms(
    records: np.ndarray,
    rows: np.ndarray,
    offsets: np.ndarray,
    ids: np.ndarray,
    stems: np.ndarray,
    is_content: np.ndarray,
    partners: np.ndarray,
    relevance: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Give each group's best terms, padded with -1. A term is twice a word's id, plus 1 with its partner."""
    top, overlaps = full((len(offsets) - 1, _MOST_WORDS), -1, np.int64), zeros(len(records), np.float64)
    scores = zeros(2 * len(stems), np.float64)
    last_rows, met = full(2 * len(stems), -1, np.int64), empty(2 * len(stems), np.int64)
    for group in range(len(top)):
        size = 0
        for place in range(offsets[group], offsets[group + 1]):
            token, end, topic = (
                records[place].first,
                records[place].first + records[place].length,
                records[place].topic,
            )
            while token < end:
                word = ids[token]
                paired = word < len(partners) and token + 1 < end and partners[word] == ids[token + 1]
                term, weight = 2 * word + paired, _RARE_WORD_RELEVANCE * is_content[word]
                if topic >= 0 and word < len(relevance):
                    weight = relevance[word, topic] / 255
                    if paired and partners[word] < len(relevance):
                        weight = max(weight, relevance[partners[word], topic] / 255)
                if weight >= _LEAST_RELEVANCE and last_rows[term] != rows[place]:
                    if not scores[term]:
                        met[size], size = term, size + 1
                    scores[term], last_rows[term] = scores[term] + weight, rows[place]
                token += 1 + paired
        least = _LEAST_SCORE
        for rank in range(_MOST_WORDS):
            best = -1
            for term in met[:size]:
                is_new = True
                for other in top[group, :rank]:
                    is_new &= stems[other // 2] != stems[term // 2]
                    is_new &= not (other % 2 and stems[partners[other // 2]] == stems[term // 2])
                if is_new and scores[term] >= least and (best < 0 or scores[term] > scores[best]):
                    best = term
            if best < 0:
                break
            top[group, rank], least = best, max(least, _LEAST_SCORE_SHARE * scores[best])
        for place in range(offsets[group], offsets[group + 1]):
            for term in top[group]:
                for word in ids[records[place].first : records[place].first + records[place].length]:
                    if term >= 0 and stems[word] == stems[term // 2]:
                        overlaps[place] = min(
                            1.0, overlaps[place] + 0.7 * scores[term] / scores[top[group, 0]]
                        )
                        break
        for term in met[:size]:
            scores[term], last_rows[term] = 0, -1
    return top, overlaps
