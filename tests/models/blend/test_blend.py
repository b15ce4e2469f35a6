from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from safetensors.numpy import load_file

import reviewrec as rr
from reviewrec.data.history import History
from reviewrec.data.reviews import Scale
from reviewrec.models.blend import regressor
from reviewrec.models.blend.features import COLUMNS, FEATURES
from reviewrec.models.blend.regressor import RatingRegressor
from reviewrec.models.blend.text_features import text_features_of
from reviewrec.models.blend.training_rows import _staged_features
from reviewrec.text.vocabulary import Documents
from reviewrec.training.boosted_trees import TrainingRows
from tests import shops
from tests.shops import mse


def test_a_feature_that_training_hardly_saw_cannot_throw_a_rating_off():
    """Training sees few reviews from yesterday. A served model sees them all the time."""
    rng = np.random.default_rng(0)
    features = rng.normal(0, 0.2, (3000, len(FEATURES)))
    features[:, -1] = 0.01 * (rng.random(3000) < 0.01)
    rows = TrainingRows(features, rng.normal(size=3000) + 100 * features[:, -1], np.ones(3000))
    assert abs(RatingRegressor.learn(rows).weights[-2]) < 0.05


def test_warmer_words_never_lower_a_rating():
    features = np.random.default_rng(0).normal(0, 0.2, (3000, len(FEATURES)))
    words, stars = COLUMNS["item_text_mean"], COLUMNS["item_shrunk_mean"]
    weights = RatingRegressor.learn(
        TrainingRows(features, features[:, stars] - 3 * features[:, words], np.ones(3000))
    ).weights
    assert weights[words] == 0 < weights[stars]


@pytest.mark.parametrize("holds", [0.0, 0.5, 1.0])
def test_the_blend_falls_back_to_the_biases_as_far_as_its_other_features_fail_on_validation(holds):
    rng, other = np.random.default_rng(0), COLUMNS["content_affinity"]

    def rows(effect):
        features = rng.normal(0, 0.3, (20_000, len(FEATURES)))
        biases = features[:, COLUMNS["user_shrunk_mean"]] + features[:, COLUMNS["item_shrunk_mean"]]
        labels = biases + effect * features[:, other] + rng.normal(0, 0.5, len(features))
        return TrainingRows(features, labels, np.ones(len(features)))

    linear, validation = RatingRegressor.learn(rows(2)), rows(2 * holds)
    shrunk = linear.shrunk_to_biases(linear.supported_share(validation))
    assert shrunk.weights[other] == pytest.approx(2 * holds, abs=0.1)
    assert np.mean((shrunk.predict(validation.features) - validation.labels) ** 2) < 1.06 * 0.5**2
    few = TrainingRows(validation.features[:1], validation.labels[:1])
    assert linear.supported_share(few) > 0.3


def test_a_pattern_that_ends_with_training_is_not_served():
    """People rate three stars higher after their first review, until the validation period."""
    rng, rows = np.random.default_rng(0), 4000
    day, is_regular = rng.integers(0, 400, rows), rng.random(rows) < 0.5
    who = np.where(is_regular, rng.integers(0, 700, rows), 1000 + np.arange(rows))
    what = rng.integers(0, 20, rows)
    seen = pl.DataFrame({"who": who, "day": day}).select(pl.col("day") > pl.min("day").over("who"))["day"]

    def weight(until):
        ratings = np.where(day < until, 1 + 3 * seen.to_numpy() + day % 2, 1 + day % 5)
        model = rr.Blend(trees=0).fit(shops.table(who, what, ratings, day))
        return model.predictor.regressor.weights[COLUMNS["user_log_count"]]

    assert weight(until=360) < 0.5 * weight(until=400)


def test_an_item_that_divides_regulars_from_one_time_reviewers_is_rated_for_each():
    """Half of the items please regulars and half please the rest, so no bias tells anything."""
    rng, rows = np.random.default_rng(0), 6000
    is_regular, what = rng.random(rows) < 0.5, rng.integers(0, 60, rows)
    who = np.where(is_regular, rng.integers(0, 400, rows), 1000 + np.arange(rows))
    ratings = np.where(is_regular == what % 2, 4, 1) + rng.integers(0, 2, rows)
    train, test = rr.split(shops.table(who, what, ratings), "random")
    assert mse(rr.Blend(trees=0).fit(train), test) < 0.4 * mse(rr.Bias().fit(train), test)


def quality_shop(rows=6000, seed=0, scale=(1, 5)):
    """Ratings from a user's and an item's bias, with more noise on the even items."""
    rng = np.random.default_rng(seed)
    who, what = rng.integers(0, 200, rows), rng.integers(0, 100, rows)
    level = rng.normal(0, 0.12, 200)[who] + rng.normal(0, 0.15, 100)[what]
    share = (0.7 + level + rng.normal(0, np.where(what % 2, 0.08, 0.3))).clip(0, 1)
    ratings = np.round(scale[0] + share * (scale[1] - scale[0]))
    return shops.table(who, what, ratings, rng.integers(0, 900, rows), scale=Scale(*scale))


