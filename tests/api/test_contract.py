"""What every model promises. A new entry in ``PREDICTORS`` is tested here with no further work."""

from copy import copy, deepcopy
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
import torch

import reviewrec as rr
from reviewrec.api.models import model_class
from reviewrec.models import PREDICTORS
from tests import shops
from tests.fitting import brief

pytestmark = pytest.mark.parametrize("name", PREDICTORS)
REVIEWS = shops.SIGNED_NOISE


@cache
def fitted(name):
    return brief(name).fit(REVIEWS)


def pairs(rows=60):
    """Known pairs at their own times, new ones with no time, and strangers."""
    known = REVIEWS.frame.select("user", "item", "time", "text").head(rows)
    later = known.with_columns(pl.col("item").reverse(), time=pl.lit(None, pl.Datetime("us")))
    return pl.concat([known, later, later.head(2).with_columns(user=pl.lit("stranger"))])


def predictions(model, table=None):
    return model.predict(pairs() if table is None else table)["prediction"].to_numpy()


@cache
def first_answer(name):
    """What the shared model gave for ``pairs()`` when it was first asked."""
    return fitted(name).predict(pairs())


def assert_sound(model, reviews):
    values = predictions(model, reviews.frame)
    assert len(values) == len(reviews)
    assert ((values >= reviews.scale.low) & (values <= reviews.scale.high)).all()


def test_one_row_per_pair_in_order_and_inside_the_scale(name):
    result = first_answer(name)
    assert result.columns[:4] == ["user", "item", "prediction", "basis"]
    assert result.select("user", "item").equals(pairs().select("user", "item"))
    assert_sound(fitted(name), REVIEWS)


def test_the_same_seed_gives_the_same_model_on_a_refit_and_the_global_random_state_stays(name):
    before = torch.get_rng_state()
    model = brief(name).fit(shops.noise(rows=20, seed=5)).fit(REVIEWS)
    assert torch.equal(before, torch.get_rng_state())
    np.testing.assert_array_equal(predictions(model), first_answer(name)["prediction"])


def test_the_callers_torch_defaults_change_nothing(name, tmp_path):
    expected = first_answer(name)["prediction"]
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode(), torch.device("meta"):
            brief(name).fit(REVIEWS).save(tmp_path, topics=False)
            model = rr.load(tmp_path)
            np.testing.assert_allclose(predictions(model), expected, atol=1e-6)
            if model.causal:
                assert model.explain("u1", "i2").parts == pytest.approx(
                    fitted(name).explain("u1", "i2").parts
                )
    finally:
        torch.set_default_dtype(torch.float32)


def test_saving_and_loading_changes_nothing(name, tmp_path):
    fitted(name).save(tmp_path / "model")
    loaded = rr.load(tmp_path / "model")
    assert loaded.predict(pairs()).equals(first_answer(name))
    assert loaded.describe() == fitted(name).describe()


def test_a_deep_copy_gives_the_same_answers_and_shares_no_changes(name):
    model = fitted(name)
    before, twin = first_answer(name), deepcopy(model)
    assert twin.predict(pairs()).equals(before)
    assert twin.describe() == model.describe()
    if model.causal:
        assert twin.recommend(["u1", "stranger"]).equals(model.recommend(["u1", "stranger"]))
    assert twin.forget("zebrafish") > 0
    assert not twin.predict(pairs()).equals(before)
    assert model.predict(pairs()).equals(before)


def test_adding_equals_knowing_afresh(name):
    model, more = copy(fitted(name)), shops.noise(rows=12, users=40, items=20, days=50, seed=7)
    asked = pl.concat(
        [pairs(), more.frame.select("user", "item", time=None, text="text")], how="vertical_relaxed"
    )
    before = predictions(model, asked)
    for row in range(0, len(more), 4):
        assert model.add(more.frame[row : row + 4]).kept == 4
        after = predictions(model, asked)
    afresh = fitted(name).knowing(replace(fitted(name).history.reviews).extend(more))
    np.testing.assert_allclose(after, predictions(afresh, asked), atol=1e-5)
    assert not np.allclose(after, before)
    np.testing.assert_allclose(predictions(fitted(name), asked), before, atol=1e-6)


def test_an_erased_person_and_their_own_words_leave_the_saved_model(name, tmp_path):
    model, untouched = copy(fitted(name)), fitted(name)
    assert model.forget("zebrafish") == len(REVIEWS.frame.filter(user="zebrafish")) > 2
    model.save(tmp_path)
    assert b"zebrafish" not in shops.contents(tmp_path)
    # A non-causal model reads the pair's text, and no longer knows the erased word.
    asked = pairs().with_columns(pl.col("text").str.replace_all("zebrafish", ""))
    expected = predictions(untouched.knowing(replace(model.history.reviews)), asked)
    np.testing.assert_allclose(predictions(model, asked), expected, atol=1e-5)
    np.testing.assert_allclose(predictions(rr.load(tmp_path), asked), expected, atol=1e-5)
    assert model.predict({"user": ["zebrafish"], "item": ["i1"], "text": ["fine"]})["basis"].item() == "item"


