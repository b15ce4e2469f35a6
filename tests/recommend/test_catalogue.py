"""Stock, families, new products, the floor and variety, and a catalogue that changes after training."""

import json
import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import reviewrec as rr
from reviewrec.data.availability import unavailable
from reviewrec.data.catalogue import attribute_table, no_attributes
from reviewrec.data.families import families_of
from reviewrec.evaluation.ranking_task import RankingTask
from reviewrec.recommend import top_k
from tests import shops
from tests.recommend.kitchen import CATALOGUE, REVIEWS, TABLE

TWINS = [{"kettle0", "kettle0-mini"}, {"pan0", "pan0-red"}]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    rr.Blend(trees=0).fit(REVIEWS).save(folder := tmp_path_factory.mktemp("kitchen"))
    return folder


@pytest.fixture
def model(saved):
    return rr.load(saved)


def listed(model, user="stranger", **options):
    return model.recommend(user, 100, **options)["item"].to_list()


@pytest.mark.parametrize(
    ("columns", "gone"),
    [
        ({"Out of stock": [1, 0, None]}, [0]),
        ({"in_stock": [True, False, None]}, [1]),
        ({"Stock": ["3", "-1", "0"]}, [1, 2]),
        ({"status": ["active", "Archived", "draft"]}, [1, 2]),
        ({"availability": ["https://schema.org/OutOfStock", "in stock", "preorder"]}, [0]),
        (
            {
                "Variant Inventory Qty": [[0, 2], [0, 0], [0]],
                "inventory_policy": ["deny", "deny", "continue"],
            },
            [1],
        ),
        ({"new": [0, 0, 1]}, []),
    ],
)
def test_the_ways_of_saying_that_a_product_cannot_be_bought(columns, gone):
    attributes = attribute_table(pl.Series(list("abc")), pl.DataFrame(columns))
    assert np.flatnonzero(unavailable(attributes)).tolist() == gone


@pytest.mark.parametrize(
    ("columns", "families"),
    [
        ({"parent_id": ["p", "p", "d", None]}, [0, 0, 2, 2]),
        ({"parent_id": [0, 0, 0, 0]}, [0, 1, 2, 3]),
        ({"name": ["Rose Oil 30 ml", "Mini Rose Oil", "Rose Soap", "Rose Soap"]}, [0, 0, 2, 3]),
        ({"name": ["Oil", "Mini Oil", "Soap", "Soap"], "brand": list("xyzz")}, [0, 1, 2, 2]),
        (
            {"name": ["Dew Gel Cream SPF", "Mini Dew Gel", "Dew Oil", "Soap"], "brand": list("xxxx")},
            [0, 0, 2, 3],
        ),
    ],
)
def test_families_are_found_from_parents_and_from_names(columns, families):
    table = {"user": list("wxyz"), "item": list("abcd"), "rating": [5, 4, 5, 4]}
    reviews = rr.read_reviews(table, items={"id": list("abcd"), "name": list("ABCD")} | columns)
    assert families_of(reviews, reviews.ids["item"]).tolist() == families


def test_a_review_that_one_person_pasted_makes_no_family():
    reviews = shops.table([0, 0, 1, 1, 2, 2], [0, 1, 2, 3, 2, 3], [5] * 6, text="aabbcc")
    assert families_of(reviews, reviews.ids["item"]).tolist() == [0, 1, 2, 2]


def test_a_list_holds_one_of_a_family_and_none_that_the_person_has(model):
    table = model.recommend(k=100)
    for twins in TWINS:
        shown = table.filter(pl.col("item").is_in(twins))
        assert len(shown) > 100
        assert shown["user"].is_unique().all()
        assert not set(shown["user"]) & set(TABLE.filter(pl.col("item").is_in(twins))["user"])
        assert not twins & set(model.similar(list(twins), 100).filter(item=min(twins))["similar_item"])
        assert not twins & set(listed(model, exclude=min(twins)))
    assert "kettle0-mini" not in table["item"]


def test_a_family_pools_its_evidence_and_counts_a_shared_review_once(model):
    full, mini = (model.recommend("u5", allow=[item, "kettle8"]) for item in sorted(TWINS[0]))
    assert mini["item"].to_list() == ["kettle0-mini", "kettle8"]
    assert mini["score"][0] == pytest.approx(full["score"][0], rel=0.05)
    catalogue = model.catalogue
    counts = catalogue.candidates.demand.counts[
        catalogue.families[catalogue.items.lookup(pl.Series(["pan0-red"]))]
    ]
    assert counts == len(TABLE.filter(item="pan0"))


def test_evaluation_counts_by_family():
    held_out = pl.DataFrame({"user": ["u1", "u5"], "item": "kettle0", "rating": 5.0})
    task = RankingTask.of(REVIEWS, held_out)
    assert task.users.names.to_list() == ["u5"]  # u1 has the Mini
    answer = pl.DataFrame({"user": "u5", "rank": [1, 2], "item": ["kettle0-mini", "kettle0"]})
    assert task.scores(task.to_item_codes(answer, 2))["recall"] == [1]


