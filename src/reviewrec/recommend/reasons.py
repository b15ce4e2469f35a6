"""This module gives each listed item a reason: a topic that it is praised for and the person cares about.

Each topic gets a score from the item's praise, from how far that exceeds the shop's usual, and from the
person's own reviews. A list's reasons are chosen from the top, and a topic counts for less once it is used.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.attribute_roles import columns_for
from reviewrec.data.catalogue import elements
from reviewrec.data.ragged import owners_of, places_in_groups, slices
from reviewrec.data.reviews import Reviews
from reviewrec.features.opinions.costs import CLEAR
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.features.opinions.table import Opinions
from reviewrec.recommend.catalogue import Catalogue
from reviewrec.recommend.family_members import reviews_of
from reviewrec.recommend.family_opinions import FamilyOpinions, family_opinions, not_summarised, usual_praise
from reviewrec.recommend.highlights import each_point
from reviewrec.recommend.interactions import Interactions, UserInteractions
from reviewrec.recommend.liked_items import liked_alike
from reviewrec.recommend.wording import (
    FEWEST_COUNTED,
    FEWEST_RATINGS,
    NAMELESS,
    VAGUE_TOPICS,
    Reason,
    speaks_well,
    worded,
)

_KINDS = "topic", "like", "mentioned", "better"
_TOPIC, _LIKE, _MENTIONED, _BETTER = range(len(_KINDS))
_PRAISED, _COMPLAINED, _BETTER_FACTOR, _VAGUE, _USED = 2.0, 3.0, 2.0, 0.6, 0.45  # factors on a topic's score
# These scores of a quotation give its topic these factors. Praise with no quotation may be gifted or misread.
_QUOTED = (-1, 0, 0.1, 0.5), (0, 0.15, 0.5, 1)
_SURE = 0.7  # the least confidence in the topic of a clause that shows an interest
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
        return cls(UserInteractions.of(interactions, len(codes)), windows.rows[places], owners_of(offsets))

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
    topics, kinds = np.full(len(items), -1), np.full(len(items), _TOPIC)
    highlights = catalogue.highlights(items)
    if own:
        interest = _interest(own, people.authors, len(people.histories.lengths))[users]
        interest[catalogue.is_private(items)] = 1
        topics, kinds = _topics(catalogue, own.store.reader, said, of_likes, interest, highlights, users)
    kinds[(kinds == _TOPIC) & (likes >= 0)] = _LIKE
    likes[kinds == _MENTIONED] = -1

    def wordings(at: int) -> Iterator[tuple[Any, ...]]:
        topic, mean = topics[at], _or_none(said.mean[at])
        reason = Reason("highlights", reviews=said.rated[at].item(), mean=mean, highlights=highlights[at])
        if reader and topic >= 0:
            counts = said.positive[at, topic].item(), said.mentions[at, topic].item()
            reason = Reason(
                _KINDS[kinds[at]], reader.topics[topic], *counts, said.quotes[at, topic], mean=mean
            )
        return _wordings(catalogue, reason, int(items[at]), int(likes[at]), _or_none(like_ratings[at]))

    # Many lists share a case, which is worded once, and again only where a list has those words already.
    ratings = np.where(likes >= 0, np.nan_to_num(like_ratings, nan=np.inf), 0)
    cases = zip(*(each.tolist() for each in (items, topics, kinds, likes, ratings)), strict=True)
    rows, places = list[tuple[Any, ...]](), []
    first_places, told = dict[tuple[float, ...], int](), dict[str, int]()  # by case, and a text's last user
    for at, (user, case) in enumerate(zip(users.tolist(), cases, strict=True)):
        if (place := first_places.setdefault(case, len(rows))) == len(rows):
            rows.append(next(wordings(at)))
        if told.get(rows[place][0]) == user:
            rows.append(next(row for row in wordings(at) if told.get(row[0]) != user))
            place = len(rows) - 1
        told[rows[place][0]] = user
        places.append(place)
    table = pl.DataFrame(list(map(pl.Series, _SCHEMA, zip(*rows, strict=True), _SCHEMA.values())))
    return table if places == list(range(len(rows))) else table[places]


def _wordings(
    catalogue: Catalogue, reason: Reason, item: int, like: int, like_rating: float | None
) -> Iterator[tuple[Any, ...]]:
    """Give an item's reason as rows of its words and fields: the best first, and last one that is unique.

    The product's name is the last resort, as the shop has just shown it.
    """
    brands, scale = _brands(catalogue), catalogue.candidates.scale
    reasons = [reason] if reason.topic or reason.highlights else _from_ratings(catalogue, item, reason)
    liked = None
    if like >= 0:
        reasons = [
            each._replace(like=catalogue.items.names[like], like_rating=like_rating) for each in reasons
        ]
        liked = _with_brand(_name_to_show(catalogue, like), brands[like])
    yield worded(reasons[0], scale, liked), *reasons[0]
    if reason.highlights:
        reasons += [reasons[0]._replace(highlights=each) for each in each_point(reason.highlights)[::-1]]
    reasons += [each._replace(brand=brands[item]) for each in reasons]
    for subject in (None, NAMELESS, _name_to_show(catalogue, item), catalogue.items.names[item]):
        yield from ((worded(each, scale, liked, subject), *each) for each in reasons)
    for number in count(2):  # an id may be another item's name
        yield f"{worded(reasons[0], scale, liked)} ({number})", *reasons[0]


def _topics(
    catalogue: Catalogue,
    reader: OpinionReader,
    said: FamilyOpinions,
    of_likes: FamilyOpinions,
    interest: np.ndarray,
    highlights: np.ndarray,
    users: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Choose each reason's topic, or -1, and give the code of the kind of reason that it makes."""
    is_vague = np.array([name in VAGUE_TOPICS for name in reader.topics])
    is_strong = (said.positive >= FEWEST_RATINGS) & ~is_vague
    # Other praise needs a quotation, and the word of one or two says less than the catalogue's highlights.
    is_quoted = (said.quote_scores > 0) & (
        (said.positive >= FEWEST_COUNTED) | ~highlights.astype(bool)[:, None]
    )
    interest, better = np.where(is_vague, _VAGUE, interest), _does_better(said, of_likes) & is_strong
    scores = (
        _strengths(said, usual_praise(catalogue, reader)) * interest * np.where(better, _BETTER_FACTOR, 1)
    )
    topics = _varied_choice(scores * (is_strong | is_quoted), users)
    cells = np.arange(len(users)), topics
    is_mentioned = (interest[cells] > 1) & is_strong[cells]
    return topics, np.select([topics < 0, better[cells], is_mentioned], [_TOPIC, _BETTER, _MENTIONED], _TOPIC)


