"""Each sign that settles a role, on made-up rows."""

import json
from datetime import datetime, timedelta

import polars as pl
import pytest

from reviewrec.io.reading import read_reviews

ROWS = range(48)
STARS = [(5, 4, 1, 5, 3, 2, 5, 4)[n % 8] for n in ROWS]
TEXTS = [
    f"The lid came loose after {n + 2} weeks at home, but it still boils fast enough for us." for n in ROWS
]
MORE = [f"Please open earlier on market days, say at {n} past seven." for n in ROWS]
TIMES = [datetime(2024, 1, 13, 9, 30) + timedelta(days=7 * n) for n in ROWS]
FIRST_NAMES = [("Anna", "Omar", "Priya", "Orla", "Tom")[n % 5] for n in ROWS]
PLACES = [("Blue Fig", "Red Oven", "Salt House")[n % 3] for n in ROWS]
WORKS = [f"{start} {end}" for end in ("road", "tide", "moon", "inn") * 2 for start in "abcdef"]
SIGHTS = [
    f"{start}ford {end}" for end in ("Fort", "Lake", "Hall", "Bay", "Gate", "Mill") for start in "ABCDEFGH"
]
USERS, KEYS = [f"u{n % 11}" for n in ROWS], [f"k{n % 7}" for n in ROWS]


def read(**columns):
    return read_reviews(pl.DataFrame({"rating": STARS, "text": TEXTS} | columns))


@pytest.mark.parametrize(
    ("columns", "user", "item"),
    [
        ({"name": FIRST_NAMES}, "name", None),
        ({"name": [f"{name} Luz Venn Tull" for name in FIRST_NAMES]}, "name", None),
        ({"name": ["AT", "M.K."] * 24}, "name", None),
        ({"name": PLACES}, None, "name"),
        ({"n": [f"{name[0]}***{n % 2}" for n, name in enumerate(FIRST_NAMES)]}, "n", None),
        ({"toUserId": KEYS, "fromUserId": USERS}, "fromUserId", "toUserId"),
        ({"uid": list(ROWS), "profile": USERS}, "profile", None),
        ({"authors": FIRST_NAMES, "title": WORKS}, None, "title"),
        ({"title": WORKS, "director": FIRST_NAMES}, None, "title"),
        ({"title": PLACES, "author": [FIRST_NAMES[n % 3] for n in ROWS]}, None, "title"),
        ({"part_number": [f"P{n % 40}" for n in ROWS]}, None, "part_number"),
        ({"user": USERS, "admin_id": [n % 2 for n in ROWS], "gig_id": KEYS}, "user", "gig_id"),
        ({"store_name": ["Fig"] * 48, "store_address": PLACES}, None, "store_address"),
        ({"productDetails.id": KEYS}, None, "productDetails.id"),
    ],
)
def test_user_and_item(columns, user, item):
    table = pl.DataFrame(columns | {"rating": STARS, "text": TEXTS})
    found = read_reviews(table).account.files[0].columns
    assert (found.get("user"), found.get("item")) == (user, item)


def test_things_that_come_once_are_items_beside_known_authors():
    table = pl.DataFrame({"user": USERS, "sight": SIGHTS, "rating": STARS})
    assert read_reviews(table).frame["item"].to_list() == SIGHTS


def test_a_form_with_questions_for_names():
    form = {"Response Date": TIMES, "Which restaurant did you visit?": PLACES, "Rating (1-5)": STARS}
    form |= {"What do you like best?": TEXTS, "What do you dislike?": MORE}
    found = read_reviews(pl.DataFrame(form)).account.files[0].columns
    assert [found[role] for role in ("time", "item", "rating", "pros", "cons")] == list(form)


def test_a_stray_word_is_no_part_of_the_text():
    table = pl.DataFrame({"rating": STARS, "review": TEXTS, "remarks": ["checked"] + [None] * 47})
    assert read_reviews(table).frame["text"].to_list() == TEXTS


def test_equal_answers_are_joined():
    table = pl.DataFrame({"rating": STARS, "impressions": TEXTS, "wishes": [f"{t} {t[:29]}" for t in MORE]})
    reviews = read_reviews(table)
    assert reviews.frame["text"][0] == f"{TEXTS[0]}\n{table['wishes'][0]}"


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"wishes": MORE}, "To join it, use --column text=text --column text=wishes."),
        ({"source": FIRST_NAMES}, "If a column does hold the user, use --column user=source."),
        ({"lead": [f"Not bad for {n}" for n in ROWS]}, "Chosen by content: title=lead."),
    ],
)
def test_what_is_said_of_other_columns(columns, said):
    assert said in " ".join(read(**columns).account.files[0].remarks)


