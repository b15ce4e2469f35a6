"""Kills, full disks, broken folders, and the command line at work beside a server."""

import itertools
import json
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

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
    review = {"user": "poster", "item": f"i{number % 70}", "rating": 1 + number % 5}
    return review | {"text": f"review {number}", "review_id": f"r{number}"}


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


def keep_changing(server, allowed, done):
    """Post, edit and remove reviews until the server dies.

    ``allowed`` gives each review's acknowledged text, with ``None`` for a removed one, and also the text that
    a request under way would give it.
    """

    def step(kind, review, text, request):
        states = allowed.setdefault(review["review_id"], {None})
        states.add(text)
        request().raise_for_status()
        allowed[review["review_id"]] = {text}
        done.append(kind)

    with suppress(httpx.TransportError):
        for turn in itertools.count():
            review = fresh_review()
            edited = review | {"text": f"{review['text']} edited"}
            step("post", review, review["text"], partial(server.post, review))
            step("edit", review, edited["text"], partial(server.post, edited))
            if turn % 3 == 0:
                step(
                    "removal",
                    review,
                    None,
                    partial(server.http.delete, f"/reviews?review={review['review_id']}"),
                )
            elif turn % 3 == 1:
                step("removal", review, None, partial(server.post, edited | {"status": "spam"}))


@pytest.mark.parametrize("kills", [2, pytest.param(20, marks=pytest.mark.slow)])
def test_every_acknowledged_post_edit_and_removal_outlives_a_kill(folder, kills):
    expected, allowed = set(), {}
    for delay in [*np.random.default_rng(0).uniform(0, 0.5, kills), None]:
        with Server(folder) as server, ThreadPoolExecutor(2) as pool:
            assert posted(server) >= expected
            stored = {row["review_id"]: row["text"] for row in server.get("/reviews", user="poster")}
            assert all(stored.get(review) in states for review, states in allowed.items())
            if delay is not None:
                done = []
                editors = [pool.submit(keep_changing, server, allowed, done) for _ in range(2)]
                with traffic(server, clients=6) as acknowledged:
                    try:
                        eventually(lambda done=done: "removal" in done)
                        time.sleep(delay)
                    finally:
                        server.kill()
                expected.update(acknowledged)
                for editor in editors:
                    editor.result()
    assert len(expected) >= 12 * kills
    assert sum(states == {None} for states in allowed.values()) >= kills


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

            for part in (tmp_path / "new").glob("*-*.*"):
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
