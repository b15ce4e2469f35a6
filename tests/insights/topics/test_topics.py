import json
import shutil

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import reviewrec as rr
from reviewrec.data.synthetic.faults import plant_faults
from tests import shops
from tests.service.servers import Server

TOPICS = {"Packaging", "Smell", "Price", "Hydration"}


def row_of(table, **wanted):
    return table.filter(**wanted).row(0, named=True)


def test_the_planted_topics_are_found_and_counted_exactly(model, planted):
    table = model.topics(by="item")
    assert set(table["topic"]) == TOPICS
    said = (
        planted.explode("said")
        .drop_nulls("said")
        .select("item", topic=pl.col("said").str.head(-2), good=pl.col("said").str.ends_with("+1"))
    )
    truth = said.group_by("item", "topic").agg(
        reviews=pl.len(), positive=pl.col("good").sum(), negative=(~pl.col("good")).sum()
    )
    assert_frame_equal(table.select(truth.columns), truth, check_row_order=False, check_dtypes=False)
    assert table.group_by("item").agg((pl.col("reviews").diff() <= 0).all())["reviews"].all()


def test_an_items_costliest_complaint_has_its_own_words_and_a_quotation(model, planted):
    pump, smell = (model.topics(item).sort("stars_lost").row(-1, named=True) for item in ("c0", "c1"))
    assert (pump["topic"], smell["topic"]) == ("Packaging", "Smell")
    assert "pump" in pump["words"] and "beautiful" not in pump["complaint_words"]
    assert planted.filter(item="c0")["text"].str.contains(pump["complaint"], literal=True).any()
    assert pump["stars_lost"] == pytest.approx(2 * pump["negative"] / 60, rel=0.15)
    leading = model.timelines("c0")["complaints"][0]
    assert (leading["topic"], leading["reviews"], leading["quote"]["text"]) == (
        "Packaging",
        pump["negative"],
        pump["complaint"],
    )


def test_groups_add_up_to_the_shop(model):
    shop, brands = model.topics(), model.topics(by="brand")
    assert shop["item"].is_null().all() and set(brands["brand"]) == {"Acme", "Bolt"}
    counts = ["topic", "reviews", "positive", "negative"]
    assert_frame_equal(
        brands.select(counts).group_by("topic").sum(), shop.select(counts), check_row_order=False
    )
    assert_frame_equal(
        model.topics(where={"brand": "acme"}).drop("item"), brands.filter(brand="Acme").drop("brand")
    )
    assert set(model.search("pump", where={"brand": "acme"})["item"]) <= {"c0", "c3", "c6", "c9"}


def test_a_review_that_two_items_share_counts_once_in_the_shop(model, planted):
    before = row_of(model.topics(), topic="Packaging")["reviews"]
    own = planted.filter(item="c0").drop("said", "review_id")
    model.add(own.with_columns(item=pl.lit("c0-mini")), confirm=True)
    assert row_of(model.topics("c0-mini"), topic="Packaging")["negative"] > 20
    assert row_of(model.topics(), topic="Packaging")["reviews"] == before


def test_gifted_reviews_are_counted_and_never_quoted(model):
    assert set(model.topics("c2")["gifted"]) == {30}
    model.add(
        [{"user": "v", "item": "new", "rating": 5, "text": "It smells lovely.", "incentivized": True}],
        confirm=True,
    )
    marked = row_of(model.topics("new"))
    assert (marked["gifted"], marked["positive"], marked["praise"]) == (1, 1, None)
    found = model.search("freebie")
    assert found["reviews"].sum() > 20 and found["quote"].is_null().all()
    assert "freebie" not in str(model.topics(by="item").select("praise", "complaint").rows())
    page = model.timelines("c2")
    assert "gifted by" not in json.dumps([page["happy"], page["unhappy"]])


def test_boilerplate_is_ignored(model):
    assert model.search("customer panel").is_empty()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Lovely scent and a great price", [("Lovely scent", "Smell", 1), ("and a great price", "Price", 1)]),
        ("Très hydrating 😍 but the pump is broken.",
         [("Très hydrating 😍", "Hydration", 1), ("but the pump is broken", "Packaging", -1)]),
        ("It did not dry out my skin", [("It did not dry out my skin", "Hydration", 1)]),
        ("I wish it were cheaper", [("I wish it were cheaper", "Price", -1)]),
        ("I would not recommend it", [("I would not recommend it", None, -1)]),
    ],
)  # fmt: skip
def test_the_opinions_of_any_text(model, text, expected):
    found = model.opinions([None, text, ""])
    assert set(found["row"]) == {1}
    spans = found.select("start", "end", "topic", pl.col("sentiment").sign()).rows()
    assert [(text[start:end], *rest) for start, end, *rest in spans] == expected


