"""The report's contents, and the file in a real browser."""

import json
from dataclasses import replace

import polars as pl
import pytest

import reviewrec as rr
from reviewrec.report import contents
from tests import shops
from tests.browser import HOSTILE, chromium, fits_the_width, tab_to, visit


@pytest.fixture(scope="module")
def sample():
    return rr.synthetic_sample(1000, items=20, changed_item_reviews=200, words=25)


@pytest.fixture(scope="module")
def model(sample):
    return rr.Bias().fit(sample.reviews)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def written(model, folder, **options):
    rr.write_report(model, folder / "report.html", **options)
    return (folder / "report.html").as_uri()


def with_columns(model, **columns):
    reviews = model.history.reviews
    return model.knowing(
        replace(reviews, frame=reviews.frame.with_columns(**columns).cast(reviews.frame.schema))
    )


def test_the_first_screen_tells_of_the_change_and_the_keyboard_finds_an_item(
    browser, model, sample, tmp_path
):
    names = dict(sample.reviews.item_names.rows())
    with visit(browser, written(model, tmp_path), offline=True) as page:
        page.wait_for_selector("#errors .bars")
        lead = page.locator("#lead")
        for words in ("New complaint", names[sample.truth.change.item], *sample.truth.change.words_after):
            assert words in lead.inner_text()
        assert lead.locator(".chart").bounding_box()["y"] < 400
        assert f"{model.scores['mse_of_mean'] ** 0.5:.3f}" in page.locator("#errors").text_content()

        tab_to(page, "#lead .chip")
        lines = lead.locator(".scatterlayer .trace").count()
        page.keyboard.press("Space")
        lead.locator(".scatterlayer .trace").nth(lines - 1).wait_for(state="detached")

        item = "synthetic-item-07"
        tab_to(page, "#search")
        page.keyboard.type(names[item].upper()[:11])
        tab_to(page, "#list a")
        page.keyboard.press("Enter")
        page.wait_for_selector("#item:focus")
        shown = page.locator("#item").inner_text()
        assert names[item] in shown
        assert model.useful(item, 1)["text"][0][:60] in shown


def test_users_text_stays_text_at_phone_width(browser, model, tmp_path):
    model = with_columns(model, text=HOSTILE + "W" * 90 + " " + pl.col("text"), item=HOSTILE + pl.col("item"))
    with visit(browser, written(model, tmp_path), width=360) as page:
        page.wait_for_selector("#errors .bars")
        assert HOSTILE in page.locator("#item h3").text_content()
        assert HOSTILE in page.locator("#item blockquote").last.text_content()
        assert page.locator("main img, main script").count() == 0
        assert fits_the_width(page)


@pytest.mark.parametrize(
    ("lack", "blanks"), [("text", {"text": pl.lit(""), "title": pl.lit("")}), ("times", {"time": None})]
)
def test_the_report_says_what_the_data_lacks(browser, sample, model, tmp_path, lack, blanks):
    model = rr.Bias().fit(with_columns(model, **blanks).history.reviews)
    with visit(browser, written(model, tmp_path, items=3)) as page:
        page.wait_for_selector("#errors .bars")
        assert f"These reviews have no {lack}" in page.locator("#lead").inner_text()
        assert page.locator("#item .chart").count() == (lack == "text")
        assert ("Praise" in page.locator("#item").text_content()) == (lack == "times")
        assert "Left out: the details of 17 items" in page.locator("#left-out").inner_text()
        page.locator("#list a").last.click()
        page.wait_for_selector("#item:has-text('details were left out')")


def test_a_file_with_no_user_column(sample):
    report = contents.build_report_data(
        rr.Bias().fit(rr.read_reviews(sample.reviews.frame.drop("user"), columns={"user": None})), 5
    )
    assert (report["data"]["users"], report["data"]["anonymous"]) == (0, 1000)
    assert report["pages"][report["alerts"][0]["page"]]["item"] == sample.truth.change.item


def test_a_large_catalogue_is_cut_and_nobody_is_named(model, sample, monkeypatch):
    monkeypatch.setattr(contents, "MOST_LISTED", 12)
    report = contents.build_report_data(with_columns(model, text=pl.col("text") + " long" * 400), 4)
    assert (len(report["pages"]), len(report["items"]), report["data"]["items"]) == (4, 12, 20)
    assert report["pages"][0]["item"] == sample.truth.change.item
    assert all(len(json.dumps(page)) < 15_000 for page in report["pages"])
    assert "synthetic-user" in sample.reviews.frame["user"][0]
    assert "synthetic-user" not in json.dumps(report)


def test_the_command(cli, model, tmp_path):
    model.save(tmp_path / "model")
    status, out, _ = cli("report", "model", "-o", "r.html", "--items", 2, "--json")
    assert (status, json.loads(out)["bytes"]) == (0, (tmp_path / "r.html").stat().st_size)
    for mistake in (["-o", "r.csv"], ["-o", "absent/r.html"], ["-o", "r.html", "--items", 0]):
        assert cli("report", "model", *mistake)[0] == 2


def test_after_an_erasure_each_item_keeps_its_own_figures():
    first = shops.table(["gone", "gone"], ["only-theirs", 14], [1, 1], [-1, -1], ["bad", "worse"])
    model = rr.Bias().fit(first.extend(shops.distinct(shops.noise())))
    model.forget("ugone")
    report, frame = contents.build_report_data(model, 20), model.history.reviews.frame
    expected = frame.group_by("item").agg(pl.len(), pl.col("rating").mean().round(2))
    assert sorted((item, *figures) for item, _, *figures in report["items"]) == sorted(expected.rows())
    assert [page["item"] for page in report["pages"]] == [row[0] for row in report["items"]]