def test_what_is_out_of_stock_or_disliked_is_left_out(model):
    assert not {"kettle6", "knife2"} & {
        *listed(model),
        *model.similar(["kettle1", "knife1"], 100)["similar_item"],
    }
    assert {"kettle6", "knife2"} <= set(listed(model, unavailable=True, floor=1))
    table = model.recommend(k=100, floor=4.2)
    means = dict(TABLE.group_by("item").agg(pl.mean("rating")).rows())
    assert min(table["prediction"].min(), *(means.get(item, 5) for item in set(table["item"]))) >= 4.2


def test_a_list_is_short_rather_than_hold_what_the_person_would_dislike(model):
    def rate(_, items):
        return np.where(items.is_in(["pan1", "pan3"]), 2.6, 2.4)

    table = top_k.for_users(model.catalogue, rate, "u0", top_k.RecommendOptions(k=100))
    assert set(table["item"]) == {"pan1", "pan3"}


def test_where_narrows_lists_and_similar_items(model):
    where = {"brand": "bolt", "category": ["pan", "knife"]}
    wanted = {f"{kind}{at}" for kind in ("pan", "knife") for at in (1, 4, 7)} | {"new-knife-Bolt"}
    assert set(listed(model, where=where)) == wanted
    assert set(model.similar("pan1", 100, where=where, exclude="pan4")["similar_item"]) == wanted - {
        "pan1",
        "pan4",
    }
    with pytest.raises(rr.DataError, match="Did you mean 'Bolt'"):
        listed(model, where={"brand": "Blot"})


def test_new_products_are_placed_by_their_attributes(model):
    new = [item for item in CATALOGUE["id"] if item.startswith("new")]
    for user, kind in (("u0", "kettle"), ("u9", "knife")):
        table = model.recommend(user, allow=new, variety=0)
        assert table["item"][0] == f"new-{kind}-Acme"
        assert np.allclose(table["prediction"], model.predict(table["user", "item"])["prediction"])
        assert model.similar(f"new-{kind}-Bolt", 5)["similar_item"].str.contains(kind).all()
    acme, bolt = model.predict([("u0", item) for item in new[:2]]).to_dicts()
    assert acme["prediction"] > bolt["prediction"] + 0.3
    assert acme["p_5"] > bolt["p_5"]


def test_a_catalogues_own_ratings_and_counts_are_not_read(model):
    before = model.recommend("u0", 100)
    outcomes = np.linspace(1, 5, len(CATALOGUE))
    model.update_catalogue(CATALOGUE.select("id", rating=outcomes, loves=outcomes, review_summary="name"))
    assert_frame_equal(model.recommend("u0", 100), before)


def test_variety_brings_other_kinds_and_keeps_the_order_of_scores(model):
    plain, varied = (model.recommend(k=8, variety=variety) for variety in (0, 1))
    kinds = pl.col("item").str.head(3).n_unique().over("user").mean()
    assert varied.select(kinds).item() > plain.select(kinds).item()
    assert varied.select((pl.col("score").diff().over("user") <= 0).all()).item()
    for mistake in ({"variety": 2}, {"floor": 9}, {"floor": "high"}):
        with pytest.raises(rr.SettingsError, match="must be a number from"):
            model.recommend("u0", **mistake)


def test_a_reviewed_item_that_a_whole_catalogue_lacks_is_discontinued():
    def gone(catalogue):
        attributes = rr.read_reviews(TABLE, items=catalogue).attributes
        return attributes["item"].filter(unavailable(attributes)).to_list()

    assert gone(CATALOGUE.drop("stock")[1:]) == ["kettle0"]
    assert gone(CATALOGUE.drop("stock")[:5]) == gone(CATALOGUE["id", "name"][1:]) == []


def test_a_refreshed_catalogue_counts_at_once_and_outlives_older_saves(saved, cli, tmp_path):
    folder, stale = shutil.copytree(saved, tmp_path / "model"), rr.load(saved)
    wok = {"id": "wok", "name": "Yew pan", "brand": "Acme", "category": "pan", "stock": 1}
    pl.DataFrame([wok]).write_csv("new.csv")
    pl.DataFrame({"id": ["pan1", "pan6", "kettle0"], "stock": [0, 9, 0]}).write_csv("stock.csv")
    CATALOGUE.drop("stock").filter(pl.col("id") != "pan2").vstack(
        pl.DataFrame([wok]).select("id", "name", "brand", "category", price=pl.lit(9, pl.Int64))
    ).write_csv("all.csv")
    assert json.loads(cli("catalogue", folder, "new.csv", "--json")[1]) == {
        "read": 1,
        "new": 1,
        "unavailable": 4,
    }
    assert (
        cli("catalogue", folder, "stock.csv")[0] == cli("catalogue", folder, "all.csv", "--complete")[0] == 0
    )
    status, _, said = cli("catalogue", folder, "new.csv", "--complete")
    assert (status, "Is it whole?" in said) == (2, True)

    live = rr.LiveModel(folder)
    live.add([{"user": "u2", "item": "wok", "rating": 5, "text": "a fine pan"}])
    live.forget("u6")
    for save in (lambda _: None, stale.save, rr.Bias().fit(TABLE).save):
        save(folder)
        items = set(listed(rr.load(folder)))
        assert {"wok", "pan6", "kettle0-mini"} <= items
        assert not {"pan1", "pan2", "kettle0"} & items
    rr.Bias().fit(rr.read_reviews(TABLE, items=CATALOGUE)).save(folder)
    assert {"pan1", "pan2"} <= set(listed(rr.load(folder)))
    rr.Bias().fit(shops.noise()).save(other := shutil.copytree(saved, tmp_path / "other"))
    assert rr.load(other).history.reviews.attributes.is_empty()


