"""Train two towers jointly, with exact gradients and no cache."""

import numpy as np
import torch

from reviewrec.data.reviews import SIDES
from reviewrec.nn.towers import TowerNetwork
from reviewrec.training.loop import Loss, TrainingTask
from reviewrec.training.tower_data import TowerTrainingData
from reviewrec.training.tower_inference import rate
from reviewrec.training.tower_task import effective_batch_size


class JointTask(TrainingTask):
    """Train on random batches of pairs, encoding both whole histories of each pair afresh.

    This is how the papers train. A review is encoded again in every batch that holds its user or its item,
    so an epoch costs as much as ``AlternatingTask``'s times the usual length of a history, at worst.
    """

    network: TowerNetwork

    def __init__(self, network: TowerNetwork, data: TowerTrainingData) -> None:
        self.network, self.data, self.spread = network, data, data.spread

    def batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        count = len(self.data.targets)
        size = effective_batch_size(self.data.batch_size, count)
        return np.array_split(rng.permutation(count), -(-count // size))

    def loss(self, batch: np.ndarray) -> Loss:
        data, network, latents, auxiliary = self.data, self.network, [], []
        for side in SIDES:
            windows = data.windows[side].take(batch)
            encodings = network.read(side, data.source(side, windows.rows))
            latents.append(network.latent(side, network.pool(encodings.scores, encodings.values, windows)))
            auxiliary.append(encodings.loss)
        pairs = torch.from_numpy(batch).to(data.targets.device)
        errors = network(*latents, data.pairs.take(pairs)) - data.targets[pairs]
        return Loss(errors.square() @ data.weights[pairs] / len(errors) + sum(auxiliary), errors)

    def validation_mse(self) -> float:
        held_out = self.data.validation
        return held_out.mse(rate(self.network, self.data.source, held_out.windows, held_out.pairs))
