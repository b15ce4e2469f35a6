"""Compute a text CNN's word gate, convolution and max pooling over ragged reviews, in one pass.

With ``table[w, k] = vectors[w] · W_k`` the convolution is a sum of table rows. Only the position of each
filter's maximum is kept, and the backward pass visits only those.

Shapes: R reviews with T tokens in all, V distinct words, K taps, J gate taps, F filters, D vector size.
F and D are multiples of ``LANES``, and V of ``WORDS_AT_ONCE``. ``taps`` is ``tuple(range(K))``: a tuple's
length is known at compile time, so the loops over it unroll.
Thread ``n`` takes reviews ``bounds[n]`` to ``bounds[n + 1]``.
"""

import numba
import numpy as np

from reviewrec.kernels.jit import kernel, threaded_kernel
from reviewrec.kernels.simd import LANES, broadcast, load, multiply_add, reduce_sum, store, where_greater

WORDS_AT_ONCE = 8


def renumber_words(
    ids: np.ndarray, starts: np.ndarray, ends: np.ndarray, offsets: np.ndarray, vocabulary_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct words ``[V]`` of some documents, and the tokens ``[T]`` as indices into them."""
    tokens, place = np.empty(offsets[-1], dtype=np.uint32), np.zeros(vocabulary_size, dtype=np.uint32)
    words = np.zeros(vocabulary_size + WORDS_AT_ONCE, dtype=np.int64)
    count = _renumber(ids, np.ascontiguousarray(starts), np.ascontiguousarray(ends), tokens, place, words)
    return words[: count + -count % WORDS_AT_ONCE], tokens


@kernel
def _renumber(
    ids: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    tokens: np.ndarray,
    place: np.ndarray,
    words: np.ndarray,
) -> int:
    filled = np.uint64(0)
    for review in range(len(starts)):
        for at in range(np.uint64(starts[review]), np.uint64(ends[review])):
            tokens[filled] = word = np.uint32(ids[at])
            place[word] = 1
            filled += np.uint64(1)
    count = 0
    for number in range(len(place)):
        if place[number]:
            place[number], words[count] = count, number
            count += 1
    for at in range(len(tokens)):
        tokens[at] = place[tokens[at]]
    return count


@threaded_kernel
def gate(
    tokens: np.ndarray, offsets: np.ndarray, bounds: np.ndarray, odds: np.ndarray, threshold: float
) -> np.ndarray:
    """Compute each token's sigmoid gate ``[T]``. ``odds [V, J]`` is exp(-logit), so no token needs an exp."""
    gates = np.empty(len(tokens), dtype=np.float32)
    width = odds.shape[1]
    half = width // 2
    for thread in numba.prange(len(bounds) - 1):
        for review in range(bounds[thread], bounds[thread + 1]):
            start, end = offsets[review], offsets[review + 1]
            for at in range(start, end):
                against = 1.0 if width else 0.0
                for tap in range(max(0, start + half - at), min(width, end + half - at)):
                    against *= odds[tokens[np.uint64(at + tap - half)], np.uint64(tap)]
                value = 1.0 / (1.0 + against)
                gates[at] = 0.0 if value < threshold else value
    return gates


@kernel
def _fill_table(vectors: np.ndarray, columns: np.ndarray, table: np.ndarray) -> None:
    """Set ``table[w, k] = vectors[w] @ columns[k]``, eight words at a time to keep sums in registers."""
    width, size, _ = columns.shape
    for word in range(0, len(vectors), WORDS_AT_ONCE):
        for tap in range(width):
            a = b = c = d = e = f = g = h = broadcast(0)
            for entry in range(size):
                column, w = load(columns, (tap * size + entry) * LANES), np.uint64(word)
                a = multiply_add(broadcast(vectors[w, entry]), column, a)
                b = multiply_add(broadcast(vectors[w + np.uint64(1), entry]), column, b)
                c = multiply_add(broadcast(vectors[w + np.uint64(2), entry]), column, c)
                d = multiply_add(broadcast(vectors[w + np.uint64(3), entry]), column, d)
                e = multiply_add(broadcast(vectors[w + np.uint64(4), entry]), column, e)
                f = multiply_add(broadcast(vectors[w + np.uint64(5), entry]), column, f)
                g = multiply_add(broadcast(vectors[w + np.uint64(6), entry]), column, g)
                h = multiply_add(broadcast(vectors[w + np.uint64(7), entry]), column, h)
            for step, total in enumerate((a, b, c, d, e, f, g, h)):
                store(table, ((word + step) * width + tap) * LANES, total)


@threaded_kernel
def forward(
    tokens: np.ndarray,
    offsets: np.ndarray,
    taps: tuple[int, ...],
    gates: np.ndarray,
    vectors: np.ndarray,
    columns: np.ndarray,
    tables: np.ndarray,
    maxima: np.ndarray,
    argmax: np.ndarray,
) -> None:
    """Fill ``maxima [R, F]``, with -inf for an empty review, and their positions ``argmax [R, F]``.

    A thread takes one block of ``LANES`` filters at a time, from ``columns [F / LANES, K, D, LANES]``. That
    block's table, in the thread's row of ``tables``, is small enough to stay in the core's own cache.
    """
    reviews, filters = maxima.shape
    # The reviews with gaps between them, where a weight of zero stands for the padding.
    size = len(tokens) + (reviews + 1) * len(taps)
    rows, weights = np.zeros(size, dtype=np.uint32), np.zeros(size, dtype=np.float32)
    for review in numba.prange(reviews):
        shift = np.int64(review) * len(taps) + (len(taps) - 1) // 2
        for at in range(np.uint64(offsets[review]), np.uint64(offsets[review + 1])):
            rows[at + np.uint64(shift)] = tokens[at] * len(taps) * LANES
            weights[at + np.uint64(shift)] = gates[at]
    for thread in numba.prange(len(tables)):
        width, table = len(taps), tables[thread]
        for block in range(np.int64(thread), len(columns), len(tables)):
            _fill_table(vectors, columns[block], table)
            for review in range(reviews):
                best, best_position = broadcast(-np.inf), broadcast(0)
                position, one = broadcast(0), broadcast(1)
                for first in range(offsets[review] + review * width, offsets[review + 1] + review * width):
                    total = broadcast(0)
                    for tap in range(width):
                        near = np.uint64(first + tap)
                        row = load(table, rows[near] + tap * LANES)
                        total = multiply_add(broadcast(weights[near]), row, total)
                    best_position = where_greater(total, best, position, best_position)
                    best = where_greater(total, best, total, best)
                    position = multiply_add(one, one, position)
                store(maxima, review * filters + block * LANES, best)
                store(argmax, review * filters + block * LANES, best_position)


@threaded_kernel
def backward(
    tokens: np.ndarray,
    offsets: np.ndarray,
    taps: tuple[int, ...],
    gates: np.ndarray,
    vectors: np.ndarray,
    gate_rows: np.ndarray,
    bounds: np.ndarray,
    argmax: np.ndarray,
    weight: np.ndarray,
    upstream: np.ndarray,
    d_weight: np.ndarray,
    d_logits: np.ndarray,
    d_vectors: np.ndarray,
) -> None:
    """Add the gradients of ``weight [K * F, D]``, the gate logits ``[V, J]`` and ``vectors [V, D]``.

    ``gate_rows [T]`` is each token's row of the logits, as ``gate`` was given it.
    Each gradient has one copy per thread, in a leading axis. One with no entries is skipped.
    """
    filters, size, gate_width = argmax.shape[1], vectors.shape[1], d_logits.shape[2]
    for thread in numba.prange(len(bounds) - 1):
        width, first, last = len(taps), bounds[thread], bounds[thread + 1]
        own_weight, own_logits, own_vectors = d_weight[thread], d_logits[thread], d_vectors[thread]
        base = offsets[first]
        d_gates = np.zeros(offsets[last] - base, dtype=np.float32)
        for review in range(first, last):
            start, end = offsets[review], offsets[review + 1]
            for unit in range(filters):
                gradient = upstream[review, unit]
                if gradient == 0:
                    continue
                for tap in range(width):
                    at = start + np.int64(argmax[review, unit]) + tap - (width - 1) // 2
                    if start <= at < end:
                        word, column = np.int64(tokens[np.uint64(at)]), tap * filters + unit
                        scale, product = broadcast(gradient * gates[np.uint64(at)]), broadcast(0)
                        for block in range(0, size, LANES):
                            of_word, of_column = word * size + block, column * size + block
                            vector, filter_ = load(vectors, of_word), load(weight, of_column)
                            product = multiply_add(vector, filter_, product)
                            store(
                                own_weight,
                                of_column,
                                multiply_add(scale, vector, load(own_weight, of_column)),
                            )
                            if own_vectors.size:
                                store(
                                    own_vectors,
                                    of_word,
                                    multiply_add(scale, filter_, load(own_vectors, of_word)),
                                )
                        d_gates[np.uint64(at - base)] += gradient * reduce_sum(product)
            for centre in range(start, end):
                value = gates[np.uint64(centre)]
                d_logit = d_gates[np.uint64(centre - base)] * value * (np.float32(1) - value)
                half = gate_width // 2
                for tap in range(max(0, start + half - centre), min(gate_width, end + half - centre)):
                    own_logits[gate_rows[np.uint64(centre + tap - half)], np.uint64(tap)] += d_logit
