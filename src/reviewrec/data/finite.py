"""This module checks that a model's output is finite."""

import numpy as np

from reviewrec.errors import TrainingError


def check_finite(values: np.ndarray, what: str) -> np.ndarray:
    """Return the values unchanged, or raise an error that calls them ``what`` if any is NaN or infinite."""
    if not np.isfinite(values).all():
        raise TrainingError(f"The model's {what} are not all finite. Train it again.")
    return values
