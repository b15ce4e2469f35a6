from pathlib import Path

import pytest

from reviewrec.cli import run

SHARED = Path(__file__).resolve().parents[2] / "shared"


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
