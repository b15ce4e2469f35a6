"""This module weighs the evidence that later reviews differ from earlier ones, as log likelihood ratios.

The evidence has two independent parts, which therefore add. One is that the stars fell. The other is that one
complaint takes a larger share of all that is complained of, which lower stars alone would not cause.
"""

from __future__ import annotations

import math

from reviewrec.kernels.jit import inlined_kernel, kernel

_WIDE_VARIANCE = 0.1  # of ratings from 0 to 1, which is a standard deviation of 1.26 out of 5 stars


@inlined_kernel
def _binomial(total: float, size: float) -> float:
    mean = min(max(total / size, 1e-9), 1 - 1e-9)
    return total * math.log(mean) + (size - total) * math.log(1 - mean)


@kernel
def stars_ratio(early: float, before: float, late: float, after: float, squares: float) -> float:
    """Compare the stars lost by ``before`` and ``after`` reviews, from 0 to 1, in a quasi-binomial model.

    The evidence is discounted where ratings hardly vary. A small fall stands out there and matters little, so
    the false alarms that we can afford are better spent on items whose faults are hard to see.
    """
    mean = (early + late) / (before + after)
    variance = squares / (before + after) - mean**2
    if variance < 1e-9:
        return 0.0
    ratio = _binomial(early, before) + _binomial(late, after) - _binomial(early + late, before + after)
    return ratio * mean * (1 - mean) / variance * math.sqrt(min(variance / _WIDE_VARIANCE, 1.0))


@inlined_kernel
def _poisson(count: float, exposure: float) -> float:
    return count * math.log(count / exposure) if count > 0 else 0.0


@kernel
def count_ratio(early: float, before: float, late: float, after: float) -> float:
    """Compare two counts, with the exposures ``before`` and ``after``, by a Poisson model."""
    return _poisson(early, before) + _poisson(late, after) - _poisson(early + late, before + after)
