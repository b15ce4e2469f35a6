"""A database as the source. PostgreSQL and MariaDB are real servers, which the tests start."""

import json
import os
import pwd
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import traceback
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

import reviewrec as rr
from reviewrec.io.reading.database import without_password
from tests import shops

PASSWORD = "s3cr@t/p:w#d"
ENCODED = "s3cr%40t%2Fp%3Aw%23d"
TABLES = """
CREATE EXTENSION citext;
CREATE TYPE mark AS ENUM ('approved', 'spam');
CREATE TABLE reviews AS SELECT n AS id, (n % 17)::numeric AS customer_id, 'P' || n % 7 AS product_id,
    (1 + n % 5)::numeric(2, 1) AS stars, timestamptz '2024-01-01 01:00+01' + n * interval '1 day' AS posted,
    ('Café number ' || n)::citext AS body, n % 2 = 0 AS is_incentivized, md5(n::text)::uuid AS review_uuid,
    (CASE n WHEN 101 THEN 'spam' ELSE 'approved' END)::mark AS status, '{"a": 1}'::jsonb AS extra,
    point(1, n) AS spot, ARRAY['a'] AS tags, n * interval '1 day' AS wait, inet '10.0.0.1' AS origin
    FROM generate_series(1, 101) n;
CREATE TABLE products AS SELECT 'P' || n AS id, 'S' || n AS sku, 'Pot ' || n AS name
    FROM generate_series(0, 6) n;
CREATE TABLE orders AS SELECT n AS customer_id, 'S' || n AS sku FROM generate_series(1, 3) n;
"""
ALL = "SELECT * FROM reviews ORDER BY id;"
MYSQL_TABLES = f"""
CREATE DATABASE shop CHARACTER SET utf8mb4;
CREATE TABLE shop.reviews (id INT UNSIGNED, customer_id BIGINT, sku VARCHAR(9), stars DECIMAL(2, 1),
    posted DATETIME, body TEXT, is_incentivized BOOL, status ENUM('approved', 'spam'), extra JSON, year YEAR);
INSERT INTO shop.reviews VALUES (1, 7, '007', 4.5, '2024-01-02 03:04:05', 'Café 👍', 1, 'approved', 1, 2024),
    (2, NULL, 'K1', 2, NULL, NULL, 0, 'approved', NULL, NULL), (3, 8, 'K1', 5, NULL, 'Buy', 0, 'spam', 1, 0);
CREATE USER shop@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';
GRANT ALL ON shop.* TO shop@'127.0.0.1';
"""


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


