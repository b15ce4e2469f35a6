"""Map ids to embedding rows, and convert a network's weights to and from arrays."""

import numpy as np
import torch
from torch import Tensor, nn

from reviewrec.data.arrays import Arrays, with_prefix
from reviewrec.data.codes import UNKNOWN
from reviewrec.nn.towers import SHARED_ID

_MIN_REVIEWS_FOR_ID = 3
_MAX_IDS = 20_000  # Adam touches every row at every step
_PREFIX = "network."


def assign_rows(codes: np.ndarray) -> np.ndarray:
    """Assign an embedding row to each id. Rare ids share one.

    A row of its own for a rare id would be a free parameter for a few reviews.
    """
    counts = np.bincount(codes)
    common = np.argsort(-counts, kind="stable")[: min(_MAX_IDS, (counts >= _MIN_REVIEWS_FOR_ID).sum())]
    rows = np.full(len(counts), SHARED_ID, dtype=np.int64)
    rows[common] = np.arange(1, len(common) + 1)
    return rows


def rows_of(codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Look up the embedding row of each code. An id that came after training gets the shared one."""
    trained = (codes != UNKNOWN) & (codes < len(rows))
    return np.where(trained, rows.take(codes, mode="clip"), SHARED_ID)


def weight_arrays(network: nn.Module) -> Arrays:
    """Convert a network's state dict to the arrays to save."""
    return {_PREFIX + key: value.cpu().numpy() for key, value in network.state_dict().items()}


def saved_weights(arrays: Arrays) -> dict[str, Tensor]:
    """Restore the state dict that ``weight_arrays`` was made from."""
    return {key: torch.from_numpy(array.copy()) for key, array in with_prefix(arrays, _PREFIX).items()}
