"""This module fits user and item biases under the history rule, by alternating least squares.

    minimise Σ (r - μ - b_u - b_i)² + λ_user Σ b_u² + λ_item Σ b_i²

μ is the mean rating. A free μ would be that of the average item, and a newcomer's reviews, like all reviews,
mostly go to items that are better liked than that.

A pair that may read every review gets that fit, on the history's settled rows. For any other pair that fit
would leak ratings that it must not read. So μ and the *other* side's biases are fitted on the rows of the
pair's stage, and its own two are the shrunk means of the residuals in its windows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reviewrec.data.arrays import Arrays
from reviewrec.data.codes import lookup_rows
from reviewrec.data.history import History, Pairs, Windows
from reviewrec.data.reviews import OTHER, SIDES, Reviews, Side
from reviewrec.data.window_sums import window_sums
from reviewrec.features.bursts import redundant_rows, without_redundant
from reviewrec.kernels.jit import kernel
from reviewrec.training.examples import Validation

_SWEEPS = 12
_CANDIDATES = 2.0 ** np.arange(-1, 8.5, 0.5)


class Shrinkage(NamedTuple):
    """Each side's λ is the number of ratings at which an entity gets half of its mean residual."""

    user: float
    item: float


class PairBiases(NamedTuple):
    """Each pair has μ ``[B]``, and its user's and item's bias and number of ratings, each ``[B, 2]``."""

    mean: np.ndarray
    biases: np.ndarray
    counts: np.ndarray

    @property
    def prediction(self) -> np.ndarray:
        """This is the bias model's rating, μ + b_u + b_i."""
        return self.mean + self.biases.sum(axis=1)


class Residuals(NamedTuple):
    """These are some pairs' windows and biases on one side, with each rating less μ and the other bias."""

    members: np.ndarray
    side: Side
    windows: Windows
    values: np.ndarray
    bias: np.ndarray


class FittedBiases(NamedTuple):
    """A fit consists of μ, and of a bias for each code on each side."""

    mean: float
    biases: dict[Side, np.ndarray]


def pair_biases(
    history: History, pairs: Pairs, shrinkage: Shrinkage, observe: Callable[[Residuals], None] | None = None
) -> PairBiases:
    """Compute the pairs' biases. ``observe`` is shown the residuals behind them, to derive more from."""
    return _pair_biases(history, pairs, [shrinkage], observe)[0]


def _pair_biases(
    history: History,
    pairs: Pairs,
    shrinkages: list[Shrinkage],
    observe: Callable[[Residuals], None] | None = None,
) -> list[PairBiases]:
    """Compute the biases for several shrinkages, which share the work of finding the windows."""
    reviews, size = history.reviews, len(pairs)
    results = [PairBiases(np.empty(size), np.empty((size, 2)), np.empty((size, 2))) for _ in shrinkages]
    for members, rows in history.stages(pairs):
        fits = [
            _fit_whole(history, each) if rows is None else _fit(history, rows, each) for each in shrinkages
        ]
        staged = pairs.take(members)
        for column, side in enumerate(SIDES):
            windows = without_redundant(history, side, history.windows(side, staged)).take(trim=True)
            ratings, others = reviews.ratings[windows.rows], reviews.ids[OTHER[side]].codes[windows.rows]
            rated = ~np.isnan(ratings)
            for result, shrinkage, fit in zip(results, shrinkages, fits, strict=True):
                residuals = ratings - fit.mean - lookup_rows(fit.biases[OTHER[side]], others)
                total, count = window_sums(np.column_stack([np.where(rated, residuals, 0), rated]), windows).T
                result.biases[members, column] = bias = total / (count + shrinkage[column])
                result.mean[members], result.counts[members, column] = fit.mean, count
                if observe:
                    observe(Residuals(members, side, windows, residuals, bias))
    return results


def tune_shrinkage(
    history: History, validation: Validation, user: float | None = None, item: float | None = None
) -> Shrinkage:
    """Walk downhill in validation error over a grid, along each λ that is not given."""
    errors: dict[Shrinkage, float] = {}

    def near(value: float, given: float | None) -> list[float]:
        return [] if given else _CANDIDATES[np.abs(np.log2(_CANDIDATES / value)) < 1.1].tolist()

    best = Shrinkage(user or 4.0, item or 8.0)
    while True:
        steps = [best, *(best._replace(user=value) for value in near(best.user, user))]
        steps += [best._replace(item=value) for value in near(best.item, item)]
        if untried := [step for step in dict.fromkeys(steps) if step not in errors]:
            for step, biases in zip(untried, _pair_biases(history, validation.pairs, untried), strict=True):
                errors[step] = validation.mse(biases.prediction)
        step = min(steps, key=errors.__getitem__)
        if step == best:
            return best
        best = step


