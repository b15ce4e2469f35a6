"""This module trains the ranker, by learning to rank on earlier time slices of the interactions."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import polars as pl

from reviewrec.data.arrays import Arrays
from reviewrec.data.clock import Clock
from reviewrec.data.codes import Ids, pair_keys
from reviewrec.data.families import families_of
from reviewrec.data.history import default_rule, without_repeats
from reviewrec.data.reviews import Reviews, Scale
from reviewrec.features.item_documents import ItemDocuments
from reviewrec.features.item_lsa import ItemLSA
from reviewrec.recommend.candidate_features import CandidateFeatures
from reviewrec.recommend.candidates import Candidates
from reviewrec.recommend.demand import Demand, item_totals, present_day
from reviewrec.recommend.features import FEATURES, UserStatistics
from reviewrec.recommend.interactions import (
    Interactions,
    UserInteractions,
    all_events,
    counted_copies,
    is_disliked,
)
from reviewrec.recommend.item_index import ItemIndex
from reviewrec.recommend.scoring_network import NetworkWeights, ScoringNetwork, TrainingLists

MIN_EVENTS = 10
_STEP, _HORIZON = 0.055, 0.11  # shares of the interactions: between two cuts, and learned from after each
_MOST_SLICES, _FEWEST_SLICES, _ENOUGH_EVENTS = 6, 2, 4_000_000
_ENOUGH_USERS, _USERS_AT_ONCE = 12_000, 256
_LIST_LENGTH = 48
_DISLIKED_TARGET = 0.3


@dataclass(frozen=True, eq=False)
class Ranker:
    """The ranker chooses items for any rating model. It holds nothing of any user.

    Attributes:
        items: The index's ids: the reviewed items under their codes, then those that were only ordered.
        reviewed: How many were reviewed.
        today: The day that the fitted reviews and orders had reached.
        own_lsa: The LSA of the items' text, unless the ranker shares the rating model's.
        debuts: How the items that were new lately have done, as ``Demand.debuts`` says.
    """

    name: ClassVar[str] = "ranker"

    items: Ids
    reviewed: int
    today: float
    own_lsa: ItemLSA | None
    index: ItemIndex
    network: ScoringNetwork
    debuts: np.ndarray

    @classmethod
    def learn(cls, reviews: Reviews, seed: int, shared_lsa: ItemLSA | None = None) -> Ranker:
        """Go back to a few earlier days, index the items as they stood, and learn what was chosen next."""
        rng, reviews = np.random.default_rng(seed), without_repeats(reviews)
        users, items, events = all_events(reviews)
        clock, (written, ordered) = reviews.clock, np.split(events.days, [len(reviews)])
        today = last_active_day(present_day(events.days, MIN_EVENTS), clock, present_day(ordered, MIN_EVENTS))
        events = events._replace(days=np.r_[clock_days(written, clock, today), np.minimum(ordered, today)])
        sample = ItemDocuments.sample(reviews, shared_lsa.vocabulary if shared_lsa else None)
        lsa = shared_lsa or ItemLSA.learn(reviews, sample, rng)

        # A family is learned as one item, under its lowest number.
        families = families_of(reviews, items)
        events = events._replace(items=families[events.items])
        sample = replace(sample, items=families[sample.items])
        sample = sample.take(np.argsort(sample.items, kind="stable"))
        counted = np.append(~reviews.copies.is_copy, np.ones(len(ordered), dtype=bool))
        counted[counted_copies(reviews, families)] = True

        all_content = lsa.item_vectors(sample, len(items))

        def content_at(known: np.ndarray) -> np.ndarray:
            """Embed again only the items that have a later review in the sample."""
            is_known, content = known[sample.rows], all_content.copy()
            changed = np.unique(sample.items[~is_known])
            earlier = sample.take(is_known & np.isin(sample.items, changed))
            renumbered = replace(earlier, items=changed.searchsorted(earlier.items))
            content[changed] = lsa.item_vectors(renumbered, len(changed))
            return content

        def candidates_at(known: np.ndarray) -> tuple[CandidateFeatures, UserInteractions]:
            past = events.take(known)
            histories = UserInteractions.of(past, len(users))
            index = ItemIndex.learn(histories, content_at(known), rng)
            span = reviews.scale.high - reviews.scale.low
            totals = item_totals(events.take(known & counted), len(items))
            demand = Demand.of(totals, present_day(past.days, MIN_EVENTS), span)
            return CandidateFeatures(index, index.vectors[:0], demand, reviews.scale), histories

        parts = [
            TrainingLists(
                np.zeros((0, _LIST_LENGTH, len(FEATURES)), np.float32),
                np.zeros((0, _LIST_LENGTH), np.float32),
                np.zeros((0, _LIST_LENGTH), bool),
            )
        ]
        slices = list(_slices(events, default_rule(reviews) == "past", rng))
        for known, following in slices:
            future = UserInteractions.of(events.take(following), len(users))
            parts += _lists(*candidates_at(known), future, _ENOUGH_USERS // len(slices), rng)
        lists = TrainingLists(*map(np.concatenate, zip(*parts, strict=True)))
        network = ScoringNetwork.learn(lists, rng)
        present, _ = candidates_at(np.ones(len(events.days), dtype=bool))
        own_lsa = None if shared_lsa else lsa
        # Every member gets its family's rows, as a later catalogue may group the items otherwise.
        index, debuts = present.index.take(families), present.demand.debuts()
        return cls(Ids(items.names), len(reviews.ids["item"]), today, own_lsa, index, network, debuts)

    def to_arrays(self) -> Arrays:
        """Give the arrays to save."""
        lsa = self.own_lsa.to_arrays() if self.own_lsa else {}
        return lsa | self.index.to_arrays() | self.network.layers._asdict() | {
            "seen": self.network.input_range,
            "items": np.frombuffer(json.dumps(self.items.names.to_list()).encode(), np.uint8),
            "reviewed": np.array([self.reviewed]),
            "debuts": self.debuts,
            "today": np.array([self.today]),
        }  # fmt: skip

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Ranker:
        """Take back what ``to_arrays`` gave."""
        return cls(
            Ids(pl.Series("item", json.loads(arrays["items"].tobytes()), pl.String)),
            arrays["reviewed"].item(),
            arrays["today"].item(),
            ItemLSA.from_arrays(arrays) if "vocabulary" in arrays else None,
            ItemIndex.from_arrays(arrays),
            ScoringNetwork(
                NetworkWeights(*(arrays[name] for name in NetworkWeights._fields)), arrays["seen"]
            ),
            arrays.get("debuts", np.full(len(arrays["vectors"]), np.nan, np.float32)),  # format 1 has none
        )


def last_active_day(day: float, clock: Clock, day_of_orders: float) -> float:
    """Give that day, or an earlier one after which orders had stopped and reviews only trickled in."""
    return min(day, max(float(clock.present), day_of_orders))


def clock_days(days: np.ndarray, clock: Clock, fitted_day: float) -> np.ndarray:
    """Give some reviews' days as the ranker counts them: after ``fitted_day``, by the reviews' clock.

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
    """Flag the interactions before each cut, and those that follow it. An undated one is neither.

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
    candidates: CandidateFeatures,
    histories: UserInteractions,
    future: UserInteractions,
    most: int,
    rng: np.random.Generator,
) -> Iterator[TrainingLists]:
    """For some users who went on to choose a candidate, list those among sampled negatives."""
    users = rng.permutation(np.flatnonzero(future.lengths))[:most]
    for batch in np.array_split(users, 1 + len(users) // _USERS_AT_ONCE):
        (items, cooccurrence), user, profiles = candidates.generate(histories.take(batch), candidates.pool)
        targets = _targets(items, future.take(batch).events, candidates.scale)
        useful = np.flatnonzero(targets.any(axis=1))
        ranks = rng.random(items.shape) - (targets > 0) + (items < 0)
        kept = useful[:, None], np.argsort(ranks[useful], axis=1)[:, :_LIST_LENGTH]
        found = Candidates(items[kept], cooccurrence[kept])
        user = UserStatistics(*(each[useful] for each in user))
        yield TrainingLists(
            candidates.features(found, user, profiles[useful]), targets[kept], found.items >= 0
        )


def _targets(items: np.ndarray, future: Interactions, scale: Scale) -> np.ndarray:
    targets = np.zeros(items.shape, np.float32)
    picks, places = np.nonzero(items[future.users] == future.items[:, None])
    disliked = is_disliked(future.ratings[picks], scale)
    targets[future.users[picks], places] = np.where(disliked, _DISLIKED_TARGET, 1)
    return targets
