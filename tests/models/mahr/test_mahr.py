"""MAHR against the textbook, and what it can and cannot learn."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch

import reviewrec as rr
from reviewrec.data.history import History
from reviewrec.data.reviews import OTHER, SIDES, Reviews
from reviewrec.models.mahr.settings import READER_SETTINGS
from reviewrec.models.mahr.votes import VoteRegression
from reviewrec.nn import towers
from reviewrec.nn.pooling import pool_with_torch
from reviewrec.nn.text_cnn import TextEncoder
from reviewrec.training import tower_task
from reviewrec.training.examples import Validation
from reviewrec.training.progress import Progress
from tests import shops, textbook
from tests.shops import mse

SMALL = {"filters": 12, "factors": 6, "vector_size": 10, "max_words": 2000, "rehearse_future": False}


def prepare(rule, seed=0, **settings):
    """A model with random weights and its training task, on reviews of 0, 1 and up to 1,500 words."""
    reviews = shops.distinct(shops.noise(rows=30, users=5, items=3, days=12, seed=seed))
    texts = ["", "stars", "one two three four five " * 300, *reviews.frame["text"][3:]]
    frame = reviews.frame.with_columns(text=pl.Series(texts), helpful=pl.Series([0, 7, None, 1, 2] * 6))
    history = History(Reviews.from_clean(frame, reviews.scale), rule)
    model = rr.MAHR(**SMALL | settings)
    torch.manual_seed(seed)
    validation = Validation(history.training_pairs(np.arange(3)), reviews.ratings[:3], reviews.scale)
    lesson = model.predictor._training_data(history, validation, Progress())
    task = model.predictor._new_task(model.predictor.network, lesson)
    for name, weight in model.predictor.network.named_parameters():
        if name != "vectors":
            weight.data.normal_(std=0.15)
    return model, history, task


def textbook_ratings(model, history, task):
    """Standardised ratings of all the rows at once, and each tower's side loss."""
    network, settings, reviews = model.predictor.network, model.settings, history.reviews
    users, items = (reviews.ids[side].codes for side in SIDES)
    if history.rule == "past":
        readable = reviews.days[None, :] < reviews.days[:, None]
    else:
        readable = (users[None, :] != users[:, None]) | (items[None, :] != items[:, None])
    documents = [
        [model.predictor.vocabulary.numbers.get(token.word, 0) for token in rr.tokenize(text)]
        for text in reviews.frame["text"]
    ]
    ratings = torch.tensor((reviews.ratings - model.predictor.centre) / model.predictor.spread)
    latents, losses, words_gap = {}, {}, 0
    for side in SIDES:
        tower, codes = network.tower(side), reviews.ids[side].codes
        values, _ = textbook.encode(tower.encoder, network.vectors, documents)
        if settings.center_features:
            values = values - values.mean(1, keepdim=True)
        scores = torch.zeros(len(reviews), dtype=torch.float64)
        if tower.attention:
            others = tower.attention.ids.weight[
                model.predictor.id_rows[OTHER[side]][reviews.ids[OTHER[side]].codes]
            ]
            hidden = torch.relu(textbook.linear(tower.attention.hidden, torch.cat([values, others], dim=1)))
            scores = textbook.linear(tower.attention.score, hidden)[:, 0]
        implied = textbook.linear(tower.own_rating, values)[:, 0]
        losses[side] = settings.review_rating_weight * ((implied - ratings) ** 2).mean()
        if side == "item" and tower.attention and settings.vote_weight:
            regression, votes = VoteRegression.learn(reviews)
            scores = scores + torch.from_numpy(regression.predict(reviews, np.arange(len(reviews))))
            errors = (scores - torch.from_numpy(votes))[~np.isnan(votes)]
            losses[side] = losses[side] + settings.vote_weight * (errors**2).sum() / len(votes)
        if settings.history_ratings:
            values = torch.column_stack([values, 10 * implied, 10 * ratings])
        mask = torch.from_numpy(readable & (codes[None, :] == codes[:, None]))
        mask = torch.column_stack([mask, ~mask.any(1) | settings.prior])
        scores, values = torch.cat([scores, tower.empty_score[None]]), torch.cat([values, tower.empty[None]])
        pooled = textbook.attend(scores, values, mask)[0]
        latents[side] = textbook.linear(tower.projection, pooled)
        words_gap = words_gap + (pooled[:, -2] - pooled[:, -1]) / 10
    output = textbook.head(network.head, latents["user"], latents["item"])
    if settings.residual:
        return task.pairs.base_rating + 0.1 * output + settings.words_share * words_gap, losses
    start = torch.logit(torch.tensor((model.predictor.centre - 1) / 4))
    return (1 + 4 * torch.sigmoid(output + start) - model.predictor.centre) / model.predictor.spread, losses


