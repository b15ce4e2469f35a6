"""The ranking baselines are popularity, trending, item-kNN, EASE, ALS and BPR, tuned on validation."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, csr_matrix

from reviewrec.data.codes import UNKNOWN
from reviewrec.data.ragged import slices
from reviewrec.evaluation.ranking_task import SCORES_AT_ONCE, RankingTask
from reviewrec.extras import require
from reviewrec.recommend.interactions import Interactions, is_disliked

_EASE_ITEMS = 4_000
_TUNING_USERS = 5_000

Scorer = Callable[[np.ndarray], np.ndarray]
"""A scorer gives every item's score for each of some known users, ``[U, I]``."""


def ease(interactions: csr_array, seed: int, penalty: float) -> Scorer:
    """Fit Steck's EASE: B = -P / diag(P) off the diagonal, with P = (XᵀX + λI)⁻¹.

    B is dense, so only the most popular items take part.
    """
    kept = np.argsort(-interactions.sum(axis=0), kind="stable")[:_EASE_ITEMS]
    table = interactions[:, kept]
    inverse = np.linalg.inv((table.T @ table).toarray() + penalty * np.eye(len(kept), dtype=np.float32))
    weights = -inverse / np.diag(inverse)
    np.fill_diagonal(weights, 0)

    def score(users: np.ndarray) -> np.ndarray:
        scores = np.zeros((len(users), interactions.shape[1]), np.float32)
        scores[:, kept] = table[users] @ weights
        return scores

    return score


def als(interactions: csr_array, seed: int, **settings: float) -> Scorer:
    """Fit implicit-feedback matrix factorisation by alternating least squares (ALS)."""
    library = require("implicit.cpu.als", "als")  # first: a limit reaches only a BLAS that is loaded
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):  # as the library asks: it has threads of its own
        model = library.AlternatingLeastSquares(random_state=seed, **settings)
        model.fit(csr_matrix(interactions), show_progress=False)
    return lambda users: model.user_factors[users] @ model.item_factors.T


def bpr(interactions: csr_array, seed: int, correction: float, **settings: float) -> Scorer:
    """Fit Rendle's Bayesian personalised ranking. One thread makes the result repeatable.

    Rendle draws negatives uniformly. implicit draws them by popularity, which takes an item's log popularity
    out of its score. The ``correction`` is the share of that to add back.
    """
    library = require("implicit.cpu.bpr", "als")
    model = library.BayesianPersonalizedRanking(random_state=seed, num_threads=1, **settings)
    model.fit(csr_matrix(interactions), show_progress=False)
    prior = correction * np.log1p(interactions.sum(axis=0))
    return lambda users: model.user_factors[users] @ model.item_factors.T + prior


def item_knn(interactions: csr_array, seed: int, neighbours: int, normalization: float) -> Scorer:
    """Fit item-kNN: an item's score is its summed similarity to those of the user's that it is nearest to.

    The similarity is |A ∩ B| / (|A| |B|)^normalization for the items' users A and B, so 0.5 gives the cosine.
    """
    model = require("implicit.nearest_neighbours", "als").ItemItemRecommender(K=neighbours + 1)  # and itself
    weights = interactions.sum(axis=0).clip(min=1).astype(float) ** -normalization
    model.fit(csr_matrix(interactions.multiply(weights)), show_progress=False)
    return lambda users: (interactions[users] @ model.similarity).toarray()


class RankingBaseline(NamedTuple):
    """A baseline has a search grid, and a ``fit`` function if it is personalised.

    The first value of each setting starts the search. Ties, and users whom the model does not know, go by
    Σ exp(-age / decay_days) over an item's interactions.
    """

    choices: dict[str, tuple[Any, ...]]
    fit: Callable[..., Scorer] | None = None


_LIKED_ONLY = {"liked_only": (False, True)}
_DECAY = {"decay_days": (90, 7, 14, 30, 180, 365, 730)}
BASELINES = {
    "popularity": RankingBaseline(_LIKED_ONLY),
    "trending": RankingBaseline(_DECAY | _LIKED_ONLY),
    "itemknn": RankingBaseline(
        {"neighbours": (100, 10, 30, 300, 1000), "normalization": (0.5, 0.25, 0)} | _DECAY | _LIKED_ONLY,
        item_knn,
    ),
    "ease": RankingBaseline({"penalty": (300, 10, 30, 100, 1000, 3000, 10_000)} | _DECAY | _LIKED_ONLY, ease),
    "als": RankingBaseline(
        {"regularization": (30, 1, 10, 100, 300), "factors": (16, 4, 8, 32, 64), "alpha": (3, 1, 10, 30)}
        | _DECAY
        | _LIKED_ONLY,
        als,
    ),
    "bpr": RankingBaseline(
        {"correction": (1, 0.5, 0), "regularization": (0.03, 0.003, 0.1, 0.3)}
        | {"learning_rate": (0.05, 0.01), "factors": (32, 8, 64), "iterations": (100, 30)}
        | _DECAY
        | _LIKED_ONLY,
        bpr,
    ),
}
FROM_IMPLICIT = ("itemknn", "als", "bpr")


