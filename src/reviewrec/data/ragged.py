"""A ragged array keeps lists of unequal length as one flat array with offsets."""

import numpy as np


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Return where each list starts, followed by where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def owners_of(offsets: np.ndarray) -> np.ndarray:
    """Return the number of the list that each entry is in."""
    return np.repeat(np.arange(len(offsets) - 1), offsets[1:] - offsets[:-1])


def places_in_groups(groups: np.ndarray) -> np.ndarray:
    """Number the members of each group from 0. The groups must be in rising order."""
    return np.arange(len(groups)) - groups.searchsorted(groups)


def ranges(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Concatenate every ``range(start, end)``, and return the result with its offsets."""
    lengths = ends - starts
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths), offsets


def slices(count: int, size: int) -> list[slice]:
    """Cut ``range(count)`` into slices of ``size``, and a last one of what is left."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def runs(sizes: np.ndarray, total: int) -> list[slice]:
    """Cut a list into runs whose sizes add up to about ``total``. An entry is never divided."""
    starts = offsets_of(sizes)[:-1]
    cuts = np.flatnonzero(np.diff(starts // total, prepend=-1)).tolist()
    return [slice(start, end) for start, end in zip(cuts, [*cuts[1:], len(sizes)], strict=False)]
