import gzip

import numpy as np
import polars as pl
import pytest
import torch

import reviewrec as rr
from reviewrec.features.word_vector_files import read_vectors
from reviewrec.features.word_vectors import learn_vectors
from reviewrec.text import onnx_encoder
from reviewrec.text.vocabulary import Vocabulary
from tests import shops

VOCABULARY = Vocabulary(["good", "bad", "café", "absent"])
ENTRIES = {
    "Good": [1, 0, 0.5],
    "other": [9, 9, 9],
    "bad": [-1, 0, 0.5],
    "good": [7, 7, 7],
    "café": [0, 0, -1],
}
TEXT = "".join(f"{word} {' '.join(map(str, vector))}\n" for word, vector in ENTRIES.items()).encode()
BINARY = b"5 3\n" + b"".join(w.encode() + b" " + np.float32(v).tobytes() + b"\n" for w, v in ENTRIES.items())


def test_words_used_alike_get_like_vectors():
    rng = np.random.default_rng(0)
    topics = [shops.FILLER[:20], shops.FILLER[20:40], shops.FILLER[40:60]]
    texts = pl.Series([" ".join(rng.choice(topics[number % 3], 10)) for number in range(900)])
    vocabulary, documents = Vocabulary.learn(texts, 100)
    torch.manual_seed(0)
    vectors = learn_vectors(documents, len(vocabulary), 32)
    ordered = vectors[[vocabulary.numbers[word] for topic in topics for word in topic]]
    nearest = (ordered @ ordered.T).fill_diagonal_(-99).argmax(1)
    assert torch.equal(nearest // 20, torch.arange(60) // 20)
    assert not vectors[0].any()


def test_words_in_the_very_same_company_stay_distinct():
    vocabulary, documents = Vocabulary.learn(pl.Series(["it is great", "it is awful"] * 20), 100)
    torch.manual_seed(0)
    great, awful = learn_vectors(documents, len(vocabulary), 64)[
        [vocabulary.numbers[w] for w in ("great", "awful")]
    ]
    assert (great - awful).norm() > 0.3 * great.norm()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("glove.txt", TEXT),
        ("windows.txt", b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n") + b"\r\n"),
        ("phrases.txt", TEXT + b"absent too 1 2 3\n"),
        ("word2vec.vec", b"5 3\n" + TEXT.replace(b"\n", b" \n")),
        ("glove.txt.gz", gzip.compress(TEXT, mtime=0)),
        ("word2vec.bin", BINARY),
        ("word2vec.bin.gz", gzip.compress(BINARY, mtime=0)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_vector_files(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    vectors = read_vectors(tmp_path / name, VOCABULARY).numpy()
    expected = np.array([ENTRIES[word] for word in ("Good", "bad", "café")])  # these have a mean of zero
    np.testing.assert_allclose(
        vectors[1:4], expected / np.sqrt((expected**2).mean(1, keepdims=True)), atol=1e-6
    )
    assert not vectors[0].any()
    assert vectors[4].any()


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("empty.txt", b"", "0 numbers"),
        ("cut.txt", TEXT[:-6], "entry 5"),
        ("cut.bin", BINARY[:-6], "cut short at entry 5"),
        ("nan.txt", b"good nan 1\n", "finite"),
        ("words.txt", b"good is fine\n", "could not convert"),
        ("huge.bin", b"1 999999999\n", "are allowed"),
        ("french.txt", b"bon 1 2\n", "none of the reviews' words"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_vector_files(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(rr.DataError, match=cause):
        read_vectors(tmp_path / name, VOCABULARY)


def test_a_saved_model_does_not_need_its_vector_file(tmp_path):
    (tmp_path / "glove.txt").write_text("one 1 0 0\nfive 0 1 0\n")
    model = rr.MAHR(word_vectors=tmp_path / "glove.txt", epochs=1, patience=None).fit(shops.noise())
    model.save(tmp_path / "model")
    (tmp_path / "glove.txt").unlink()
    assert model.predictor.network.vectors.shape[1] == 3
    assert rr.load(tmp_path / "model").predict([("u1", "i1")]).equals(model.predict([("u1", "i1")]))


def test_the_pretrained_encoder_brings_words_together_that_the_reviews_do_not(monkeypatch):
    words = ["guitar", "violin", "shampoo", "soap"]
    reviews = shops.table(range(80), [0, 1] * 40, [1, 5] * 40, text=[" ".join(words)] * 80)
    model = rr.MAHR(word_vectors="encoder", vector_size=8, epochs=1)
    if onnx_encoder.fetch():
        predictor = model.fit(reviews).predictor
        vectors = predictor.network.vectors[[predictor.vocabulary.numbers[word] for word in words]]
        assert torch.cdist(vectors, vectors).argsort()[:, 1].tolist() == [1, 0, 3, 2]
    monkeypatch.setattr(onnx_encoder, "fetch", lambda: None)
    with pytest.raises(rr.SettingsError, match="could not be downloaded"):
        model.fit(reviews)
