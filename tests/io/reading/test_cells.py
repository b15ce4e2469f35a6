"""Ratings, scales, times, votes, texts and authors."""

import random
from datetime import datetime, timedelta

import polars as pl
import pytest

from reviewrec.errors import DataError
from reviewrec.io.reading import read_reviews

LONG_TEXT = "It boils a full litre in under three minutes, and the handle stays cool."


def read(options=None, **columns):
    rows = len(next(iter(columns.values())))
    usual = {"user": [f"u{n}" for n in range(rows)], "item": ["pot"] * rows, "rating": [4] * rows}
    return read_reviews(usual | columns, **options or {})


def set_aside(reviews):
    return {aside.reason: [place.line for place in aside.examples] for aside in reviews.account.set_aside}


@pytest.mark.parametrize(
    ("spelling", "rating"),
    [
        *[
            (four, 4)
            for four in ("4", " 4.0 ", "4 stars", "4.0 out of 5", "4/5", "Four Stars", "４", "★★★★☆")
        ],
        *[(half, 4.5) for half in ("4,5", "4½", "4.5e0", "4,5 von 5 Sternen", "Rated 4.5 out of 5 stars")],
        *[(blank, None) for blank in ("", "n/a", "NaN", "None", "#N/A", "-")],
        ("−2", -2),
        ("TRUE", 1),
    ],
)
def test_rating_spelling(spelling, rating):
    assert read(rating=[spelling], text=["ok"]).frame["rating"].to_list() == [rating]


def test_ratings_out_of_different_tops_share_a_scale():
    assert read(rating=["4/5", "2/5", "6/10"]).frame["rating"].to_list() == [4, 2, 3]


def test_unreadable_ratings_are_set_aside_unless_they_are_most():
    assert set_aside(read(rating=["4", "about 3", "5", "inf", "1"])) == {"unreadable rating": [2, 4]}
    with pytest.raises(DataError, match="row 1: 'good' in column 'rating'"):
        read(rating=["good", "bad", "4"])


@pytest.mark.parametrize(
    ("ratings", "scale"),
    [
        ([5] * 200 + [4] * 10 + [1], (1, 5)),
        ([2, 3, 4, 5], (1, 5)),
        ([1, 2, 3, 4] * 50, (1, 5)),
        ([5] * 20, (1, 5)),
        ([1] * 20, (1, 5)),
        ([0, 1, 2, 3, 4, 5] * 20, (0, 5)),
        ([0, 1, 2, 3, 4], (0, 5)),
        ([1] * 200 + [5], (1, 5)),
        ([1] * 50 + [0], (0, 1)),
        ([0] * 300 + [3, 7, 8, 10], (0, 10)),
        ([100, 95, 90, 85] * 50 + [3], (0, 100)),
        ([10, 9, 8] * 50 + [-10], (-10, 10)),
        ([1, 2, 3, 4, 5] * 40 + [6, 6, 7], (1, 7)),
        ([1, 2, 3] * 40, (1, 3)),
        ([1, 2, 2, 9], (1, 10)),
        ([0.5, 1, 4.5, 5], (0.5, 5)),
        ([-1, 1, 1], (-1, 1)),
        ([-2, 0, 2], (-2, 2)),
        ([300, 850, 720], (300, 850)),
        ([random.Random(seed).gauss(3, 1) for seed in range(500)], None),
    ],
)
def test_every_real_rating_is_kept_on_the_usual_scale_that_holds_it(ratings, scale):
    reviews = read(rating=list(map(float, ratings)))
    assert reviews.frame["rating"].to_list() == ratings
    assert reviews.scale == (scale or (min(ratings), max(ratings)))


def test_a_few_zeros_among_one_to_five_stars_are_no_rating():
    ratings, texts = [1, 2, 3, 4, 5] * 10 + [0, 0, 55], ["Words"] * 51 + ["", "Words"]
    reviews = read(rating=ratings, text=texts)
    assert (reviews.scale, reviews.frame["rating"].to_list()) == ((1, 5), [*ratings[:50], None])
    assert set_aside(reviews) == {"neither rating nor text": [52], "rating outside the scale": [53]}
    assert read({"scale": (0, 5)}, rating=ratings).frame["rating"].min() == 0


def test_yes_and_no_are_not_stars():
    assert read(rating=[True, False, True]).frame["rating"].to_list() == [1, 0, 1]
    assert set_aside(read(rating=["4", "true", "5"])) == {"unreadable rating": [2]}


