"""This module gives each listed item a reason: a topic that it is praised for and the person cares about.

Each topic gets a score from the item's praise, from how far that exceeds the shop's usual, and from the
person's own reviews. A list's reasons are chosen from the top, and a topic counts for less once it is used.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.attribute_roles import columns_for
from reviewrec.data.ragged import slices
from reviewrec.data.reviews import Reviews
from reviewrec.features.opinions.costs import CLEAR
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.features.opinions.table import Opinions
from reviewrec.recommend.catalogue import Catalogue
from reviewrec.recommend.family_members import reviews_of
from reviewrec.recommend.family_opinions import FamilyOpinions, family_opinions, not_summarised, usual_praise
from reviewrec.recommend.interactions import Interactions, UserInteractions
from reviewrec.recommend.liked_items import liked_alike
from reviewrec.recommend.wording import FEWEST_RATINGS, VAGUE_TOPICS, Reason, speaks_well, worded

_PRAISED, _COMPLAINED, _BETTER, _VAGUE, _USED = 2.0, 3.0, 2.0, 0.6, 0.45  # factors on a topic's score
# A quotation's score, and its topic's factor. Praise with nothing to quote may be gifted, or misread.
_QUOTED = (-1, 0, 0.1, 0.5), (0, 0.15, 0.5, 1)
_SURE = 0.7
_LATEST = 20  # of a person's reviews
_FEWEST_OF_BRAND = 10
_FEWEST_COMPLAINTS = 3
_VARIED_PLACES = 100  # further down, the factors would fall to zero
_TYPES = [
    pl.String,
    pl.String,
    pl.Int64,
    pl.Int64,
    pl.String,
    pl.String,
    pl.Float64,
    pl.Float64,
    pl.String,
    pl.String,
]
_SCHEMA = {"reason": pl.String} | {
    f"reason_{name}": kind for name, kind in zip(Reason._fields, _TYPES, strict=True)
}


class Audience(NamedTuple):
    """These are the people whom the lists are for.

    Attributes:
        histories: Their interactions, with the items themselves and not their families.
        reviews: Their latest reviews, as known rows or a visitor's texts.
        authors: Each of those reviews' person.
    """

    histories: UserInteractions
    reviews: np.ndarray | pl.Series
    authors: np.ndarray

    @classmethod
    def of_users(cls, catalogue: Catalogue, interactions: Interactions, codes: np.ndarray) -> Audience:
        """Take the users with these codes."""
        windows = catalogue.history.full_windows("user", codes)
        places, offsets = windows.latest(_LATEST)
        authors = np.repeat(windows.entity, np.diff(offsets))
        return cls(UserInteractions.of(interactions, len(codes)), windows.rows[places], authors)

    @classmethod
    def of_visitor(cls, interactions: Interactions, own: Reviews) -> Audience:
        """Take a visitor, of whose reviews nothing is kept."""
        return cls(UserInteractions.of(interactions, 1), own.documents(), np.zeros(len(own), np.int64))

    def opinions(self, catalogue: Catalogue, reader: OpinionReader, families: np.ndarray) -> Opinions:
        """Read their reviews. Some families' are read ahead with them, as each reading has a fixed cost."""
        if isinstance(self.reviews, pl.Series):
            return Opinions.of_texts(reader, self.reviews)
        ahead, _ = reviews_of(catalogue, not_summarised(catalogue, reader, families))
        store, *columns = Opinions.of_rows(reader, catalogue.history, np.append(self.reviews, ahead))
        return Opinions(store, *(column[: len(self.reviews)] for column in columns))


