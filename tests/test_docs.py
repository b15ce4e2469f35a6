"""The examples in the manual run, on a small synthetic shop, and its links lead somewhere."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest

import reviewrec as rr
from reviewrec.training.loop import EarlyStopping

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
# These never end, need a cluster, or train dozens of networks. Each has tests of its own.
NOT_RUN = re.compile(r"reviewrec serve|workers|--protocol|--seconds")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """The files that the examples name. The ids are as long as in the default sample."""
    folder, reviews = tmp_path_factory.mktemp("docs"), rr.synthetic_sample(300, words=20).reviews
    number = pl.col("user", "item").str.extract(r"(\d+)$")
    frame = reviews.frame.with_columns(number).with_columns(
        user="synthetic-user-" + pl.col("user").str.zfill(4),
        item="synthetic-item-" + pl.col("item").str.zfill(3),
    )
    for name in ("reviews.csv", "export.csv", "pairs.csv", "2023.jsonl"):
        rr.write_table(frame, folder / name)
    for name, write in {"shop.csv": pl.DataFrame.write_csv, "2024.xlsx": pl.DataFrame.write_excel}.items():
        write(frame.rename({"user": "Buyer"}), folder / name)
    frame.select("item", name="item").unique().write_csv(folder / "products.csv")
    rr.Blend().fit(frame).save(folder / "model")
    shutil.copytree(ROOT / "examples", folder / "examples")
    return folder


@each_page
def test_the_examples_run(page, shop, cli, tmp_path, request, monkeypatch):
    # One epoch shows that an example runs. The first entry is the untrained start.
    monkeypatch.setattr(EarlyStopping, "should_stop", lambda self, _: len(self.epochs) > 1)
    shutil.copytree(shop, tmp_path, dirs_exist_ok=True)
    request.addfinalizer(pl.Config.restore_defaults)
    names = {"rr": rr, "pl": pl}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.DOTALL):
        lines = [line for line in code.splitlines() if not NOT_RUN.search(line)]
        if language == "python":
            Path("example.py").write_text("\n".join(lines))
            names = runpy.run_path("example.py", names)
        for line in lines if language == "sh" else []:
            if line.startswith("reviewrec "):
                status, _, said = cli(*shlex.split(line, comments=True)[1:])
                assert status == 0, f"{line}: {said}"


@each_page
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_api_page_is_what_the_docstrings_say():
    generator = runpy.run_path(ROOT / "docs/generate_api.py")
    assert generator["PAGE"].read_text("utf-8") == generator["page"](), "run: make docs"


@pytest.mark.parametrize("columns", [None, ["item", "text"]], ids=["reviews", "text alone"])
def test_the_demo_shows_what_the_file_allows(columns, shop, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(EarlyStopping, "should_stop", lambda self, _: len(self.epochs) > 1)
    pl.read_csv(shop / "reviews.csv", columns=columns).write_csv(tmp_path / "own.csv")
    runpy.run_path(ROOT / "examples/demo.py")["main"](str(tmp_path / "own.csv"), tmp_path)
    shown, notes = capsys.readouterr()
    commands = " ".join(re.findall(r"\$ reviewrec (\w+)", shown))
    whole = "train report explain forecast alerts topics recommend"
    assert commands == ("train report alerts topics" if columns else whole)
    assert shown.rstrip().endswith("report.html") and (tmp_path / "report.html").exists()
    assert "Error" not in notes and "Epoch" not in notes