@pytest.mark.parametrize(
    ("ratings", "strays"),
    [
        ([1, 2, 3, 4, 5], [55]),
        ([1, 2, 3, 4, 5] * 30, [55, 44, 10, -99, -1]),
        ([1, 2, 3, 4, 5] * 30, [6]),
        (list(range(1, 11)) * 3, [99]),
        (list(range(101)), [999]),
        ([0, 1] * 10, [11]),
    ],
)
def test_strays_do_not_stretch_the_scale(ratings, strays):
    reviews = read(rating=ratings + strays)
    assert (len(reviews), reviews.scale) == (len(ratings), (min(ratings), max(ratings)))
    assert list(set_aside(reviews)) == ["rating outside the scale"]


def test_a_given_scale_decides():
    reviews = read({"scale": (1, 100)}, rating=[0, 2, 3, 4, 5, 55])
    assert (reviews.frame["rating"].to_list(), reviews.scale) == ([2, 3, 4, 5, 55], (1, 100))


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%b-%y", "%d %B %Y"),
        *("%B %d, %Y", "%m %d, %Y", "%A, %b %d %Y", "Reviewed in Spain on %B %d, %Y", "%Y-%m-%dT%H:%M:%S"),
        *("%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S.000Z", "%Y-%m-%d %H:%M:%S UTC", "%Y-%m-%dT%H:%M:%S+05:30"),
        *("%a %b %d %H:%M:%S -0700 %Y", "%m/%d/%Y %I:%M:%S %p", "%a, %d %b %Y %H:%M:%S GMT", "%Y%m%d%H%M%S"),
    ],
)
def test_times_agree_with_strptime(spelling):
    rng = random.Random(0)
    cells = [
        (datetime(1999, 1, 1) + timedelta(seconds=rng.randrange(10**9))).strftime(spelling) for _ in range(60)
    ]
    pattern = spelling.replace("+05:30", "%z").replace("-0700", "%z")
    parsed = [datetime.strptime(cell, pattern) for cell in cells]
    expected = [time.replace(tzinfo=None) - (time.utcoffset() or timedelta()) for time in parsed]
    assert read(time=cells).frame["time"].to_list() == expected


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    "number", [1706702400, 1706702400_000, 1706702400 * 10**6, 1706702400 * 10**9, 45322.5]
)
def test_numeric_times_are_told_by_size(number, as_text):
    assert read(time=[str(number) if as_text else number]).frame["time"][0] == datetime(2024, 1, 31, 12)


def test_dates_that_fit_both_orders_need_an_answer():
    dates = ["01/02/2024", "03/04/2024"]
    with pytest.raises(DataError, match=r"'01/02/2024'.*--day-first or --month-first"):
        read(time=dates)
    assert read({"day_first": True}, time=dates).frame["time"][0] == datetime(2024, 2, 1)
    assert read({"day_first": False}, time=dates).frame["time"][0] == datetime(2024, 1, 2)
    with pytest.raises(DataError, match="mixes"):
        read(time=["13/02/2024", "02/13/2024"])


def test_a_review_with_an_unreadable_time_stays_undated():
    reviews = read(time=["2024-01-31", "31 Jan 2024", "1706659200", "soon", "2024-02-30", ""])
    assert reviews.frame["time"].to_list() == [datetime(2024, 1, 31)] * 3 + [None] * 3
    assert [note.count for note in reviews.account.notes] == [2]
    with pytest.raises(DataError, match="'not long since'"):
        read(time=["not long since", "ages back"])


@pytest.mark.parametrize(
    "spelling",
    [
        "Rezension aus Deutschland vom 3. März 2024",
        "Revisado en España el 3 de marzo de 2024",
        "dimanche 3 mars 2024",
        "3 марта 2024 г.",
        "3 Mart 2024, Pazar",
        "3 tháng 3, 2024",
        "2024年3月3日に日本でレビュー済み",
        "2024. március 3.",
        "Date of experience: March 3rd, 2024",
        "Posted 03/03/2024 | Colour: red",
    ],
)
def test_dates_in_words(spelling):
    assert read(time=[spelling]).frame["time"][0] == datetime(2024, 3, 3)


