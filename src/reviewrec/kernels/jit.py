"""Compile the project's Numba kernels, and control the threads that they run on."""

import sys
import threading
import zlib
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cache, wraps
from importlib import import_module
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

Kernel = Callable[..., Any]

# Reordered sums let loops vectorise. The other fast-math flags would lose NaN and infinity, which we use.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
# No kernel is a C callback or has array expressions to fuse, and these steps take time to compile.
_OPTIONS |= {"no_cfunc_wrapper": True, "no_rewrites": True}
# Threading the array expressions as well would only take longer to compile.
_ONLY_PRANGE = ("comprehension", "reduction", "inplace_binop", "setitem", "numpy", "stencil", "fusion")
_IN_WORKQUEUE = threading.Lock()


class _QuickCache(FunctionCache):
    """Numba's own cache imports its whole compiler, and SciPy's BLAS, before it loads any machine code."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Machine code needs only the symbols that these two define.
        import_module("numba.cpython.hashing")
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Kernel, **options: Any) -> Kernel:
    """Compile a function on first use, and keep the machine code on disk if any place there is writable."""
    # Numba notices a change only in the kernel's own file, so the name that it files it under tells the rest.
    function.__qualname__ += f"_{_checksum_of_imports(function.__module__):08x}"
    compiled = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):  # no place is writable
        compiled._cache = _QuickCache(function)
    return compiled


def inlined_kernel(function: Kernel) -> Kernel:
    """Mark a helper to be compiled into the kernels that call it.

    It counts no references, so it may neither allocate an array nor return one. That makes it quick to
    compile, and free to pass arrays to.
    """
    compiled: Kernel = register_jitable(forceinline=True, _nrt=False, **_OPTIONS)(function)
    return compiled


def threaded_kernel(function: Kernel) -> Kernel:
    """Compile as ``kernel`` does, with parallel ``numba.prange`` loops. Call the result from Python."""
    compiled = kernel(function, parallel=dict.fromkeys(_ONLY_PRANGE, False))

    @wraps(function)
    def run(*arguments: Any) -> Any:
        # Without OpenMP or TBB, Numba aborts the process if two threads enter its scheduler.
        with _IN_WORKQUEUE if _start_threads() == "workqueue" else nullcontext():
            return compiled(*arguments)

    return run


def thread_count() -> int:
    """Return the number of threads that kernels run on."""
    _start_threads()
    return numba.get_num_threads()


def limit_threads(count: int) -> None:
    """Limit the threads of the kernels that are called from this thread."""
    numba.set_num_threads(min(count, thread_count()))


@cache
def _start_threads() -> str:
    """Start Numba's threads, and return the name of its threading layer.

    Numba shares OpenMP with torch, and its start would overwrite the count that torch was given.
    """
    torch: Any = "torch" in sys.modules and import_module("torch")  # which waits for an import under way
    count = torch and torch.get_num_threads()
    numba.get_num_threads()
    if torch and torch.get_num_threads() != count:
        torch.set_num_threads(count)
    return numba.threading_layer()


@cache
def _checksum_of_imports(module: str) -> int:
    """Compute a checksum of the project's files from which a module has imported names."""
    origins = {str(getattr(value, "__module__", "")) for value in vars(sys.modules[module]).values()}
    own = sorted(origin for origin in origins - {module} if origin.startswith("reviewrec."))
    return zlib.crc32(b"".join(Path(str(sys.modules[origin].__file__)).read_bytes() for origin in own))
