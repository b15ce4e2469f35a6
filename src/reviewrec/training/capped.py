"""Training and running a network that reads only the latest reviews of each history."""

import numpy as np
import torch
from torch import Tensor

from reviewrec.data.history import Windows
from reviewrec.data.ragged import slices
from reviewrec.data.reviews import OTHER, SIDES, Side
from reviewrec.nn.capped import CappedNetwork
from reviewrec.nn.towers import PairInputs
from reviewrec.training.loop import Loss, TrainingTask
from reviewrec.training.tower_data import ReviewSource, TowerTrainingData

_REVIEWS_AT_ONCE = 1024
_PAIRS_AT_ONCE = 512
_PAIRS_PER_READING = 2**16
_BLOCK = 32  # neighbouring pairs, whose histories overlap, stay together in runs of this many
_FEWEST_BATCHES = 8


class CappedTask(TrainingTask):
    """Batches alternate between the sides. One holds pairs whose histories on its side overlap.

    Those reviews are read afresh, and the other side's readings come from a cache, as they were when last
    computed. So an epoch reads each review about once, and not once for every history that holds it. It
    takes half of each side's batches, which is each pair once on average.
    """

    network: CappedNetwork

    def __init__(self, network: CappedNetwork, lesson: TowerTrainingData) -> None:
        self.network, self.source, self.pairs, self.exam = network, lesson.source, lesson.pairs, lesson.exam
        self.targets, self.weights, self.spread = lesson.targets, lesson.weights, lesson.spread
        self.batch_size = min(lesson.batch_size, -(-len(self.targets) // _FEWEST_BATCHES))
        windows = lesson.windows
        self.rows, self.slots = _slots(windows, network.max_reviews)
        self.orders = {side: np.argsort(windows[side].hide_from, kind="stable") for side in SIDES}
        with torch.no_grad():
            self.cache = _read(network.eval(), self.source, self.rows)

    @property
    def caches(self) -> list[Tensor]:
        return [self.cache]

    def validation_mse(self) -> float:
        return self.exam.mse(rate(self.network, self.source, self.exam.windows, self.exam.pairs))

    def batches(self, rng: np.random.Generator) -> list[tuple[Side, np.ndarray]]:
        count, dealt = len(self.targets), []
        for side, order in self.orders.items():
            blocks = rng.permutation(count // _BLOCK + 1)[np.arange(count) // _BLOCK]
            half = order[np.argsort(blocks, kind="stable")[: -(-count // 2)]]
            dealt.append([(side, batch) for batch in np.array_split(half, -(-len(half) // self.batch_size))])
        return [batch for both in zip(*dealt, strict=True) for batch in both]

    def loss(self, batch: tuple[Side, np.ndarray]) -> Loss:
        side, numbers = batch
        # Slot 0, which is no review, always comes first.
        needed, places = np.unique(np.append(0, self.slots[side][numbers]), return_inverse=True)
        fresh = _read(self.network, self.source, self.rows[needed[1:] - 1])
        self.cache[needed] = fresh.detach()
        histories = {
            side: _gather(fresh, places[1:].reshape(len(numbers), -1)),
            OTHER[side]: _gather(self.cache, self.slots[OTHER[side]][numbers]),
        }
        pairs = torch.from_numpy(numbers).to(self.targets.device)
        errors = (
            self.network(histories["user"], histories["item"], self.pairs.take(pairs)) - self.targets[pairs]
        )
        return Loss(errors.square() @ self.weights[pairs] / len(errors), errors)


@torch.no_grad()
def rate(
    network: CappedNetwork, source: ReviewSource, windows: dict[Side, Windows], pairs: PairInputs
) -> Tensor:
    """Exact standardised ratings, in bounded memory."""
    ratings = []
    for run in slices(len(pairs.ids), _PAIRS_PER_READING):
        rows, slots = _slots({side: windows[side].take(run) for side in SIDES}, network.max_reviews)
        readings, inputs = _read(network, source, rows), pairs.take(run)
        for part in slices(len(inputs.ids), _PAIRS_AT_ONCE):
            ratings.append(
                network(*(_gather(readings, slots[side][part]) for side in SIDES), inputs.take(part))
            )
    return torch.cat(ratings)


def _slots(windows: dict[Side, Windows], limit: int) -> tuple[np.ndarray, dict[Side, np.ndarray]]:
    """The rows that the pairs read, and each history ``[B, limit]`` as places among them, from 1, or 0."""
    latest = {side: windows[side].latest(limit) for side in SIDES}
    read = {side: windows[side].rows[places] for side, (places, _) in latest.items()}
    rows, slots = np.union1d(*read.values()), {}
    for side, (_, offsets) in latest.items():
        slots[side] = np.zeros((len(offsets) - 1, limit), dtype=np.int64)
        slots[side][np.arange(limit) < np.diff(offsets)[:, None]] = np.searchsorted(rows, read[side]) + 1
    return rows, slots


def _read(network: CappedNetwork, source: ReviewSource, rows: np.ndarray) -> Tensor:
    """A reading of zeros, and then the rows' readings."""
    parts = slices(max(len(rows), 1), _REVIEWS_AT_ONCE)
    readings = [network.read(source("user", rows[part]).documents) for part in parts]
    return torch.cat([readings[0].new_zeros(1, *readings[0].shape[1:]), *readings])


def _gather(readings: Tensor, slots: np.ndarray) -> Tensor:
    index = torch.from_numpy(slots).to(readings.device)
    return readings.index_select(0, index.flatten()).unflatten(0, slots.shape)
