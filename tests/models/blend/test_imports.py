"""The default model imports only the libraries that it needs. Each test runs in a new process."""

import shutil
import subprocess
import sys

import reviewrec as rr
from tests.service.servers import Server

EVERY_COMMAND = """
import sys
from reviewrec.cli import run

for command in sys.argv[1:]:
    try:
        run(command.split())
    except SystemExit as stopped:
        assert not stopped.code, command
"""


def modules_after(script, *arguments, folder=None):
    command = [sys.executable, "-c", f"{script}\nimport sys; print(*sys.modules)", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, cwd=folder)
    assert result.returncode == 0, result.stderr
    return set(result.stdout.splitlines()[-1].split())


def test_training_and_using_the_default_model_imports_neither_torch_nor_lightgbm(tmp_path):
    frame = rr.synthetic_sample(500, words=20).reviews.frame.select("user", "item", "rating", "time", "text")
    frame.head(490).write_csv(tmp_path / "reviews.csv")
    frame.tail(10).write_csv(tmp_path / "new.csv")
    user, item = frame.row(0)[:2]
    commands = [
        "train reviews.csv -o model",
        "add model new.csv",
        "predict model new.csv",
        f"recommend model --user {user} --reasons",
        f"similar model --item {item}",
        f"explain model --user {user} --item {item}",
        f"useful model --item {item}",
        "drift model --all",
        "report model -o report.html",
        f"forget model --user {user}",
    ]
    modules = modules_after(EVERY_COMMAND, *commands, folder=tmp_path)
    assert (tmp_path / "report.html").exists()
    assert "reviewrec.models.blend.predictor" in modules
    assert not {"torch", "lightgbm"} & modules


def test_serving_the_default_model_does_not_import_torch(saved, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    with Server(shutil.copytree(saved, tmp_path / "model"), token="secret") as server:
        server.post({"user": "ann", "item": "lamp", "rating": 5, "text": "kettle"}).raise_for_status()
        server.get("/recommend", user="ann")
        for path in ("/predict", "/explain"):
            server.get(path, user="ann", item="i1")
        for path in ("/similar", "/useful", "/drift"):
            server.get(path, item="i1")
        modules = {line.rpartition("|")[2].strip() for line in server.log.splitlines()}
    assert "reviewrec.models.blend.regressor" in modules
    assert "torch" not in modules


def test_a_saved_blend_answers_without_the_libraries_that_trained_it(saved):
    script = (
        "import sys, reviewrec as rr; model = rr.load(sys.argv[1]);"
        "model.predict([('u1', 'i1')]); model.recommend('u1', reasons=True)"
    )
    modules = modules_after(script, saved)
    assert "reviewrec.models.blend" in modules
    assert not {"torch", "lightgbm", "sklearn", "scipy.sparse"} & modules
