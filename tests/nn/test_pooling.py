import numpy as np
import pytest
import torch

from reviewrec.data.history import Windows
from reviewrec.nn.pooling import EMPTY, pool_fused, pool_maxima, pool_with_torch
from tests import textbook


def random_windows(rng):
    sizes = rng.permutation([0, 1, 2, 300, *rng.integers(0, 12, 6)])
    offsets = np.r_[0, np.cumsum(sizes)]
    entity = rng.integers(0, len(sizes), 80)
    hide_from = rng.integers(offsets[entity], offsets[entity + 1] + 1)
    hide_to = rng.integers(hide_from, offsets[entity + 1] + 1)
    position = np.arange(offsets[-1])
    owned = (position >= offsets[entity, None]) & (position < offsets[entity + 1, None])
    hidden = (position >= hide_from[:, None]) & (position < hide_to[:, None])
    return Windows(position, offsets, entity, hide_from, hide_to), torch.from_numpy(owned & ~hidden)


@pytest.mark.parametrize("pool", [pool_fused, pool_with_torch])
@pytest.mark.parametrize("score_size", [1, 100])
@pytest.mark.parametrize("seed", range(6))
def test_outputs_and_gradients_equal_a_masked_softmax(seed, score_size, pool):
    windows, readable = random_windows(np.random.default_rng(seed))
    torch.manual_seed(seed)
    scores = (score_size * torch.randn(len(windows.rows))).requires_grad_()
    values = torch.randn(len(windows.rows), 7, requires_grad=True)
    reads = readable.any(1)

    mean, level = pool(scores, values, windows)
    expected_mean, expected_level = textbook.attend(scores, values, readable)
    assert (level[~reads] == EMPTY).all()
    torch.testing.assert_close(mean.double(), expected_mean, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close((level * reads).double(), expected_level, atol=1e-4, rtol=1e-5)

    d_mean, d_level = torch.randn_like(mean), torch.randn_like(level) * reads
    ours, theirs = (
        torch.autograd.grad((m * d_mean).sum() + (z * d_level).sum(), [scores, values])
        for m, z in [(mean, level), (expected_mean, expected_level)]
    )
    torch.testing.assert_close(ours, theirs, atol=5e-4, rtol=1e-3)


@pytest.mark.parametrize("pool", [pool_fused, pool_with_torch])
def test_a_hidden_review_with_a_huge_score_leaves_no_trace(pool):
    windows = Windows(np.arange(3), np.array([0, 3]), np.array([0]), np.array([1]), np.array([2]))
    mean, _ = pool(torch.tensor([-100.0, 100.0, -100.0]), torch.tensor([[1.0], [1e9], [3.0]]), windows)
    assert mean.item() == pytest.approx(2.0)


@pytest.mark.parametrize("seed", range(4))
def test_maxima_and_their_gradients_equal_a_masked_maximum(seed):
    windows, readable = random_windows(np.random.default_rng(seed))
    torch.manual_seed(seed)
    values = torch.randn(len(windows.rows), 7, requires_grad=True)
    expected = torch.where(readable[..., None], values, -torch.inf).amax(1).nan_to_num(neginf=0)
    maxima = pool_maxima(values, windows)
    assert torch.equal(maxima, expected)
    upstream = torch.randn_like(maxima)
    torch.testing.assert_close(*(torch.autograd.grad(each, values, upstream) for each in (maxima, expected)))


@pytest.mark.parametrize("limit", [1, 4, 1000])
def test_latest_gives_the_end_of_each_window(limit):
    windows, readable = random_windows(np.random.default_rng(limit))
    places, offsets = windows.latest(limit)
    for found, mask in zip(np.split(places, offsets[1:-1]), readable.numpy(), strict=True):
        np.testing.assert_array_equal(found, np.flatnonzero(mask)[-limit:])
