"""Fit the matrix factorization r = intercept + σ p_u · q_i by alternating least squares (ALS).

    minimise Σ ((r - intercept) / σ - p_u · q_i)² + λ_user Σ ‖p_u - c_u‖² + λ_item Σ ‖q_i - c_i‖²

The sum runs over observed ratings only, and σ is their standard deviation. The intercept is the bias model or
a constant, and c is the mean of a vector's prior.

A prediction solves afresh for p_u from the ratings in the user's window, against the trained item vectors,
and for q_i likewise. So it reads only what the history rule allows, and new reviews count at once.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np
from pydantic import Field

from reviewrec.data.arrays import Arrays
from reviewrec.data.codes import UNKNOWN
from reviewrec.data.history import LATEST, History, Pairs
from reviewrec.data.ragged import offsets_of, runs
from reviewrec.data.reviews import OTHER, SIDES, Reviews, Side
from reviewrec.features.biases import Residuals, Shrinkage, mean_rating, pair_biases, tune_shrinkage
from reviewrec.kernels import ridge
from reviewrec.kernels.simd import LANES
from reviewrec.models.baselines.bias import BiasSettings
from reviewrec.models.predictor import Predictor
from reviewrec.models.settings import PresetSettings
from reviewrec.training.examples import Validation
from reviewrec.training.progress import Progress

_PENALTIES = 128 / 1.5 ** np.arange(24)
_SEARCH_AT_LEAST_TO = 4.0  # on the way down to here, the error may rise before any factor comes to life
_STOP_RATIO = 1.002
_STEPS_PER_EPOCH = 2
_STEPS_TO_SOLVE = 50
_MAX_RATINGS = 2000  # that a prediction solves from, so that replaying a bestseller is not quadratic
_RATINGS_AT_ONCE = 2**21

Vectors = dict[Side, np.ndarray]


class FactorSettings(PresetSettings):
    """Every model that is fitted by alternating least squares takes these settings."""

    factors: int = Field(60, ge=1, le=1024, description="The size of a user's or an item's vector.")
    epochs: int = Field(15, ge=1, description="Passes over the users and the items.")
    penalty: float | None = Field(
        None,
        gt=0,
        le=1e6,
        description="λ, which holds the vectors to their prior. Unset: chosen on validation.",
    )


F = TypeVar("F", bound=FactorSettings)


class RidgeProblem(NamedTuple):
    """This holds some users' or items' priors and ratings, in the order of ``ridge.conjugate_gradient``."""

    prior_means: np.ndarray
    partners: np.ndarray
    targets: np.ndarray
    offsets: np.ndarray


def every_entity(reviews: Reviews, side: Side) -> Pairs:
    """Build one pair per user or item, which reads all of that one's reviews."""
    count = len(reviews.ids[side])
    return Pairs({side: np.arange(count), OTHER[side]: np.full(count, UNKNOWN)}, np.full(count, LATEST))