def test_a_prediction_does_not_depend_on_its_batch(name):
    table, together = pairs(), first_answer(name)["prediction"].to_numpy()
    alone = [predictions(fitted(name), table[row])[0] for row in range(0, len(table), 11)]
    np.testing.assert_allclose(alone, together[::11], atol=1e-5)
    np.testing.assert_allclose(predictions(fitted(name), table.reverse()), together[::-1], atol=1e-5)


def test_unknown_ids_get_a_labelled_prediction(name):
    table = {"user": ["u1", "u1", "new", "new"], "item": ["i1", "new", "i1", "new"], "text": ["fine"] * 4}
    result = fitted(name).predict(table)
    assert result["basis"].to_list() == ["both", "user", "item", "none"]
    assert result["prediction"].is_between(1, 5).all()


def test_no_pairs_give_an_empty_table(name):
    assert fitted(name).predict(pairs().clear()).equals(first_answer(name).clear())


def test_the_score_is_that_of_the_kept_weights(name):
    if name == "blend":
        pytest.skip("it is fitted again after scoring")
    train, held_out = rr.split(REVIEWS)
    model = brief(name, epochs=15, patience=1).fit(train, held_out)
    scored = held_out.take(held_out.targets)
    assert model.scores["mse"] == pytest.approx(shops.mse(model.knowing(train), scored), abs=1e-5)


def test_validation_is_scored_and_then_taken_in(name):
    newcomer = shops.table(["new"], [1], [5], [39], ["five stars"])
    model = brief(name, epochs=1).fit(REVIEWS.extend(newcomer))
    assert len(model.history.reviews) == len(REVIEWS) + 1
    assert model.predict({"user": ["unew"], "item": ["i2"], "text": ["fine"]})["basis"].item() == "both"
    assert model.scores["rmse"] == pytest.approx(model.scores["mse"] ** 0.5)
    assert 20 < model.scores["reviews"] < 40


@pytest.mark.parametrize(("need", "blank"), [("text", {"text": pl.lit("")}), ("times", {"time": None})])
def test_data_without_text_or_times_works_or_is_refused(name, need, blank):
    reviews = rr.Reviews.from_clean(REVIEWS.frame.head(100).with_columns(**blank))
    if need in model_class(name).needs:
        with pytest.raises(rr.DataError, match=f"needs .*{need}"):
            brief(name).fit(reviews)
    else:
        assert_sound(brief(name, epochs=1).fit(reviews), reviews)


@pytest.mark.parametrize("kind", shops.ODD_DATA)
def test_odd_data_trains(name, kind):
    assert_sound(brief(name, epochs=1).fit(shops.ODD_DATA[kind]), shops.ODD_DATA[kind])


def test_a_failed_fit_leaves_the_model_as_it_was(name):
    before = predictions(fitted(name))
    with pytest.raises(rr.DataError, match="Too few reviews"):
        fitted(name).fit(shops.noise(rows=5))
    np.testing.assert_array_equal(predictions(fitted(name)), before)


def test_an_unfitted_model_and_an_unknown_setting_are_refused(name):
    with pytest.raises(rr.TrainingError, match="not fitted"):
        brief(name).predict(pairs())
    with pytest.raises(rr.SettingsError, match="Did you mean 'seed'"):
        brief(name, sead=1)


@pytest.mark.parametrize("rule", ["past", "others"])
def test_with_fixed_weights_hidden_reviews_change_nothing(name, rule):
    if rule == "others" and "times" in model_class(name).needs:
        return pytest.skip("a model of time has only the rule past")
    model = fitted(name) if rule == "past" else brief(name, history=rule).fit(REVIEWS)
    assert model.history.rule == rule
    known = model.history.reviews

    def predict_with(changed, pair):
        frame = known.frame.with_columns(
            rating=pl.when(changed).then(pl.col("rating") % 5 + 1).otherwise("rating"),
            text=pl.when(changed).then(pl.col("text") + " one five").otherwise("text"),
        )
        return predictions(model.knowing(replace(known, frame=frame)), pair)

    for row in (3, 100, 250):
        pair = known.frame[row]
        own = (pl.col("user") == pair["user"].item()) & (pl.col("item") == pair["item"].item())
        hidden = pl.col("time") >= pair["time"].item() if rule == "past" else own
        np.testing.assert_allclose(predict_with(hidden, pair), predictions(model, pair), atol=1e-6, rtol=0)


@pytest.mark.parametrize(("user", "item"), [("u1", "i2"), ("stranger", "i2"), (None, "new")])
def test_an_explanations_parts_are_the_gaps_between_predictions_for_strangers(name, user, item):
    model = fitted(name)
    if not model.causal:
        with pytest.raises(rr.SettingsError, match="non-causal"):
            model.explain(user, item)
        return
    explanation = model.explain(user, item)
    neither, by_user, of_item, both = four = [
        predictions(model, [(who, what)])[0] for what in ("nothing", item) for who in ("nobody", user)
    ]
    assert 1 < min(four) <= max(four) < 5  # so none was clipped
    expected = {
        "typical": neither,
        "user": by_user - neither,
        "item": of_item - neither,
        "match": (both - of_item) - (by_user - neither),
    }
    assert explanation.parts == pytest.approx(expected, abs=1e-5)
    assert explanation.prediction == pytest.approx(both, abs=1e-5)
