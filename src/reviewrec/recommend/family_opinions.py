"""This module counts what each family's reviews say on each topic, and picks praise that can stand alone."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reviewrec.data.ragged import ranges, slices
from reviewrec.features.opinions.costs import CLEAR, Mentions
from reviewrec.features.opinions.evidence import OpinionGroups
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.features.opinions.table import Opinions, OpinionStore
from reviewrec.recommend.catalogue import Catalogue
from reviewrec.recommend.interactions import LIKED, liking
from reviewrec.text.clauses import SENTENCE

_FAMILIES_AT_ONCE = 2**12
_SAMPLE = 2**11
_SHORTEST, _LONGEST = 4, 30  # words
# A quotation needs this sentiment and this confidence in its topic, or the lower ones if no other has.
_BARS = (0.5, 0.75), (CLEAR, 0.6)
# With one of these words, a clause is a hope, a claim, or about some other product.
_HEDGES = """if hope hoping hopefully wish would might maybe probably supposed claims claim says advertised
    expected expecting thought want wanted looking trying than other others another instead unless until yet
    usually prone"""
# With one of these anywhere, a review may be gifted in words that no pattern knows, and others can be quoted.
_GIFT_WORDS = "gifted gifting gift complimentary sample samples sampling received recieved sent exchange"


class FamilyOpinions(NamedTuple):
    """Each row is a family. A review that its members share counts once.

    Attributes:
        reviews: The number of its reviews, of which so many are ``rated``, with this ``mean``.
        mentions: The reviews that speak of each topic, ``[F, T]``. Some are ``positive`` or ``negative``.
        quotes: Praise on each topic, from a review that liked the item and was not gifted, or ``None``.
    """

    reviews: np.ndarray
    rated: np.ndarray
    mean: np.ndarray
    mentions: np.ndarray
    positive: np.ndarray
    negative: np.ndarray
    quotes: np.ndarray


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
    rows, owners = catalogue.reviews_of(families)
    ratings, size = catalogue.history.reviews.ratings[rows], len(families)
    reviews, rated, total = (
        np.bincount(owners, each, size) for each in (None, ~np.isnan(ratings), np.nan_to_num(ratings))
    )
    totals = reviews, rated.astype(np.int64), total / np.where(rated > 0, rated, np.nan)
    if reader is None or not reader.topics:
        nothing = np.zeros((size, 0), np.int64)
        return FamilyOpinions(*totals, nothing, nothing, nothing, nothing.astype(object))

    opinions, topics = Opinions.of_rows(reader, catalogue.history, rows), len(reader.topics)
    records, texts = opinions.records()
    mentions, places = Mentions.with_places(records, texts, topics)
    cells, praises = owners[mentions.review] * topics + mentions.topic, mentions.sentiment >= CLEAR
    counts = [
        np.bincount(some, minlength=size * topics).reshape(size, topics)
        for some in (cells, cells[praises], cells[mentions.sentiment <= -CLEAR])
    ]
    quotable = opinions.quotable & ~(liking(ratings, catalogue.candidates.scale) < LIKED)
    hedged, tells_of_gift = _using(opinions.store, records, _HEDGES, _GIFT_WORDS)
    quotable[texts[tells_of_gift]] = False
    fits = (records["length"] >= _SHORTEST) & (records["length"] <= _LONGEST) & ~hedged
    usable = np.append(praises, False)[places] & quotable[texts] & fits
    sure, likely = (
        usable & (records["sentiment"] >= warm) & (records["confidence"] >= least) for warm, least in _BARS
    )
    chosen = np.flatnonzero(sure | (likely & ~np.isin(owners[texts], owners[texts[sure]])))
    groups = OpinionGroups.of(
        opinions.store, records[chosen], rows[texts[chosen]], cells[places[chosen]], size * topics
    )
    # Short quotations that run to the end of their sentence read best.
    ends = np.append((records["opener"][1:] == SENTENCE) | (texts[1:] != texts[:-1]), True)
    is_whole = np.isin(groups.records["first"], records["first"][chosen[ends[chosen]]])
    brevity = np.interp(groups.records["length"], (_SHORTEST, 7, 14, _LONGEST), (0.8, 1, 1, 0.25))
    best = groups.typical((0.3 + groups.words()[1]) * brevity * (0.3 + is_whole), catalogue.history.reviews)
    quotes = (
        groups.quotes(best, catalogue.history.reviews)
        .str.replace(r"\s*\([^)]*$", "")
        .to_numpy()
        .astype(object)
    )
    return FamilyOpinions(*totals, counts[0], counts[1], counts[2], quotes.reshape(size, topics))


def _using(store: OpinionStore, records: np.ndarray, *lists: str) -> np.ndarray:
    """Flag, for each of some lists of words, the opinions that use any of them."""
    places, offsets = ranges(records["first"], records["first"] + records["length"])
    ids, numbers = store.ids[places], store.splitter.numbers
    flags = np.zeros((len(lists), len(records)), dtype=bool)
    for own, words in zip(flags, lists, strict=True):
        listed = np.zeros(len(store.splitter.words), dtype=bool)
        listed[[numbers[word] for word in words.split() if word in numbers]] = True
        own[offsets.searchsorted(np.flatnonzero(listed[ids]), "right") - 1] = True
    return flags
