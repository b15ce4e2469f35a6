"""Define the interfaces of a model whose attention can be shown."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    import numpy as np
    import polars as pl

    from reviewrec.data.reviews import Side
    from reviewrec.text.vocabulary import Documents, Vocabulary


class Attention(NamedTuple):
    """This is one tower's attention to R reviews with T tokens. Token arrays follow ``documents.ids``.

    Attributes:
        documents: The first words of each review's title and text, in the reader's vocabulary.
        gates: Each token's word attention, from 0 to 1, ``[T]``.
        contributions: What each token adds to its review's implied rating, on the rating scale, ``[T]``.
        scores: Each review's attention before the softmax, ``[R]``.
        implied: The rating that each review's words imply, ``[R]``.
    """

    documents: Documents
    gates: np.ndarray
    contributions: np.ndarray
    scores: np.ndarray
    implied: np.ndarray


class WordAttentionReader(Protocol):
    """A word attention reader exposes a trained model's attention to each token."""

    @property
    def vocabulary(self) -> Vocabulary:
        """Return the vocabulary that the documents' token ids refer to."""

    def word_attention(self, rows: np.ndarray) -> tuple[Documents, np.ndarray]:
        """Return some known reviews and each token's attention: MAHR's in the item tower, or DRR's."""


class AttentionReader(WordAttentionReader, Protocol):
    """An attention reader exposes a trained model's attention to both reviews and words."""

    def read(self, side: Side, reviews: np.ndarray | pl.Series) -> Attention:
        """Compute one tower's attention to some rows of the known reviews, or to new texts."""
