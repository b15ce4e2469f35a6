"""This module counts what each family's reviews say on each topic, and picks praise that can stand alone."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reviewrec.data.ragged import slices
from reviewrec.features.opinions.costs import CLEAR, Mentions
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.features.opinions.table import Opinions
from reviewrec.recommend.catalogue import Catalogue
from reviewrec.recommend.family_members import reviews_of
from reviewrec.recommend.interactions import is_disliked
from reviewrec.recommend.quotations import name_their_topics, quotations

_FAMILIES_AT_ONCE = 2**12
_SAMPLE = 2**11
_LEAST_SHARE, _ODDS = 0.7, 3  # of praise among the mentions, and to one complaint
_LEAST_NAMED = 0.25  # of the praise on a topic


class FamilyOpinions(NamedTuple):
    """Each row is a family. A review that its members share counts once.

    Attributes:
        reviews: The number of its reviews, of which so many are ``rated``, with this ``mean``.
        mentions: The reviews that speak of each topic, ``[F, T]``. Some are ``positive`` or ``negative``.
        quotes: Praise on each topic, from a review that liked the item and was not gifted, or ``None``.
        quote_scores: How well each of those reads, from 0 to 1. With none, it is -1 if the praise seldom
            names the topic, and so was probably misread.
    """

    reviews: np.ndarray
    rated: np.ndarray
    mean: np.ndarray
    mentions: np.ndarray
    positive: np.ndarray
    negative: np.ndarray
    quotes: np.ndarray
    quote_scores: np.ndarray

    @property
    def is_praised(self) -> np.ndarray:
        """Flag the topics that most of their mentions praise, and few complain about."""
        return (self.positive >= _LEAST_SHARE * self.mentions) & (self.positive > _ODDS * self.negative)


def family_opinions(
    catalogue: Catalogue, reader: OpinionReader | None, families: np.ndarray
) -> FamilyOpinions:
    """Give a row for each of one or more families. With no reader there are no topics."""
    known, missing = _known(catalogue, reader), not_summarised(catalogue, reader, families)
    distinct, places = np.unique(families, return_inverse=True)
    for some in slices(len(missing), _FAMILIES_AT_ONCE):
        batch = _summarised(catalogue, reader, missing[some])
        known.update((family, (batch, row)) for row, family in enumerate(missing[some].tolist()))
    found = [known[family] for family in distinct.tolist()]
    columns = range(len(FamilyOpinions._fields))
    return FamilyOpinions(*(np.array([batch[at][row] for batch, row in found])[places] for at in columns))


def not_summarised(catalogue: Catalogue, reader: OpinionReader | None, families: np.ndarray) -> np.ndarray:
    """Give those of the families whose reviews ``family_opinions`` has yet to read."""
    known = _known(catalogue, reader)
    return np.array([family for family in np.unique(families).tolist() if family not in known], np.int64)


def _known(catalogue: Catalogue, reader: OpinionReader | None) -> dict[int, tuple[FamilyOpinions, int]]:
    """Give each summarised family's batch, and its row in that."""
    return catalogue.cached((FamilyOpinions, reader), dict)


def usual_praise(catalogue: Catalogue, reader: OpinionReader) -> np.ndarray:
    """Give the share of the shop's reviews that praise each topic, from a sample that seldom changes."""

    def count() -> np.ndarray:
        rows = np.flatnonzero(~catalogue.history.reviews.copies.is_repeat)
        rows = rows[:: 2 ** (len(rows) // _SAMPLE // 2).bit_length()]
        mentions = Opinions.of_rows(reader, catalogue.history, rows).mentions()
        praised = mentions.topic[mentions.sentiment >= CLEAR]
        return (np.bincount(praised, minlength=len(reader.topics)) + 1) / (len(rows) + 1)

    return catalogue.cached((usual_praise, reader), count)


def _summarised(catalogue: Catalogue, reader: OpinionReader | None, families: np.ndarray) -> FamilyOpinions:
    rows, owners = reviews_of(catalogue, families)
    ratings, size = catalogue.history.reviews.ratings[rows], len(families)
    reviews, rated, total = (
        np.bincount(owners, each, size) for each in (None, ~np.isnan(ratings), np.nan_to_num(ratings))
    )
    totals = reviews, rated.astype(np.int64), total / np.where(rated > 0, rated, np.nan)
    if reader is None or not reader.topics:
        nothing = np.zeros((size, 0), np.int64)
        return FamilyOpinions(*totals, nothing, nothing, nothing, nothing.astype(object), nothing)

    opinions, topics = Opinions.of_rows(reader, catalogue.history, rows), len(reader.topics)
    records, texts = opinions.records()
    mentions, places = Mentions.with_places(records, texts, topics)
    cells, praises = owners[mentions.review] * topics + mentions.topic, mentions.sentiment >= CLEAR
    counts = [
        np.bincount(some, minlength=size * topics).reshape(size, topics)
        for some in (cells, cells[praises], cells[mentions.sentiment <= -CLEAR])
    ]
    said = FamilyOpinions(*totals, counts[0], counts[1], counts[2], np.empty(0), np.empty(0))
    quotable = opinions.quotable & ~is_disliked(ratings, catalogue.candidates.scale)
    is_wanted = praises & said.is_praised.ravel()[cells] & quotable[mentions.review]
    quoted_for = np.append(np.where(is_wanted, cells, -1), -1)[places]
    quotes, scores = quotations(
        opinions.store, records, rows[texts], quoted_for, size * topics, catalogue.history.reviews
    )
    unquoted = np.append(np.where(praises & (scores[cells] == 0), cells, -1), -1)[places]
    found = np.flatnonzero(unquoted >= 0)
    named = np.bincount(unquoted[found], name_their_topics(opinions.store, records[found]), size * topics)
    scores[(scores == 0) & (named < _LEAST_NAMED * said.positive.ravel())] = -1
    return said._replace(quotes=quotes.reshape(size, topics), quote_scores=scores.reshape(size, topics))
