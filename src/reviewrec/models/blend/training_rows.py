"""This module makes the blend's training rows, each from only the reviews that the history rule allows."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from reviewrec.data.history import History, Pairs
from reviewrec.data.reviews import SIDES, Reviews
from reviewrec.features.item_factors import item_factors
from reviewrec.features.linalg import unit
from reviewrec.kernels.jit import thread_count
from reviewrec.models.blend.bias_statistics import BiasStatistics
from reviewrec.models.blend.feature_matrix import feature_matrix
from reviewrec.models.blend.features import COLUMNS, FEATURES
from reviewrec.models.blend.history_summaries import summarize
from reviewrec.models.blend.text_features import LSA
from reviewrec.training.boosted_trees import TrainingRows
from reviewrec.training.examples import Validation, training_examples

_FEW_ROWS = 60_000
_ENOUGH_ROWS = 300_000  # to fit a few dozen weights and some trees
_MOST_DRAWS = 3
_MOST_STAGES_AT_ONCE = 4  # each takes memory in proportion to the table


def learn_statistics(reviews: Reviews, scale: np.ndarray, text_features: np.ndarray) -> BiasStatistics:
    """Fit the bias statistics, with each item's LSA vector and collaborative factors."""
    counted, count = ~reviews.copies.is_repeat, len(reviews.ids["item"]) + 1
    items = reviews.ids["item"].codes[counted]
    lsa_vectors = np.column_stack(
        [np.bincount(items, each[counted], count) for each in text_features[:, LSA].T]
    )
    item_vectors = np.hstack([unit(lsa_vectors), item_factors(reviews)], dtype=np.float32)
    return BiasStatistics.learn(reviews, scale, text_features, item_vectors)


def training_rows(
    statistics: BiasStatistics, history: History, text_features: np.ndarray, validation: Validation, seed: int
) -> tuple[TrainingRows, np.ndarray]:
    """Give the rows, and each item's exposure. Under ``past``, a small table gets several draws of lags."""
    reviews = history.reviews
    count = len(reviews.targets)
    draws = min(_MOST_DRAWS, max(1, _FEW_ROWS // count)) if history.rule == "past" else 1
    chosen = np.sort(np.random.default_rng(seed).permutation(count)[:_ENOUGH_ROWS])
    examples = [training_examples(history, validation, True, seed + draw) for draw in range(draws)]
    own = history.training_pairs(np.tile(reviews.targets[chosen], draws))
    lagged = Pairs(own.codes, np.concatenate([each.pairs.days[chosen] for each in examples]))
    ratings, weights = (np.tile(values[chosen], draws) for values in examples[0][1:])
    features = _staged_features(statistics, history, text_features, lagged, history.days_of(own))
    shares = statistics.prior_share(np.expm1(features[:, COLUMNS["item_log_count"]]))
    exposure = np.bincount(own.codes["item"], weights * shares / draws, len(reviews.ids["item"]))
    return TrainingRows(features, ratings, weights / draws), exposure.astype(np.float32)


def _staged_features(
    statistics: BiasStatistics, history: History, text_features: np.ndarray, pairs: Pairs, today: np.ndarray
) -> np.ndarray:
    """Compute known pairs' features. The statistics hold their ratings, so each stage refits them."""
    reviews, table = history.reviews, np.empty((len(pairs), len(FEATURES)), np.float32)
    without_lsa = np.ascontiguousarray(text_features[:, : LSA.start])

    def fill(members: np.ndarray, rows: np.ndarray | None) -> None:
        staged = statistics.refitted(reviews, without_lsa, rows)
        some, days = pairs.take(members), today[members]
        user, item = (
            summarize(staged, side, history, source.__getitem__, history.windows(side, some), days)
            for side, source in zip(SIDES, (without_lsa, text_features), strict=True)
        )
        table[members] = feature_matrix(staged, user, item, some.codes["item"], days)

    with ThreadPoolExecutor(min(thread_count(), _MOST_STAGES_AT_ONCE)) as pool:
        list(pool.map(lambda stage: fill(*stage), history.stages(pairs)))
    return table
