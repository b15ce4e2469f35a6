import subprocess
import sys
from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import reviewrec as rr
from reviewrec.recommend import top_k
from reviewrec.recommend.eligibility import Filters
from tests import shops
from tests.shops import ODD_DATA

REVIEWS = shops.aisles()
PAIR = ["user", "item"]


@pytest.fixture(scope="module")
def fitted():
    model = rr.Bias().fit(REVIEWS)
    model.recommend("u0")
    return model


@pytest.fixture
def model(fitted):
    """One that a test may add to."""
    return fitted.knowing(fitted.history.reviews)


def number(column):
    return pl.col(column).str.slice(1).cast(int)


def share_in_aisle(table, aisle=number("user") % 4):  # noqa: B008
    return table.select((number("item") // 20 == aisle).mean()).item()


def test_everybody_gets_unseen_items_of_their_own_aisle_best_first(model):
    table = model.recommend()
    assert table.columns == ["user", "rank", "item", "score", "prediction", "fallback"]
    assert table["rank"].to_list() == [*range(1, 11)] * 240
    assert table.select((pl.col("score").diff().over("user") <= 0).all()).item()
    assert table.join(REVIEWS.frame, on=PAIR).is_empty()
    assert not table[PAIR].is_duplicated().any()
    assert not table["fallback"].any()
    assert share_in_aisle(table) > 0.97
    assert np.allclose(table["prediction"], model.predict(table[PAIR])["prediction"])


def test_a_list_does_not_depend_on_who_else_is_asked_about(model, monkeypatch):
    monkeypatch.setattr(top_k, "_USERS_RATED_AT_ONCE", 50)
    everybody = model.recommend()
    for user in ("u0", "u77", "u239"):
        assert_frame_equal(model.recommend(user), everybody.filter(user=user))


def test_a_long_list_holds_every_unseen_item(model):
    seen = set(REVIEWS.frame.filter(user="u3")["item"])
    assert sorted(model.recommend("u3", 500)["item"]) == sorted(set(REVIEWS.frame["item"]) - seen)


def test_allow_and_exclude(model):
    usual = model.recommend("u0")["item"]
    assert not set(model.recommend("u0", exclude=usual)["item"]) & set(usual)
    seen = REVIEWS.frame.filter(user="u0")["item"][0]
    with pytest.warns(UserWarning, match="unheard-of"):
        chosen = model.recommend("u0", allow=["i79", usual[9], seen, "i78", "unheard-of"], exclude="i78")
    assert chosen["item"].to_list() == [usual[9], "i79"]
    assert model.recommend("u0", allow=[]).is_empty()
    with pytest.raises(rr.DataError, match="No allowed item"):
        model.recommend("u0", allow=["SKU-1"])


def test_a_stranger_gets_what_is_trending_with_a_label(model):
    model.add([{"user": f"n{n}", "item": "i5", "rating": 4, "time": "2021-02-03"} for n in range(150)])
    table = model.recommend(["stranger", "u0", None], 3)
    assert table["fallback"].to_list() == [True] * 3 + [False] * 3 + [True] * 3
    assert table["item"][0] == "i5"


def test_a_few_stray_dates_do_not_age_the_catalogue(model):
    today = model.catalogue.candidates.demand.today
    model.add([{"user": "late", "item": "i5", "rating": 5, "time": "2025-01-01"}])
    assert model.catalogue.candidates.demand.today <= today + 1
    model.add([{"user": f"n{n}", "item": "i6", "rating": 5, "time": "2021-03-01"} for n in range(40)])
    assert model.catalogue.candidates.demand.today == (datetime(2021, 3, 1) - datetime(1970, 1, 1)).days


def test_an_item_that_is_expected_to_disappoint_sinks(model):
    first = model.recommend("u0")["item"][0]
    code = model.history.reviews.ids["item"].lookup(pl.Series([first]))

    def rate(pairs, _):
        return np.where(pairs.codes["item"] == code, 1.5, 4.5)

    assert (
        first
        not in top_k.for_users(model.catalogue, rate, "u0", top_k.RecommendOptions(filters=Filters(floor=1)))[
            "item"
        ]
    )


def test_an_item_that_holds_only_a_copy_of_a_review_counts_as_seen(model):
    first, second = model.recommend("u0")["item"][:2]
    model.add(
        [{"user": "u0", "item": item, "rating": 5, "text": "both sizes fit"} for item in (first, second)]
    )
    assert model.history.reviews.copies.is_copy[-1]
    assert not {first, second} & set(model.recommend("u0", 80)["item"])


def test_added_reviews_answer_as_a_fresh_history_and_a_saved_model_do(model, tmp_path):
    for day in range(1, 13):
        model.recommend(["u1", "fan1"])
        review = {"item": "new", "rating": 5, "time": f"2021-02-{day:02}", "text": f"kettle brand12 no{day}"}
        model.add([review | {"user": f"fan{day}"}, review | {"user": f"u{4 * day + 1}"}])
    table, like_new = model.recommend(), model.similar("new", 2)
    unseen_kettles = {f"i{n}" for n in range(20, 40)} - set(REVIEWS.frame.filter(user="u1")["item"])
    assert set(model.recommend("u1", len(unseen_kettles) + 1)["item"]) == unseen_kettles | {"new"}
    assert share_in_aisle(table.filter(user="fan1").head(5), 1) == 1
    assert set(like_new["similar_item"]) == {"i24", "i25"}
    model.save(tmp_path)
    for other in (model.knowing(replace(model.history.reviews)), rr.load(tmp_path)):
        assert_frame_equal(other.recommend(), table, abs_tol=1e-5)
        assert_frame_equal(other.similar("new", 2), like_new)


def test_a_visitor_is_known_for_one_call(model):
    own = [{"item": "i41", "rating": 5}, {"item": "i47", "rating": 4}, {"item": "elsewhere", "rating": 5}]
    before = model.recommend("u2")
    table = model.recommend_to_visitor(own, 18, orders=["i50"])
    assert share_in_aisle(table.head(10), 2) == 1
    assert not {"i41", "i47", "i50", "elsewhere"} & set(table["item"])
    assert len(model.history.reviews) == len(REVIEWS)
    assert_frame_equal(model.recommend("u2"), before)
    assert_frame_equal(model.recommend_to_visitor([]), model.recommend("stranger").drop("user"))
    harsh = model.recommend_to_visitor([("i41", 1), ("i47", 1)], allow=table["item"][0])
    assert harsh["prediction"][0] < table["prediction"][0]
    with pytest.raises(rr.DataError, match="row 2: rating outside the scale"):
        model.recommend_to_visitor([("i41", 5), ("i47", 9)])


def test_orders_in_a_call_are_excluded_and_tell_a_taste(model):
    first = model.recommend("u0")["item"][0]
    orders = [("u0", first), ("shopper7", "i61"), ("shopper7", "i62"), ("shopper7", "unheard-of")]
    table = model.recommend(orders=orders)
    assert first not in table.filter(user="u0")["item"]
    assert share_in_aisle(table.filter(~pl.col("fallback"), user="shopper7"), 3) == 1
    assert model.recommend("shopper7")["fallback"].all()


def test_orders_in_training_bring_items_and_users_and_can_be_erased(tmp_path):
    orders = [(f"u{user}", "strings", f"2020-{1 + user % 11:02}-15") for user in range(4, 200, 4)]
    model = rr.Bias().fit(rr.read_reviews(REVIEWS, orders=[*orders, ("shopper7", "i61", None)]))
    assert "strings" in model.recommend("u0")["item"]
    assert "strings" not in model.recommend("u4", 100)["item"]
    assert share_in_aisle(model.recommend().filter(user="shopper7").head(5), 3) == 1
    model.add([{"user": "u1", "item": "strings", "rating": 5}])
    assert model.recommend("u0", 100)["item"].to_list().count("strings") == 1
    assert "strings" not in model.recommend("u1", 100)["item"]
    model.forget("shopper7")
    model.forget("u123")
    assert model.recommend(["shopper7", "u123"])["fallback"].all()
    assert model.recommend()["user"].n_unique() == 239
    assert not any(b"u123" in array.tobytes() for array in model.auxiliary.to_arrays().values())


def test_ids_are_echoed_and_names_are_shown():
    frame = REVIEWS.frame.with_columns(
        user=number("user"), item=number("item"), product_name="No. " + pl.col("item")
    )
    model = rr.Mean().fit(frame)
    table = model.recommend([42.0], 5, exclude=[1, 2.0])
    assert table["user"].to_list() == [42.0] * 5
    assert_frame_equal(table.drop("user"), model.recommend("42", 5, exclude=["1", "2"]).drop("user"))
    assert (table["name"] == "No. i" + table["item"]).all()
    assert model.similar(6, 1).select("item", "similar_item", "name").row(0) == (6, "7", "No. i7")


def test_similar_finds_the_same_brand_and_then_the_aisle(model):
    table = model.similar([f"i{item}" for item in range(80)], 5)
    assert table.columns == ["item", "rank", "similar_item", "score"]
    assert table.filter(rank=1).select((number("item") ^ 1 == number("similar_item")).all()).item()
    assert share_in_aisle(table, number("similar_item") // 20) == 1
    assert len(model.similar("i0", 500)) == 79
    with pytest.raises(rr.DataError, match="no review or order of the item 'i99'"):
        model.similar("i99")


@pytest.mark.parametrize("missing", [["time"], ["text"], ["time", "text"]])
def test_tastes_are_found_without_times_or_text(missing):
    assert share_in_aisle(rr.Bias().fit(REVIEWS.frame.drop(missing)).recommend(k=5)) > 0.97


@pytest.mark.parametrize(
    "reviews",
    [
        shops.table(range(10), [0] * 10, [4, 5] * 5),
        shops.table([0] * 10, range(10), [5] * 10, range(10)),
        shops.table(range(30), np.arange(30) % 3, [1, 3, 5] * 10, range(30), ["same words"] * 30),
    ],
    ids=["one item", "one user and one mark", "one review each"],
)
def test_tiny_tables(reviews):
    model, items = rr.Bias().fit(reviews), reviews.frame["item"].n_unique()
    table = model.recommend(["u0", "stranger"], floor=reviews.scale.low)
    assert len(table) == 2 * items - len(reviews.frame.filter(user="u0"))
    assert (table["score"] > 0).all()
    assert table["score"].is_finite().all()
    assert len(model.similar("i0", floor=reviews.scale.low)) == items - 1


def test_refusals(model):
    for k in (0, 2.5, True, 10**6):
        with pytest.raises(rr.SettingsError, match="k must be a whole number"):
            model.recommend("u0", k)
    with pytest.raises(rr.SettingsError, match="non-causal"):
        rr.DRRLMNC().recommend("u0")
    with pytest.raises(rr.TrainingError, match="not fitted"):
        rr.Bias().recommend("u0")


def test_answering_needs_no_library_for_learning(model, tmp_path):
    model.save(tmp_path)
    script = (
        f"import sys, reviewrec as rr; model = rr.load({str(tmp_path)!r});"
        "model.recommend('u0'); model.similar('i0');"
        "sys.exit(len({'torch', 'scipy.sparse', 'sklearn', 'lightgbm'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("kind", ODD_DATA)
def test_a_ranker_is_learned_from_odd_data(kind):
    model = rr.Bias().fit(ODD_DATA[kind])
    model.prepare()
    assert model.recommend("stranger")["score"].is_finite().all()
