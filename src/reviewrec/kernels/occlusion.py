"""Attribute a text CNN's features to words by occlusion: how far would they fall without each word?"""

import numpy as np

from reviewrec.kernels.allocation import empty, zeros
from reviewrec.kernels.jit import kernel


@kernel
def word_effects(
    tokens: np.ndarray,
    offsets: np.ndarray,
    gates: np.ndarray,
    table: np.ndarray,
    bias: np.ndarray,
    readout: np.ndarray,
) -> np.ndarray:
    """Compute Σ_f ``readout[review, f]`` · (O_f - O_f with the token's gate at 0) per token, ``[T]``.

    ``table [V, K, F]`` holds W_k · x for each word. Only a filter whose best window holds the token counts.
    """
    _, width, filters = table.shape
    half, effects = (width - 1) // 2, zeros(len(tokens), np.float32)
    best, argmax = empty(filters, np.float32), empty(filters, np.int32)
    runner_up = empty(filters, np.float32)
    for review in range(len(offsets) - 1):
        start, length = offsets[review], offsets[review + 1] - offsets[review]
        sums = empty((length, filters), np.float32)
        best[:] = 0
        for at in range(length):
            total = sums[at]
            for unit in range(filters):
                total[unit] = bias[unit]
            for near in range(max(0, at - half), min(length, at - half + width)):
                gate, row = gates[start + near], table[tokens[start + near], near - at + half]
                for unit in range(filters):
                    total[unit] += gate * row[unit]
            for unit in range(filters):
                argmax[unit] = np.int32(at) if total[unit] > best[unit] else argmax[unit]
                best[unit] = max(best[unit], total[unit])
        # The best window that shares no token with the maximum's. Those that do are tried one by one.
        runner_up[:] = 0
        for at in range(length):
            total = sums[at]
            for unit in range(filters):
                apart = abs(argmax[unit] - np.int32(at)) >= width
                runner_up[unit] = max(runner_up[unit], total[unit] if apart else np.float32(0))
        for unit in range(filters):
            if best[unit] == 0:
                continue
            centre = argmax[unit]
            for near in range(max(0, centre - half), min(length, centre - half + width)):
                without, word = runner_up[unit], tokens[start + near]
                for at in range(max(0, centre - width + 1), min(length, centre + width)):
                    tap = near - at + half
                    own = gates[start + near] * table[word, tap, unit] if 0 <= tap < width else np.float32(0)
                    without = max(without, sums[at, unit] - own)
                effects[start + near] += readout[review, unit] * (best[unit] - without)
    return effects
