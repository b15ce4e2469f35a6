"""What the models of time share: turning reviews into sequences, training on them and saving."""

from __future__ import annotations

import zlib
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
import torch
from pydantic import Field, field_validator
from torch import Tensor

from reviewrec.data.history import LATEST, History, Pairs, Rule
from reviewrec.data.reviews import OTHER, SIDES, Ids, Side
from reviewrec.data.sequences import Sequences
from reviewrec.models.base import Arrays, Model
from reviewrec.models.baseline import Baseline
from reviewrec.models.networks import saved_weights, weight_arrays
from reviewrec.models.settings import NeuralSettings
from reviewrec.nn.sequences import BySide, PairFacts, SequenceEncoder, SequenceNetwork, StepInputs
from reviewrec.text.vocabulary import Documents
from reviewrec.training.device import find_device, seeded
from reviewrec.training.examples import Examples, Validation, training_examples
from reviewrec.training.loop import train
from reviewrec.training.progress import Progress
from reviewrec.training.sequences import SequenceTask, Targets, Track, absorb

PAIRS_AT_ONCE = 1024


class SequenceSettings(NeuralSettings):
    history: Rule | None = Field("past", description="Always `past`: the states follow time.")
    embedding_size: int = Field(64, ge=1, le=4096, description="E, the size of a step's input.")
    state_size: int = Field(32, ge=16, le=1024, multiple_of=16, description="H, the size of a state.")
    buckets: int = Field(1024, ge=1, le=2**20, description="The size to which rating vectors are hashed.")
    sparse_pace: float = Field(
        1.0, ge=0, description="Scales the hashed ratings and words in a step's input."
    )
    residual: bool = Field(True, description="Predict the residual over the bias model.")
    signals: bool = Field(False, description="Add recent ratings and shared taste to that bias model.")
    favour_recent: bool = Field(False, description="Weigh a review by the square of its rank in time.")

    @field_validator("history")
    @classmethod
    def _only_past(cls, rule: Rule | None) -> Rule:
        if rule == "others":
            raise ValueError("a model of time reads only the past. Use the rule past, and a split by time")
        return "past"

    @property
    def figures(self) -> tuple[str, ...]:
        """Which of a step's figures the LSTMs read: see ``SequenceModel._figures``."""
        return ("time", "gap")

    @property
    def step_days(self) -> int:
        return 1

    def encoders(self, words: int = 0) -> BySide[SequenceEncoder]:
        """New ones for users and for items, which read bags of so many different words."""
        sizes = len(self.figures), self.buckets, words, self.embedding_size, self.state_size
        return BySide(lambda _: SequenceEncoder(*sizes, self.sparse_pace))


S = TypeVar("S", bound=SequenceSettings)


class Scaling(NamedTuple):
    """The training figures by which ratings, days and gaps are scaled."""

    centre: float
    spread: float
    first_day: float
    last_day: float
    user_gap: float
    item_gap: float

    @classmethod
    def learn(cls, history: History, examples: Examples) -> Scaling:
        gaps = [Sequences.of(history, side, examples.pairs)[0].gaps for side in SIDES]
        days, ratings = history.reviews.days, examples.ratings
        means = [(gap.sum() + 1) / (np.count_nonzero(gap) + 1) for gap in gaps]
        return cls(*map(float, (ratings.mean(), ratings.std() or 1, days.min(), days.max(), *means)))


class Known(NamedTuple):
    """The known reviews, and a way to get some rows' words if the model reads any."""

    history: History
    documents: Callable[[np.ndarray], Documents] | None = None

    def words(self, rows: np.ndarray) -> Documents:
        assert self.documents is not None
        return self.documents(rows)

    def all_pairs(self) -> Pairs:
        return self.history.own_pairs(np.arange(len(self.history.reviews)))


