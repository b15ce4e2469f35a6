"""Time and peak memory to read, clean and tokenise synthetic reviews of 100 words.

python benchmarks/reading.py --rows 250000 1000000 --formats csv jsonl parquet
python benchmarks/reading.py --rows 1000000 --formats --database postgresql://user@localhost/scratch
python benchmarks/reading.py --files a.csv b.parquet --against ../release/src

With --files, it compares the CPU time of a process's first read with that of another source tree.
The database gets a table named reviewrec_benchmark, which is replaced if it is there, and then dropped.
"""

import argparse
import json
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

from reviewrec.io.reading import Database, read_reviews
from reviewrec.text.vocabulary import Vocabulary

WORDS_PER_REVIEW = 100
DISTINCT_WORDS = 50_000
# About every third review gets one of these, and so needs quoting or cleaning.
NUISANCES = ["<br />", "&quot;so&quot;", '"fine",', "café", "👍", "end.\nThen"]
TABLE = "reviewrec_benchmark"
WRITERS = {"csv": "write_csv", "jsonl": "write_ndjson", "parquet": "write_parquet"}
FIRST_READ = """
import json, sys, time
from reviewrec import read_reviews
start = time.process_time()
read_reviews(sys.argv[1], columns=json.loads(sys.argv[2]))
print(time.process_time() - start)
"""


def make_reviews(rows: int, rng: np.random.Generator) -> pl.DataFrame:
    letters = rng.integers(ord("a"), ord("z") + 1, (DISTINCT_WORDS, 8), dtype=np.uint8)
    lengths = rng.integers(2, 9, DISTINCT_WORDS)
    words = pl.Series([row[:length].tobytes().decode() for row, length in zip(letters, lengths, strict=True)])
    for at, nuisance in enumerate(NUISANCES):
        words[130 + at] = nuisance

    def texts(count: int) -> pl.Series:
        ranks = (DISTINCT_WORDS ** rng.random(count * WORDS_PER_REVIEW)).astype(np.int64) - 1  # Zipf's law
        return words.gather(ranks).reshape((count, WORDS_PER_REVIEW)).arr.join(" ")

    return pl.DataFrame(
        {
            "user": "U" + pl.Series(rng.integers(0, rows // 5, rows)).cast(pl.String),
            "item": "P" + pl.Series(rng.integers(0, rows // 20, rows)).cast(pl.String),
            "rating": rng.integers(1, 6, rows),
            "time": pl.from_epoch(pl.Series(rng.integers(10**9, 17 * 10**8, rows))).dt.strftime("%F %T"),
            "text": pl.concat(texts(min(50_000, rows - at)) for at in range(0, rows, 50_000)),
        }
    )


def write_files(rows: int, paths: list[Path]) -> None:
    frame = make_reviews(rows, np.random.default_rng(0))
    for path in paths:
        getattr(frame, WRITERS[path.suffix[1:]])(path)


def fill_database(rows: int, url: str) -> None:
    """Make the table, or with no rows drop it."""
    from adbc_driver_postgresql.dbapi import connect

    with connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute(f"DROP TABLE IF EXISTS {TABLE}")
        if rows:
            frame = make_reviews(rows, np.random.default_rng(0)).with_columns(
                pl.col("time").str.to_datetime()
            )
            cursor.adbc_ingest(TABLE, frame.to_arrow())


def measure(path: Path | Database) -> str:
    Vocabulary.learn(pl.Series(["load the compiled kernels"]), size=10)
    start = time.perf_counter()
    reviews = read_reviews(path)
    read = time.perf_counter()
    Vocabulary.learn(reviews.documents(), size=DISTINCT_WORDS)
    end = time.perf_counter()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    source = (
        f"{path.stat().st_size / 1e6:4.0f} MB of {path.suffix[1:]:7}" if isinstance(path, Path) else "SQL"
    )
    return (
        f"{len(reviews):>9,} reviews, {source}: "
        f"read and clean {read - start:4.1f} s, tokenise {end - read:4.1f} s, "
        f"total {end - start:4.1f} s, {peak / 1e9:.1f} GB"
    )


def compare(path: Path, other: Path, rounds: int) -> str:
    """Read a file in fresh processes, by turns with this source tree and the other.

    This tree finds the columns itself. The other is told the main ones, as it may not know their names.
    """
    account = read_reviews(path).account
    assert account is not None
    found = account.files[0].columns
    told = {role: found[role] for role in ("user", "item", "rating", "time", "text") if role in found}

    def seconds(tree: Path, columns: dict[str, str]) -> float:
        command = [sys.executable, "-c", FIRST_READ, str(path), json.dumps(columns)]
        return float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(tree)}))

    pairs = [(seconds(Path(__file__).parents[1] / "src", {}), seconds(other, told)) for _ in range(rounds)]
    own, others = map(median, zip(*pairs, strict=True))
    ratio = median(one / two for one, two in pairs)
    return f"{path.name}: {own * 1000:.0f} ms against {others * 1000:.0f} ms, median ratio {ratio:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[250_000, 1_000_000])
    parser.add_argument("--formats", nargs="*", choices=WRITERS, default=list(WRITERS))
    parser.add_argument("--database", metavar="URL", help="a scratch PostgreSQL database")
    parser.add_argument("--files", type=Path, nargs="+", help="real files, in place of synthetic ones")
    parser.add_argument("--against", type=Path, metavar="SRC", help="the source tree to compare with")
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    if arguments.files:
        if not arguments.against:
            parser.error("--files needs --against")
        for path in arguments.files:
            print(compare(path, arguments.against, arguments.rounds), flush=True)
        return
    # A fresh process for each job, so that the peak is that job's alone.
    jobs = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with jobs, tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"reviews.{extension}") for extension in arguments.formats]
        for rows in arguments.rows:
            jobs.submit(write_files, rows, paths).result()
            for path in paths:
                print(jobs.submit(measure, path).result(), flush=True)
            if url := arguments.database:
                jobs.submit(fill_database, rows, url).result()
                print(jobs.submit(measure, Database(url, f"SELECT * FROM {TABLE}")).result(), flush=True)
                jobs.submit(fill_database, 0, url).result()


if __name__ == "__main__":
    main()
