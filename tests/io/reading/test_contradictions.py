"""Content that settles a role which no name gives, or that speaks against a name."""

import json

import polars as pl
import pytest

from reviewrec.errors import DataError
from reviewrec.io.reading import read_reviews

ROWS = range(48)
STARS = [(5, 4, 1, 5, 2, 2, 5, 4)[n % 8] for n in ROWS]
LIKED = [int(stars > 3) for stars in STARS]
TEXTS = [f"It was {'great' if LIKED[n] else 'not good'} in all of its {n + 2} weeks with us." for n in ROWS]
CHINESE = [f"用了{n + 2}天，水壶{'很不错' if LIKED[n] else '真的不好'}，就这样吧。" for n in ROWS]
PLAIN_TEXTS = [f"We have had this one for {n + 2} weeks at home." for n in ROWS]
ITEMS = [("Blue Fig", "Red Oven", "Salt House")[n % 3] for n in ROWS]
MEANS = [(4.3, 3.9, 4.6)[n % 3] for n in ROWS]
VOTES = [(0, 1, 0, 2, 0, 1, 7)[n % 7] for n in ROWS]


def read(**columns):
    return read_reviews(pl.DataFrame(columns))


def said(reviews):
    return " ".join(reviews.account.files[0].remarks)


@pytest.mark.parametrize("texts", [TEXTS, CHINESE])
@pytest.mark.parametrize("values", [LIKED, [1 + each for each in LIKED], [70 + 5 * each for each in STARS]])
def test_numbers_that_go_with_the_tone_are_the_rating(texts, values):
    assert read(label=values, review=texts).frame["rating"].to_list() == values


