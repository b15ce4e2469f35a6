"""One server without a token and one with, asked as a shop and a browser would."""

import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx
import jsonschema
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from pydantic_core import to_json
from schemathesis import GenerationMode

import reviewrec as rr
from reviewrec.service import limits
from tests import shops
from tests.service.servers import Server

TOKEN = "a-long-enough-secret"
NO_CHANGE = {"added": 0, "updated": 0, "removed": 0, "repeats": 0}
REVIEW = {"user": "ann", "item": "i1", "rating": 5, "time": "2021-03-04T10:00:00", "text": "Lasted well"}


@pytest.fixture(scope="module")
def server(trained, tmp_path_factory):
    with Server(shutil.copytree(trained, tmp_path_factory.mktemp("open") / "model")) as running:
        yield running


@pytest.fixture(scope="module")
def locked(trained, tmp_path_factory):
    with Server(shutil.copytree(trained, tmp_path_factory.mktemp("locked") / "model"), TOKEN) as running:
        yield running


def plain(table):
    return json.loads(to_json(table.to_dicts(), inf_nan_mode="null"))


def close_to(table):
    return [pytest.approx(row) for row in plain(table)]


def test_a_posted_catalogue_is_served_at_once(trained, tmp_path):
    with Server(shutil.copytree(trained, tmp_path / "model")) as server:
        products = [
            {"item": "i1", "brand": "Acme", "stock": 0},
            {"item": "wok", "name": "Wok", "brand": "Acme", "tags": ["a", "b"]},
        ]
        reply = server.http.post("/catalogue", json=products)
        assert reply.json() == {"read": 2, "new": 1, "unavailable": 1}
        saved = rr.load(server.folder)
        for user in ("u1", "Zoë Lee", "ann@example.com", " u1"):
            assert server.get("/recommend", user=user, k=99) == close_to(saved.recommend([user], 99))
            assert [server.get("/predict", user=user, item="wok")] == close_to(saved.predict([(user, "wok")]))
        acme = {"where": "brand=acme", "floor": 1}
        assert [row["item"] for row in server.get("/recommend", user="new", variety=0.5, **acme)] == ["wok"]
        assert len(server.get("/similar", item="i2", unavailable=True, **acme)) == 2
        assert len(server.http.post("/recommend", params=acme, json=[]).json()) == 1
        assert server.http.post("/catalogue?complete=true", json=products).status_code == 422
        assert server.http.get("/similar?item=i2&better=zzz").status_code == 422
        assert server.get("/health")["switches"] == 0  # the model was not loaded again


def test_each_route_gives_what_the_python_call_gives(server):
    model = rr.load(server.folder)
    pairs = [{"user": "u1", "item": "i2"}, {"user": "new", "item": "i3", "time": "2020-01-09"}]
    assert [server.get("/predict", **pair) for pair in pairs] == close_to(model.predict(pairs))
    assert server.http.post("/predict", json=pairs).json() == close_to(model.predict(pairs))
    assert server.http.post("/predict", json=[{"user": 7, "item": 4.5}]).json()[0]["user"] == 7
    assert server.http.post("/predict", json=[]).json() == []
    assert server.get("/recommend", user="u1", k=4) == close_to(model.recommend(["u1"], 4))
    assert server.get("/recommend", user="u1", allow=["i50", "i51", "i52"], exclude="i51") == close_to(
        model.recommend(["u1"], allow=["i50", "i52"])
    )
    own = [{"item": "i1", "rating": 5, "text": "Lasted well"}]
    for query, body in (("?k=3", own), ("", {"reviews": own, "k": 3})):
        reply = server.http.post(f"/recommend{query}", json=body)
        assert reply.json() == close_to(model.recommend_to_visitor(own, 3))
    assert server.get("/similar", item="i1", k=3) == close_to(model.similar("i1", 3))
    assert server.get("/recommend", user="u1", reasons=True) == close_to(
        model.recommend(["u1"], reasons=True)
    )
    assert server.get("/useful", item="i1", stars=[1, 5], pair=True) == close_to(
        model.useful("i1", stars=[1, 5], pair=True)
    )
    assert server.get("/explain", user="u1", item="i2") == model.explain("u1", "i2").to_dict()
    assert server.get("/useful", item="i1", k=2) == close_to(model.useful("i1", 2))
    watched = plain(model.alerts("2020-01-20", watch="one"))
    assert server.get("/alerts", since="2020-01-20", watch="one") == watched != []
    assert server.get("/drift", item="i1") == plain(model.drift("i1"))
    assert server.get("/reviews", user="u1") == plain(model.reviews_by("u1")) != []
    assert "--model drr-bow" in server.http.get("/forecast?item=i1").json()["detail"]