class SequenceModel(Model[S]):
    """A model whose states absorb a user's and an item's reviews in time order.

    The states are computed from the history at each call, so that ``knowing`` replays later reviews through
    frozen weights. A subclass builds the network.
    """

    needs: ClassVar = frozenset({"times"})
    network: SequenceNetwork

    @abstractmethod
    def _start(self, history: History, progress: Progress) -> Known:
        """Learn what the network is built from, and set a new ``network``."""

    @abstractmethod
    def _rebuild(self, arrays: Arrays, weights: dict[str, Tensor]) -> None:
        """Take back what ``_start`` learned, and set a ``network`` that fits the saved weights."""

    def _learn(self, history: History, validation: Validation, progress: Progress) -> None:
        with seeded(self.settings.seed, find_device(self.device)):
            task, other_loss = self._task(history, validation, progress)
            self.epochs = train(task, self.settings, progress, other_loss)

    def _task(
        self, history: History, validation: Validation, progress: Progress
    ) -> tuple[SequenceTask, Callable[[], float] | None]:
        """The training task, and the validation loss on whatever is predicted besides ratings."""
        _, parts = self._prepare(history, validation, progress)
        return SequenceTask(*parts), None

    def _prepare(
        self, history: History, validation: Validation, progress: Progress
    ) -> tuple[Known, tuple[Any, ...]]:
        """Fit all that precedes training. Returns the training reviews, and ``SequenceTask``'s arguments."""
        settings, reviews = self.settings, history.reviews
        weights = training_examples(history, validation, settings.favour_recent, settings.seed).weights
        examples = Examples(history.own_pairs(reviews.targets), reviews.ratings[reviews.targets], weights)
        self.scaling = Scaling.learn(history, examples)
        self.baseline, biased = Baseline.learn(history, examples, validation, settings.signals)
        known = self._start(history, progress)
        self.network.to(self.device).eval()

        pairs = known.all_pairs()
        tracks = {side: self._track(known, side, pairs) for side in SIDES}
        columns = np.zeros((3, len(reviews)))
        columns[:, reviews.targets] = biased, examples.ratings, weights
        facts = self._facts(history, pairs, tracks, columns[0])
        targets = Targets(facts, self._standardized(columns[1]), self._tensor(columns[2]))
        held_out = self.baseline.predict(history, validation.pairs)

        def validation_mse() -> float:
            ratings = self._rate(known, validation.pairs, held_out)
            if settings.residual and settings.patience is not None:
                self.network.trust.fill_(_trust(held_out, ratings, validation))
            return validation.mse(self._trusted(held_out, ratings))

        return known, (
            self.network,
            tracks,
            targets,
            self.scaling.spread,
            settings.batch_size,
            validation_mse,
        )

    def _predict(self, history: History, pairs: Pairs) -> np.ndarray:
        baseline = self.baseline.predict(history, pairs)
        return self._trusted(baseline, self._rate(self._known(history), pairs, baseline))

    def _known(self, history: History) -> Known:
        return Known(history)

    def _trusted(self, baseline: np.ndarray, ratings: np.ndarray) -> np.ndarray:
        return baseline + float(self.network.trust) * (ratings - baseline)

    @torch.no_grad()
    def _rate(self, known: Known, pairs: Pairs, baseline: np.ndarray) -> np.ndarray:
        tracks = {side: self._track(known, side, pairs) for side in SIDES}
        user, item = self._represent(known, pairs, tracks)
        facts = self._facts(known.history, pairs, tracks, baseline)
        ratings = torch.cat(
            [self.network(user[part], item[part], facts.take(part)) for part in parts_of(len(pairs))]
        )
        return self.scaling.centre + self.scaling.spread * ratings.cpu().double().numpy()

    def _represent(self, known: Known, pairs: Pairs, tracks: dict[Side, Track]) -> list[Tensor]:
        """What the head reads of each pair's user and item."""
        return self._last_states(tracks)

    def _last_states(self, tracks: dict[Side, Track]) -> list[Tensor]:
        return [self._states(side, track)[track.last] for side, track in tracks.items()]

    def _states(self, side: Side, track: Track) -> Tensor:
        """h after every step, and then the zero state of an empty history."""
        return absorb(self.network.encoders[side], track)[:, : self.settings.state_size]

    def _track(self, known: Known, side: Side, pairs: Pairs) -> Track:
        """The sequences of these pairs' users, or items, as the network reads them."""
        reviews = known.history.reviews
        sequences, last = Sequences.of(known.history, side, pairs, self.settings.step_days)
        rows, step = sequences.rows, np.repeat(np.arange(len(sequences.days)), sequences.sizes)
        ratings = (reviews.ratings[rows] - self.scaling.centre) / self.scaling.spread
        figures = self._figures(side, sequences, step, ratings)
        hashes = _hashes(reviews.ids[OTHER[side]], rows)
        inputs = StepInputs(
            self._tensor(np.column_stack([figures[name] for name in self.settings.figures])),
            step,
            torch.as_tensor((hashes >> 1) % self.settings.buckets, device=self.device),
            self._tensor(np.nan_to_num(ratings) * np.where(hashes & 1, 1, -1)),
            known.words(rows) if len(self.network.encoders[side].words) else None,
        )
        return Track(sequences, inputs, last)

    def _figures(
        self, side: Side, sequences: Sequences, step: np.ndarray, ratings: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The numbers that can describe each step. None depends on a later step."""
        scaling, steps, gaps = self.scaling, len(sequences.days), sequences.gaps
        time = (sequences.days - scaling.first_day) / (scaling.last_day - scaling.first_day + 1)
        rated = np.bincount(step, ~np.isnan(ratings), steps)
        return {
            "time": time,
            "gap": gaps / (scaling.user_gap if side == "user" else scaling.item_gap),
            "first": sequences.positions == 0,
            # Linear inputs take an LSTM out of the range that it was trained on, as time goes by.
            "bounded time": 2 * time.clip(0, 1) ** 2 - 1,
            "log gap": np.log1p(gaps) / 2 - 1,
            "log position": np.log1p(sequences.positions) / 2 - 1,
            "log count": np.log(sequences.sizes),
            "mean rating": np.bincount(step, np.nan_to_num(ratings), steps) / rated.clip(min=1),
        }

    def _facts(
        self, history: History, pairs: Pairs, tracks: dict[Side, Track], baseline: np.ndarray
    ) -> PairFacts:
        days = np.where(pairs.days == LATEST, history.reviews.days.max() + 1, pairs.days)
        idle = np.column_stack([track.sequences.days_since(track.last, days) for track in tracks.values()])
        return PairFacts(self._standardized(baseline), self._ids(pairs), self._tensor(idle))

    def _ids(self, pairs: Pairs) -> Tensor:
        """Each pair's embedding rows, for a network that has any."""
        return torch.zeros(len(pairs), 0, dtype=torch.int64, device=self.device)

    def _standardized(self, ratings: np.ndarray) -> Tensor:
        return self._tensor((ratings - self.scaling.centre) / self.scaling.spread)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)

    def _arrays(self) -> Arrays:
        return self.baseline.to_arrays() | weight_arrays(self.network) | {"scaling": np.array(self.scaling)}

    def _restore(self, arrays: Arrays) -> None:
        self.baseline, self.scaling = Baseline.from_arrays(arrays), Scaling(*arrays["scaling"].tolist())
        weights = saved_weights(arrays)
        with seeded(0, find_device(self.device)):
            self._rebuild(arrays, weights)
        self.network.to(self.device).eval().load_state_dict(weights)


