"""Kills, full disks, broken folders, and the command line at work beside a server."""

import itertools
import json
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import numpy as np
import psutil
import pytest

import reviewrec as rr
from tests import shops
from tests.service.servers import Server, eventually

NUMBERS = itertools.count()


def fresh_review():
    number = next(NUMBERS)
    return {"user": "poster", "item": f"i{number % 70}", "rating": 1 + number % 5, "text": f"review {number}"}


@contextmanager
def traffic(server, clients=3):
    """Clients that post and read until the block ends or the server dies. Gives the acknowledged texts."""
    acknowledged, running = [], [True]

    def client():
        while running:
            lot = [fresh_review() for _ in range(2)]
            server.post(*lot).raise_for_status()
            acknowledged.extend(review["text"] for review in lot)
            assert server.get("/predict", user="poster", item=lot[0]["item"])["basis"] == "both"

    with ThreadPoolExecutor(clients) as pool:
        tasks = [pool.submit(client) for _ in range(clients)]
        try:
            eventually(lambda: len(acknowledged) >= 2 * clients or any(task.done() for task in tasks))
            yield acknowledged
        finally:
            running.clear()
    for task in tasks:
        with suppress(*([httpx.TransportError] if server.process.poll() else [])):
            task.result()


def posted(server):
    texts = [review["text"] for review in server.get("/reviews", user="poster")]
    assert len(texts) == len(set(texts))
    return set(texts)


@pytest.mark.parametrize("kills", [2, pytest.param(20, marks=pytest.mark.slow)])
def test_every_acknowledged_review_outlives_a_kill(folder, kills):
    expected = set()
    for delay in [*np.random.default_rng(0).uniform(0, 0.5, kills), None]:
        with Server(folder) as server:
            assert posted(server) >= expected
            if delay is not None:
                with traffic(server, clients=6) as acknowledged:
                    time.sleep(delay)
                    server.kill()
                expected.update(acknowledged)
    assert len(expected) >= 12 * kills


def test_the_command_line_retrains_adds_and_erases_beside_a_busy_server(folder, cli, tmp_path):
    (tmp_path / "new.csv").write_text("user,item,rating,text\nann,i1,5,Lasted well\n")
    with Server(folder) as server:
        with traffic(server) as acknowledged:
            assert cli("add", folder, "new.csv")[0] == 0
            assert cli("train", folder, "-o", folder, "--model", "mean")[0] == 0
            eventually(lambda: server.get("/health")["model"] == "mean")
            assert cli("forget", folder, "--user", "u3")[0] == 0
            eventually(lambda: server.get("/health")["switches"] == 2)
        assert posted(server) == set(acknowledged) == set(rr.load(folder).reviews_by("poster")["text"])
        assert (len(server.get("/reviews", user="ann")), server.get("/reviews", user="u3")) == (1, [])

        rr.LiveModel(folder).add([{"user": "bob", "item": "i1", "rating": 2}])
        assert server.get("/predict", user="bob", item="i1")["basis"] == "both"


def test_a_broken_new_model_and_a_full_disk_damage_nothing(folder, tmp_path):
    rr.Mean().fit(shops.noise()).save(tmp_path / "new")
    (weights,), manifest = (tmp_path / "new").glob("weights-*"), tmp_path / "new" / "manifest.json"
    with Server(folder) as server:
        with traffic(server, clients=1) as acknowledged:
            (folder / manifest.name).write_text(
                json.dumps(json.loads(manifest.read_text()) | {"format_version": 99})
            )
            eventually(lambda: "Upgrade reviewrec" in str(server.get("/health")["problem"]))
            assert server.http.delete("/reviews?user=u1").status_code == 503

            for part in (tmp_path / "new").glob("*.parquet"):
                shutil.copy(part, folder)
            (folder / weights.name).write_bytes(weights.read_bytes()[:-3])
            shutil.copy(manifest, folder)
            eventually(lambda: f"{weights.name} is cut short" in server.log)
            assert server.get("/health")["model"] == "bias"

            shutil.copy(weights, folder)
            eventually(lambda: server.get("/health")["model"] == "mean")
        assert posted(server) == set(acknowledged)
        assert server.get("/health")["problem"] is None

        if sys.platform == "linux":  # a limit on the size of files stands in for the end of the disk
            process, long = psutil.Process(server.process.pid), fresh_review() | {"text": "long " * 9000}
            before = process.rlimit(psutil.RLIMIT_FSIZE)
            process.rlimit(
                psutil.RLIMIT_FSIZE, ((folder / "additions.sqlite").stat().st_size + 5000, before[1])
            )
            reply = server.post(long)
            assert reply.status_code == 503 and "disk has room" in reply.json()["detail"]
            assert posted(server) == set(acknowledged) == set(rr.load(folder).reviews_by("poster")["text"])
            process.rlimit(psutil.RLIMIT_FSIZE, before)
            assert server.post(long).json()["added"] == 1


def test_what_cannot_be_served_is_refused_at_the_start(folder, cli, monkeypatch):
    monkeypatch.setattr("os.environ", {})
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it went on to listen"))
    status, _, err = cli("serve", folder, "--host", "0.0.0.0")
    assert status == 2 and "REVIEWREC_TOKEN" in err
    (reviews,) = folder.glob("reviews-*")
    reviews.write_bytes(reviews.read_bytes()[:-9])
    status, _, err = cli("serve", folder)
    assert status == 2 and f"{reviews.name} is cut short" in err