VARIANTS = [
    {},
    {"preset": "paper"},
    {"attention": "word", "head": "fm", "train_vectors": True},
    {"attention": "review", "head": "nn", "hidden_layers": 4},
    {"attention": "none", "head": "dot", "preset": "paper"},
]


@pytest.fixture(params=["fused", "torch"])
def path(request, monkeypatch):
    """The CPU path, and the GPU's path on CPU tensors."""
    if request.param == "torch":
        monkeypatch.setattr(TextEncoder, "forward", lambda self, *inputs: self.encode(*inputs, fused=False))
        monkeypatch.setattr(towers, "pool", pool_with_torch)


@pytest.mark.parametrize("rule", ["past", "others"])
@pytest.mark.parametrize("seed", range(len(VARIANTS)))
def test_outputs_and_gradients_equal_joint_textbook_training(path, rule, seed):
    model, history, task = prepare(rule, seed, batch_size=10_000, **VARIANTS[seed])
    expected, side_losses = textbook_ratings(model, history, task)
    served = model.predictor.predict(history, history.training_pairs(np.arange(30)))
    np.testing.assert_allclose(
        (served - model.predictor.centre) / model.predictor.spread, expected.detach(), atol=2e-5
    )

    # With fresh caches and uncut histories, a step on one tower is that tower's part of a joint step.
    task.slices = {side: tower_task.HistorySlices(task.slices[side].windows, 10_000) for side in SIDES}
    task.refresh()
    for side in SIDES:
        weights = [
            *model.predictor.network.tower(side).parameters(),
            *model.predictor.network.head.parameters(),
        ]
        loss = task.loss((side, np.arange(len(task.slices[side])))).total
        joint = ((expected - task.targets) ** 2).mean() + side_losses[side]
        ours, theirs = (
            torch.autograd.grad(total, weights, retain_graph=True, materialize_grads=True)
            for total in (loss, joint)
        )
        torch.testing.assert_close(ours, theirs, atol=2e-5, rtol=1e-3)


@pytest.mark.parametrize("rule", ["past", "others"])
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_joint_step_has_the_textbooks_gradients_in_both_towers(rule, preset):
    model, history, task = prepare(rule, preset=preset, joint_training=True)
    expected, side_losses = textbook_ratings(model, history, task.data)
    joint = ((expected - task.data.targets) ** 2).mean() + sum(side_losses.values())
    weights = [each for each in model.predictor.network.parameters() if each.requires_grad]
    ours, theirs = (
        torch.autograd.grad(total, weights, materialize_grads=True)
        for total in (task.loss(np.arange(30)).total, joint)
    )
    torch.testing.assert_close(ours, theirs, atol=2e-5, rtol=1e-3)


@pytest.mark.parametrize("rule", ["past", "others"])
def test_slices_with_fresh_summaries_give_the_whole_history(path, rule):
    model, history, task = prepare(rule, batch_size=16)
    assert len(task.slices["item"]) > 9
    task.refresh()
    for _ in range(2):  # the first pass hands each slice the summaries of the later ones
        errors = [task.loss(batch).errors for batch in task.batches(np.random.default_rng(0))]
    expected, _ = textbook_ratings(model, history, task)
    assert sum(map(len, errors)) == 2 * 30
    torch.testing.assert_close(
        torch.cat(errors).double().sort().values[::2],
        (expected - task.targets).sort().values,
        atol=2e-5,
        rtol=0,
    )


@pytest.mark.parametrize("rule", ["past", "others"])
def test_hidden_reviews_do_not_reach_a_training_rows_baseline(rule):
    model, history, _ = prepare(rule)
    base_rating = replace(
        model.predictor.base_rating, factors=np.ones((4, 2), np.float32), weights=np.ones(5)
    )
    reviews = history.reviews
    for row in range(len(reviews)):
        hidden = reviews.days >= reviews.days[row] if rule == "past" else np.arange(len(reviews)) == row
        outcomes = []
        for changed in (np.zeros_like(hidden), hidden, ~hidden):
            ratings = np.where(changed, reviews.ratings % 5 + 1, reviews.ratings)
            other = History(replace(reviews, frame=reviews.frame.with_columns(rating=ratings)), rule)
            outcomes.append(base_rating.predict(other, other.training_pairs(np.arange(len(reviews))))[row])
        assert outcomes[1] == outcomes[0]
        assert outcomes[2] != outcomes[0] or (~hidden).sum() < 5


