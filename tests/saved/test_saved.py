import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import reviewrec as rr
from reviewrec.models import MODELS
from reviewrec.models.folder import FORMAT_VERSION
from tests.saved.make import HERE, answers

FOLDERS = sorted(manifest.parent for manifest in HERE.glob("*/*/manifest.json"))


def test_each_kind_of_model_is_kept():
    assert {folder.name for folder in FOLDERS if folder.parent.name == str(FORMAT_VERSION)} == set(MODELS)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_released_folder_gives_the_answers_that_it_gave(folder, tmp_path):
    model = rr.load(shutil.copytree(folder, tmp_path / "model"))
    assert_frame_equal(answers(model), pl.read_parquet(folder.with_suffix(".parquet")), abs_tol=1e-3)
