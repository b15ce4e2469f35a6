"""What is asked of a model whose attention can be shown."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    import numpy as np
    import polars as pl

    from reviewrec.data.reviews import Side
    from reviewrec.text.vocabulary import Documents, Vocabulary


class Attention(NamedTuple):
    """R reviews with T tokens, as one tower read them. Token arrays follow ``documents.ids``.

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
    @property
    def vocabulary(self) -> Vocabulary: ...

    def word_attention(self, rows: np.ndarray) -> tuple[Documents, np.ndarray]:
        """Some known reviews, and the attention to each token: MAHR's in the item tower, or DRR's."""


class AttentionReader(WordAttentionReader, Protocol):
    def read(self, side: Side, reviews: np.ndarray | pl.Series) -> Attention:
        """Read some rows of the known reviews, or texts by strangers, with the user or the item tower."""
