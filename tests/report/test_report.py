"""The report in a real browser, opened from a file with no network."""

import re
from dataclasses import replace
from itertools import pairwise
from urllib.parse import urlencode

import polars as pl
import pytest

import reviewrec as rr
from tests.browser import (
    HOSTILE,
    axe_findings,
    chromium,
    click,
    fits_the_width,
    go,
    needs_axe,
    settled,
    tab_to,
    text,
    texts,
    visit,
)
from tests.report.reports import NAMES, UNREVIEWED, model, refitted, reviews, sample, with_columns, written

SECTIONS = ["", "view=alerts", "view=products", "view=topics", "view=data"]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    return written(model(), tmp_path_factory.mktemp("report"))


@pytest.fixture
def page(browser, url):
    with visit(browser, url, offline=True) as page:
        yield page


@pytest.fixture(scope="module")
def changed():
    """The item whose reviews start to complain."""
    return sample().truth.change.item


@pytest.fixture(scope="module")
def costliest():
    return model().topics().sort("stars_lost").row(-1, named=True)


@pytest.fixture(scope="module")
def views(changed, costliest):
    topic = {"topic": costliest["topic"]}
    return [
        *SECTIONS,
        *map(urlencode, [{"item": changed} | topic, topic, {"q": "kettle leaks"}, {"item": "absent"}]),
    ]


def test_home_shows_alerts_and_then_complaints_on_the_first_screen(page, costliest):
    alert = model().alerts().filter(pl.col("status") != "resolved").row(0, named=True)
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 700})
        assert alert["summary"] in texts(page, ".alerts .summary")[0] and alert["name"] in text(
            page, ".alert"
        )
        assert costliest["topic"] in text(page, ".costly") and f"{costliest['stars_lost']:.2f}" in text(
            page, ".costly"
        )
        first, second = (page.locator(each).first.bounding_box() for each in (".alert", ".costly"))
        assert (first["y"], first["x"]) < (second["y"] + 1, second["x"]) and second["y"] + second[
            "height"
        ] < 700
    assert text(click(page, ".alert h3 a"), "h1") == alert["name"]


def test_a_product_has_its_alerts_topics_quotations_best_reviews_and_alternatives(page, changed):
    go(page, f"item={changed}")
    topics = model().topics(changed)
    assert texts(page, ".alerts .summary") == model().alerts().filter(item=changed)["summary"].to_list() != []
    assert texts(page, ".topic .name > bdi") == topics["topic"].to_list()
    worst = topics.sort("stars_lost").row(-1, named=True)
    page.select_option(".topics select", "lost")
    assert (
        page.locator(".topic .balance").first.get_attribute("aria-label")
        == f"{worst['negative']} against, {worst['positive']} for"
    )
    click(page, ".topic summary").reload()
    assert worst["complaint"] in text(settled(page), ".topic[open] .quote.against")
    page.locator(".topic[open] .targets > div").last.hover()
    assert "against and" in text(page, ".topic[open] .readout")
    for best in model().useful(changed, pair=True)["text"]:
        assert best in page.locator(".best").text_content()
    assert texts(page, ".alternatives a") == model().similar(changed, 5)["name"].to_list() != []
    assert sample().truth.change.words_after[0] in text(page, ".words")
    lines = page.locator(".words polyline").count()
    assert click(page, ".chip[aria-pressed=true]").locator(".words polyline").count() == lines - 1

    calm = next(item for item in NAMES if item not in model().alerts()["items"].explode())
    assert "No alerts for this product" in text(go(page, f"item={calm}"))
    assert "No reviews yet" in text(go(page, urlencode({"item": UNREVIEWED})))


