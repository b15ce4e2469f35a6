"""The server ends within five seconds of a signal, and keeps what it has acknowledged."""

import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count

import httpx
import pytest

import reviewrec as rr
from tests.service import servers
from tests.service.servers import Server, eventually

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")

HALF_SENT = [
    b"",
    b"GET /health HTTP/1.1\r\nHost: loc",
    b"POST /reviews HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    b"Content-Length: 99\r\n\r\n[{",
]
# The server's Python runs this as it starts. ``/similar`` then computes for ``k`` seconds.
SLOW_CALL = """
import pathlib, time
from reviewrec.api.model import Model

def similar(self, items, k, **_):
    pathlib.Path(__file__).with_name("begun").touch()
    end = time.monotonic() + k
    while time.monotonic() < end:
        pass
    return "done"

Model.similar = similar
"""


@pytest.fixture
def server(folder, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(SLOW_CALL)
    monkeypatch.setattr(servers, "SOURCE", f"{servers.SOURCE}:{tmp_path}")
    with Server(folder) as running:
        yield running


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 0), (signal.SIGINT, 130)])
def test_with_half_sent_requests_a_slow_call_and_posts_under_way(server, tmp_path, number, status):
    acknowledged = []

    def post():
        with suppress(httpx.HTTPError):
            for at in count():
                server.post({"user": f"new-{at}", "item": "i1", "rating": 4}).raise_for_status()
                acknowledged.append(f"new-{at}")

    with ExitStack() as stack, ThreadPoolExecutor(2) as pool:
        try:
            for start in HALF_SENT:
                address = server.http.base_url
                stack.enter_context(socket.create_connection((address.host, address.port))).sendall(start)
            pool.submit(post)
            eventually(lambda: len(acknowledged) > 3)
            slow = pool.submit(server.http.get, "/similar?item=i1&k=600")
            eventually((tmp_path / "begun").exists)
            server.process.send_signal(number)
            assert server.process.wait(5) == status
        finally:
            server.kill()
    assert slow.result().status_code == 503
    assert set(acknowledged) <= set(rr.load(server.folder).history.reviews.frame["user"])
    assert "Traceback" not in server.log


def test_a_request_that_ends_in_time_is_answered(server, tmp_path):
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(server.get, "/similar", item="i1", k=1)
        eventually((tmp_path / "begun").exists)
        server.process.terminate()
        assert reply.result() == "done"
    assert server.process.wait(5) == 0
