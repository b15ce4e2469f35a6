"""This module makes top-k lists: it scores candidates, then re-ranks the best by predicted rating.

What someone will pick and how they will rate it are different questions: a list sorted by predicted rating
loses to the bestsellers. No step holds a users × items or an items × items matrix.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from reviewrec.checks import check_number
from reviewrec.data.arrays import as_rows
from reviewrec.data.codes import UNKNOWN
from reviewrec.data.history import LATEST, Pairs
from reviewrec.data.ragged import slices
from reviewrec.data.reviews import Reviews, Side
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.io.reading import read_items, read_orders, read_users
from reviewrec.recommend.candidates import CandidatePool
from reviewrec.recommend.catalogue import Catalogue
from reviewrec.recommend.eligibility import Eligible, Filters, check_length, eligible, known_numbers
from reviewrec.recommend.interactions import LIKED, Interactions, UserInteractions, liking
from reviewrec.recommend.item_index import CONTENT
from reviewrec.recommend.purchases import Purchases
from reviewrec.recommend.reasons import Audience, reasons_for
from reviewrec.recommend.scoring_network import softmax
from reviewrec.recommend.variety import DEFAULT_VARIETY, diversified, popularity_discount

Rate = Callable[[Pairs, pl.Series], np.ndarray]
"""It predicts the ratings of some pairs, given their items' ids too, as a new product has no code."""

_SHORTLIST = 20
_PLACES_AT_ONCE = 2**13
_USERS_RATED_AT_ONCE = 2**11
_LIKING_SPREAD = 1 / 8


class RecommendOptions(NamedTuple):
    """These are the arguments of ``Model.recommend``. Reasons take their topics from the ``reader``."""

    k: int = 10
    filters: Filters = Filters()
    orders: Any = None
    variety: float | None = None
    reasons: bool = False
    reader: OpinionReader | None = None

    def checked(self) -> RecommendOptions:
        """Refuse bad numbers, and fill in the default variety."""
        check_length(self.k)
        variety = DEFAULT_VARIETY if self.variety is None else self.variety
        check_number("variety", variety, 0, 1, whole=False)
        return self._replace(variety=variety)


class RankedItems(NamedTuple):
    """Each row is one recommendation. ``user`` is a place among the users asked about."""

    user: np.ndarray
    rank: np.ndarray
    item: np.ndarray
    score: np.ndarray
    prediction: np.ndarray
    fallback: np.ndarray


