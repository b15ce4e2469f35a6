import shutil

import pytest

import reviewrec as rr
from tests import shops


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A small model's folder, to be copied and not changed."""
    folder = tmp_path_factory.mktemp("trained") / "model"
    rr.Bias().fit(shops.noise(items=60)).save(folder)
    return folder


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "model")
