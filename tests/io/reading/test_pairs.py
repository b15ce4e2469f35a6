from datetime import date, datetime
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pytest

from reviewrec.data.ids import user_key
from reviewrec.errors import DataError
from reviewrec.io.reading import read_pairs, read_reviews, read_users

DAY = datetime(2024, 1, 31)
EXPECTED = [("42", "007", DAY), (None, "b", None), ("42", "007", DAY)]


@pytest.mark.parametrize(
    "source",
    [
        [(42, "007", DAY), (None, "b"), ("42", "007", "31 Jan 2024")],
        [{"user": 42, "item": "007", "time": DAY}, {"item": "b"}, {"user": 42.0, "item": "007", "time": DAY}],
        {"user": [42, None, 42], "item": ["007", "b", "007"], "time": [date(2024, 1, 31), None, DAY]},
        pd.DataFrame({"user_id": [42, None, 42], "asin": ["007", "b", "007"], "date": [DAY, None, DAY]}),
    ],
)
def test_pairs_in_memory(source):
    assert read_pairs(source).select("user", "item", "time").rows() == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        "user,item,time\n42,007,2024-01-31\n,b,\n42.0,007,2024-01-31\n",
        "Wanted\r\n\r\nItem;User;Date\r\n007;42;31.01.2024\r\nb;;\r\n\r\n007; 42;31.01.2024".encode("utf-16"),
        "42,007,1706659200\n,b,\n42,007,1706659200\n",
        "42\t007\t5\t1706659200\n\tb\t4\t\n42\t007\t3\t1706659200\n",
    ],
)
def test_pairs_in_files(content, save):
    assert read_pairs(save(content)).select("user", "item", "time").rows() == EXPECTED


def test_the_callers_ids_are_echoed():
    given = pl.DataFrame({"user": [" Ann@Example.com", "Anonymous"], "item": [1, 2]})
    pairs = read_pairs(given)
    assert pairs.select(user="given_user", item="given_item").equals(given)
    assert pairs["user"].to_list() == [user_key("ann@example.com"), "Anonymous"]


def test_pairs_match_the_reviews_of_the_same_table():
    table = {
        "user": ["a@example.com"],
        "item": [1.0],
        "rating": [5],
        "title": ["5 stars"],
        "text": ["a<br>b"],
    }
    reviews, shared = read_reviews(table), ["user", "item", "time", "title", "text"]
    assert read_pairs(table)[shared].equals(reviews.frame[shared])
    assert read_pairs(reviews)[shared].equals(reviews.frame[shared])


def test_a_file_whose_columns_are_given_by_position_keeps_its_first_row(save):
    pairs = read_pairs(save("pot,ann\npan,bo\n"), columns={"user": "2", "item": "1"})
    assert pairs.select("user", "item").rows() == [("ann", "pot"), ("bo", "pan")]


def test_a_uuid_is_its_text():
    assert read_pairs([(UUID(int=1), "pot")])["user"].to_list() == [str(UUID(int=1))]


def test_no_pairs(save):
    usual = read_pairs([("a", "b")]).drop("given_user", "given_item").schema
    for source in ([], {"user": [], "item": []}, save("user,item,time,text\n")):
        pairs = read_pairs(source).drop("given_user", "given_item")
        assert (pairs.height, pairs.schema) == (0, usual)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("user,item,time\na,b,2024-01-31\na,b,soon\n", "line 3: 'soon'"),
        ("user,item\na,b\nSmith, J,b\n", "line 3: the record is malformed"),
        ("user,thing\na,b\n", "no item column"),
    ],
)
def test_no_pair_is_dropped_or_guessed(content, cause, save):
    with pytest.raises(DataError, match=cause):
        read_pairs(save(content))


@pytest.mark.parametrize(
    "content",
    [
        "user\n007\nAnn Lee\n",
        "007\r\nAnn Lee",
        "```csv\nuser\n007\nAnn Lee\n```",
        "n,User ID\n1,007\n\n2,Ann Lee\n",
    ],
)
def test_users_in_files(content, save):
    assert read_users(save(content))["user"].to_list() == ["007", "Ann Lee"]


@pytest.mark.parametrize("kind", [list, tuple, np.array, pd.Series, pl.Series])
def test_users_as_a_list(kind):
    assert read_users(kind([42, 7])).rows() == [("42", 42), ("7", 7)]
