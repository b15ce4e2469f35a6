"""The weights behind recommendations, and how they are learned from earlier slices of the reviews."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np
import polars as pl

from reviewrec.data.clock import Clock
from reviewrec.data.codes import Ids, pair_keys
from reviewrec.data.history import default_rule, without_repeats
from reviewrec.data.reviews import Reviews, Scale
from reviewrec.recommend.demand import Demand, present_day, tally
from reviewrec.recommend.features import FEATURES, CandidateFeatures
from reviewrec.recommend.interactions import LIKED, Interactions, UserInteractions, all_events, liking
from reviewrec.recommend.item_index import ItemIndex
from reviewrec.recommend.item_text_vectors import Wording
from reviewrec.recommend.scoring_network import NetworkWeights, ScoringNetwork, TrainingLists

QUORUM = 10
_STEP, _HORIZON = 0.055, 0.11
_MOST_SLICES, _FEWEST_SLICES, _ENOUGH_EVENTS = 6, 2, 4_000_000
_ENOUGH_USERS, _USERS_AT_ONCE = 12_000, 256
_LIST_LENGTH = 48
_DISLIKED_PICK = 0.3


@dataclass(frozen=True, eq=False)
class Ranker:
    """A companion to any rating model. It holds nothing of any user.

    Attributes:
        items: The atlas's ids: the reviewed items under their codes, then those that were only ordered.
        reviewed: How many were reviewed.
        today: The day that the fitted reviews and orders had reached.
    """

    name: ClassVar[str] = "ranker"

    items: Ids
    reviewed: int
    today: float
    wording: Wording
    atlas: ItemIndex
    network: ScoringNetwork

    @classmethod
    def learn(cls, reviews: Reviews, seed: int) -> Ranker:
        """Go back to a few earlier days, map the items as they stood, and learn what was picked next."""
        rng, reviews = np.random.default_rng(seed), without_repeats(reviews)
        users, items, events = all_events(reviews)
        clock, (written, ordered) = reviews.clock, np.split(events.days, [len(reviews)])
        today = last_active_day(present_day(events.days, QUORUM), clock, present_day(ordered, QUORUM))
        events = events._replace(days=np.r_[paced(written, clock, today), np.minimum(ordered, today)])
        wording, excerpts = Wording.learn(reviews, rng)

        def scene_of(known: np.ndarray) -> tuple[CandidateFeatures, UserInteractions]:
            past = events.take(known)
            trails = UserInteractions.of(past, len(users))
            atlas = ItemIndex.learn(
                trails, wording.vectors(excerpts.take(known[excerpts.rows]), len(items)), rng
            )
            span = reviews.scale.high - reviews.scale.low
            demand = Demand.of(tally(past, len(items)), present_day(past.days, QUORUM), span)
            return CandidateFeatures(atlas, atlas.vectors[:0], demand, reviews.scale), trails

        parts = [
            TrainingLists(
                np.zeros((0, _LIST_LENGTH, len(FEATURES)), np.float32),
                np.zeros((0, _LIST_LENGTH), np.float32),
                np.zeros((0, _LIST_LENGTH), bool),
            )
        ]
        slices = list(_slices(events, default_rule(reviews) == "past", rng))
        for known, following in slices:
            picked = UserInteractions.of(events.take(following), len(users))
            parts += _lists(*scene_of(known), picked, _ENOUGH_USERS // len(slices), rng)
        lists = TrainingLists(*map(np.concatenate, zip(*parts, strict=True)))
        network = ScoringNetwork.learn(lists, rng)
        scene, _ = scene_of(np.ones(len(events.days), dtype=bool))
        return cls(Ids(items.names), len(reviews.ids["item"]), today, wording, scene.atlas, network)

    def to_arrays(self) -> dict[str, np.ndarray]:
        words = {field.name: getattr(self.wording, field.name) for field in fields(Wording)}
        return words | self.atlas._asdict() | self.network.layers._asdict() | {
            "seen": self.network.seen,
            "items": np.frombuffer(json.dumps(self.items.names.to_list()).encode(), np.uint8),
            "reviewed": np.array([self.reviewed]),
            "today": np.array([self.today]),
        }  # fmt: skip

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Ranker:
        return cls(
            Ids(pl.Series("item", json.loads(arrays["items"].tobytes()), pl.String)),
            arrays["reviewed"].item(),
            arrays["today"].item(),
            Wording(*(arrays[field.name] for field in fields(Wording))),
            ItemIndex(*(arrays[name] for name in ItemIndex._fields)),
            ScoringNetwork(
                NetworkWeights(*(arrays[name] for name in NetworkWeights._fields)), arrays["seen"]
            ),
        )


def last_active_day(day: float, clock: Clock, day_of_orders: float) -> float:
    """That day, or an earlier one after which orders had stopped and reviews only trickled in."""
    return min(day, max(float(clock.present), day_of_orders))


def paced(days: np.ndarray, clock: Clock, fitted_day: float) -> np.ndarray:
    """The days of some reviews as the ranker counts them: after ``fitted_day``, by the reviews' clock.

    Up to that day the calendar holds, as orders may fill a time without reviews.
    """
    days, late = days.copy(), days > fitted_day
    if late.any():
        readings = clock.at(np.append(days[late], fitted_day).astype(np.int64))
        days[late] = fitted_day + np.maximum(readings[:-1] - readings[-1], 0)
    return days


def _slices(
    events: Interactions, by_time: bool, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Flags for the events before a cut, and for those that follow it. An undated one is neither.

    Where the reviews cannot be put in order, the pairs of user and item are shuffled instead.
    """
    places = events.days
    if not by_time:
        pairs, which = np.unique(pair_keys(events.users, events.items), return_inverse=True)
        places = rng.random(len(pairs))[which]
    count = np.clip(_ENOUGH_EVENTS // len(places), _FEWEST_SLICES, _MOST_SLICES)
    shares = 1 - _STEP * np.arange(1, count + 1)
    cuts, ends = np.nanquantile(places, [shares, (shares + _HORIZON).clip(max=1)], method="higher")
    for cut, end in dict(zip(cuts, ends, strict=True)).items():
        if (known := places < cut).any():
            yield known, (places >= cut) & (places <= end)


def _lists(
    scene: CandidateFeatures,
    trails: UserInteractions,
    picked: UserInteractions,
    most: int,
    rng: np.random.Generator,
) -> Iterator[TrainingLists]:
    """For some users who went on to pick a candidate: those picks, among a sample of their other ones."""
    users = rng.permutation(np.flatnonzero(picked.lengths))[:most]
    for batch in np.array_split(users, 1 + len(users) // _USERS_AT_ONCE):
        items, features = scene.describe(trails.take(batch), scene.shelf)
        picks = _picks(items, picked.take(batch).events, scene.scale)
        useful = np.flatnonzero(picks.any(axis=1))[:, None]
        ranks = rng.random(items.shape) - (picks > 0) + (items < 0)
        kept = useful, np.argsort(ranks[useful[:, 0]], axis=1)[:, :_LIST_LENGTH]
        yield TrainingLists(features[kept], picks[kept], items[kept] >= 0)


def _picks(items: np.ndarray, picked: Interactions, scale: Scale) -> np.ndarray:
    keys, wanted = pair_keys(picked.users, picked.items), pair_keys(np.arange(len(items))[:, None], items)
    disliked = keys[liking(picked.ratings, scale) < LIKED]
    return np.where(np.isin(wanted, disliked), _DISLIKED_PICK, np.isin(wanted, keys)).astype(np.float32)
