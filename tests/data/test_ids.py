import hashlib
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from reviewrec.data.ids import canonical_ids, user_key
from reviewrec.errors import DataError
from reviewrec.io.reading import read_reviews


@pytest.mark.parametrize(
    "given", [42, 42.0, "42", " 42.00\u00a0", np.int64(42), np.float32(42), Decimal("42.0")]
)
def test_one_number_is_one_id(given):
    assert user_key(given) == "42"


def test_other_ids_stay_as_they_are():
    ids = ["007", "1.10", "1E5", "-abc", "Ann Lee", "@ann", "000100039X", "12345678901234567890123"]
    assert canonical_ids(pl.Series(ids)).to_list() == ids
    assert [user_key(given) for given in ids] == ids
    assert user_key(9e15) == "9000000000000000"


def test_blanks_are_null():
    assert canonical_ids(pl.Series(["", " ", None, "a"])).to_list() == [None, None, None, "a"]
    assert canonical_ids(pl.Series([float("nan"), 1.0])).to_list() == [None, "1"]


def test_a_float_that_has_lost_digits_is_refused():
    with pytest.raises(DataError, match="lost digits"):
        user_key(2.0**60)


def test_an_address_has_one_lasting_key():
    key = "email-" + hashlib.sha256(b"ann@example.com").hexdigest()[:24]
    assert {
        user_key(given) for given in ("ann@example.com", " ANN@Example.com", "Ann <ann@example.com>", key)
    } == {key}


def test_reviews_hold_no_address():
    reviews = read_reviews({"email": ["ann@example.com", "bo"], "item": ["a", "a"], "rating": [5, 4]})
    assert reviews.frame["user"].to_list() == [user_key("ann@example.com"), "bo"]
    assert "example.com" not in repr(reviews.account)
