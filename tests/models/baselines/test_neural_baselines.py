"""The neural baselines: what they can learn, what they must not, and their layers against plain versions."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from torch import nn

import reviewrec as rr
from reviewrec.data.history import History
from reviewrec.models.baselines.ahn import CoAttentionPooling, SentenceEncoder
from reviewrec.training.examples import Validation
from reviewrec.training.progress import Progress
from tests import shops
from tests.fitting import brief
from tests.shops import mse

CAPPED = [rr.DAttn, rr.AHN]
TARGET_READERS = [rr.DeepCoNN, *CAPPED]
READERS = [rr.NARRE, *TARGET_READERS]


def small(kind, **settings):
    caps = {"max_reviews": 3} if kind in CAPPED else {}
    return kind(**caps | ({"max_sentences": 2} if kind is rr.AHN else {}) | settings)


@pytest.mark.parametrize("kind", READERS)
def test_words_alone_beat_bias_and_shuffled_words_do_not(kind):
    train, test = rr.split(shops.telling_words(), "time")
    test = test.take(test.targets)
    bias, model = mse(rr.Bias().fit(train), test), small(kind, epochs=15).fit(train)
    assert mse(model, test) < 0.5 * bias
    shuffled = replace(train, frame=train.frame.with_columns(pl.col("text").shuffle(seed=0)))
    assert mse(model.knowing(shuffled), test) > 0.9 * bias


@pytest.mark.parametrize(("rule", "by"), [("past", "time"), ("others", "random")])
@pytest.mark.parametrize("kind", READERS)
def test_a_rating_spelt_in_its_review_is_learned_only_by_reading_the_target(kind, rule, by):
    train, test = rr.split(shops.noise(rows=2000, users=1500, items=1000, days=400, filler=0), by, 0.2)
    settings = {"history": rule, "epochs": 6, "patience": None, "vector_size": 16, "learning_rate": 0.02}
    variance, honest = test.ratings.var(), small(kind, **settings).fit(train)
    assert honest.causal
    assert honest.epochs[-1].train_mse > 0.8 * variance
    if kind in TARGET_READERS:
        # A reader's correction is not damped, so it needs no such large steps.
        reader = small(kind, reads_target=True, **settings | {"learning_rate": 0.006}).fit(train)
        assert not reader.causal
        assert reader.epochs[-1].train_mse < 0.65 * variance
        assert mse(reader, test) < 0.65 * variance


@pytest.mark.parametrize("rule", ["past", "others"])
@pytest.mark.parametrize("kind", READERS)
def test_with_fresh_caches_training_computes_what_is_served(kind, rule):
    reviews = shops.distinct(shops.noise(rows=64, users=20, items=3, days=12))
    history, rows = History(reviews, rule), np.arange(len(reviews))
    model = small(kind, rehearse_future=False, batch_size=16)
    build = model.predictor._build

    def scrambled(blueprint):
        network = build(blueprint)
        for weight in network.parameters():
            weight.data += 0.2 * torch.randn_like(weight)
        return network

    model.predictor._build = scrambled
    torch.manual_seed(0)
    lesson = model.predictor._training_data(
        history, Validation(history.training_pairs(rows), reviews.ratings, reviews.scale), Progress()
    )
    task = model.predictor._new_task(model.predictor.network, lesson)
    served = (
        model.predictor.predict(history, history.training_pairs(rows)) - reviews.ratings
    ) / model.predictor.spread
    for _ in range(2):  # the first pass hands each slice the summaries of the later ones
        errors = torch.cat([task.loss(batch).errors for batch in task.batches(np.random.default_rng(0))])
    assert len(errors) >= len(rows)
    # Scrambled weights give errors of up to 50, whose rounding in single precision grows with them.
    assert np.isclose(errors.detach().numpy()[:, None], served, rtol=1e-6, atol=2e-5).any(axis=1).all()


@pytest.mark.parametrize("kind", [rr.NARRE, rr.RRN])
def test_the_published_forms_learn_biases_of_their_own(kind):
    rng = np.random.default_rng(0)
    users, items = np.divmod(rng.permutation(600), 20)
    reviews = shops.table(
        users, items, 2 + users % 2 + 2 * (items % 2), rng.integers(0, 50, 600), ["ok"] * 600
    )
    model = brief(kind.name, epochs=8, preset="paper", learning_rate=0.03).fit(reviews)
    biases, names = model.predictor.network.biases.item, model.history.reviews.ids["item"].names
    odd = [int(name[1:]) % 2 for name in names]
    assert np.corrcoef(biases.detach()[model.predictor.id_rows["item"][: len(odd)]], odd)[0, 1] > 0.9
    assert mse(model, reviews) < 0.2 * reviews.ratings.var()


@pytest.mark.parametrize("kind", CAPPED)
def test_only_the_latest_reviews_are_read(kind):
    model = small(kind, epochs=2, patience=None, residual=False).fit(shops.noise())

    def prediction(changed_day):
        texts = ["one stars" if day == changed_day else "five stars" for day in range(5)]
        more = shops.table(range(5), ["new"] * 5, [3] * 5, range(5), texts)
        return (
            model.knowing(model.history.reviews.extend(more)).predict([("u20", "inew")])["prediction"].item()
        )

    assert prediction(0) == prediction(1) != prediction(2)


def test_dattns_global_filters_have_widths_two_to_four():
    weight = (
        small(rr.DAttn, epochs=1, patience=None, filters=2)
        .fit(shops.noise())
        .predictor.network.item.overall.weight
    )
    assert weight.any(dim=2).sum(dim=0).tolist() == [2, 2, 3, 3, 4, 4]


def test_the_sentence_encoder_equals_a_bidirectional_lstm():
    torch.manual_seed(0)
    encoder, oracle = SentenceEncoder(5, 8), nn.LSTM(5, 4, bidirectional=True)
    reverse = {f"{name}_reverse": weight for name, weight in encoder.backwards.state_dict().items()}
    oracle.load_state_dict(encoder.forwards.state_dict() | reverse)
    vectors, words = torch.randn(9, 5), torch.tensor([[3, 1, 9, 4], [0, 0, 0, 0], [7, 0, 0, 0], [2, 5, 6, 0]])
    expected = [
        oracle(vectors[row[row > 0] - 1])[0].amax(0) if row.any() else torch.zeros(8) for row in words
    ]
    torch.testing.assert_close(encoder(vectors, words), torch.stack(expected))


def test_ahns_attention_equals_its_equations_on_unpadded_reviews():
    torch.manual_seed(0)
    level = CoAttentionPooling(6, 4)
    for weight in level.parameters():
        weight.data.normal_()
    user, item = ([torch.randn(count, 6) for count in counts] for counts in ((3, 0, 1), (2, 4, 0)))

    def self_attention(sentences):
        content, gate = level.gated(sentences).split(4, dim=1)
        return level.score(content.tanh() * gate.sigmoid())[:, 0].softmax(0)

    def co_attention(sentences):
        affinity = level.affinity(level.mapping(sentences).tanh()) @ level.mapping(torch.cat(item)).tanh().T
        return (affinity.relu() * torch.cat([*map(self_attention, item)])).amax(1).softmax(0)

    found = level(*(nn.utils.rnn.pad_sequence(side, batch_first=True)[None] for side in (user, item)))
    for pooled, side, attend in zip(found, (user, item), (co_attention, self_attention), strict=True):
        torch.testing.assert_close(pooled[0], torch.stack([attend(review) @ review for review in side]))