def for_users(catalogue: Catalogue, rate: Rate, users: Any, options: RecommendOptions) -> pl.DataFrame:
    """Make a list for each of some users, or for everyone."""
    options, reviews = options.checked(), catalogue.history.reviews
    offered, purchases = eligible(catalogue, options.filters), _purchases(catalogue, options.orders)
    if purchases and not len(purchases.histories.events.items):
        known_numbers(catalogue, purchases.orders["item"], "ordered")
    if users is None:
        names = given = everyone(catalogue, options.orders)
    else:
        names, given = read_users([users] if isinstance(users, str) else users).get_columns()
    codes = reviews.ids["user"].lookup(names)

    parts, step = [], max(1, _USERS_RATED_AT_ONCE * _SHORTLIST // max(options.k, _SHORTLIST))
    for some in slices(max(len(names), 1), step):
        interactions = catalogue.interactions(names[some], codes[some])
        if purchases:
            interactions = Interactions.joined(interactions, purchases.by(names[some]))
        ranked = rank(catalogue, rate, interactions, codes[some], offered, options)
        parts.append(pl.DataFrame({"user": given[some][ranked.user]} | _columns(catalogue, ranked)))
        if options.reasons:
            people = Audience.of_users(catalogue, interactions, codes[some])
            parts[-1] = parts[-1].hstack(
                reasons_for(catalogue, options.reader, people, ranked.user, ranked.item)
            )
    return parts[0] if len(parts) == 1 else pl.concat(parts)


def rows_for_users(catalogue: Catalogue, rate: Rate, users: list[str], k: int) -> list[dict[str, Any]]:
    """Give the rows of ``for_users`` for a few plain ids and the default options, with no table between."""
    options, names = RecommendOptions(k).checked(), pl.Series("user", users, pl.String)
    codes, offered = catalogue.history.reviews.ids["user"].lookup(names), eligible(catalogue, options.filters)
    ranked = rank(catalogue, rate, catalogue.interactions(names, codes), codes, offered, options)
    return as_rows({"user": np.array(users, object)[ranked.user]} | _columns(catalogue, ranked))


def everyone(catalogue: Catalogue, orders: Any) -> pl.Series:
    """Name all who are known from a review or an order, and the buyers in some more orders."""
    known = [catalogue.history.reviews.ids["user"], catalogue.purchases.buyers]
    if purchases := _purchases(catalogue, orders):
        known.append(purchases.buyers)
    return pl.concat([ids.names for ids in known]).drop_nulls().unique(maintain_order=True)


def for_visitor(catalogue: Catalogue, rate: Rate, own: Reviews, options: RecommendOptions) -> pl.DataFrame:
    """Make a list for a visitor. ``rate`` knows their ``own`` reviews, and the catalogue does not."""
    options, numbers = options.checked(), catalogue.items.lookup(own.frame["item"])
    interactions = Interactions.of_reviews(own)._replace(items=numbers).take(numbers != UNKNOWN)
    if options.orders is not None:
        bought = known_numbers(catalogue, read_items(options.orders, catalogue.history.reviews), "ordered")
        interactions = Interactions.joined(
            interactions, Interactions(0 * bought, bought, *np.full((2, len(bought)), np.nan))
        )
    codes = np.array([len(catalogue.history.reviews.ids["user"]) if len(own) else UNKNOWN])
    ranked = rank(catalogue, rate, interactions, codes, eligible(catalogue, options.filters), options)
    table = pl.DataFrame(_columns(catalogue, ranked))
    if not options.reasons:
        return table
    people = Audience.of_visitor(interactions, own)
    return table.hstack(reasons_for(catalogue, options.reader, people, ranked.user, ranked.item))


def rank(
    catalogue: Catalogue,
    rate: Rate,
    interactions: Interactions,
    codes: np.ndarray,
    offered: Eligible,
    options: RecommendOptions,
) -> RankedItems:
    """Make the lists of the users with these codes, whose interactions number them by their places."""
    k, variety = options.k, options.variety or 0.0
    histories = catalogue.by_family(interactions, len(codes))
    families, chances = _shortlists(catalogue, histories, offered.pool, max(_SHORTLIST, k + k // 2), variety)
    items, (users, places) = offered.shown[families], np.nonzero(families >= 0)
    pairs: dict[Side, np.ndarray] = {"user": codes[users], "item": catalogue.codes[items[users, places]]}
    predictions = np.zeros(items.shape)
    predictions[users, places] = rate(
        Pairs(pairs, np.full(len(users), LATEST)), catalogue.items.names[items[users, places]]
    )
    liked = 1 / (1 + np.exp((LIKED - liking(predictions, catalogue.candidates.scale)) / _LIKING_SPREAD))
    fit = (families >= 0) & (predictions >= options.filters.floors(catalogue).prediction)
    scores = np.where(fit, chances * liked, -1)
    if variety:
        scores = diversified(scores, catalogue.candidates.vectors(families, CONTENT), variety, k)
    order = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    users, ranks = np.nonzero(np.take_along_axis(fit, order, axis=1))
    best = users, order[users, ranks]
    return RankedItems(
        users, ranks + 1, items[best], scores[best], predictions[best], histories.lengths[users] == 0
    )


def _shortlists(
    catalogue: Catalogue, histories: UserInteractions, pool: CandidatePool, length: int, variety: float
) -> list[np.ndarray]:
    """Give each user's best candidates ``[U, length]``, with -1 in empty places, and their chances."""
    parts, count = [], len(histories.lengths)
    step = max(1, _PLACES_AT_ONCE // max(length, 256))
    for part in slices(max(count, 1), step):
        some = histories if count <= step else histories.take(np.arange(part.start, part.stop))
        items, features = catalogue.candidates.describe(some, pool, length)
        scores = np.where(items >= 0, catalogue.network.score(features), -np.inf)
        # A stranger has no taste for a discount to bring out.
        discounts = popularity_discount(catalogue.candidates.demand.popularity[items], variety)
        discounts *= (some.lengths > 0)[:, None]
        best = np.arange(len(items))[:, None], np.argsort(-scores - discounts, axis=1)[:, :length]
        parts.append((items[best], softmax(scores)[best] * np.exp(discounts[best])))
    return [np.concatenate(part) for part in zip(*parts, strict=True)]


def _columns(catalogue: Catalogue, ranked: RankedItems) -> dict[str, Any]:
    columns = dict(zip(RankedItems._fields[1:], ranked[1:], strict=True))
    return catalogue.with_names(columns | {"item": catalogue.items.names[ranked.item]}, ranked.item)


def _purchases(catalogue: Catalogue, source: Any) -> Purchases | None:
    if source is None:
        return None
    return Purchases(read_orders(source, catalogue.history.reviews), catalogue.items)
