from types import SimpleNamespace

import numpy as np
import pytest
import torch

from reviewrec.nn.text_cnn import TextEncoder
from reviewrec.text.vocabulary import Documents
from tests import textbook
from tests.fitting import seeds


def random_case(seed):
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    size, words = int(rng.choice([3, 16, 50, 64])), int(rng.choice([5, 400]))
    encoder = TextEncoder(
        size,
        filters=int(rng.choice([1, 16, 100])),
        width=[3, 3, 1, 4][seed % 4],
        gate_width=int(rng.choice([0, 1, 5, 5])),
        threshold=float(rng.choice([0, 0, 0.4])),
    )
    with torch.no_grad():
        for weight in encoder.parameters():
            weight.normal_(std=0.3)
    lengths = rng.permutation([0, 0, 1, 1, 2, 3, 3000, *rng.integers(0, 40, 8)])
    documents = [rng.integers(0, words, length) for length in lengths]
    if encoder.threshold:
        encoder.bias.data.abs_().neg_()  # else windows of dropped words tie, and the gradient is not unique
    return encoder, torch.randn(words, size, requires_grad=True), documents


def ragged(documents):
    ids = np.concatenate([[], *documents]).astype(np.int32)
    return Documents.from_lengths(ids, np.array([len(document) for document in documents], dtype=np.int64))


@pytest.mark.parametrize("fused", [True, False], ids=["fused", "torch"])
@pytest.mark.parametrize("seed", seeds(12, 24))  # twelve draw every choice in random_case
def test_outputs_and_gradients_equal_the_textbook(seed, fused):
    check_against_the_textbook(*random_case(seed), fused)


@pytest.mark.parametrize(("width", "gate_width"), [(3, 5), (6, 4)])
def test_many_reviews_on_uneven_threads_equal_the_textbook(width, gate_width, monkeypatch):
    monkeypatch.setattr("reviewrec.nn.text_cnn.thread_count", lambda: 3)
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    lengths = [*rng.integers(0, 12, 50), *[0] * 40, *rng.integers(0, 12, 50)]
    encoder, vectors = TextEncoder(70, 50, width, gate_width), torch.randn(301, 70, requires_grad=True)
    check_against_the_textbook(encoder, vectors, [rng.integers(0, 301, n) for n in lengths], fused=True)


def check_against_the_textbook(encoder, vectors, documents, fused):
    features, gates = encoder.encode(vectors, ragged(documents), fused=fused)
    expected, expected_gates = textbook.encode(encoder, vectors, documents)
    torch.testing.assert_close(features.double(), expected, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(gates.double(), expected_gates, atol=1e-5, rtol=1e-4)

    upstream = torch.randn_like(features)
    weights = [vectors, *encoder.parameters()]
    ours, theirs = (
        torch.autograd.grad((output * upstream).sum(), weights, materialize_grads=True)
        for output in (features, expected)
    )
    torch.testing.assert_close(ours, theirs, atol=5e-4, rtol=1e-3)


@pytest.mark.parametrize("fused", [True, False], ids=["fused", "torch"])
@pytest.mark.parametrize("documents", [[], [[]], [[], []]])
def test_no_words_give_zero_features(documents, fused):
    encoder = TextEncoder(8, filters=4)
    torch.nn.init.ones_(encoder.bias)
    features, _ = encoder.encode(torch.randn(3, 8), ragged(documents), fused=fused)
    features.sum().backward()
    assert torch.equal(features, torch.zeros(len(documents), 4))
    assert not encoder.bias.grad.any()


@pytest.mark.parametrize("fused", [True, False], ids=["fused", "torch"])
def test_a_query_acts_as_its_own_reviews_gate_weight(fused):
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    encoder = TextEncoder(10, filters=6, width=4, gate_width=1)
    documents = [rng.integers(0, 30, length) for length in (5, 0, 40, 1)]
    vectors, queries = (torch.randn(rows, 10, requires_grad=True) for rows in (30, 4))
    features = encoder.encode(vectors, ragged(documents), queries, fused=fused).features

    shared = {name: getattr(encoder, name) for name in ("weight", "bias", "gate_bias", "threshold")}
    steered = [SimpleNamespace(gate_weight=encoder.gate_weight + query, **shared) for query in queries]
    expected = torch.cat(
        [textbook.encode(each, vectors, [words])[0] for each, words in zip(steered, documents, strict=True)]
    )
    torch.testing.assert_close(features, expected.float(), atol=1e-5, rtol=1e-4)
    weights, upstream = [vectors, queries, *encoder.parameters()], torch.randn_like(features)
    ours, theirs = (torch.autograd.grad(output, weights, upstream) for output in (features, expected.float()))
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-3)
