"""The rating that a review's pretrained sentence vector implies."""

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
    """Ridge regressions from a unit vector to a standardised rating, in the folds of ``Verdicts``.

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
        inputs, folds = _inputs(encoder, texts), folds_of(codes)
        penalty = _PENALTY * np.eye(inputs.shape[1])
        weights = [
            np.linalg.solve(inputs[seen].T @ inputs[seen] + penalty, ratings[seen] @ inputs[seen])
            for seen in ((folds != model).all(axis=1) for model in range(2 * FOLDS))
        ]
        return cls(encoder, np.array(weights, np.float32).T, np.frombuffer(encoder.fingerprint, np.uint8))

    def read(self, texts: pl.Series, codes: np.ndarray) -> np.ndarray:
        """Each text's verdict as evidence on its user and on its item, ``[R, 2]``."""
        if self.encoder.fingerprint != self.fingerprint.tobytes():
            raise SettingsError(
                f"The encoder {self.encoder.name!r} has other weights than this model was trained with. "
                "Put the old ones back, or train again."
            )
        verdicts = np.einsum("rk,km->rm", _inputs(self.encoder, texts), self.weights)
        return np.take_along_axis(verdicts, folds_of(codes), axis=1)

    def to_arrays(self) -> Arrays:
        return {"encoder.weights": self.weights, "encoder.fingerprint": self.fingerprint}

    @classmethod
    def from_arrays(cls, arrays: Arrays, encoder: SentenceEncoder) -> EmbeddingRidge:
        return cls(encoder, arrays["encoder.weights"], arrays["encoder.fingerprint"])


def _inputs(encoder: SentenceEncoder, texts: pl.Series) -> np.ndarray:
    return np.pad(encoder.encode(texts).astype(np.float32), ((0, 0), (0, 1)), constant_values=1)
