"""Cut histories into slices, so that a batch holds whole users or items, or bounded parts of them."""

from typing import NamedTuple

import numpy as np

from reviewrec.data.history import Windows
from reviewrec.data.ragged import offsets_of, ranges, runs
from reviewrec.data.sorted_index import search_many


class SliceBatch(NamedTuple):
    """A batch holds some slices, and the training pairs whose own review lies in them.

    Attributes:
        slices: The slices' indices.
        pairs: The pairs' indices.
        slice_of_pair: Each pair's place in ``slices``.
        inside: What each pair reads in its own slice, and then one window over the whole of each slice.
        outside: For each slice, which other slices of its entity its pairs read; ``rows`` are slice indices.
    """

    slices: np.ndarray
    pairs: np.ndarray
    slice_of_pair: np.ndarray
    inside: Windows
    outside: Windows


class HistorySlices:
    """Cut one side's training windows into slices of about ``size`` reviews at most.

    Every entity must have a pair.

    A cut falls only where a hidden range starts. A pair thus reads part of its own slice, and all or nothing
    of each other one, which a cached summary can stand for.
    """

    def __init__(self, windows: Windows, size: int) -> None:
        self.windows = windows
        is_candidate = np.zeros(windows.offsets[-1] + 1, dtype=bool)
        is_candidate[windows.offsets[:-1]] = is_candidate[windows.hide_from] = True
        candidates = np.flatnonzero(is_candidate)
        entity = np.searchsorted(windows.offsets, candidates, side="right") - 1
        band = (candidates - windows.offsets[entity]) // size
        opens = (np.diff(entity, prepend=-1) != 0) | (np.diff(band, prepend=-1) != 0)
        self.offsets = np.append(candidates[opens], windows.offsets[-1])
        entity = entity[opens]

        slice_of_pair = search_many(self.offsets, windows.hide_from, side="right") - 1
        self.pair_order = np.argsort(slice_of_pair, kind="stable")
        self.pair_offsets = offsets_of(np.bincount(slice_of_pair, minlength=len(self)))
        indices = np.arange(len(self))
        hide_to = indices + 1
        np.maximum.at(hide_to, slice_of_pair, search_many(self.offsets, windows.hide_to))
        self.outside = Windows(indices, offsets_of(np.bincount(entity)), entity, indices, hide_to)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def partition(self, order: np.ndarray, batch_size: int) -> list[np.ndarray]:
        """Partition the slices, in this order, into even batches of up to about ``batch_size`` reviews."""
        reviews = int(self.offsets[-1])
        batches = max(1, -(-reviews // batch_size))
        return [order[run] for run in runs(np.diff(self.offsets)[order], max(1, -(-reviews // batches)))]

    def batch(self, slices: np.ndarray) -> SliceBatch:
        """Collect the pairs of some slices, and the windows that they read."""
        positions, offsets = ranges(self.offsets[slices], self.offsets[slices + 1])
        places, pair_offsets = ranges(self.pair_offsets[slices], self.pair_offsets[slices + 1])
        pairs = self.pair_order[places]
        indices = np.arange(len(slices))
        slice_of_pair = np.repeat(indices, np.diff(pair_offsets))
        shift, ends = (offsets[:-1] - self.offsets[slices])[slice_of_pair], offsets[1:]
        inside = Windows(
            self.windows.rows[positions],
            offsets,
            np.concatenate([slice_of_pair, indices]),
            np.concatenate([self.windows.hide_from[pairs] + shift, ends]),
            np.concatenate([np.minimum(self.windows.hide_to[pairs] + shift, ends[slice_of_pair]), ends]),
        )
        return SliceBatch(slices, pairs, slice_of_pair, inside, self.outside.take(slices))
