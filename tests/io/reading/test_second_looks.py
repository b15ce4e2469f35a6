"""Columns and cells whose first reading is the wrong one, on made-up rows."""

from datetime import date, timedelta

import polars as pl
import pytest

from reviewrec.io.reading import read_reviews
from reviewrec.io.reading.texts import without_markup

ROWS = range(48)
STARS = [(5, 4, 1, 5, 2, 2, 5, 4)[n % 8] for n in ROWS]
LIKED = [int(each > 3) for each in STARS]
TEXTS = [f"{'A great pot' if LIKED[n] else 'A poor pot'}, after {n + 2} weeks on our stove." for n in ROWS]
ASIDE = [(5, 4, 3)[n % 3] for n in ROWS]
COUNTS = [(0, 0, 1, 0, 12, 1, 3)[n % 7] for n in ROWS]
DAYS = [date(2024, 1, 13) + timedelta(days=7 * n) for n in ROWS]
PEOPLE = [f"{('Anna', 'Omar', 'Priya', 'Tom', 'Clara')[n % 5]} Venn" for n in ROWS]
PLACES = [("Blue Fig", "Red Oven", "Salt House")[n % 3] for n in ROWS]
WORKS = [
    f"{start}ford {end}" for end in ("Fort", "Lake", "Hall", "Bay", "Gate", "Mill") for start in "ABCDEFGH"
]
VERDICTS = [f"{'Great' if LIKED[n] else 'Poor'} buy{'!' * (n % 3)}" for n in ROWS]


def read(**columns):
    return read_reviews(pl.DataFrame(columns | {"text": TEXTS}))


@pytest.mark.parametrize(
    ("columns", "user", "item"),
    [
        ({"gmap_id": [f"0x88a{n % 3}e67ff5c87:0x38b5e2a" for n in ROWS]}, None, "gmap_id"),
        ({"uid": [n % 11 for n in ROWS], "mid": [n % 7 for n in ROWS]}, "uid", "mid"),
        ({"handle": [f"@ann{n}" for n in ROWS], "venue": PLACES}, "handle", "venue"),
        ({"Which cafe did you visit?": PLACES}, None, "Which cafe did you visit?"),
        ({"who": PEOPLE, "thingamy": PLACES}, "who", "thingamy"),
        ({"Date": DAYS, "Name": WORKS, "Year": [1970 + n for n in ROWS]}, None, "Name"),
        ({"author": PEOPLE, "name": VERDICTS}, "author", None),
        ({"Title": [f"{STARS[n]}.0 out of 5 stars\n{VERDICTS[n]}" for n in ROWS]}, None, None),
        ({"Service": ASIDE}, None, None),
        ({"zone": [PLACES[n] if n % 4 else "" for n in ROWS]}, None, None),
        (
            {"book": PLACES, "author": [PEOPLE[n % 3] for n in ROWS], "fan": [f"fan{n % 11}" for n in ROWS]},
            "fan",
            "book",
        ),
    ],
)
def test_user_and_item(columns, user, item):
    reviews = read(**columns, rating=STARS)
    found = reviews.account.files[0].columns
    assert (found.get("user"), found.get("item"), len(reviews)) == (user, item, len(ROWS))


@pytest.mark.parametrize(
    ("columns", "ratings"),
    [
        ({"Difficulty": ASIDE, "Quality": STARS}, STARS),
        ({"Quality": STARS, "Grade": [("A", "B+", "A-")[n % 3] for n in ROWS]}, STARS),
        ({"food": ASIDE, "drink": ASIDE[::-1], "total": STARS}, STARS),
        ({"charm": STARS, "model_score": [None if n % 3 else 5 - n % 2 for n in ROWS]}, STARS),
        ({"number of reviews by the reviewer": ASIDE, "1=recommended, 0=not": LIKED}, LIKED),
        ({"pouce": ["Oui" if each else "Non" for each in LIKED]}, LIKED),
        ({"Sentiment": ["Good" if each else "Bad" for each in LIKED]}, LIKED),
        ({"rating": [("Bad", "OK", "Great")[each - 3] for each in ASIDE]}, [2 * n - 5 for n in ASIDE]),
        (
            {"rating": ["Unknown" if n == 2 else str(n) for n in STARS]},
            [None if n == 2 else n for n in STARS],
        ),
    ],
)
def test_rating(columns, ratings):
    assert read(**columns).frame["rating"].to_list() == ratings