def _from_ratings(catalogue: Catalogue, item: int, said: Reason) -> list[Reason]:
    """With no praise to quote, tell of the item's ratings, but first of its brand's if those say more."""
    scale, own = catalogue.candidates.scale, said._replace(kind="rating" if said.reviews else "new")
    if not speaks_well(own.reviews, own.mean, scale):
        brand, ratings, mean = catalogue.cached(_brand_ratings, lambda: _brand_ratings(catalogue)).row(item)
        if brand and ratings >= _FEWEST_OF_BRAND and speaks_well(ratings, mean, scale):
            return [Reason("brand", reviews=ratings, mean=mean, brand=brand), own]
    return [own]


def _brands(catalogue: Catalogue) -> pl.Series:
    """Give each item's brand for display, or null."""

    def gather() -> pl.Series:
        attributes = catalogue.history.reviews.attributes
        columns = columns_for(attributes, "brand")
        if not columns or columns[0].lower().endswith("id"):
            return pl.Series(dtype=pl.String).extend_constant(None, len(catalogue.items))
        rows = np.full(len(catalogue.items), len(attributes))
        rows[catalogue.products.rows] = np.arange(len(attributes))
        return elements(attributes[columns[0]]).list.join(", ").extend_constant(None, 1).gather(rows)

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
    ratings, total = (pl.col(name).sum().over("brand") for name in ("count", "total"))
    return table.select("brand", ratings, mean=total / ratings)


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
    ranks = places_in_groups(users[usable])
    for rank in range(ranks.max(initial=-1) + 1):
        rows = usable[ranks == rank]
        topics[rows] = (scores[rows] * factors[users[rows]]).argmax(axis=1)
        factors[users[rows], topics[rows]] *= _USED ** (rank < _VARIED_PLACES)
    return topics


def _name_to_show(catalogue: Catalogue, number: int) -> str | None:
    """Give an item's name, or an id that reads as one, as a film's title does and a stock code does not."""
    name, item = catalogue.names[number], catalogue.items.names[number]
    return name or (item if " " in item or (item.istitle() and item.isalpha()) else None)


def _with_brand(name: str | None, brand: str | None) -> str | None:
    """Add the brand to a name that lacks it, as "Face Cream" alone could be anyone's."""
    return f"{name} by {brand}" if name and brand and brand.lower() not in name.lower() else name


def _or_none(value: np.floating) -> float | None:
    return None if np.isnan(value) else float(value)
