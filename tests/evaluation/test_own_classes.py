"""A user's own class is named, set, seeded and tuned from the command line, and never dropped in silence."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

import reviewrec as rr
from reviewrec.evaluation.own_classes import construct
from tests import shops

REVIEWS = shops.distinct(shops.noise())
CODE = """
import random
from beside_mine import LOWEST

class Constant:
    name = "const"

    def __init__(self, level=1, noise: float = 0, seed=0):
        self._rating = max(level, LOWEST) + noise * random.Random(seed).random()

    def fit(self, reviews):
        pass

    def predict(self, pairs):
        return [self._rating] * len(pairs)

class Fails(Constant):
    name = "fails"

    def fit(self, reviews):
        return {}["missing"]
"""


@pytest.fixture
def rows(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("code").mkdir()
    Path("code/mine.py").write_text(CODE)
    Path("code/beside_mine.py").write_text("LOWEST = 1")
    REVIEWS.frame.write_csv("reviews.csv")

    def run(command, *arguments, status=0):
        found, out, err = cli(command, "reviews.csv", *arguments, "--json")
        assert found == status, err
        return {row["model"]: row for row in json.loads(out)}

    return run


def test_its_name_labels_it_and_its_arguments_are_set(rows, cli):
    models = "code/mine.py:Constant,code/mine.py:Constant:level=2.5,Top=code/mine.py:Constant:level=5"
    found = rows("evaluate", "--models", models, "--set", "level=4", "--against", "code/mine.py:Constant")
    truth = rr.split(REVIEWS)[1].ratings
    for label, level in {"const": 4, "const:level=2.5": 2.5, "Top": 5}.items():
        assert found[label]["mse"] == pytest.approx(((truth - level) ** 2).mean())
        assert (found[label]["settings"]["level"], found[label]["against"]) == (level, "const")
    assert json.loads(cli("settings", "code/mine.py:Constant", "--json")[1])[0] == {
        "setting": "level",
        "default": 1,
    }


def test_a_subclass_does_not_take_the_place_of_the_baseline_that_it_extends():
    class Mine(rr.Bias):
        def _predict(self, history, pairs):
            return np.full(len(pairs), 5.0)

    errors = dict(rr.evaluate(REVIEWS, [Mine()])["model", "mse"].rows())
    assert errors["Mine"] == pytest.approx(((rr.split(REVIEWS)[1].ratings - 5) ** 2).mean())
    assert errors["bias"] < errors["Mine"]


def test_it_is_tuned_and_evaluate_takes_the_winners_name(rows):
    winner = next(iter(rows("tune", "--model", "code/mine.py:Constant", "--space", "level=1,3,5")))
    assert winner == "code/mine.py:Constant:level=3"
    assert "const:level=3" in rows("evaluate", "--models", winner)


def test_a_seed_that_the_constructor_uses_varies_too(rows):
    assert (
        rows("evaluate", "--models", "code/mine.py:Constant:noise=2", "--seeds", 2)["const:noise=2"]["mse_sd"]
        > 0
    )


def test_tuning_never_shows_it_the_reviews_that_it_is_scored_on():
    class Memory:
        def __init__(self, guess=3.0):
            self.guess = guess

        def fit(self, train, validation):
            self.known = train.extend(validation).frame

        def predict(self, pairs):
            found = pairs.join(self.known, on=["user", "item"], how="left", maintain_order="left")
            return found["rating"].fill_null(self.guess)

    truth = rr.split(rr.split(REVIEWS)[0], "time", 1 / 9)[1].ratings
    expected = [((truth - guess) ** 2).mean() for guess in (3, 5)]
    assert rr.tune(REVIEWS, Memory(), {"guess": [5]})["mse"].to_list() == pytest.approx(expected)


def test_being_left_out_is_a_failure(rows, cli):
    found = rows("evaluate", "--models", "code/mine.py:Fails", status=1)
    assert found["fails"]["error"] == "KeyError('missing') at mine.py, line 21"
    ranking = ["--ranking", "--rivals", "popularity", "--models", "code/mine.py:Constant,mean"]
    assert "no method recommend" in rows("evaluate", *ranking, status=1)["const"]["error"]
    for arguments, message in [
        (["sweep", "--models", "code/mine.py:Constant,mf"], "const has none of the settings"),
        (["evaluate", "--models", "code/mine.py:Constant:levl=2"], "Its arguments are level, noise, seed"),
        (["evaluate", "--models", "code/mine.py:Constant:level=high"], "must be a number"),
        (["evaluate", "--models", "code/mine.py"], "mine.py:CLASS"),
    ]:
        status, _, err = cli(*arguments, "reviews.csv")
        assert (status, message in err) == (2, True), err


def test_text_becomes_the_type_that_the_constructor_expects():
    class Kinds:
        def __init__(self, a: "int", b=1.0, c=1, d=False, e="auto", f: str = "", g=None, h=(), **more):
            pass

    typed = {
        "a": "3.0",
        "b": "2",
        "c": ".5",
        "d": "True",
        "e": "0.1",
        "f": "007",
        "g": "none",
        "h": "[8, 4]",
        "other": "x",
    }
    expected = {
        "a": 3,
        "b": 2.0,
        "c": 0.5,
        "d": True,
        "e": 0.1,
        "f": "007",
        "g": None,
        "h": [8, 4],
        "other": "x",
    }
    assert repr(sorted(construct(Kinds, typed)[1].items())) == repr(sorted(expected.items()))
    with pytest.raises(rr.SettingsError, match="whole number"):
        construct(Kinds, {"a": "2.5"})