def mean_rating(reviews: Reviews, rows: np.ndarray | None) -> float:
    """Average some rows' ratings (``None``: all), or give the middle of the scale if there is none."""
    ratings = reviews.ratings[_rated(reviews, rows)]
    return float(ratings.mean()) if len(ratings) else sum(reviews.scale) / 2


def fit_biases(reviews: Reviews, rows: np.ndarray, values: np.ndarray, shrinkage: Shrinkage) -> FittedBiases:
    """Fit μ and both sides' biases to some rows' values, which need not be ratings. No rows give zeros."""
    codes = np.stack([reviews.ids[side].codes[rows] for side in SIDES])
    counts = tuple(np.bincount(codes[at], minlength=len(reviews.ids[side])) for at, side in enumerate(SIDES))
    biases = tuple(np.zeros(len(count)) for count in counts)
    mean = float(values.mean(dtype=float)) if len(rows) else 0.0
    if len(rows):
        _alternate(codes, values.astype(float) - mean, np.array(shrinkage), counts, biases)
    return FittedBiases(mean, dict(zip(SIDES, biases, strict=True)))


def whole_fit_arrays(history: History, shrinkage: Shrinkage) -> Arrays:
    """Give the fit on the settled reviews to save, as a large table would keep a first prediction waiting."""
    mean, biases = _fit_whole(history, shrinkage)
    return {"fit.mean": np.array([mean]), **{f"fit.{side}": biases[side] for side in SIDES}}


def load_whole_fit(history: History, shrinkage: Shrinkage, arrays: Arrays) -> None:
    """Put into the history's cache what ``whole_fit_arrays`` gave for the same reviews, if it was saved."""
    if "fit.mean" in arrays:
        fit = FittedBiases(arrays["fit.mean"].item(), {side: arrays[f"fit.{side}"] for side in SIDES})
        history.cache.get_settled(FittedBiases, lambda: fit, shrinkage)


def _rated(reviews: Reviews, rows: np.ndarray | None) -> np.ndarray:
    if rows is None:
        return reviews.targets
    return rows[~np.isnan(reviews.ratings[rows]) & ~reviews.copies.is_copy[rows]]


def _fit_whole(history: History, shrinkage: Shrinkage) -> FittedBiases:
    """Fit the settled reviews once, since nearly every call to a trained model needs that."""

    def compute() -> FittedBiases:
        fit = _fit(history, np.arange(history.settled_rows), shrinkage)
        padded = {side: np.append(own, 0) for side, own in fit.biases.items()}  # for the ids that come later
        return fit._replace(biases=padded)

    return history.cache.get_settled(FittedBiases, compute, shrinkage)


def _fit(history: History, rows: np.ndarray, shrinkage: Shrinkage) -> FittedBiases:
    reviews, redundant = history.reviews, history.cache.get(redundant_rows, lambda: redundant_rows(history))
    rows = rows[~np.isin(rows, redundant)] if len(redundant) else rows
    rated = _rated(reviews, rows)
    fit = fit_biases(reviews, rated, reviews.ratings[rated], shrinkage)
    return fit if len(rated) else fit._replace(mean=mean_rating(reviews, rows))


@kernel
def _alternate(
    codes: np.ndarray,
    ratings: np.ndarray,
    shrinkage: np.ndarray,
    counts: tuple[np.ndarray, ...],
    biases: tuple[np.ndarray, ...],
) -> None:
    """Fill ``biases`` from centred ratings.

    Raising all of one side and lowering all of the other changes no residual, so plain alternation would
    creep along that line. Each half-step solves for its side and for such a shift of the other together.
    """
    for step in range(2 * _SWEEPS):
        side = 1 - step % 2
        own, other, count = biases[side], biases[1 - side], counts[side]
        own[:] = 0
        for row in range(len(ratings)):
            own[codes[side, row]] += ratings[row] - other[codes[1 - side, row]]
        total = weight = 0.0
        for entity in range(len(own)):
            share = shrinkage[side] / (count[entity] + shrinkage[side])
            total += share * own[entity]
            weight += share * count[entity]
        for entity in range(len(other)):
            total -= shrinkage[1 - side] * other[entity]
            weight += shrinkage[1 - side] * (counts[1 - side][entity] > 0)
        shift = total / weight
        for entity in range(len(own)):
            own[entity] = (own[entity] - count[entity] * shift) / (count[entity] + shrinkage[side])
        for entity in range(len(other)):
            other[entity] += shift * (counts[1 - side][entity] > 0)