def test_added_reviews_fill_blanks_in_the_catalogue_from_their_own_columns(saved, model, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "model")
    review = {"user": "ann", "rating": 5, "brand": "Dyna", "category": "pan", "mood": "glad"}
    rows = [review | {"item": item, "text": f"a fine {item}"} for item in ("wok", "pan1")]
    model.add(rows)
    rr.LiveModel(folder).add(rows)
    for each in (model, rr.load(folder)):
        assert listed(each, where={"brand": "Dyna", "category": "pan"}) == ["wok"]
        assert "mood" not in each.history.reviews.attributes
    before = model.history.reviews.attributes
    model.add(rows)
    assert model.history.reviews.attributes is before


def test_added_reviews_can_bring_a_shops_first_attributes():
    model = rr.Bias().fit(TABLE.head(300))
    model.add(TABLE.join(CATALOGUE["id", "brand"], left_on="item", right_on="id"))
    assert set(listed(model, where={"brand": "Bolt"})) == set(CATALOGUE.filter(brand="Bolt")["id"]) & set(
        TABLE["item"]
    )


def test_a_catalogue_may_come_after_training(model):
    bare = model.knowing(replace(model.history.reviews, attributes=no_attributes(), catalogued=None))
    assert "kettle6" in listed(bare)
    bare.update_catalogue(CATALOGUE)
    assert_frame_equal(bare.recommend("u0", 100), model.recommend("u0", 100))


def test_the_commands_take_the_filters(saved, cli):
    def items(*arguments):
        status, out, err = cli(*arguments, "--where", "brand=acme", "--where", "category=knife", "--json")
        assert status == 0, err
        return {row.get("similar_item", row["item"]) for row in json.loads(out)}

    assert items("recommend", saved, "--user", "x", "--variety", 0.5) == {
        "knife0",
        "knife3",
        "new-knife-Acme",
    }
    everything = {"knife3", "knife6", "new-knife-Acme"}
    assert items("similar", saved, "--item", "knife0", "--unavailable") == everything
    assert not items("similar", saved, "--item", "knife0", "--floor", 5) - {"new-knife-Acme"}
    assert "must be ATTRIBUTE=VALUE" in cli("similar", saved, "--item", "knife0", "--where", "Acme")[2]


def test_lists_of_a_real_shop_could_be_shown(shared_file):
    files = (shared_file(f"data/skincare_{name}.csv.gz") for name in ("reviews", "products"))
    reviews = rr.read_reviews(next(files), items=next(files))
    table = rr.Bias().fit(reviews).recommend(reviews.ids["user"].names.sample(300, seed=0))
    means = reviews.frame.group_by("item").agg(pl.mean("rating"))
    shown = table.join(reviews.attributes.drop("rating"), on="item").join(means, on="item", how="left")
    assert len(shown) > 2900
    assert (shown["out_of_stock"] == "0").all()
    assert shown["rating"].min() >= 3
    assert shown.select("user", "brand_name", pl.col("name").str.replace("Mini ", "")).is_unique().all()


def test_explain_says_why_an_item_is_listed_or_not(model):
    first = model.recommend("u1").row(0, named=True)
    listing = model.explain("u1", first["item"]).listing
    assert (listing["rank"], listing["left_out"]) == (1, None)
    assert max(listing["factors"], key=listing["factors"].get) in ("likeness", "company")
    causes = {"kettle0-mini": "has_it", "kettle0": "has_family", "pan6": "unavailable", "wok": "unknown"}
    causes |= {"pan0-red": "other_size", "toaster7": "outranked"}
    assert {item: model.explain("u1", item).listing["left_out"] for item in causes} == causes
    assert model.explain(None, "knife2").listing["left_out"] == "disliked"
    assert (
        model.explain("u1", "kettle0-mini").remarks[0] == "This user has already reviewed it, and rated it 5."
    )
    assert model.explain("u1", "kettle0").own_review is None


def test_the_parts_of_a_new_products_rating_add_up(model):
    why = model.explain("u0", "new-kettle-Bolt")
    assert why.parts["catalogue"] < -0.1
    assert sum(why.parts.values()) == pytest.approx(
        model.predict([("u0", "new-kettle-Bolt")])["prediction"][0]
    )