def test_each_route_takes_its_documented_example_and_replies_by_its_schema(locked):
    user, item = {"user": "u1"}, {"item": "i1"}
    queries = {"/predict": user | item, "/explain": user | item, "/recommend": user | {"reasons": True}}
    queries |= {"/reviews": user, "/opinions": {"text": "Five stars"}, "/search": {"q": "stars"}}
    queries |= {"/alerts": {"watch": "one"}, "/topics": {"by": "item"}, "/health": {}}
    document = locked.get("/openapi.json")
    assert document["security"] == [{"token": []}]
    for path, methods in document["paths"].items():
        for method, operation in methods.items() if path != "/metrics" else ():
            schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
            assert "$ref" in json.dumps(schema), path
            if method == "post":
                body = operation["requestBody"]["content"]["application/json"]["schema"]["examples"][0]
                reply = locked.http.post(path, json=body)
            elif path != "/forecast":  # which needs a DRR model
                query = queries.get(path, item) if method == "get" else {"review": "absent"}
                reply = locked.http.request(method, path, params=query)
            else:
                continue
            assert reply.is_success, (method, path, reply.text)
            jsonschema.validate(reply.json(), schema | {"components": document["components"]})


def test_requests_that_share_a_batch_get_their_own_answers(server):
    model = rr.load(server.folder)
    users = [f"u{number % 12}" for number in range(48)]
    users[5::16] = ["7.12346E+12"] * 3  # refused, as a spreadsheet has rounded it

    def ask(at):
        queries = {"/predict": {"item": f"i{at}"}, "/recommend": {"k": 2 + at % 3}}
        return [server.http.get(path, params={"user": users[at]} | more) for path, more in queries.items()]

    with ThreadPoolExecutor(16) as pool:
        for at, (rating, top) in enumerate(pool.map(ask, range(48))):
            if users[at][0] == "7":
                assert rating.status_code == top.status_code == 422
            else:
                assert [rating.json()] == close_to(model.predict([(users[at], f"i{at}")]))
                assert top.json() == close_to(model.recommend([users[at]], 2 + at % 3))


def test_a_posted_review_is_on_disk_counts_at_once_and_only_once(server):
    user, item = "shop/7 & co", "new/item?"
    before = [server.get("/predict", user=user, item="i1"), server.get("/predict", user="u2", item=item)]
    assert [answer["basis"] for answer in before] == ["item", "user"]
    review = {"user": user, "item": item, "rating": 1, "text": "Broke at once"}
    assert server.post(review).json() == NO_CHANGE | {"added": 1}
    after = [server.get("/predict", user=user, item="i1"), server.get("/predict", user="u2", item=item)]
    for old, new in zip(before, after, strict=True):
        assert new["basis"] == "both" and new["prediction"] < old["prediction"]
    (stored,) = server.get("/reviews", user=user)
    assert plain(rr.load(server.folder).reviews_by(user)) == [stored]
    assert server.post(review, stored).json() == NO_CHANGE | {"repeats": 2}

    best = server.get("/recommend", user="u2")[0]["item"]
    server.post({"user": "u2", "item": best, "rating": 4})
    assert best not in [row["item"] for row in server.get("/recommend", user="u2")]


