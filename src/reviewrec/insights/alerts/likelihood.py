"""This module weighs the evidence that later reviews differ from earlier ones, as log likelihood ratios.

The evidence has two independent parts, which therefore add. One is that the stars fell. The other is that one
complaint takes a larger share of all that is complained of, which lower stars alone would not cause.
"""

from __future__ import annotations

import math

from reviewrec.kernels.jit import inlined_kernel, kernel

_LEAST_DISPERSION = 0.625


@inlined_kernel
def _binomial(total: float, size: float) -> float:
    mean = min(max(total / size, 1e-9), 1 - 1e-9)
    return total * math.log(mean) + (size - total) * math.log(1 - mean)


@kernel
def stars_ratio(early: float, before: float, late: float, after: float, squares: float) -> float:
    """Compare the stars lost by ``before`` and ``after`` reviews, from 0 to 1, in a quasi-binomial model.

    The dispersion has a floor. Where ratings hardly vary, a small fall would stand out and matter little, and
    the false alarms that we can afford are better spent on bad reviews.
    """
    mean = (early + late) / (before + after)
    variance = squares / (before + after) - mean**2
    if variance < 1e-9:
        return 0.0
    ratio = _binomial(early, before) + _binomial(late, after) - _binomial(early + late, before + after)
    return ratio / max(variance / (mean * (1 - mean)), _LEAST_DISPERSION)


@inlined_kernel
def _poisson(count: float, exposure: float) -> float:
    return count * math.log(count / exposure) if count > 0 else 0.0


@kernel
def count_ratio(early: float, before: float, late: float, after: float) -> float:
    """Compare two counts, with the exposures ``before`` and ``after``, by a Poisson model."""
    return _poisson(early, before) + _poisson(late, after) - _poisson(early + late, before + after)
