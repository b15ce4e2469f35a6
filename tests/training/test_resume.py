import signal
import subprocess
import sys
import time

import pytest
from polars.testing import assert_frame_equal

import reviewrec as rr
from reviewrec.training.progress import Progress
from tests import shops
from tests.fitting import brief

REVIEWS = shops.noise(rows=400)


def interrupted(model, folder, monkeypatch, after=2):
    def stop(self, epoch, best):
        if epoch.number == after:
            raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Progress, "epoch", stop)
        model.fit(REVIEWS, checkpoint=folder)


def course(model):
    return [epoch._replace(seconds=0) for epoch in model.epochs]


@pytest.mark.parametrize("name", ["mahr", "deepconn", "dattn", "rrn", "timesvdpp", "drr-bow", "drr-lm-c"])
@pytest.mark.parametrize("patience", [None, 2])
def test_resuming_reaches_the_unbroken_result(name, patience, tmp_path, monkeypatch):
    model = brief(name, epochs=4, patience=patience)
    unbroken = brief(name, epochs=4, patience=patience).fit(REVIEWS)
    interrupted(model, tmp_path, monkeypatch)
    shown = []
    monkeypatch.setattr(Progress, "epoch", lambda self, epoch, best: shown.append(epoch.number))
    model.fit(REVIEWS, checkpoint=tmp_path, resume=True)
    assert shown == list(range(3, len(unbroken.epochs)))
    assert course(model) == course(unbroken)
    assert_frame_equal(model.predict(REVIEWS), unbroken.predict(REVIEWS), check_exact=True)


def test_resuming_after_the_last_epoch_gives_its_model(tmp_path, monkeypatch):
    model = brief("mahr", epochs=2, patience=None)
    interrupted(model, tmp_path, monkeypatch)
    model.fit(REVIEWS, checkpoint=tmp_path, resume=True)
    unbroken = brief("mahr", epochs=2, patience=None).fit(REVIEWS)
    assert_frame_equal(model.predict(REVIEWS), unbroken.predict(REVIEWS), check_exact=True)


def test_another_runs_checkpoint_and_a_damaged_one_are_refused(tmp_path, monkeypatch):
    interrupted(rr.MAHR(), tmp_path, monkeypatch, after=1)
    for model, reviews in [(rr.MAHR(seed=1), REVIEWS), (rr.MAHR(), shops.noise(rows=400, seed=1))]:
        with pytest.raises(rr.SettingsError, match="other reviews, settings"):
            model.fit(reviews, checkpoint=tmp_path, resume=True)
    (state,) = tmp_path.iterdir()
    state.write_bytes(state.read_bytes()[:1000])
    with pytest.raises(rr.StorageError, match="damaged"):
        rr.MAHR().fit(REVIEWS, checkpoint=tmp_path, resume=True)


@pytest.fixture(scope="module")
def unbroken_course(tmp_path_factory):
    rr.write_table(REVIEWS.frame, path := tmp_path_factory.mktemp("unbroken") / "a.csv")
    return course(rr.MAHR(epochs=15, patience=None).fit(path))


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_the_command_goes_on_after_a_signal(how, cli, tmp_path, unbroken_course):
    rr.write_table(REVIEWS.frame, "a.csv")
    command = [
        "train",
        "a.csv",
        "-o",
        "model",
        "--model",
        "mahr",
        "--set",
        "epochs=15",
        "--set",
        "patience=none",
    ]
    with subprocess.Popen([sys.executable, "-m", "reviewrec", *command], stderr=subprocess.PIPE) as process:
        while not (tmp_path / "model/.checkpoint/state.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(how)
        assert b"Traceback" not in process.communicate()[1]
    code, _, said = cli(*command, "--resume")
    assert code == 0
    assert "Resuming after epoch" in said
    assert not (tmp_path / "model/.checkpoint").exists()
    assert course(rr.load("model")) == unbroken_course
