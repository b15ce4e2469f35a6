"""Extract the attention that a trained MAHR gives to reviews and words."""

from typing import Any

import numpy as np
import polars as pl
import torch

from reviewrec.data.codes import UNKNOWN
from reviewrec.data.history import History
from reviewrec.data.ragged import runs
from reviewrec.data.reviews import OTHER, Side
from reviewrec.models.attention import Attention
from reviewrec.models.towers import TowerPredictor
from reviewrec.nn.towers import ReviewInputs
from reviewrec.text.vocabulary import Documents, Vocabulary

_TOKENS_AT_ONCE = 2**20


class MAHRAttentionReader:
    """This is the ``AttentionReader`` of a trained MAHR and the known reviews."""

    def __init__(self, model: TowerPredictor[Any], history: History) -> None:
        self._model, self.history = model, history

    @property
    def vocabulary(self) -> Vocabulary:
        """Return the vocabulary that the documents' token ids refer to."""
        return self._model.vocabulary

    @torch.no_grad()
    def read(self, side: Side, reviews: np.ndarray | pl.Series) -> Attention:
        """Compute one tower's attention to some rows of the known reviews, or to new texts."""
        model, known = self._model, self.history.reviews
        if isinstance(reviews, pl.Series):
            documents, others = model.encode(reviews), np.full(len(reviews), UNKNOWN)
            ids, unrated = model.embedding_rows(OTHER[side], others), model.standardized(others * np.nan)
            inputs = ReviewInputs(documents, ids, unrated)
        else:
            documents = model.encode(known.documents(reviews))
            inputs = model.review_source(known, lambda _: documents)(side, reviews)
        parts = (
            model.network.tower(side).attention_arrays(model.network.vectors, inputs.take(run))
            for run in _runs_of(documents)
        )
        gates, effects, scores, implied = map(np.concatenate, zip(*parts, strict=True))
        return Attention(
            documents, gates, model.spread * effects, scores, model.centre + model.spread * implied
        )

    @torch.no_grad()
    def word_attention(self, rows: np.ndarray) -> tuple[Documents, np.ndarray]:
        """Return some known reviews, and the item tower's attention to each token, from 0 to 1."""
        documents, network = self._model.encode(self.history.reviews.documents(rows)), self._model.network
        gates = [
            network.item.encoder(network.vectors, documents.take(run)).gates for run in _runs_of(documents)
        ]
        return documents, torch.cat(gates).cpu().numpy()


def _runs_of(documents: Documents) -> list[slice]:
    return runs(documents.lengths, _TOKENS_AT_ONCE) or [slice(0)]