def test_a_stamped_time_beats_a_typed_date():
    reviews = read(Date=[str(time - timedelta(days=9))[:10] for time in TIMES], Timestamp=TIMES)
    assert reviews.frame["time"].to_list() == TIMES
    assert "--column time=Date" in " ".join(reviews.account.files[0].remarks)


def test_each_row_may_have_its_own_scale():
    tops = [10 if n % 4 == 0 else 5 for n in ROWS]
    ratings = [stars * top / 5 for stars, top in zip(STARS, tops, strict=True)]
    assert read(rating=ratings, rating_max=tops).frame["rating"].to_list() == STARS


def test_stars_in_tenths_end_at_fifty():
    assert read(rating=[10 * stars for stars in STARS]).scale.high == 50


@pytest.mark.parametrize(
    "steps",
    [
        ("Poor", "Below Average", "Average", "Good", "Excellent"),
        ("Péssimo", "Ruim", "Regular", "Bom", "Excelente"),
        ("ONE_STAR", "TWO_STAR", "THREE_STAR", "FOUR_STAR", "FIVE_STAR"),
        tuple("🌟" * stars for stars in range(1, 6)),
    ],
)
def test_five_words_are_ranked(steps):
    assert read(rating=[steps[stars - 1] for stars in STARS]).frame["rating"].to_list() == STARS


def test_titles_in_a_script_with_no_capitals_are_not_items():
    titles = [
        f"{start} {end}"
        for start in ("배송이", "뚜껑이", "소리가", "색깔이")
        for end in "가나다라마바사아자차카타"
    ]
    assert read(title=[f"{title}요" for title in titles]).account.files[0].columns["title"] == "title"


def test_ratings_that_are_all_zero_are_none():
    assert read(rating=[0] * 48).frame["rating"].count() == 0


def test_a_status_of_zero_among_ones_is_not_shown():
    assert len(read(status=[int(n > 2) for n in ROWS])) == 45
    assert len(read(status=[int(n < 2) for n in ROWS])) == len(read(status=[n % 3 for n in ROWS])) == 48


def test_a_list_of_voters_is_counted():
    frame = read(likes=[["a7f3", "c9d1"][: n % 3] for n in ROWS]).frame
    assert frame["helpful"].to_list() == [n % 3 for n in ROWS]
    assert frame["text"].to_list() == TEXTS


def test_a_wrapper_in_capitals_is_no_item(save):
    records = [{"book": key, "rate": stars} for key, stars in zip(KEYS, STARS, strict=True)]
    assert read_reviews(save(json.dumps({"REVIEWS": records}))).frame["item"].to_list() == KEYS


def test_records_keyed_by_plain_words(save):
    ratings = dict(zip(("dune", "emma", "ulysses", "beloved"), STARS, strict=False))
    document = {key: {"rating": stars, "text": "A fine read"} for key, stars in ratings.items()}
    assert dict(read_reviews(save(json.dumps(document))).frame.select("item", "rating").rows()) == ratings


def test_values_under_their_names(save):
    content = "".join(f"User:\n{USERS[n]}\nStars:\n{STARS[n]}\nReview:\n{TEXTS[n]}\n\n" for n in ROWS)
    rows = read_reviews(save(content)).frame.select("user", "rating", "text").rows()
    assert rows == list(zip(USERS, STARS, TEXTS, strict=True))


def test_titles_alone_are_the_text():
    assert read_reviews(pl.DataFrame({"author": USERS, "title": MORE})).frame["text"].to_list() == MORE


def test_reviews_with_one_letter_keys_under_their_products(save):
    records = [{"n": FIRST_NAMES[n], "s": STARS[n], "t": TEXTS[n]} for n in ROWS]
    document = {"pot-1": {"reviews": records[:24]}, "pan-2": {"reviews": records[24:]}}
    frame = read_reviews(save(json.dumps(document))).frame
    assert frame.select("user", "rating", "text").rows() == [tuple(each.values()) for each in records]
    assert frame["item"].n_unique() == 2
