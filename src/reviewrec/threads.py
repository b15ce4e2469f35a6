"""Set the defaults of the numerical libraries' thread pools, which each reads once, when it is loaded."""

import os
import sys
from functools import cache

# By default an idle thread spins for milliseconds, on the very core that its partner is waiting for if
# anything else runs. Training then takes up to fifty times as long. A short spin keeps most of the benefit.
_WAITING = {"OMP_WAIT_POLICY": "passive", "GOMP_SPINCOUNT": "2000", "OPENBLAS_THREAD_TIMEOUT": "16"}


@cache
def configure_threads() -> None:
    """Make idle threads sleep, and keep to a container's CPU limit. The user's own variables win."""
    if not _WAITING.keys() & os.environ.keys():
        os.environ.update(_WAITING)

    import polars  # which, unlike OpenMP and Numba, knows the limit

    cores = polars.thread_pool_size()
    if cores < (os.cpu_count() or 1) and "POLARS_MAX_THREADS" not in os.environ:
        os.environ.setdefault("OMP_NUM_THREADS", str(cores))
        if "numba" not in sys.modules:  # it refuses a change once its threads have started
            os.environ.setdefault("NUMBA_NUM_THREADS", str(cores))