def test_pros_and_cons_keep_their_meaning(model):
    found = model.opinions("Pros: the bottle\nCons: the smell\nVery hydrating")
    assert found.select("text", (pl.col("sentiment") / 0.35).clip(-1, 1)).rows() == [
        ("the bottle", 1), ("the smell", -1), ("Very hydrating", 1),
    ]  # fmt: skip


def test_a_search_reads_a_persons_later_review_and_counts_them_once(model):
    later = {"user": "u0", "item": "c0", "rating": 1, "text": "Zebrafish again"}
    model.add([later | {"review_id": f"n{day}", "time": f"2025-01-0{day}"} for day in (1, 5)])
    assert model.search("zebrafish")["reviews"].to_list() == [1]


def test_the_spans_of_known_reviews_count_within_title_or_text(model):
    model.add([{"user": "t", "item": "c3", "rating": 2, "title": "Überteuert é", "text": "It smells awful."}])
    found, known = model.opinions(), model.history.reviews.frame
    assert found["field"].tail(2).to_list() == ["title", "text"]
    for row in found.tail(200).iter_rows(named=True):
        assert known[row["field"]][row["row"]][row["start"] : row["end"]] == row["text"]


def test_search_matches_other_forms_and_counts_as_a_scan_does(model, planted):
    found = model.search("Leaking")
    truth = planted.filter(pl.col("text").str.contains("leaks"))["item"].value_counts()
    assert dict(found.select("item", "negative").rows()) == dict(truth.rows())
    assert found["item"][0] == "c0" and "leaks" in found["quote"][0]
    assert model.search("pump scent").is_empty()  # they are never in one clause
    assert_frame_equal(model.search("doesn't the bottle leak?").drop("quote"), found.drop("quote"))
    for query in ("", " ?! ", "a" * 501):
        with pytest.raises(rr.SettingsError, match="search"):
            model.search(query)


def test_changes_reach_topics_words_and_quotations_at_once(creams, tmp_path):
    live = rr.LiveModel(shutil.copytree(creams, tmp_path / "model"))
    assert live.model.search("zebrafish").is_empty()
    review = {"user": "zoe", "item": "solo", "rating": 1, "review_id": "z", "time": "2025-01-01"}
    live.add(
        [review | {"text": "It smells of awful zebrafish, mail zoe@example.com about the smell"}],
        confirm=True,
    )
    assert "zebrafish" in row_of(live.model.topics("solo"))["complaint"]
    assert (
        "example" not in str(live.model.opinions().tail(3).rows()) and live.model.search("example").is_empty()
    )
    live.add([review | {"text": "The zebrafish pump is broken", "time": "2025-01-02"}])
    assert live.model.topics("solo")["topic"].to_list() == ["Packaging"]
    rr.train(live.path, live.path)
    assert rr.load(live.path).search("zebrafish")["reviews"].to_list() == [1]
    rr.forget(live.path, "zoe")
    model = rr.load(live.path)
    assert model.search("zebrafish").is_empty() and model.topics("solo").is_empty()
    assert b"zebrafish" not in shops.contents(live.path)


def test_a_brands_name_is_no_opinion_unlike_a_products_that_reviewers_use_as_plain_words(planted):
    brand = pl.when(pl.int_range(720) % 3 == 0).then(pl.lit("From Lovely Scent. ")).otherwise(pl.lit(""))
    reviews = planted.drop("said").with_columns(text=brand + pl.col("text"))
    items = pl.DataFrame(
        {"item": [f"c{n}" for n in range(12)], "name": "Nasty Odor", "brand": "Lovely Scent"}
    )
    model = rr.Mean().fit(rr.read_reviews(reviews, items=items))
    found = model.opinions(["It is by Lovely Scent", "it is by lovely scent", "It has a nasty odor"])
    assert found["topic"].to_list() == [None, None, "Smell"]
    assert model.search("lovely scent")["reviews"].sum() >= 240


def test_a_users_names_come_back_as_given_and_outlive_retraining(planted, cli):
    planted.drop("said").write_csv("reviews.csv")
    assert (
        cli("train", "reviews.csv", "-o", "m", "--model", "mean", "--topics", "scent, Packaging,=Sound")[0]
        == 0
    )
    assert "would lose" in cli("train", "m", "-o", "m", "--no-topics")[2]
    cli("train", "reviews.csv", "-o", "m", "--model", "mean")
    rows = json.loads(cli("topics", "m", "--item", "c1", "--json")[1])
    assert [row["topic"] for row in rows] == ["scent", "Packaging"] and rows[0]["negative"] > 30
    cli("train", "reviews.csv", "-o", "m", "--model", "mean", "--topics", "auto")
    assert set(rr.load("m").topics()["topic"]) == TOPICS


