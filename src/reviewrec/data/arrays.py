"""Named arrays, the form in which every learned component is saved."""

import numpy as np

Arrays = dict[str, np.ndarray]


def within(arrays: Arrays, prefix: str) -> Arrays:
    """The arrays whose names start with ``prefix``, under the rest of their names."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