def test_posts_that_share_a_commit_get_their_own_outcomes(server):
    reviews = [REVIEW | {"user": "crowd", "item": f"i{at // 2}"} for at in range(24)]
    reviews += [REVIEW | {"user": "crowd", "rating": 9}] + [REVIEW | {"user": "Anonymous"}] * 3
    before = server.get("/health")["reviews"]
    with ThreadPoolExecutor(len(reviews)) as pool:
        replies = list(pool.map(server.post, reviews))
    assert [at for at, reply in enumerate(replies) if reply.is_error] == [24]
    added = [reply.json().get("added") for reply in replies]
    assert [added[at] + added[at + 1] for at in range(0, 24, 2)] == [1] * 12
    assert (sum(added[25:]), server.get("/health")["reviews"]) == (3, before + 15)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"time": "2150-01-01"}, "dated in the future (first: row 2)"),
        ({"time": "9999-12-31T23:59:59-10:00"}, "too far"),
        ({"time": "soon"}, "body.1.time"),
        ({"time": 2024}, "write it like 2024-01-31"),
        ({"time": "45000"}, "write it like 2024-01-31"),
        ({"time": 20241301}, "body.1.time"),
        ({"time": True}, "true or false"),
        ({"rating": True}, "true or false"),
        ({"helpful": True}, "true or false"),
        ({"rating": 0}, "rating from 1 to 5"),
        ({"rating": 6}, "rating from 1 to 5"),
        ({"rating": float("nan")}, "body.1.rating"),
        ({"item": " "}, "no item"),
        ({"text": "\ud800"}, "body.1.text"),
        ({"txet": "Fine"}, "body.1.txet"),
        ({"text": "x" * (limits.TEXT_CHARACTERS + 1)}, "at most"),
    ],
)
def test_one_faulty_review_refuses_the_whole_post(server, change, complaint):
    body = json.dumps([REVIEW | {"user": "refused"}, REVIEW | {"user": "refused", "item": "i2"} | change])
    reply = server.http.post("/reviews", content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code == 422
    assert complaint in reply.json()["detail"]
    assert server.get("/reviews", user="refused") == []


@pytest.mark.parametrize(
    "time", [20240131, "20240131", 202401310000, 20240131000000, 1706659200, 1706659200000]
)
def test_a_time_in_digits_is_read_as_in_an_export(server, time):
    server.post(REVIEW | {"user": f"at {time!r}", "time": time}).raise_for_status()
    assert server.get("/reviews", user=f"at {time!r}")[0]["time"] == "2024-01-31T00:00:00"


def test_posted_text_is_kept_as_typed(server):
    typed = {
        "title": "<s>5</s> 3 &amp; more",
        "text": 'Use <b> for bold: <a href="https://example.com">see</a>',
    }
    server.post(REVIEW | {"user": "typist"} | typed).raise_for_status()
    assert typed.items() <= server.get("/reviews", user="typist")[0].items()


def test_limits(server):
    assert server.http.get("/recommend", params={"user": "u1", "k": limits.K + 1}).status_code == 422
    assert server.post(*[REVIEW] * (limits.REVIEWS + 1)).status_code == 422
    assert server.http.post("/predict", json=[{"user": 1, "item": 1}] * (limits.PAIRS + 1)).status_code == 422
    large, kind = b" " * limits.BODY_BYTES + b"[]", {"Content-Type": "application/json"}
    for content in (large, iter([large[:99], large[99:]])):
        assert server.http.post("/predict", content=content, headers=kind).status_code == 413
    assert server.http.post("/predict", content="[" * 100_000, headers=kind).status_code == 400


def test_erasing_leaves_nothing_in_answers_files_logs_or_metrics(server):
    address = "Zebrafish@example.com"
    server.post(REVIEW | {"user": address, "text": "Zebrafish " * 900}).raise_for_status()
    assert server.get("/useful", item="i1")[0]["user"] == rr.user_key(address)
    assert server.get("/reviews", user=address)[0]["user"] == address
    assert server.http.delete("/reviews", params={"user": address.lower()}).json() == {
        "erased": 1,
        "orders": 0,
    }
    assert server.get("/reviews", user=address) == []
    assert server.post(REVIEW | {"user": address}).status_code == 422
    server.http.get(f"/{address}")
    seen = [server.log, *(server.http.get(path).text for path in ("/metrics", "/useful?item=i1&k=99"))]
    everything = "".join(seen).encode() + shops.contents(server.folder)
    assert b"ebrafish" not in everything and rr.user_key(address).encode() not in everything
    assert 'reviewrec_request_seconds_count{method="DELETE",route="/reviews",status="200"} 1' in seen[1]


def test_a_review_is_edited_withdrawn_removed_and_restored_by_its_id(server):
    def texts():
        return [(review["text"], review["helpful"]) for review in server.get("/reviews", user="editor")]

    review = REVIEW | {"user": "editor", "review_id": 77, "text": "Axolotl"}
    assert server.post(review).json()["added"] == 1
    assert server.post(review | {"text": "Quokka", "time": None}).json() == NO_CHANGE | {"updated": 1}
    assert server.post(review | {"text": None, "helpful": 3}).json()["updated"] == 1
    assert texts() == [("Quokka", 3)] and b"Axolotl" not in shops.contents(server.folder)
    assert server.post(review | {"status": "spam"}).json() == NO_CHANGE | {"removed": 1}
    assert texts() == [] and b"Quokka" not in shops.contents(server.folder)
    assert server.post(review).json()["added"] == 1
    assert server.http.delete("/reviews?review=77").json() == {"removed": 1}
    assert texts() == [] and b"Axolotl" not in shops.contents(server.folder)
    assert "Nothing was removed" in server.http.delete("/reviews?review=77").json()["detail"]
    assert "Nothing was erased" in server.http.delete("/reviews?user=nobody").json()["detail"]
    for query in ("", "?review=77&user=editor"):
        assert server.http.delete(f"/reviews{query}").status_code == 422
    assert server.post(review).json()["added"] == 1


@pytest.mark.parametrize(
    "later", [{"text": "Sorted"}, {"text": "It is a fine lamp, all in all", "time": None}]
)
def test_a_posted_edit_takes_the_old_text_out_of_the_saved_files(server, later):
    review = REVIEW | {"user": str(later), "text": "It is a fine lamp, all in all", "title": "Pangolin"}
    server.post(review).raise_for_status()
    rr.LiveModel(server.folder).save()
    assert b"Pangolin" in shops.contents(server.folder)
    assert server.post(review | later | {"title": ""}).json() == NO_CHANGE | {"updated": 1}
    assert b"Pangolin" not in shops.contents(server.folder)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "shop.example"}, 403),
        ({"Host": "127.0.0.1.shop.example:80"}, 403),
        ({"Origin": "https://shop.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:1", "Host": "localhost:2"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://localhost:2", "Host": "localhost:2"}, 200),
        ({"Sec-Fetch-Site": "same-origin", "Host": "[::1]:2"}, 200),
    ],
)
def test_another_website_can_neither_read_nor_write(server, headers, status):
    user = str(headers)
    written = server.http.post("/reviews", json=[REVIEW | {"user": user}], headers=headers)
    read = server.http.get("/reviews", params={"user": user}, headers=headers)
    assert written.status_code == read.status_code == status
    assert "access-control-allow-origin" not in read.headers
    assert len(server.get("/reviews", user=user)) == (status == 200)


