"""The main job's time beside an earlier release's, in alternating runs; and two trainings at once beside one.

python benchmarks/against_release.py REVIEWS SRC [--copies 10] [--rounds 2]

SRC is the earlier release's src folder, whose `report` needs Plotly installed.
The main job is `train` and then `report`, with their defaults, on
REVIEWS repeated under new ids. Both sides first run on a small sample, so that their kernels are compiled.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import polars as pl

import reviewrec as rr


def seconds(*commands: list[str], source: Path = Path(rr.__file__).parents[1]) -> float:
    """Run some commands at the same time."""
    started, environment = time.perf_counter(), os.environ | {"PYTHONPATH": str(source)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    running = [
        subprocess.Popen([sys.executable, "-m", "reviewrec", *each], env=environment, **quiet)
        for each in commands
    ]
    if any([process.wait() for process in running]):  # noqa: C419
        sys.exit(f"Failed: {commands}")
    return time.perf_counter() - started


def main_job(reviews: str, **source: Path) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        train = seconds(["train", reviews, "-o", folder], **source)
        return train, seconds(["report", folder, "-o", "report.html"], **source)


def two_at_once(reviews: str, *options: str) -> None:
    first, second, third = (["train", reviews, "-o", tempfile.mkdtemp(dir="."), *options] for _ in range(3))
    alone, together = seconds(first), seconds(second, third)
    print(*options, f"{alone:.1f} s alone, {together:.1f} s for two, {together / alone:.2f} times as long")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reviews", type=Path)
    parser.add_argument("source", type=lambda path: Path(path).resolve())
    parser.add_argument("--copies", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    frame = rr.read_reviews(arguments.reviews).frame.select("user", "item", "rating", "time", "title", "text")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        copies = (frame.with_columns(pl.col("user", "item") + f"-{copy}") for copy in range(arguments.copies))
        pl.concat(copies).write_parquet("large.parquet")
        frame.write_parquet("once.parquet")
        frame.sample(3000, seed=0).write_parquet("small.parquet")
        sides = {"now": {}, "release": {"source": arguments.source}}
        for source in sides.values():
            main_job("small.parquet", **source)
        runs = [
            {side: main_job("large.parquet", **source) for side, source in sides.items()}
            for _ in range(arguments.rounds)
        ]
        for side in sides:
            train, report = (median(each[side][step] for each in runs) for step in range(2))
            print(
                f"{side}: train {train:.1f} s, report {report:.1f} s, together {train + report:.1f} s",
                flush=True,
            )
        seconds(["train", "small.parquet", "-o", "warm", "--model=mahr", "--no-topics"])
        two_at_once("once.parquet", "--model=blend")
        two_at_once("once.parquet", "--model=mahr", "--no-topics")
