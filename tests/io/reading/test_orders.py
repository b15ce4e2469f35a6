from datetime import datetime

import numpy as np
import pytest

import reviewrec as rr
from tests import shops

REVIEWS = shops.table([1, 2, 3, 1], [1, 1, 2, 2], [5, 4, 3, 2], [0, 1, 2, 3])


def test_the_columns_that_match_the_reviews_are_taken(tmp_path):
    (tmp_path / "orders.csv").write_text(
        "Name,Customer ID,Username,Created at,Product ID,Lineitem sku\n"
        "#1,71,u1,2020-01-02 10:00:00 +0100,901,i2\n"
        "#2,72,Ann@Example.com,,902,i9\n"
        "#3,73,Guest,2020-01-03 10:00:00 +0100,901,i2\n"
        "#4,71,u1,2020-01-03 10:00:00 +0100,,\n"
    )
    assert rr.read_reviews(REVIEWS, orders=tmp_path / "orders.csv").orders.rows() == [
        ("u1", "i2", datetime(2020, 1, 2, 9)),
        (rr.user_key("ann@example.com"), "i9", None),
    ]


@pytest.mark.parametrize(
    ("orders", "message"),
    [
        ([("u1", "SKU-1")], "No ordered item"),
        ([("u1", "i1", "2020-01-01"), ("u1", "i2", "soon")], "cannot be read as a time"),
        ({"user": ["u1"], "price": [3]}, "no item column"),
    ],
)
def test_unusable_orders_are_refused(orders, message):
    with pytest.raises(rr.DataError, match=message):
        rr.read_reviews(REVIEWS, orders=orders)


def test_a_split_keeps_no_order_that_gives_the_held_out_part_away():
    orders = [("u9", "i1", "2020-01-03"), ("u9", "i2", "2020-01-04"), ("u8", "i1", None)]
    kept, held_out = rr.split(rr.read_reviews(REVIEWS, orders=orders), "time", 0.25)
    assert kept.orders.select("user", "item").rows() == [("u9", "i1")]
    assert len(kept.extend(held_out).orders) == 3

    pairs = ["user", "item"]
    kept, held_out = rr.split(rr.read_reviews(REVIEWS, orders=REVIEWS.frame[pairs]), "random", 0.25)
    assert kept.orders[pairs].equals(kept.frame[pairs])


def test_orders_are_saved_with_the_model(tmp_path):
    reviews = rr.read_reviews(shops.noise(), orders=[("u1", "i1"), ("b7", "i2")])
    rr.Mean().fit(reviews).save(tmp_path)
    assert np.array_equal(rr.load(tmp_path).history.reviews.orders["user"], ["u1", "b7"])
