"""This module attributes one of the blend's predictions to reviews and words, by occlusion."""

from __future__ import annotations

import numpy as np

from reviewrec.data.history import History, Pairs
from reviewrec.data.reviews import SIDES, Side
from reviewrec.features.bursts import without_redundant
from reviewrec.features.linalg import unit
from reviewrec.models.attribution import Attributor, Predict, WordEffects, windows_of
from reviewrec.models.blend.bias_statistics import BiasStatistics
from reviewrec.models.blend.feature_matrix import feature_matrix
from reviewrec.models.blend.history_summaries import VECTORS, summarize
from reviewrec.models.blend.regressor import RatingRegressor
from reviewrec.models.blend.text_features import LSA, ReviewTextFeatures, codes_of, text_features_of


class BlendAttributor(Attributor):
    """A word's effect is how far its review's text features move without it, times the rating's slope.

    The slope is that of the linear part. The trees move in steps, which one word would cross only by chance.
    """

    def __init__(
        self,
        history: History,
        pair: Pairs,
        predict: Predict,
        text: ReviewTextFeatures | None,
        statistics: BiasStatistics,
        regressor: RatingRegressor,
    ) -> None:
        super().__init__(history, pair, predict)
        end = np.array([len(self.rows["item"])])
        self.rows["item"] = without_redundant(history, "item", windows_of(self.rows["item"], end, end)).rows
        self.text, self.statistics, self.regressor = text, statistics, regressor
        self.today = history.days_of(pair)
        self.text_features = {
            side: text_features_of(text, history, rows).astype(np.float32) for side, rows in self.rows.items()
        }
        self.summaries = {side: self._summary(side, self.text_features[side]) for side in SIDES}

    def without_text(self) -> float:
        """Predict the rating as if no review had any text."""
        blank = {side: self._summary(side, np.zeros_like(self.text_features[side])) for side in SIDES}
        return self.statistics.unstandardized(self.regressor.predict(self._features(blank))).item()

    def words(self, side: Side, places: np.ndarray) -> list[WordEffects]:
        """Give the effect of each word in some of one side's reviews."""
        if self.text is None:
            return super().words(side, places)
        reviews, rows, column = self.history.reviews, self.rows[side][places], SIDES.index(side)
        documents, text_features, found = self.text.encode(reviews, rows), self.text_features[side], []
        for place, start, end, codes in zip(
            places, documents.starts, documents.ends, codes_of(reviews, rows), strict=True
        ):
            text_ratings, lsa_vectors = self.text.word_effects(documents.ids[start:end], codes)
            raised = text_features.copy()
            raised[place, column] += 1
            effects = text_ratings[:, column] * self._rise(side, self._summary(side, raised))
            if side == "item":  # an item's LSA vector is matched with the user's profile
                summaries = self.summaries[side].repeat(len(lsa_vectors), axis=0)
                summaries[:, VECTORS:] = unit(text_features[:, LSA].sum(axis=0) - lsa_vectors)
                effects -= self._rise(side, summaries)
            found.append(WordEffects(effects))
        return found

    def _summary(self, side: Side, text_features: np.ndarray) -> np.ndarray:
        """Summarise all that the prediction reads on one side, given those reviews' text features."""
        rows, end = self.rows[side], np.array([len(text_features)])
        statistics, whole = self.statistics, windows_of(rows, end, end)
        return summarize(statistics, side, self.history, lambda _: text_features, whole, self.today)

    def _rise(self, side: Side, summaries: np.ndarray) -> np.ndarray:
        """Say how much higher the linear part is with each of these summaries than with the true one."""
        table = self._features(self.summaries | {side: np.vstack([self.summaries[side], summaries])})
        ratings = self.statistics.unstandardized(self.regressor.linear(table))
        return ratings[1:] - ratings[0]

    def _features(self, summaries: dict[Side, np.ndarray]) -> np.ndarray:
        count = max(map(len, summaries.values()))
        user, item = (np.broadcast_to(summaries[side], (count, summaries[side].shape[1])) for side in SIDES)
        items, today = self.pair.codes["item"].repeat(count), self.today.repeat(count)
        return feature_matrix(self.statistics, user, item, items, today)
