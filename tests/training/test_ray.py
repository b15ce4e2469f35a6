"""Ray runs only in a network namespace that has nothing but loopback.

The first test runs the others there, in a pytest of its own.
"""

import ipaddress
import os
import subprocess
import sys
import threading
from contextlib import suppress
from unittest.mock import patch

import numpy as np
import polars as pl
import psutil
import pytest
import torch
from polars.testing import assert_frame_equal

import reviewrec as rr
from reviewrec.data.history import History
from reviewrec.data.reviews import OTHER, SIDES
from reviewrec.training.data_parallel import DataParallelTask
from reviewrec.training.examples import Validation
from reviewrec.training.progress import Progress
from reviewrec.training.ray_cluster import connected
from reviewrec.training.shards import Sharding
from reviewrec.training.tower_task import AlternatingTask
from tests import shops
from tests.training.namespaces import ISOLATED, attempts_to_leave, has_checkpoint, isolated, run_isolated


@pytest.mark.skipif(ISOLATED, reason="is running")
def test_ray_in_a_namespace():
    run_isolated(__file__)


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
        if has_checkpoint(checkpoint):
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
@pytest.mark.parametrize("items", [60, 1])  # with one item, a worker has no batch on that side
def test_isolated_two_workers_have_the_gradients_of_one_and_half_its_caches(cluster, tmp_path, items):
    model = rr.MAHR(dropout=0, id_dropout=0, batch_size=10_000)
    lesson = lesson_of(model, shops.distinct(shops.noise(rows=200, users=60, items=items)))
    for weight in model.predictor.network.parameters():
        weight.data.normal_(std=0.15)

    def after_a_step_on_each_side(task):
        steps = []
        for side in SIDES:
            task.network.zero_grad()
            task.network.tower(side).projection.bias.data += 1  # so that the cache has something to learn
            errors = task.learn((side, np.arange(len(task.slices[side]))))
            steps.append((errors.sort().values, [weight.grad for weight in task.network.parameters()]))
        return steps, task.validation_mse(), task.latents

    def work(rank, packed):
        import ray

        with patch.dict(os.environ, GLOO_SOCKET_IFNAME="lo"):
            store = torch.distributed.FileStore(str(tmp_path / "meeting"), 2)
            torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
        result = after_a_step_on_each_side(DataParallelTask(*ray.cloudpickle.loads(packed)))
        torch.distributed.destroy_process_group()
        return result

    sharding = Sharding(lesson, 2)
    shares = [cluster.cloudpickle.dumps((model.predictor.network, sharding.shard(rank))) for rank in range(2)]
    together = cluster.get([cluster.remote(work).remote(*each) for each in enumerate(shares)])
    *alone, caches = after_a_step_on_each_side(AlternatingTask(model.predictor.network, lesson))
    for rank, each in enumerate(together):
        share = {side: caches[side][lesson.windows[OTHER[side]].entity % 2 == rank] for side in SIDES}
        torch.testing.assert_close(each, (*alone, share), atol=1e-4, rtol=1e-4)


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
    for command in (["recommend", "model", "--all", "--reasons"], ["opinions", "model"]):
        assert cli(*command, "-o", "one.parquet")[0] == 0
        assert cli(*command, "-o", "two.parquet", "--workers", 2)[0] == 0
        assert_frame_equal(pl.read_parquet("two.parquet"), pl.read_parquet("one.parquet"))
    texts = ["", None, "A fine guitar, but the kettle leaks.", "Good tyre."]  # the first part has no clause
    assert_frame_equal(rr.opinions_on_ray("model", texts, workers=2), rr.load("model").opinions(texts))


def test_a_worker_holds_only_the_reviews_of_its_own_users_and_items():
    reviews = shops.distinct(shops.noise(rows=600, users=80, items=80))
    lesson = lesson_of(rr.MAHR(), reviews)
    own = {side: reviews.ids[side].codes % 8 == 3 for side in SIDES}
    rows, share = np.flatnonzero(own["user"] | own["item"]), Sharding(lesson, 8).shard(3).data
    whole = lesson.source("user", np.arange(600)).documents
    held = share.source.inputs["user"].documents
    assert held.ids.tolist() == whole.ids[np.repeat(own["user"] | own["item"], whole.lengths)].tolist()
    assert held.lengths.tolist() == whole.lengths[rows].tolist()
    assert len(share.targets) == len(share.pairs.ids) == own["user"].sum() + own["item"].sum()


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
