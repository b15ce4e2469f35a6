"""This module trains a small MAHR only for its attention, beside a model that has none."""

from __future__ import annotations

import json
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from reviewrec.data.arrays import Arrays, with_prefix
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
    """This reads word attention without torch: the MAHR's gate sees one word, so it is a lookup table."""

    reviews: Reviews
    vocabulary: Vocabulary
    gates: np.ndarray
    max_words: int

    def word_attention(self, rows: np.ndarray) -> tuple[Documents, np.ndarray]:
        """Tokenise some rows, and give each token's gate."""
        documents = self.vocabulary.encode(self.reviews.documents(rows), self.max_words)
        return documents, self.gates[documents.ids]


class AttentionModel:
    """This auxiliary model is kept as arrays, so that torch is imported only to learn it or to run it."""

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
        parts = Holdout.sample(reviews, history.rule, given.validation_share, given.seed)
        same_codes = {side: ids.names for side, ids in reviews.ids.items()}
        train = History(replace(parts.train, roster=same_codes), history.rule)
        schedule = _schedule(len(train.reviews), given.epochs, READER_SETTINGS["batch_size"])
        settings = MAHRSettings.parse(READER_SETTINGS | schedule | {"seed": given.seed}, "mahr")
        mahr = MAHRPredictor(settings, beside.device, beside.job)
        progress.note("Training the MAHR that gives attention.")
        mahr.fit(train, parts.validation(train, with_documents=False), progress)
        return cls(
            mahr.to_arrays() | {"settings": np.frombuffer(settings.model_dump_json().encode(), np.uint8)}
        )

    def to_arrays(self) -> Arrays:
        """Give the arrays to save."""
        return self.arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> AttentionModel:
        """Take back what ``to_arrays`` gave."""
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
        """Give the attention on the words of some reviews, without torch."""
        return WordGateTable(reviews, *self._gate_table, self._settings["max_words"])

    @cached_property
    def _gate_table(self) -> tuple[Vocabulary, np.ndarray]:
        gate = with_prefix(self.arrays, "network.item.encoder.gate_")
        logits = np.einsum("vd,d->v", self.arrays["network.vectors"], *gate["weight"]) + gate["bias"]
        return Vocabulary.from_array(self.arrays["vocabulary"]), np.exp(-np.logaddexp(0, -logits))

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return json.loads(self.arrays["settings"].tobytes())


def _schedule(reviews: int, epochs: int, batch_size: int) -> dict[str, int]:
    """Choose the epochs and the batch size: a few hundred steps are enough, however large the table."""
    return {
        "epochs": min(epochs, -(-_ENOUGH_REVIEWS // reviews)),
        "batch_size": max(batch_size, min(reviews // _ENOUGH_STEPS, _LARGEST_BATCH)),
    }
