"""This module predicts an item's bias from its peers in the catalogue, by stacked target encoding."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reviewrec.data.codes import Ids
from reviewrec.data.families import listed_families
from reviewrec.data.memo import while_alive
from reviewrec.data.reviews import Reviews
from reviewrec.features.item_descriptions import ItemDescriptions, TermMatrix, id_bands, peer_regression
from reviewrec.models.blend.bias_statistics import BiasStatistics


class CataloguePrior(NamedTuple):
    """Each item has the bias, in standard deviations, that its brand, category, family and so on suggest.

    The blend already gives an unknown item the level of the items that were unknown in training, which in a
    shop with review campaigns is high. So the prior is fitted to those, and is a difference from their level.

    Attributes:
        biases: One for each of the ``items``, and a last one of 0 for any other.
    """

    items: Ids
    biases: np.ndarray

    @classmethod
    def learn(cls, statistics: BiasStatistics, reviews: Reviews) -> CataloguePrior:
        """Learn from the fitted biases and the present catalogue. No later rating has a part."""
        names, attributes, fitted = reviews.item_names, reviews.attributes, statistics.items[:-1]
        items = Ids(attributes["item"], reviews.ids["item"].names.head(len(fitted)))
        counts = np.expm1(fitted[:, 2] - statistics.items[-1, 2]).round()
        reliability = counts / (counts + statistics.shrinkage[1, 0])
        means = fitted[:, 0] / np.where(counts > 0, reliability, np.inf)
        exposure = statistics.exposure if len(statistics.exposure) else reliability
        padded = (np.pad(each, (0, len(items) - len(fitted))) for each in (means, reliability, exposure))
        listed = listed_families(names, attributes)
        members = items.lookup(listed["item"])
        families = TermMatrix.of(members[members >= 0], listed["family"].to_numpy()[members >= 0], len(items))
        kinds = *ItemDescriptions.of(items, names, attributes), families, id_bands(items)
        return cls(items, np.append(peer_regression(kinds, *padded), 0))


def catalogue_prior(statistics: BiasStatistics, reviews: Reviews) -> CataloguePrior:
    """Give the prior for the present catalogue, which is learned on first use."""
    kept = _kept_for(statistics, reviews.item_names, reviews.attributes)
    if not kept:
        kept.append(CataloguePrior.learn(statistics, reviews))
    return kept[0]


@while_alive
def _kept_for(*_: object) -> list[CataloguePrior]:
    return []
