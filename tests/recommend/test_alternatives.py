"""Similar items are for the same purpose at a like price, and a poor one is not given."""

import numpy as np
import polars as pl
import pytest

import reviewrec as rr
from reviewrec.features.item_descriptions import TermMatrix
from reviewrec.recommend.alternatives import Traits
from tests.recommend.kitchen import CATALOGUE, REVIEWS, TABLE


@pytest.fixture(scope="module")
def fitted():
    return rr.Bias().fit(REVIEWS)


def alternatives(fitted, products, item, **options):
    model = fitted.knowing(fitted.history)
    model.update_catalogue(pl.DataFrame(products))
    return model.similar(item, 100, **options)["similar_item"].to_list()


def test_a_far_price_sinks_an_alternative_and_then_rules_it_out(fitted):
    prices = {"own": 30, "near": 33, "dear": 66, "luxury": 120, "toy": 5}
    names = ["Ash pan", "Yew pan", "Box pan", "Bay pan", "Gum pan"]
    products = {"id": list(prices), "name": names, "category": "pan", "price": list(prices.values())}
    assert alternatives(fitted, products, "own", allow=list(prices)) == ["near", "dear"]
    assert alternatives(fitted, products, "own", where={"price": "100.."}) == ["luxury"]


def test_the_purpose_in_a_name_counts_for_more_than_its_line(fitted):
    names = ["Deluxe Starter knife set", "Deluxe Starter kettle set", "Chef knife set"]
    products = {"id": ["own", "kettles", "knives"], "name": names, "category": "gifts", "brand": "Acme"}
    assert alternatives(fitted, products, "own", allow=["kettles", "knives"])[0] == "knives"


def test_shared_highlights_bring_products_nearer(fitted):
    products = {"id": ["own", "a", "b"], "name": ["Ash pan", "Yew pan", "Box pan"], "category": "pan"}
    for other, highlights in (("a", ["Gas", "Gas", "Induction"]), ("b", ["Gas", "Induction", "Gas"])):
        assert (
            alternatives(fitted, products | {"highlights": highlights}, "own", allow=["a", "b"])[0] == other
        )


def test_no_alternative_is_given_sooner_than_a_poor_one(fitted):
    apron = {"id": ["apron"], "name": ["Linen apron"], "category": ["clothes"], "price": [30]}
    assert alternatives(fitted, apron, "apron") == []
    kettles = alternatives(fitted, apron, "kettle1")
    assert len(kettles) > 5
    assert all("kettle" in item for item in kettles)


@pytest.mark.parametrize("columns", [["stock"], ["category"], ["name", "stock"]])
def test_a_catalogue_that_says_little_rules_nothing_out(columns):
    model = rr.Bias().fit(rr.read_reviews(TABLE, items=CATALOGUE.select("id", *columns)))
    similar = model.similar("kettle1", 20)["similar_item"]
    assert len(similar) == 20
    assert "kettle" in similar[0]


def test_a_typical_member_of_the_category_is_a_second_best():
    category = TermMatrix.of(np.arange(5), np.array([0, 0, 0, 1, 1]), 5)
    typicality, likeness = np.array([0.9, 0.9, 0.1, 0.9, 0.9]), np.array([1, 0.4, 0.4, 0.4, 0.7])
    traits = Traits({"category": category}, np.empty((5, 0)), typicality, np.ones(5), {}, least_likeness=0.6)
    _, typical, oddity, stranger, near = traits.likeness_factors(0, likeness)
    assert 0 == oddity == stranger < typical < near == 1
