"""A user's own subclass of ``Model``, or of a built-in model, gets all that the manual promises it."""

import json
import runpy
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pydantic import Field

import reviewrec as rr
from reviewrec.features.biases import Shrinkage, pair_biases, tune_shrinkage
from reviewrec.storage import folder
from reviewrec.text.vocabulary import Vocabulary
from tests import shops

EXAMPLE = Path(__file__).parents[2] / "examples/own_subclass.py"
REVIEWS = shops.distinct(shops.noise(items=40))
PAIRS = REVIEWS.frame.select("user", pl.col("item").reverse(), "time")


class OwnSettings(rr.Settings):
    user_shrinkage: float | None = Field(None, gt=0)
    item_shrinkage: float | None = Field(None, gt=0)


class OwnBias(rr.Model[OwnSettings]):
    """The bias model as a subclass with no predictor, so that ``rr.Bias`` gives the answers to expect."""

    name = "own"
    Settings = OwnSettings

    def _learn(self, history, validation, progress):
        given = self.settings.user_shrinkage, self.settings.item_shrinkage
        self.shrinkage = tune_shrinkage(history, validation, *given)

    def _predict(self, history, pairs):
        return pair_biases(history, pairs, self.shrinkage).prediction

    def _inquiry(self, pair):
        return rr.Attributor(self.history, pair, self._predict)

    def _arrays(self):
        return {"shrinkage": np.array(self.shrinkage)}

    def _restore(self, arrays):
        self.shrinkage = Shrinkage(*arrays["shrinkage"].tolist())


@pytest.fixture(scope="module")
def own():
    return OwnBias().fit(REVIEWS)


@pytest.fixture(scope="module")
def built_in():
    return rr.Bias().fit(REVIEWS)


def test_it_is_fitted_and_scored(own, built_in):
    assert_frame_equal(own.predict(PAIRS), built_in.predict(PAIRS))
    assert own.describe() == built_in.describe() | {"model": "own"}


def test_its_settings_are_checked():
    assert repr(OwnBias(user_shrinkage="3")) == "OwnBias(user_shrinkage=3.0)"
    with pytest.raises(rr.SettingsError, match="Did you mean 'user_shrinkage'"):
        OwnBias(user_shrink=3)
    with pytest.raises(rr.SettingsError, match="greater than 0"):
        OwnBias(user_shrinkage=0)


@pytest.mark.parametrize("replay", [False, True])
def test_it_is_evaluated(replay):
    mse = dict(rr.evaluate(REVIEWS, [OwnBias(), "mean"], replay=replay).select("model", "mse").rows())
    assert mse["own"] == mse["bias"] != mse["mean"]


def test_it_is_tuned():
    space = {"user_shrinkage": rr.Range(0.1, 100)}
    ours, theirs = (rr.tune(REVIEWS, kind(), space, trials=4) for kind in (OwnBias, rr.Bias))
    assert_frame_equal(ours.select("trial", "mse", "settings"), theirs.select("trial", "mse", "settings"))
    assert ours["mse"].n_unique() == 4


def test_it_recommends(own, built_in):
    lists = own.recommend(["u1", "stranger"], k=3, reasons=True)
    assert len(lists) == 6
    assert_frame_equal(lists, built_in.recommend(["u1", "stranger"], k=3, reasons=True))


def test_it_explains(own, built_in):
    explanation = own.explain("u1", "i2")
    assert explanation.user_reviews or explanation.item_reviews
    assert explanation == built_in.explain("u1", "i2")


def test_its_weights_are_saved_and_restored(own, tmp_path):
    own.save(tmp_path)
    restored = OwnBias.from_contents(folder.read(tmp_path), "cpu")
    assert restored.shrinkage == own.shrinkage
    assert_frame_equal(restored.predict(PAIRS), own.predict(PAIRS))


def test_a_deep_copy_of_it_takes_in_and_erases_reviews(own, built_in):
    ours, theirs = deepcopy(own), deepcopy(built_in)
    for model in (ours, theirs):
        model.add([{"user": "ann", "item": "i2", "rating": 1, "time": "2020-01-05"}])
        model.forget("u1")
    assert_frame_equal(ours.predict(PAIRS), theirs.predict(PAIRS))
    assert not ours.predict(PAIRS).equals(own.predict(PAIRS))


def halved(kind):
    class Halved(kind):
        """Half as far from three stars."""

        def _predict(self, history, pairs):
            return 1.5 + super()._predict(history, pairs) / 2

    return Halved