def test_a_topic_is_shown_across_products_brands_and_time(page, costliest):
    click(go(page, "view=topics"), "tbody a")
    assert text(page, "h1") == costliest["topic"] and page.locator(".columns > div").count() > 10
    for by, card in (("item", ".products"), ("brand", ".brands")):
        rows = model().topics(by=by).filter(topic=costliest["topic"])
        shown = [each.get_attribute("aria-label") for each in page.locator(f"{card} tbody .balance").all()]
        assert [int(label.split()[0]) for label in shown] == rows["negative"].top_k(10).sort(
            descending=True
        ).to_list()
    brand = text(page, ".brands tbody a")
    assert set(texts(click(page, ".brands tbody a"), "tbody th p")) == {brand}


def test_alerts_can_be_narrowed_and_accuracy_is_in_words(page):
    alerts = model().alerts()
    assert texts(go(page, "view=alerts"), ".summary") == alerts["summary"].to_list()
    page.select_option("select[name=kind]", alerts["kind"][-1])
    assert texts(page, ".summary") == alerts.filter(kind=alerts["kind"][-1])["summary"].to_list()
    shown = text(go(page, "view=data"), ".accuracy")
    assert f"missed by {model().scores['mae']:.2f} stars" in shown
    assert f"{model().scores['mse_of_mean'] ** 0.5:.3f}" in shown


def test_a_link_outlasts_a_rebuild_and_an_unknown_id_gets_a_message(browser, page, tmp_path):
    view = click(go(page, "view=products"), "tbody tr:nth-child(3) a").url.partition("#")[2]
    frame = reviews().frame
    newcomer = frame.head(300).with_columns(item=pl.lit("newcomer"), user="also-" + pl.col("user"))
    other_order = refitted(rr.Bias(), replace(reviews(), frame=pl.concat([newcomer, frame])))
    with visit(browser, written(other_order, tmp_path, items=1), view) as later:
        assert text(later, "h1") == text(page, "h1")
        # Its details were left out, but not its rating and topics.
        assert "no room" in text(later)
        for same in (".heading .stars", ".topic .name > bdi", ".topic .balance", ".topic .number"):
            assert texts(later, same) == texts(page, same) != []
    for noun, view in (("product", "item=absent"), ("topic", "topic=absent"), ("page", "view=constructor")):
        assert text(go(page, view), "h1") == f"No such {noun}"


def test_every_view_has_an_address_and_a_title(page, views):
    assert len({go(page, view).title() for view in views}) == len(views)
    go(page, "").fill("#search", "synthetic")
    click(page, ".names .more button")
    results = texts(page, ".names li a")
    assert text(click(page, ".names li:last-child a"), "h1") == results[-1]
    for step in (page.go_back, page.reload):
        step()
        assert texts(settled(page), ".names li a") == results
        assert page.input_value("#search") == "synthetic"
    page.go_back()
    assert text(settled(page), "h1") == "What needs attention"


def test_search_finds_names_however_they_are_typed_and_counts_them(page):
    queries = ["avocado cleanser", "creme", "vitamin-c", "genifique"]
    for query, name in zip(queries, NAMES.values(), strict=False):
        page.fill("#search", query)
        page.keyboard.press("Enter")
        assert texts(settled(page), ".names li a") == [name]
        assert page.locator("h1:focus").count() == 1
    assert text(go(page, "q=synthetic"), ".names .total") == "20 products"
    assert len(texts(click(page, ".names .more button"), ".names li")) == 20


@pytest.mark.parametrize("query", ["leaking", "the lid rattles"])
def test_search_counts_reviews_as_the_model_does(page, query):
    expected = model().search(query)
    go(page, urlencode({"q": query}))
    assert text(page, ".said .total").startswith(
        f"{expected['reviews'].sum()} reviews of {len(expected)} product"
    )
    assert text(page, ".said tbody a") == expected["name"][0]
    assert "No review mentions" in text(go(page, urlencode({"q": "(.*"})))


