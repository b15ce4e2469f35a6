import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import reviewrec as rr
from reviewrec.data import memory_mapping
from reviewrec.storage import array_files, parts
from tests import shops


@pytest.fixture
def saved(tmp_path):
    rr.Bias().fit(shops.noise()).save(tmp_path / "model")
    return tmp_path / "model"


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def edit_manifest(folder, **changes):
    manifest = folder / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | changes))


def test_saving_again_replaces_the_model_and_keeps_other_files(saved):
    (saved / "notes.txt").write_text("mine")
    count = len(files(saved))
    rr.Mean().fit(shops.noise(rows=50)).save(saved)
    assert (rr.load(saved).name, len(rr.load(saved).history.reviews)) == ("mean", 50)
    assert len(files(saved)) == count
    assert (saved / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("writes_that_succeed", range(4))
def test_a_full_disk_leaves_the_old_model_untouched(saved, monkeypatch, writes_that_succeed):
    before, calls = files(saved), iter(range(100))

    def fsync(descriptor):
        if next(calls) >= writes_that_succeed:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(rr.StorageError, match="No space left"):
        rr.Mean().fit(shops.noise()).save(saved)
    assert files(saved) == before


def test_a_kill_in_the_middle_of_a_save_leaves_the_old_model_whole(saved):
    before, count = rr.load(saved).describe(), len(files(saved))
    script = "import os, sys, reviewrec as rr; m = rr.load(sys.argv[1]); m.scores = {}\n"
    script += "os.replace = lambda *paths: os._exit(9); m.save(sys.argv[1])"
    assert subprocess.run([sys.executable, "-c", script, saved]).returncode == 9
    assert rr.load(saved).describe() == before
    rr.load(saved).save(saved)
    assert len(files(saved)) == count


@pytest.mark.parametrize("pattern", ["weights-*", "reviews-*", "items-*", "manifest.json"])
def test_a_truncated_file_is_named(saved, pattern):
    (path,) = saved.glob(pattern)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(rr.StorageError, match=f"damaged: {path.name}"):
        rr.load(saved)


@pytest.mark.parametrize("large", [0, 2**30])
def test_files_of_arrays_are_those_of_the_safetensors_library(tmp_path, monkeypatch, large):
    monkeypatch.setattr(memory_mapping, "LARGE", large)
    table = np.arange(15).reshape(3, 5)
    arrays = {kind: table.astype(kind) for kind in ("bool", "u1", "i2", "f2", "u4", "f4", "i8", "u8", "f8")}
    arrays |= {"strided": table.T[::2], "empty": table[:0], "scalar": np.array(2.5)}
    entry = parts.write_part(tmp_path / "weights-0123456789ab", arrays)
    theirs = safetensors.numpy.load_file(tmp_path / entry["name"])
    ours = parts.read_arrays(tmp_path, entry)
    for found in (theirs, ours, array_files.arrays_in(safetensors.numpy.save(theirs))):
        assert found.keys() == arrays.keys()
        for name, array in arrays.items():
            np.testing.assert_array_equal(found[name], array, strict=True)
    assert all(array.flags.aligned and array.flags.writeable for array in ours.values())


@pytest.mark.parametrize("entry", [[], {"dtype": "O"}, {"shape": [3]}, {"data_offsets": [0, 7]}])
def test_a_false_header_of_arrays_is_refused(entry):
    header = json.dumps({"a": entry and {"dtype": "I64", "shape": [1], "data_offsets": [0, 8]} | entry})
    with pytest.raises(ValueError):
        array_files.arrays_in(len(header).to_bytes(8, "little") + header.encode() + bytes(8))


def test_a_catalogue_is_saved_without_the_rest_unless_a_post_has_named_an_item(saved):
    live, (reviews,) = rr.LiveModel(saved), saved.glob("reviews-*")
    follower, count = rr.LiveModel(saved), len(live.model.history.reviews)
    for stock in (3, 4):
        live.add([{"user": f"ann{stock}", "item": "i1", "rating": 5}])
        live.update_catalogue([{"item": "i1", "name": "Pan", "stock": stock}])
    follower.save()
    assert not reviews.exists()
    (reviews,) = saved.glob("reviews-*")
    live.add([{"user": "bob", "item": "i1", "rating": 5}])
    live.update_catalogue([{"item": "i2", "stock": 0}])
    known = rr.load_reviews(saved)
    assert reviews.exists() and len(known) == count + 3
    assert dict(known.attributes["item", "stock"].rows()) == {"i1": "4", "i2": "0"}
    assert known.catalogued == live.model.history.reviews.catalogued

    live.add([{"user": "cy", "item": "i1", "rating": 5, "item_name": "Old pan"}])
    live.update_catalogue([{"item": "i1", "name": "New pan"}])
    assert rr.load_reviews(saved).item_names.rows() == [("i1", "New pan")]


def test_the_keys_of_an_updated_catalogue_outlast_retraining(saved):
    rr.LiveModel(saved).update_catalogue([{"product_id": "i1", "sku": "PAN-1", "stock": 3}])
    rr.Mean().fit(shops.noise()).save(saved, topics=False)
    assert rr.LiveModel(saved).update_catalogue([{"sku": "PAN-1", "stock": 0}]) == (1, 0, 1)


def test_a_catalogue_that_fails_to_be_saved_leaves_the_folder_as_it_was(saved, monkeypatch):
    live = rr.LiveModel(saved)
    live.add([{"user": "ann", "item": "i1", "rating": 5}])
    names, before = sorted(saved.iterdir()), rr.load_reviews(saved)

    def fail(*arguments):
        raise OSError("the disk is full")

    with monkeypatch.context() as patched, pytest.raises(rr.StorageError, match="intact"):
        patched.setattr(Path, "replace", fail)
        live.update_catalogue([{"item": "i1", "stock": 0}])
    after = rr.load_reviews(saved)
    assert sorted(saved.iterdir()) == names
    assert after.frame.equals(before.frame) and after.attributes.equals(before.attributes)


def test_a_newer_format_is_neither_opened_nor_overwritten(saved):
    model = rr.load(saved)
    edit_manifest(saved, format_version=99)
    for action in (rr.load, model.save):
        with pytest.raises(rr.StorageError, match=r"version 99.*Upgrade"):
            action(saved)


@pytest.mark.parametrize(
    "changes",
    [{"model": "mahr", "settings": {}}, {"files": {"weights": {"name": "../other"}}}, {"scale": None}],
)
def test_a_manifest_that_does_not_fit_is_refused(saved, changes):
    edit_manifest(saved, **changes)
    with pytest.raises(rr.StorageError, match="damaged"):
        rr.load(saved)


@pytest.mark.parametrize("name", ["photo.jpg", "manifest.json"])
def test_a_folder_of_other_things_is_refused(tmp_path, name):
    (tmp_path / name).write_text("{}")
    model = rr.Mean().fit(shops.noise())
    for target in (tmp_path, tmp_path / name, tmp_path / name / "below"):
        with pytest.raises(rr.StorageError, match="Choose"):
            model.save(target)
    assert files(tmp_path) == {name: b"{}"}


def test_a_path_may_start_at_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    rr.Bias().fit(shops.noise()).save("~/model")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    erased = rr.forget("~/model", "u1")
    assert len(rr.load("~/model").history.reviews) == len(rr.load_reviews("~/model")) == 300 - erased


def test_an_unfitted_model_is_not_saved(tmp_path):
    with pytest.raises(rr.TrainingError, match="not fitted"):
        rr.Blend().save(tmp_path / "model")
    assert not (tmp_path / "model").exists()