class FactorPredictor(Predictor[F]):
    """Fit latent factors by ALS. A subclass chooses the intercept, prior means and penalties.

    Attributes:
        vectors: Per side, the trained vectors, padded with zero columns. The last row is their mean, and
            stands for any id that training did not see.
    """

    non_negative: ClassVar[bool] = False

    @property
    def _biased(self) -> bool:
        """Tell whether the intercept is the bias model."""
        return False

    def _constant_intercept(self, reviews: Reviews) -> float:
        """Return the intercept where it is not the bias model."""
        return mean_rating(reviews, None)

    def _prior_means(
        self, reviews: Reviews, side: Side, rows: np.ndarray, offsets: np.ndarray
    ) -> np.ndarray | float:
        """Return the prior mean for each history ``rows[offsets[h]:offsets[h + 1]]``, or one for all."""
        return 0.0

    def _penalties(self, penalty: float) -> dict[Side, float]:
        """Return λ per side. An infinite one pins a side's vectors to their prior means."""
        return dict.fromkeys(SIDES, penalty)

    def fit(self, history: History, validation: Validation, progress: Progress) -> None:
        reviews, settings = history.reviews, self.settings
        ratings = reviews.ratings[reviews.targets]
        self.intercept, self.spread = self._constant_intercept(reviews), float(ratings.std()) or 1.0
        self.mean = float(ratings.mean() - self.intercept) / self.spread
        self.shrinkage = Shrinkage(0.0, 0.0)
        if self._biased:
            assert isinstance(settings, BiasSettings)
            given = settings.user_shrinkage, settings.item_shrinkage
            self.shrinkage = tune_shrinkage(history, validation, *given)
        problems = {side: self._training_problem(history, side) for side in SIDES}
        self.penalty = settings.penalty or self._tune_penalty(problems, history, validation, progress)
        self.vectors = self._als(problems, self.penalty)

    def _training_problem(self, history: History, side: Side) -> RidgeProblem:
        residuals: list[Residuals] = []
        self._intercepts(history, every_entity(history.reviews, side), residuals.append)
        own = residuals[SIDES.index(side)]
        return self._problem(history.reviews, own, np.arange(len(own.values)), own.windows.offsets, own.bias)

    def _tune_penalty(
        self, problems: dict[Side, RidgeProblem], history: History, validation: Validation, progress: Progress
    ) -> float:
        """Loosen the penalty until the validation error rises."""
        intercepts, codes = (
            self._intercepts(history, validation.pairs, lambda residuals: None),
            validation.pairs.codes,
        )
        errors: dict[float, float] = {}
        for penalty in _PENALTIES.tolist():
            vectors = self._als(problems, penalty)
            users, items = (codes[side] % len(vectors[side]) for side in SIDES)
            products = ridge.products(vectors["user"], users, vectors["item"], items)
            errors[penalty] = validation.mse(intercepts + self.spread * products)
            progress.note(f"Penalty {penalty:<7.3g} validation MSE {errors[penalty]:.4f}")
            if penalty < _SEARCH_AT_LEAST_TO and errors[penalty] > _STOP_RATIO * min(errors.values()):
                break
        return min(errors, key=errors.__getitem__)

    def _als(self, problems: dict[Side, RidgeProblem], penalty: float) -> Vectors:
        rng, penalties = np.random.default_rng(self.settings.seed), self._penalties(penalty)
        vectors = {side: problem.prior_means.copy() for side, problem in problems.items()}
        if penalties["item"] < np.inf:  # with equal columns, or zero ones, the factors would never part
            size = self.settings.factors
            noise = rng.random((len(vectors["item"]), size), dtype=np.float32)
            vectors["item"][:, :size] += (noise - 0.5 * (not self.non_negative)) / size**0.5
        for _ in range(self.settings.epochs):
            for side in SIDES:
                self._improve(
                    vectors[side], vectors[OTHER[side]], problems[side], penalties[side], _STEPS_PER_EPOCH
                )
        return {side: np.vstack([table, table.mean(axis=0)]) for side, table in vectors.items()}

    def _improve(
        self, vectors: np.ndarray, others: np.ndarray, problem: RidgeProblem, penalty: float, steps: int
    ) -> None:
        if penalty < np.inf:
            ridge.conjugate_gradient(
                vectors, problem.prior_means, others, *problem[1:], penalty, self.non_negative, steps
            )

    def predict(self, history: History, pairs: Pairs) -> np.ndarray:
        products, solved = np.empty(len(pairs)), {}

        def observe(residuals: Residuals) -> None:
            solved[residuals.side] = self._fold_in(history.reviews, residuals)
            if residuals.side == SIDES[-1]:
                products[residuals.members] = ridge.products(*solved["user"], *solved["item"])

        intercepts = self._intercepts(history, pairs, observe)
        return intercepts + self.spread * products

    def _fold_in(self, reviews: Reviews, residuals: Residuals) -> tuple[np.ndarray, np.ndarray]:
        """Fold in each distinct window's ratings. Return the vectors, and each pair's index."""
        windows, inverse = residuals.windows._replace(rows=np.arange(len(residuals.values))).distinct()
        biases = np.empty(len(windows.entity))
        biases[inverse] = residuals.bias
        others, penalty = self.vectors[OTHER[residuals.side]], self._penalties(self.penalty)[residuals.side]
        parts = []
        for run in runs(windows.counts.clip(1, _MAX_RATINGS), _RATINGS_AT_ONCE):
            part = windows.take(run)
            places, offsets = part.latest(_MAX_RATINGS)
            problem = self._problem(reviews, residuals, part.rows[places], offsets, biases[run])
            vectors = problem.prior_means.copy()
            problem.partners.clip(max=len(others) - 1, out=problem.partners)
            self._improve(vectors, others, problem, penalty, _STEPS_TO_SOLVE)
            # Left at a prior of zero, a new id would get the lowest rating from a model without biases.
            vectors[(part.counts == 0) | ~vectors.any(axis=1)] = self.vectors[residuals.side][-1]
            parts.append(vectors)
        return np.concatenate(parts), inverse

    def _intercepts(self, history: History, pairs: Pairs, observe: Callable[[Residuals], None]) -> np.ndarray:
        """Return each pair's intercept. ``observe`` is shown the windows as in ``pair_biases``."""
        if self._biased:
            return pair_biases(history, pairs, self.shrinkage, observe).prediction
        for side in SIDES:
            windows = history.windows(side, pairs).take(trim=True)
            values = history.reviews.ratings[windows.rows] - self.intercept
            observe(Residuals(np.arange(len(pairs)), side, windows, values, np.zeros(len(pairs))))
        return np.full(len(pairs), self.intercept)

    def _problem(
        self,
        reviews: Reviews,
        residuals: Residuals,
        places: np.ndarray,
        offsets: np.ndarray,
        biases: np.ndarray,
    ) -> RidgeProblem:
        """Build the ridge regressions of some histories, given as places in ``residuals``."""
        rows, factors = residuals.windows.rows[places], self.settings.factors
        prior_means = np.zeros((len(biases), factors + -factors % LANES), dtype=np.float32)
        prior_means[:, :factors] = self._prior_means(reviews, residuals.side, rows, offsets)
        targets = (residuals.values[places] - np.repeat(biases, np.diff(offsets))) / self.spread
        rated = ~np.isnan(targets)
        partners = reviews.ids[OTHER[residuals.side]].codes[rows[rated]]
        return RidgeProblem(
            prior_means, partners, targets[rated].astype(np.float32), offsets_of(rated)[offsets]
        )

    def to_arrays(self) -> Arrays:
        numbers = [self.intercept, self.spread, self.mean, self.penalty, *self.shrinkage]
        return {"numbers": np.array(numbers)} | {f"vectors.{side}": self.vectors[side] for side in SIDES}

    def load_arrays(self, arrays: Arrays) -> None:
        self.intercept, self.spread, self.mean, self.penalty, *shrinkage = arrays["numbers"].tolist()
        self.shrinkage = Shrinkage(*shrinkage)
        self.vectors = {side: np.array(arrays[f"vectors.{side}"]) for side in SIDES}
