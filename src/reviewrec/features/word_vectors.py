"""Word vectors learned from the training text."""

import numba
import numpy as np
import torch

from reviewrec.kernels.jit import thread_count, threaded_kernel
from reviewrec.text.vocabulary import UNKNOWN_WORD, Documents

_CONTEXT_WORDS = 768
_REACH = 4
_OWN_PART = 0.4
_ENOUGH_TOKENS = 30_000_000
_MOST_THREADS = 8  # each has a table of its own


def learn_vectors(documents: Documents, words: int, size: int) -> torch.Tensor:
    """Factor the positive pointwise mutual information between each word and the commonest words near it.

    Returns ``[words, size]``. The factorisation is randomised, and draws on torch's generator.
    """
    sample = documents.take(slice(None, None, 1 + int(documents.lengths.sum()) // _ENOUGH_TOKENS))
    contexts = min(words, max(_CONTEXT_WORDS, 2 * size))
    tallies = torch.zeros(min(thread_count(), _MOST_THREADS), words, contexts)
    _count_neighbours(sample.ids, sample.starts, sample.ends, tallies.numpy())
    counts = tallies.sum(0) if len(tallies) > 1 else tallies[0]
    context_share = counts.sum(0) ** 0.75  # flattened, so that a rare context does not dominate
    context_share /= context_share.sum().clamp(min=1)
    counts /= counts.sum(1, keepdim=True).clamp(min=1)
    information = counts.div_(context_share.clamp(min=1e-12)).clamp_(min=1).log_()
    left, strength, _ = torch.svd_lowrank(information, q=min(size + 8, contexts), niter=1)
    vectors = (left * strength.sqrt())[:, :size]
    vectors = standardize(torch.nn.functional.pad(vectors, (0, size - vectors.shape[1])), information.any(1))
    # Opposites keep the same company. A random part lets a network tell "great" from "awful" all the same.
    vectors[1:] += _OWN_PART * torch.randn_like(vectors[1:])
    return vectors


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
def _count_neighbours(ids: np.ndarray, starts: np.ndarray, ends: np.ndarray, tallies: np.ndarray) -> None:
    threads, _, contexts = tallies.shape
    for thread in numba.prange(threads):
        for document in range(np.int64(thread), len(starts), threads):
            start, end = starts[document], ends[document]
            for centre in range(start, end):
                row = tallies[thread, ids[centre]]
                for near in range(max(start, centre - _REACH), min(end, centre + _REACH + 1)):
                    # Branch-free: whatever is not a context word adds nothing to column 0.
                    context = ids[near] * (ids[near] < contexts) * (near != centre)
                    row[context] += np.float32(context != UNKNOWN_WORD)
