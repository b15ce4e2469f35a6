"""Making the blend's training rows, each under the history rule."""

from __future__ import annotations

import numpy as np

from reviewrec.data.history import History, Pairs
from reviewrec.data.reviews import SIDES, Reviews
from reviewrec.features.linalg import unit
from reviewrec.models.base_rating import audience_profiles
from reviewrec.models.blend.bias_statistics import BiasStatistics
from reviewrec.models.blend.features import FEATURES, features
from reviewrec.models.blend.history_summaries import summarize
from reviewrec.models.blend.text_features import SUBJECT
from reviewrec.training.boosted_trees import TrainingRows
from reviewrec.training.device import find_device, seeded
from reviewrec.training.examples import Validation, training_examples

_FEW_ROWS = 60_000
_ENOUGH_ROWS = 300_000  # to fit a few dozen weights and some trees
_MOST_DRAWS = 3


def learn_ground(reviews: Reviews, scale: np.ndarray, evidence: np.ndarray, seed: int) -> BiasStatistics:
    counted, count = ~reviews.copies.is_repeat, len(reviews.ids["item"]) + 1
    items = reviews.ids["item"].codes[counted]
    subjects = np.column_stack([np.bincount(items, each[counted], count) for each in evidence[:, SUBJECT].T])
    with seeded(seed, find_device("cpu")):
        profiles = np.hstack([unit(subjects), audience_profiles(reviews)], dtype=np.float32)
    return BiasStatistics.learn(reviews, scale, evidence, profiles)


def training_rows(
    ground: BiasStatistics, history: History, evidence: np.ndarray, validation: Validation, seed: int
) -> TrainingRows:
    """Features, ratings and weights. Under ``past`` a small table is rehearsed with several draws of lags."""
    reviews = history.reviews
    count = len(reviews.targets)
    draws = min(_MOST_DRAWS, max(1, _FEW_ROWS // count)) if history.rule == "past" else 1
    chosen = np.sort(np.random.default_rng(seed).permutation(count)[:_ENOUGH_ROWS])
    examples = [training_examples(history, validation, True, seed + draw) for draw in range(draws)]
    own = history.own_pairs(np.tile(reviews.targets[chosen], draws))
    lagged = Pairs(own.codes, np.concatenate([each.pairs.days[chosen] for each in examples]))
    ratings, weights = (np.tile(values[chosen], draws) for values in examples[0][1:])
    today = history.days_of(own)
    return TrainingRows(_staged_features(ground, history, evidence, lagged, today), ratings, weights / draws)


def _staged_features(
    ground: BiasStatistics, history: History, evidence: np.ndarray, pairs: Pairs, today: np.ndarray
) -> np.ndarray:
    """The features of known reviews' pairs. The ground holds their ratings, so each stage gets its own."""
    reviews, table = history.reviews, np.empty((len(pairs), len(FEATURES)), np.float32)
    brief = np.ascontiguousarray(evidence[:, : SUBJECT.start])
    for members, rows in history.stages(pairs):
        staged, some, days = ground.on(reviews, brief, rows), pairs.take(members), today[members]
        user, item = (
            summarize(staged, side, reviews, source.__getitem__, history.windows(side, some), days)
            for side, source in zip(SIDES, (brief, evidence), strict=True)
        )
        table[members] = features(staged, user, item, some.codes["item"], days)
    return table
