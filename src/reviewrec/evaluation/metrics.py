"""This module computes errors by length of history, and paired bootstrap intervals between models."""

from typing import Any

import numpy as np
import polars as pl

from reviewrec.data.reviews import SIDES
from reviewrec.training.holdout import metrics

RESAMPLES = 2000
_HISTORY_FROM = {"0": 0, "1-4": 1, "5-19": 5, "20+": 20}


def metrics_by_history(errors: np.ndarray, rows: pl.DataFrame) -> list[dict[str, Any]]:
    """Compute the metrics for each side and each length of history that occurs."""
    found = []
    for side in SIDES:
        bins = np.digitize(rows[f"{side}_history"].to_numpy(), list(_HISTORY_FROM.values())) - 1
        for number, name in enumerate(_HISTORY_FROM):
            if len(members := errors[bins == number]):
                found.append({"side": side, "history": name, "rows": len(members), **metrics(members)})
    return found


def paired_intervals(differences: np.ndarray, users: np.ndarray) -> np.ndarray:
    """Compute a 95% cluster bootstrap interval ``[M, 2]`` for each row's mean of ``differences [M, N]``.

    Whole users are resampled, given as codes ``[N]``. One person's errors go together, and a review that
    was scored under several seeds is still one review.
    """
    sizes = np.bincount(users)
    sums = np.stack([sizes, *(np.bincount(users, weights=difference) for difference in differences)], axis=1)
    rng = np.random.default_rng(0)
    totals = np.empty((RESAMPLES, sums.shape[1]))
    for total in totals:
        total[:] = np.bincount(rng.integers(len(sizes), size=len(sizes)), minlength=len(sizes)) @ sums
    return np.quantile(totals[:, 1:] / totals[:, :1], [0.025, 0.975], axis=0).T
