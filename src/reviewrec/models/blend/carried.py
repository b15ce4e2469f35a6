"""The MAHR that a blend carries for its attention."""

from __future__ import annotations

import json
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from reviewrec.data.history import History
from reviewrec.data.reviews import Reviews
from reviewrec.models.base import Arrays
from reviewrec.models.companions import within
from reviewrec.text.vocabulary import Documents, Vocabulary
from reviewrec.training.costs import BLEND
from reviewrec.training.examples import Validation
from reviewrec.training.job import Job
from reviewrec.training.progress import Progress

if TYPE_CHECKING:
    from reviewrec.models.mahr import MAHR

_ENOUGH_STEPS, _LARGEST_BATCH = 32, 2048


class Gates(NamedTuple):
    """A ``WordReader`` that needs no torch: the carried MAHR's gate sees one word, so it is a table."""

    reviews: Reviews
    vocabulary: Vocabulary
    gates: np.ndarray
    max_words: int

    def word_attention(self, rows: np.ndarray) -> tuple[Documents, np.ndarray]:
        documents = self.vocabulary.encode(self.reviews.documents(rows), self.max_words)
        return documents, self.gates[documents.ids]


class Carried:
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
        job: Job,
        seed: int,
        epochs: int,
    ) -> Carried:
        from reviewrec.models.mahr import MAHR, READER_SETTINGS

        pace = _pace(len(history.reviews), epochs, READER_SETTINGS["batch_size"])
        mahr = MAHR(device=device, seed=seed, **READER_SETTINGS | pace)
        mahr.job = job
        mahr._learn(history, validation, progress)
        written = np.frombuffer(mahr.settings.model_dump_json().encode(), np.uint8)
        return cls(mahr._arrays() | {"settings": written}, device)

    @cached_property
    def mahr(self) -> MAHR:
        """With its weights, and no history yet."""
        from reviewrec.models.mahr import MAHR

        mahr = MAHR(device=self._device, **self._settings)
        mahr._restore(self.arrays)
        return mahr

    def gates_in(self, reviews: Reviews) -> Gates:
        return Gates(reviews, *self._gate_table, self._settings["max_words"])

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