def test_relative_times_count_back_from_each_rows_retrieval():
    ages = ["30 days ago", "Edited a month ago", "vor 2 Stunden", "gestern"]
    retrieved = ["2024-03-31", "2024-03-31", "2024-03-31", "2023-01-01"]
    expected = [(2024, 3, 1), (2024, 2, 29), (2024, 3, 30, 22), (2022, 12, 31)]
    assert read(time=ages, scraped_at=retrieved).frame["time"].to_list() == [datetime(*t) for t in expected]


@pytest.mark.parametrize(
    "cells", [[1, 12], [100_000, 2_000_000], ["14:05", "9:30"], ["a week ago", "yesterday"]]
)
def test_what_gives_no_date_leaves_the_reviews_undated_with_a_remark(cells):
    reviews = read(time=cells)
    assert reviews.frame["time"].count() == 0
    assert "undated" in reviews.account.files[0].remarks[0]


@pytest.mark.parametrize(
    "spelling", ["Overall{}", "{} - fine", "bubble_{}0", "5つ星のうち{}.0", "Note : {} sur 5"]
)
def test_a_label_around_every_rating(spelling):
    assert read(rating=[spelling.format(n) for n in (4, 1, 5)]).frame["rating"].to_list() == [4, 1, 5]


def test_a_bad_spell_is_no_change_of_scale():
    ratings = [9, 8, 10, 7] * 10 + [1, 1, 2, 1, 5] * 6
    assert len(read(rating=ratings, time=[1_700_000_000 + 86_400 * n for n in range(70)])) == 70


def test_votes():
    frame = read(
        helpful=["3", "1,200", "1.200", "1\u00a0200", "12.0", "[2, 5]", "2 of 5", "", "-1", "1.200,0"]
    ).frame
    assert frame["helpful"].to_list() == [3, 1200, 1200, 1200, 12, 2, 2, None, None, 1200]
    assert frame["votes"].to_list() == [None] * 5 + [5, 5, None, None, None]
    assert read(helpful=[[2, 5]]).frame.select("helpful", "votes").row(0) == (2, 5)
    assert read(likes=[2], dislikes=[3]).frame.select("helpful", "votes").row(0) == (2, 5)


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("One.<br /><BR>Two.", "One.\nTwo."),
        ('<p>See <a href="x">this</a>, <b>now</b></p>', "See this, now"),
        ("&#34;A&#34; &amp; B &amp;quot;C&quot; AT&T", '"A" & B "C" AT&T'),
        ("I <3 it, a < b and c > d, <a great buy>", "I <3 it, a < b and c > d, <a great buy>"),
        ("Quiet room  showMore(123456, 'all'); ", "Quiet room"),
        ("It teaches addItem(3);", "It teaches addItem(3);"),
        ("N/A", ""),
        ("[[VIDEOID:3f]]Like [[ASIN:B01 this pot]]", "Like this pot"),
        (" \x1b[31mred\x1b[0m\u00a0pot\x00\r\n", "red pot"),
        ("👩\u200d🔬 57 ℃ №1", "👩\u200d🔬 57 ℃ №1"),
    ],
)
def test_text(text, clean):
    assert read(text=[text]).frame["text"][0] == clean


def test_only_titles_that_spell_the_stars_go():
    titles = [
        "Five Stars",
        "one star!",
        "4/5",
        "10 out of 10",
        "★★★",
        "Five stars for the lid",
        "1984",
        "One",
    ]
    assert read(title=titles).frame["title"].to_list() == [""] * 5 + titles[5:]


def test_placeholder_authors_are_separate_people():
    users = ["Anonymous", "anonymous", "A Traveler", "A Traveler", "", None, "0", "0", "ann", "ann"]
    frame = read(user=users, item=list("aaaaaaaaab")).frame
    assert (frame.height, frame["user"].n_unique()) == (10, 9)


def test_one_off_ids_repeat_for_one_table_and_differ_between_tables():
    first, again, other = (set(read(user=["", ""], rating=[4, last]).frame["user"]) for last in (1, 1, 2))
    assert first == again
    assert not first & other


def test_an_anonymous_review_under_two_items_is_found_as_a_copy():
    assert read(user=["", ""], item=["a", "b"], text=[LONG_TEXT] * 2).copies.is_copy.tolist() == [False, True]


def test_user_zero_is_a_person_only_among_numbered_users():
    assert read(user=[0, 0, 1, 1, 2], item=list("abcde")).frame["user"].n_unique() == 3
    assert read(user=[0, 0, 0, 1, 2], item=list("abcde")).frame["user"].n_unique() == 5


