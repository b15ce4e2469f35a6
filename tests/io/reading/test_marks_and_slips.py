"""Ratings that are words or letters, translations, and slips of the pen, on made-up rows."""

import json

import polars as pl
import pytest

from reviewrec.data.reviews import Scale
from reviewrec.errors import DataError
from reviewrec.io.reading import read_reviews
from reviewrec.io.reading.numbers import parse_ratings

ROWS = range(36)
STARS = [(5, 4, 1, 5, 3, 2)[n % 6] for n in ROWS]
TEXTS = [f"The lid came loose after {n + 2} weeks at home, but it still boils fast." for n in ROWS]
USERS = [f"Orla {chr(65 + n % 13)}." for n in ROWS]


def roles(**columns):
    return read_reviews(pl.DataFrame(columns)).account.files[0].columns


@pytest.mark.parametrize(
    ("name", "cells", "ratings"),
    [
        ("sent", ["pos", "neg", "pos"], [1, 0, 1]),
        ("label", ["positive", "negative", "positive"], [1, 0, 1]),
        ("etiqueta", ["Positivo", "neutral", "negativo"], [1, 0.5, 0]),
        ("recommendation_type", ["positive", "negative", "negative"], [1, 0, 0]),
        ("grade", ["A", "B+", "F"], [5, 4.3, 1]),
        ("score", ["C-", "2/4", "4/5"], [2.7, 2.5, 4]),
        ("predicted", ["pos", "neg", "pos"], [None] * 3),
        ("wing", ["A", "B", "C"], [None] * 3),
    ],
)
def test_moods_and_grades(name, cells, ratings):
    reviews = read_reviews(pl.DataFrame({"text": TEXTS, name: cells * 12}))
    assert reviews.frame["rating"].to_list() == ratings * 12


def test_moods_and_grades_yield_to_stars():
    moods = ["positive" if stars > 2 else "negative" for stars in STARS]
    assert roles(text=TEXTS, sentiment=moods, zq=STARS)["rating"] == "zq"
    assert parse_ratings(pl.Series(["positive"]), highest=5).is_nan().all()
    assert parse_ratings(pl.Series(["B"]), highest=10).is_nan().all()
    assert parse_ratings(pl.Series(["4", "5", "b"])).is_nan().to_list() == [False, False, True]


@pytest.mark.parametrize("keys", [("en", "pt-BR"), ("english", "bahasa"), None])
def test_a_review_in_two_languages_is_one(save, keys):
    first = [{"name": USERS[n], "rating": STARS[n], "text": TEXTS[n]} for n in range(6)]
    second = [each | {"text": f"A tampa soltou em {n} dias."} for n, each in enumerate(first)]
    flat = [each | {"lang": "en"} for each in first] + [each | {"lang": "pt"} for each in second]
    document = dict(zip(keys, (first, second), strict=True)) if keys else flat
    reviews = read_reviews(save(json.dumps(document), "reviews.json"))
    assert reviews.frame["text"].to_list() == TEXTS[:6]
    assert [(each.reason, each.count) for each in reviews.account.set_aside] == [
        ("translation of another row", 6)
    ]


def test_namesakes_who_write_in_two_languages_stay():
    users = [f"u{n}" for n in ROWS[:-1]] + ["u5"]
    table = pl.DataFrame({"user": users, "rating": STARS, "text": TEXTS, "lang": ["en"] * 35 + ["de"]})
    assert len(read_reviews(table)) == 36


def test_a_wild_rating_does_not_hide_a_slight_slip():
    reviews = read_reviews(pl.DataFrame({"rating": [2 * n for n in STARS[2:]] + [11, -900], "text": TEXTS}))
    assert (len(reviews), reviews.scale) == (34, Scale(1, 10))


def test_quotation_marks_that_open_a_phrase(save):
    texts = [*(f"Fine for {n} days" for n in range(250)), 'It says "new" on it', 'It says "use by May', "Ok"]
    lines = "".join(f'"{text}",{1 + n % 5}\n' for n, text in enumerate(texts))
    assert read_reviews(save(f"text,rating\n{lines}")).frame["text"].to_list() == texts
    with pytest.raises(DataError, match="line 2: a quotation mark"):
        read_reviews(save(f'text,rating\n"Never closed,4\n{lines}'))


@pytest.mark.parametrize(
    "column",
    [
        {"title": ["No Title"] * 36},
        {"цвет": [("синий", "белый", "черный", "белый")[n % 4] for n in ROWS]},
        {"标题": [("好用", "差评", "闪退", "不错")[n % 4] for n in ROWS]},
    ],
)
def test_fillers_options_and_verdicts_are_not_items(column):
    assert "item" not in roles(author=USERS, **column, rating=STARS, text=TEXTS)


def test_a_deed_with_the_suffix_of_its_doer_is_a_person():
    assert roles(评分=STARS, 内容=TEXTS, 评价者昵称=USERS)["user"] == "评价者昵称"


def test_names_beside_links_are_shown():
    names = [("Alder College", "Birch Academy", "Cedar Institute")[n // 12] for n in ROWS]
    found = roles(Hochschule=names, URL=[f"https://example.com/s/{n // 12}" for n in ROWS], text=TEXTS)
    assert "Hochschule" in (found["item"], found.get("name"))


def test_a_critics_headings_are_no_catalogue():
    table = {"genre": ["Puzzle"] * 36, "title": [f"Iron Harbor {n} Review" for n in ROWS], "rating": STARS}
    assert len(read_reviews(pl.DataFrame(table))) == 36


def test_pictures_between_paragraphs_are_left_out(save):
    record = {"user": "ann", "rating": 4, "content": [TEXTS[0], "../img/lid.jpg", TEXTS[1]]}
    assert read_reviews(save(json.dumps([record]), "r.json")).frame["text"][0] == "\n".join(TEXTS[:2])