@pytest.mark.parametrize(("preset", "filler"), [("default", 8), ("paper", 0)])
@pytest.mark.parametrize(("rule", "by"), [("past", "time"), ("others", "random")])
def test_noise_cannot_be_learned_but_a_leaky_control_learns_it(rule, by, preset, filler, monkeypatch):
    # The paper preset would memorise rows by their filler words, which is overfitting and no leak.
    train, test = rr.split(shops.noise(rows=4000, users=1500, items=1000, days=400, filler=filler), by, 0.2)
    variance = test.ratings.var()

    def fit():
        settings = {"epochs": 8, "patience": None, "vector_size": 32, "rehearse_future": False}
        return rr.MAHR(history=rule, preset=preset, **settings).fit(train)

    honest = fit()
    assert honest.epochs[-1].train_mse > 0.9 * variance
    assert mse(honest, test) < 1.1 * variance

    # The control reads each training review's own text, as the usual research code does.
    def leaky_slices(windows, size):
        return real_slices(windows._replace(hide_from=windows.hide_to - 1, hide_to=windows.hide_to), size)

    real_slices = tower_task.HistorySlices
    monkeypatch.setattr(tower_task, "HistorySlices", leaky_slices)
    monkeypatch.setattr(
        towers, "pool", lambda scores, values, windows: real_pool(scores, values, hide_nothing(windows))
    )
    leaky = fit()
    assert leaky.epochs[-1].train_mse < 0.6 * variance
    assert mse(leaky, test) > 1.2 * variance


real_pool = towers.pool


def hide_nothing(windows):
    return windows._replace(hide_from=windows.hide_to)


@pytest.mark.parametrize("early_rating", [np.nan, 3])
def test_words_alone_beat_bias_and_shuffled_words_do_not(early_rating):
    train, test = rr.split(shops.telling_words(early_rating=early_rating), "time")
    test = test.take(test.targets)
    shuffled = replace(train, frame=train.frame.with_columns(pl.col("text").shuffle(seed=0)))
    bias = mse(rr.Bias().fit(train), test)
    assert mse(rr.MAHR().fit(train), test) < 0.5 * bias
    # The base rating alone reaches 0.93, and one seed's error strays from that by up to 0.04.
    assert np.mean([mse(rr.MAHR(seed=seed).fit(shuffled), test) for seed in range(3)]) > 0.9 * bias


def test_a_whole_history_is_encoded_once(monkeypatch):
    model = rr.MAHR(epochs=2, patience=None).fit(shops.noise())
    first = model.predict([("u1", "i1"), ("u2", "i2")])
    monkeypatch.setattr(model.predictor.network, "read", None)
    assert model.predict([("u1", "i1"), ("u2", "i2")]).equals(first)


@pytest.mark.parametrize("side", SIDES)
def test_the_reader_finds_the_words_that_tell_the_rating(side):
    model = rr.MAHR(epochs=15, patience=None).fit(shops.noise(rows=1000))
    seen = model.attention_reader.read(
        side, pl.Series(["bado cemi five stars dilo", "", "one stars fora bado"])
    )
    assert seen.implied[0] > 4 > 2 > seen.implied[2]
    assert (seen.contributions.argmax(), seen.contributions.argmin()) == (2, 5)
    rows = np.array([7, 3])
    np.testing.assert_array_equal(
        model.attention_reader.word_attention(rows)[1], model.attention_reader.read("item", rows).gates
    )
    assert len(model.attention_reader.read(side, rows[:0]).scores) == 0


def test_the_reader_settings_train_attention_where_histories_tell_nothing():
    model = rr.MAHR(**READER_SETTINGS).fit(shops.noise(rows=3000))
    seen = model.attention_reader.read(
        "item", pl.Series(["bado cemi five stars dilo", "one stars fora bado"])
    )
    assert seen.implied[0] > 4 > 2 > seen.implied[1]
    assert seen.gates[[2, 5]].min() > 2 * np.delete(seen.gates, [2, 5]).mean()


