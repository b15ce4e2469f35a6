"""The check that a model's output is made of numbers."""

import numpy as np

from reviewrec.errors import TrainingError


def finite(values: np.ndarray, what: str) -> np.ndarray:
    """The values as they are. NaN or infinity among them is an error that names them as ``what``."""
    if not np.isfinite(values).all():
        raise TrainingError(f"The model's {what} are not all finite. Train it again.")
    return values
