"""Each user's list: score the candidates, rate the best of them, and demote those likely to disappoint."""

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
    """The arguments of ``Model.recommend``."""

    k: int
    allow: Any
    exclude: Any
    orders: Any


class RankedItems(NamedTuple):
    """A row per recommendation. ``user`` is a place among the users asked about."""

    user: np.ndarray
    rank: np.ndarray
    item: np.ndarray
    score: np.ndarray
    prediction: np.ndarray
    fallback: np.ndarray


def for_users(catalogue: Catalogue, rate: Rate, users: Any, wishes: RecommendOptions) -> pl.DataFrame:
    check_length(wishes.k)
    reviews = catalogue.history.reviews
    shelf, purchases = _shelf(catalogue, wishes), _purchases(catalogue, wishes.orders)
    if purchases and not len(purchases.trails.events.items):
        _known(catalogue, purchases.orders["item"], "ordered")
    if users is None:
        names = given = everyone(catalogue, wishes.orders)
    else:
        names, given = read_users([users] if isinstance(users, str) else users).get_columns()
    codes = reviews.ids["user"].lookup(names)

    parts, step = [], max(1, _USERS_RATED_AT_ONCE * _SHORTLIST // max(wishes.k, _SHORTLIST))
    for some in slices(max(len(names), 1), step):
        picks = catalogue.picks(names[some], codes[some])
        if purchases:
            picks = Interactions.joined(picks, purchases.by(names[some]))
        ranked = _rank(catalogue, rate, picks, codes[some], shelf, wishes.k)
        parts.append(_table(catalogue, ranked, {"user": given[some][ranked.user]}))
    return parts[0] if len(parts) == 1 else pl.concat(parts)


def everyone(catalogue: Catalogue, orders: Any) -> pl.Series:
    """All who are known from a review or an order, and the buyers in some more orders."""
    known = [catalogue.history.reviews.ids["user"], catalogue.purchases.buyers]
    if purchases := _purchases(catalogue, orders):
        known.append(purchases.buyers)
    return pl.concat([ids.names for ids in known]).drop_nulls().unique(maintain_order=True)


def for_visitor(catalogue: Catalogue, rate: Rate, own: Reviews, wishes: RecommendOptions) -> pl.DataFrame:
    """``rate`` knows the visitor's ``own`` reviews, and the catalogue does not."""
    check_length(wishes.k)
    numbers = catalogue.items.lookup(own.frame["item"])
    picks = Interactions.of_reviews(own)._replace(items=numbers).take(numbers != UNKNOWN)
    if wishes.orders is not None:
        bought = _known(catalogue, read_items(wishes.orders, catalogue.history.reviews), "ordered")
        picks = Interactions.joined(
            picks, Interactions(0 * bought, bought, *np.full((2, len(bought)), np.nan))
        )
    code = len(catalogue.history.reviews.ids["user"]) if len(own) else UNKNOWN
    ranked = _rank(catalogue, rate, picks, np.array([code]), _shelf(catalogue, wishes), wishes.k)
    return _table(catalogue, ranked, {})


def _rank(
    catalogue: Catalogue, rate: Rate, picks: Interactions, codes: np.ndarray, shelf: CandidatePool, k: int
) -> RankedItems:
    trails = UserInteractions.of(picks, len(codes))
    items, chances = _shortlists(catalogue, trails, shelf, max(_SHORTLIST, k + k // 2))
    users, places = np.nonzero(items >= 0)
    pairs: dict[Side, np.ndarray] = {"user": codes[users], "item": catalogue.codes[items[users, places]]}
    predictions = np.zeros(items.shape)
    predictions[users, places] = rate(Pairs(pairs, np.full(len(users), LATEST)))
    liked = 1 / (1 + np.exp((LIKED - liking(predictions, catalogue.scene.scale)) / _LIKING_SPREAD))
    scores = np.where(items >= 0, chances * liked, -1)
    order = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    users, ranks = np.nonzero(np.take_along_axis(items, order, axis=1) >= 0)
    best = users, order[users, ranks]
    return RankedItems(
        users, ranks + 1, items[best], scores[best], predictions[best], trails.lengths[users] == 0
    )


def _shortlists(
    catalogue: Catalogue, trails: UserInteractions, shelf: CandidatePool, length: int
) -> list[np.ndarray]:
    """Each user's likeliest picks ``[U, length]``, with -1 in empty places, and the chance of each."""
    parts, count = [], len(trails.lengths)
    step = max(1, _PLACES_AT_ONCE // max(length, 256))
    for part in slices(max(count, 1), step):
        some = trails if count <= step else trails.take(np.arange(part.start, part.stop))
        items, features = catalogue.scene.describe(some, shelf, length)
        scores = np.where(items >= 0, catalogue.network.score(features), -np.inf)
        best = np.arange(len(items))[:, None], np.argsort(-scores, axis=1)[:, :length]
        parts.append((items[best], softmax(scores)[best]))
    return [np.concatenate(part) for part in zip(*parts, strict=True)]


def _table(catalogue: Catalogue, ranked: RankedItems, first: dict[str, pl.Series]) -> pl.DataFrame:
    columns = dict(zip(RankedItems._fields[1:], ranked[1:], strict=True))
    return catalogue.named(first | columns | {"item": catalogue.items.names[ranked.item]}, ranked.item)


def _shelf(catalogue: Catalogue, wishes: RecommendOptions) -> CandidatePool:
    scene = catalogue.scene
    if wishes.allow is None and wishes.exclude is None:
        return scene.shelf
    allowed = np.full(len(catalogue.items), wishes.allow is None)
    if wishes.allow is not None:
        names = read_items(wishes.allow, catalogue.history.reviews)
        if len(names) and (catalogue.items.lookup(names) == UNKNOWN).all():
            raise DataError(
                f"No allowed item, such as {quote(names[0])}, has a review or an order. "
                f"Give ids as the reviews have them, such as {quote(catalogue.items.names[0])}."
            )
        allowed[_known(catalogue, names, "allowed")] = True
    if wishes.exclude is not None:
        allowed[_known(catalogue, read_items(wishes.exclude, catalogue.history.reviews), "excluded")] = False
    return scene.shelf_of(scene.demand.order[allowed[scene.demand.order]])


def _known(catalogue: Catalogue, names: pl.Series, role: str) -> np.ndarray:
    """The numbers of the known items. The others get a note and no error, as they may just be new."""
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
