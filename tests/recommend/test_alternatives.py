"""Similar items are for the same purpose at a like price, and a poor one is not given."""

import numpy as np
import polars as pl
import pytest

import reviewrec as rr
from reviewrec.data.codes import Ids
from reviewrec.features.item_descriptions import ItemDescriptions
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


@pytest.fixture(scope="module")
def fits():
    """Give the function that says how fit each of some products is to stand in for the first."""
    kinds = [(brand, kind) for brand in "PQRS" for kind in ("kettle", "pan", "knife", "toaster")]
    usual = [(f"{brand}line {kind}", brand, kind, None) for brand, kind in kinds]

    def factors(*products, likeness=1.0):
        table = pl.DataFrame(
            [*products, *usual], ["name", "brand", "category", "highlights"], orient="row"
        ).cast(pl.String)
        table = table.with_row_index("item").cast(pl.String)
        attributes = table.drop("name")
        descriptions = ItemDescriptions.of(Ids(table["item"]), table["item", "name"], attributes)
        traits = Traits.of(descriptions, table["name"], attributes, np.arange(len(table)))
        found = traits._replace(least_likeness=0.6).likeness_factors(np.full(len(table), likeness), 0)
        return found[1 : len(products)].tolist()

    return factors


def test_neither_an_accessory_of_the_line_nor_another_type_is_an_alternative(fits):
    accessory, other_type, sibling, rival = fits(
        ("Aqua Kettle with Filter", "Acme", "kettle", None),
        ("Aqua Kettle Descaler", "Acme", "kettle", None),
        ("Aqua Toaster", "Bolt", "kettle", None),
        ("Aqua Glass Kettle", "Acme", "kettle", None),
        ("Steel Kettles X200", "Bolt", "kettle", None),
    )
    assert 0 == accessory == other_type < sibling < rival == 1


def test_a_product_for_another_audience_sinks_and_within_the_brand_is_ruled_out(fits):
    sibling, by_name, rival, special, same = fits(
        ("Ash Pan", "Acme", "pan", "Best for Gas Hobs"),
        ("Yew Pan", "Acme", "pan", "Best for Induction Hobs"),
        ("Yew Pan for Camping", "Bolt", "pan", "Best for Induction Hobs"),
        ("Box Pan", "Bolt", "pan", "Best for Induction Hobs"),
        ("Bay Pan for Camping", "Bolt", "pan", None),
        ("Gum Pan", "Bolt", "pan", '["Best for Gas, Ceramic Hobs"]'),
    )
    assert 0 == sibling < by_name < rival == special < same == 1
    assert fits(("Pan for Camping", "Acme", "pan", None), ("Pan for Children", "Acme", "pan", None)) == [0]


def test_sets_must_share_their_contents(fits):
    names = ["Starter Knife Set", "Starter Set", "Starter Pan Set", "Chef Knife Trio"]
    assert fits(*[(name, name, "gifts", None) for name in names]) == [0, 0, 1]


def test_sets_that_name_no_contents_must_be_much_alike(fits):
    sets = [(name, name, "gifts", None) for name in ("Favourites Set", "Bestsellers Kit", "Knife Set")]
    assert fits(*sets, likeness=0.9) == [1, 0]
    assert fits(*sets, likeness=0.7) == [0, 0]


def test_the_same_type_in_the_same_category_or_under_a_like_name_is_a_second_best(fits):
    products = [
        ("Ash Pan", "Acme", "pan", None),
        ("Yew Pan", "Bolt", "pan", None),
        ("Yew Trivet", "Bolt", "pan", None),
        ("Box Pan", "Bolt", "camping", None),
        ("Knife Kettle Pan", "Bolt", "camping", None),
    ]
    peer, oddity, namesake, stranger = fits(*products, likeness=0.5)
    assert 0 == oddity == stranger < peer == namesake < 1


def test_the_type_is_the_word_that_fits_the_category(fits):
    names = ["Ash Knife", "Yew Knife and Pan", "Yew Pan"]
    assert fits(*[(name, name, "knife", None) for name in names]) == [1, 0]
    names = ["Ash Knife", "Pan in a Yew Knife", "Yew Pan for a Knife"]
    assert fits(*[(name, name, "knife", None) for name in names]) == [1, 0]


def test_a_name_that_adds_nothing_to_its_category_states_no_purpose():
    names = [f"{use} {kind}" for kind in ("pan", "knife") for use in ("Camping", "Bread")] * 4 + ["pan"]
    uses = [name.split()[0] for name in names]
    table = pl.DataFrame(
        {"name": names, "category": [name.split()[-1] for name in names], "highlights": uses}
    )
    table = table.with_row_index("item").cast(pl.String).with_columns(brand="item")
    attributes = table.drop("name")
    descriptions = ItemDescriptions.of(Ids(table["item"]), table["item", "name"], attributes)
    purpose = Traits.of(descriptions, table["name"], attributes, np.arange(len(table))).terms["purpose"]
    assert purpose.cosines(16)[16] < 0.5 < 0.99 < purpose.cosines(0)[0]


def test_pairs_are_judged_as_one_product_against_all_is(fitted):
    traits = fitted.catalogue.traits
    everything = np.arange(len(traits.prices))
    own, others = (each.ravel() for each in np.meshgrid(everything, everything, indexing="ij"))
    sums = np.array([traits.likeness(product) for product in everything.tolist()])
    assert traits.likeness(own, others) == pytest.approx(sums.ravel(), abs=1e-5)
    factors = [traits.likeness_factors(row / row[at], at) for at, row in enumerate(sums)]
    expected = (np.ravel(factors) > 0) & (traits.price_factors(own, others) > 0)
    assert 0.1 < expected.mean() < 0.3
    assert (traits.could_stand_in(own, others) == expected).all()