def test_with_a_token_every_route_but_health_needs_it(locked):
    paths = locked.get("/openapi.json")["paths"]
    routes = [(method, path) for path in paths for method in paths[path] if path != "/health"]
    with httpx.Client(base_url=locked.url, trust_env=False) as stranger:
        for method, path in [*routes, ("get", "/"), ("get", "/docs"), ("get", "/openapi.json")]:
            for sent in ("", f"Bearer {TOKEN}x", "Basic ?", TOKEN):
                assert stranger.request(method, path, headers={"Authorization": sent}).status_code == 401
        assert stranger.get("/health").json() == {"status": "ok"}
        assert "Basic" in stranger.get("/docs").headers["WWW-Authenticate"]
        assert "://" not in stranger.get("/docs", auth=("anyone", TOKEN)).raise_for_status().text
    assert locked.get("/health")["model"] == "bias"
    assert TOKEN not in locked.log


ODD_IDS = [
    "u1",
    "i1",
    0,
    -7,
    2**63 - 1,
    1e15,
    0.1,
    "007",
    "^.*$",
    "a\x00b",
    "名前",
    "a@b.co",
    "Guest",
    "x" * 1000,
]
ODD_TEXTS = [
    None,
    "",
    " ",
    "\x00",
    "<b>",
    "&#x110000;",
    "&#0;",
    "👍" * 999,
    "Five Stars",
    "\u202e",
    "a" * 99_999,
]
ODD_TIMES = [None, 20240131, "1900-01-01", "1969-12-31T23:59:59.999999", "2020-01-05T00:00:00+14:00", 1.5e12]


def test_odd_but_valid_reviews_are_stored_and_break_no_route(locked):
    rng = random.Random(0)
    for _ in range(12):
        choices = {"user": ODD_IDS, "item": ODD_IDS, "time": ODD_TIMES, "title": ODD_TEXTS, "text": ODD_TEXTS}
        lot = [
            {key: rng.choice(values) for key, values in choices.items()} | {"rating": rng.uniform(1, 5)}
            for _ in range(rng.choice([1, 3]))
        ]
        guests = sum(
            review["user"] in ("Guest", 0) for review in lot
        )  # who may be other people the second time
        assert locked.post(*lot).is_success and locked.post(*lot).json()["added"] <= guests, lot
        assert locked.http.post("/recommend?reasons=1", json=lot).is_success, locked.log
        user, item = {"user": lot[0]["user"]}, {"item": lot[0]["item"]}
        queries = {"/predict": user | item, "/explain": user | item, "/recommend": user | {"reasons": True}}
        queries |= {"/similar": item, "/useful": item, "/drift": item, "/reviews": user}
        for path, query in queries.items():
            assert locked.http.get(path, params=query).is_success, (path, query, locked.log)
    assert len(rr.load(locked.folder).history.reviews) == locked.get("/health")["reviews"]


def test_generated_requests_get_no_server_error(locked):
    schema = schemathesis.openapi.from_dict(locked.get("/openapi.json"))
    statuses = []
    for found in schema.get_all_operations():
        for mode in GenerationMode:
            operation = found.ok()
            if not (operation.body or operation.query):
                continue

            @settings(
                max_examples=8,
                derandomize=True,
                database=None,
                deadline=None,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
            )
            @given(operation.as_strategy(generation_mode=mode))
            def send(case):
                reply = case.call(
                    base_url=locked.url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=120
                )
                statuses.append(reply.status_code)
                assert reply.status_code < 500, locked.log

            send()
    assert {200, 422} <= set(statuses)
