"""A small MAHR that is learned only for its attention, beside a model that has none."""

from __future__ import annotations

import json
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from reviewrec.data.arrays import Arrays, within
from reviewrec.data.history import History
from reviewrec.data.reviews import Reviews
from reviewrec.models.attention import AttentionReader
from reviewrec.models.predictor import Predictor
from reviewrec.text.vocabulary import Documents, Vocabulary
from reviewrec.training.holdout import Holdout
from reviewrec.training.progress import Progress

_ENOUGH_STEPS, _LARGEST_BATCH = 32, 2048
_ENOUGH_REVIEWS = 500_000  # no epoch starts once so many have been read


class WordGateTable(NamedTuple):
    """A ``WordAttentionReader`` that needs no torch: this MAHR's gate sees one word, so it is a table."""

    reviews: Reviews
    vocabulary: Vocabulary
    gates: np.ndarray
    max_words: int

    def word_attention(self, rows: np.ndarray) -> tuple[Documents, np.ndarray]:
        documents = self.vocabulary.encode(self.reviews.documents(rows), self.max_words)
        return documents, self.gates[documents.ids]


class AttentionModel:
    """An auxiliary model. It is kept as arrays, so that torch is imported only to learn it or to run it."""

    name: ClassVar[str] = "attention"

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self._predictors: dict[str, Predictor[Any]] = {}

    @classmethod
    def learn(cls, history: History, beside: Predictor[Any], progress: Progress) -> AttentionModel:
        """Train a MAHR on some reviews, with the seed, epochs, device and job of the model ``beside`` it."""
        from reviewrec.models.mahr.predictor import MAHRPredictor
        from reviewrec.models.mahr.settings import READER_SETTINGS, MAHRSettings

        reviews, given = history.reviews, beside.settings
        parts = Holdout.drawn(reviews, history.rule, given.validation_share, given.seed)
        same_codes = {side: ids.names for side, ids in reviews.ids.items()}
        train = History(replace(parts.train, roster=same_codes), history.rule)
        pace = _pace(len(train.reviews), given.epochs, READER_SETTINGS["batch_size"])
        settings = MAHRSettings.parse(READER_SETTINGS | pace | {"seed": given.seed}, "mahr")
        mahr = MAHRPredictor(settings, beside.device, beside.job)
        progress.note("Training the MAHR that gives attention.")
        mahr.fit(train, parts.validation(train, with_documents=False), progress)
        return cls(
            mahr.to_arrays() | {"settings": np.frombuffer(settings.model_dump_json().encode(), np.uint8)}
        )

    def to_arrays(self) -> Arrays:
        return self.arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> AttentionModel:
        return cls(arrays)

    def reader(self, history: History, device: str) -> AttentionReader | None:
        """Give access to the attention on the reviews of a history, and on their words."""
        if device not in self._predictors:
            from reviewrec.models.mahr.predictor import MAHRPredictor

            mahr = MAHRPredictor(MAHRPredictor.Settings.parse(self._settings, "mahr"), device)
            mahr.load_arrays(self.arrays)
            self._predictors[device] = mahr
        return self._predictors[device].attention_reader(history)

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
        "epochs": min(epochs, -(-_ENOUGH_REVIEWS // reviews)),
        "batch_size": max(batch_size, min(reviews // _ENOUGH_STEPS, _LARGEST_BATCH)),
    }
