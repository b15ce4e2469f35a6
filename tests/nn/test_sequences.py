"""The layers of the models of time, each against an oracle of its own."""

import numpy as np
import pytest
import torch
from scipy import stats

from reviewrec.data.ragged import offsets_of
from reviewrec.data.sequences import Waits
from reviewrec.nn.arrivals import HORIZON, GapDistribution
from reviewrec.nn.bag_of_words import embed_bags, leading_topics, sum_words, sum_words_with_torch
from reviewrec.nn.language_model import WordSoftmax
from reviewrec.nn.recurrent import RaggedLSTM, lstm_with_torch
from reviewrec.text.vocabulary import Documents


def assert_same(ours, theirs, weights):
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    upstream = torch.randn_like(ours)
    gradients = [torch.autograd.grad((output * upstream).sum(), weights) for output in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(("size", "scale"), [(16, 1), (48, 1), (32, 30)])
def test_the_fused_lstm_equals_the_one_for_a_gpu(size, scale):
    torch.manual_seed(size)
    lstm, offsets = RaggedLSTM(size), offsets_of(np.array([0, 1, 40, 0, 3, 7, 0]))
    ids = np.random.default_rng(0).integers(0, 9, offsets[-1])
    table, context = ((scale * torch.randn(rows, 4 * size)).requires_grad_() for rows in (9, 7))
    start = torch.randn(7, 2 * size)
    states, cells = lstm(table, ids, offsets, context, start)
    expected, expected_cells = lstm_with_torch(table, context + lstm.bias, lstm.weight, start, ids, offsets)
    torch.testing.assert_close(cells, expected_cells, atol=1e-3, rtol=1e-3)
    assert_same(states, expected, [table, context, *lstm.parameters()])


@pytest.mark.parametrize("width", [1, 16, 33])
def test_bags_equal_embedding_bag(width):
    torch.manual_seed(width)
    ids = np.random.default_rng(0).integers(0, 20, 60, dtype=np.int32)
    documents = Documents.from_lengths(ids, np.array([0, 50, 1, 0, 9])).take(np.array([4, 1, 0, 1, 2]))
    table = torch.randn(20, width, requires_grad=True)
    assert_same(sum_words(table, documents), sum_words_with_torch(table, documents), [table])


def test_the_leading_topic_tells_two_kinds_of_owner_apart():
    torch.manual_seed(0)
    rng, owners = np.random.default_rng(0), np.arange(400) % 40
    ids = np.column_stack(
        [rng.integers(0, 50, (400, 18)), 50 + 5 * (owners[:, None] % 2) + rng.integers(0, 5, (400, 2))]
    )
    documents = Documents.from_lengths(ids.ravel().astype(np.int32), np.full(400, 20))
    bags = embed_bags(leading_topics(documents, owners, 60, 3), documents).numpy()
    assert abs(np.corrcoef(bags[:, 0], owners % 2)[0, 1]) > 0.95
    np.testing.assert_allclose(bags.std(axis=0), 1, atol=0.05)


def test_the_sampled_softmax_is_close_to_the_full_one_on_average():
    torch.manual_seed(0)
    softmax = WordSoftmax(8, 1e5 / torch.arange(1.0, 1001))
    torch.nn.init.normal_(softmax.weight, std=0.2)
    states, words = torch.randn(50, 8), torch.arange(0, 1000, 20)
    exact = softmax(states).log_softmax(1)[torch.arange(50), words]
    assert_same(softmax.likelihood(states, words), exact, list(softmax.parameters()))
    drawn = torch.stack([softmax.likelihood(states, words, samples=64) for _ in range(100)])
    assert drawn.std(0).min() > 0
    torch.testing.assert_close(drawn.mean(0), exact, atol=0.02, rtol=0)


@pytest.mark.parametrize(
    ("rate", "shape", "waited"), [(0.02, 1, 0), (0.05, 0.6, 30), (0.9, 0.7, 0), (0.01, 1.5, 99)]
)
@pytest.mark.parametrize("family", [stats.weibull_min, stats.fisk], ids=["weibull", "log-logistic"])
def test_gaps_are_their_law_rounded_up_given_the_days_waited(family, rate, shape, waited):
    law, further = family(shape, scale=1 / rate), np.arange(HORIZON + 1)
    longer = law.sf(waited + further) / law.sf(waited)
    gaps = GapDistribution(*torch.tensor([[rate], [shape]], dtype=torch.float64), family is stats.fisk)
    idle = np.array([waited])
    for arrived, chance in ((True, longer[4] - longer[5]), (False, longer[5])):
        waits = Waits(np.array([0]), idle, idle + 5, np.array([arrived]))
        assert gaps.log_likelihood(waits).item() == pytest.approx(np.log(chance))
    assert gaps.mean(idle).item() == pytest.approx(longer[:-1].sum())
    assert gaps.quantile(0.5, idle).item() == np.argmax(longer <= 0.5)
    low, high = (int(end[0]) for end in gaps.interval(0.8, idle))
    assert 1 - longer[low - 1] < 0.1 <= 1 - longer[low]
    assert longer[low - 1] - longer[high - 1] < 0.8 <= longer[low - 1] - longer[high]
