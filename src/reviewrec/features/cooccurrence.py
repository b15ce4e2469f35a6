"""This module counts which words occur near which, as positive pointwise mutual information (PPMI)."""

import numba
import numpy as np

from reviewrec.kernels.jit import thread_count, threaded_kernel
from reviewrec.text.vocabulary import UNKNOWN_WORD, Documents

CONTEXT_WORDS = 768
_WINDOW = 4
_ENOUGH_TOKENS = 30_000_000
_MOST_THREADS = 8  # each has a table of its own


def ppmi_matrix(documents: Documents, words: int, contexts: int = CONTEXT_WORDS) -> np.ndarray:
    """Give the PPMI of each word with each of the commonest words, ``[words, min(words, contexts)]``."""
    sample = documents.take(slice(None, None, 1 + int(documents.lengths.sum()) // _ENOUGH_TOKENS))
    thread_counts = np.zeros((min(thread_count(), _MOST_THREADS), words, min(words, contexts)), np.float32)
    _count_neighbours(sample.ids, sample.starts, sample.ends, thread_counts)
    counts = thread_counts[0]
    for more in thread_counts[1:]:
        counts += more
    context_share = counts.sum(0) ** 0.75  # flattened, so that a rare context does not dominate
    context_share /= max(context_share.sum(), 1)
    counts /= counts.sum(1, keepdims=True).clip(min=1)
    counts /= context_share.clip(min=1e-12)
    return np.log(counts.clip(min=1, out=counts), out=counts)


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
