"""Each part against an independent way of working it out."""

import numpy as np
import pytest
import torch

import reviewrec as rr
from reviewrec.recommend import ranker
from reviewrec.recommend.demand import item_totals, merge_totals
from reviewrec.recommend.interactions import Interactions, UserInteractions, all_events
from reviewrec.recommend.item_index import ItemIndex
from reviewrec.recommend.scoring_network import NetworkWeights
from tests import shops


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def events(rng):
    days, ratings = (np.where(rng.random(300) < 0.2, np.nan, rng.integers(1, top, 300)) for top in (200, 6))
    return Interactions(rng.integers(0, 30, 300), rng.integers(0, 19, 300), days, ratings)


def test_neighbours(events, rng):
    histories = UserInteractions.of(events, 30)
    users, items, days, _ = histories.events
    nearness = np.nan_to_num(1 / (1 + np.abs(days[:, None] - days) / 30), nan=0.5)
    holds = np.eye(19)[items] / np.sqrt(np.bincount(items) + 3)
    expected = holds.T @ ((users[:, None] == users) * nearness / np.sqrt(histories.lengths[users])) @ holds
    np.fill_diagonal(expected, 0)
    index = ItemIndex.learn(histories, np.zeros((19, 8), np.float32), rng)
    assert np.allclose(index.cooccurrence[:, :19], -np.sort(-expected), atol=1e-6)
    named, filled = np.take_along_axis(expected, index.neighbours, 1), index.cooccurrence > 0
    assert np.allclose(named[filled], index.cooccurrence[filled])


def test_a_history_holds_each_item_once_newest_first():
    days, ratings = np.array([1, 9, 5, np.nan, 2]), np.array([4, np.nan, 3, 2, 5])
    histories = UserInteractions.of(
        Interactions(np.array([1, 1, 1, 1, 0]), np.array([7, 7, 8, 9, 7]), days, ratings), 2
    )
    assert histories.take(np.array([1, -1, 0])).events.ratings.tolist() == [2, 3, 4, 5]
    assert histories.take(np.array([1, -1, 0])).lengths.tolist() == [3, 0, 1]


def test_item_totals_merge(events, rng):
    some = rng.random(300) < 0.05
    parts = merge_totals(item_totals(events.take(some), 20), item_totals(events.take(~some), 20))
    assert np.allclose(parts, item_totals(events, 20))


def test_gradients(rng):
    net = NetworkWeights(*(rng.normal(size=shape) for shape in [5, (5, 3), 3, 3]))
    inputs, start, picks = rng.normal(size=(4, 6, 5)), rng.normal(size=(4, 6)), rng.random((4, 6))
    linear, inner, shift, outer = weights = [torch.tensor(each, requires_grad=True) for each in net]
    x = torch.tensor(inputs)
    scores = torch.tensor(start) + x @ linear + (x @ inner + shift).relu() @ outer
    torch.nn.functional.cross_entropy(scores, torch.tensor(picks)).backward()
    for ours, theirs in zip(net.gradients(inputs, start, picks, 0), weights, strict=True):
        assert np.allclose(ours, theirs.grad)


def test_a_slice_holds_no_later_or_undated_order(rng):
    orders = [("u1", "i1", "2020-01-05"), ("u2", "i2", "2021-06-01"), ("u3", "i3", None)]
    *_, events = all_events(rr.read_reviews(shops.aisles(), orders=orders))
    slices = list(ranker._slices(events, True, rng))
    assert len(slices) > 1
    for known, following in slices:
        assert known[-3:].tolist() == [True, False, False]
        assert events.days[known].max() < events.days[following].min()


def test_the_network_learns_what_the_prior_does_not_know():
    """Everybody moves on to the next aisle, so likeness to the history would mislead."""
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(600), 4)
    items = np.tile([0, 20, 40, 60], 600) + rng.integers(0, 20, len(users))
    days = (
        np.repeat(rng.integers(0, 300, 600), 4)
        + rng.permuted(np.tile([0, 9, 18, 27], (600, 1)), axis=1).ravel()
    )
    texts = [shops.sentence(rng, f"aisle{item // 20}", filler=1) for item in items]
    model = rr.Bias().fit(shops.table(users, items, np.full(len(users), 5), days, texts))
    listed = model.recommend_to_visitor([("i3", 5)])["item"].str.slice(1).cast(int)
    assert (listed >= 20).all()
