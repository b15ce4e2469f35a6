"""Implement TimeSVD++, a matrix factorization whose biases and user factors move through time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from reviewrec.data.arrays import Arrays
from reviewrec.data.codes import table_rows
from reviewrec.data.history import History, Pairs, Windows
from reviewrec.data.reviews import SIDES, Side
from reviewrec.features.biases import Shrinkage, pair_biases, tune_shrinkage
from reviewrec.models.baselines.als import FactorSettings, every_entity
from reviewrec.models.predictor import Predictor
from reviewrec.models.settings import NeuralSettings
from reviewrec.nn.pooling import pool
from reviewrec.training.checkpoint import checkpointer_of
from reviewrec.training.device import find_device, seeded
from reviewrec.training.examples import Validation
from reviewrec.training.loop import Loss, TrainingTask, train
from reviewrec.training.progress import Progress

_DRIFT_POWER = 0.4
_MIN_BATCHES, _MAX_BATCHES = 8, 32  # every step touches every weight
_PAIRS_AT_ONCE = 2**16


class TimeSVDppSettings(NeuralSettings):
    """These settings configure TimeSVD++."""

    factors: int = FactorSettings.with_default("factors", 20)
    learning_rate: float = NeuralSettings.with_default("learning_rate", 0.02)
    batch_size: int = NeuralSettings.with_default("batch_size", 8192)
    time_bins: int = Field(30, ge=1, le=1000, description="Equal spans of time, each with a bias per item.")
    penalty: float = Field(15.0, ge=0, le=1e6, description="λ, which holds the vectors near zero.")
    bias_penalty: float = Field(100.0, ge=0, le=1e6, description="λ for the biases that move through time.")


class TimeSVDppInputs(NamedTuple):
    """These are B pairs' inputs. ``rated`` is each user's items N(u), under the history rule."""

    rated: Windows
    users: Tensor
    items: Tensor
    bins: Tensor
    deviations: Tensor


class TimeSVDppNetwork(nn.Module):
    """Compute what is added to the static biases. Each table ends in a zero row for unknown ids."""

    def __init__(self, settings: TimeSVDppSettings, users: int, items: int) -> None:
        super().__init__()
        self.settings = settings
        self.p, self.a = (nn.Parameter(torch.zeros(users + 1, settings.factors)) for _ in range(2))
        self.q = nn.Parameter(nn.functional.pad(0.05 * torch.randn(items, settings.factors), (0, 0, 0, 1)))
        self.y = nn.Parameter(torch.zeros(items + 1, settings.factors))
        self.alpha = nn.Parameter(torch.zeros(users + 1))
        self.binned = nn.Parameter(torch.zeros(items + 1, settings.time_bins))

    def forward(self, pairs: TimeSVDppInputs) -> Tensor:
        y = self.y.index_select(0, torch.as_tensor(pairs.rated.rows, device=self.y.device))
        mean, log_count = pool(y.new_zeros(len(y)), y, pairs.rated)
        p, a, alpha = (table.index_select(0, pairs.users) for table in (self.p, self.a, self.alpha))
        user = p + a * pairs.deviations[:, None] + mean * (log_count / 2).exp()[:, None]
        binned = self.binned.flatten().index_select(0, pairs.items * self.settings.time_bins + pairs.bins)
        return (
            binned + alpha * pairs.deviations + torch.linalg.vecdot(user, self.q.index_select(0, pairs.items))
        )

    def penalty(self) -> Tensor:
        """Compute the L2 penalty on the vectors and the time-dependent biases."""
        vectors = sum(table.square().sum() for table in (self.p, self.a, self.q, self.y))
        biases = self.alpha.square().sum() + self.binned.square().sum()
        return self.settings.penalty * vectors + self.settings.bias_penalty * biases


@dataclass
class _Task(TrainingTask):
    """A batch is some users with all their ratings, so that each N(u) is a running sum."""

    network: TimeSVDppNetwork
    users: np.ndarray
    inputs: Callable[[np.ndarray], TimeSVDppInputs]
    targets: Tensor
    spread: float
    validate: Callable[[], float]

    def validation_mse(self) -> float:
        return self.validate()

    def batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        order = np.argsort(rng.permutation(self.users.max() + 1)[self.users], kind="stable")
        count = np.clip(len(order) // self.network.settings.batch_size, _MIN_BATCHES, _MAX_BATCHES)
        return np.array_split(order, min(count, len(order)))

    def loss(self, batch: np.ndarray) -> Loss:
        errors = self.network(self.inputs(batch)) - self.targets[batch]
        return Loss(errors.square().mean() + self.network.penalty() / len(self.targets), errors)


class TimeSVDppPredictor(Predictor[TimeSVDppSettings]):
    """Predict with TimeSVD++.

    With vectors ``[factors]``, and dev = sign(t - t̄_u) |t - t̄_u|^0.4 around the user's mean day t̄_u:

        r = μ + b_u + α_u dev + b_i + b_{i,bin(t)} + q_i · (p_u + a_u dev + |N(u)|^-½ Σ_{j∈N(u)} y_j)

    The static biases are fitted first, as in ``BiasPredictor``. They and N(u) follow the known reviews; the
    rest is fixed by training, and zero for an unknown id. A day outside the training period counts as its
    nearer end.
    """

    Settings = TimeSVDppSettings
    needs = frozenset({"times"})

    def fit(self, history: History, validation: Validation, progress: Progress) -> None:
        reviews = history.reviews
        pairs, ratings = history.training_pairs(reviews.targets), reviews.ratings[reviews.targets]
        self.shrinkage, self.spread = tune_shrinkage(history, validation), float(ratings.std()) or 1.0
        first, present = pairs.days.min(), history.clock.present
        self.period = np.array([first, np.clip(present, first, pairs.days.max())])
        users, days = reviews.ids["user"].codes, np.minimum(reviews.days, present)
        self.mean_days = np.append(np.bincount(users, days) / np.bincount(users), 0)
        self.deviation_unit = float(self._deviations(pairs.codes["user"], days[reviews.targets]).std()) or 1.0

        fitted = {side: pair_biases(history, every_entity(reviews, side), self.shrinkage) for side in SIDES}
        static = (
            fitted["user"].prediction[pairs.codes["user"]] + fitted["item"].biases[pairs.codes["item"], 1]
        )
        held_out = pair_biases(history, validation.pairs, self.shrinkage).prediction
        with seeded(self.settings.seed, find_device(self.device)):
            sizes = (len(reviews.ids[side]) for side in SIDES)
            self.network = TimeSVDppNetwork(self.settings, *sizes).to(self.device)
            task = _Task(
                self.network,
                pairs.codes["user"],
                lambda batch: self._inputs(history, pairs.take(batch)),
                torch.as_tensor((ratings - static) / self.spread, dtype=torch.float32, device=self.device),
                self.spread,
                lambda: validation.mse(held_out + self._dynamic(history, validation.pairs)),
            )
            self.epochs = train(task, self.settings, progress, checkpointer=checkpointer_of(self.job))

    def predict(self, history: History, pairs: Pairs) -> np.ndarray:
        return pair_biases(history, pairs, self.shrinkage).prediction + self._dynamic(history, pairs)

    @torch.no_grad()
    def _dynamic(self, history: History, pairs: Pairs) -> np.ndarray:
        order, result = np.argsort(pairs.codes["user"]), np.empty(len(pairs))
        for part in np.array_split(order, -(-len(order) // _PAIRS_AT_ONCE)):
            result[part] = self.network(self._inputs(history, pairs.take(part))).cpu().numpy()
        return self.spread * result

    def _inputs(self, history: History, pairs: Pairs) -> TimeSVDppInputs:
        users, items = (self._rows(side, pairs.codes[side]) for side in SIDES)
        first, last = self.period
        days = pairs.days.clip(first, last)
        bins = (days - first) * self.settings.time_bins // (last - first + 1)
        deviations = (self._deviations(users, days) / self.deviation_unit).astype(np.float32)
        rated = history.windows("user", pairs).take(trim=True)
        rated = rated._replace(rows=self._rows("item", history.reviews.ids["item"].codes[rated.rows]))
        return TimeSVDppInputs(
            rated, *(torch.as_tensor(part, device=self.device) for part in (users, items, bins, deviations))
        )

    def _rows(self, side: Side, codes: np.ndarray) -> np.ndarray:
        return table_rows(codes, len(self.network.p if side == "user" else self.network.q))

    def _deviations(self, users: np.ndarray, days: np.ndarray) -> np.ndarray:
        gaps = days - self.mean_days[users]
        return np.sign(gaps) * np.abs(gaps) ** _DRIFT_POWER

    def to_arrays(self) -> Arrays:
        return {
            "numbers": np.array([self.spread, self.deviation_unit, *self.shrinkage]),
            "period": self.period,
            "mean_days": self.mean_days,
            **{key: value.cpu().numpy() for key, value in self.network.state_dict().items()},
        }

    def load_arrays(self, arrays: Arrays) -> None:
        self.spread, self.deviation_unit, *shrinkage = arrays["numbers"].tolist()
        self.shrinkage = Shrinkage(*shrinkage)
        self.period, self.mean_days = arrays["period"], arrays["mean_days"]
        with seeded(0, find_device(self.device)):
            network = TimeSVDppNetwork(self.settings, len(arrays["p"]) - 1, len(arrays["q"]) - 1)
        network.load_state_dict({key: torch.from_numpy(arrays[key].copy()) for key in network.state_dict()})
        self.network = network.to(self.device)