def test_one_dummy_address_does_not_merge_all_authors():
    table = {
        "email": ["x@example.com"] * 3,
        "author": ["Ann", "Bo", "Cy"],
        "item": list("aaa"),
        "rating": [4] * 3,
    }
    assert read_reviews(table).frame["user"].to_list() == ["Ann", "Bo", "Cy"]


def test_repeats_go_while_copies_and_second_thoughts_stay():
    table = pl.DataFrame(
        [
            ("a", 5, LONG_TEXT),
            ("a", 5, LONG_TEXT),
            ("b", 5, LONG_TEXT),
            ("c", None, LONG_TEXT),
            ("a", 1, "Broke"),
        ],
        schema=["item", "rating", "text"],
        orient="row",
    )
    reviews = read_reviews(table.with_columns(user=pl.lit("ann")))
    assert set_aside(reviews) == {"repeat of another row": [2, 4]}
    assert reviews.copies.is_copy.tolist() == [False, True, True]
    assert reviews.copies.is_repeat.tolist() == [False, False, True]


@pytest.mark.parametrize(
    "cells",
    [
        [
            "별표 5개 만점에 1개를 받았습니다.",
            "별표 5개 만점에 4개를 받았습니다.",
            "별표 5개 만점에 5개를 받았습니다.",
        ],
        ["10点中1点", "10点中4点", "10点中5点"],
        [f"https://example.com/v2/stars-{n}.svg" for n in (1, 4, 5)],
        ["Terrible", "Very good", "Excellent"],
        ["很差", "推荐", "力荐"],
        ["*", "****", "*****"],
    ],
)
def test_ratings_in_other_wordings(cells):
    assert read_reviews({"rating": cells}).frame["rating"].to_list() == [1, 4, 5]


def test_what_a_crawler_writes_for_a_blank_is_blank():
    table = {
        "rating": ["No rating", "No rating", "4"],
        "text": ["No lid", "No text on it", "No review text."],
    }
    assert read_reviews(table).frame.select("rating", "text").rows() == [
        (None, "No lid"),
        (None, "No text on it"),
        (4, ""),
    ]


def test_a_month_as_excel_shows_it():
    times = read_reviews({"rating": [5, 4], "date": ["May-23", "Jan-09"]}).frame["time"]
    assert times.to_list() == [datetime(2023, 5, 1), datetime(2009, 1, 1)]


def test_dates_are_kept_among_relative_times():
    table = {"rating": [5, 4, 3, 2], "date": ["1 week ago", "26 Jan 2025", "3 weeks ago", "2 days ago"]}
    reviews = read_reviews(table)
    assert reviews.frame["time"].to_list() == [None, datetime(2025, 1, 26), None, None]
    assert [note.count for note in reviews.account.notes if "unreadable time" in note.reason] == [3]


def test_what_a_crawler_leaves_around_a_value_goes():
    texts = ["['Boils', 'Leaks']", "Slow.READ MORE", "Fine\nRead more", "[Update] I want to read more"]
    frame = read_reviews({"author": ['["ann"]'] * 4, "product": ["['pot']"] * 4, "text": texts}).frame
    assert frame.select("user", "item").unique().rows() == [("ann", "pot")]
    assert frame["text"].to_list() == ["Boils\nLeaks", "Slow.", "Fine", texts[3]]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("10:15 13/01/2024", datetime(2024, 1, 13, 10, 15)),
        ("/Date(1705104000000+0100)/", datetime(2024, 1, 13)),
        ("20240113T101500", datetime(2024, 1, 13, 10, 15)),
        ("202401", datetime(2024, 1, 1)),
        ("datetime.datetime(2024, 1, 13, 0, 0)", datetime(2024, 1, 13)),
    ],
)
def test_times_as_programs_write_them(cell, expected):
    assert read_reviews({"rating": [5], "date": [cell]}).frame["time"].to_list() == [expected]


def test_a_date_beside_several_ages_is_the_day_of_retrieval():
    cells = ["2 months ago (as of 2024-05-20)", "a year ago (as of 2024-05-20)", "a week ago (2024-05-13)"]
    times = read_reviews({"rating": [5, 4, 3], "date": cells}).frame["time"]
    assert times.to_list() == [datetime(2024, 3, 20), datetime(2023, 5, 20), datetime(2024, 5, 13)]
