"""Headless Chromium, for the report and the served page."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

AXE = Path(__file__).parents[1] / "node_modules/axe-core/axe.min.js"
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
def visit(browser, url, view="", width=1280, failed_requests=False, **options):
    """A tab. On leaving, checks that nothing went wrong, and that it asked for nothing outside ``url``."""
    with browser.new_context(viewport={"width": width, "height": 800}, **options) as context:
        page, requests, problems = context.new_page(), [], []
        page.on("console", lambda line: line.type in ("error", "warning") and problems.append(line.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.set_default_timeout(60_000)
        page.goto(f"{url}#{view}")
        yield settled(page)
        assert page.evaluate("window.ran") is None
        assert [
            each for each in problems if not (failed_requests and "Failed to load resource" in each)
        ] == []
        assert [asked for asked in requests if not asked.startswith(url)] == []


def settled(page):
    """Wait until the app has seen the last event, and nothing is loading."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
    page.wait_for_selector("[aria-busy=true]", state="detached")
    return page


def go(page, view):
    page.evaluate("view => { location.hash = view }", view)
    return settled(page)


def click(page, selector):
    page.locator(selector).first.click()
    return settled(page)


def text(page, selector="main"):
    return page.locator(selector).first.inner_text()


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def fits_the_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def tab_to(page, selector):
    """Press Tab until the selector has the focus."""
    for _ in range(100):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    raise AssertionError(f"Tab does not reach {selector}")


needs_axe = pytest.mark.skipif(not AXE.exists(), reason="needs axe-core, which .ci/run installs with npm")


def axe_findings(page):
    """What axe-core finds wrong with the view, at any level of impact."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())
    found = page.evaluate("axe.run({ resultTypes: ['violations'] }).then(({ violations }) => violations)")
    return [(each["id"], each["impact"], each["nodes"][0]["html"][:200]) for each in found]