@pytest.mark.parametrize("values", [[n // 8 % 2 for n in ROWS], [1 - each for each in LIKED]])
def test_other_labels_are_only_mentioned(values):
    reviews = read(label=values, review=TEXTS)
    assert reviews.frame["rating"].count() == 0
    assert "--column rating=label" in said(reviews)


def test_the_score_of_a_model_is_no_rating():
    assert read(compound=[each / 4 - 0.7 for each in STARS], review=TEXTS).frame["rating"].count() == 0


@pytest.mark.parametrize("name", ["sentiment", "Liked"])
def test_a_flag_that_is_named_as_a_verdict(name):
    assert read(review=PLAIN_TEXTS, **{name: LIKED}).frame["rating"].to_list() == LIKED


def test_an_items_mean_gives_way_to_the_reviews_own_rating():
    assert read(item=ITEMS, rating=MEANS, given=STARS, text=TEXTS).frame["rating"].to_list() == STARS
    assert read(item=ITEMS, avg_score=STARS, text=TEXTS).frame["rating"].to_list() == STARS


def test_top_ratings_throughout_are_no_mean():
    reviews = read(item=ITEMS, rating=[5] * 48, fit=STARS, text=TEXTS)
    assert set(reviews.frame["rating"]) == {5}
    assert not said(reviews)


@pytest.mark.parametrize(
    ("columns", "remark"),
    [
        ({"item": ITEMS, "rating": MEANS}, "may be its mean"),
        ({"rating": [2 * STARS[n] * (n % 3 == 0) for n in ROWS]}, "use --scale 1 10"),
        ({"rating": [1 if each else 6 for each in LIKED]}, "go with harsher texts"),
        ({"rating": STARS, "kudos": VOTES}, "--column helpful=kudos"),
        ({"rating": STARS, "kudos": [each or None for each in VOTES]}, "--column helpful=kudos"),
        ({"city": ITEMS, "rating": STARS}, "--column item=city"),
        ({"socio": [100 + n % 40 * 7 for n in ROWS], "item": ITEMS, "rating": STARS}, "--column user=socio"),
    ],
)
def test_what_may_be_misread_is_said(columns, remark):
    assert remark in said(read(**columns, text=TEXTS))


@pytest.mark.parametrize(
    "columns",
    [
        {"branch": ITEMS, "rating": STARS},
        {"item": ITEMS, "recommended": LIKED},
        {"author": [f"u{n}" for n in ROWS], "city": ITEMS, "rating": STARS, "photo_count": VOTES},
    ],
)
def test_nothing_is_said_of_ordinary_columns(columns):
    assert not said(read(**columns, text=TEXTS))


def test_zero_is_unrated_on_a_given_scale_of_ten():
    reviews = read_reviews(pl.DataFrame({"rating": [0, 8, 10], "text": TEXTS[:3]}), scale=(1, 10))
    assert reviews.frame["rating"].to_list() == [None, 8, 10]


def test_a_phrase_for_no_rating_keeps_the_text():
    reviews = read(rating=["4/5", "No overall review", "5/5"], text=TEXTS[:3])
    assert reviews.frame["rating"].to_list() == [4, None, 5]


@pytest.mark.parametrize(
    ("name", "form"), [("a-size-base", "{} people found this helpful"), ("helpful", '["{}", "9"]')]
)
def test_votes_inside_other_words(name, form):
    assert (
        read(rating=STARS, text=TEXTS, **{name: list(map(form.format, VOTES))}).frame["helpful"].to_list()
        == VOTES
    )


def test_a_number_of_reviews_is_no_key():
    people = [f"Anna {n}" for n in ROWS]
    assert read(name=people, reviewerNumberOfReviews=VOTES, stars=STARS).frame["user"].to_list() == people
    with pytest.raises(DataError, match="a list of products"):
        read(product=people, rating=MEANS, reviewCount=VOTES)


def test_a_badge_is_no_text():
    reviews = read(rating=STARS, review_label=["Verified Buyer"] * 48, verdict=TEXTS)
    assert reviews.frame["text"].to_list() == TEXTS


@pytest.mark.parametrize(
    "content",
    [
        "ann|pot|5|Hot, and quick\nbo|pan|2|Thin, and bent\n",
        "item=pot\trating=5\ttext=Hot, and quick\nitem=pan\trating=2\ttext=Thin, and bent\n",
        'item,text,rating\npot,"Hot, and quick",5,*\npan,"Thin, and bent",2\n',
    ],
)
def test_shapes_of_delimited_text(content, save):
    rows = read_reviews(save(content)).frame.select("item", "rating", "text").rows()
    assert rows == [("pot", 5, "Hot, and quick"), ("pan", 2, "Thin, and bent")]


@pytest.mark.parametrize(
    "content",
    [
        "product,rating,reviews\npot,4.3,\"['Hot at once', 'Too loud', 'Fine']\"\npan,3.1,['Thin']\n",
        "product,Review 1,Review 2,Review 3\npot,Hot at once,Too loud,Fine\npan,Thin,,\n",
    ],
)
def test_several_reviews_in_a_row(content, save):
    rows = read_reviews(save(content)).frame.select("item", "text", "rating").rows()
    assert rows == [
        *(("pot", text, None) for text in ("Hot at once", "Too loud", "Fine")),
        ("pan", "Thin", None),
    ]


def test_a_header_is_not_split_at_its_spaces(save):
    reviews = read_reviews(save('Review Title,Review Text\n"Hot, and quick",It boils\nThin,It bent\n'))
    assert reviews.frame.select("title", "text").rows() == [
        ("Hot, and quick", "It boils"),
        ("Thin", "It bent"),
    ]


def test_groups_of_reviews_at_several_depths(save):
    one, two, three, four = ({"product": ITEMS[n], "rating": STARS[n], "text": TEXTS[n]} for n in range(4))
    document = {
        "general": [one],
        "kettles": {"k-1": [two], "k-2": [three]},
        "videos": [four],
        "replies": [one],
    }
    rows = read_reviews(save(json.dumps(document))).frame.select("item", "text").rows()
    assert rows == list(zip(ITEMS[:4], TEXTS, strict=False))


def test_aspects_alone_leave_the_choice_open():
    with pytest.raises(DataError, match="the rating could be any"):
        read(Value=STARS, Dining=[None, 4, 5] * 16, Amenities=[5, None, 4, 3] * 12, text=TEXTS)


def test_a_summary_alone_is_the_text():
    assert read(summary=PLAIN_TEXTS, rating=STARS).frame["text"].to_list() == PLAIN_TEXTS


def test_a_short_note_beside_pros_and_cons_is_no_text():
    reviews = read(meta=[f"oak frame, flat {n}" for n in ROWS], pro=TEXTS, con=PLAIN_TEXTS, score=STARS)
    assert reviews.frame["text"][0] == f"Pros: {TEXTS[0]}\nCons: {PLAIN_TEXTS[0]}"


def test_a_critics_verdict():
    assert read(rating=["Fresh" if each else "rotten" for each in LIKED]).frame["rating"].to_list() == LIKED
