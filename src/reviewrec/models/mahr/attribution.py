"""Attribute one of MAHR's predictions to reviews, by leaving each out, and to words, by occlusion."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from reviewrec.data.history import History, Pairs
from reviewrec.data.reviews import SIDES, Side
from reviewrec.models.attribution import Attributor, WordEffects
from reviewrec.models.towers import TowerPredictor
from reviewrec.nn.pooling import EMPTY, PooledReviews, pool
from reviewrec.nn.towers import PairInputs, ReviewInputs
from reviewrec.text.vocabulary import Documents

_REVIEWS_AT_ONCE = 8192


class MAHRAttributor(Attributor):
    """Attribute a prediction from cached review encodings.

    A word's effect is the fall in its review's features without it, times the prediction's gradient.
    """

    @torch.inference_mode(False)  # the encodings will take part in gradients
    def __init__(self, model: TowerPredictor[Any], history: History, pair: Pairs) -> None:
        super().__init__(history, pair, model.predict)
        self.model, self.network = model, model.network
        self.base_rating = model.base_rating.predict(self.history, pair)
        with torch.no_grad():
            self.encodings = {side: self._encode_history(side) for side in SIDES}
            self.pooled = {side: _pool_all(*self.encodings[side]) for side in SIDES}

    @torch.no_grad()
    def without_text(self) -> float:
        pooled = {}
        for side, rows in self.rows.items():
            blank = Documents.from_lengths(np.zeros(0, np.int32), np.zeros_like(rows))
            pooled[side] = _pool_all(*self.network.read(side, self._inputs(side, rows, blank))[:2])
        return self.model.unstandardized(self._rate(pooled, self.base_rating)).item()

    @torch.inference_mode(False)  # which also turns gradients on
    def words(self, side: Side, places: np.ndarray) -> list[WordEffects]:
        tower, reviews = self.network.tower(side), self._inputs(side, self.rows[side][places])
        with torch.no_grad():
            features, gates = tower.encoder(self.network.vectors, reviews.documents)
        scores, values, _ = tower.score_reviews(features.requires_grad_(), reviews)
        others = np.delete(np.arange(len(self.rows[side])), places)
        pooled = _pool_all(scores, values).join(_pool_all(*(part[others] for part in self.encodings[side])))
        [gradients] = torch.autograd.grad(
            self._rate(self.pooled | {side: pooled}, self.base_rating), features
        )
        effects = tower.encoder.word_effects(self.network.vectors, reviews.documents, gates, gradients)
        parts = self.model.spread * effects, gates.cpu().numpy()
        return list(map(WordEffects, *map(reviews.documents.split, parts)))

    def attention(self, side: Side, places: np.ndarray) -> list[float | None]:
        return self.encodings[side][0].softmax(0)[places].tolist()

    @torch.no_grad()
    def without_reviews(self, side: Side, places: np.ndarray) -> np.ndarray:
        pairs = self.leave_one_out(side, places)
        pooled = self.pooled | {side: pool(*self.encodings[side], pairs.windows)}
        return self.model.unstandardized(
            self._rate(pooled, self.model.base_rating.predict(self.history, pairs))
        )

    def _rate(self, pooled: dict[Side, PooledReviews], base_rating: np.ndarray) -> Tensor:
        user, item = torch.broadcast_tensors(*(self.network.latent(side, pooled[side]) for side in SIDES))
        standardized = self.model.standardized(base_rating)
        ratings = self.network(user, item, PairInputs(standardized, ids=standardized[:0]))
        return torch.lerp(standardized, ratings, self.model.trust)

    def _encode_history(self, side: Side) -> tuple[Tensor, Tensor]:
        """Return the attention score and the vector of each review that the prediction reads."""

        def read(rows: np.ndarray) -> np.ndarray:
            parts = np.array_split(rows, 1 + len(rows) // _REVIEWS_AT_ONCE)
            encodings = (self.network.read(side, self._inputs(side, part)) for part in parts)
            return torch.cat([torch.column_stack(each[:2]) for each in encodings]).cpu().numpy()

        table = self.history.cache.per_review.get((self.network, side), self.rows[side], read)
        both = torch.as_tensor(table, device=self.model.device)
        return both[:, 0], both[:, 1:]

    def _inputs(self, side: Side, rows: np.ndarray, documents: Documents | None = None) -> ReviewInputs:
        reviews = self.history.reviews
        words = self.model.encode(reviews.documents(rows)) if documents is None else documents
        return self.model.review_source(reviews, lambda _: words)(side, rows)


def _pool_all(scores: Tensor, values: Tensor) -> PooledReviews:
    return PooledReviews(scores.softmax(0)[None] @ values, scores.logsumexp(0).clamp(min=EMPTY)[None])