def test_a_few_full_dates_are_kept_among_days_with_no_year():
    cells = [f"{day:%d %B}" if n % 4 else f"{day:%d %B %Y}" for n, day in enumerate(DAYS)]
    times = read(date=cells).frame["time"].dt.date().to_list()
    assert times == [None if n % 4 else day for n, day in enumerate(DAYS)]


def test_a_month_with_a_word_after_it():
    times = read(date=[f"{day:%Y/%m}訪問" for day in DAYS]).frame["time"].dt.date()
    assert times.to_list() == [day.replace(day=1) for day in DAYS]


def test_a_count_of_approvals_withdraws_nothing():
    reviews = read(rating=STARS, approve=COUNTS)
    assert len(reviews) == len(ROWS)
    assert "--column helpful=approve" in " ".join(reviews.account.files[0].remarks)


def test_a_sum_of_votes_is_the_helpful_ones():
    frame = read(voteSum=COUNTS, voteCount=[each + 1 for each in COUNTS]).frame
    assert frame.select("helpful", "votes").rows() == [(each, each + 1) for each in COUNTS]


def test_merged_cells_give_their_item_to_the_rows_below():
    items = read(product=["" if n % 8 else WORKS[n] for n in ROWS], rating=STARS).frame["item"]
    assert items.to_list() == [WORKS[n - n % 8] for n in ROWS]


def test_a_recurring_key_under_another_name_is_mentioned():
    reviews = read(rating=STARS, video=[f"dQw4w9WgX{n % 3}" for n in ROWS])
    assert reviews.account.files[0].remarks == ["If a column does name the item, use --column item=video."]


def test_a_comma_on_every_line_is_not_the_separator(save):
    frame = read_reviews(save("".join(f"{TEXTS[n]}|{STARS[n]}\n" for n in ROWS))).frame
    assert frame.select("text", "rating").rows() == list(zip(TEXTS, STARS, strict=True))


def test_a_table_with_no_header_may_start_with_its_own_key(save):
    rows = [(str(900 + n % 5), str(700 + n), STARS[n]) for n in ROWS]
    lines = (f"{n + 1},{user},{item},{stars}\n" for n, (user, item, stars) in enumerate(rows))
    assert read_reviews(save("".join(lines))).frame.select("user", "item", "rating").rows() == rows


def test_recent_days_are_counted_back_from_the_retrieval():
    ends = ["Sep 2023", "Yesterday", "Jan 21", "Dec 30"] * 12
    cells = [f"{name} wrote a review {end}" for name, end in zip(PEOPLE, ends, strict=True)]
    times = read(date=cells, scraped=["2024-01-23"] * 48).frame["time"].dt.date().to_list()
    assert times == [date(2023, 9, 1), date(2024, 1, 22), date(2024, 1, 21), date(2023, 12, 30)] * 12


def test_a_lone_row_with_no_header(save):
    frame = read_reviews(save("ann@shop.example;no_host;5;quiet enough to read\n")).frame
    assert frame.select("rating", "text").rows() == [(5, "quiet enough to read")]


def test_a_family_name_is_a_persons():
    assert read(**{"Nom Prénom": ["morel", "durand"] * 24}).account.files[0].columns["user"] == "Nom Prénom"


def test_a_spreadsheets_days_under_no_name_are_mentioned():
    remarks = read(rating=STARS, x=[45300.4 + 7 * n for n in ROWS]).account.files[0].remarks
    assert "If a column does hold the time, use --column time=x." in remarks


def test_a_page_on_one_line_may_end_in_a_comma(save):
    page = '{"reviews": {"7": {"rating": 5, "text": "Fine"}, "8": {"rating": 2, "text": "Leaks"}},}'
    assert read_reviews(save(page)).frame["rating"].to_list() == [5, 2]


def test_many_texts_are_cleaned_as_few_are():
    texts = pl.Series([f"a{chr(code)}b" for code in range(400)])
    in_parts = pl.concat(without_markup(texts[at : at + 100]) for at in range(0, 400, 100))
    assert without_markup(texts).to_list() == in_parts.to_list()
    assert in_parts[31] == "ab"
