"""Headless Chromium, for the report and the web page."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

HOSTILE = (
    "<script>window.ran=1</script><img src=x onerror=window.ran=1> <!-- "
    "{{7*7}} {% raw %} ${7*7} %{x} \x1b[31m\u2028 </textarea>"
)


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@contextmanager
def visit(browser, url, width=1280, **options):
    """A tab. On leaving, checks that nothing went wrong, and that it asked for nothing outside ``url``."""
    with browser.new_context(viewport={"width": width, "height": 800}, **options) as context:
        page, requests = context.new_page(), []
        page.problems = []
        page.on("console", lambda line: line.type in ("error", "warning") and page.problems.append(line.text))
        page.on("pageerror", lambda error: page.problems.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.set_default_timeout(60_000)
        page.goto(url)
        yield page
        assert page.evaluate("window.ran") is None
        assert page.problems == []
        assert [asked for asked in requests if not asked.startswith(url)] == []


def fits_the_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def tab_to(page, selector):
    """Press Tab until the selector has the focus."""
    for _ in range(100):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    raise AssertionError(f"Tab does not reach {selector}")
