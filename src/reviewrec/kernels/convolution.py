"""Compute a text CNN's word gate, convolution and max pooling over ragged reviews, in one pass.

With ``table[w, k] = vectors[w] · W_k`` the convolution is a sum of table rows. Only the position of each
filter's maximum is kept, and the backward pass visits only those.

Shapes: R reviews with T tokens in all, V distinct words, K taps, J gate taps, F filters, D vector size.
F is a multiple of ``LANES``, D of ``VECTOR_STEP`` and V of ``WORDS_AT_ONCE``. ``taps`` and ``gate_taps`` are
``tuple(range(K))`` and ``tuple(range(J))``: a tuple's length is known at compile time, so its loops unroll.
In the backward pass, thread ``n`` takes reviews ``bounds[n]`` to ``bounds[n + 1]``.
"""

from typing import Any

import numba
import numpy as np

from reviewrec.kernels.allocation import empty, zeros
from reviewrec.kernels.jit import inlined_kernel, kernel, threaded_kernel
from reviewrec.kernels.simd import (
    HAS_AVX512,
    LANES,
    broadcast,
    load,
    load_like,
    maximum,
    push,
    reduce_sum,
    store,
    where_greater,
    wide_zeros,
    zeros_for,
)

# As much is worked on at once as the registers hold.
WORDS_AT_ONCE, VECTOR_STEP = (8, 4 * LANES) if HAS_AVX512 else (6, 2 * LANES)
_WORDS = tuple(range(WORDS_AT_ONCE))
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
        is_used = place[number]
        place[number], words[count] = count, number * is_used
        count += is_used
    for at in range(len(tokens)):
        tokens[at] = place[tokens[at]]
    return count


