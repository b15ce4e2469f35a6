"""The served app in a real browser, against a real server."""

import re
from datetime import datetime, timedelta
from decimal import Decimal
from urllib.parse import urlencode

import httpx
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
from tests.firefox import firefox
from tests.report.reports import (
    NAMES,
    UNREVIEWED,
    model,
    names,
    refitted,
    reviews,
    sample,
    with_columns,
    written,
)
from tests.service.servers import Server

TOKEN = "a-long-secret-for-the-page"
SIGNED_IN = {"extra_http_headers": {"Authorization": f"Bearer {TOKEN}"}}
ITEM, OTHER = "synthetic-item-02", "synthetic-item-03"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page") / "model"
    # The shop ends this week, or the reviews that the tests post would leave its alert years behind.
    weeks = (datetime.now() - reviews().frame["time"].max()).days // 7
    current = with_columns(model(), time=pl.col("time") + timedelta(weeks=weeks)).history.reviews
    refitted(rr.Blend(), current).save(folder)
    with Server(folder, TOKEN) as server:
        yield server


@pytest.fixture
def page(browser, server):
    with visit(browser, server.url, "view=data", **SIGNED_IN) as page:
        yield page


@pytest.fixture(scope="module")
def regular():
    """A customer with a few reviews, and many products left to recommend."""
    counts = reviews().frame.group_by("user").agg(pl.col("item").n_unique())
    return counts.filter(item=5)["user"].min()


def write_review(page, words, rating=4, **fields):
    if not page.locator(".adding[open]").count():
        click(page, ".adding summary")
    for name, value in fields.items():
        page.fill(f".adding [name={name}]", value)
    page.check(f".ratings [value='{rating}']")
    page.fill(".adding textarea", words)


def test_the_views_say_what_the_report_says(browser, server, page, tmp_path):
    topic, item = model().topics()["topic"][0], sample().truth.change.item
    views = ["", "view=alerts", "view=products", "view=topics", urlencode({"topic": topic})]
    with visit(browser, written(rr.load(server.folder), tmp_path)) as report:
        for view in views:
            assert text(go(page, view)) == text(go(report, view))
        for each in (page, report):
            go(each, urlencode({"item": item, "topic": topic}))
        for part in (".heading", ".alerts", ".topics", ".best", ".alternatives"):
            assert text(page, part) == text(report, part)
    assert (
        texts(go(page, "q=leaking"), ".said tbody a")
        == [row["name"] for row in server.get("/search", q="leaking")][:10]
    )
    assert "No reviews yet" in text(go(page, urlencode({"item": UNREVIEWED})))
    assert text(go(page, "item=absent"), "h1") == "No such product"


def test_find_a_customer_and_ask_why_by_keyboard(server, page, regular):
    page.keyboard.type(f"/{regular}\n")
    tab_to(settled(page), ".customers a")
    page.keyboard.press("Enter")
    picks = server.get("/recommend", user=regular, reasons=True)
    assert texts(settled(page), ".pick h3") == [pick["name"] for pick in picks]
    assert texts(page, ".pick > p") == [pick["reason"] for pick in picks]

    tab_to(page, ".pick summary")
    page.keyboard.press("Enter")
    why = server.get("/explain", user=regular, item=picks[0]["item"], k=2)
    assert why["listing"]["summary"] in text(page, ".why")
    shown = [*why["user_reviews"], why["user_counterweight"], *why["item_reviews"], why["item_counterweight"]]
    words = {mark["word"] for each in shown if each for mark in each["highlights"] + each["title_highlights"]}
    assert set() < set(texts(page, ".why .review mark")) <= words
    # The customer's own quotations name their products.
    assert texts(page, ".why figcaption a")[0] == names()[why["user_reviews"][0]["item"]]

    own = server.get("/reviews", user=regular)[0]
    page.fill(".other input", own["item"])
    click(page, ".other .offers button")
    assert re.search(
        r"already reviewed it on .*, and rated it \d.\s+Not in their top ten", text(page, ".other .why")
    )


