"""What the network is told of each user and candidate."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reviewrec.data.reviews import Scale
from reviewrec.recommend import demand
from reviewrec.recommend.candidates import SHELF, CandidatePool, gather
from reviewrec.recommend.demand import Demand
from reviewrec.recommend.interactions import LIKED, UserInteractions, liking, weighted_sums
from reviewrec.recommend.item_index import JOINT, SPACES, ItemIndex

_HABITS = ("ever", "age", "rating")
_USER = ("picks", "away", "lag", *(f"usual {name}" for name in _HABITS))
_AFFINITIES = [
    f"{space} {view}" for space in ("joint", "audience", "wording") for view in ("recent", "all", "liked")
]
FEATURES = (*demand.FEATURES, *_USER, *_AFFINITIES, "close", "since")

_AGE = demand.FEATURES.index("age")
_HABIT_COLUMNS = [demand.FEATURES.index(name) for name in _HABITS]
_LONG_AWAY = 1000


@dataclass(frozen=True, eq=False)
class CandidateFeatures:
    """The items as they stand on one day. ``later`` has the vectors of those newer than the atlas."""

    atlas: ItemIndex
    later: np.ndarray
    demand: Demand
    scale: Scale

    def vectors(self, items: np.ndarray, space: slice = slice(None)) -> np.ndarray:
        mapped = len(self.atlas.vectors)
        vectors = self.atlas.vectors[np.minimum(items, mapped - 1), space]
        if len(self.later):
            vectors[items >= mapped] = self.later[items[items >= mapped] - mapped, space]
        return vectors

    def shelf_of(self, order: np.ndarray) -> CandidatePool:
        """The shelf with these items, given hottest first."""
        allowed = np.zeros(len(self.demand.heat), dtype=bool)
        allowed[order] = True
        return CandidatePool(
            allowed, order, self.vectors(order[:SHELF], JOINT), self.demand.heat[order[:SHELF]]
        )

    @cached_property
    def shelf(self) -> CandidatePool:
        return self.shelf_of(self.demand.order)

    def describe(
        self, trails: UserInteractions, shelf: CandidatePool, least: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each user's candidates ``[U, C]``, with -1 in empty places, and their features ``[U, C, F]``."""
        events, lengths = trails.events, trails.lengths
        ages = np.fmax(self.demand.today - events.days, 0)
        weights = self._weights(trails, ages)
        known = self.demand.features[events.items]
        lag = np.log1p((np.expm1(known[:, _AGE]) - ages).clip(min=0))
        traits = np.column_stack([lag, known[:, _HABIT_COLUMNS]]).astype(np.float32) - np.array(
            [5, 0, 6, 0], np.float32
        )
        table = np.hstack([self.vectors(events.items), traits])
        means = weighted_sums(table, np.arange(len(table)), weights, trails.offsets)
        tastes, habits = means[:, :, : -traits.shape[1]], means[:, 0, -traits.shape[1] :]
        away = np.full(len(lengths), np.log1p(_LONG_AWAY))
        away[lengths > 0] = np.log1p(ages[trails.offsets[:-1][lengths > 0]])

        items, closeness = gather(trails, weights[:, 0].copy(), tastes[:, 0, JOINT], shelf, self.atlas, least)
        vectors, about = self.vectors(items), self.demand.features[items]
        user = np.column_stack([np.log1p(lengths), away, habits])
        since = np.tanh(2 * (away[:, None] - about[..., _AGE])) * (lengths > 0)[:, None]
        parts = [
            about,
            np.broadcast_to(user[:, None], (*items.shape, len(_USER))),
            *(vectors[..., space] @ tastes[..., space].mT for space in SPACES),
            np.log1p(1000 * closeness[..., None]),
            since[..., None],
        ]
        return items, np.concatenate(parts, axis=2, dtype=np.float32)

    def _weights(self, trails: UserInteractions, ages: np.ndarray) -> np.ndarray:
        """Three ways to average a trail, ``[N, 3]``: the latest most, all alike, and the disliked ones."""
        users = trails.events.users
        occasions = users * 2.0**24 + ages  # picks of one day are equally recent
        recency = 3 / (3 + np.searchsorted(occasions, occasions) - trails.offsets[users])
        recent, even = recency / np.bincount(users, recency)[users], 1 / trails.lengths[users]
        letdown = np.fmin(liking(trails.events.ratings, self.scale) - LIKED, 0) / LIKED
        return np.column_stack([recent, even, recent * letdown]).astype(np.float32)
