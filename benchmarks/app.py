"""The time to write a model's report, its size, and how soon Chromium shows its views.

python benchmarks/app.py MODEL

Beside the elapsed time stands the CPU time, which other work on the cores affects little. For a view, that
is the time of the page's own thread.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

import reviewrec as rr

ROUNDS = 5
SHOWN = """() => document.querySelector("h1") && !document.querySelector("[aria-busy=true]")
    && new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"""


def open_view(browser: Browser, url: str) -> tuple[float, float]:
    """Open a view in a new tab, and give the seconds until all of it is drawn: elapsed, and of CPU."""
    with browser.new_context() as context:
        page = context.new_page()
        session = context.new_cdp_session(page)
        session.send("Performance.enable")
        page.goto(url)
        elapsed = page.wait_for_function(SHOWN).json_value() / 1000
        metrics = {each["name"]: each["value"] for each in session.send("Performance.getMetrics")["metrics"]}
        return elapsed, metrics["ThreadTime"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    folder = parser.parse_args().model
    with tempfile.TemporaryDirectory() as scratch:
        path, started = Path(scratch) / "report.html", time.perf_counter()
        rr.write_report(rr.load(folder), path)
        elapsed, size = time.perf_counter() - started, path.stat().st_size
        print(f"{size / 1e6:.1f} MB, written in {elapsed:.1f} s ({time.process_time():.1f} s of CPU)")
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            for view in ("view=home", "view=products", "q=quality"):
                runs = [open_view(browser, f"{path.as_uri()}#{view}") for _ in range(ROUNDS)]
                elapsed, cpu = map(statistics.median, zip(*runs, strict=True))
                print(f"#{view}: {elapsed:.2f} s ({cpu:.2f} s of CPU)")


if __name__ == "__main__":
    main()
