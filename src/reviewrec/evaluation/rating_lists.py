"""This module ranks the whole catalogue by a model's own predicted ratings, with no ranker's help."""

from typing import Any

import numpy as np
import polars as pl

from reviewrec.api.model import Model
from reviewrec.data.codes import UNKNOWN
from reviewrec.data.history import LATEST, Pairs
from reviewrec.data.ragged import slices
from reviewrec.data.reviews import Side
from reviewrec.evaluation.ranking_baselines import top_k
from reviewrec.evaluation.ranking_task import RankingTask
from reviewrec.evaluation.runs import checked_predictions

_PAIRS_AT_ONCE = 2**18


def lists_by_prediction(model: Any, task: RankingTask, k: int, seed: int) -> np.ndarray:
    """Return the top-k lists ``[U, k]``. A family is rated by its first item.

    Ties are broken in one random order, since breaking them by popularity would lend the model a baseline.
    """
    order = np.random.default_rng(seed).permutation(np.unique(task.families))
    lists = np.full((len(task.users), k), UNKNOWN)
    for some in slices(len(lists), max(1, _PAIRS_AT_ONCE // len(order))):
        scores = _predictions(model, task, task.users.names[some], task.items.names[order])
        best = top_k(task, task.codes[some], order, scores.reshape(-1, len(order)), k)
        lists[some, : best.shape[1]] = best
    return lists


def _predictions(model: Any, task: RankingTask, users: pl.Series, items: pl.Series) -> np.ndarray:
    """Rate every item for every user, on the day after the known reviews, without clipping."""
    who, what = np.divmod(np.arange(len(users) * len(items)), len(items))
    if isinstance(model, Model):
        ids = model.history.reviews.ids
        codes: dict[Side, np.ndarray] = {
            "user": ids["user"].lookup(users)[who],
            "item": ids["item"].lookup(items)[what],
        }
        return model.rate_unclipped(Pairs(codes, np.full(len(who), LATEST)), items[what])
    time = task.known.frame.select(pl.col("time").max().dt.offset_by("1d"))
    pairs = pl.DataFrame({"user": users[who], "item": items[what]}).join(
        time, how="cross", maintain_order="left"
    )
    return checked_predictions(model.predict(pairs), len(pairs))