def test_the_parts_of_every_sum_add_up_as_shown(server, page, regular):
    awkward = {
        "parts": {"typical": 4.004, "user": 0.104, "item": 0.104, "match": -0.0001},
        "prediction": 4.2119,
    }
    go(page, f"user={regular}")
    page.route("**/explain?*", lambda route: route.fulfill(json=route.fetch().json() | awkward), times=1)
    for summary in page.locator(".pick summary").all()[:6]:
        summary.click()
    assert texts(settled(page), ".sum dd")[4] == "4.21" and page.locator(".sum").count() == 6
    for each in page.locator(".sum").all():
        *parts, total = each.locator("dd").all_inner_texts()
        assert sum(Decimal(part.replace("−", "-")) for part in parts) == Decimal(total)
    assert not re.search(r"[−+]0\.00\b", text(page))


def test_a_double_click_posts_one_review_which_can_be_removed(server, page):
    before = server.get("/health")["reviews"]
    write_review(go(page, f"item={ITEM}"), "Twice clicked")
    page.dblclick("text=Post the review")
    assert text(page, ".notice") == "The review was posted."
    assert server.get("/health")["reviews"] == before + 1
    assert "Guest" in text(settled(page), ".stored") and "Twice clicked" in text(page, ".stored")

    click(click(page, ".remover button"), ".remover >> text=Keep")
    assert server.get("/health")["reviews"] == before + 1
    click(click(page, ".remover button"), ".remover .danger").wait_for_selector(
        ".notice:has-text('was removed')"
    )
    assert server.get("/health")["reviews"] == before and "Twice clicked" not in text(settled(page))


def test_a_review_is_of_a_real_product_by_a_real_customer_and_starts_afresh(server, page):
    write_review(go(page, "user=newcomer"), "By name", product="Crème de la Mer")
    page.locator(".adding form").evaluate("form => form.requestSubmit()")
    assert page.locator(".adding [name=product]:invalid").count() == 1
    assert server.get("/reviews", user="newcomer") == []
    click(click(page, ".adding .offers button"), "text=Post the review").wait_for_selector(".notice")
    assert [review["item"] for review in server.get("/reviews", user="newcomer")] == [OTHER]
    assert NAMES[OTHER] not in texts(settled(page), ".pick h3")

    assert "not one person" in text(go(page, "user=Guest")) and not page.locator(".adding").count()
    write_review(go(page, f"item={ITEM}"), "By a guest", user="Guest")
    click(page, "text=Post the review").wait_for_selector(".stored:first-child:has-text('By a guest')")

    write_review(settled(page), "A draft", user="someone")
    click(go(page, f"item={OTHER}"), ".adding summary")
    assert (page.input_value(".adding [name=user]"), page.input_value(".adding textarea")) == ("", "")
    assert not page.locator(".ratings :checked").count()


def test_the_form_tells_a_new_review_from_an_edit_and_from_a_repeat(server, page):
    go(page, f"item={OTHER}")
    for words, outcome in (("Good", "posted"), ("Very good", "updated"), ("Very good", "already stored")):
        write_review(settled(page), words, user="editor")
        click(page, "text=Post the review").wait_for_selector(f".notice:has-text('{outcome}')")
        assert [review["text"] for review in server.get("/reviews", user="editor")] == [words]


def test_every_review_and_name_can_be_read_whole(server, page):
    long = "Fine. " * 200 + "The very end."
    server.post({"user": "essayist", "item": ITEM, "rating": 2, "text": long}).raise_for_status()
    page.set_viewport_size({"width": 320, "height": 800})
    assert "very end" not in text(go(page, "user=essayist"), ".stored")
    assert long in text(click(page, ".stored >> text=Read more"), ".stored")
    assert (
        text(page, ".stored figcaption a") == NAMES[ITEM] == text(click(page, ".stored figcaption a"), "h1")
    )
    assert page.locator("h1").evaluate("name => name.scrollWidth <= name.clientWidth") and fits_the_width(
        page
    )

    own = rr.load(server.folder).history.reviews.frame.filter(item=ITEM)
    while page.locator(".reviews .more button").count():
        click(page, ".reviews .more button")
    assert page.locator(".stored").count() == len(own) > 20
    page.select_option(".reviews [name=side]", "critical")
    assert set(texts(settled(page), ".stored .stars")) == {
        f"★{each:g}" for each in own["rating"] if each <= 3
    }
    page.select_option(".reviews [name=side]", "")
    topic = server.get("/topics", item=ITEM)[-1]
    page.select_option(".reviews [name=about]", topic["topic"])
    assert topic["reviews"] <= settled(page).locator(".stored").count() < 20


