"""This module makes word vectors: from the training text's PPMI matrix, or with the pretrained encoder."""

import numpy as np
import torch

from reviewrec.errors import SettingsError
from reviewrec.features.cooccurrence import CONTEXT_WORDS, ppmi_matrix
from reviewrec.features.linalg import randomized_eigh
from reviewrec.text import onnx_encoder
from reviewrec.text.vocabulary import UNKNOWN_WORD, Documents, Vocabulary

POLARITY_COLUMN, STRENGTH_COLUMN = -1, -2
"""These columns hold the least of a vector's meaning, so ``with_sentiment`` takes them over."""

_NOISE = 0.4
_POLARITY_SCALE = 8.0


def learn_vectors(documents: Documents, words: int, size: int) -> torch.Tensor:
    """Factor the positive pointwise mutual information between each word and the commonest words near it.

    Returns ``[words, size]``. A random part is added, which draws on torch's generator.
    """
    ppmi = torch.from_numpy(ppmi_matrix(documents, words, max(CONTEXT_WORDS, 2 * size)))
    vectors = standardize(_truncated_svd(ppmi, size), ppmi.any(1))
    # Opposites occur in the same contexts. A random part still lets a network tell "great" from "awful".
    vectors[1:] += _NOISE * torch.randn_like(vectors[1:])
    return vectors


def encoder_vectors(vocabulary: Vocabulary, size: int) -> torch.Tensor:
    """Embed each word with the pretrained English encoder, and keep ``size`` principal components."""
    if (folder := onnx_encoder.fetch()) is None:
        raise SettingsError(
            f"word_vectors=encoder needs {onnx_encoder.REPOSITORY}, which could not be downloaded. "
            "Name a GloVe or word2vec file, or leave the setting out to learn vectors from the reviews."
        )
    embedded = torch.from_numpy(onnx_encoder.OnnxEncoder(folder).embed(vocabulary.words))
    return standardize(_truncated_svd(embedded - embedded.mean(0), size), embedded.any(1))


def with_sentiment(vectors: torch.Tensor, polarity: np.ndarray) -> torch.Tensor:
    """Write each word's polarity, and its strength, into two columns of the vectors.

    A network would need thousands of steps to learn what counting words tells at once.
    """
    scaled = torch.from_numpy(_POLARITY_SCALE * polarity)
    vectors[:, STRENGTH_COLUMN], vectors[:, POLARITY_COLUMN] = scaled.abs(), scaled
    return vectors


def _truncated_svd(matrix: torch.Tensor, size: int) -> torch.Tensor:
    """Give U √S for the leading singular vectors U and values S, with zeros for any that are lacking."""

    def gram(vectors: np.ndarray) -> np.ndarray:
        # The large products stay in torch: NumPy's BLAS threads would spin on the cores that it needs next.
        return (matrix.T @ (matrix @ torch.from_numpy(vectors))).numpy()

    right, squares = randomized_eigh(gram, matrix.shape[1], size, np.random.default_rng(0), iterations=1)
    return matrix @ torch.from_numpy(right / squares.clip(min=1e-12) ** 0.25)


def standardize(vectors: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
    """Centre the vectors and give their entries unit size, so that one learning rate suits any source.

    A word that is not ``present`` gets a random direction, and stays distinct from the others.
    """
    centre = vectors[present].sum(0) / (present.sum() + 1)
    vectors = torch.where(present[:, None], vectors - centre, torch.randn_like(vectors))
    vectors = torch.nn.functional.normalize(vectors, dim=1) * vectors.shape[1] ** 0.5
    vectors[UNKNOWN_WORD] = 0
    return vectors
