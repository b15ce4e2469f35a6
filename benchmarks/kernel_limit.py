"""How near MAHR's text encoder comes to the machine's limit, which is its rate of multiply-adds.

The limit is measured by a loop that never leaves the registers. The encoder is timed forwards and backwards
on batches of real reviews, and is credited only with the multiply-adds that its method cannot do without.
Both are the best of several tries, on all the threads.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numba
import numpy as np

import reviewrec as rr
from reviewrec.data.ragged import ranges
from reviewrec.kernels import simd
from reviewrec.kernels.jit import thread_count, threaded_kernel
from reviewrec.text.vocabulary import Vocabulary

SETTINGS = rr.MAHR().settings  # which sets how idle threads wait, before it imports torch
CHAINS = tuple(range(12 if simd.HAS_AVX512 else 6))  # enough to hide the latency, and few enough to fit
ROUNDS, BATCHES, TRIES = 2_000_000, 4, 10


@threaded_kernel
def multiply_adds(numbers: np.ndarray) -> None:
    for thread in numba.prange(len(numbers)):
        own, sums = numbers[thread], simd.zeros_for(CHAINS)
        for chain in range(len(CHAINS)):
            sums = simd.push(sums, simd.load(own, chain * simd.LANES))
        factor = simd.load(own, 0)
        for _ in range(ROUNDS):
            for _ in range(len(CHAINS)):
                sums = simd.push(sums, sums[0] * factor + factor)
        for chain in range(len(CHAINS)):
            simd.store(own, chain * simd.LANES, sums[0])
            sums = simd.push(sums, sums[0])


def best_seconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(TRIES):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


def limit() -> float:
    numbers = np.full((thread_count(), len(CHAINS) * simd.LANES), 0.25, np.float32)
    return numbers.size * ROUNDS / best_seconds(lambda: multiply_adds(numbers))


def encoder_rates(data: Path) -> tuple[float, float]:
    """Give the encoder's tokens and multiply-adds a second."""
    import torch

    from reviewrec.nn.text_cnn import TextEncoder

    texts, size, filters = rr.read_reviews(data).texts(), SETTINGS.vector_size, SETTINGS.filters
    vocabulary, documents = Vocabulary.learn(texts, SETTINGS.vocabulary_size, SETTINGS.max_words)
    order = np.random.default_rng(0).permutation(len(documents))[: BATCHES * SETTINGS.batch_size]
    batches = [documents.take(rows) for rows in np.array_split(order, BATCHES)]
    encoder = TextEncoder(size, filters, SETTINGS.filter_width, SETTINGS.word_window)
    vectors = torch.randn(len(vocabulary), size)
    seconds = sum(
        best_seconds(lambda each=each: encoder(vectors, each).features.sum().backward()) for each in batches
    )
    tokens = sum(int(each.lengths.sum()) for each in batches)
    words = sum(len(np.unique(each.ids[ranges(each.starts, each.ends)[0]])) for each in batches)
    # At each tap of each filter: a distinct word's product, a token's term, and two products for a winner.
    needed = SETTINGS.filter_width * filters * (words * size + tokens + 2 * len(order) * size)
    return tokens / seconds, needed / seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    files, most = parser.parse_args().files, limit()
    print(f"The machine's limit on {thread_count()} threads: {most / 1e9:.0f} billion multiply-adds a second")
    for file in files:
        tokens, rate = encoder_rates(file)
        print(
            f"  {file.name}: one encoder takes {tokens / 1e6:.0f} million tokens a second, forwards and back,"
            f" with {rate / 1e9:.0f} billion: {rate / most:.0%} of the limit"
        )
