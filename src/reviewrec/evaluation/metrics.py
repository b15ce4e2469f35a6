"""This module computes errors by length of history, and paired intervals and tests between models."""

from typing import Any

import numpy as np
import polars as pl
from scipy.special import stdtr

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


def paired_p_values(differences: np.ndarray, users: np.ndarray) -> np.ndarray:
    """Test whether each row's mean of ``differences [M, N]`` is zero, with a two-sided t-test.

    The standard error is clustered by user: with G users, whose differences from the mean sum to s_g, it is
    sqrt(G / (G - 1) · Σ s_g²) / N, on G - 1 degrees of freedom. With a row per user, this is the usual
    paired t-test.
    """
    means, count = differences.mean(axis=1), len(np.unique(users))
    sums = np.stack([np.bincount(users, weights=each) for each in differences - means[:, None]])
    if count < 2:
        return np.ones(len(means))
    errors = np.sqrt(count / (count - 1) * (sums**2).sum(axis=1)) / len(users)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(means == 0, 1.0, 2 * stdtr(count - 1, -np.abs(means / errors)))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Adjust p-values by Holm's step-down rule, which bounds the chance of any false finding among them."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def paired_gaps(values: dict[str, np.ndarray], baseline: str, users: np.ndarray, name: str) -> pl.DataFrame:
    """Tabulate each model's mean less the baseline's as ``name``, with ``…_low`` and ``…_high``."""
    gaps = np.stack(list(values.values())) - values[baseline]
    low, high = paired_intervals(gaps, users).T
    columns = {name: gaps.mean(axis=1), f"{name}_low": low, f"{name}_high": high}
    return pl.DataFrame({"model": list(values), **columns})


def paired_tests(values: dict[str, np.ndarray], baseline: str, users: np.ndarray) -> pl.DataFrame:
    """Tabulate each other model's ``p`` against the baseline, and ``p_holm``, corrected over them all."""
    others = [label for label in values if label != baseline]
    p = np.empty(0)
    if others:
        p = paired_p_values(np.stack([values[label] for label in others]) - values[baseline], users)
    return pl.DataFrame({"model": pl.Series(others, dtype=pl.String), "p": p, "p_holm": holm(p)})


def with_gaps(
    table: pl.DataFrame,
    values: dict[str, np.ndarray],
    users: np.ndarray,
    usual: tuple[str, str],
    against: str,
) -> pl.DataFrame:
    """Add each model's gap to the ``usual`` baseline, and its ``gap`` to ``against`` with their test.

    ``usual`` is the column's name and the baseline's label. It stands in if ``against`` has failed.
    """
    name, baseline = usual
    against = against if against in values else baseline
    first = paired_gaps(values, baseline, users, name)
    second = first.rename(lambda column: column.replace(name, "gap"))
    if against != baseline:
        second = paired_gaps(values, against, users, "gap")
    for more in (first, second, paired_tests(values, against, users)):
        table = table.join(more, on="model", how="left", maintain_order="left")
    return table.with_columns(against=pl.lit(against))
