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

# Threading the array expressions as well would only take longer to compile.
_ONLY_PRANGE: Any = dict.fromkeys(
    ["comprehension", "reduction", "inplace_binop", "setitem", "numpy", "stencil", "fusion"], False
)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function on first use, and keep the machine code on disk."""
    return numba.njit(**_OPTIONS)(function)


def threaded_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """As ``kernel``, with ``numba.prange`` loops spread over the cores."""
    return numba.njit(parallel=_ONLY_PRANGE.copy(), **_OPTIONS)(function)