def test_loading_shows_and_a_failure_replaces_the_view_and_passes(browser, server):
    with visit(browser, server.url, "view=data", failed_requests=True, **SIGNED_IN) as page:
        held = []
        page.route("**/page/product?*", lambda route: held.append(route), times=1)
        with page.expect_request("**/page/product?*"):
            page.evaluate(f"location.hash = 'item={ITEM}'")
        assert text(page, "#loading") == "Loading…" and page.locator("main[inert]").count()
        held[0].abort()
        assert "does not answer" in text(settled(page)) and "What was read" not in text(page)
        assert text(click(page, "text=Try again"), "h1") == NAMES[ITEM] and not page.is_visible("#loading")

        page.route(
            "**/page/shop?*", lambda route: route.fulfill(status=503, json={"detail": "Stopping."}), times=1
        )
        page.reload()
        assert "Stopping." in text(settled(page))
        page.route("**/page/part?name=alerts", lambda route: route.abort(), times=1)
        click(page, "nav >> text=Home")
        assert page.locator(".costly").count() and not page.locator(".alert").count()
        assert click(page, "text=Try again").locator(".alert").count()


def test_signing_in_and_out(browser, server):
    with visit(browser, server.url, f"item={ITEM}", failed_requests=True) as page:
        assert text(page, "h1") == "Sign in" and "not accepted" not in text(page)
        page.keyboard.type("wrong €\n")
        assert "not accepted" in text(settled(page)) and "detail" not in text(page, "body")
        page.keyboard.type(TOKEN + "\n")
        assert text(settled(page), "h1") == NAMES[ITEM]
        page.reload()
        assert text(settled(page), "h1") == NAMES[ITEM]
        assert TOKEN not in page.url + page.content() + server.log + str(page.context.cookies())
        go(page, "view=data").click("text=Sign out")
        page.wait_for_selector("h1:has-text('Sign in')")


def test_the_documentation_runs_its_example_in_a_browser(browser, server):
    credentials = {"username": "anyone", "password": TOKEN}
    with browser.new_context(http_credentials=credentials) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.goto(server.url + "/docs")
        page.wait_for_selector("button.authorize")
        assert "REVIEWREC_TOKEN" in text(page, ".information-container")
        page.click(".opblock-post:has([data-path='/recommend']) .opblock-summary-control")
        assert "prediction" in text(page, ".response[data-code='200'] .example")
        page.click(".try-out__btn")
        page.click(".execute")
        assert text(page, ".live-responses-table tbody .response-col_status") == "200"
    refusal = httpx.get(server.url + "/docs", headers={"Accept": "text/html"}, trust_env=False)
    assert (refusal.status_code, refusal.headers["content-type"]) == (401, "text/html; charset=utf-8")


def test_markup_is_shown_as_text_and_contacts_are_masked(server, page):
    markup = HOSTILE.replace("\x1b[31m", "")  # reading a review drops a terminal's escape sequences
    typed = f'<b>Bold</b> <a href="https://quux.example/a">zelda@mail.example</a> 555-010-4477 {markup}'
    shown, odd = f'<b>Bold</b> <a href="•••">•••</a> ••• {markup}', "a/b?c=d&e#f <i>"
    server.post(
        {"user": odd, "item": HOSTILE, "item_name": "<b>Zed", "rating": 1, "text": typed}
    ).raise_for_status()
    assert server.get("/reviews", user=odd)[0]["text"] == typed

    def check(quote):
        assert shown in texts(page, f"{quote} blockquote")[0]
        assert page.locator("main :is(b, i, img, script, blockquote a)").count() == 0
        assert not re.search("quux|zelda|4477", page.content()) and fits_the_width(page)

    page.set_viewport_size({"width": 320, "height": 800})
    go(page, "view=customers").fill("main input", odd)
    page.keyboard.press("Enter")
    assert text(settled(page), "h1") == f"Customer {odd}"
    check(".stored")
    click(page, ".pick summary")
    check(".why")
    assert text(click(page, ".stored figcaption a"), "h1") == "<b>Zed"
    check(".best")
    check(".stored")


