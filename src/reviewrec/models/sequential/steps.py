"""Turn the known reviews into the inputs of the sequence networks."""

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
from reviewrec.training.sequence_task import SequenceInputs


class Scaling(NamedTuple):
    """These training statistics scale ratings, days and gaps."""

    centre: float
    spread: float
    first_day: float
    last_day: float
    user_gap: float
    item_gap: float

    @property
    def span(self) -> float:
        """Return the length of the training period in days. Training saw no longer gap."""
        return self.last_day - self.first_day + 1

    @classmethod
    def learn(cls, history: History, examples: TrainingExamples) -> Scaling:
        """Compute the statistics of the training examples."""
        first, last, ratings = history.reviews.days.min(), history.clock.present, examples.ratings
        gaps = [
            Sequences.of(history, side, examples.pairs)[0].gaps.clip(max=last - first + 1) for side in SIDES
        ]
        means = [(gap.sum() + 1) / (np.count_nonzero(gap) + 1) for gap in gaps]
        return cls(*map(float, (ratings.mean(), ratings.std() or 1, first, last, *means)))


class TokenizedHistory(NamedTuple):
    """This pairs the known reviews with a way to tokenise some rows, if the model reads text.

    Attributes:
        cacheable: Whether training is over, so that the network's outputs for these reviews may be cached.
    """

    history: History
    documents: Callable[[np.ndarray], Documents] | None = None
    cacheable: bool = False

    def words(self, rows: np.ndarray) -> Documents:
        """Return the tokens of some rows."""
        assert self.documents is not None
        return self.documents(rows)

    def all_pairs(self) -> Pairs:
        """Return the pair of every known review."""
        return self.history.training_pairs(np.arange(len(self.history.reviews)))


class StepBuilder(NamedTuple):
    """Scale and hash reviews for one fitted model. ``with_words`` says whether its LSTMs read text."""

    settings: SequenceSettings
    scaling: Scaling
    with_words: bool
    device: str

    def windows(self, history: History, side: Side, pairs: Pairs) -> Windows:
        """Return the reviews that each pair may read on one side, in whole steps."""
        return step_windows(history, side, pairs, self.settings.step_days)

    def inputs(self, known: TokenizedHistory, side: Side, windows: Windows) -> SequenceInputs:
        """Build the network's inputs for the sequences of these windows' users, or items."""
        reviews = known.history.reviews
        sequences, last = Sequences.within(reviews, windows, self.settings.step_days)
        rows, step = sequences.rows, np.repeat(np.arange(len(sequences.days)), sequences.sizes)
        ratings = (reviews.ratings[rows] - self.scaling.centre) / self.scaling.spread
        features = self._features(side, sequences, step, ratings)
        hashes = stable_hashes(reviews.ids[OTHER[side]], rows)
        step_inputs = StepInputs(
            self.tensor(np.column_stack([features[name] for name in self.settings.step_features])),
            step,
            torch.as_tensor((hashes >> 1) % self.settings.buckets, device=self.device),
            self.tensor(np.nan_to_num(ratings) * np.where(hashes & 1, 1, -1)),
            known.words(rows) if self.with_words else None,
        )
        return SequenceInputs(sequences, step_inputs, last)

    def all_inputs(self, known: TokenizedHistory, side: Side) -> SequenceInputs:
        """Build every user's or item's sequence, with the last step before each known review."""
        return self.inputs(known, side, self.windows(known.history, side, known.all_pairs()))

    def idle(self, history: History, pairs: Pairs) -> Tensor:
        """Count the days since each pair's user and item last had a step, ``[B, 2]``."""
        days = history.days_of(pairs)
        placed = (Sequences.of(history, side, pairs, self.settings.step_days) for side in SIDES)
        return self.tensor(np.column_stack([self.days_since(history, *each, days) for each in placed]))

    def days_since(
        self, history: History, sequences: Sequences, steps: np.ndarray, days: np.ndarray
    ) -> np.ndarray:
        """Count the days on the clock from each step to each day, up to the most that training saw."""
        began = history.clock.days[sequences.rows[sequences.row_offsets[:-1]]]
        return sequences._replace(days=began).days_since(steps, days).clip(0, int(self.scaling.span))

    def standardized(self, ratings: np.ndarray) -> Tensor:
        """Standardise ratings by the training mean and standard deviation."""
        return self.tensor((ratings - self.scaling.centre) / self.scaling.spread)

    def tensor(self, values: np.ndarray) -> Tensor:
        """Convert values to a float32 tensor on the model's device."""
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)

    def _features(
        self, side: Side, sequences: Sequences, step: np.ndarray, ratings: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Compute every feature that can describe a step. None depends on a later step."""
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
    """Hash each row's id, in a way that is the same in every process and version."""
    codes, inverse = np.unique(ids.codes[rows], return_inverse=True)
    sums = np.fromiter(map(zlib.crc32, map(str.encode, ids.names.gather(codes))), np.uint64, len(codes))
    # A CRC is linear, so the bits of similar ids would be related. The multiplication mixes them.
    return (sums * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)).astype(np.int64)[inverse]
