"""This module learns word vectors from the training text, by truncated SVD of a PPMI matrix."""

import numpy as np
import torch

from reviewrec.features.cooccurrence import CONTEXT_WORDS, ppmi_matrix
from reviewrec.features.linalg import randomized_eigh
from reviewrec.text.vocabulary import UNKNOWN_WORD, Documents

_NOISE = 0.4


def learn_vectors(documents: Documents, words: int, size: int) -> torch.Tensor:
    """Factor the positive pointwise mutual information between each word and the commonest words near it.

    Returns ``[words, size]``. A random part is added, which draws on torch's generator.
    """
    ppmi = torch.from_numpy(ppmi_matrix(documents, words, max(CONTEXT_WORDS, 2 * size)))
    vectors = standardize(_truncated_svd(ppmi, size), ppmi.any(1))
    # Opposites occur in the same contexts. A random part still lets a network tell "great" from "awful".
    vectors[1:] += _NOISE * torch.randn_like(vectors[1:])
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