@needs_axe
def test_axe_finds_nothing(browser, server, regular):
    with visit(browser, server.url, failed_requests=True) as page:
        assert axe_findings(page) == []
        page.fill("[name=token]", TOKEN)
        assert axe_findings(go(click(page, "main button"), "view=customers")) == []
        click(
            click(click(go(page, f"user={regular}"), ".pick summary"), ".adding summary"), ".remover button"
        )
        page.fill(".adding [name=product]", "synthetic")
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert axe_findings(page) == []
        assert axe_findings(click(go(page, f"item={ITEM}"), ".adding summary")) == []


def test_firefox_shows_every_view_and_has_none_of_the_faults(server, regular, tmp_path):
    topic = {"topic": model().topics()["topic"][0]}
    views = {
        "view=alerts": ".narrow .alert",
        "view=products": "tbody .stars",
        "view=topics": "tbody .balance",
        "view=data": ".accuracy",
        urlencode(topic): ".brands .balance",
        "q=leaks": ".said q",
        "view=home": ".home .costly",
        urlencode({"item": sample().truth.change.item} | topic): ".topic[open] .columns",
    }
    with firefox(tmp_path / "profile") as tab:

        def look_at(views):
            for view, selector in views.items():
                tab.evaluate(f"location.hash = '{view}'")
                tab.wait_for(selector)
                assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
                assert tab.evaluate(f"document.querySelector('{selector}').offsetHeight") > 0

        tab.open(written(model(), tmp_path))
        look_at(views)
        tab.type("/creme\n")
        assert tab.wait_for(".names a") == NAMES[OTHER]

        tab.open(server.url)
        tab.wait_for("[name=token]:focus")
        tab.type("wrong\n")
        assert "not accepted" in tab.wait_for(".failed")
        tab.type(TOKEN + "\n")
        tab.wait_for(".home")
        look_at(views | {"view=customers": "form.inline", f"user={regular}": ".pick"})
        tab.click(".pick summary")
        tab.wait_for(".sum")
        look_at({f"item={ITEM}": ".best"})
        for control in (".adding summary", ".ratings input", ".adding form button"):
            tab.click(control)
        assert tab.wait_for(".notice") == "The review was posted."

        for check in (links_and_searches, posting, reading_and_sums, failures, printing):
            check(tab, server, regular)


def links_and_searches(tab, server, regular):
    tab.go("item=absent", "h1")
    assert tab.shows("h1", "No such product")
    for query, name in zip(
        ["avocado cleanser", "creme", "vitamin-c", "genifique"], NAMES.values(), strict=False
    ):
        tab.evaluate("document.querySelector('#search').value = ''")
        tab.type(f"/{query}\n")
        assert tab.shows(".names a", name) and tab.wait_for(".names .total") == "1 product"
        tab.wait_for("h1:focus")
    tab.click(".names a")
    assert tab.shows("h1", name) and name in tab.evaluate("document.title")
    assert tab.evaluate("location.hash") == "#item=synthetic-item-05"
    tab.evaluate("history.back()")
    assert tab.shows(".names a", name)
    tab.reload()
    assert tab.shows(".names a", name)


