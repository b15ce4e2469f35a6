"""What the server would have to ignore is refused, or else named in the reply."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from reviewrec.service import page, routes
from tests.service.servers import Server

ROUTES = [
    (method, each.path) for each in routes.router.routes + page.router.routes for method in each.methods
]


@pytest.fixture(scope="module")
def server(trained, tmp_path_factory):
    with Server(shutil.copytree(trained, tmp_path_factory.mktemp("ignored") / "model")) as running:
        yield running


@pytest.mark.parametrize(("method", "path"), [*ROUTES, ("GET", "/docs"), ("GET", "/openapi.json")])
def test_every_route_refuses_an_unknown_parameter(server, method, path):
    reply = server.http.request(method, path.format(name="page.js") + "?colour=")
    assert reply.status_code == 422
    assert f"Unknown query parameter 'colour'. {method} {path} takes " in reply.json()["detail"]


def test_the_message_names_what_is_accepted(server):
    said = server.http.get("/explain?item=i1&allow=i2&K=3").json()["detail"]
    assert said == "Unknown query parameters 'allow', 'K'. GET /explain takes user, item, time, k."
    assert "/similar" in server.get("/openapi.json")["paths"]


def test_only_a_list_may_be_repeated(server):
    for method, url in (("GET", "/similar?item=i1&item=i2"), ("DELETE", "/reviews?user=u1&user=u2")):
        reply = server.http.request(method, url)
        assert (reply.status_code, "given 2 times" in reply.text) == (422, True)
    assert server.get("/reviews", user="u2")
    assert len(server.get("/recommend", user="new", allow=["i1", "i2"], floor=1)) == 2


def test_each_reply_names_its_own_unknown_items(server):
    def ask(name):
        reply = server.http.get("/recommend", params={"user": "u1", "exclude": name})
        return reply.raise_for_status().headers.get("reviewrec-note")

    with ThreadPoolExecutor(8) as pool:
        notes = list(pool.map(ask, [name for at in range(20) for name in (f"gone-{at}", f"i{at}")]))
    assert all(f"had no effect: 'gone-{at}'." in note for at, note in enumerate(notes[::2]))
    assert notes[1::2] == [None] * 20
    assert r"'\u676f\r\nx: y'" in ask("杯\r\nx: y")
    reply = server.http.post("/recommend", json={"reviews": [], "allow": ["i1", "gone"]})
    assert "1 of the allowed items: 'gone'" in reply.headers["reviewrec-note"]
    assert "gone" not in server.log


@pytest.mark.parametrize(
    "query", ["user=u1", "k=3&user=caf%C3%A9+x", "user=u1&k=0", "user=&k=2", "user=u1&k=x", "k=2"]
)
def test_the_fast_path_answers_as_the_ordinary_route_does(server, query):
    fast, ordinary = (server.http.get(f"/recommend?{query}{more}") for more in ("", "&reasons=false"))
    assert (fast.status_code, fast.json(), fast.headers) == (
        ordinary.status_code,
        ordinary.json(),
        ordinary.headers,
    )
    assert server.http.get(f"/recommend?{query}&user=u2&user=u3").status_code == 422
