"""This module predicts a review's rating from its pretrained sentence embedding, by ridge regression."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from reviewrec.data.arrays import Arrays
from reviewrec.errors import SettingsError
from reviewrec.features.text_rating import FOLDS, folds_of
from reviewrec.text.sentence_encoder import SentenceEncoder

_PENALTY = 3.0


@dataclass(frozen=True, eq=False)
class EmbeddingRidge:
    """These ridge regressions are cross-fitted in the same folds as ``TextRatingRegressor``.

    Attributes:
        weights: The last row is the intercepts, ``[size + 1, 2 · FOLDS]``.
        fingerprint: Of the encoder that they were learned with.
    """

    encoder: SentenceEncoder
    weights: np.ndarray
    fingerprint: np.ndarray

    @classmethod
    def learn(
        cls, encoder: SentenceEncoder, texts: pl.Series, ratings: np.ndarray, codes: np.ndarray
    ) -> EmbeddingRidge:
        """Solve one regression for each fold, from texts, standardised ratings and ``codes [R, 2]``."""
        inputs, folds = _inputs(encoder, texts), folds_of(codes)
        penalty = _PENALTY * np.eye(inputs.shape[1])
        weights = [
            np.linalg.solve(inputs[seen].T @ inputs[seen] + penalty, ratings[seen] @ inputs[seen])
            for seen in ((folds != model).all(axis=1) for model in range(2 * FOLDS))
        ]
        return cls(encoder, np.array(weights, np.float32).T, np.frombuffer(encoder.fingerprint, np.uint8))

    def predict(self, texts: pl.Series, codes: np.ndarray) -> np.ndarray:
        """Predict each text's rating out of its user's fold and out of its item's, ``[R, 2]``."""
        if self.encoder.fingerprint != self.fingerprint.tobytes():
            raise SettingsError(
                f"The encoder {self.encoder.name!r} has other weights than this model was trained with. "
                "Put the old ones back, or train again."
            )
        text_ratings = np.einsum("rk,km->rm", _inputs(self.encoder, texts), self.weights)
        return np.take_along_axis(text_ratings, folds_of(codes), axis=1)

    def to_arrays(self) -> Arrays:
        """Give the arrays to save."""
        return {"encoder.weights": self.weights, "encoder.fingerprint": self.fingerprint}

    @classmethod
    def from_arrays(cls, arrays: Arrays, encoder: SentenceEncoder) -> EmbeddingRidge:
        """Take back what ``to_arrays`` gave."""
        return cls(encoder, arrays["encoder.weights"], arrays["encoder.fingerprint"])


def _inputs(encoder: SentenceEncoder, texts: pl.Series) -> np.ndarray:
    return np.pad(encoder.encode(texts).astype(np.float32), ((0, 0), (0, 1)), constant_values=1)