def tune(baseline: RankingBaseline, task: RankingTask, k: int, seed: int) -> dict[str, Any]:
    """Tune by coordinate ascent: try every value of one setting after another, until none raises the NDCG."""
    users = np.random.default_rng(seed).permutation(len(task.users))[:_TUNING_USERS]
    fitted: dict[str, Scorer] = {}

    @cache
    def ndcg(values: tuple[Any, ...]) -> float:
        lists = recommend(
            baseline, task, k, seed, dict(zip(baseline.choices, values, strict=True)), users, fitted
        )
        return task.scores(lists, users)["ndcg"].sum()

    best, before = tuple(values[0] for values in baseline.choices.values()), None
    while best != before:
        before = best
        for at, values in enumerate(baseline.choices.values()):
            best = max([best, *((*best[:at], value, *best[at + 1 :]) for value in values)], key=ndcg)
    return dict(zip(baseline.choices, best, strict=True))


def recommend(
    baseline: RankingBaseline,
    task: RankingTask,
    k: int,
    seed: int,
    settings: dict[str, Any],
    users: np.ndarray | None = None,
    fitted: dict[str, Scorer] | None = None,
) -> np.ndarray:
    """Return the top-k lists ``[U, k]`` of the task's users, or of some.

    ``fitted`` keeps the latest model, so that tuning the decay alone trains nothing.
    """
    own, events, size = dict(settings), task.interactions.events, len(task.items)
    if own.pop("liked_only"):
        events = events.take(~is_disliked(events.ratings, task.known.scale))
    order = np.argsort(-_decayed_popularity(events, size, own.pop("decay_days", None)), kind="stable")
    order = order[task.families[order] == order]
    score = None
    if baseline.fit:
        fitted, key = {} if fitted is None else fitted, repr((own, settings["liked_only"]))
        if key not in fitted:
            fitted.clear()
            shape = len(task.interactions.lengths), size
            ones = np.ones(len(events.items), np.float32)
            fitted[key] = baseline.fit(
                csr_array((ones, (events.users.astype(np.int32), events.items.astype(np.int32))), shape),
                seed,
                **own,
            )
        score = fitted[key]

    codes = task.codes if users is None else task.codes[users]
    lists, step = np.full((len(codes), k), UNKNOWN), max(1, SCORES_AT_ONCE // size)
    for some in slices(len(codes), step):
        scores = None if score is None else _scores_in_order(score, codes[some], order)
        best = top_k(task, codes[some], order, scores, k)
        lists[some, : best.shape[1]] = best
    return lists


def _decayed_popularity(events: Interactions, items: int, decay_days: float | None) -> np.ndarray:
    """Count each item's interactions with exponential decay. In an undated table all count alike."""
    counts = np.bincount(events.items, minlength=items)
    if decay_days is None:
        return counts
    ages = np.fmax.reduce(events.days, initial=-np.inf) - events.days
    return np.bincount(events.items, np.nan_to_num(np.exp(-ages / decay_days)), items) + 1e-9 * counts


def _scores_in_order(score: Scorer, codes: np.ndarray, order: np.ndarray) -> np.ndarray:
    scores = np.zeros((len(codes), len(order)))
    scores[codes != UNKNOWN] = score(codes[codes != UNKNOWN])[:, order]
    return scores


def top_k(
    task: RankingTask, codes: np.ndarray, order: np.ndarray, given: np.ndarray | None, k: int
) -> np.ndarray:
    """List some users' best new items. ``given`` scores the items in ``order``, if at all."""
    seen = task.interactions.take(codes)
    width = min(len(order), k + seen.lengths.max()) if given is None else len(order)
    scores = np.tile(-1e-14 * np.arange(width), (len(codes), 1))  # so that the order breaks ties
    if given is not None:
        scores += given
    places = np.zeros(len(task.items), np.int64)
    places[order] = np.arange(len(order))
    places = places[seen.events.items]
    scores[seen.events.users[places < width], places[places < width]] = -np.inf
    rows, top = np.arange(len(codes))[:, None], np.argpartition(-scores, min(k, width) - 1, axis=1)[:, :k]
    top = top[rows, np.argsort(-scores[rows, top], axis=1)]
    return np.where(np.isfinite(scores[rows, top]), order[top], UNKNOWN)
