"""How the project's Numba kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba

# Reordered sums let loops vectorise. The other fast-math flags would lose NaN and infinity, which we use.
_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function on first use, and keep the machine code on disk."""
    return numba.njit(**_OPTIONS)(function)


def threaded_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """As ``kernel``, with ``numba.prange`` loops spread over the cores."""
    return numba.njit(parallel=True, **_OPTIONS)(function)
