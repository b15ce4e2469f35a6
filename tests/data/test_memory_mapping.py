import gzip
import re
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import reviewrec as rr
from reviewrec.data import memory_mapping
from reviewrec.data.sorted_index import search_many
from reviewrec.io.reading import delimited, json_records, texts
from reviewrec.models import PREDICTORS
from reviewrec.text import tokens, vocabulary
from reviewrec.training import resource_estimate, tower_task
from tests import shops
from tests.fitting import brief

REVIEWS = shops.noise(rows=400)


@pytest.fixture
def everything_is_large(monkeypatch):
    def shrink():
        monkeypatch.setattr(memory_mapping, "LARGE", 2000)
        monkeypatch.setattr(memory_mapping, "_PARQUET_ROWS_AT_ONCE", 70)
        monkeypatch.setattr(delimited, "BATCH_ROWS", 70)
        monkeypatch.setattr(json_records, "BATCH_RECORDS", 70)
        monkeypatch.setattr(texts, "SLICE_ROWS", 70)
        monkeypatch.setattr(tokens, "_BYTES_AT_ONCE", 200)

    return shrink


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
@pytest.mark.parametrize("packed", [False, True])
def test_a_file_read_through_the_disk_is_the_same(name, packed, tmp_path, everything_is_large):
    rr.write_table(REVIEWS.frame, path := tmp_path / name)
    if packed:
        path.write_bytes(gzip.compress(path.read_bytes()))
    everything_is_large()
    before = set(memory_mapping._mappings)
    reviews = rr.read_reviews(path)
    assert set(memory_mapping._mappings) - before
    assert_frame_equal(reviews.frame, REVIEWS.frame)


def test_a_large_column_is_cleaned_as_a_small_one_is(everything_is_large):
    column = pl.Series("body", ["plain words", " a<br>b &amp; c", None, "N/A", "more plain words"] * 60)
    expected = texts.without_markup(column)
    everything_is_large()
    assert texts.without_markup(column).equals(expected, check_names=True)
    assert expected[:4].to_list() == ["plain words", "a\nb & c", None, ""]


def test_caches_in_half_precision_train_nearly_the_same_model(monkeypatch):
    expected = rr.MAHR(epochs=2, patience=None).fit(REVIEWS).predict(REVIEWS)["prediction"]
    monkeypatch.setattr(tower_task, "_MOST_PRECISE_PAIRS", 0)
    found = rr.MAHR(epochs=2, patience=None).fit(REVIEWS).predict(REVIEWS)["prediction"]
    assert 0 < (found - expected).abs().max() < 0.01


def test_many_keys_are_found_where_numpy_finds_them():
    keys, wanted = np.random.default_rng(0).integers(0, 50_000, (2, 70_000))
    keys.sort()
    for side in ("left", "right"):
        assert np.array_equal(search_many(keys, wanted, side), keys.searchsorted(wanted, side))


@pytest.mark.parametrize("kind", [rr.MAHR, rr.Blend])
def test_a_model_trained_through_the_disk_is_the_same(kind, tmp_path, everything_is_large):
    settings = {"epochs": 2, "patience": None} if kind is rr.MAHR else {"epochs": 2, "attention": True}
    expected = kind(**settings).fit(REVIEWS).predict(REVIEWS)
    everything_is_large()
    kind(**settings).fit(REVIEWS).save(tmp_path)
    assert_frame_equal(rr.load(tmp_path).predict(REVIEWS), expected)


def test_a_loaded_network_answers_without_fitting_the_biases_again(tmp_path, monkeypatch):
    model, pairs = brief("mahr", epochs=1).fit(REVIEWS), [("u1", "i1"), ("new", "i2")]
    model.save(tmp_path, topics=False)
    monkeypatch.delattr("reviewrec.features.biases._fit")
    assert_frame_equal(rr.load(tmp_path).predict(pairs), model.predict(pairs))


def test_a_temporary_folder_without_room_is_named(everything_is_large, monkeypatch, tmp_path):
    everything_is_large()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    with pytest.raises(rr.StorageError, match="TMPDIR"):
        memory_mapping.concat_arrays([np.zeros(1000)])


def test_a_second_run_skips_preparation_until_the_file_changes(cli, tmp_path, monkeypatch):
    def train():
        code, *_, said = cli("train", "a.csv", "-o", "model", "--cache", "cache")
        assert code == 0
        return rr.load("model").predict(REVIEWS), said.partition("Training")[0]

    rr.write_table(pl.concat([REVIEWS.frame, REVIEWS.frame.head(1)]), "a.csv")
    first, account = train()
    assert "repeat" in account
    with monkeypatch.context() as patched:
        patched.delattr("reviewrec.io.reading.reviews.parse_source")
        patched.delattr(vocabulary.Vocabulary, "_count")
        again = train()
    assert_frame_equal(again[0], first)
    assert again[1] == account
    rr.write_table(REVIEWS.frame.with_columns(text=pl.col("text").reverse()), "a.csv")
    changed, _ = train()
    assert_frame_equal(changed, rr.Blend().fit("a.csv").predict(REVIEWS))


def test_a_long_job_is_announced_or_refused(monkeypatch, capsys):
    monkeypatch.setattr(resource_estimate, "LONG_JOB", 100)
    rr.MAHR(epochs=1).fit(REVIEWS, progress=True)
    assert "GB of memory" in capsys.readouterr().err
    monkeypatch.setattr(resource_estimate, "memory_limit", lambda: 10**8)
    with pytest.raises(rr.TrainingError, match=r"GB of memory, and there are 0\.1 GB"):
        rr.MAHR().fit(REVIEWS)


@pytest.mark.parametrize("name", PREDICTORS)
def test_a_model_does_not_depend_on_how_its_work_is_cut_up(name, monkeypatch):
    """Every bound on the rows that are handled at once is brought below the size of the table."""
    expected = brief(name, epochs=1).fit(REVIEWS).predict(REVIEWS)
    for module in [each for path, each in sys.modules.items() if path.startswith("reviewrec.")]:
        for constant in vars(module):
            if re.fullmatch("_(ROWS|PAIRS|RATINGS|REVIEWS).*_AT_ONCE", constant):
                monkeypatch.setattr(module, constant, 100)
    assert_frame_equal(brief(name, epochs=1).fit(REVIEWS).predict(REVIEWS), expected, abs_tol=1e-3)


def test_a_large_folder_is_mapped_checked_and_keeps_no_erased_words(tmp_path, everything_is_large):
    words = "a secret that only this person wrote down"
    own = REVIEWS.frame.head(1).with_columns(user=pl.lit("the-erased-person"), text=pl.lit(words))
    everything_is_large()
    rr.Bias().fit(pl.concat([REVIEWS.frame, own]).drop("key")).save(tmp_path, topics=False)
    assert words.encode() in next(tmp_path.glob("reviews-*.arrow")).read_bytes()

    assert rr.forget(tmp_path, "the-erased-person") == 1
    (path,) = tmp_path.glob("reviews-*")
    content = path.read_bytes()
    assert b"secret" not in content and b"erased-person" not in content
    assert_frame_equal(rr.load_reviews(tmp_path).frame, REVIEWS.frame, check_row_order=False)
    for damaged in (content[:-9], content[:5000] + b"\xff" + content[5001:], b""):
        path.unlink()
        path.write_bytes(damaged)
        with pytest.raises(rr.StorageError, match=f"{path.name} is cut short or changed"):
            rr.load(tmp_path)
