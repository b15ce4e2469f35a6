"""Turning known reviews into what the sequence networks read."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from reviewrec.data.codes import Ids
from reviewrec.data.history import History, Pairs, Windows
from reviewrec.data.reviews import OTHER, SIDES, Side
from reviewrec.data.sequences import Sequences, step_windows
from reviewrec.models.sequential.settings import SequenceSettings
from reviewrec.nn.sequences import StepInputs
from reviewrec.text.vocabulary import Documents
from reviewrec.training.examples import TrainingExamples
from reviewrec.training.sequences import SequenceInputs


class Scaling(NamedTuple):
    """The training figures by which ratings, days and gaps are scaled."""

    centre: float
    spread: float
    first_day: float
    last_day: float
    user_gap: float
    item_gap: float

    @property
    def span(self) -> float:
        """The days of the training period. Training saw no longer gap."""
        return self.last_day - self.first_day + 1

    @classmethod
    def learn(cls, history: History, examples: TrainingExamples) -> Scaling:
        first, last, ratings = history.reviews.days.min(), history.clock.present, examples.ratings
        gaps = [
            Sequences.of(history, side, examples.pairs)[0].gaps.clip(max=last - first + 1) for side in SIDES
        ]
        means = [(gap.sum() + 1) / (np.count_nonzero(gap) + 1) for gap in gaps]
        return cls(*map(float, (ratings.mean(), ratings.std() or 1, first, last, *means)))


class TokenizedHistory(NamedTuple):
    """The known reviews, and a way to get some rows' words if the model reads any.

    Attributes:
        settled: Whether training is over, so that what the weights make of these reviews may be remembered.
    """

    history: History
    documents: Callable[[np.ndarray], Documents] | None = None
    settled: bool = False

    def words(self, rows: np.ndarray) -> Documents:
        assert self.documents is not None
        return self.documents(rows)

    def all_pairs(self) -> Pairs:
        return self.history.own_pairs(np.arange(len(self.history.reviews)))


class StepBuilder(NamedTuple):
    """Scales and hashes reviews for one fitted model. ``with_words`` says whether its LSTMs read text."""

    settings: SequenceSettings
    scaling: Scaling
    with_words: bool
    device: str

    def windows(self, history: History, side: Side, pairs: Pairs) -> Windows:
        return step_windows(history, side, pairs, self.settings.step_days)

    def track(self, known: TokenizedHistory, side: Side, windows: Windows) -> SequenceInputs:
        """The sequences of these windows' users, or items, as the network reads them."""
        reviews = known.history.reviews
        sequences, last = Sequences.within(reviews, windows, self.settings.step_days)
        rows, step = sequences.rows, np.repeat(np.arange(len(sequences.days)), sequences.sizes)
        ratings = (reviews.ratings[rows] - self.scaling.centre) / self.scaling.spread
        figures = self._figures(side, sequences, step, ratings)
        hashes = stable_hashes(reviews.ids[OTHER[side]], rows)
        inputs = StepInputs(
            self.tensor(np.column_stack([figures[name] for name in self.settings.figures])),
            step,
            torch.as_tensor((hashes >> 1) % self.settings.buckets, device=self.device),
            self.tensor(np.nan_to_num(ratings) * np.where(hashes & 1, 1, -1)),
            known.words(rows) if self.with_words else None,
        )
        return SequenceInputs(sequences, inputs, last)

    def whole_track(self, known: TokenizedHistory, side: Side) -> SequenceInputs:
        """Every user's or item's sequence, and the last step before each known review."""
        return self.track(known, side, self.windows(known.history, side, known.all_pairs()))

    def idle(self, history: History, pairs: Pairs) -> Tensor:
        """The days since each pair's user and item last had a step, ``[B, 2]``."""
        days = history.days_of(pairs)
        placed = (Sequences.of(history, side, pairs, self.settings.step_days) for side in SIDES)
        return self.tensor(np.column_stack([self.days_since(history, *each, days) for each in placed]))

    def days_since(
        self, history: History, sequences: Sequences, steps: np.ndarray, days: np.ndarray
    ) -> np.ndarray:
        """The days on the clock from each step to each day, and no more than training saw."""
        began = history.clock.days[sequences.rows[sequences.row_offsets[:-1]]]
        return sequences._replace(days=began).days_since(steps, days).clip(0, int(self.scaling.span))

    def standardized(self, ratings: np.ndarray) -> Tensor:
        return self.tensor((ratings - self.scaling.centre) / self.scaling.spread)

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)

    def _figures(
        self, side: Side, sequences: Sequences, step: np.ndarray, ratings: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The numbers that can describe each step. None depends on a later step."""
        scaling, steps = self.scaling, len(sequences.days)
        # A step begins up to a period before its first review.
        early = self.settings.step_days - 1
        gaps = sequences.gaps.clip(max=scaling.span + early)
        time = (sequences.days - scaling.first_day).clip(-early, scaling.span) / scaling.span
        rated = np.bincount(step, ~np.isnan(ratings), steps)
        return {
            "time": time,
            "gap": gaps / (scaling.user_gap if side == "user" else scaling.item_gap),
            "first": sequences.positions == 0,
            "bounded time": 2 * time.clip(0, 1) ** 2 - 1,
            "log gap": np.log1p(gaps) / 2 - 1,
            "log position": np.log1p(sequences.positions) / 2 - 1,
            "log count": np.log(sequences.sizes),
            "mean rating": np.bincount(step, np.nan_to_num(ratings), steps) / rated.clip(min=1),
        }


def stable_hashes(ids: Ids, rows: np.ndarray) -> np.ndarray:
    """A hash of each row's id that is the same in every process and version."""
    codes, inverse = np.unique(ids.codes[rows], return_inverse=True)
    sums = np.fromiter(map(zlib.crc32, map(str.encode, ids.names.gather(codes))), np.uint64, len(codes))
    # A CRC is linear, so the bits of similar ids would be related. The multiplication mixes them.
    return (sums * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)).astype(np.int64)[inverse]
