"""A folder keeps its reviews' opinions. They must always equal those of reading the reviews afresh."""

import shutil

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import reviewrec as rr
from reviewrec.features.opinions.table import Opinions, OpinionStore


@pytest.fixture
def folder(creams, tmp_path):
    return shutil.copytree(creams, tmp_path / "model")


@pytest.fixture
def texts_read(monkeypatch):
    counts, read = [], OpinionStore.read
    monkeypatch.setattr(
        OpinionStore, "read", lambda store, texts: counts.append(len(texts)) or read(store, texts)
    )
    return counts


def answers(model):
    return model.opinions(), model.topics(by="item"), model.search("pump")


def assert_as_if_read(model, found):
    for ours, fresh in zip(found, answers(model.knowing(model.history.reviews)), strict=True):
        assert_frame_equal(ours, fresh)


def test_a_loaded_model_reads_only_what_was_added_or_edited_since(folder, planted, texts_read):
    edited = planted.drop("said").slice(5, 1).with_columns(text=pl.lit("The zorblike pump is broken."))
    new = edited.with_columns(user=pl.lit("new"), review_id=pl.lit("new"), text=pl.lit("It smells awful."))
    rr.LiveModel(folder).add(pl.concat([edited, new]))
    model = rr.load(folder)
    model.remove("r2")
    found = answers(model)
    assert sum(texts_read) == 2
    assert_as_if_read(model, found)


@pytest.mark.parametrize(("topics", "read"), [(None, 16), (["Smell", "Price"], 40)])
def test_many_small_requests_load_what_was_saved_and_never_read_it_all(folder, texts_read, topics, read):
    model = rr.load(folder)
    if topics:
        model.learn_topics(topics)
        texts_read.clear()
    for row in range(40):
        Opinions.of_rows(model.opinion_reader, model.history, np.array([row]))
    assert sum(texts_read) == read
    assert_as_if_read(model, answers(model))


def test_erasure_keeps_the_others_opinions_and_none_of_the_persons_words(folder, planted, texts_read):
    new = planted.drop("said").head(1).with_columns(user=pl.lit("new"), review_id=pl.lit("new"))
    live = rr.LiveModel(folder)
    live.add(new.with_columns(text=pl.lit("The zorblike pump is broken.")))
    live.save()
    assert b"zorblike" in next(folder.glob("opinions-*")).read_bytes()
    rr.forget(folder, "new")
    rr.forget(folder, "u3")
    assert not any(b"zorblike" in file.read_bytes() for file in folder.iterdir())
    found = answers(model := rr.load(folder))
    assert sum(texts_read) == 1
    assert_as_if_read(model, found)


@pytest.mark.parametrize("event", ["other topics", "a later save", "damage"])
def test_opinions_that_no_longer_fit_are_read_again(folder, event):
    model = rr.load(folder)
    if event == "other topics":
        model.learn_topics(["Smell", "Price"])
    elif event == "a later save":
        rr.remove(folder, "r0")
    else:
        file = next(folder.glob("opinions-*"))
        file.write_bytes(file.read_bytes()[:-40] + bytes(40))
    assert_as_if_read(model, answers(model))
