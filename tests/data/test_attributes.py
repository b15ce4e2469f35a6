import polars as pl
import pytest

import reviewrec as rr
from reviewrec.data.attributes import attribute_values, matching
from reviewrec.errors import DataError, SettingsError
from reviewrec.storage.merging import union
from tests import shops

REVIEWS = {"user": list("abcd"), "item": ["pan", "pot", "lid", "cup"], "rating": [5, 4, 3, 2]}
CATALOGUE = {
    "sku": ["pot", "pan", "lid", "wok", "pan"],
    "title": ["Pot", "Pan", "Lid", "Wok", "Pan"],
    "brand_id": [1, 2, 1, 3, 2],
    "Brand Name": ["Acme", "Éclat", "Acme", "Zed", "Éclat"],
    "price_usd": [20.0, 35.5, None, 50.0, 45.0],
    "on_sale": [1, 0, 0, 0, 0],
    "tags": ["['Steel', \"Chef's\"]", None, "['Glass']", "[]", None],
    "colours": [["red", "blue"], ["red"], [], None, ["red"]],
}


@pytest.fixture(scope="module")
def reviews():
    return rr.read_reviews(REVIEWS, items=CATALOGUE)


def test_values_follow_the_item_codes(reviews):
    brands = attribute_values(reviews, "BRAND")
    assert (brands.name, brands.to_list()) == ("Brand Name", ["Éclat", "Acme", "Acme", None])
    assert attribute_values(reviews, "tags").to_list() == [None, "Steel, Chef's", "Glass", None]
    assert attribute_values(reviews, "brand", pl.Series(["wok"])).to_list() == ["Zed"]


@pytest.mark.parametrize(
    ("where", "found"),
    [
        (None, "pan pot lid cup"),
        ({"brand": "acme"}, "pot lid"),
        ({"brand": ["éclat", "Zed"]}, "pan"),
        ({"brand": "Zed"}, ""),
        ({"brand": "Acme", "tags": "chef's"}, "pot"),
        ({"colours": "red"}, "pan pot"),
        ({"price": 20}, "pot"),
        ({"price": "40.."}, "pan"),
        ({"price": "..36"}, "pan pot"),
        ({"on sale": False}, "pan lid"),
    ],
)
def test_items_are_selected_by_attributes(reviews, where, found):
    assert reviews.ids["item"].names.filter(matching(reviews, where)).to_list() == found.split()


def test_a_mistake_in_a_condition_names_the_remedy(reviews):
    with pytest.raises(DataError, match=r"no attribute 'maker'. They have brand_id, Brand Name"):
        matching(reviews, {"maker": "Acme"})
    with pytest.raises(DataError, match="Did you mean 'Acme'"):
        matching(reviews, {"brand": "Acne"})
    with pytest.raises(DataError, match="--items"):
        attribute_values(rr.read_reviews(REVIEWS), "brand")
    with pytest.raises(SettingsError, match="must map"):
        matching(reviews, "brand=Acme")


def test_a_newer_catalogue_replaces_only_what_it_mentions(reviews):
    newer = rr.read_reviews(reviews, items={"sku": ["pot", "cup"], "price_usd": [None, 5], "stock": [0, 2]})
    for table in (newer, union([reviews, newer])):
        assert attribute_values(table, "price").to_list() == ["35.5, 45.0", None, None, "5"]
        assert attribute_values(table, "stock").to_list() == [None, "0", None, "2"]
        assert attribute_values(table, "brand").equals(attribute_values(reviews, "brand"))


def test_attributes_outlive_saving_and_changes(tmp_path):
    plain = shops.noise(items=20)
    items = [*plain.ids["item"].names, "unsold"]
    reviews = rr.read_reviews(plain, items={"id": items, "name": items, "brand": ["Acme"] * len(items)})
    rr.Bias().fit(reviews).save(tmp_path)
    live = rr.LiveModel(tmp_path)
    live.add([{"user": "new", "item": "unsold", "rating": 5}])
    live.forget(plain.frame["user"][0])
    known = rr.load(tmp_path).history.reviews
    assert known.attributes.equals(reviews.attributes)
    assert matching(known, {"brand": "acme"}).sum() == len(items)


def test_a_new_product_with_a_reviewed_ones_name_stays_apart():
    reviews = [
        {"user": f"u{n}", "item": f"P{n % 2}", "rating": 5, "product_name": f"Oil {n % 2}"} for n in range(4)
    ]
    products = {
        "product_id": ["P0", "P1", "P9"],
        "product_name": ["Oil 0", "Oil 1", "Oil 1"],
        "price": [5, 6, 70],
    }
    prices = rr.read_reviews(reviews, items=products).attributes.select("item", "price").sort("item")
    assert prices.rows() == [("P0", "5"), ("P1", "6"), ("P9", "70")]
