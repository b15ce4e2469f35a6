"""Find the rating scale, and tell stray ratings and "no rating" from it."""

import numpy as np
import polars as pl

from reviewrec.data.account import TableRead
from reviewrec.data.reviews import Scale
from reviewrec.errors import DataError

USUAL_TOPS = (1, 5, 10, 20, 100)
RARE = 0.05
_MANY = 100
_FEWEST, _CHANCE = 10, 1e-6


def usual_scale(ratings: pl.Series) -> Scale:
    """Find the usual scale that holds the ratings, though nobody may have given its ends yet.

    Many ratings that all stay far below its top are on a scale of their own, such as 1 to 7.
    """
    values = ratings.drop_nulls().to_numpy()
    if not len(values):
        return Scale(1.0, 5.0)
    low, high = float(values.min()), float(values.max())
    reach = max(high, -low)
    top = float(next((top for top in USUAL_TOPS if reach <= top and not top == low == 1), 0))
    if not top or -top / 2 < low < 0:
        return Scale(low, high)
    in_tenths = reach == 50 and not (values % 5).any() and len(values) >= _FEWEST
    if (in_tenths or len(values) >= _MANY) and reach <= 0.7 * top and low < high:
        top = reach
    if in_tenths and low >= 10:
        return Scale(10.0, top)
    if low < 0:
        return Scale(-top, top)
    return Scale(1.0 if low >= 1 and top <= 10 else 0.5 if low == 0.5 and top > 1 else 0.0, top)


def check_one_scale(rows: pl.DataFrame, files: list[TableRead]) -> None:
    """Refuse ratings that go up to 5 in one period or file, and higher in the rest."""
    rows = rows.drop_nulls("rating")
    if not (rows["rating"] > 5).any():
        return
    top = usual_scale(rows["rating"]).high
    dated = rows.drop_nulls("time")
    high = dated["time"].filter(dated["rating"] > 5)
    time, suspects = pl.col("time"), []
    if len(high):
        first, last = high.min(), high.max()
        suspects += [
            (
                dated,
                time < first,
                f"The rating scale goes from 5 to {top:g} on {first!s:.10}",
                "earlier ratings",
            ),
            (
                dated,
                time > last,
                f"The rating scale goes from {top:g} to 5 after {last!s:.10}",
                "later ratings",
            ),
        ]
    for at, file in enumerate(files if len(files) > 1 else ()):
        finding = f"The rating scale goes up to 5 in {file.name}, and to {top:g} elsewhere"
        suspects.append((rows, pl.col("file") == at, finding, "ratings in that file"))
    for table, is_low, finding, which in suspects:
        if _is_out_of_five(table.filter(is_low)["rating"], table.remove(is_low)["rating"]):
            raise DataError(
                f"{finding}. To go on, multiply the {which} by {top / 5:g} in the export or the query, "
                f"or leave them out. If all are on one scale, give --scale {0 if top > 10 else 1} {top:g}."
            )


def _is_out_of_five(part: pl.Series, rest: pl.Series) -> bool:
    """A bad spell on a longer scale has many 1s and few 5s, whereas on a scale to 5 most are high."""
    if min(len(part), len(rest)) < _FEWEST or (part > 5).any() or (part >= 4).sum() < 0.4 * len(part):
        return False
    return (((rest <= 5).sum() + 1) / (len(rest) + 2)) ** len(part) < _CHANCE


def zero_means_unrated(ratings: pl.Series, scale: tuple[float, float] | None) -> bool:
    """Say whether zeros are how a shop with a scale from 1 writes "no stars"."""
    if scale:
        return tuple(scale) in ((1, 5), (1, 10))
    values = ratings.drop_nulls().to_numpy()
    stars, zeros = values[values != 0], (values == 0).sum()
    if zeros >= _FEWEST and not len(stars):
        return True
    return bool(
        len(stars) and stars.min() >= 1 and 4 < stars.max() <= 5 and zeros <= max(2, len(values) / 10)
    )


def plausible_range(ratings: pl.Series) -> Scale:
    """Find the range outside which a rating is a slip, as 55 or -99 is on a scale of 1 to 5.

    Low ratings are rare in real data, so being low and rare does not make one a slip.
    """
    values = ratings.drop_nulls().to_numpy()
    top = next((top for top in USUAL_TOPS if _is_top(top, values)), np.inf)
    if top < np.inf and (is_near := np.abs(values) <= top).sum() < len(values):
        return plausible_range(pl.Series(values[is_near]))  # A wild slip may have hidden a slight one.
    below_one = values[(values >= -top) & (values < 1)]
    minus_one_means_none = top == 5 and values.max() > 3 and (below_one == -1).all()
    return Scale(0 if minus_one_means_none else -top, top)


def _is_top(top: int, values: np.ndarray) -> bool:
    sizes = np.abs(values)
    inside, beyond = values[sizes <= top], sizes[sizes > top]
    if not len(inside) or (top == 1 and inside.min() == 1):
        return False
    if not len(beyond):
        return True
    one_value = beyond.min() == beyond.max()
    if one_value and beyond[0] > max(10, 2 * top) and inside.max() > top / 2:
        return len(inside) >= 3 and len(beyond) <= max(1, 2 * RARE * len(values))
    # Values that carry on from the top are the thin end of a longer scale, unless there is just the odd one.
    adjoins = beyond.min() - np.abs(inside).max() <= max(1, top / 10)
    the_odd_one = one_value and len(beyond) <= max(1, len(values) / 100)
    top_is_used = top > 1 and np.abs(inside).max() >= 0.8 * top
    return top_is_used and len(beyond) <= RARE * len(values) and (the_odd_one or not adjoins)
