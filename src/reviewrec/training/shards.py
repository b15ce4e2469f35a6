"""Divide a two-tower network's training data among workers. Each owns every Nth user and every Nth item."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from reviewrec.data.history import Windows
from reviewrec.data.ragged import ranges
from reviewrec.data.reviews import OTHER, SIDES, Side
from reviewrec.nn.towers import ReviewInputs
from reviewrec.text.vocabulary import Documents
from reviewrec.training.tower_data import TowerTrainingData

_TOKENS_AT_ONCE = 2**22  # bounds the index arrays of a copy


class Routes(NamedTuple):
    """Routes say where one side's vector of each pair is needed: at the worker that owns the other side.

    Attributes:
        worker: That worker's rank.
        row: The pair's index among that worker's pairs of the other side.
    """

    worker: np.ndarray
    row: np.ndarray


class Shard(NamedTuple):
    """A shard is all that one worker is sent. Its pairs on a side are those whose user, or item, it owns.

    Attributes:
        data: Each side's windows cover that side's pairs, and number the shard's own reviews. The training
            pairs' inputs, targets and weights are those of the user side, followed by those of the item side.
            Of the validation set only the windows are divided, as its error is fitted on all the ratings.
        total_pairs: How many training pairs all the workers have between them.
        routes: Where the vectors of each side's training pairs go.
        validation_pairs: The indices of the user side's validation pairs, which this worker rates.
        validation_routes: Where the vectors of the item side's validation pairs go.
    """

    data: TowerTrainingData
    total_pairs: int
    routes: dict[Side, Routes]
    validation_pairs: np.ndarray
    validation_routes: Routes


class Sharding:
    """A sharding assigns the pairs to workers once, and then builds their shards one at a time."""

    def __init__(self, data: TowerTrainingData, workers: int) -> None:
        self._data = data
        self._training = _Assignment(data.windows, workers)
        self._validation = _Assignment(data.validation.windows, workers)

    def shard(self, rank: int) -> Shard:
        """Build one worker's shard, with only the reviews that its training and validation pairs read."""
        data, own, held_out = self._data, self._training.pairs(rank), self._validation.pairs(rank)
        training = {side: data.windows[side].take(own[side]) for side in SIDES}
        validation = {side: data.validation.windows[side].take(held_out[side]) for side in SIDES}
        rows = np.unique(np.concatenate([each.rows for each in (*training.values(), *validation.values())]))

        def renumbered(windows: dict[Side, Windows]) -> dict[Side, Windows]:
            return {side: each._replace(rows=rows.searchsorted(each.rows)) for side, each in windows.items()}

        inputs = {side: data.source(side, rows) for side in SIDES}
        documents = _copied(inputs["user"].documents)
        both = torch.from_numpy(np.concatenate([own[side] for side in SIDES]))
        pairs = data.pairs.take(both)
        local = data._replace(
            source=_Source({side: each._replace(documents=documents) for side, each in inputs.items()}),
            windows=renumbered(training),
            pairs=pairs if pairs.documents is None else pairs._replace(documents=_copied(pairs.documents)),
            targets=data.targets[both],
            weights=data.weights[both],
            validation=data.validation._replace(windows=renumbered(validation)),
        )
        routes = {side: self._training.routes(side, own[side]) for side in SIDES}
        validation_routes = self._validation.routes("item", held_out["item"])
        return Shard(local, len(data.targets), routes, held_out["user"], validation_routes)


class _Assignment:
    """An assignment gives each pair's owner on each side, and its index among that owner's pairs."""

    def __init__(self, windows: dict[Side, Windows], workers: int) -> None:
        self._owner = {side: (windows[side].entity % workers).astype(np.int16) for side in SIDES}
        self._row = {side: np.empty(len(owner), np.int32) for side, owner in self._owner.items()}
        for rank in range(workers):
            for side, pairs in self.pairs(rank).items():
                self._row[side][pairs] = np.arange(len(pairs))

    def pairs(self, rank: int) -> dict[Side, np.ndarray]:
        return {side: np.flatnonzero(owner == rank) for side, owner in self._owner.items()}

    def routes(self, side: Side, pairs: np.ndarray) -> Routes:
        return Routes(self._owner[OTHER[side]][pairs], self._row[OTHER[side]][pairs])


@dataclass(frozen=True)
class _Source:
    inputs: dict[Side, ReviewInputs]

    def __call__(self, side: Side, rows: np.ndarray) -> ReviewInputs:
        return self.inputs[side].take(rows)


def _copied(documents: Documents) -> Documents:
    """Copy the documents' own tokens out of the array that they share with all the others."""
    count = 1 + documents.lengths.sum() // _TOKENS_AT_ONCE
    parts = zip(np.array_split(documents.starts, count), np.array_split(documents.ends, count), strict=True)
    ids = np.concatenate([documents.ids[ranges(starts, ends)[0]] for starts, ends in parts])
    return Documents.from_lengths(ids, documents.lengths)
