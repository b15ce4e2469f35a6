"""Ray runs only in a network namespace that has nothing but loopback.

The first test runs the others there, in a pytest of its own.
"""

import ipaddress
import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pytest
import torch
from polars.testing import assert_frame_equal

import reviewrec as rr
from reviewrec.data.history import History
from reviewrec.training.data_parallel import DataParallelTask, ReviewShard
from reviewrec.training.examples import Validation
from reviewrec.training.progress import Progress
from reviewrec.training.ray_cluster import connected
from reviewrec.training.tower_task import AlternatingTask
from tests import shops

ISOLATED = [name for _, name in socket.if_nameindex()] == ["lo"] and "REVIEWREC_ISOLATED" in os.environ
isolated = pytest.mark.skipif(not ISOLATED, reason="runs inside test_ray_in_a_namespace")
UNSHARE = ["unshare", "--net", "--map-root-user"]


@pytest.mark.skipif(ISOLATED, reason="is running")
def test_ray_in_a_namespace():
    if not (shutil.which("unshare") and shutil.which("ip")) or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("needs unshare, ip and the right to make a network namespace")
    inner = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "isolated", __file__]
    run = subprocess.run(
        [*UNSHARE, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *inner],
        env=os.environ | {"REVIEWREC_ISOLATED": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert run.returncode == 0, run.stdout[-6000:]
    assert " passed" in run.stdout
    assert "skipped" not in run.stdout


def attempts_to_leave():
    """The kernel counts each packet and each connection for which it had no route."""
    names, values = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines()[:2])
    return int(values[names.index("OutNoRoutes")])


@pytest.fixture(scope="module")
def cluster():
    before = attempts_to_leave()
    with connected(None, 2) as ray:
        yield ray
        listening = [each.laddr.ip for each in psutil.net_connections() if each.status == "LISTEN"]
    assert listening
    assert [ip for ip in listening if not ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback] == []
    assert attempts_to_leave() == before


def kill_a_worker_after_an_epoch(checkpoint, killed, done):
    while not done.wait(0.02):
        if any(checkpoint.glob("ray/*/checkpoint_manager_snapshot.json")):  # Ray has counted a checkpoint
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    if "RayTrainWorker" in "".join(process.cmdline()):
                        process.kill()
                        return killed.append(process.pid)


def lesson_of(model, reviews):
    history = History(reviews, "past")
    validation = Validation(history.training_pairs(np.arange(9)), reviews.ratings[:9], reviews.scale)
    return model.predictor._training_data(history, validation, Progress())


@isolated
def test_isolated_two_workers_have_the_gradients_and_caches_of_one(cluster, tmp_path):
    model = rr.MAHR(dropout=0, id_dropout=0, batch_size=10_000)
    lesson = lesson_of(model, shops.noise(rows=200, users=60, items=60))
    for weight in model.predictor.network.parameters():
        weight.data.normal_(std=0.15)

    def after_one_step(task):
        task.network.user.projection.bias.data += 1  # so that the cache has something to learn
        task.learn(("user", np.arange(len(task.slices["user"]))))
        gradients = [weight.grad for weight in task.network.parameters()]
        return gradients, task.latents, task.validation_mse()

    def work(rank, packed):
        import ray

        store = torch.distributed.FileStore(str(tmp_path / "meeting"), 2)
        torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
        return after_one_step(DataParallelTask(*ray.cloudpickle.loads(packed)))

    lessons = (lesson._replace(source=ReviewShard.of(lesson, rank, 2)) for rank in range(2))
    shares = [cluster.cloudpickle.dumps((model.predictor.network, each)) for each in lessons]
    together = cluster.get([cluster.remote(work).remote(*each) for each in enumerate(shares)])
    alone = after_one_step(AlternatingTask(model.predictor.network, lesson))
    for each in together:
        torch.testing.assert_close(each, alone, atol=1e-4, rtol=1e-4)


@isolated
def test_isolated_two_workers_reach_the_error_of_one_though_one_is_killed(cluster, tmp_path):
    reviews, model = rr.synthetic_sample(4000, words=20).reviews, rr.MAHR(epochs=8, patience=None)
    alone = model.fit(reviews).epochs
    killed, done = [], threading.Event()
    threading.Thread(target=kill_a_worker_after_an_epoch, args=(tmp_path, killed, done), daemon=True).start()
    together = model.fit(reviews, workers=2, checkpoint=tmp_path).epochs
    done.set()
    assert killed
    assert [epoch.number for epoch in together] == list(range(9))
    assert together[-1].validation_mse == pytest.approx(alone[-1].validation_mse, rel=0.01)
    assert together[-1].train_mse < together[1].train_mse
    assert model.scores["mse"] == pytest.approx(together[-1].validation_mse, rel=1e-5)


@isolated
def test_isolated_commands_give_what_they_give_on_one_machine(cluster, cli):
    rr.write_table(shops.aisles().frame, "a.csv")
    on_workers = "--set", "attention=true", "--set", "epochs=1", "--workers", 2
    assert cli("train", "a.csv", "-o", "model", *on_workers)[0] == 0
    assert rr.load("model").word_attention_reader is not None
    asked = "predict", "model", "a.csv", "-o"
    assert cli(*asked, "one.parquet")[0] == 0
    address = "--ray-address", cluster.get_runtime_context().gcs_address
    subprocess.run(
        [sys.executable, "-m", "reviewrec", *asked, "two.parquet", "--workers=2", *address], check=True
    )
    assert_frame_equal(pl.read_parquet("two.parquet"), pl.read_parquet("one.parquet"))
    asked = "recommend", "model", "--all", "--reasons", "-o"
    assert cli(*asked, "one.parquet")[0] == cli(*asked, "two.parquet", "--workers", 2)[0] == 0
    assert_frame_equal(pl.read_parquet("two.parquet"), pl.read_parquet("one.parquet"))


def test_a_worker_holds_only_the_words_of_its_own_users_and_items():
    reviews = shops.distinct(shops.noise(rows=600, users=80, items=80))
    lesson, rows = lesson_of(rr.MAHR(), reviews), np.arange(600)
    whole, share = (
        source("user", rows).documents for source in (lesson.source, ReviewShard.of(lesson, 3, 8))
    )
    own = (reviews.ids["user"].codes % 8 == 3) | (reviews.ids["item"].codes % 8 == 3)
    assert share.ids.tolist() == whole.ids[np.repeat(own, whole.lengths)].tolist()
    assert share.lengths.tolist() == (whole.lengths * own).tolist()


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (rr.Bias, {"workers": 2}),
        (rr.MAHR, {"workers": 0}),
        (rr.MAHR, {"ray_address": "localhost:1"}),
        (rr.MAHR, {"resume": True}),
    ],
)
def test_a_job_that_cannot_run_is_refused(model, options):
    with pytest.raises(rr.SettingsError):
        model().fit(shops.noise(), **options)
