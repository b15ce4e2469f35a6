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

    def factors(*products, likeness=1.0, **columns):
        table = pl.DataFrame([*products, *usual], ["name", "brand", "category", "highlights"], orient="row")
        padded = {name: [*values, *[None] * len(usual)] for name, values in columns.items()}
        table = table.hstack(pl.DataFrame(padded)) if padded else table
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
    for names in (["Yew Knife and Pan", "Yew Pan"], ["Pan in a Yew Knife", "Yew Pan for a Knife"]):
        knife, pan = fits(*[(name, name, "knife", None) for name in ["Ash Knife", *names]])
        assert knife > 0.9
        assert pan == 0


def kettles(*names, listed=None):
    return [(f"{name} Kettle", name, "kettle", listed) for name in names]


LINES = ("Ash", "Yew", "Box", "Bay", "Gum", "Oak", "Fir")
CORDLESS = kettles(*(f"{line} Cordless" for line in LINES), listed="Cordless")
PANS = [(f"Pan {at}", str(at), "pan", None) for at in range(30)]  # among these, a kettle's feature is rare


def test_a_feature_that_the_name_claims_must_be_named_or_listed(fits):
    others = [*kettles("Fig", listed="Cordless"), *kettles("Elm", "Cordless-Effect")]
    *_, listed, plain, imitation = found = fits(*CORDLESS, *PANS, *others)
    assert 0 == imitation == plain < listed < found[0] == 1


def test_a_feature_may_be_listed_in_a_long_attribute(fits):
    products = [*PANS, *kettles(*(f"{line} Copper" for line in LINES), "Fig", "Elm")]
    materials = [None] * 30 + [f"Glass, Copper, Rubber {at}" for at in range(8)] + ["Glass, without Copper"]
    *_, listed, plain = fits(products[30], *products, materials=[materials[30], *materials])
    assert 0 == plain < listed


def test_a_word_that_no_label_has_is_no_feature(fits):
    assert fits(*kettles(*(f"{line} Cordless" for line in LINES)), *PANS, *kettles("Elm"))[-1] == 1


def test_features_that_differ_by_a_letter_are_not_one(fits):
    products = kettles(*(f"{line} Grade A" for line in LINES), listed="Grade A")
    found = fits(*products, *PANS, *kettles("Elm Grade B"))
    assert (found[0], found[-1]) == (1, 0)


def test_a_plain_product_prefers_a_plain_one(fits):
    plain, special, *_ = fits(*kettles("Elm", "Fig"), *CORDLESS, *PANS)
    assert 0 < special < 0.8 < plain


def test_an_accessory_stands_in_only_for_another_makers(fits):
    products = [
        ("Replacement Kettle", "Acme", "kettle", None),
        ("Spare Kettle", "Bolt", "kettle", None),
        ("Spare Kettle", "Acme", "kettle", None),
        ("Yew Kettle with Spare Lid", "Bolt", "kettle", None),
    ]
    assert fits(*products) == [1, 0, 0]
    assert fits(*products[::-1]) == [0, 0, 0]


def test_a_tool_is_no_alternative_to_what_it_applies(fits):
    products = [(f"Knife Pan {noun}", noun, "care", None) for noun in ("Polish", "Wax", "Cloth")]
    assert fits(*products, size=["100 ml", "4 oz", "1 piece"]) == [1, 0]


def test_what_a_device_maker_sells_to_be_used_up_sinks(fits):
    products = [(f"{brand} Descaler", brand, "care", None) for brand in ("Bolt", "Crest", "Acme")]
    products += [(f"{line} Toaster", "Acme", "toaster", None) for line in ("Ash", "Yew")]
    sizes = ["100 ml"] * 3 + [None] * 2
    assert fits(*products, size=sizes, price=[9, 9, 9, 90, 90])[:2] == [1, pytest.approx(0.64)]
    assert fits(*products, size=sizes, price=[9, 9, 9, 12, 12])[:2] == [1, 1]


def test_a_word_that_seldom_ends_a_name_is_no_type(fits):
    products = [
        (f"{kind} Pro", brand, "gadgets", None)
        for kind, brand in zip(("Pan", "Knife", "Toaster"), "ABC", strict=True)
    ]
    others = [(f"Pro {line} Kettle", line, "kettle", None) for line in "DEFGHIJKLM"]
    assert fits(*products, *others)[:2] == [0, 0]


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
    assert all(traits.within_reach(row / row[at], at)[factors[at] > 0].all() for at, row in enumerate(sums))
    assert 0.1 < expected.mean() < 0.3
    assert (traits.could_stand_in(own, others) == expected).all()
