"""What the report holds, against the model's own answers."""

import json

import polars as pl
import pytest

import reviewrec as rr
from reviewrec.features.opinions.costs import CLEAR
from reviewrec.report import document
from tests import shops
from tests.report.reports import details_in, model, report_parts, sample, unpacked, with_columns, written

COUNTS = ["topic", "reviews", "positive", "negative"]


@pytest.fixture(scope="module")
def parts():
    return report_parts(model())


def test_each_product_has_the_models_topics_best_reviews_and_alternatives(parts):
    topics, pairs = model().topics(by="item"), model().useful(pair=True)
    assert len(details_in(parts)) == 20
    for product in details_in(parts):
        item = product["item"]
        expected = topics.filter(item=item)
        assert [tuple(map(each.get, COUNTS)) for each in product["topics"]] == expected.select(COUNTS).rows()
        assert [each["text"] for each in product["best"]] == pairs.filter(item=item)["text"].to_list()
        assert product["similar"] == model().similar(item, 5)["similar_item"].to_list()


def test_a_topics_course_counts_the_opinions_of_each_period(parts):
    item, known = sample().truth.change.item, model().history.reviews
    (product,) = (each for each in details_in(parts) if each["item"] == item)
    own = known.frame.with_row_index("row").filter(~known.copies.is_repeat, item=item)
    own = own.select("rating", pl.col("row").cast(pl.Int64), day=pl.col("time").dt.to_string("%F"))
    weight = pl.col("sentiment").abs() + 0.01
    said = (
        model().opinions().group_by("row", "topic").agg((weight * pl.col("sentiment")).sum() / weight.sum())
    )
    assert sum(period["reviews"] for period in product["periods"]) == len(own)
    assert len(product["periods"]) > 5
    for at, period in enumerate(product["periods"]):
        within = own.filter(pl.col("day").is_between(pl.lit(period["first"]), pl.lit(period["last"])))
        assert period["reviews"] == len(within)
        assert period["rating"] == pytest.approx(within["rating"].mean(), abs=0.006)
        for topic in product["topics"]:
            sentiments = said.filter(topic=topic["topic"]).join(within, on="row")[:, 2]
            expected = (sentiments >= CLEAR).sum(), (sentiments <= -CLEAR).sum()
            assert (topic["praised"][at], topic["criticised"][at]) == expected


def test_a_quotation_has_its_own_reviews_rating_and_day(parts):
    frame = model().history.reviews.frame
    rows = frame.select(
        "item", "rating", pl.col("time").dt.to_string("%F"), pl.format("{} {}", "title", "text").alias("all")
    )
    by_source = rows.rows_by_key(["item", "rating", "time"])
    topics = [topic for group in [parts["topics"], *details_in(parts)] for topic in group["topics"]]
    quotes = [quote for topic in topics for side in ("praise", "complaints") for quote in topic[side] or []]
    assert len(quotes) > len(topics)
    for quote in quotes:
        assert any(
            quote["text"] in text for (text,) in by_source[quote["item"], quote["rating"], quote["time"]]
        )
    for topic in parts["topics"]["topics"]:
        assert (sum(topic["praised"]), sum(topic["criticised"])) == (topic["positive"], topic["negative"])


def test_nobody_is_named(parts):
    assert "synthetic-user" in model().history.reviews.frame["user"][0]
    assert "synthetic-user" not in json.dumps(parts)


def test_a_report_that_would_be_too_large_keeps_every_products_rating_and_topics(
    parts, tmp_path, monkeypatch
):
    monkeypatch.setattr(document, "MOST_BYTES", 30_000)
    monkeypatch.setattr(document, "_PRODUCTS_PER_PART", 2)
    monkeypatch.setattr(document, "_PACKED_PER_BYTE", 0.1)  # as if the text packed worse than expected
    written(model(), tmp_path)
    small = unpacked(tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size - len(document.page.render({})) < 31_000
    assert 0 < len(details_in(small)) < 20
    assert details_in(small)[0]["item"] == parts["alerts"][0]["item"]
    assert (small["products"], small["counts"]) == (parts["products"], parts["counts"])
    assert len(small["counts"]["products"]) == len(small["clauses"]["products"]) == 20
    assert small["clauses"]["held"] < small["clauses"]["all"] == parts["clauses"]["held"]


def test_a_file_with_no_user_column():
    guests = rr.read_reviews(sample().reviews.frame.drop("user"), columns={"user": None})
    parts = report_parts(model().knowing(guests), items=2)
    assert (parts["shop"]["customers"], parts["shop"]["by_guests"]) == (0, 1000)
    assert sample().truth.change.item in [alert["item"] for alert in parts["alerts"]]


@pytest.mark.parametrize("name", ["tiny", "one item", "wide scale", "gaps", "no word twice"])
def test_odd_data(name):
    parts = report_parts(rr.Bias().fit(shops.ODD_DATA[name]))
    assert len(details_in(parts)) == parts["shop"]["products"]


def test_after_an_erasure_each_item_keeps_its_own_figures():
    first = shops.table(["gone", "gone"], ["only-theirs", 14], [1, 1], [-1, -1], ["bad", "worse"])
    fitted = rr.Bias().fit(first.extend(shops.distinct(shops.noise())))
    fitted.forget("ugone")
    parts, frame = report_parts(fitted), fitted.history.reviews.frame
    expected = frame.group_by("item").agg(pl.len(), pl.col("rating").mean().round(2))
    assert sorted((item, *figures) for item, _, _, *figures in parts["products"]) == sorted(expected.rows())
    dated = {each["item"]: sum(period["reviews"] for period in each["periods"]) for each in details_in(parts)}
    assert dated == dict(expected[:, :2].rows())


def test_only_the_newest_reviews_are_searched_where_not_all_fit():
    counted = pl.when(pl.Series(~model().history.reviews.copies.is_repeat)).then("time")
    newest = pl.col("time").is_in(
        model().history.reviews.frame.with_columns(counted).group_by("item").max()["time"].implode()
    )
    marked = with_columns(
        model(), title=pl.lit(""), text=pl.when(newest).then(pl.lit("Newest")).otherwise(pl.lit("Oldest"))
    )
    clauses = document.searchable_clauses(marked, 20 * len("Newest"))
    assert [text for _, reviews in clauses["products"] for _, text, _ in reviews] == ["Newest"] * 20


def test_the_command(cli, tmp_path):
    model().save(tmp_path / "model")
    status, out, _ = cli("report", "model", "-o", "r.html", "--items", 2, "--json")
    assert (status, json.loads(out)["bytes"]) == (0, (tmp_path / "r.html").stat().st_size)
    assert len(details_in(unpacked(tmp_path / "r.html"))) == 2
    for mistake in (["-o", "r.csv"], ["-o", "absent/r.html"], ["-o", "r.html", "--items", 0]):
        assert cli("report", "model", *mistake)[0] == 2
