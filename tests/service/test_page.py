"""The web page in a real browser, against a real server."""

import re
from dataclasses import replace

import httpx
import polars as pl
import pytest

import reviewrec as rr
from tests import shops
from tests.browser import HOSTILE, chromium, fits_the_width, tab_to, visit
from tests.service.servers import Server

TOKEN = "a-long-secret-for-the-page"
SIGNED_IN = {"http_credentials": {"username": "anyone", "password": TOKEN}}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def sample():
    return rr.synthetic_sample(1000, items=20, changed_item_reviews=200, words=25)


@pytest.fixture(scope="module")
def server(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page") / "model"
    frame = sample.reviews.frame.with_columns(text="😀 " + pl.col("text"))
    rr.Blend().fit(replace(sample.reviews, frame=frame)).save(folder)
    with Server(folder, TOKEN) as server:
        yield server


def names_in(page):
    return page.locator(".pick .name").all_inner_texts()


def test_look_up_a_user_ask_why_and_write_a_review_by_keyboard(browser, server, sample):
    user = sample.reviews.frame["user"].mode().min()
    with visit(browser, server.url, **SIGNED_IN) as page:
        page.wait_for_selector("#found a")
        tab_to(page, "#search")
        page.keyboard.type(user + "\n")
        page.wait_for_selector("#found a:focus")
        page.keyboard.press("Enter")
        page.wait_for_selector("#view:focus .pick")
        picks = server.get("/recommend", user=user, reasons=True)
        assert names_in(page) == [pick["name"] for pick in picks]
        assert picks[0]["reason"] in page.locator(".pick").first.inner_text()

        tab_to(page, ".pick summary")
        page.keyboard.press("Enter")
        page.wait_for_selector(".why .sum")
        why = server.get("/explain", user=user, item=picks[0]["item"], k=2)
        assert f"= {why['prediction']:.2f}" in page.locator(".why .sum").inner_text()
        reviews = [
            *why["user_reviews"],
            *why["item_reviews"],
            why["user_counterweight"],
            why["item_counterweight"],
        ]
        words = {
            mark["word"] for each in reviews if each for mark in each["highlights"] + each["title_highlights"]
        }
        assert set() < set(page.locator(".why mark").all_inner_texts()) <= words

        page.keyboard.press("Shift+Tab")
        page.keyboard.press("Enter")
        for key in ("Space", "Tab", "O", "k", "Tab", "Enter"):
            page.keyboard.press(key)
        page.wait_for_selector("#outcome:has-text('Stored')")
        stored = server.get("/reviews", user=user)[-1]
        assert (stored["item"], stored["rating"], stored["text"]) == (picks[0]["item"], 1, "Ok")
        assert picks[0]["name"] not in names_in(page)
        assert names_in(page) == [pick["name"] for pick in server.get("/recommend", user=user)]
        assert page.locator(".moved").count()
        assert TOKEN not in page.url + page.content() + server.log


def test_an_item_at_phone_width_and_text_that_stays_text(browser, server, sample):
    item, odd = sample.truth.change.item, "a/b?c=d&e#f <i>"
    server.post({"user": odd, "item": HOSTILE, "rating": 1, "text": HOSTILE}).raise_for_status()
    (stored,) = server.get("/reviews", user=odd)
    with visit(browser, server.url, width=360, **SIGNED_IN) as page:
        page.click("#found a >> nth=0")
        page.wait_for_selector("#view .scatterlayer .trace")
        shown = page.locator("#view").text_content()
        assert all(
            words in shown for words in (*sample.truth.change.words_after, "Most useful reviews", item)
        )
        assert fits_the_width(page)

        page.fill("#search", odd)
        page.click("#found a:has-text('1 review')")
        page.wait_for_selector("#view .pick")
        assert page.locator("#view h2").text_content() == f"Recommended for {odd}"
        assert page.locator("#aside blockquote").text_content() == stored["text"]
        page.click("#aside a")
        page.wait_for_selector("#view h3")
        assert page.locator("#view h3").text_content() == stored["item"]
        assert page.locator("main img, main script, main i").count() == 0
        assert fits_the_width(page)

        page.goto(server.url + "/#item=absent")
        page.wait_for_selector("#problem:has-text('no review of the item')")
        assert [problem for problem in page.problems if "422" not in problem] == []
        page.problems.clear()


def test_the_message_for_an_unknown_item_does_not_depend_on_which_reply_comes_first(browser, server):
    with visit(browser, server.url, **SIGNED_IN) as page:
        page.wait_for_selector("#found a")
        held = []
        page.route("**/page/item?*", lambda route: held.append(route))
        with page.expect_event("requestfinished", lambda request: "/similar?" in request.url):
            page.goto(server.url + "/#item=absent")
        page.wait_for_timeout(100)  # for the script to act on that reply, if it is going to
        (route,) = held
        route.continue_()
        assert "no review of the item" in page.wait_for_selector("#problem:has-text('absent')").text_content()
        assert [problem for problem in page.problems if "422" not in problem] == []
        page.problems.clear()


def test_the_form_tells_a_new_review_from_an_edit_and_from_a_repeat(browser, server, sample):
    with visit(browser, server.url, **SIGNED_IN) as page:
        page.goto(server.url + "/#user=editor")
        page.wait_for_selector("#view .pick")
        page.fill("#item", sample.truth.change.item)
        page.locator("#stars label").last.click()
        for text, outcome in (
            ("Good", "Stored."),
            ("Very good", "Updated."),
            ("Very good", "already stored"),
        ):
            page.fill("#text", text)
            page.click("#review button")
            page.wait_for_selector(f"#outcome:text-matches('{outcome}')")
            assert [review["text"] for review in server.get("/reviews", user="editor")] == [text]


@pytest.mark.parametrize("path", ["/", "/page/files/page.js", "/page/search", "/page/user", "/page/item"])
def test_the_page_needs_the_token(server, path):
    assert httpx.get(server.url + path, trust_env=False).status_code == 401


def test_the_policy_allows_only_the_servers_own_files(server):
    policy = server.http.get("/").headers["content-security-policy"]
    assert "default-src 'none'; script-src 'self';" in policy
    assert "unsafe" not in policy
    assert server.http.get("/page/files/report.html").status_code == 422


@pytest.mark.parametrize("text", ["", " ", "(", "\\", "\x00", "1E+17", "ß" * 1000, "x" * 1001, "a@b.example"])
def test_odd_input_is_no_server_error(server, text):
    for path, name in (("search", "text"), ("user", "user"), ("item", "item")):
        assert server.http.get(f"/page/{path}", params={name: text}).status_code in (200, 422)


def test_search_finds_a_name_and_an_address(server, sample):
    item, name = sample.reviews.item_names.row(3)
    assert server.get("/page/search", text=name.upper())["items"][0]["id"] == item
    server.post({"user": "Ann@shop.example", "item": item, "rating": 4}).raise_for_status()
    (found,) = server.get("/page/search", text="ann@shop.example")["users"]
    assert (found["id"], found["exact"]) == (rr.user_key("ann@shop.example"), True)


def test_markup_is_shown_as_text_and_contacts_are_masked(browser, tmp_path):
    typed = f'<b>Bold</b> <a href="https://quux.example/a">zelda@mail.example</a> 555-010-4477 {HOSTILE}'
    shown = f'<b>Bold</b> <a href="•••">•••</a> ••• {HOSTILE}'
    own = shops.table(["z", "z"], ["z", "y"], [5, 1], [3, 4], [typed, typed + " "])
    products = {"id": ["iz", "new"], "name": ["Zed", "New <b Bold"]}  # the reason for a new one names it
    named = rr.read_reviews(shops.noise(items=5).extend(own), items=products)
    rr.Bias().fit(named).save(tmp_path / "model")
    with Server(tmp_path / "model") as server, visit(browser, server.url) as page:
        assert server.get("/reviews", user="uz")[0]["text"] == typed
        for subject, quote in (("user=uz", "#aside"), ("item=iz", "#view"), ("user=stranger", ".why")):
            page.goto(f"{server.url}/#{subject}")
            if quote == ".why":
                (pick,) = server.get("/recommend", user="stranger", allow="new", reasons=True)
                assert re.search("<[/a-z]", pick["reason"])
                assert pick["reason"] in page.locator(".pick:has(a[href='#item=new'])").text_content()
                page.click(".pick:has(a[href='#item=iz']) summary")
            assert shown in page.locator(f"{quote} blockquote:has-text('Bold')").last.text_content()
            assert page.locator("main :is(b, img, script, blockquote a)").count() == 0
            assert not re.search("quux|zelda|4477", page.content())
