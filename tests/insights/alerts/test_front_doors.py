"""Alerts on the command line, in the digest and over HTTP, and as reviews come and go."""

import json
import shutil

import polars as pl
import pytest

import reviewrec as rr
from reviewrec.storage import parts
from tests.insights.alerts.steady import DAYS, SMELLS, fresh_reviews, plant, shop, two_thirds
from tests.shops import ODD_DATA

HOSTILE = "It caught fire \x1b[2J [bold]hot[/bold] <img src=x> ![a](b) *so* `bad` @everyone"


@pytest.fixture(scope="module")
def folder(steady_model, tmp_path_factory):
    reviews = plant(
        plant(shop(), two_thirds(108), SMELLS, rating=1.0), [2 * DAYS - 1], text=HOSTILE, rating=1.0
    )
    steady_model.knowing(reviews).save(path := tmp_path_factory.mktemp("alerts") / "model")
    return path


def test_the_command_shows_writes_and_refuses(cli, folder):
    status, out, _ = cli("alerts", folder)
    assert (status, "\x1b" in out) == (0, False)
    assert all(part in out for part in ("rating_drop", "[bold]hot[/bold]", "fallen"))
    rows = json.loads(cli("alerts", folder, "--since", "2020-04-01", "--json", "-o", "alerts.csv")[1])
    assert [(row["kind"], row["status"]) for row in rows] == [("watched", "new"), ("rating_drop", "new")]
    assert pl.read_csv("alerts.csv")["item"].to_list() == ["i1", "i0"]
    assert cli("alerts", folder, "--since", "soon")[0] == cli("alerts", folder, "--json", "--digest")[0] == 2


def test_the_printed_watch_list_can_be_edited_and_given_back(cli, folder, tmp_path):
    (tmp_path / "mine.toml").write_text(cli("alerts", folder, "--show-watched")[1].replace("caught|", ""))
    assert [
        row["kind"] for row in json.loads(cli("alerts", folder, "--watch", "mine.toml", "--json")[1])
    ] == ["rating_drop"]


def test_a_remembered_watch_list_outlasts_a_new_model_in_the_folder(cli, folder, tmp_path):
    def concerns():
        return rr.load(mine).alerts().filter(kind="watched")["topic"].sort().to_list()

    mine = shutil.copytree(folder, tmp_path / "mine")
    assert "odor" in cli("alerts", mine, "--watch", "odor", "--show-watched")[1]
    assert concerns() == ["Fire"]
    assert cli("alerts", mine, "--watch", "odor", "--remember")[0] == 0
    assert concerns() == ["Fire", "odor"]
    rr.load(folder).save(mine)
    assert concerns() == ["Fire", "odor"]
    stale = rr.load(mine)
    rr.load(mine).watch({"odor": []}).save(mine)
    assert concerns() == ["Fire"]
    stale.save(mine)
    assert concerns() == ["Fire"]


def test_a_watch_list_outlasts_a_fit_and_training_into_another_folder(tmp_path):
    model = rr.Bias().watch("odor").fit(shop())
    model.save(tmp_path / "first", topics=False)
    rr.train(tmp_path / "first", tmp_path / "second", topics=False)
    assert list(rr.load(tmp_path / "second").watch_list.edits) == ["odor"]


def test_saving_reads_no_weights(folder, tmp_path, monkeypatch):
    model = rr.load(mine := shutil.copytree(folder, tmp_path / "mine"))
    names, read = [], parts.read_arrays
    monkeypatch.setattr(
        parts, "read_arrays", lambda path, entry: names.append(entry["name"]) or read(path, entry)
    )
    model.save(mine)
    assert not any(name.startswith("weights") for name in names)
    rr.load(mine)
    assert any(name.startswith("weights") for name in names)


def test_the_digest_keeps_a_reviews_markup_as_text(cli, folder):
    digest = rr.alerts_digest(rr.load(folder).alerts())
    assert cli("alerts", folder, "--digest")[1].strip() == digest.strip()
    assert "## New (1)" in digest
    assert r"\[bold\]hot\[/bold\] \<img src=x\>" in digest
    assert not any(part in digest for part in ("\x1b", "@everyone"))


def test_added_removed_and_erased_reviews_count_at_once(steady_model):
    model = steady_model.knowing(shop())
    assert model.alerts().is_empty()
    reports = fresh_reviews(["It caught fire.", "It is moldy."], DAYS, rating=1.0)
    model.add(reports.with_columns(review_id=pl.Series(["first", "second"])))
    assert sorted(model.alerts()["topic"]) == ["Fire", "Mould"]
    model.remove("first")
    assert model.alerts()["topic"].to_list() == ["Mould"]
    model.forget(reports["user"][1])
    assert model.alerts().is_empty()


@pytest.mark.parametrize("name", ODD_DATA)
def test_odd_shops_get_an_answer(alerts_of, name):
    for since in (None, "1900-01-01", "2100-01-01"):
        assert set(alerts_of(ODD_DATA[name], since)["kind"]) <= {"rating_drop", "complaint"}
