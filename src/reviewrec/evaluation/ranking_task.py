"""The ranking task is to predict which new items each held-out user went on to like."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from reviewrec.data.codes import UNKNOWN, Ids, pair_keys
from reviewrec.data.families import families_of
from reviewrec.data.ragged import slices
from reviewrec.data.reviews import Reviews
from reviewrec.errors import TrainingError
from reviewrec.recommend.interactions import LIKED, UserInteractions, all_events, liking

SCORES_AT_ONCE = 2**22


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
    def of(cls, known: Reviews, held_out: pl.DataFrame, liked_only: bool = True) -> RankingTask:
        """Build the task from the known reviews and orders, and the held-out reviews.

        Without ``liked_only``, every held-out review counts as liked, whatever its rating.
        """
        everyone, items, events = all_events(known)
        items = items.extend(known.attributes["item"])
        families = families_of(known, items)
        heads = pl.col("item").replace(items.names, items.names[families])
        pair = pl.col("user"), heads
        if liked_only:
            held_out = held_out.filter(liking(held_out["rating"].to_numpy(), known.scale) >= LIKED)
        liked = held_out.select(pair)
        earlier = pl.concat([known.frame.select(pair), known.orders.select(pair)])
        liked = liked.unique(maintain_order=True).join(
            earlier, on=liked.columns, how="anti", maintain_order="left"
        )
        users, numbers = Ids(liked["user"]), items.lookup(liked["item"])
        relevant = pair_keys(users.codes, numbers)[numbers != UNKNOWN]
        interactions = UserInteractions.of(events._replace(items=families[events.items]), len(everyone))
        codes, counts = everyone.lookup(users.names), np.bincount(users.codes)
        return cls(known, items, families, interactions, users, codes, relevant, counts)

    def to_item_codes(self, answer: Any, k: int) -> np.ndarray:
        """Convert a table of ``user``, ``item`` and perhaps ``rank`` to the codes of families ``[U, k]``.

        A repeated family leaves a gap, and so does an item that the catalogue lacks.
        """
        table = self._checked(answer).filter(pl.col("rank") <= k).sort("rank")
        families = np.append(self.families, UNKNOWN)[self.items.lookup(table["item"])]
        table = table.with_columns(family=families).unique(["user", "family"], keep="first")
        lists = np.full((len(self.users), k), UNKNOWN)
        lists[self.users.lookup(table["user"]), table["rank"] - 1] = table["family"]
        return lists

    def _checked(self, answer: Any) -> pl.DataFrame:
        """Refuse lists that would be scored wrongly, such as those whose ranks start at 0."""
        if not {"user", "item"} <= set(getattr(answer, "columns", ())):
            raise TrainingError("recommend must return a table with the columns user and item.")
        table = pl.DataFrame(answer)
        rank = pl.col("rank") if "rank" in table else pl.int_range(1, pl.len() + 1).over("user")
        table = table.select(pl.col("user", "item").cast(pl.String), rank=rank.cast(pl.Int64))
        if table.is_empty() or (self.items.lookup(table["item"]) == UNKNOWN).all():
            raise TrainingError("recommend named no known item. Return the ids that the reviews have.")
        if len(strangers := table["user"].filter(self.users.lookup(table["user"]) == UNKNOWN)):
            raise TrainingError(f"recommend made a list for {strangers[0]!r}, who was not asked about.")
        if not (table["rank"].fill_null(0) >= 1).all() or table.select("user", "rank").is_duplicated().any():
            raise TrainingError("recommend must rank each user's items 1, 2, 3 and so on.")
        return table

    def scores(self, lists: np.ndarray, users: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """Compute NDCG, recall, hit and reciprocal rank for each user, or for some, from lists ``[U, k]``."""
        users, k = np.arange(len(lists)) if users is None else users, lists.shape[1]
        hits = np.isin(pair_keys(users[:, None], lists), self.relevant)
        discounts, counts = 1 / np.log2(np.arange(k) + 2), self.counts[users]
        ideal = np.cumsum(discounts)[np.minimum(counts, k) - 1]
        return {
            "ndcg": hits @ discounts / ideal,
            "recall": hits.sum(axis=1) / counts,
            "hit_rate": hits.any(axis=1).astype(float),
            "mrr": (hits / np.arange(1, k + 1)).max(axis=1),
        }

    def coverage(self, lists: np.ndarray) -> float:
        """Compute catalogue coverage: the share of families that are in somebody's list."""
        return len(np.unique(lists[lists != UNKNOWN])) / len(np.unique(self.families))

    def novelty(self, lists: np.ndarray) -> float:
        """Compute the mean self-information of a list's items: -log2 of the share of users who had each.

        An item that nobody has had counts as had by one.
        """
        audiences, listed = np.diff(self._item_vectors.indptr).clip(min=1), lists != UNKNOWN
        bits = -np.log2(audiences / len(self.interactions.lengths))
        return _mean_ratio((bits[lists] * listed).sum(axis=1), listed.sum(axis=1))

    def diversity(self, lists: np.ndarray) -> float:
        """Compute intra-list diversity: the mean cosine distance between two of a list's items.

        An item's vector marks the users who had it.
        """
        users, places = np.nonzero(lists != UNKNOWN)
        items, columns = np.unique(lists[users, places], return_inverse=True)
        vectors = self._item_vectors[items]
        cosines = (vectors @ vectors.T).tocsr()
        listed = csr_array((np.ones(len(users)), (users, columns)), (len(lists), len(items)))
        parts = (listed[some] for some in slices(len(lists), max(1, SCORES_AT_ONCE // max(len(items), 1))))
        alike = np.concatenate([(part @ cosines).multiply(part).sum(axis=1) for part in parts])
        lengths = listed.sum(axis=1)
        return 1 - _mean_ratio(alike - listed @ cosines.diagonal(), lengths * (lengths - 1))

    @cached_property
    def _item_vectors(self) -> csr_array:
        """Give each item a unit vector over the known users ``[I, users]``."""
        events, shape = self.interactions.events, (len(self.items), len(self.interactions.lengths))
        weights = np.bincount(events.items)[events.items] ** -0.5
        return csr_array((weights, (events.items, events.users)), shape)


def _mean_ratio(totals: np.ndarray, counts: np.ndarray) -> float:
    """Average the ratios over the users whose count is not zero. With none, the result is NaN."""
    return float(np.mean(totals[counts > 0] / counts[counts > 0])) if counts.any() else np.nan
