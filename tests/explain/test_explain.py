"""Explanations, held against the served model when what they show is really taken away."""

import json
import sys
from dataclasses import replace
from functools import cache
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
from rich.console import Console

import reviewrec as rr
from reviewrec.data.reviews import SIDES
from reviewrec.explain import explainer
from reviewrec.models.mahr.settings import READER_SETTINGS
from tests import shops

TELLING = {"sturdy", "superb", "flimsy", "broke"}
HOSTILE = "İ😀 <script>alert(1)</script> {{7*7}} [bold] $1 $2 \x1b[2J\u202e"


def noisy_stars(items=4000):
    """Each rating is a poor measure of its item, and each review has a word that is a good one."""
    rng = np.random.default_rng(0)
    good = np.repeat(rng.random(items) < 0.5, 4)
    texts = [
        shops.sentence(rng, rng.choice(["sturdy", "superb"] if each else ["flimsy", "broke"]))
        for each in good
    ]
    ratings = np.where(good, 2, 1) + rng.integers(0, 4, len(good))
    users, days = rng.integers(0, 400, (2, len(good)))
    return shops.table(users, np.arange(len(good)) // 4, ratings, days, texts)


MODELS = {
    "blend": lambda: rr.Blend().fit(noisy_stars()),
    "mahr": lambda: rr.MAHR(**READER_SETTINGS | {"epochs": 10, "patience": None, "signals": True}).fit(
        shops.telling_words(early_rating=3)
    ),
}


@cache
def fitted(name):
    return MODELS[name]()


def knowing(model, frame):
    known = model.history.reviews
    return model.knowing(replace(known, frame=frame, roster={side: known.ids[side].names for side in SIDES}))


def with_reviews(model, texts, ratings=3, **columns):
    """The model, knowing reviews of a new item."""
    count = len(texts)
    more = shops.table(
        range(1000, 1000 + count), ["new"] * count, np.full(count, ratings), [500] * count, texts
    )
    return shops.extended(
        model, replace(more, frame=more.frame.with_columns(**columns), scale=model.history.reviews.scale)
    )


def predicted(model, user, item):
    return model.predict([(user, item)])["prediction"].item()


def shown(explanation):
    return [review for _, _, reviews in explanation.sections() for review in reviews]


BRIEF = {"epochs": 2, "patience": None, "residual": False}


@pytest.mark.parametrize("rule", ["past", "others"])
@pytest.mark.parametrize(
    ("kind", "settings", "tolerance"),
    [
        (rr.MAHR, BRIEF, 1e-5),
        (rr.NARRE, BRIEF, 1e-5),
        (rr.Blend, {}, 1e-5),
        # Removing a review refits everybody else's bias too, which an explanation leaves out.
        (rr.Bias, {"user_shrinkage": 4, "item_shrinkage": 4}, 0.015),
    ],
)
def test_a_reviews_effect_is_what_its_removal_changes(kind, settings, tolerance, rule):
    reviews = shops.distinct(shops.noise())
    model = kind(history=rule, **settings).fit(
        replace(reviews, frame=reviews.frame.remove(user="u3", item="i5"))
    )
    frame, explanation = model.history.reviews.frame, model.explain("u3", "i5")
    assert len({review.effect > 0 for review in explanation.user_reviews + explanation.item_reviews}) == 1
    assert max(abs(review.effect) for review in shown(explanation)) > 5 * tolerance
    for review in shown(explanation):
        rest = knowing(model, frame.remove(text=review.text))
        assert review.effect == pytest.approx(
            explanation.prediction - predicted(rest, "u3", "i5"), abs=tolerance
        )


@pytest.mark.parametrize("name", MODELS)
def test_the_text_effect_is_what_blanking_changes(name):
    model = with_reviews(fitted(name), ["bado flimsy cemi dilo", "fora gune broke hado"])
    explanation, frame = model.explain("u3", "inew"), model.history.reviews.frame
    blank = knowing(model, frame.with_columns(text=pl.lit("")))
    assert explanation.text_effect == pytest.approx(
        explanation.prediction - predicted(blank, "u3", "inew"), abs=1e-3
    )
    assert explanation.text_effect < -0.1
    assert "lowered" in explanation.notes[-1]


@pytest.mark.parametrize("name", MODELS)
def test_the_planted_words_are_highlighted_on_the_original_text(name):
    texts = [f"{HOSTILE} bado ＦＬＩＭＳＹ cemi", "fora gune hado", "dilo cemi"]
    model = with_reviews(fitted(name), texts, title=pl.Series(["Kado Broke!", "", "Bora"]))
    strongest = {}
    for review in shown(model.explain("nobody", "inew")):
        for text, marks in ((review.title, review.title_highlights), (review.text, review.highlights)):
            assert all(text[mark.start : mark.end] == mark.word for mark in marks)
            strongest |= {mark.word: mark.effect for mark in marks}
    assert set(sorted(strongest, key=strongest.get)[:2]) == {"ＦＬＩＭＳＹ", "Broke"}


@pytest.mark.parametrize("name", MODELS)
def test_removing_the_highlights_moves_the_prediction_far_more_than_removing_other_words(name):
    rng = np.random.default_rng(0)
    texts = [shops.sentence(rng, word) for word in ("sturdy", "superb")]

    def rating(texts):
        return predicted(with_reviews(fitted(name), texts), "nobody", "inew")

    reviews = with_reviews(fitted(name), texts).explain("nobody", "inew").item_reviews
    marked = {mark.word for review in reviews for mark in review.highlights}
    others = {next(word for word in text.split() if word not in marked) for text in texts}
    moves = [
        abs(rating([" ".join(w for w in text.split() if w not in gone) for text in texts]) - rating(texts))
        for gone in (marked, others)
    ]
    assert marked <= TELLING
    assert moves[0] > 3 * moves[1]


def test_untrained_text_is_said_to_play_no_part_and_nothing_is_highlighted():
    model = rr.MAHR(epochs=1, learning_rate=1e-30).fit(shops.noise())
    explanation = model.explain("u1", "i1")
    assert "almost no part" in explanation.notes[-1]
    assert shown(explanation)
    assert not any(review.highlights for review in shown(explanation))


def test_the_parts_of_the_bias_model_are_its_biases_and_the_scale_has_a_part_of_its_own():
    users, items = np.divmod(np.arange(100), 10)
    ratings = np.where((users == 0) | (items == 0), 5, 2)
    reviews = shops.table(users[1:], items[1:], ratings[1:])
    model = rr.Bias(user_shrinkage=1e-3, item_shrinkage=1e-3).fit(reviews)
    explanation = model.explain("u0", "i0")
    assert explanation.prediction == 5
    # The fit is exact, with 8 for this pair, and by symmetry the two biases are equal.
    mean = reviews.ratings.mean()
    assert explanation.parts == pytest.approx(
        {"typical": mean, "user": (8 - mean) / 2, "item": (8 - mean) / 2, "match": 0, "limit": -3}, abs=0.01
    )
    assert explanation.notes == ["Text played no part: this model reads none."]


@pytest.mark.parametrize("rule", ["past", "others"])
def test_a_hidden_review_is_in_no_part_and_is_not_shown(rule):
    model = rr.Bias(history=rule).fit(shops.noise())
    frame = model.history.reviews.frame
    user, item, time = frame.select("user", "item", "time").row(40)
    own = (pl.col("user") == user) & (pl.col("item") == item)
    changed = frame.with_columns(rating=pl.when(own).then(pl.col("rating") % 5 + 1).otherwise("rating"))
    when = frame.filter(own)["time"].min() if rule == "past" else time
    assert knowing(model, changed).explain(user, item, when, k=99) == model.explain(user, item, when, k=99)


def test_a_long_history_is_searched_among_its_newest_and_its_extremes(monkeypatch):
    monkeypatch.setattr(explainer, "_CANDIDATES", 5)
    ratings = np.where(np.arange(200) == 77, 1, 5)
    model = rr.Bias().fit(shops.table(range(200), [0] * 200, ratings, range(200)))
    assert [review.user for review in model.explain(None, "i0").item_reviews] == ["u77"]


def test_common_words_that_lean_neither_way_are_plain():
    model = rr.Bias().fit(shops.noise(rows=600))
    lexicon = model.lexicon
    assert [lexicon.is_plain(word) for word in ("stars", "five", "one", "unheard")] == [
        True,
        False,
        False,
        False,
    ]


def test_reviews_stay_text_in_a_notebook():
    class Page(HTMLParser):
        tags, text = set(), ""

        def handle_starttag(self, tag, attributes):
            self.tags.add(tag)

        def handle_data(self, data):
            self.text += data

    page = Page()
    model = with_reviews(fitted("mahr"), [f"flimsy {HOSTILE}"], user=pl.lit("<img src=x>"))
    page.feed(model.explain("<svg>", "inew")._repr_html_())
    assert "mark" in page.tags
    assert not page.tags & {"script", "img", "svg"}
    assert f"flimsy {HOSTILE}" in page.text


def test_the_command_prints_json_marks_and_colour(cli, monkeypatch):
    model = with_reviews(fitted("mahr"), [f"{'ab ' * 200} flimsy {HOSTILE}"])
    model.save("model")
    asked = "explain", "model", "--user", "u3", "--item", "inew"
    status, output, _ = cli(*asked, "--json")
    assert (status, json.loads(output)) == (0, model.explain("u3", "inew").to_dict())
    plain = cli(*asked)[1]
    assert "[-flimsy]" in plain
    assert not {"\x1b", "\u202e"} & set(plain)
    monkeypatch.setattr(
        sys.modules["reviewrec.cli.explain"],
        "stdout",
        Console(force_terminal=True, color_system="standard", no_color=False),
    )
    coloured = cli(*asked)[1]
    assert "31mflimsy\x1b[0m" in coloured
    assert "\x1b[2J" not in coloured
    for mistake, remedy in ((["--time", "soon"], "2024-01-31"), (["-k", 0], "1 or more")):
        status, _, error = cli(*asked, *mistake)
        assert (status, remedy in error) == (2, True)