@pytest.mark.parametrize("rule", ["past", "others"])
def test_hidden_reviews_do_not_reach_a_training_rows_features(rule):
    model = rr.Blend(history=rule).fit(shops.noise(rows=150, users=12, items=14))
    reviews = model.history.reviews

    def features_of(row, changed):
        frame = reviews.frame.with_columns(
            rating=pl.when(pl.lit(pl.Series(changed))).then(pl.col("rating") % 5 + 1).otherwise("rating"),
            text=pl.when(pl.lit(pl.Series(changed))).then(pl.col("text") + " one five").otherwise("text"),
        )
        history = History(replace(reviews, frame=frame), rule)
        text = text_features_of(model.predictor.text, history, np.arange(len(reviews)))
        pairs = history.training_pairs(np.array([row]))
        return _staged_features(model.predictor.statistics, history, text, pairs, history.days_of(pairs))

    for row in np.argsort(reviews.days)[[40, 90, 149]]:
        own = np.all([ids.codes == ids.codes[row] for ids in reviews.ids.values()], axis=0)
        hidden = reviews.days >= reviews.days[row] if rule == "past" else own
        before = features_of(row, np.zeros(len(reviews), bool))
        np.testing.assert_allclose(features_of(row, hidden), before, atol=1e-6)
        assert not np.allclose(features_of(row, ~hidden), before, atol=1e-3)


@pytest.mark.parametrize(("rule", "by"), [("past", "time"), ("others", "random")])
def test_noise_that_the_text_spells_cannot_be_learned(rule, by):
    train, test = rr.split(shops.noise(rows=4000, users=600, items=30, days=400), by, 0.2)
    model = rr.Blend(history=rule).fit(train)
    assert mse(model, test) < 1.02 * test.ratings.var()
    assert mse(model, train) > 0.95 * train.ratings.var()


def test_words_alone_beat_bias_and_shuffled_words_do_not():
    rng, items = np.random.default_rng(0), 900
    good, place = np.repeat(rng.random(items) < 0.5, 4), np.tile(np.arange(4), items)
    texts = [shops.sentence(rng, "sturdy" if each else "flimsy") for each in good]
    # An item's first three reviews have no rating, so words are all that its fourth can go by.
    ratings = np.where(place < 3, np.nan, np.where(good, 4, 1) + rng.integers(0, 2, len(good)))
    what = np.repeat(np.arange(items), 4)
    reviews = shops.table(
        rng.integers(0, 400, len(good)), what, ratings, what // 3 + 40 * (place == 3), texts
    )
    train, test = rr.split(reviews, "time")
    test = test.take(test.targets)
    shuffled = replace(train, frame=train.frame.with_columns(pl.col("text").shuffle(seed=0)))
    bias = mse(rr.Bias().fit(train), test)
    assert mse(rr.Blend().fit(train), test) < 0.5 * bias
    assert mse(rr.Blend().fit(shuffled), test) > 0.9 * bias
    assert mse(rr.Blend(text=False).fit(train), test) > 0.9 * bias


def test_a_taste_for_a_subject_is_found():
    rng, rows = np.random.default_rng(0), 6000
    who, what = rng.integers(0, 150, rows), rng.integers(0, 1500, rows)
    ratings = np.where(who % 2 == what % 2, 4, 1) + rng.integers(0, 2, rows)
    texts = [shops.sentence(rng, *[["horror", "ghost"], ["comedy", "jokes"]][item % 2]) for item in what]
    train, test = rr.split(shops.table(who, what, ratings, text=texts), "random")
    assert mse(rr.Blend().fit(train), test) < 0.5 * mse(rr.Blend(text=False).fit(train), test)


def test_an_item_that_changed_is_rated_as_it_is_now():
    rng, rows = np.random.default_rng(0), 8000
    what, day = rng.integers(0, 20, rows), rng.integers(0, 2000, rows)
    walks = np.sin(np.arange(2000)[:, None] / 300 + rng.uniform(0, 7, 20))
    ratings = np.round(3 + 1.3 * walks[day, what] + rng.normal(0, 0.5, rows)).clip(1, 5)
    train, test = rr.split(shops.table(rng.integers(0, 3000, rows), what, ratings, day), "time", 0.03)
    assert mse(rr.Blend().fit(train), test) < 0.6 * mse(rr.Bias().fit(train), test)


