"""Predict exactly with a two-tower network, in bounded memory."""

import numpy as np
import torch
from torch import Tensor

from reviewrec.data.history import Windows
from reviewrec.data.ragged import slices
from reviewrec.data.reviews import SIDES, Side
from reviewrec.nn.towers import PairInputs, TowerNetwork
from reviewrec.training.tower_data import ReviewSource

_REVIEWS_AT_ONCE = 8192
_PAIRS_AT_ONCE = 8192

Latents = tuple[Tensor, np.ndarray]
"""The latent vector of each distinct history, and each pair's index into them."""


@torch.no_grad()
def rate(
    network: TowerNetwork, source: ReviewSource, windows: dict[Side, Windows], pairs: PairInputs
) -> Tensor:
    """Predict standardised ratings. Only these pairs' users' and items' reviews are encoded, each once."""
    user, item = (latents(network, source, side, windows[side]) for side in SIDES)
    return rate_latents(network, user, item, pairs)


@torch.no_grad()
def rate_latents(network: TowerNetwork, user: Latents, item: Latents, pairs: PairInputs) -> Tensor:
    """Predict standardised ratings from the users' and the items' latent vectors."""
    (users, user_of), (items, item_of) = user, item
    parts = slices(len(user_of), _PAIRS_AT_ONCE)
    return torch.cat(
        [network(users[user_of[part]], items[item_of[part]], pairs.take(part)) for part in parts]
    )


@torch.no_grad()
def latents(network: TowerNetwork, source: ReviewSource, side: Side, windows: Windows) -> Latents:
    """Encode each distinct history on one side into a latent vector."""
    windows, inverse = windows.distinct()
    vectors = []
    for _, part in windows.parts(_REVIEWS_AT_ONCE):
        encodings = network.read(side, source(side, part.rows))
        vectors.append(network.latent(side, network.pool(encodings.scores, encodings.values, part)))
    return torch.cat(vectors), inverse