@pytest.mark.parametrize("kind", [rr.Bias, rr.Blend])
def test_an_overridden_prediction_is_served_and_scored(kind):
    train, held_out = rr.split(REVIEWS)
    plain, model = (each().fit(train, held_out) for each in (kind, halved(kind)))
    expected = 1.5 + plain.predict(PAIRS)["prediction"].to_numpy() / 2
    np.testing.assert_allclose(model.predict(PAIRS)["prediction"], expected, atol=1e-6)
    lists = model.recommend(["u1", "u2"])
    np.testing.assert_allclose(
        lists["prediction"], model.predict(lists["user", "item"])["prediction"], atol=1e-6
    )
    assert model.scores["mse"] != plain.scores["mse"]
    if kind is rr.Bias:  # the blend is fitted again after scoring
        assert model.scores["mse"] == pytest.approx(shops.mse(model.knowing(train), held_out))


def test_an_overridden_prediction_is_the_one_explained(built_in):
    plain, ours = (model.explain("u1", "i2") for model in (built_in, halved(rr.Bias)().fit(REVIEWS)))
    assert ours.prediction == pytest.approx(1.5 + plain.prediction / 2)
    effects = [[review.effect for review in why.user_reviews + why.item_reviews] for why in (plain, ours)]
    assert effects[0]
    assert effects[1] == pytest.approx([effect / 2 for effect in effects[0]])


class Wordy(rr.Mean):
    """Keeps every word that it saw, under a name that says nothing of words."""

    def _learn(self, history, validation, progress):
        self.seen = Vocabulary.learn(history.reviews.documents(), size=1000)[0]

    def _arrays(self):
        return {"table": self.seen.to_array()}

    def _restore(self, arrays):
        self.seen = Vocabulary.from_array(arrays["table"])


@pytest.mark.parametrize("reopened", [False, True])
def test_a_word_array_under_any_name_loses_an_erased_persons_words(reopened, tmp_path):
    model = Wordy().fit(shops.SIGNED_NOISE)
    model.save(tmp_path)
    assert b"zebrafish" in folder.read(tmp_path).arrays["table"].tobytes()
    if reopened:
        model = Wordy.from_contents(folder.read(tmp_path), "cpu")
    expected = ["" if word == "zebrafish" else word for word in model.seen.words]
    model.forget("zebrafish")
    assert model.seen.words == expected
    model.save(tmp_path)
    assert b"zebrafish" not in shops.contents(tmp_path)


def test_so_does_that_of_an_auxiliary_model_which_this_version_does_not_know(tmp_path):
    rr.Mean().fit(shops.SIGNED_NOISE).save(tmp_path)
    contents = folder.read(tmp_path)
    contents.arrays["newer/table"] = Vocabulary(["stars", "zebrafish", "five"]).to_array()
    folder.write(tmp_path, contents.reviews, lambda: contents)
    rr.forget(tmp_path, "zebrafish")
    assert Vocabulary.from_array(folder.read(tmp_path).arrays["newer/table"]).words[1:] == [
        "stars",
        "",
        "five",
    ]
    assert b"zebrafish" not in shops.contents(tmp_path)


def test_the_example_runs(cli, capsys):
    names = runpy.run_path(str(EXAMPLE), run_name="__main__")
    mse = dict(names["table"].select("model", "mse").rows())
    assert mse["item-mean"] < mse["mean"]
    assert "typical" in capsys.readouterr().out
    REVIEWS.frame.write_csv("reviews.csv")
    command = next(line for line in names["__doc__"].splitlines() if line.startswith("reviewrec "))
    arguments = [word.replace("examples/own_subclass.py", str(EXAMPLE)) for word in command.split()[1:]]
    status, out, _ = cli(*arguments, "--trials", 3, "--json")
    assert (status, len({row["mse"] for row in json.loads(out)})) == (0, 3)


def test_the_example_computes_its_mean_from_earlier_days(tmp_path):
    kind = runpy.run_path(str(EXAMPLE))["ItemMean"]
    reviews = replace(
        REVIEWS, frame=REVIEWS.frame.with_columns(pl.when(pl.row_index() % 7 > 0).then("rating"))
    )
    model, expected = kind(shrinkage=2).fit(reviews), []
    for _, item, time in PAIRS.head(30).rows():
        read = reviews.frame.filter(pl.col("time") < time, item=item)["rating"]
        expected.append((read.sum() + 2 * model.mean) / (read.count() + 2))
    model.save(tmp_path)
    for each in (model, kind.from_contents(folder.read(tmp_path), "cpu")):
        np.testing.assert_allclose(each.predict(PAIRS.head(30))["prediction"], expected)