@pytest.fixture(scope="module")
def mariadb(tmp_path_factory):
    """Start MariaDB on a free port of this machine, and give its address."""
    pytest.importorskip("connectorx")
    if not (daemon := shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("needs the MariaDB server, as in: apt-get install mariadb-server-core")
    folder, port = tmp_path_factory.mktemp("mariadb"), free_port()
    (folder / "tables.sql").write_text("SET NAMES utf8mb4;" + MYSQL_TABLES, "utf-8")
    settings = [
        "--no-defaults",
        f"--datadir={folder}/data",
        "--skip-name-resolve",
        "--innodb-log-file-size=4M",
    ]
    settings += ["--user=root"] * (os.geteuid() == 0)
    subprocess.run(["mariadb-install-db", *settings, "--skip-test-db"], check=True, capture_output=True)
    settings += [
        f"--port={port}",
        "--bind-address=127.0.0.1",
        "--socket=socket",
        f"--init-file={folder}/tables.sql",
    ]
    with subprocess.Popen([daemon, *settings], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("ready for connections" in line for line in process.stderr)
            yield f"127.0.0.1:{port}/shop"
        finally:
            process.kill()


def test_mysql_gives_typed_reviews_and_is_never_changed(mariadb, monkeypatch, capfd):
    url = f"mysql://shop:{ENCODED}@{mariadb}"
    for query, cause in (
        ("DELETE FROM reviews RETURNING *", "READ ONLY"),
        ("SELECT * FROM x", "doesn't exist"),
    ):
        with pytest.raises(rr.DataError, match=cause) as refusal:
            rr.read_reviews(url, query=query)
        assert "s3cr" not in "".join([*traceback.format_exception(refusal.value), *capfd.readouterr()])
    monkeypatch.setenv("MYSQL_PWD", PASSWORD)
    for each in (url, f"mariadb://shop@{mariadb}"):
        frame = rr.read_reviews(each, query=ALL).frame
        assert frame.select("item", "rating", "time", "text", "gifted", "review_id").rows() == [
            ("007", 4.5, datetime(2024, 1, 2, 3, 4, 5), "Café 👍", True, "1"),
            ("K1", 2, None, "", False, "2"),
        ]
        assert frame["user"].str.head(9).to_list() == ["7", "anonymous"]


@pytest.fixture(scope="module")
def server():
    """Start PostgreSQL on a free port of this machine, and give its address."""
    pytest.importorskip("adbc_driver_postgresql")
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("needs the PostgreSQL server, as in: apt-get install postgresql")
    user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None  # The server refuses to run as root.
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        os.chown(folder, user or -1, -1)
        run(
            "initdb", "data", "-N", "-U", "shop", "-E", "UTF8", "--locale=C", "-A", "md5", "--pwfile=password"
        )
        settings = f"-p {port} -h 127.0.0.1 -k '' -c fsync=off"
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", settings)
        try:
            run("psql", "-X", f"postgresql://shop:{ENCODED}@127.0.0.1:{port}/postgres", "-c", TABLES)
            yield f"127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")


@pytest.mark.parametrize("url", ["shop:{encoded}@{at}", "shop:{raw}@{at}", "shop@{at}?password={encoded}"])
def test_postgresql_gives_typed_reviews(url, server):
    url = "postgresql://" + url.format(encoded=ENCODED, raw=PASSWORD, at=server)
    reviews = rr.read_reviews(url, query=ALL)
    first = reviews.frame.select("user", "item", "rating", "time", "text", "gifted").row(0)
    assert (len(reviews), first) == (100, ("1", "P1", 2, datetime(2024, 1, 2), "Café number 1", False))
    assert reviews.frame["review_id"][0] == "c4ca4238-a0b9-2382-0dcc-509a6f75849b"
    assert reviews.account.files[0].name == f"postgresql://shop@{server}"


@pytest.mark.parametrize("variable", ["REVIEWREC_DB_PASSWORD", "PGPASSWORD"])
def test_the_password_comes_from_the_environment(variable, server, monkeypatch):
    monkeypatch.setenv(variable, PASSWORD)
    pairs = rr.read_pairs(rr.Database(f"postgres://shop@{server}", ALL))
    assert pairs.select("user", "item").row(0) == ("1", "P1")


def test_three_queries_train_a_model_that_keeps_the_query_and_no_password(server, cli):
    url = f"postgresql://shop:{ENCODED}@{server}"
    others = ["--items-query", "SELECT * FROM products", "--orders-query", "SELECT * FROM orders"]
    status, out, err = cli("train", url, "--query", ALL, *others, "--model", "mean", "-o", "model")
    known = rr.load_reviews("model")
    assert (status, known.orders["item"].to_list(), len(known.item_names)) == (0, ["P1", "P2", "P3"], 7)
    status, added, more = cli("add", "model", url, "--json")
    assert (status, json.loads(added)["set_aside"]) == (0, {"already known": 100, "spam or unpublished": 1})
    saved = b"".join(path.read_bytes() for path in Path("model").iterdir())
    assert b"s3cr" not in saved + (out + err + more).encode()


@pytest.mark.parametrize(
    ("password", "query", "cause"),
    [
        (ENCODED, "SELECT * FROM nothing", "does not exist"),
        (ENCODED, "SELECT id, id FROM reviews", "two columns named"),
        (ENCODED, "SELECT point(1.5, 2.5) AS text", "Binary"),
        (ENCODED, "DELETE FROM reviews RETURNING *", "read-only"),
        (ENCODED, "SELECT id FROM reviews", "no rating or text"),
        (ENCODED, None, "--query"),
        ("s3cr-wrong", ALL, "password authentication failed"),
    ],
)
def test_no_error_shows_the_password(password, query, cause, server, capfd):
    with pytest.raises(rr.ReviewrecError, match=cause) as refusal:
        rr.read_reviews(f"postgresql://shop:{password}@{server}", query=query)
    assert "s3cr" not in "".join([*traceback.format_exception(refusal.value), *capfd.readouterr()])
    assert len(rr.read_reviews(f"postgresql://shop:{ENCODED}@{server}", query=ALL)) == 100


def test_the_commands_for_two_readings_have_no_password(server, cli):
    query = "SELECT stars AS food_rating, 1 + id % 4 AS staff_rating FROM reviews"
    status, _, err = cli("inspect", f"postgresql://shop:{ENCODED}@{server}", "--query", query)
    assert status == 2
    assert (
        f"reviewrec inspect postgresql://shop@{server} --query '{query}' --column rating=food_rating" in err
    )
    assert "s3cr" not in err


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("mysql+pymysql://ann:a@b:c/d@host/shop", "mysql+pymysql://ann@host/shop"),
        ("postgresql:/ann:pw@host/shop", "postgresql:/ann@host/shop"),
        (
            "postgresql://host:5432/shop?password=pw&sslmode=require",
            "postgresql://host:5432/shop?sslmode=require",
        ),
        ("--orders=postgresql://ann:pw@host/shop", "--orders=postgresql://ann@host/shop"),
        ("host=db user=ann password=pw", "host=db user=ann"),
        ("reviews?.csv", "reviews?.csv"),
    ],
)
def test_a_url_is_shown_without_its_password(url, shown):
    assert without_password(url) == shown
    assert repr(rr.Database(url)) == f"Database({shown!r}, None)"


