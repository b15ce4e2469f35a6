"""The MAHR that a blend carries for its attention."""

from __future__ import annotations

import json
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from reviewrec.api.auxiliary import within
from reviewrec.api.model import Arrays
from reviewrec.data.history import History
from reviewrec.data.reviews import Reviews
from reviewrec.text.vocabulary import Documents, Vocabulary
from reviewrec.training.examples import Validation
from reviewrec.training.job import TrainingJob
from reviewrec.training.progress import Progress
from reviewrec.training.resource_estimate import BLEND

if TYPE_CHECKING:
    from reviewrec.models.mahr.predictor import MAHRPredictor

_ENOUGH_STEPS, _LARGEST_BATCH = 32, 2048


class WordGateTable(NamedTuple):
    """A ``WordAttentionReader`` that needs no torch: the carried MAHR's gate sees one word, so it is a table."""

    reviews: Reviews
    vocabulary: Vocabulary
    gates: np.ndarray
    max_words: int

    def word_attention(self, rows: np.ndarray) -> tuple[Documents, np.ndarray]:
        documents = self.vocabulary.encode(self.reviews.documents(rows), self.max_words)
        return documents, self.gates[documents.ids]


class AttentionModel:
    """Kept as arrays until it is asked for, since rating and recommending need no torch."""

    def __init__(self, arrays: Arrays, device: str) -> None:
        self.arrays, self._device = arrays, device

    @classmethod
    def learn(
        cls,
        history: History,
        validation: Validation,
        progress: Progress,
        device: str,
        job: TrainingJob,
        seed: int,
        epochs: int,
    ) -> AttentionModel:
        from reviewrec.models.mahr.predictor import READER_SETTINGS, MAHRPredictor

        pace = _pace(len(history.reviews), epochs, READER_SETTINGS["batch_size"])
        mahr = MAHRPredictor(device=device, seed=seed, **READER_SETTINGS | pace)
        mahr.job = job
        mahr._learn(history, validation, progress)
        written = np.frombuffer(mahr.settings.model_dump_json().encode(), np.uint8)
        return cls(mahr._arrays() | {"settings": written}, device)

    @cached_property
    def mahr(self) -> MAHRPredictor:
        """With its weights, and no history yet."""
        from reviewrec.models.mahr.predictor import MAHRPredictor

        mahr = MAHRPredictor(device=self._device, **self._settings)
        mahr._restore(self.arrays)
        return mahr

    def gates_in(self, reviews: Reviews) -> WordGateTable:
        return WordGateTable(reviews, *self._gate_table, self._settings["max_words"])

    @cached_property
    def _gate_table(self) -> tuple[Vocabulary, np.ndarray]:
        gate = within(self.arrays, "network.item.encoder.gate_")
        logits = np.einsum("vd,d->v", self.arrays["network.vectors"], *gate["weight"]) + gate["bias"]
        return Vocabulary.from_array(self.arrays["vocabulary"]), np.exp(-np.logaddexp(0, -logits))

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return json.loads(self.arrays["settings"].tobytes())


def _pace(reviews: int, epochs: int, batch_size: int) -> dict[str, int]:
    """What a word tells is learned in a few hundred steps, however large the table."""
    return {
        "epochs": BLEND.epochs(epochs, reviews),
        "batch_size": max(batch_size, min(reviews // _ENOUGH_STEPS, _LARGEST_BATCH)),
    }
