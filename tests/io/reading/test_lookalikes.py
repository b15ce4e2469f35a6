"""Columns that look like a role and are not, and the reverse, on made-up rows."""

import polars as pl
import pytest

from reviewrec.io.reading import read_reviews
from tests.io.reading.test_evidence import FIRST_NAMES, MORE, PLACES, ROWS, STARS, TEXTS

TAGS = [f"{('Oily', 'Dry')[n % 2]}, {('Light', 'Very Dark', 'Tan')[n % 3]}, Warm" for n in ROWS]
VERDICTS = [(("환불 원함", "실망", "고장"), ("최고", "만족", "강추", "또 살래요"))[s > 2] for s in STARS]


def read(columns):
    return read_reviews(pl.DataFrame(columns))


def described(columns):
    return read({"rating": STARS} | columns).account.files[0]


@pytest.mark.parametrize(
    ("other", "is_joined"),
    [
        ({"description": TAGS}, False),
        ({"description": ["Shown in the original language"] * 48}, False),
        ({"localizedReview.comments": MORE}, False),
        ({"description": MORE}, True),
    ],
)
def test_only_the_authors_own_words_are_joined(other, is_joined):
    assert described({"comments": TEXTS} | other).columns["text"].split(" + ") == [
        "comments",
        *list(other) * is_joined,
    ]


@pytest.mark.parametrize(
    "columns",
    [
        {"Number_of_Followers": [f"{n % 5} Follower{'s' * (n % 5 != 1)}" for n in ROWS]},
        {"IP属地": [("上海", "北京", "四川")[n % 3] for n in ROWS]},
        {"TITLE": [words[n // 8 % len(words)] for n, words in enumerate(VERDICTS)]},
        {"showButton.logging.eventId": ["page.more"] * 48, "subtitleItems": ["[]"] * 48},
    ],
)
def test_what_recurs_and_is_no_item(columns):
    found = read({"user": [f"u{n}" for n in ROWS]} | columns | {"rating": STARS, "text": TEXTS})
    assert found.account.files[0].columns.keys().isdisjoint(("item", "name"))


@pytest.mark.parametrize(
    ("name", "text", "is_user"),
    [("hotel_guests_name", "hotel_guests_review", True), ("book_author_name", "book_review", False)],
)
def test_a_name_beside_the_same_persons_text(name, text, is_user):
    found = described({"item": PLACES, name: FIRST_NAMES, text: TEXTS}).columns
    assert (found.get("user") == name) == is_user


def test_the_name_of_another_object_is_not_the_items():
    found = described({"reviewee.id": PLACES, "showButton.title": ["Read on"] * 48}).columns
    assert (found["item"], found.get("name")) == ("reviewee.id", None)


def test_the_first_of_several_counts():
    votes = ["0 Votes for helpful, 2 Comments", "1 Helpful vote, 0 Comments", "1,200 votes · 3 replies"]
    assert read({"rating": [5, 4, 1], "votes": votes}).frame["helpful"].to_list() == [0, 1, 1200]


def test_a_lone_verdict_is_the_text():
    assert read({"item": ["pot"], "rating": [4], "note": ["nice"]}).frame["text"].to_list() == ["nice"]


def test_a_flag_is_offered_as_the_rating_but_not_taken():
    found = read({"text": TEXTS, "flag": [int(stars > 2) for stars in STARS]}).account.files[0]
    assert "rating" not in found.columns
    assert found.remarks == ["If a column does hold the rating, use --column rating=flag."]


def test_a_label_is_the_rating_unless_the_texts_speak_against_it():
    found = read({"text": TEXTS, "label": [int(stars > 2) for stars in STARS]}).account.files[0]
    assert found.remarks == ["Chosen by content: rating=label. If that is wrong, use --column ROLE=NAME."]


@pytest.mark.parametrize(
    ("link", "shown"),
    [
        ("https://maps.example.com/Fig/@51.5,-0.1,17z", "https://maps.example.com/Fig/@51.5,-0.1,17z"),
        ("https://example.com/@ann.lee@example.org", "https://example.com/@<address>"),
    ],
)
def test_a_link_is_no_address(link, shown):
    assert described({"text": TEXTS, "photo": [link] * 48}).unused["photo"] == shown
