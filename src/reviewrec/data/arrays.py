"""Every learned component is saved as a dict of named arrays."""

import numpy as np

Arrays = dict[str, np.ndarray]


def with_prefix(arrays: Arrays, prefix: str) -> Arrays:
    """Select the arrays whose names start with ``prefix``, and strip it from their names."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
