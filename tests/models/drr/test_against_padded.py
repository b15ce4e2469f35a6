"""The ragged, fused path gives the outputs and gradients of plain padded PyTorch."""

import numpy as np
import polars as pl
import pytest
import torch

import reviewrec as rr
from reviewrec.api.models import model_class
from reviewrec.data.history import History
from reviewrec.data.reviews import SIDES
from reviewrec.models.drr import predictor
from reviewrec.training import sequence_task
from tests import shops
from tests.padded_drr import PaddedDRR

FORMS = ["drr-bow", "drr-lm-c", "drr-lm-nc"]
PLACE = pl.int_range(pl.len())


def uneven(reviews):
    """With texts of many lengths, empty ones among them, and some reviews unrated."""
    text = pl.col("text").str.split(" ").list.head(PLACE % 11).list.join(" ")
    return rr.Reviews.from_clean(reviews.frame.with_columns(text, pl.when(PLACE % 9 != 0).then("rating")))


def case(monkeypatch, name, reviews, **settings):
    """A model with random weights, its training task with fresh caches, and its padded twin."""
    tasks = []
    monkeypatch.setattr(predictor, "train", lambda task, *_: tasks.append(task) or [])
    exact = {"softmax_samples": 0, "scored_share": 1, "vector_size": 12} if "lm" in name else {}
    model = model_class(name)(**exact, **settings).fit(reviews, shops.noise(rows=10, seed=9))
    model, (task,) = model.knowing(reviews), tasks
    with torch.no_grad():
        torch.manual_seed(0)
        for weight in model.predictor.network.parameters():
            weight.normal_(std=0.2)
        for side in SIDES:
            task.states[side] = sequence_task.run_lstm(
                model.predictor.network.encoders[side], task.side_inputs[side]
            )
        for batch in task.batches(np.random.default_rng(0)):
            task.loss(batch)  # caches the summaries
    return model, task, PaddedDRR(model, History(reviews, "past"))


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("name", FORMS)
def test_ratings_text_scores_losses_and_gradients(monkeypatch, name, preset):
    monkeypatch.setattr(sequence_task, "_SLICES_PER_BATCH", 1)
    reviews = uneven(shops.distinct(shops.noise(rows=120, users=40, items=40, days=15)))
    model, task, padded = case(monkeypatch, name, reviews, preset=preset)
    expected = padded.everything()

    pairs = model.history.pairs(reviews.frame, with_documents=True)
    np.testing.assert_allclose(
        model.predictor.predict(model.history, pairs), expected["user"].ratings, atol=2e-4
    )
    text = (expected["user"].text + expected["item"].text) / 2
    np.testing.assert_allclose(model.score_text(reviews)["log_likelihood"], text, atol=1e-3)
    if "lm" in name:
        _, weights = model.word_attention_reader.word_attention(np.arange(len(reviews)))
        np.testing.assert_allclose(weights, expected["user"].attention[padded.present], atol=1e-5)

    weights = [weight for weight in model.predictor.network.parameters() if weight.requires_grad]
    for side in SIDES:
        members = np.arange(3, 13)
        assert len(task.slices[side]) - 1 == len(padded.entities[side])  # no sequence is cut
        ours, theirs = task.loss((side, members)).total, padded.batch(side, members, task.batch_size).loss
        torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
        gradients = [torch.autograd.grad(loss, weights, materialize_grads=True) for loss in (ours, theirs)]
        torch.testing.assert_close(*gradients, atol=2e-4, rtol=1e-3)
        assert sum(bool(gradient.any()) for gradient in gradients[0]) > 10


@pytest.mark.parametrize("name", ["drr-bow", "drr-lm-c"])
def test_a_long_sequence_is_cut_into_slices_that_go_on_from_each_other(monkeypatch, name):
    monkeypatch.setattr(sequence_task, "_REVIEWS_AT_ONCE", 7)
    reviews = shops.distinct(shops.noise(rows=100, users=30, items=2, days=70))
    # The padded model counts calendar days, which the shop's clock follows as long as no day is silent.
    steady = pl.col("time").min() + pl.duration(days=pl.col("time").rank("dense"))
    reviews = rr.Reviews.from_clean(reviews.frame.with_columns(time=steady))
    model, task, padded = case(monkeypatch, name, reviews, batch_size=32)
    expected = padded.everything()["item"].ratings.numpy()
    np.testing.assert_allclose(model.predict(reviews)["prediction"], expected.clip(1, 5), atol=2e-4)
    assert len(task.slices["item"]) > 10
    for batch in task.batches(np.random.default_rng(1)):
        rows, errors = task.encode_batch(*batch).rows, task.loss(batch).errors.detach().numpy()
        np.testing.assert_allclose(errors * task.spread, (expected - reviews.ratings)[rows], atol=2e-4)
