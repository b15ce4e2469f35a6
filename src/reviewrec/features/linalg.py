"""This module holds shared linear algebra: a randomised eigendecomposition, and operations on rows."""

from collections.abc import Callable

import numpy as np

from reviewrec.kernels.allocation import zeros
from reviewrec.kernels.jit import kernel

_OVERSAMPLING = 16


def randomized_eigh(
    multiply: Callable[[np.ndarray], np.ndarray],
    size: int,
    count: int,
    rng: np.random.Generator,
    iterations: int = 3,
) -> tuple[np.ndarray, np.ndarray]:
    """Find a symmetric matrix's leading eigenvectors ``[size, count]`` and eigenvalues by subspace iteration.

    The largest come first. Zeros stand for any that are not positive, or that a small matrix lacks. For a
    truncated SVD of A, let ``multiply`` apply AᵀA. Unlike scikit-learn's ``randomized_svd``, this takes a
    matrix that is never formed, and costs no import.
    """
    basis = rng.standard_normal((size, min(size, count + _OVERSAMPLING)), dtype=np.float32)
    for _ in range(iterations):
        basis = _orthonormal(multiply(basis))
    values, rotation = np.linalg.eigh(basis.T @ multiply(basis))
    kept = np.flatnonzero(values > 1e-5 * values.max(initial=1e-6))[::-1][:count]
    missing = (0, count - len(kept))
    return np.pad(basis @ rotation[:, kept], ((0, 0), missing)), np.pad(values[kept], missing)


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    """Orthonormalise columns through their Gram matrix, far quicker than by QR. Dependent ones become 0."""
    precise = vectors.astype(np.float64)
    squares, axes = np.linalg.eigh(precise.T @ precise)
    lengths = np.sqrt(np.where(squares > 1e-11 * squares.max(initial=0), squares, np.inf))
    return (precise @ (axes / lengths)).astype(vectors.dtype)


def row_dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Take the dot product of each two rows, which is 0 where they have no columns."""
    if not first.shape[1]:  # einsum would multiply whatever lies in memory by 0, and that can be NaN
        return np.zeros(len(first), first.dtype)
    return np.einsum("rk,rk->r", first, second)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to length 1, unless it is zero to within rounding."""
    lengths = np.sqrt(row_dots(vectors, vectors))[:, None]
    return (vectors / np.where(lengths > 1e-5, lengths, np.inf)).astype(np.float32)


@kernel
def weighted_sums(
    table: np.ndarray, rows: np.ndarray, weights: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Sum each list's rows of ``table [R, D]`` under each column of ``weights``, giving ``[L, W, D]``."""
    sums = zeros((len(offsets) - 1, weights.shape[1], table.shape[1]), np.float32)
    for owner in range(len(sums)):
        for place in range(offsets[owner], offsets[owner + 1]):
            row = table[rows[place]]
            for kind in range(weights.shape[1]):
                total, weight = sums[owner, kind], weights[place, kind]
                for column in range(len(row)):
                    total[column] += weight * row[column]
    return sums
