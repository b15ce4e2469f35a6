"""This module learns word vectors from the training text, by truncated SVD of a PPMI matrix."""

import numba
import numpy as np
import torch

from reviewrec.features.linalg import randomized_eigh
from reviewrec.kernels.jit import thread_count, threaded_kernel
from reviewrec.text.vocabulary import UNKNOWN_WORD, Documents

_CONTEXT_WORDS = 768
_WINDOW = 4
_NOISE = 0.4
_ENOUGH_TOKENS = 30_000_000
_MOST_THREADS = 8  # each has a table of its own


def learn_vectors(documents: Documents, words: int, size: int) -> torch.Tensor:
    """Factor the positive pointwise mutual information between each word and the commonest words near it.

    Returns ``[words, size]``. A random part is added, which draws on torch's generator.
    """
    sample = documents.take(slice(None, None, 1 + int(documents.lengths.sum()) // _ENOUGH_TOKENS))
    contexts = min(words, max(_CONTEXT_WORDS, 2 * size))
    thread_counts = torch.zeros(min(thread_count(), _MOST_THREADS), words, contexts)
    _count_neighbours(sample.ids, sample.starts, sample.ends, thread_counts.numpy())
    counts = thread_counts.sum(0) if len(thread_counts) > 1 else thread_counts[0]
    context_share = counts.sum(0) ** 0.75  # flattened, so that a rare context does not dominate
    context_share /= context_share.sum().clamp(min=1)
    counts /= counts.sum(1, keepdim=True).clamp(min=1)
    ppmi = counts.div_(context_share.clamp(min=1e-12)).clamp_(min=1).log_()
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


@threaded_kernel
def _count_neighbours(
    ids: np.ndarray, starts: np.ndarray, ends: np.ndarray, thread_counts: np.ndarray
) -> None:
    threads, _, contexts = thread_counts.shape
    for thread in numba.prange(threads):
        for document in range(np.int64(thread), len(starts), threads):
            start, end = starts[document], ends[document]
            for centre in range(start, end):
                row = thread_counts[thread, ids[centre]]
                for near in range(max(start, centre - _WINDOW), min(end, centre + _WINDOW + 1)):
                    # Branch-free: whatever is not a context word adds nothing to column 0.
                    context = ids[near] * (ids[near] < contexts) * (near != centre)
                    row[context] += np.float32(context != UNKNOWN_WORD)