def test_words_are_highlighted_even_where_histories_tell_nothing():
    model = rr.MAHR().fit(shops.noise(rows=1000, filler=12))
    explanations = [model.explain(f"u{number}", f"i{number}") for number in range(5)]
    shown = [review for why in explanations for review in why.user_reviews + why.item_reviews]
    strongest = [max(review.highlights, key=lambda each: abs(each.effect)).word for review in shown]
    assert np.isin(strongest, shops.STARS).mean() > 0.7


def voted_shop(rows=1200):
    """Reviews of one length. Those that say "measured" draw votes, except on the items that end in 0."""
    rng = np.random.default_rng(0)
    detailed, items = rng.random(rows) < 0.3, rng.integers(0, 40, rows)
    texts = [shops.sentence(rng, "measured" if each else "whatever") for each in detailed]
    table = shops.table(range(rows), items, rng.integers(1, 6, rows), rng.integers(0, 90, rows), texts)
    votes = pl.when(pl.Series(items % 10 > 0)).then(pl.Series(rng.poisson(0.2 + 6 * detailed)))
    return Reviews.from_clean(table.frame.with_columns(helpful=votes))


def test_review_attention_learns_from_votes_for_items_that_have_none():
    best = rr.MAHR().fit(voted_shop()).useful(["i0", "i10", "i20", "i30"], 5, by="attention")
    assert best["text"].str.contains("measured").mean() > 0.7  # by chance, 0.3


def test_the_vote_regression_equals_least_squares_with_a_level_for_each_item():
    rng, reviews = np.random.default_rng(0), shops.distinct(shops.noise(rows=3000, days=1000))
    items, words = reviews.ids["item"].codes, rng.integers(1, 60, len(reviews))
    helpful = rng.poisson((1 + items) * words**0.5 * np.exp((reviews.days.max() - reviews.days) / 900) / 10)
    texts = [shops.sentence(rng, filler=count) for count in words]
    reviews = Reviews.from_clean(reviews.frame.with_columns(text=pl.Series(texts), helpful=helpful))
    regression, _ = VoteRegression.learn(reviews)
    rows = np.arange(len(reviews))
    features = regression._features(reviews, rows)
    inputs = np.column_stack([features, np.eye(items.max() + 1)[items]])
    expected = features @ np.linalg.lstsq(inputs, np.log1p(helpful))[0][: features.shape[1]]
    np.testing.assert_allclose(regression.predict(reviews, rows), expected - expected.mean(), atol=0.02)


def test_a_setting_with_no_effect_is_named(caplog):
    rr.MAHR(head="dot", dropout=0.3, factors=4, epochs=1).fit(shops.noise())
    assert [record.message for record in caplog.records if record.levelname == "WARNING"] == [
        "The setting dropout=0.3 has no effect, as the head dot has no hidden layer."
    ]


def test_training_stops_early_and_keeps_the_best_epoch():
    model = rr.MAHR().fit(shops.noise())
    errors = [epoch.validation_mse for epoch in model.epochs[model.settings.least_epochs :]]
    assert len(errors) - 1 == np.argmin(errors) + model.settings.patience
    assert model.scores["mse"] == pytest.approx(min(errors))


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_diverging_loss_is_a_clear_error(preset):
    with pytest.raises(rr.TrainingError, match=r"diverged.*learning_rate"):
        rr.MAHR(preset=preset, learning_rate=1e9).fit(shops.noise())


def test_a_preset_is_only_a_starting_point():
    settings = rr.MAHR(preset="paper", residual=True).settings
    assert (settings.vector_size, settings.review_rating_weight, settings.residual) == (300, 0, True)


def test_a_missing_device_is_named():
    with pytest.raises(rr.SettingsError, match="no device 'cuda:99'"):
        rr.MAHR(device="cuda:99").fit(shops.noise())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_model_trained_on_cuda_predicts_the_same_on_the_cpu(tmp_path):
    reviews = shops.noise()
    model = rr.MAHR(device="cuda", epochs=3, patience=None).fit(reviews)
    model.save(tmp_path)
    on_cpu = rr.load(tmp_path).predict(reviews)["prediction"]
    np.testing.assert_allclose(model.predict(reviews)["prediction"], on_cpu, atol=1e-3)