def test_an_sqlite_file_may_mix_types_and_is_never_changed(tmp_path):
    path = tmp_path / "shop data.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            "CREATE TABLE r (email, sku, stars, body); "
            "INSERT INTO r VALUES ('a', 7, 5, 'Boils'), ('b', '007', '4', NULL);"
        )
        expected = [("7", 5, "Boils"), ("007", 4, "")]
        assert rr.read_reviews(path).frame.select("item", "rating", "text").rows() == expected
        connection.executescript("CREATE TABLE p (sku)")
    with pytest.raises(rr.SettingsError, match=r"Its tables are r, p.*--query"):
        rr.read_reviews(path)
    with pytest.raises(rr.DataError, match="readonly"):
        rr.read_reviews(path, query="DELETE FROM r")
    for url in (f"sqlite://{path}", f"sqlite:///{path}"):
        assert len(rr.read_reviews(url, query="SELECT * FROM r")) == 2


def test_lists_take_their_orders_from_the_database_that_the_command_reads(cli):
    with closing(sqlite3.connect("shop.db")) as connection, connection:
        connection.execute("CREATE TABLE r (user, item, rating)")
        connection.executemany(
            "INSERT INTO r VALUES (?, ?, ?)", shops.aisles().frame["user", "item", "rating"].rows()
        )
    reviews = ["shop.db", "--query", "SELECT * FROM r"]
    orders = ["--orders-query", "SELECT user, 'i4' AS item FROM r"]
    status, _, err = cli("evaluate", *reviews, *orders)
    assert (status, "Add --ranking" in err) == (2, True)

    def novelty(*more):
        ranking = ["--ranking", "--models", "mean", "--rivals", "popularity", "--json"]
        status, out, err = cli("evaluate", *reviews, *ranking, *more)
        assert status == 0, err
        return {row["model"]: row["novelty"] for row in json.loads(out)}["popularity"]

    assert novelty(*orders) == novelty(*orders, "--orders", "shop.db") != novelty()

    cli("train", *reviews, "--model", "mean", "-o", "model")
    status, _, err = cli("recommend", "model", "--users", *reviews, *orders)
    assert (status, "orders: " in err) == (0, True), err


def test_what_is_no_database(save):
    with pytest.raises(rr.SettingsError, match="needs a database"):
        rr.read_reviews(save("text\nBoils\n"), query="SELECT 1")
    with pytest.raises(rr.DataError, match="jdbc:postgresql:/ann@host/shop: No such file"):
        rr.read_reviews("jdbc:postgresql://ann:pw@host/shop")
    with pytest.raises(rr.DataError, match=r"oracle://ann@host/shop: a URL must start"):
        rr.read_reviews("oracle://ann:pw@host/shop", query="SELECT 1")