def test_a_file_renames_merges_adds_and_hides(model, tmp_path):
    before, file = model.topics(), tmp_path / "topics.toml"
    lines = ['hide = ["price"]', "[rename]", 'Smell = "Odeur"', "[merge]", 'Use = ["Packaging", "Hydration"]']
    file.write_text(
        "\r\n".join([*lines, "[add]", 'Drips = ["the bottle leaks badly"]']), encoding="utf-8-sig"
    )
    after = model.learn_topics(file).topics()
    assert set(after["topic"]) == {"Odeur", "Use", "Drips"}
    assert row_of(after, topic="Odeur")["negative"] == row_of(before, topic="Smell")["negative"]
    assert row_of(after, topic="Use")["reviews"] > row_of(before, topic="Packaging")["reviews"]


@pytest.mark.parametrize(
    ("topics", "said"),
    [
        ({"rename": {"Smel": "Scent"}}, "Did you mean 'Smell'"),
        ({"renamed": {}}, "renamed"),
        ("Price,price", "named twice"),
        (" , ", "no name"),
        ("missing.toml", "Cannot read"),
        ([f"t{n}" for n in range(51)], "at most 50"),
    ],
)
def test_bad_topics_are_refused(model, topics, said):
    with pytest.raises(rr.SettingsError, match=said):
        model.learn_topics(topics)


def test_a_table_of_text_alone_has_topics_and_refuses_ratings(planted, cli, tmp_path):
    planted.select("text").head(200).write_csv("texts.csv")
    status, said, _ = cli("train", "texts.csv", "-o", "m")
    assert status == 0 and "predicts nothing" in said
    rows = json.loads(cli("topics", "m", "--json")[1])
    assert {row["topic"] for row in rows} == TOPICS
    assert all(row["stars_lost"] is None and row["positive"] > row["negative"] > 0 for row in rows)
    assert "Complaints" in cli("topics", "m", "--all")[1] and "pump" in cli("search", "m", "pumps")[1]
    assert json.loads(cli("opinions", "m", "texts.csv", "--json")[1])[-1]["row"] == 199
    assert cli("report", "m", "-o", "report.html")[0] == 0
    (tmp_path / "pairs.csv").write_text("user,item\na,all\n")
    for command in (
        ["predict", "m", "pairs.csv"],
        ["recommend", "m", "--user", "a"],
        ["similar", "m", "--item", "all"],
    ):
        status, _, said = cli(*command)
        assert status == 2 and "no ratings" in said
    with Server(tmp_path / "m") as server:
        assert server.get("/topics") == rows
        assert server.http.get("/predict?user=a&item=all").status_code == 422
        review = {"user": "ann", "item": "all", "rating": None, "text": "It reeks of turnips"}
        assert server.http.post("/reviews", json=[review]).json()["added"] == 1
        assert server.get("/search", q="turnip")[0]["quote"] == "It reeks of turnips"
        assert server.get("/opinions", text="Great price")[0]["topic"] == "Price"
        assert [row["row"] for row in server.http.post("/opinions", json=["Ok", {"text": "Ok"}]).json()] == [
            0,
            1,
        ]
        assert server.http.get("/topics?item=nothing").status_code == 422


def test_a_model_with_no_text_says_so():
    with pytest.raises(rr.DataError, match="need review text"):
        rr.Mean().fit(shops.table(range(20), [0, 1] * 10, [1, 5] * 10)).topics()


@pytest.mark.parametrize("name", shops.ODD_DATA)
def test_odd_data_gives_well_formed_answers(name, model):
    odd = rr.Mean().fit(shops.ODD_DATA[name])
    assert odd.topics(by="item").schema == model.topics(by="item").schema
    assert odd.opinions()["sentiment"].is_between(-1, 1).all()


def test_planted_costs_fall_inside_their_intervals_at_the_stated_rate():
    reviews, truth = plant_faults(rr.synthetic_sample(4000, words=30).reviews)
    found = rr.Mean().fit(reviews).topics(by="item").filter(pl.col("negative") > 0)
    both = truth.join(found, on=["item", "topic"], suffix="_found")
    inside = both.select(pl.col("stars_lost").is_between("stars_lost_low", "stars_lost_high")).to_series()
    assert len(inside) > 200 and 0.8 <= inside.mean() <= 0.97
    assert np.corrcoef(both["stars_lost"], both["stars_lost_found"])[0, 1] > 0.8