def reasons_for(
    catalogue: Catalogue, reader: OpinionReader | None, people: Audience, users: np.ndarray, items: np.ndarray
) -> pl.DataFrame:
    """Give a reason, in words and in fields, for each of the listed ``items``, which are sorted by user."""
    if not len(items):
        return pl.DataFrame(schema=_SCHEMA)
    likes, like_ratings = liked_alike(catalogue, people.histories, users, items)
    # An item with no like is compared with itself, and so is no better.
    both = np.append(items, np.where(likes >= 0, likes, items))
    own = people.opinions(catalogue, reader, catalogue.families[both]) if reader and reader.topics else None
    of_both = family_opinions(catalogue, reader, catalogue.families[both])
    said, of_likes = (
        FamilyOpinions(*(each[half] for each in of_both)) for half in slices(len(both), len(items))
    )
    topics, kinds = np.full(len(items), -1), np.full(len(items), "")
    highlights = catalogue.highlights(items)
    if own:
        interest = _interest(own, people.authors, len(people.histories.lengths))[users]
        # The word of one or two says less than the catalogue's highlights, and a few need a quotation.
        is_backed = said.quotes.astype(bool) & ((said.positive > 2) | ~highlights.astype(bool)[:, None])
        is_backed |= said.positive >= FEWEST_RATINGS
        topics, kinds = _topics(catalogue, own.store.reader, said, of_likes, interest, is_backed, users)
    kinds = np.where((kinds == "topic") & (likes >= 0), "like", kinds).astype(object)
    likes[kinds == "mentioned"] = -1

    ids, rows, told = catalogue.items.names[both].to_list(), [], set()
    names = list(map(_name_to_show, catalogue.names[both].to_list(), ids))
    brands = _brands(catalogue)[both].to_list()
    liked = list(map(_with_brand, names[len(items) :], brands[len(items) :]))
    scale = catalogue.candidates.scale
    for at, (user, topic) in enumerate(zip(users.tolist(), topics.tolist(), strict=True)):
        mean = _or_none(said.mean[at])
        if reader and topic >= 0:
            counts = said.positive[at, topic].item(), said.mentions[at, topic].item()
            reason = Reason(kinds[at], reader.topics[topic], *counts, said.quotes[at, topic], mean=mean)
        elif highlights[at]:
            reason = Reason("highlights", reviews=said.rated[at].item(), mean=mean, highlights=highlights[at])
        else:
            reason = _from_ratings(catalogue, items[at], said.rated[at].item(), mean)
        if likes[at] >= 0:
            reason = reason._replace(like=ids[len(items) + at], like_rating=_or_none(like_ratings[at]))
        text = worded(reason, scale, liked[at])
        if (user, text) in told and brands[at] and not reason.brand:  # as with the same highlights
            text += f" From {brands[at]}."
        if (user, text) in told:  # and the same brand
            text = worded(reason, scale, liked[at], names[at] or ids[at])
        if (user, text) in told:  # and the same name
            text = worded(reason, scale, liked[at], ids[at])
        told.add((user, text))
        rows.append((text, *reason))
    return pl.DataFrame(list(map(pl.Series, _SCHEMA, zip(*rows, strict=True), _SCHEMA.values())))


