import numpy as np
import pytest

from reviewrec.data.history import History, Pairs
from reviewrec.data.window_sums import decayed_sums, window_sums
from tests import shops


@pytest.mark.parametrize("rule", ["past", "others"])
@pytest.mark.parametrize("side", ["user", "item"])
@pytest.mark.parametrize("seed", range(3))
def test_sums_equal_a_loop_over_what_each_pair_may_read(rule, side, seed):
    rng, reviews = np.random.default_rng(seed), shops.noise(rows=80, users=9, items=12, days=15, seed=seed)
    history = History(reviews, rule)
    codes = {each: rng.integers(-1, len(ids), 50) for each, ids in reviews.ids.items()}
    pairs = Pairs(codes, reviews.days.min() + rng.integers(-2, 18, 50))
    windows, values, spans = history.windows(side, pairs), rng.normal(size=(80, 2)), np.array([0.5, 9.0])
    plain = window_sums(values[windows.rows], windows)
    faded = decayed_sums(values[windows.rows], reviews.days[windows.rows], windows, pairs.days, spans)

    counted = ~reviews.copies.is_repeat
    assert 0 < counted.sum() < len(reviews)
    for pair, day in enumerate(pairs.days):
        shared = {each: reviews.ids[each].codes == codes[each][pair] for each in codes}
        read = shared[side] & (reviews.days < day if rule == "past" else ~(shared["user"] & shared["item"]))
        read &= counted
        weights = np.exp(-np.abs(reviews.days[read, None] - day) / spans)
        np.testing.assert_allclose(plain[pair], values[read].sum(axis=0), atol=1e-9)
        np.testing.assert_allclose(faded[pair], values[read].T @ weights, atol=1e-8)