@kernel
def gate(rows: np.ndarray, offsets: np.ndarray, gate_taps: tuple[int, ...], logits: np.ndarray) -> np.ndarray:
    """Sum each token's gate logit ``[T]`` from its neighbours' ``rows [T]`` of ``logits [V, J]``."""
    sums, width = empty(len(rows), np.float32), len(gate_taps)
    for review in range(len(offsets) - 1):
        start, end = offsets[review], offsets[review + 1]
        for first in range(start - width // 2, end - width // 2):
            total, is_inside = np.float32(0), (start <= first) & (first + width <= end)
            for tap in range(width):
                if is_inside or start <= first + tap < end:
                    total += logits[rows[np.uint64(first + tap)], np.uint64(tap)]
            sums[np.uint64(first + width // 2)] = total
    return sums


@inlined_kernel
def _fill_table(vectors: np.ndarray, columns: np.ndarray, table: np.ndarray) -> None:
    """Set ``table[w, k] = vectors[w] @ columns[k]``, for several words at a time."""
    width, size, _ = columns.shape
    for first in range(0, len(vectors), WORDS_AT_ONCE):
        for tap in range(width):
            sums = zeros_for(_WORDS)
            for entry in range(size):
                column = load(columns, (tap * size + entry) * LANES)
                for word in range(WORDS_AT_ONCE):
                    sums = push(sums, sums[0] + vectors[np.uint64(first + word), entry] * column)
            for word in range(WORDS_AT_ONCE):
                store(table, ((first + word) * width + tap) * LANES, sums[0])
                sums = push(sums, sums[0])


@threaded_kernel
def forward(
    tokens: np.ndarray,
    offsets: np.ndarray,
    gates: np.ndarray,
    vectors: np.ndarray,
    taps: tuple[int, ...],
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
    for thread in numba.prange(len(tables)):
        reviews, table, share = len(maxima), tables[thread], int(np.int64(thread))
        low = share * len(columns) * reviews // len(tables)
        high = (share + 1) * len(columns) * reviews // len(tables)
        for block in range(low // max(reviews, 1), -(-high // max(reviews, 1))):
            _fill_table(vectors, columns[block], table)
            for review in range(max(low - block * reviews, 0), min(high - block * reviews, reviews)):
                best, position = _scan(tokens, gates, table, taps, offsets[review], offsets[review + 1])
                store(maxima, (review * len(columns) + block) * LANES, best)
                store(argmax, (review * len(columns) + block) * LANES, position)


@inlined_kernel
def _scan(
    tokens: np.ndarray, gates: np.ndarray, table: np.ndarray, taps: tuple[int, ...], start: int, end: int
) -> tuple[Any, Any]:
    """Find one review's maxima and their positions.

    ``sums`` holds the K windows that are open, oldest first, so that each token is looked up once.
    """
    sums, lag = zeros_for(taps), len(taps) // 2
    for window in range(len(taps)):
        sums = push(sums, broadcast(-np.inf if window < lag else 0))  # those centred before the start
    best, best_position, position = broadcast(-np.inf), broadcast(0), broadcast(-lag)
    for at in range(np.uint64(start), np.uint64(end)):
        last_row = (tokens[at] + 1) * len(taps) - 1
        for tap in range(len(taps)):
            sums = push(sums, sums[0] + gates[at] * load(table, (last_row - tap) * LANES))
        best_position, best = where_greater(sums[0], best, position, best_position), maximum(sums[0], best)
        sums, position = push(sums, broadcast(0)), position + broadcast(1)
    for _ in range(lag):  # the windows that reach beyond the end
        best_position, best = where_greater(sums[0], best, position, best_position), maximum(sums[0], best)
        sums, position = push(sums, broadcast(0)), position + broadcast(1)
    return best, best_position


@threaded_kernel
def backward(
    tokens: np.ndarray,
    offsets: np.ndarray,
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
    Each gradient has one copy per thread, in a leading axis. One with no entries is skipped. That of the
    logits has its columns in reverse order.
    """
    for thread in numba.prange(len(bounds) - 1):
        for first in range(bounds[thread], bounds[thread + 1], _REVIEWS_AT_ONCE):
            last = min(first + _REVIEWS_AT_ONCE, bounds[thread + 1])
            if offsets[first] == offsets[last]:
                continue
            places = empty((last - first, len(weight)), np.uint32)
            gradients = empty(places.shape, np.float32)
            _list_winners(offsets, argmax, upstream, first, places, gradients)
            d_gates = zeros(offsets[last] - offsets[first], np.float32)
            _through_filters(
                tokens, gates, offsets[first], places, gradients, vectors, weight,
                d_weight[thread], d_vectors[thread], d_gates,
            )  # fmt: skip
            if d_logits.size:
                padded = empty(len(d_gates) + len(gate_taps), np.float32)
                _through_gates(
                    gate_rows, gates, offsets, first, last, gate_taps, d_gates, padded, d_logits[thread]
                )


@inlined_kernel
def _list_winners(
    offsets: np.ndarray,
    argmax: np.ndarray,
    upstream: np.ndarray,
    first: int,
    places: np.ndarray,
    gradients: np.ndarray,
) -> None:
    """List the token under each tap of each filter's best window, and its gradient, from review ``first`` on.

    Places count from that review's start. A tap beyond the ends gets no gradient, which costs less than a
    branch that the processor cannot predict.
    """
    filters, width = argmax.shape[1], places.shape[1] // argmax.shape[1]
    for row in range(len(places)):
        review = first + row
        start, length = offsets[review] - offsets[first], np.uint32(offsets[review + 1] - offsets[review])
        for tap in range(width):
            for unit in range(filters):
                near = np.uint32(np.int32(argmax[review, unit]) + tap - (width - 1) // 2)
                column = np.uint64(tap * filters + unit)
                places[row, column] = (start + near) * (near < length)
                gradients[row, column] = upstream[review, unit] * np.float32(near < length)


@inlined_kernel
def _through_filters(
    tokens: np.ndarray,
    gates: np.ndarray,
    start: int,
    places: np.ndarray,
    gradients: np.ndarray,
    vectors: np.ndarray,
    weight: np.ndarray,
    d_weight: np.ndarray,
    d_vectors: np.ndarray,
    d_gates: np.ndarray,
) -> None:
    """Pass the winners' gradients on. One filter's weights at one tap, and theirs, stay in registers."""
    size, wide = vectors.shape[1], wide_zeros((0,), VECTOR_STEP)
    for column in range(len(weight)):
        for block in range(0, size, VECTOR_STEP):
            filter_ = load_like(weight, column * size + block, wide)
            d_filter = load_like(d_weight, column * size + block, wide)
            for row in range(len(places)):
                place, gradient = places[row, column], gradients[row, column]
                at = np.uint64(start + place)
                word, scale = tokens[at] * size + block, gradient * gates[at]
                vector = load_like(vectors, word, wide)
                d_filter = d_filter + scale * vector
                d_gates[place] += gradient * reduce_sum(vector * filter_)
                if d_vectors.size:
                    store(d_vectors, word, load_like(d_vectors, word, wide) + scale * filter_)
            store(d_weight, column * size + block, d_filter)


@inlined_kernel
def _through_gates(
    rows: np.ndarray,
    gates: np.ndarray,
    offsets: np.ndarray,
    first: int,
    last: int,
    gate_taps: tuple[int, ...],
    d_gates: np.ndarray,
    padded: np.ndarray,
    d_logits: np.ndarray,
) -> None:
    """Add to each token's row of ``d_logits`` the gradients of the logits around it, as one vector."""
    width, window = len(gate_taps), wide_zeros(gate_taps, 1)
    for review in range(first, last):
        start, length = offsets[review], offsets[review + 1] - offsets[review]
        store(padded, 0, window)
        store(padded, length, window)
        for at in range(length):
            value, d_gate = gates[np.uint64(start + at)], d_gates[np.uint64(start + at - offsets[first])]
            padded[np.uint64(at + (width - 1) // 2)] = d_gate * value * (np.float32(1) - value)
        for at in range(length):
            row = rows[np.uint64(start + at)] * width
            store(d_logits, row, load_like(d_logits, row, window) + load_like(padded, at, window))
