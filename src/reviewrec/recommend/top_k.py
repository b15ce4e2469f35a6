"""This module makes top-k lists: it scores candidates, then re-ranks the best by predicted rating."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.codes import UNKNOWN
from reviewrec.data.history import LATEST, Pairs
from reviewrec.data.ragged import slices
from reviewrec.data.reviews import Reviews, Side
from reviewrec.errors import DataError
from reviewrec.io.reading import read_items, read_orders, read_users
from reviewrec.io.reading.table import quote
from reviewrec.recommend.candidates import CandidatePool
from reviewrec.recommend.catalogue import Catalogue, Purchases, check_length
from reviewrec.recommend.interactions import LIKED, Interactions, UserInteractions, liking
from reviewrec.recommend.scoring_network import softmax
from reviewrec.recommend.unknown_items import warn

Rate = Callable[[Pairs], np.ndarray]

_SHORTLIST = 20
_PLACES_AT_ONCE = 2**13
_USERS_RATED_AT_ONCE = 2**11
_LIKING_SPREAD = 1 / 8
_MOST_NAMED = 5


class RecommendOptions(NamedTuple):
    """These are the arguments of ``Model.recommend``."""

    k: int
    allow: Any
    exclude: Any
    orders: Any


class RankedItems(NamedTuple):
    """Each row is one recommendation. ``user`` is a place among the users asked about."""

    user: np.ndarray
    rank: np.ndarray
    item: np.ndarray
    score: np.ndarray
    prediction: np.ndarray
    fallback: np.ndarray


def for_users(catalogue: Catalogue, rate: Rate, users: Any, options: RecommendOptions) -> pl.DataFrame:
    """Make a list for each of some users, or for everyone. ``rate`` predicts ratings."""
    check_length(options.k)
    reviews = catalogue.history.reviews
    pool, purchases = _pool(catalogue, options), _purchases(catalogue, options.orders)
    if purchases and not len(purchases.histories.events.items):
        _known(catalogue, purchases.orders["item"], "ordered")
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
        ranked = _rank(catalogue, rate, interactions, codes[some], pool, options.k)
        parts.append(_table(catalogue, ranked, {"user": given[some][ranked.user]}))
    return parts[0] if len(parts) == 1 else pl.concat(parts)


def everyone(catalogue: Catalogue, orders: Any) -> pl.Series:
    """Name all who are known from a review or an order, and the buyers in some more orders."""
    known = [catalogue.history.reviews.ids["user"], catalogue.purchases.buyers]
    if purchases := _purchases(catalogue, orders):
        known.append(purchases.buyers)
    return pl.concat([ids.names for ids in known]).drop_nulls().unique(maintain_order=True)


def for_visitor(catalogue: Catalogue, rate: Rate, own: Reviews, options: RecommendOptions) -> pl.DataFrame:
    """Make a list for a visitor. ``rate`` knows their ``own`` reviews, and the catalogue does not."""
    check_length(options.k)
    numbers = catalogue.items.lookup(own.frame["item"])
    interactions = Interactions.of_reviews(own)._replace(items=numbers).take(numbers != UNKNOWN)
    if options.orders is not None:
        bought = _known(catalogue, read_items(options.orders, catalogue.history.reviews), "ordered")
        interactions = Interactions.joined(
            interactions, Interactions(0 * bought, bought, *np.full((2, len(bought)), np.nan))
        )
    code = len(catalogue.history.reviews.ids["user"]) if len(own) else UNKNOWN
    ranked = _rank(catalogue, rate, interactions, np.array([code]), _pool(catalogue, options), options.k)
    return _table(catalogue, ranked, {})


def _rank(
    catalogue: Catalogue,
    rate: Rate,
    interactions: Interactions,
    codes: np.ndarray,
    pool: CandidatePool,
    k: int,
) -> RankedItems:
    histories = UserInteractions.of(interactions, len(codes))
    items, probabilities = _shortlists(catalogue, histories, pool, max(_SHORTLIST, k + k // 2))
    users, places = np.nonzero(items >= 0)
    pairs: dict[Side, np.ndarray] = {"user": codes[users], "item": catalogue.codes[items[users, places]]}
    predictions = np.zeros(items.shape)
    predictions[users, places] = rate(Pairs(pairs, np.full(len(users), LATEST)))
    liked = 1 / (1 + np.exp((LIKED - liking(predictions, catalogue.candidates.scale)) / _LIKING_SPREAD))
    scores = np.where(items >= 0, probabilities * liked, -1)
    order = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    users, ranks = np.nonzero(np.take_along_axis(items, order, axis=1) >= 0)
    best = users, order[users, ranks]
    return RankedItems(
        users, ranks + 1, items[best], scores[best], predictions[best], histories.lengths[users] == 0
    )


def _shortlists(
    catalogue: Catalogue, histories: UserInteractions, pool: CandidatePool, length: int
) -> list[np.ndarray]:
    """Give each user's best candidates ``[U, length]``, with -1 in empty places, and their probabilities."""
    parts, count = [], len(histories.lengths)
    step = max(1, _PLACES_AT_ONCE // max(length, 256))
    for part in slices(max(count, 1), step):
        some = histories if count <= step else histories.take(np.arange(part.start, part.stop))
        items, features = catalogue.candidates.describe(some, pool, length)
        scores = np.where(items >= 0, catalogue.network.score(features), -np.inf)
        best = np.arange(len(items))[:, None], np.argsort(-scores, axis=1)[:, :length]
        parts.append((items[best], softmax(scores)[best]))
    return [np.concatenate(part) for part in zip(*parts, strict=True)]


def _table(catalogue: Catalogue, ranked: RankedItems, first: dict[str, pl.Series]) -> pl.DataFrame:
    columns = dict(zip(RankedItems._fields[1:], ranked[1:], strict=True))
    return catalogue.named(first | columns | {"item": catalogue.items.names[ranked.item]}, ranked.item)


def _pool(catalogue: Catalogue, options: RecommendOptions) -> CandidatePool:
    candidates = catalogue.candidates
    if options.allow is None and options.exclude is None:
        return candidates.pool
    allowed = np.full(len(catalogue.items), options.allow is None)
    if options.allow is not None:
        names = read_items(options.allow, catalogue.history.reviews)
        if len(names) and (catalogue.items.lookup(names) == UNKNOWN).all():
            raise DataError(
                f"No allowed item, such as {quote(names[0])}, has a review or an order. "
                f"Give ids as the reviews have them, such as {quote(catalogue.items.names[0])}."
            )
        allowed[_known(catalogue, names, "allowed")] = True
    if options.exclude is not None:
        allowed[_known(catalogue, read_items(options.exclude, catalogue.history.reviews), "excluded")] = False
    return candidates.pool_of(candidates.demand.order[allowed[candidates.demand.order]])


def _known(catalogue: Catalogue, names: pl.Series, role: str) -> np.ndarray:
    """Number the known items. The others get a note and no error, as they may just be new."""
    numbers = catalogue.items.lookup(names)
    known = numbers != UNKNOWN
    if not known.all():
        unknown = names.filter(~known).unique(maintain_order=True)
        named = ", ".join(map(quote, unknown.head(_MOST_NAMED))) + ", ..." * (len(unknown) > _MOST_NAMED)
        if known.any():
            warn(f"No review or order is known for {len(unknown):,} of the {role} items: {named}.")
        else:
            warn(
                f"No review or order is known for any of the {role} items, so that list had no effect: "
                f"{named}. Ids must be as the reviews have them, such as {quote(catalogue.items.names[0])}."
            )
    return numbers[known]


def _purchases(catalogue: Catalogue, source: Any) -> Purchases | None:
    if source is None:
        return None
    return Purchases(read_orders(source, catalogue.history.reviews), catalogue.items)
