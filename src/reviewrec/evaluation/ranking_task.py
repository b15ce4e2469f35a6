"""The ranking task is to predict which new items each held-out user went on to like."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from reviewrec.data.codes import UNKNOWN, Ids, pair_keys
from reviewrec.data.families import families_of
from reviewrec.data.reviews import Reviews
from reviewrec.recommend.interactions import LIKED, UserInteractions, all_events, liking


@dataclass(frozen=True)
class RankingTask:
    """A task holds the known interactions, and the held-out users who liked an item that is new to them.

    Attributes:
        items: The catalogue: every item that is known from a review, an order or its attributes.
        families: Each item's family, as the lowest code in it. Everything below counts a family as one item.
        interactions: Those of all known users.
        users: The ids of the test users, and ``codes`` their numbers among the known ones.
        relevant: A key of user and item for each liked item in the catalogue.
        counts: How many items each user liked, with those that are not in the catalogue yet.
    """

    known: Reviews
    items: Ids
    families: np.ndarray
    interactions: UserInteractions
    users: Ids
    codes: np.ndarray
    relevant: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, known: Reviews, held_out: pl.DataFrame) -> RankingTask:
        """Build the task from the known reviews and orders, and the held-out reviews."""
        everyone, items, events = all_events(known)
        items = items.extend(known.attributes["item"])
        families = families_of(known, items)
        heads = pl.col("item").replace(items.names, items.names[families])
        pair = pl.col("user"), heads
        liked = held_out.filter(liking(held_out["rating"].to_numpy(), known.scale) >= LIKED).select(pair)
        earlier = pl.concat([known.frame.select(pair), known.orders.select(pair)])
        liked = liked.unique(maintain_order=True).join(
            earlier, on=liked.columns, how="anti", maintain_order="left"
        )
        users, numbers = Ids(liked["user"]), items.lookup(liked["item"])
        relevant = pair_keys(users.codes, numbers)[numbers != UNKNOWN]
        interactions = UserInteractions.of(events._replace(items=families[events.items]), len(everyone))
        codes, counts = everyone.lookup(users.names), np.bincount(users.codes)
        return cls(known, items, families, interactions, users, codes, relevant, counts)

    def to_item_codes(self, table: pl.DataFrame, k: int) -> np.ndarray:
        """Convert a table of ``user``, ``rank`` and ``item`` to the codes of families ``[U, k]``.

        A repeated family leaves a gap.
        """
        table = pl.DataFrame(table).filter(pl.col("rank").is_between(1, k)).sort("rank")
        families = np.append(self.families, UNKNOWN)[self.items.lookup(table["item"])]
        table = table.with_columns(family=families).unique(["user", "family"], keep="first")
        lists = np.full((len(self.users), k), UNKNOWN)
        lists[self.users.lookup(table["user"]), table["rank"] - 1] = table["family"]
        return lists

    def scores(self, lists: np.ndarray, users: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """Compute NDCG and recall for each user, or for some, given their lists ``[U, k]``."""
        users, k = np.arange(len(lists)) if users is None else users, lists.shape[1]
        hits = np.isin(pair_keys(users[:, None], lists), self.relevant)
        discounts, counts = 1 / np.log2(np.arange(k) + 2), self.counts[users]
        ideal = np.cumsum(discounts)[np.minimum(counts, k) - 1]
        return {"ndcg": hits @ discounts / ideal, "recall": hits.sum(axis=1) / counts}

    def coverage(self, lists: np.ndarray) -> float:
        """Compute catalogue coverage: the share of families that are in somebody's list."""
        return len(np.unique(lists[lists != UNKNOWN])) / len(np.unique(self.families))
