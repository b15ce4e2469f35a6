import numpy as np
import pytest

from reviewrec.data.history import History
from reviewrec.data.reviews import SIDES
from reviewrec.features.biases import Shrinkage, pair_biases
from reviewrec.features.item_factors import item_factors
from reviewrec.models.base_rating import BaseRating
from tests import shops


@pytest.mark.parametrize("rule", ["past", "others"])
def test_the_signals_follow_their_formulas(rule):
    history = History(reviews := shops.noise(rows=200), rule)
    base = BaseRating(Shrinkage(4.0, 8.0), item_factors(reviews), np.ones(5))
    pairs, expected = history.training_pairs(np.arange(len(reviews))), np.zeros((len(reviews), 5))
    items, today = reviews.ids["item"].codes, history.days_of(pairs)

    def observe(found):
        rows, offsets, entity, hide_from, hide_to = found.windows
        for at, pair in enumerate(found.members):
            read = np.r_[offsets[entity[at]] : hide_from[at], hide_to[at] : offsets[entity[at] + 1]]
            errors = found.values[read] - found.bias[at]
            if found.side == "user":
                likeness = base.factors[items[rows[read]]] @ base.factors[items[pair]]
                expected[pair, 0] = errors @ likeness / (len(read) + 100)
            for number, scale in enumerate((30, 365) if rule == "past" else ()):
                weights = np.exp((history.clock.days[rows[read]] - today[pair]) / scale)
                column = 1 + 2 * SIDES.index(found.side) + number
                expected[pair, column] = weights @ errors / (weights.sum() + 3)

    pair_biases(history, pairs, base.shrinkage, observe)
    assert expected.any(axis=0).sum() == (5 if rule == "past" else 1)
    np.testing.assert_allclose(base._signals(history, pairs)[1], expected, atol=1e-6)
