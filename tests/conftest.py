import gc
import os
from pathlib import Path

import pytest

import reviewrec as rr
from reviewrec.cli import run
from tests import shops

SHARED = Path(__file__).resolve().parents[2] / "shared"
# The longest files start first, so that no process is left to run one alone at the end.
LONG_FILES = [
    "test_ray.py",
    "test_contract.py",
    "test_identity.py",
    "test_mahr.py",
    "test_resume.py",
    "test_time_and_repeats.py",
    "test_page.py",
    "test_routes.py",
    "test_report.py",
    "test_docs.py",
    "test_living_shop.py",
    "test_stopping.py",
]

# Idle OpenMP threads spin by default, which triples the time of a small fit when the cores are shared.
# It is read when torch or Numba's threads are loaded, and neither is yet.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
# Only the tests that ask for the pretrained encoder download it, and wait for it.
os.environ["REVIEWREC_TOPIC_ENCODER"] = "none"
gc.set_threshold(50_000)  # the default 700 has it collecting all through the large imports


def pytest_collection_modifyitems(items):
    places = {name: place for place, name in enumerate(LONG_FILES)}
    items.sort(key=lambda item: places.get(item.path.name, len(places)))


def pytest_collection_finish():
    gc.freeze()  # or every full collection would go through all that torch, Ray and SciPy have imported


@pytest.fixture
def shared_file():
    """Find a real data file beside the checkout, or skip: that data is not ours to ship."""

    def find(name):
        if not (SHARED / name).exists():
            pytest.skip(f"needs ../shared/{name}")
        return SHARED / name

    return find


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run a command in a scratch folder. Gives its status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        with pytest.raises(SystemExit) as stopped:
            run([str(argument) for argument in arguments])
        return stopped.value.code, *capsys.readouterr()

    return call


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A small model's folder, to be copied and not changed."""
    folder = tmp_path_factory.mktemp("trained") / "model"
    rr.Bias().fit(shops.noise(items=60)).save(folder)
    return folder
