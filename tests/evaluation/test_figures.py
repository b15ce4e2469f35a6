"""The papers' figures shade the right words, and users' words stay text."""

from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import polars as pl
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

import reviewrec as rr
from reviewrec.evaluation.shaded_text import MOST_WORDS, ShadedText
from tests import shops

SMALL = {"epochs": 1, "patience": None, "vector_size": 8}


@pytest.fixture(scope="module")
def reviews():
    """The reviews say "smell" for 100 days, and then "rust"."""
    rng, days = np.random.default_rng(0), np.arange(200)
    texts = [shops.sentence(rng, "the", "smell" if day < 100 else "rust") for day in days]
    return shops.table(days % 101, days % 2, rng.integers(1, 6, 200), days, texts)


@pytest.fixture(scope="module")
def mahr(reviews):
    return rr.MAHR(**SMALL, filters=8).fit(reviews)


@pytest.fixture
def drawn(monkeypatch):
    """The figures that are saved."""
    figures, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda self, *a, **k: (figures.append(self), save(self, *a, **k)))
    return figures


def texts_of(path):
    return [node.text for node in ElementTree.parse(path).findall(".//{*}text")]


def test_each_tower_shades_the_words_that_it_attends_to(mahr, drawn, tmp_path):
    words = [*shops.FILLER[:9], "smell"]
    rr.plot_highlights(mahr, tmp_path / "f.svg", texts=" ".join(words))
    canvas = drawn[0].axes[0]
    for side, is_right in (("user", False), ("item", True)):
        darkness = {}
        for box in canvas.patches:
            under = [t for t in canvas.texts if box.get_bbox().contains(*t.get_position())]
            if (box.get_x() > canvas.get_xlim()[1] / 2) == is_right:
                darkness[under[0].get_text()] = 3 - sum(to_rgb(box.get_facecolor()))
        gates = mahr.attention_reader.read(side, pl.Series([" ".join(words)])).gates
        strongest = [words[at] for at in np.argsort(-gates)[:5]]
        assert set(darkness) == set(strongest)
        assert [darkness[word] for word in strongest] == sorted(darkness.values(), reverse=True)


def test_words_stay_text_within_the_page_whatever_the_users_style(mahr, drawn, tmp_path):
    text = "$5 or $\\bad{9}$ <b>&amp; 50%_ bell\x07 bob@example.com " + "W" * 200
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        for extension in ("svg", "pdf", "png"):
            rr.plot_highlights(mahr, tmp_path / f"f.{extension}", texts=[text, ""])
    found = texts_of(tmp_path / "f.svg")
    assert {"$5", "$\\bad{9}$", "<b>&amp;", "50%_"} <= set(found)
    assert "bob" not in "".join(found)
    assert b"/Type3" not in (tmp_path / "f.pdf").read_bytes()
    drawn[-1].set_dpi(300)  # the words are measured as they were drawn
    with matplotlib.rc_context({"text.hinting": "no_hinting"}):
        assert all(drawn[-1].bbox.containsx(t.get_window_extent().x1) for t in drawn[-1].axes[0].texts)


def test_a_long_review_is_cut_to_where_the_attention_is():
    weights = np.zeros((1, 250))
    weights[0, 200] = 1
    cut = ShadedText.of("me@example.com " + " ".join(f"w{at}" for at in range(3, 300)), weights)
    assert (cut.text[0], cut.text[-1], len(cut.spans)) == ("…", "…", MOST_WORDS)
    assert cut.text[slice(*cut.spans[cut.weights.argmax()])] == "w200"


def test_reviews_run_from_the_most_attended_to_the_least(mahr, cli, monkeypatch):
    monkeypatch.setattr(rr, "load", lambda *_, **__: mahr)
    assert cli("highlights", "model", "--item", "i1", "-k", 2, "--plot", "f.svg")[0] == 0
    captions = [text for text in texts_of("f.svg") if "Review attention" in text]
    best = mahr.useful("i1", 1, by="attention")["time"].item()
    assert f"{best:%Y-%m-%d}" in captions[0]
    assert [text.partition("rank ")[2] for text in captions] == ["1 of 100", "100 of 100"]
    assert cli("highlights", "model", "--item", "i1", "--user", "u3", "--plot", "f.svg")[0] == 0
    assert sum("2020-01-04" in text for text in texts_of("f.svg")) == 1
    for arguments, message in [([], "Give an item"), (["--user", "nobody"], "Check the id")]:
        assert message in cli("highlights", "model", *arguments, "--plot", "f.svg")[2]
    with pytest.raises(rr.SettingsError, match="Train mahr"):
        rr.plot_highlights(rr.Mean().fit(mahr.history.reviews), "f.svg", item="i1")


def test_figure_2_follows_a_change_and_shows_a_review_from_each_side(reviews, drawn, cli, monkeypatch):
    model = rr.DRRLMNC(**SMALL).fit(reviews)
    monkeypatch.setattr(rr, "load", lambda *_, **__: model)
    assert cli("attention", "model", "--item", "i0", "--period", "month", "--plot", "f.svg")[0] == 0
    canvas, plot = drawn[0].axes[:2]
    assert [text.get_text() for text in plot.get_legend().texts] == ["smell", "rust"]
    for line, word in zip(plot.lines, ("smell", "rust"), strict=True):
        np.testing.assert_allclose(
            line.get_ydata(), model.attention_timeline("i0", [word], "month")["weight"]
        )
    counts = reviews.frame.filter(item="i0").group_by(pl.col("time").dt.month()).len().sort("time")["len"]
    areas = plot.collections[0].get_sizes()
    assert areas / areas.max() == pytest.approx(counts / counts.max())
    shown = [t.get_text().split()[0] for t in canvas.texts]
    assert [w for w in shown if w in ("Early", "Late", "smell", "rust")] == ["Early", "smell", "Late", "rust"]
    assert Path("f.svg").exists()
