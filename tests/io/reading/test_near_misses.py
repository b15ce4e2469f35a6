"""Marks of moderation, second texts, keys and spellings that are easily misread, on made-up rows."""

from datetime import datetime

import pytest

from reviewrec.io.reading import read_reviews
from tests.io.reading.test_evidence import FIRST_NAMES, KEYS, MORE, PLACES, ROWS, STARS, TEXTS, USERS
from tests.io.reading.test_lookalikes import described, read

APPROVED = [int(n % 8 > 0) for n in ROWS]
HANDLES = [f"{name.lower()}_{n}" for n, name in enumerate(FIRST_NAMES)]
TURKISH = [f"Kapak {n} hafta sonra gevşedi ama hâlâ hızlı kaynatıyor." for n in ROWS]
TITLES = [f"{('Great', 'Poor', 'Nice')[n % 3]} kettle, day {n}!" for n in ROWS]


@pytest.mark.parametrize(
    ("mark", "kept"),
    [
        *(({name: APPROVED}, 42) for name in ("approuvé", "valide", "aprobado", "pubblicato")),
        ({"state": [("pending", "approved")[each] for each in APPROVED]}, 42),
        ({"status": [("pending", "analyzed")[each] for each in APPROVED]}, 48),
        ({"status": [("spam", "answered")[each] for each in APPROVED]}, 42),
    ],
)
def test_only_moderation_sets_reviews_aside(mark, kept):
    assert len(read({"rating": STARS, "text": TEXTS} | mark)) == kept


@pytest.mark.parametrize(
    ("columns", "role", "expected"),
    [
        ({"state": ["TX", "OK", "Ohio"] * 16}, "status", None),
        ({"raw_review": [f'<div class="a b"><p>{text}</p></div>' for text in TEXTS]}, "text", "review"),
        ({"review (çeviri)": TURKISH}, "text", "review"),
        ({"myRatingText": [("did not like it", "really liked it")[s > 2] for s in STARS]}, "text", "review"),
        ({"book_id": [f"b{n}" for n in ROWS], "description": MORE}, "text", "review"),
        ({"authorDto.nickname": FIRST_NAMES, "authorDto.profileKey": USERS}, "user", "authorDto.profileKey"),
        ({"Name": HANDLES, "UID": list(ROWS), "product": PLACES}, "user", "Name"),
        ({"appointment_id": [f"a{n}" for n in ROWS], "user": USERS, "tutor_id": KEYS}, "item", "tutor_id"),
        ({"Evet": [n % 7 for n in ROWS], "Hayır": [n % 3 for n in ROWS]}, "helpful", "Evet"),
    ],
)
def test_roles(columns, role, expected):
    assert described(columns | {"review": TEXTS}).columns.get(role) == expected


def test_where_a_review_was_written_is_no_item():
    columns = {"user": USERS, "rating": STARS, "text": TEXTS, "Place of Review": PLACES}
    assert "item" not in read(columns).account.files[0].columns


def test_a_title_under_the_same_class_as_the_text():
    found = read({"a-icon-alt": STARS, "a-size-base": TITLES, "a-size-base 2": TEXTS})
    assert found.frame["title"].to_list() == TITLES


@pytest.mark.parametrize(
    ("columns", "option"),
    [
        ({"freigegeben": APPROVED}, "published=freigegeben"),
        ({"user": USERS, "gelato": [1 + n * 5 % 13 for n in ROWS]}, "item=gelato"),
        ({"socio_num": [21 + n * 5 % 23 for n in ROWS]}, "user=socio_num"),
    ],
)
def test_a_column_that_may_have_a_role_is_named(columns, option):
    assert option in " ".join(described({"text": TEXTS} | columns).remarks)


@pytest.mark.parametrize(("name", "cell"), [("작성일", "24.02.29"), ("date", "29/2/2567")])
def test_years_of_other_countries(name, cell):
    assert set(read({"rating": STARS, name: [cell] * 48}).frame["time"]) == {datetime(2024, 2, 29)}


def test_a_lone_key_with_no_header_may_be_the_user(save):
    lines = (f"{name}|{stars}|{text}\n" for name, stars, text in zip(KEYS, STARS, TURKISH, strict=True))
    assert "user=1" in " ".join(read_reviews(save("".join(sorted(lines)))).account.files[0].remarks)


def test_tenths_of_a_star_start_at_ten():
    assert read({"rating": [10 * stars for stars in STARS]}).scale == (10, 50)


def test_a_number_in_the_words_after_the_stars():
    cells = [f"{stars} ⭐ ({('Fine', 'Broke on day 2')[n % 9 == 0]})" for n, stars in enumerate(STARS)]
    assert read({"rating": cells}).frame["rating"].to_list() == STARS