def parts_of(count: int) -> list[slice]:
    """Runs of pairs or reviews that are small enough to compute at once. There is always at least one."""
    return [slice(start, start + PAIRS_AT_ONCE) for start in range(0, max(count, 1), PAIRS_AT_ONCE)]


def _hashes(ids: Ids, rows: np.ndarray) -> np.ndarray:
    """A hash of each row's id that is the same in every process and version."""
    codes, inverse = np.unique(ids.codes[rows], return_inverse=True)
    sums = np.fromiter(map(zlib.crc32, map(str.encode, ids.names.gather(codes))), np.uint64, len(codes))
    # A CRC is linear, so the bits of similar ids would be related. The multiplication mixes them.
    return (sums * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)).astype(np.int64)[inverse]


def _trust(baseline: np.ndarray, ratings: np.ndarray, validation: Validation) -> float:
    """The least-squares share of the correction, from 0 to 1, shrunk as far as it could be chance."""
    baseline = baseline.clip(*validation.scale)
    correction, wanted = ratings.clip(*validation.scale) - baseline, validation.ratings - baseline
    agreement = float((correction * wanted).sum())
    if not agreement > 0:
        return 0.0
    slope = agreement / np.square(correction).sum()
    chance = np.square(correction * (wanted - slope * correction)).sum() / agreement**2
    return float(np.clip(slope * (1 - chance), 0, 1))
