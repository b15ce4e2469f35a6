"""The ranking task is to predict which new items each held-out user went on to like."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from reviewrec.data.codes import UNKNOWN, Ids, pair_keys
from reviewrec.data.reviews import Reviews
from reviewrec.recommend.interactions import LIKED, UserInteractions, all_events, liking


@dataclass(frozen=True)
class RankingTask:
    """A task holds the known interactions, and the held-out users who liked an item that is new to them.

    Attributes:
        items: The catalogue: every item that is known from a review or an order.
        interactions: Those of all known users.
        users: The ids of the test users, and ``codes`` their numbers among the known ones.
        relevant: A key of user and item for each liked item in the catalogue.
        counts: How many items each user liked, with those that are not in the catalogue yet.
    """

    known: Reviews
    items: Ids
    interactions: UserInteractions
    users: Ids
    codes: np.ndarray
    relevant: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, known: Reviews, held_out: pl.DataFrame) -> RankingTask:
        """Build the task from the known reviews and orders, and the held-out reviews."""
        pair = ["user", "item"]
        liked = held_out.filter(liking(held_out["rating"].to_numpy(), known.scale) >= LIKED)[pair]
        earlier = pl.concat([known.frame[pair], known.orders[pair]])
        liked = liked.unique(maintain_order=True).join(earlier, on=pair, how="anti", maintain_order="left")
        everyone, items, events = all_events(known)
        users, numbers = Ids(liked["user"]), items.lookup(liked["item"])
        relevant = pair_keys(users.codes, numbers)[numbers != UNKNOWN]
        interactions, counts = UserInteractions.of(events, len(everyone)), np.bincount(users.codes)
        return cls(known, items, interactions, users, everyone.lookup(users.names), relevant, counts)

    def to_item_codes(self, table: pl.DataFrame, k: int) -> np.ndarray:
        """Convert a table of ``user``, ``rank`` and ``item`` to item codes ``[U, k]``.

        A repeated item leaves a gap.
        """
        table = pl.DataFrame(table).filter(pl.col("rank").is_between(1, k)).sort("rank")
        table = table.unique(["user", "item"], keep="first")
        lists = np.full((len(self.users), k), UNKNOWN)
        lists[self.users.lookup(table["user"]), table["rank"] - 1] = self.items.lookup(table["item"])
        return lists

    def scores(self, lists: np.ndarray, users: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """Compute NDCG and recall for each user, or for some, given their lists ``[U, k]``."""
        users, k = np.arange(len(lists)) if users is None else users, lists.shape[1]
        hits = np.isin(pair_keys(users[:, None], lists), self.relevant)
        discounts, counts = 1 / np.log2(np.arange(k) + 2), self.counts[users]
        ideal = np.cumsum(discounts)[np.minimum(counts, k) - 1]
        return {"ndcg": hits @ discounts / ideal, "recall": hits.sum(axis=1) / counts}

    def coverage(self, lists: np.ndarray) -> float:
        """Compute catalogue coverage: the share of items that are in somebody's list."""
        return len(np.unique(lists[lists != UNKNOWN])) / len(self.items)
