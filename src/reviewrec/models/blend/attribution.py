"""What one of the blend's predictions owes to each review and word."""

from __future__ import annotations

import numpy as np

from reviewrec.data.history import History, Pairs
from reviewrec.data.reviews import SIDES, Side
from reviewrec.features.linalg import unit
from reviewrec.models.attribution import Attributor, Predict, WordEffects, windows_of
from reviewrec.models.blend.bias_statistics import BiasStatistics
from reviewrec.models.blend.features import features
from reviewrec.models.blend.history_summaries import VECTORS, summarize
from reviewrec.models.blend.regressor import RatingRegressor
from reviewrec.models.blend.text_features import SUBJECT, ReviewTextFeatures, codes_of, evidence_of


class BlendAttributor(Attributor):
    """A word's effect is how far its review's evidence would move without it, times the rating's slope.

    The slope is that of the linear part. The trees move in steps, which one word would cross only by chance.
    """

    def __init__(
        self,
        history: History,
        pair: Pairs,
        predict: Predict,
        text: ReviewTextFeatures | None,
        ground: BiasStatistics,
        combiner: RatingRegressor,
    ) -> None:
        super().__init__(history, pair, predict)
        self.text, self.ground, self.combiner, self.today = text, ground, combiner, history.days_of(pair)
        self.evidence = {
            side: evidence_of(text, history, rows).astype(np.float32) for side, rows in self.rows.items()
        }
        self.summaries = {side: self._summary(side, self.evidence[side]) for side in SIDES}

    def without_text(self) -> float:
        blank = {side: self._summary(side, np.zeros_like(self.evidence[side])) for side in SIDES}
        return self.ground.unstandardized(self.combiner.predict(self._features(blank))).item()

    def words(self, side: Side, places: np.ndarray) -> list[WordEffects]:
        if self.text is None:
            return super().words(side, places)
        reviews, rows, verdict = self.history.reviews, self.rows[side][places], SIDES.index(side)
        documents, evidence, found = self.text.encode(reviews, rows), self.evidence[side], []
        for place, start, end, codes in zip(
            places, documents.starts, documents.ends, codes_of(reviews, rows), strict=True
        ):
            verdicts, subjects = self.text.word_effects(documents.ids[start:end], codes)
            warmer = evidence.copy()
            warmer[place, verdict] += 1
            effects = verdicts[:, verdict] * self._rise(side, self._summary(side, warmer))
            if side == "item":  # the subject of an item's reviews is matched with the user's taste
                summaries = self.summaries[side].repeat(len(subjects), axis=0)
                summaries[:, VECTORS:] = unit(evidence[:, SUBJECT].sum(axis=0) - subjects)
                effects -= self._rise(side, summaries)
            found.append(WordEffects(effects))
        return found

    def _summary(self, side: Side, evidence: np.ndarray) -> np.ndarray:
        """Of all that the prediction reads on one side, had those reviews this evidence."""
        rows, end = self.rows[side], np.array([len(evidence)])
        ground, whole = self.ground, windows_of(rows, end, end)
        return summarize(ground, side, self.history.reviews, lambda _: evidence, whole, self.today)

    def _rise(self, side: Side, summaries: np.ndarray) -> np.ndarray:
        """How much higher the linear part is with each of these summaries than with the true one."""
        table = self._features(self.summaries | {side: np.vstack([self.summaries[side], summaries])})
        ratings = self.ground.unstandardized(self.combiner.linear(table))
        return ratings[1:] - ratings[0]

    def _features(self, summaries: dict[Side, np.ndarray]) -> np.ndarray:
        count = max(map(len, summaries.values()))
        user, item = (np.broadcast_to(summaries[side], (count, summaries[side].shape[1])) for side in SIDES)
        items, today = self.pair.codes["item"].repeat(count), self.today.repeat(count)
        return features(self.ground, user, item, items, today)
