"""The default model's lists beside tuned rivals, and its speed.

python benchmarks/recommending.py ../shared/data [--only ndcg speed catalogue]
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
from baselines import FILES
from training_speed import run

import reviewrec as rr
from reviewrec.evaluation.memory import PeakMemory

PAIRS, ITEMS, REVIEWS = 1_000_000, 100_000, 400_000
COMMAND = sys.executable, "-m", "reviewrec"


def seconds(call, *arguments) -> float:
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


def ndcg(data: Path) -> None:
    for file in FILES:
        table = rr.evaluate_ranking(data / file, {"blend": rr.Blend()}, split="time")
        for row in table.to_dicts():
            figures = (f"{key} {row[key]:.3f}" for key in ("ndcg", "ndcg_new", "ndcg_one", "coverage"))
            print(f"{file:<24}{row['model']:<12}", *figures, flush=True)


def speed(data: Path) -> None:
    for file in (FILES[0], FILES[2]):
        with tempfile.TemporaryDirectory() as folder:
            trained = run(*COMMAND, "train", data / file, "-o", folder, "--json")
            model, rng = rr.load(folder), np.random.default_rng(0)
        ids = model.history.reviews.ids
        pairs = pl.DataFrame(
            {side: each.names[rng.integers(len(each), size=PAIRS)] for side, each in ids.items()}
        )
        first, again = (PAIRS / seconds(model.predict, pairs) for _ in range(2))
        print(f"{file}: train {trained['wall']:.1f} s; {first:,.0f} pairs a second, then {again:,.0f}")


def catalogue(_: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rr.synthetic_sample(REVIEWS, items=ITEMS, words=20).reviews.frame.write_parquet(
            folder / "all.parquet"
        )
        trained = run(*COMMAND, "train", folder / "all.parquet", "-o", folder / "model", "--json")
        print(f"{ITEMS:,} items: train {trained['wall']:.0f} s, {trained['peak_gb']:.1f} GB")
        model = rr.load(folder / "model")
    users = model.history.reviews.ids["user"].names
    times = [1000 * seconds(model.recommend, user) for user in users.sample(300, seed=0)]
    print(f"  one user: median {median(times):.1f} ms, 95% within {np.percentile(times, 95):.1f} ms")
    with PeakMemory() as memory:
        took = seconds(model.recommend)
    print(f"  all {len(users):,} users: {took:.0f} s, peak {memory.megabytes / 1000:.1f} GB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ndcg, speed, catalogue)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"the folder with {', '.join(FILES)}")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments.data)
