"""A report that is edited into an old review is dated by the edit, however that reaches the folder."""

import shutil
from datetime import timedelta

import polars as pl
import pytest

import reviewrec as rr
from reviewrec.data.tombstones import now
from reviewrec.storage.additions import propose
from tests.insights.alerts import steady
from tests.saved.make import HERE

pytestmark = pytest.mark.usefixtures("without_rankers")
SHOP = steady.shop(items=2).frame.select("user", "item", "rating", "time", "text")
FIRE = "Update: it caught fire."


def edited(table, text=FIRE):
    """The first review, which is months old, now says more."""
    first = pl.int_range(pl.len()) == 0
    return table.with_columns(
        text=pl.when(first).then(pl.col("text") + " " + text).otherwise("text"),
        rating=pl.when(first).then(1).otherwise("rating"),
    )


def reports(since=None):
    alerts = rr.load("model").alerts(since).filter(kind="watched")
    return alerts.select("topic", "time", "status").rows()


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reworded") / "model"
    rr.Mean().fit(SHOP).learn_topics(steady.TOPICS).save(folder)
    return folder


@pytest.fixture
def retrain(trained, tmp_path, monkeypatch):
    """Copies the trained folder to ``model``, and gives a training that spares learning topics again."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(trained, "model")
    reader = rr.load(trained).opinion_reader
    monkeypatch.setattr("reviewrec.api.training.learn_reader", lambda *_: reader)
    return lambda *sources: rr.train(sources, "model", "mean")


@pytest.mark.parametrize("way", ["post", "add", "train", "train from the folder"])
def test_the_report_is_new_until_the_next_run_and_outlasts_saves_and_training(retrain, way):
    edited(SHOP).write_csv("export.csv")
    live, today = rr.LiveModel("model"), now().date()
    if way == "post":
        live.store(propose(edited(SHOP).head(1), live.model.history.reviews, posted=True))
    elif way == "add":
        live.add("export.csv")
    else:
        retrain(*["model"] * (way != "train"), "export.csv")
    assert reports() == reports(today) == [("Fire", today, "new")]
    rr.LiveModel("model").save()
    retrain("export.csv")
    assert rr.LiveModel("model").add("export.csv").updated == 0
    assert reports(today + timedelta(1)) == [("Fire", today, "ongoing")]


def test_votes_a_cut_or_another_way_of_reading_reword_nothing():
    model = rr.Mean().fit(SHOP)
    for export in (
        SHOP.with_columns(helpful=3),
        SHOP.head(1).with_columns(pl.col("text").str.split(".").list.first().str.to_uppercase()),
        SHOP.with_columns(title=pl.lit("Read at last")),
    ):
        assert model.add(export).updated == len(export)
    assert model.history.reviews.frame["reworded"].count() == 0


def test_a_version_1_folder_dates_its_edits_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    live = rr.LiveModel(shutil.copytree(HERE / "with_changes", "model"))
    assert live.add(edited(live.model.history.reviews.frame.select(SHOP.columns).head(1))).updated == 1
    assert reports() == [("Fire", now().date(), "new")]