def posting(tab, server, regular):
    tab.go("user=firefox-user", ".pick")
    tab.click(".adding summary")
    tab.wait_for(".adding [name=product]")
    tab.evaluate("document.querySelector('.adding [name=product]').focus()")
    tab.type("Vitamin E Cream")
    tab.click(".ratings input")
    tab.evaluate("document.querySelector('.adding form').requestSubmit()")
    assert tab.wait_for(".adding [name=product]:invalid") == "" and not server.get(
        "/reviews", user="firefox-user"
    )

    before = server.get("/health")["reviews"]
    tab.go(f"item={OTHER}", ".best")
    tab.click(".adding summary")
    tab.wait_for(".ratings input")
    assert tab.evaluate("document.querySelector('.ratings :checked') === null")
    tab.click(".ratings input")
    tab.evaluate("{ const post = document.querySelector('.adding form button'); post.click(); post.click() }")
    assert tab.shows(".notice", "was posted") and server.get("/health")["reviews"] == before + 1


def reading_and_sums(tab, server, regular):
    long = "Fine. " * 200 + "The very end."
    server.post({"user": "firefox-essayist", "item": ITEM, "rating": 2, "text": long}).raise_for_status()
    tab.go("user=firefox-essayist", ".pick")
    assert tab.shows(".stored figcaption a", NAMES[ITEM])
    whole = "document.querySelector('.stored').innerText.includes('The very end.')"
    assert not tab.evaluate(whole)
    tab.evaluate(
        "[...document.querySelectorAll('.stored button')].find(b => /Read more/.test(b.innerText)).click()"
    )
    assert tab.evaluate(whole)
    tab.click(".pick summary")
    tab.wait_for(".sum")
    shown = tab.evaluate("[...document.querySelectorAll('.sum dd')].map(each => each.innerText).join(' ')")
    *parts, total = (Decimal(each.replace("−", "-")) for each in shown.split())
    assert sum(parts) == total and "−0.00" not in shown


def failures(tab, server, regular):
    tab.evaluate("window.realFetch = fetch; window.fetch = () => Promise.reject(new TypeError())")
    tab.go("item=synthetic-item-04", "main")
    assert tab.shows("main", "does not answer") and tab.evaluate("!document.querySelector('.pick')")
    tab.evaluate("window.fetch = window.realFetch")
    tab.evaluate("[...document.querySelectorAll('button')].find(b => b.innerText == 'Try again').click()")
    assert tab.shows("h1", NAMES["synthetic-item-04"])


def printing(tab, server, regular):
    """Apply the rules for print to the screen."""
    tab.evaluate(
        "for (const rule of [...document.styleSheets].flatMap(sheet => [...sheet.cssRules]))"
        "if (rule.media?.mediaText == 'print') rule.media.mediaText = 'all'"
    )
    printed = tab.evaluate("document.body.innerText").strip()
    assert printed.startswith(NAMES["synthetic-item-04"]) and "What needs attention" not in printed


ROUTES = {"product": "item", "words": "item", "reviews": "item", "customer": "user", "customers": "text"}


@pytest.mark.parametrize("path", ["/", *(f"/page/{name}" for name in ("shop", "part", *ROUTES))])
def test_the_page_needs_the_token(server, path):
    reply = httpx.get(server.url + path, trust_env=False)
    assert reply.status_code == 401 and "synthetic" not in reply.text


def test_the_policy_allows_only_the_pages_own_script(server):
    policy = server.http.get("/").headers["content-security-policy"]
    assert re.match(r"default-src 'none'; script-src 'sha256-[^ ]+'; ", policy)
    assert "unsafe" not in policy


@pytest.mark.parametrize(
    "typed", ["", " ", "(", "\\", "\x00", "1E+17", "ß" * 1000, "x" * 1001, "a@b.example"]
)
def test_odd_input_is_no_server_error(server, typed):
    for path, name in ROUTES.items():
        assert server.http.get(f"/page/{path}", params={name: typed}).status_code in (200, 422)


def test_a_customer_is_found_by_their_address(server):
    server.post({"user": "Ann@shop.example", "item": ITEM, "rating": 4}).raise_for_status()
    (found,) = server.get("/page/customers", text="ann@shop.example")["rows"]
    assert found["user"] == rr.user_key("ann@shop.example")
    assert server.get("/page/customer", user="ann@shop.example")["total"] == 1
