"""The leading directions of a large matrix, dot products by row, and unit vectors."""

from collections.abc import Callable

import numpy as np

_SPARE = 16
_ROUNDS = 3


def leading(
    multiply: Callable[[np.ndarray], np.ndarray], size: int, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvectors ``[size, count]`` and eigenvalues of a symmetric matrix, by subspace iteration.

    The largest come first. Zeros stand for any that are not positive, or that a small matrix lacks.
    """
    basis = rng.standard_normal((size, min(size, count + _SPARE)), dtype=np.float32)
    for _ in range(_ROUNDS):
        basis = np.linalg.qr(multiply(basis))[0]
    values, turn = np.linalg.eigh(basis.T @ multiply(basis))
    kept = np.flatnonzero(values > 1e-5 * values.max(initial=1e-6))[::-1][:count]
    missing = (0, count - len(kept))
    return np.pad(basis @ turn[:, kept], ((0, 0), missing)), np.pad(values[kept], missing)


def row_dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The dot product of each two rows, which is 0 where they have no columns."""
    if not first.shape[1]:  # einsum would multiply whatever lies in memory by 0, and that can be NaN
        return np.zeros(len(first), first.dtype)
    return np.einsum("rk,rk->r", first, second)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each row at length 1, unless it is zero to within rounding."""
    lengths = np.sqrt(row_dots(vectors, vectors))[:, None]
    return (vectors / np.where(lengths > 1e-5, lengths, np.inf)).astype(np.float32)
