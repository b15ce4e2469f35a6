"""Compute a text CNN's word gate, convolution and max pooling over ragged reviews, in one pass.

With ``table[w, k] = vectors[w] · W_k`` the convolution is a sum of table rows. Only the position of each
filter's maximum is kept, and the backward pass visits only those.

Shapes: R reviews with T tokens in all, V distinct words, K taps, J gate taps, F filters, D vector size.
F is a multiple of ``LANES``, D of ``VECTOR_STEP`` and V of ``WORDS_AT_ONCE``. ``taps`` and ``gate_taps`` are
``tuple(range(K))`` and ``tuple(range(J))``: a tuple's length is known at compile time, so its loops unroll.
Thread ``n`` takes reviews ``bounds[n]`` to ``bounds[n + 1]``.
"""

from typing import Any

import numba
import numpy as np

from reviewrec.kernels.jit import inlined_kernel, kernel, threaded_kernel
from reviewrec.kernels.simd import (
    LANES,
    broadcast,
    load,
    maximum,
    multiply_add,
    prefetch,
    reduce_sum,
    store,
    where_greater,
)

WORDS_AT_ONCE, VECTOR_STEP = 8, 4 * LANES
_AHEAD = 24  # tokens, whose table rows are fetched before they are needed
_REVIEWS_AT_ONCE = 16  # whose words' vectors stay in the core's own cache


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
    tokens: np.ndarray,
    offsets: np.ndarray,
    bounds: np.ndarray,
    gate_taps: tuple[int, ...],
    logits: np.ndarray,
) -> np.ndarray:
    """Sum each token's gate logit ``[T]`` from its neighbours' rows of ``logits [V, J]``."""
    sums = np.empty(len(tokens), dtype=np.float32)
    for thread in numba.prange(len(bounds) - 1):
        width = len(gate_taps)
        for review in range(bounds[thread], bounds[thread + 1]):
            start, length = offsets[review], offsets[review + 1] - offsets[review]
            for at in range(length):
                total = np.float32(0)
                for tap in range(width):
                    near = at + tap - width // 2
                    if 0 <= near < length:
                        total += logits[tokens[np.uint64(start + near)], np.uint64(tap)]
                sums[np.uint64(start + at)] = total
    return sums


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
    Threads get equal shares of the pairs of a block and a review.
    """
    reviews, filters = maxima.shape
    # The reviews with gaps between them, where a weight of zero stands for the padding.
    size = len(tokens) + (reviews + 1) * len(taps) + _AHEAD
    rows, weights = np.zeros(size, dtype=np.uint32), np.zeros(size, dtype=np.float32)
    for review in numba.prange(reviews):
        shift = np.int64(review) * len(taps) + (len(taps) - 1) // 2
        for at in range(np.uint64(offsets[review]), np.uint64(offsets[review + 1])):
            rows[at + np.uint64(shift)] = tokens[at] * len(taps) * LANES
            weights[at + np.uint64(shift)] = gates[at]
    for thread in numba.prange(len(tables)):
        width, table = len(taps), tables[thread]
        low = np.int64(thread) * len(columns) * reviews // len(tables)
        high = (np.int64(thread) + 1) * len(columns) * reviews // len(tables)
        for block in range(low // max(reviews, 1), -(-high // max(reviews, 1))):
            _fill_table(vectors, columns[block], table)
            for review in range(max(low - block * reviews, 0), min(high - block * reviews, reviews)):
                best, best_position = broadcast(-np.inf), broadcast(0)
                position, one = broadcast(0), broadcast(1)
                for first in range(offsets[review] + review * width, offsets[review + 1] + review * width):
                    total = broadcast(0)
                    for tap in range(width):
                        near = np.uint64(first + tap)
                        prefetch(table, rows[np.uint64(first + _AHEAD)] + tap * LANES)
                        row = load(table, rows[near] + tap * LANES)
                        total = multiply_add(broadcast(weights[near]), row, total)
                    best_position = where_greater(total, best, position, best_position)
                    best = maximum(total, best)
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
    gate_taps: tuple[int, ...],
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
    filters, size = argmax.shape[1], vectors.shape[1]
    d_gates = np.zeros(len(tokens), dtype=np.float32)
    for thread in numba.prange(len(bounds) - 1):
        width, gate_width = len(taps), len(gate_taps)
        own_weight, own_logits, own_vectors = d_weight[thread], d_logits[thread], d_vectors[thread]
        for first in range(bounds[thread], bounds[thread + 1], _REVIEWS_AT_ONCE):
            last = min(first + _REVIEWS_AT_ONCE, bounds[thread + 1])
            for unit in range(filters):
                for tap in range(width):
                    for block in range(0, size, VECTOR_STEP):
                        # One filter's weights at one tap, and their gradients, stay in registers.
                        column = (tap * filters + unit) * size + block
                        filter_, d_filter = _load(weight, column), _load(own_weight, column)
                        for review in range(np.uint64(first), np.uint64(last)):
                            gradient, start = upstream[review, np.uint64(unit)], offsets[review]
                            near = np.int64(argmax[review, np.uint64(unit)]) + tap - (width - 1) // 2
                            if gradient != 0 and 0 <= near < offsets[review + np.uint64(1)] - start:
                                at = np.uint64(start + near)
                                word, scale = tokens[at] * size + block, broadcast(gradient * gates[at])
                                vector = _load(vectors, word)
                                d_filter = _add_scaled(d_filter, scale, vector)
                                d_gates[at] += gradient * _dot(vector, filter_)
                                if own_vectors.size:
                                    _store(
                                        own_vectors,
                                        word,
                                        _add_scaled(_load(own_vectors, word), scale, filter_),
                                    )
                        _store(own_weight, column, d_filter)
            for review in range(first, last):
                start, length = offsets[review], offsets[review + 1] - offsets[review]
                for centre in range(length):
                    value = gates[np.uint64(start + centre)]
                    d_logit = d_gates[np.uint64(start + centre)] * value * (np.float32(1) - value)
                    for gate_tap in range(gate_width):
                        neighbour = centre + gate_tap - gate_width // 2
                        if 0 <= neighbour < length:
                            own_logits[gate_rows[np.uint64(start + neighbour)], np.uint64(gate_tap)] += (
                                d_logit
                            )


# These work on ``VECTOR_STEP`` numbers, as four SIMD vectors.


@inlined_kernel
def _load(array: np.ndarray, at: int) -> Any:
    return load(array, at), load(array, at + LANES), load(array, at + 2 * LANES), load(array, at + 3 * LANES)


@inlined_kernel
def _store(array: np.ndarray, at: int, x: Any) -> None:
    store(array, at, x[0])
    store(array, at + LANES, x[1])
    store(array, at + 2 * LANES, x[2])
    store(array, at + 3 * LANES, x[3])


@inlined_kernel
def _add_scaled(y: Any, scale: Any, x: Any) -> Any:
    return y[0] + scale * x[0], y[1] + scale * x[1], y[2] + scale * x[2], y[3] + scale * x[3]


@inlined_kernel
def _dot(x: Any, y: Any) -> Any:
    return reduce_sum(x[0] * y[0] + x[1] * y[1] + x[2] * y[2] + x[3] * y[3])
