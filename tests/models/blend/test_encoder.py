import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest
import torch

import reviewrec as rr
from reviewrec.errors import SettingsError
from reviewrec.text.sentence_encoder import SentenceEncoder, cache_path
from tests import shops

WORDS = 3000


def write_encoder(folder, seed=0):
    """It knows what no shop could learn: of many words, each used about once, the even ones are praise."""
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *(f"w{number}" for number in range(WORDS))]
    torch.manual_seed(seed)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    bert = BertModel(BertConfig(vocab_size=len(words), **sizes))
    bert.embeddings.word_embeddings.weight.data[4:, 0] = torch.tensor([1.0, -1.0]).repeat(WORDS // 2)
    bert.save_pretrained(folder / "bert")
    (folder / "bert" / "vocab.txt").write_text("\n".join(words))
    BertTokenizer.from_pretrained(folder / "bert").save_pretrained(folder / "bert")
    SentenceTransformer(str(folder / "bert"), device="cpu").save(str(folder), create_model_card=False)
    return folder


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setattr("reviewrec.text.sentence_encoder.user_cache_path", lambda name: tmp_path / "cache")


@pytest.fixture
def folder(tmp_path):
    return write_encoder(tmp_path / "encoder")


def rare_words(items=700):
    rng = np.random.default_rng(0)
    good = np.repeat(rng.random(items) < 0.5, 4)
    texts = [
        f"w{2 * number + (not each)}"
        for number, each in zip(rng.integers(0, WORDS // 2, len(good)), good, strict=True)
    ]
    users, days = rng.integers(0, 400, (2, len(good)))
    ratings = np.where(good, 2, 1) + rng.integers(0, 4, len(good))
    return shops.table(users, np.arange(len(good)) // 4, ratings, days, texts)


def cached():
    with closing(sqlite3.connect(cache_path())) as cache:
        return cache.execute("SELECT count(*) FROM vectors").fetchone()[0]


def test_what_the_encoder_knows_reaches_the_ratings(folder):
    train, test = rr.split(rare_words(), "random", 0.25)
    plain, informed = (
        shops.mse(rr.Blend(history="others", encoder=name).fit(train), test) for name in (None, folder)
    )
    assert informed < 0.97 * plain


def test_vectors_equal_the_librarys_and_are_worked_out_once(folder, monkeypatch):
    from sentence_transformers import SentenceTransformer

    texts = pl.Series(["w1 w2", "w4", "w1 w2"])
    expected = SentenceTransformer(str(folder)).encode(texts.to_list(), normalize_embeddings=True)
    np.testing.assert_allclose(SentenceEncoder(str(folder), "cpu").encode(texts), expected, atol=1e-3)
    monkeypatch.delattr(SentenceTransformer, "encode")
    np.testing.assert_allclose(
        SentenceEncoder(str(folder), "cpu").encode(texts[::-1]), expected[::-1], atol=1e-3
    )


def test_a_saved_model_needs_its_encoder_only_for_new_reviews(folder, cli, tmp_path):
    rare_words(100).frame.write_parquet("reviews.parquet")
    assert cli("train", "reviews.parquet", "-o", "model", "--encoder", "encoder")[0] == 0
    model, pair = rr.load("model"), [("ann", "lamp")]
    new = pl.DataFrame({"user": ["ann"], "item": "lamp", "rating": 5, "text": "w2 w4 w6"})
    model.add(new)
    model.predict(pair)
    before = cached()
    model.forget("ann")
    assert cached() == before - 1

    write_encoder(folder, seed=1)
    model = rr.load("model")
    assert model.predict(model.history.reviews.frame.head(5))["prediction"].is_finite().all()
    with pytest.raises(SettingsError, match="other weights"):
        model.add(new)
        model.predict(pair)


def test_a_folder_that_holds_no_encoder_is_refused(tmp_path):
    with pytest.raises(SettingsError, match="Cannot load the encoder"):
        rr.Blend(encoder=tmp_path).fit(rare_words(20))


def test_a_saved_model_reads_new_reviews_as_the_fitted_one_does(folder, tmp_path):
    fitted = rr.Blend(encoder=folder).fit(rare_words(100))
    fitted.save(tmp_path / "model")
    loaded = rr.load(tmp_path / "model")
    np.testing.assert_array_equal(*(each.predictor.text.embedding_ridge.weights for each in (loaded, fitted)))
    for model in (fitted, loaded):
        model.add(pl.DataFrame({"user": ["ann"], "item": "lamp", "rating": 5, "text": "w2 w4 w6"}))
    assert loaded.predict([("ann", "lamp")]).equals(fitted.predict([("ann", "lamp")]))
