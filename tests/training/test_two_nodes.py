"""Training and the batch jobs run on a Ray cluster of two nodes, and one node is lost.

Each node has its own network namespace. A veth pair joins the two, and neither has any other route. They
share the file system, as a cluster's nodes share storage. The first test runs the others there.
"""

import secrets
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl
import psutil
import pytest
from polars.testing import assert_frame_equal

import reviewrec as rr
from reviewrec.training.checkpoint import TrainingState
from reviewrec.training.loop import EarlyStopping
from tests import shops
from tests.training.namespaces import (
    ISOLATED,
    OWN_PROCESSES,
    attempts_to_leave,
    has_checkpoint,
    isolated,
    run_isolated,
)

pytestmark = pytest.mark.slow
HEAD, SECOND = "192.0.2.1", "192.0.2.2"  # reserved for examples
ADDRESS = f"{HEAD}:6379"


@pytest.mark.skipif(ISOLATED, reason="is running")
def test_two_nodes_in_namespaces():
    environment = {
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_USAGE_STATS_ENABLED": "0",
        # Each node is told its address. Ray's agents would still look for it by a route to a public server.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": "20",
    }
    run_isolated(__file__, environment, timeout=1500)


def start_node(own, *prefix):
    command = [*prefix, sys.executable, Path(__file__).with_name("ray_node.py"), own, ADDRESS]
    node = psutil.Popen(command, stdout=subprocess.PIPE, text=True)
    assert "ready\n" in node.stdout
    return node


class SecondMachine:
    """The network namespace outlives its node, so that the head keeps its end of the link."""

    def __init__(self):
        holder = ["unshare", "--net", "sh", "-c", "echo && exec sleep infinity"]
        self.holder, self.node = subprocess.Popen(holder, stdout=subprocess.PIPE), None
        self.holder.stdout.readline()
        self.inside = ["nsenter", "--net", "--target", str(self.holder.pid)]
        for command in (
            f"link add name near type veth peer name far netns {self.holder.pid}",
            f"address add {HEAD}/30 dev near",
            "link set dev near up",
        ):
            subprocess.run(["ip", *command.split()], check=True)
        self.ip("link set dev lo up")
        self.ip(f"address add {SECOND}/30 dev far")

    def ip(self, command):
        subprocess.run([*self.inside, "ip", *command.split()], check=True)

    def start(self):
        self.ip("link set dev far up")
        self.attempts = attempts_to_leave(self.holder.pid)
        self.node = start_node(SECOND, *self.inside, "unshare", *OWN_PROCESSES)

    def runs(self, title):
        for process in self.node.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if title in "".join(process.cmdline()):
                    return True
        return False

    def kill(self):
        """Cut the link first, so that the head hears nothing, as in a power cut."""
        self.attempts = attempts_to_leave(self.holder.pid) - self.attempts
        self.ip("link set dev far down")
        self.node.kill()
        self.node.wait()


@pytest.fixture(scope="module")
def network():
    machine = SecondMachine()
    head = start_node(HEAD)
    yield machine
    assert attempts_to_leave() == 0
    head.kill()


@pytest.fixture
def second(network):
    """Every test starts a second node, and kills it."""
    network.start()
    yield network
    assert network.node.poll() is not None
    assert network.attempts == 0


@contextmanager
def once(condition, action=lambda: None):
    """Act when the condition first holds, which it must do during the block."""
    met, done = threading.Event(), threading.Event()

    def watch():
        while not done.wait(0.05):
            if condition():
                action()
                return met.set()

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    yield
    done.set()
    watcher.join()
    assert met.is_set()


@isolated
def test_isolated_batch_jobs_use_both_nodes_and_outlive_one(second, cli):
    rr.write_table(shops.aisles().frame, "a.csv")
    assert cli("train", "a.csv", "-o", "model")[0] == 0

    def check(*command):
        assert cli(*command, "-o", "one.parquet")[0] == 0
        status, _, errors = cli(*command, "-o", "two.parquet", "--workers", 2, "--ray-address", ADDRESS)
        assert status == 0, errors
        assert_frame_equal(pl.read_parquet("two.parquet"), pl.read_parquet("one.parquet"))

    for command in (["predict", "model", "a.csv"], ["recommend", "model", "--all"], ["opinions", "model"]):
        with once(lambda: second.runs("_run_part")):
            check(*command)
        while second.runs("_run_part"):
            time.sleep(0.1)
    with once(lambda: second.runs("_run_part"), second.kill):
        check("opinions", "model")


@isolated
def test_isolated_training_resumes_on_the_node_that_is_left(second, tmp_path, capsys):
    reviews, model = rr.synthetic_sample(4000, words=20).reviews, rr.MAHR(epochs=12, patience=None)
    alone, before = model.fit(reviews).epochs, []

    def kill():
        second.kill()
        time.sleep(2)  # Ray may be replacing a checkpoint
        before.extend(EarlyStopping.of(TrainingState.read(min(tmp_path.rglob("worker-0.*")))).epochs)

    with once(lambda: has_checkpoint(tmp_path) and second.runs("RayTrainWorker"), kill):
        together = model.fit(
            reviews, workers=2, ray_address=ADDRESS, checkpoint=tmp_path, progress=True
        ).epochs
    notes = "".join(capsys.readouterr())
    assert "2 × 2 cores" in notes
    assert "2 × 1 cores" in notes
    assert together[:2] == before[:2]  # with the same durations, so these were not run again
    assert [epoch.number for epoch in together] == list(range(13))
    assert together[-1].validation_mse == pytest.approx(alone[-1].validation_mse, rel=0.01)
    assert model.scores["mse"] == pytest.approx(together[-1].validation_mse, rel=1e-5)