def _topics(
    catalogue: Catalogue,
    reader: OpinionReader,
    said: FamilyOpinions,
    of_likes: FamilyOpinions,
    interest: np.ndarray,
    is_backed: np.ndarray,
    users: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Choose each reason's topic, or -1, and name the kind of reason that it makes."""
    is_vague = np.array([name in VAGUE_TOPICS for name in reader.topics])
    interest, better = np.where(is_vague, _VAGUE, interest), _does_better(said, of_likes) & ~is_vague
    scores = _strengths(said, usual_praise(catalogue, reader)) * interest * np.where(better, _BETTER, 1)
    topics = _varied_choice(scores * is_backed, users)
    cells = np.arange(len(users)), topics
    return topics, np.select(
        [topics < 0, better[cells], interest[cells] > 1], ["", "better", "mentioned"], "topic"
    )


def _from_ratings(catalogue: Catalogue, item: int, rated: int, mean: float | None) -> Reason:
    """With no praise to quote, tell of the item's ratings, or of its brand's if those say more for it."""
    scale = catalogue.candidates.scale
    if not speaks_well(rated, mean, scale):
        brands = catalogue.cached(_brand_ratings, lambda: _brand_ratings(catalogue))
        brand, count, brand_mean = brands.row(item)
        if brand and count >= _FEWEST_OF_BRAND and speaks_well(count, brand_mean, scale):
            return Reason("brand", reviews=count, mean=brand_mean, brand=brand)
    return Reason("rating" if rated else "new", reviews=rated, mean=mean)


def _brands(catalogue: Catalogue) -> pl.Series:
    """Give each item's brand for display, or null."""

    def gather() -> pl.Series:
        attributes = catalogue.history.reviews.attributes
        columns = columns_for(attributes, "brand")
        if not columns or columns[0].lower().endswith("id"):
            return pl.Series(dtype=pl.String).extend_constant(None, len(catalogue.items))
        rows = np.full(len(catalogue.items), len(attributes))
        rows[catalogue.products.rows] = np.arange(len(attributes))
        return attributes[columns[0]].extend_constant(None, 1).gather(rows)

    return catalogue.cached(_brands, gather)


def _brand_ratings(catalogue: Catalogue) -> pl.DataFrame:
    """Give each item's brand, and the count and the mean of that brand's ratings."""
    reviews, brands = catalogue.history.reviews, _brands(catalogue)
    if brands.null_count() == len(brands):
        return pl.DataFrame({"brand": brands, "count": 0, "mean": None})
    numbers = catalogue.numbers[reviews.ids["item"].codes[reviews.targets]]
    counts, totals = (
        np.bincount(numbers, each, len(catalogue.items)) for each in (None, reviews.ratings[reviews.targets])
    )
    table = pl.DataFrame({"brand": brands, "count": counts, "total": totals})
    count, total = (pl.col(name).sum().over("brand") for name in ("count", "total"))
    return table.select("brand", count, mean=total / count)


def _strengths(said: FamilyOpinions, usual: np.ndarray) -> np.ndarray:
    """Score each item's topics as a stranger would, with 0 for one that cannot be its reason."""
    lift = said.positive / (usual * said.reviews[:, None] + 1)
    agreement = (said.positive + 1) / (said.mentions + 2)
    shown = np.interp(said.quote_scores, *_QUOTED)
    return said.is_praised * shown * np.sqrt(said.positive) * np.log1p(lift) * agreement**2


def _interest(opinions: Opinions, authors: np.ndarray, people: int) -> np.ndarray:
    """Give each person's factor on each topic, which is 1 unless they have clearly spoken of it."""
    records, texts = opinions.records()
    clear = (
        (records["topic"] >= 0) & (records["confidence"] >= _SURE) & (np.abs(records["sentiment"]) >= CLEAR)
    )
    interest, records = np.ones((people, len(opinions.store.reader.topics))), records[clear]
    factors = np.where(records["sentiment"] < 0, _COMPLAINED, _PRAISED)
    np.maximum.at(interest, (authors[texts[clear]], records["topic"]), factors)
    return interest


def _does_better(said: FamilyOpinions, other: FamilyOpinions) -> np.ndarray:
    """Flag the topics with more praise than the other has, fewer complaints, and under half their share."""
    share = (said.negative + 1) / (said.reviews[:, None] + 2)
    is_fewer = other.negative >= np.maximum(_FEWEST_COMPLAINTS, said.negative + 1)
    is_more = (said.positive > other.positive) & (other.positive > 0)
    is_more &= said.positive * other.mentions > other.positive * said.mentions
    return is_more & is_fewer & (2 * share * other.reviews[:, None] < other.negative)


def _varied_choice(scores: np.ndarray, users: np.ndarray) -> np.ndarray:
    """Choose each row's topic, or -1, going down all the lists at once."""
    topics, factors = np.full(len(users), -1), np.ones((users[-1] + 1, scores.shape[1]))
    usable = np.flatnonzero(scores.any(axis=1))
    ranks = np.arange(len(usable)) - np.searchsorted(users[usable], users[usable])
    for rank in range(ranks.max(initial=-1) + 1):
        rows = usable[ranks == rank]
        topics[rows] = (scores[rows] * factors[users[rows]]).argmax(axis=1)
        factors[users[rows], topics[rows]] *= _USED ** (rank < _VARIED_PLACES)
    return topics


def _name_to_show(name: str | None, item: str) -> str | None:
    """Give an item's name, or an id that reads as one, as a film's title does and a stock code does not."""
    return name or (item if " " in item or (item.istitle() and item.isalpha()) else None)


def _with_brand(name: str | None, brand: str | None) -> str | None:
    """Add the brand to a name that lacks it, as "Face Cream" alone could be anyone's."""
    return f"{name} by {brand}" if name and brand and brand.lower() not in name.lower() else name


def _or_none(value: np.floating) -> float | None:
    return None if np.isnan(value) else float(value)
