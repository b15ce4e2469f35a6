"""This module validates the numbers that a caller passes."""

import math
from numbers import Integral, Real
from typing import Any

from reviewrec.errors import SettingsError

MOST_COUNTED = 2**31 - 1
"""For a count that has no limit of its own, but goes into a table."""


def check_number(name: str, value: Any, low: float, high: float = math.inf, *, whole: bool = True) -> None:
    """Raise ``SettingsError`` unless the value is a number from ``low`` to ``high``."""
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high):
        kind = "a whole number" if whole else "a number"
        bounds = f"of {low:,} or more" if high == math.inf else f"from {low:,} to {high:,}"
        raise SettingsError(f"{name} must be {kind} {bounds}, not {value!r}.")