def test_serial_ids_tell_a_launch_from_an_old_product_that_nobody_reviewed():
    """Old products get a review now and then, of 2.5 stars. Each launch gets 30 in a day, of 4 stars."""
    rng, launches = np.random.default_rng(0), np.arange(1000, 1060)
    what = np.r_[rng.integers(701, 1000, 600), launches.repeat(30)]
    day = np.r_[rng.integers(0, 300, 600), 5 * (launches.repeat(30) - 1000)]
    ratings = np.where(what < 1000, rng.integers(1, 5, len(what)), rng.integers(3, 6, len(what)))
    reviews = shops.table(np.arange(len(what)), what, ratings, day)
    catalogue = pl.DataFrame({"item": [f"i{number}" for number in range(700, 1061)], "brand": "Acme"})
    model = rr.Blend(trees=0).fit(replace(reviews, attributes=catalogue))
    old, launch, unlisted = model.predict([("u", item) for item in ("i700", "i1060", "other")])["prediction"]
    assert old == pytest.approx(2.5, abs=0.3)
    assert launch == pytest.approx(4, abs=0.2)
    assert 3.4 < unlisted < launch


def test_star_probabilities_are_calibrated_and_the_interval_follows_the_items_spread():
    train, test = rr.split(quality_shop(), "random", 0.3)
    result = rr.Blend(history="others").fit(train).predict(test)
    chances = result.select(f"p_{star}" for star in range(1, 6)).to_numpy()
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    happened = test.ratings[:, None] == np.arange(1, 6)
    for band in np.arange(0, 0.6, 0.2):
        inside = (chances >= band) & (chances < band + 0.2)
        assert happened[inside].mean() == pytest.approx(chances[inside].mean(), abs=0.05)
    low, high = result["low"].to_numpy(), result["high"].to_numpy()
    assert ((low <= test.ratings) & (test.ratings <= high)).mean() > 0.8
    calm = test.frame["item"].str.slice(1).cast(int).to_numpy() % 2 == 1
    assert (high - low)[calm].mean() < 0.85 * (high - low)[~calm].mean()


def test_a_fine_scale_is_cut_into_steps_and_its_interval_covers_about_four_fifths():
    train, test = rr.split(quality_shop(scale=(0, 100)), "random", 0.3)
    result = rr.Blend(history="others").fit(train).predict(test)
    assert result.columns[6:] == [f"p_{step}" for step in range(0, 101, 5)]
    assert 0.78 < result.select(pl.lit(test.frame["rating"]).is_between("low", "high").mean()).item() < 0.92


@pytest.mark.parametrize("length", [0, 1, 2, 3, 40])
def test_a_words_effects_are_those_of_reading_the_review_without_it(saved, length):
    text, codes = rr.load(saved).predictor.text, np.array([5, 2])
    ids = np.random.default_rng(length).integers(0, 60, length, dtype=np.int32)
    versions = [ids, *(np.delete(ids, at) for at in range(length))]
    documents = Documents.from_lengths(np.concatenate(versions), np.array(list(map(len, versions))))
    read = (
        text.regressor.predict(documents, np.tile(codes, (length + 1, 1))),
        text.review_lsa.transform(documents),
    )
    for effects, each in zip(text.word_effects(ids, codes), read, strict=True):
        np.testing.assert_allclose(effects, each[0] - each[1:], atol=1e-5)


def test_the_blend_the_ranker_and_the_lexicon_share_one_vocabulary_and_one_lsa(saved):
    arrays = load_file(next(saved.glob("weights-*")))
    assert [
        name
        for name, array in arrays.items()
        if b"kettle" in array.tobytes() and not name.startswith("opinions/")
    ] == ["vocabulary"]
    model = rr.load(saved)
    model.add([{"user": f"fan{n}", "item": "new", "rating": 5, "text": "kettle brand12"} for n in range(5)])
    assert set(model.similar("new", 2)["similar_item"]) == {"i24", "i25"}


def test_an_erased_word_leaves_the_shared_vocabulary(saved, tmp_path):
    model = rr.load(saved)
    assert "zebulon" in model.lexicon.vocabulary.words
    model.forget("zebulon")
    assert "zebulon" not in model.lexicon.vocabulary.words
    assert len(model.recommend("u1", reasons=True)) == 10
    model.save(tmp_path)
    assert b"zebulon" not in shops.contents(tmp_path)


def test_the_shared_text_models_learn_nothing_from_the_validation_reviews():
    train, held_out = rr.split(shops.noise(), "time")
    other = replace(held_out, frame=held_out.frame.with_columns(text=pl.lit("five unheard unheard")))
    first, second = (rr.Blend().fit(train, each).predictor.text.to_arrays() for each in (held_out, other))
    np.testing.assert_equal(first, second)


def test_a_features_prior_does_not_depend_on_its_name(monkeypatch):
    features = np.random.default_rng(0).normal(0, 0.2, (300, len(FEATURES)))
    rows = TrainingRows(features, np.zeros(300), np.ones(300))
    weights = RatingRegressor.learn(rows).weights
    assert len(COLUMNS) == len(FEATURES)
    assert weights[COLUMNS["user_shrunk_mean"]] > 0.2 > abs(weights[COLUMNS["user_less_shrunk_mean"]])
    monkeypatch.setattr(regressor, "FEATURES", [replace(feature, name="x") for feature in FEATURES])
    np.testing.assert_array_equal(RatingRegressor.learn(rows).weights, weights)
