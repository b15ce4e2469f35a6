"""The manual's nightly job keeps a model in step with a PostgreSQL table."""

import re
import subprocess
from pathlib import Path

import pytest

import reviewrec as rr
from tests.io.reading.test_database import ENCODED, PASSWORD, server  # noqa: F401

SCRIPT = re.search(r"```bash\n(.*?)```", (Path(__file__).parents[1] / "docs/running.md").read_text(), re.S)[1]
FIRST = """
DROP TABLE reviews;
CREATE TABLE reviews AS SELECT n AS id, 'c' || n % 41 AS customer_id, 'P' || n % 7 AS product_id,
    1 + n % 5 AS rating, timestamptz '2024-01-01 09:13+00' + n * interval '1 day' AS created_at,
    'The pot is fine, says ' || n AS body, 'approved' AS status FROM generate_series(1, 200) n;
"""
SECOND = """
INSERT INTO reviews SELECT n, 'd' || n, 'P1', 2, '2024-09-01', 'The lid broke, says ' || n, 'approved'
    FROM generate_series(201, 204) n;
UPDATE reviews SET rating = 1, body = 'On second thoughts it leaks', created_at = '2024-09-02' WHERE id = 4;
UPDATE reviews SET status = 'spam' WHERE id = 5;
DELETE FROM reviews WHERE id = 6;
"""
THIRD = """
DELETE FROM reviews WHERE id IN (4, 201);
UPDATE reviews SET body = 'The new lid holds' WHERE id = 202;
UPDATE reviews SET status = 'approved' WHERE id = 5;
"""


def test_three_nights_with_edits_and_removals(server, cli, monkeypatch):  # noqa: F811
    from adbc_driver_postgresql import dbapi

    def night(change):
        """Change the table, and run the script. The shell names its commands, which run in this process."""
        with (
            dbapi.connect(f"postgresql://shop:{ENCODED}@{server}", autocommit=True) as db,
            db.cursor() as cursor,
        ):
            for statement in filter(str.strip, change.split(";")):
                cursor.execute(statement)
            cursor.execute("SELECT id::text, rating::float8, body FROM reviews WHERE status = 'approved'")
            table = set(cursor.fetchall())
        shim = 'exec 3>&1; reviewrec() { printf "%s\\t" "$@" >&3; echo >&3; }\n'
        for line in subprocess.check_output(["sh", "-c", shim + SCRIPT], text=True).splitlines():
            status, _, said = cli(*line.split("\t")[:-1])
            assert status == 0, said
        return table

    def known():
        return set(rr.load_reviews("model").frame.select("review_id", "rating", "text").iter_rows())

    monkeypatch.setenv("SHOP_DB", f"postgresql://shop@{server}")
    monkeypatch.setenv("REVIEWREC_DB_PASSWORD", PASSWORD)
    assert night(FIRST) == known()
    assert night(SECOND) == known()
    rr.load("model").save("backup")
    erased = set(rr.load("model").reviews_by("c7").select("review_id", "rating", "text").iter_rows())
    assert cli("forget", "model", "--user", "c7")[0] == 0 and len(erased) == 5
    third = night(THIRD) - erased
    assert third == known()

    rr.load("backup").save("model")
    assert third == known()
    assert (
        cli(
            "catalogue",
            "model",
            f"postgresql://shop@{server}",
            "--query",
            "SELECT id, 0 AS stock FROM products",
        )[0]
        == 0
    )
    assert rr.load("model").recommend(["d203"], floor=1).is_empty()
    with pytest.raises(AssertionError, match="Is it whole"):
        night("DELETE FROM reviews WHERE id < 100")
    assert third == known()
