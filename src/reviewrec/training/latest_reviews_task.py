"""Train and run a network that reads only the latest reviews of each history."""

import numpy as np
import torch
from torch import Tensor

from reviewrec.data.history import Windows
from reviewrec.data.ragged import slices
from reviewrec.data.reviews import OTHER, SIDES, Side
from reviewrec.nn.latest_reviews import CappedNetwork
from reviewrec.nn.towers import PairInputs
from reviewrec.training.loop import Loss, TrainingTask
from reviewrec.training.tower_data import ReviewSource, TowerTrainingData

_REVIEWS_AT_ONCE = 1024
_PAIRS_AT_ONCE = 512
_PAIRS_PER_CHUNK = 2**16
_BLOCK = 32  # neighbouring pairs, whose histories overlap, stay together in runs of this many
_MIN_BATCHES = 8


class CappedTask(TrainingTask):
    """Train on batches that alternate between the sides, each of pairs whose histories there overlap.

    Those reviews are encoded afresh, and the other side's encodings come from a cache, as they were when last
    computed. So an epoch encodes each review about once, and not once for every history that holds it. It
    takes half of each side's batches, which is each pair once on average.
    """

    network: CappedNetwork

    def __init__(self, network: CappedNetwork, data: TowerTrainingData) -> None:
        self.network, self.source = network, data.source
        self.pairs, self.validation = data.pairs, data.validation
        self.targets, self.weights, self.spread = data.targets, data.weights, data.spread
        self.batch_size = min(data.batch_size, -(-len(self.targets) // _MIN_BATCHES))
        windows = data.windows
        self.rows, self.slots = _slots(windows, network.max_reviews)
        self.orders = {side: np.argsort(windows[side].hide_from, kind="stable") for side in SIDES}
        with torch.no_grad():
            self.cache = _encode(network.eval(), self.source, self.rows)

    @property
    def caches(self) -> list[Tensor]:
        return [self.cache]

    def validation_mse(self) -> float:
        return self.validation.mse(
            rate(self.network, self.source, self.validation.windows, self.validation.pairs)
        )

    def batches(self, rng: np.random.Generator) -> list[tuple[Side, np.ndarray]]:
        count, by_side = len(self.targets), []
        for side, order in self.orders.items():
            blocks = rng.permutation(count // _BLOCK + 1)[np.arange(count) // _BLOCK]
            half = order[np.argsort(blocks, kind="stable")[: -(-count // 2)]]
            by_side.append(
                [(side, batch) for batch in np.array_split(half, -(-len(half) // self.batch_size))]
            )
        return [batch for both in zip(*by_side, strict=True) for batch in both]

    def loss(self, batch: tuple[Side, np.ndarray]) -> Loss:
        side, indices = batch
        # Slot 0, which is no review, always comes first.
        needed, places = np.unique(np.append(0, self.slots[side][indices]), return_inverse=True)
        fresh = _encode(self.network, self.source, self.rows[needed[1:] - 1])
        self.cache[needed] = fresh.detach()
        histories = {
            side: _gather(fresh, places[1:].reshape(len(indices), -1)),
            OTHER[side]: _gather(self.cache, self.slots[OTHER[side]][indices]),
        }
        pairs = torch.from_numpy(indices).to(self.targets.device)
        errors = (
            self.network(histories["user"], histories["item"], self.pairs.take(pairs)) - self.targets[pairs]
        )
        return Loss(errors.square() @ self.weights[pairs] / len(errors), errors)


@torch.no_grad()
def rate(
    network: CappedNetwork, source: ReviewSource, windows: dict[Side, Windows], pairs: PairInputs
) -> Tensor:
    """Predict standardised ratings exactly, in bounded memory."""
    ratings = []
    for run in slices(len(pairs.ids), _PAIRS_PER_CHUNK):
        rows, slots = _slots({side: windows[side].take(run) for side in SIDES}, network.max_reviews)
        encodings, inputs = _encode(network, source, rows), pairs.take(run)
        for part in slices(len(inputs.ids), _PAIRS_AT_ONCE):
            ratings.append(
                network(*(_gather(encodings, slots[side][part]) for side in SIDES), inputs.take(part))
            )
    return torch.cat(ratings)


def _slots(windows: dict[Side, Windows], limit: int) -> tuple[np.ndarray, dict[Side, np.ndarray]]:
    """Return the rows that the pairs read, and each history ``[B, limit]`` as indices into them.

    Indices start from 1, and 0 is padding.
    """
    latest = {side: windows[side].latest(limit) for side in SIDES}
    read = {side: windows[side].rows[places] for side, (places, _) in latest.items()}
    rows, slots = np.union1d(*read.values()), {}
    for side, (_, offsets) in latest.items():
        slots[side] = np.zeros((len(offsets) - 1, limit), dtype=np.int64)
        slots[side][np.arange(limit) < np.diff(offsets)[:, None]] = np.searchsorted(rows, read[side]) + 1
    return rows, slots


def _encode(network: CappedNetwork, source: ReviewSource, rows: np.ndarray) -> Tensor:
    """Encode the rows' reviews, after a first encoding of zeros for padding."""
    parts = slices(max(len(rows), 1), _REVIEWS_AT_ONCE)
    encodings = [network.encode_reviews(source("user", rows[part]).documents) for part in parts]
    return torch.cat([encodings[0].new_zeros(1, *encodings[0].shape[1:]), *encodings])


def _gather(encodings: Tensor, slots: np.ndarray) -> Tensor:
    index = torch.from_numpy(slots).to(encodings.device)
    return encodings.index_select(0, index.flatten()).unflatten(0, slots.shape)
