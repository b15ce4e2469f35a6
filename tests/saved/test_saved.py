import shutil
from datetime import datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import reviewrec as rr
from reviewrec.data.reviews import CONTENT_SCHEMA
from reviewrec.models import PREDICTORS
from reviewrec.storage.manifest import FORMAT_VERSION
from tests import shops
from tests.saved.make import HERE, answers

FOLDERS = sorted(manifest.parent for manifest in HERE.glob("*/*/manifest.json"))


def test_each_kind_of_model_is_kept():
    assert {folder.name for folder in FOLDERS if folder.parent.name == str(FORMAT_VERSION)} == set(PREDICTORS)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_released_folder_gives_the_answers_that_it_gave(folder, tmp_path):
    model = rr.load(shutil.copytree(folder, tmp_path / "model"))
    given = pl.read_parquet(folder.with_suffix(".parquet")).drop("reason", strict=False)  # now from topics
    assert_frame_equal(answers(model), given, abs_tol=1e-3)


@pytest.mark.parametrize("name", ["narre", "rrn", "dattn"])
def test_a_version_1_folder_does_not_take_on_what_the_paper_preset_has_gained(name, tmp_path):
    manifest = shutil.copytree(HERE / "1" / name, tmp_path / "model") / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"preset": "default"', '"preset": "paper"'))
    model = rr.load(manifest.parent)
    assert model.settings.preset == "paper"
    assert_frame_equal(answers(model), pl.read_parquet(HERE / "1" / f"{name}.parquet"), abs_tol=1e-3)


@pytest.fixture
def changed(tmp_path):
    """A version 1 folder of ratings from 2 to 5. Reviews were added and posted to it, before and after the
    erasures of "erased-person" and of a guest. The table beside it is what that release then knew.
    """
    return shutil.copytree(HERE / "with_changes", tmp_path / "model")


def content(folder):
    return rr.load(folder).history.reviews.frame.select(*CONTENT_SCHEMA)


def test_a_version_1_folder_with_changes_opens_whole_and_is_not_written_to(changed):
    before = shops.contents(changed)
    assert_frame_equal(content(changed), pl.read_parquet(HERE / "with_changes.parquet"))
    assert rr.load(changed).history.reviews.scale == (1, 5)
    assert shops.contents(changed) == before
    (changed / "additions.sqlite").unlink()
    with pytest.raises(rr.StorageError, match="lost its journal"):
        rr.load(changed)


@pytest.mark.parametrize("first_step", ["nothing", "add", "save", "back up"])
def test_a_version_1_folder_keeps_its_changes_through_training(changed, tmp_path, first_step):
    known = content(changed)
    bob, dee = (known.filter(user=user).row(0, named=True) for user in ("bob", "dee"))
    dated = [review | {"time": datetime(2025, 3, 4)} for review in (bob, dee)]
    if first_step == "add":
        assert rr.LiveModel(changed).add(dated).updated == 2
        assert len(content(changed)) == len(known)
    elif first_step != "nothing":
        model, changed = rr.load(changed), changed if first_step == "save" else tmp_path / "copy"
        model.save(changed)
        assert_frame_equal(content(changed), known)

    long = "It arrived a day early, and it has worked without any fault since then."
    erased = [dated[0] | {"user": "erased-person"}, dated[0] | {"user": "Guest", "text": long}]
    export = [*known.filter(pl.col("user").str.starts_with("synthetic")).to_dicts(), *dated, *erased]
    pl.DataFrame(export).write_csv(tmp_path / "export.csv")
    rr.Bias().fit(tmp_path / "export.csv").save(changed)
    assert sorted(content(changed)["text"]) == sorted(known["text"])


def test_a_version_1_folder_takes_an_edit_that_moves_the_date(changed):
    known = content(changed).filter(pl.col("user").str.starts_with("synthetic"))
    known = known.filter(pl.struct("user", "item").is_unique())
    edit = known[20].with_columns(time=datetime(2025, 3, 4), text=pl.lit("Broke"))
    others = content(changed).join(edit, on=["user", "item"], how="anti")
    account = rr.LiveModel(changed).add(pl.concat([others, edit]))
    assert (account.added, account.updated, len(content(changed))) == (0, 1, len(others) + 1)


def test_a_version_1_blend_keeps_its_attention_when_retrained(tmp_path):
    folder = shutil.copytree(HERE / "1" / "blend", tmp_path / "model")
    assert rr.train(folder, folder).word_attention_reader is not None
