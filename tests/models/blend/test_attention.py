"""The blend learns its small MAHR only when attention is asked for."""

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import reviewrec as rr
from reviewrec.models.attention_model import AttentionModel
from tests import shops

SAMPLE = rr.synthetic_sample(1500, words=20).reviews
SAMPLE = shops.signed(SAMPLE, SAMPLE.frame["user"].mode().min(), "zebulon")
ITEM = SAMPLE.frame["item"].mode().min()
NEW = [
    {"user": user, "item": "lamp", "rating": 4, "text": text}
    for user, text in (("a", "Good."), ("b", "It broke."))
]


def has_mahr(model):
    return any(name.startswith("attention/") for name in model.auxiliary.to_arrays())


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("attention") / "model"
    rr.Blend(epochs=2).fit(SAMPLE).save(folder)
    return folder


@pytest.fixture(scope="module")
def attentive():
    return rr.Blend(attention=True, epochs=2).fit(SAMPLE)


def test_it_is_learned_on_first_use_kept_by_a_save_and_changes_no_rating(saved, tmp_path, monkeypatch):
    model = rr.load(saved)
    pairs = model.history.reviews.frame.select("user", "item")
    ratings = model.predict(pairs)
    model.useful(), model.timelines(ITEM), model.prepare()
    assert not has_mahr(model)
    ranked = model.useful(by="attention")
    assert has_mahr(model)
    assert ranked.filter(item=ITEM)["score"].n_unique() == 3
    model.save(tmp_path)
    monkeypatch.delattr(AttentionModel, "learn")
    assert_frame_equal(rr.load(tmp_path).useful(by="attention"), ranked)
    assert_frame_equal(rr.load(tmp_path).predict(pairs), ratings)


def test_it_is_the_same_whether_it_is_learned_before_or_after_an_addition(saved):
    early, late = rr.load(saved), rr.load(saved)
    early.useful(by="attention")
    for model in (early, late):
        model.add(NEW)
    assert late.useful("lamp", by="attention")["score"].sum() == pytest.approx(1)
    assert_frame_equal(early.useful(by="attention"), late.useful(by="attention"))


@pytest.mark.parametrize("learned_first", [True, False])
def test_it_works_after_an_erasure_and_keeps_no_word_of_the_person(saved, tmp_path, learned_first):
    model = rr.load(saved)
    if learned_first:
        model.useful(by="attention")
        assert b"zebulon" in model.auxiliary.to_arrays()["attention/vocabulary"].tobytes()
    assert model.forget("zebulon") > 1
    ranked = model.useful(k=400, by="attention")
    assert "zebulon" not in ranked["user"]
    assert ranked["score"].n_unique() > 100
    assert ranked["score"].is_finite().all()
    model.save(tmp_path)
    assert b"zebulon" not in shops.contents(tmp_path)


def test_timelines_show_attention_only_with_the_setting(attentive, saved):
    def attention(model, item, word):
        return model.timelines(item, [word])["words"][0]["attention"]

    assert has_mahr(attentive)
    assert any(attention(attentive, ITEM, "the"))
    assert attention(rr.load(saved), ITEM, "the") is None


def test_a_blend_without_text_has_no_attention():
    model = rr.Blend(text=False, attention=True).fit(shops.noise())
    with pytest.raises(rr.SettingsError, match="no review attention"):
        model.useful(by="attention")


def test_the_table_of_gates_is_the_networks_attention(attentive):
    rows = np.arange(0, 400, 7)
    (table, gates), (network, expected) = (
        reader.word_attention(rows)
        for reader in (attentive.word_attention_reader, attentive.attention_reader)
    )
    np.testing.assert_array_equal(table.ids, network.ids)
    np.testing.assert_allclose(gates, expected, atol=1e-5)
    assert gates.std() > 0.01


def test_training_stops_once_enough_reviews_have_been_read(monkeypatch, capsys):
    monkeypatch.setattr("reviewrec.models.attention_model._ENOUGH_REVIEWS", 300)
    rr.Blend(attention=True).fit(SAMPLE, progress=True)
    said = capsys.readouterr().err
    assert ("Epoch  1" in said, "Epoch  2" in said) == (True, False)