def test_printing_gives_the_product_alone_and_whole(page, changed):
    go(page, "item=synthetic-item-02").emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})
    printed = text(page, "body")
    assert printed.startswith(NAMES["synthetic-item-02"])
    assert all(summary not in printed for summary in model().alerts().filter(item=changed)["summary"])
    assert all(topic in printed for topic in model().topics("synthetic-item-02")["topic"])
    boxes = [each.bounding_box() for each in page.locator(".card").all()]
    assert all(a["y"] + a["height"] <= b["y"] for a, b in pairwise(boxes))
    assert page.locator(".chart").count() and fits_the_width(page)


def test_rated_lowest_says_what_it_leaves_out(browser, tmp_path):
    first = pl.int_range(pl.len()) == 0
    lone = with_columns(
        model(),
        item=pl.when(first).then(pl.lit("lone")).otherwise("item"),
        rating=pl.when(first).then(1).otherwise("rating"),
    )
    with visit(browser, written(lone, tmp_path, items=1)) as page:
        assert "10 or more reviews. 1 with fewer is rated lower" in text(page, ".lowest")
        ratings = texts(page, ".lowest .stars")
        assert ratings == sorted(ratings)
        assert text(click(page, ".lowest header a"), "tbody a") == "lone"


def test_the_search_box_is_one_key_away_and_the_keyboard_opens_a_result(page, changed):
    for key in ("Shift+Tab", "/"):
        go(go(page, ""), f"item={changed}").keyboard.press(key)
        assert page.locator("#search:focus").count() == 1
    page.keyboard.type("genifique\n")
    tab_to(settled(page), ".names a")
    page.keyboard.press("Enter")
    assert text(settled(page), "h1:focus") == "Advanced Génifique"


def test_users_text_stays_text_at_phone_width(browser, tmp_path, views, changed):
    odd = HOSTILE + "W" * 90
    frame = reviews().frame.with_columns(text=odd + " " + pl.col("text"), item=HOSTILE + pl.col("item"))
    items = frame["item"].unique(maintain_order=True)
    known = replace(
        reviews(),
        frame=frame,
        item_names=pl.DataFrame({"item": items, "name": odd + items}),
        attributes=pl.DataFrame({"item": items, "brand": odd}),
    )
    with visit(browser, written(model().knowing(known), tmp_path), width=320) as page:
        for view in [*views, urlencode({"q": HOSTILE}), urlencode({"item": HOSTILE + changed})]:
            assert go(page, view).locator("main :is(img, script, textarea)").count() == 0
            assert fits_the_width(page), view
        assert texts(page, "h1") == [odd + HOSTILE + changed]
        assert HOSTILE in texts(page, ".best blockquote")[0]


@pytest.mark.parametrize(
    ("blanks", "said"),
    [
        ({"text": pl.lit(""), "title": pl.lit("")}, "have no text"),
        ({"time": None}, "have no dates"),
        ({"rating": None}, "Commonest complaints"),
    ],
)
def test_the_report_says_what_the_data_lacks(browser, tmp_path, views, changed, blanks, said):
    lacking = refitted(rr.Bias(), with_columns(model(), **blanks).history.reviews)
    with visit(browser, written(lacking, tmp_path, items=3)) as page:
        assert said in text(page)
        for view in views:
            assert not re.search("NaN|undefined|null|could not be loaded|Try again", text(go(page, view))), (
                view
            )


def test_a_model_with_attention_shows_it_in_timelines_and_reviews(browser, tmp_path, changed):
    mahr = refitted(rr.MAHR(epochs=1, patience=None), reviews())
    with visit(browser, written(mahr, tmp_path, items=1), f"item={changed}") as page:
        assert "Share of the model’s attention" in text(page, ".words")
        marked, words = texts(page, ".best mark"), text(page, ".best").split()
        assert 0 < len(marked) < len(words) / 2 and all(word.isalpha() for word in marked)


@needs_axe
@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_axe_finds_nothing(browser, url, views, width, scheme):
    with visit(browser, url, width=width, color_scheme=scheme) as page:
        assert {view: found for view in views if (found := axe_findings(go(page, view)))} == {}
