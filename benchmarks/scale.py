"""Time and peak memory at the shapes of the MAHR paper's Electronics and Books, on synthetic reviews.

python benchmarks/scale.py WORK electronics books books_server growth workers worker_memory

WORK is a folder for the made-up files and the models, which are kept for the next run. Books needs 25 GB
there and in TMPDIR together. The peak is the resident size, mapped files included.
"""

import argparse
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import psutil
from training_speed import run

COMMAND = sys.executable, "-m", "reviewrec"


class Shape(NamedTuple):
    reviews: int
    users: int
    items: int
    words: int


ELECTRONICS, BOOKS = Shape(1_700_000, 192_000, 63_000, 120), Shape(8_900_000, 709_000, 368_000, 112)


def made(work: Path, shape: Shape) -> Path:
    """In a process of its own, as a child's peak memory starts at its parent's."""
    path = work / f"{shape.reviews}-{shape.words}.parquet"
    skew = {
        "changed_item_reviews": min(100_000, shape.reviews // 17),
        "top_user_reviews": min(10_000, shape.reviews // 170),
    }
    call = f"rr.write_table(rr.synthetic_sample(**{shape._asdict() | skew}).reviews.frame, sys.argv[1])"
    if not path.exists():
        subprocess.run([sys.executable, "-c", f"import sys, reviewrec as rr; {call}", path], check=True)
    return path


def timed(label: str, *arguments: Any) -> dict[str, Any]:
    result = run(*COMMAND, *map(str, arguments))
    print(f"{label:<32}{result['wall']:7.1f} s {result['peak_gb']:5.1f} GB", flush=True)
    if "epochs" in result:
        epochs = [round(epoch["seconds"]) for epoch in result["epochs"][1:]]
        print(f"  validation MSE {result['scores']['mse']:.4f}", f"epochs of {epochs} s" * bool(epochs))
    return result


def electronics(work: Path) -> None:
    timed(
        "Electronics, train",
        "train",
        made(work, ELECTRONICS),
        "-o",
        work / "electronics",
        "--json",
        "--no-topics",
    )


def books(work: Path) -> None:
    options = "--model", "mahr", "--set", "epochs=1", "--json"
    timed(
        "Books, an epoch of MAHR", "train", made(work, BOOKS), "-o", work / "books", *options, "--no-topics"
    )


def books_server(work: Path) -> None:
    """Serve the model that `books` made. The posts stay in its folder."""
    import polars as pl
    from everything import review, seconds, served

    rows = pl.scan_parquet(made(work, BOOKS)).select("user", "item").gather_every(400_000).collect()
    started = time.perf_counter()
    with served(str(work / "books")) as client:
        client.get("predict", params=rows.row(0, named=True))
        print(f"First prediction after {time.perf_counter() - started:.1f} s", flush=True)
        (server,) = psutil.Process().children()
        while server.cpu_percent(1) > 10:
            pass
        print(f"Warmed up after {time.perf_counter() - started:.0f} s")
        pairs = rows.with_columns(pl.col("item").reverse()).to_dicts()
        for name, times in {
            "prediction": [seconds(client.get, "predict", params=pair) for pair in pairs],
            "post": [seconds(client.post, "reviews", json=review(pair)) for pair in pairs],
        }.items():
            print(f"A {name}: median {1000 * median(times):.0f} ms, longest {1000 * max(times):.0f} ms")
        # A post that follows a prediction also brings its user's and its item's vectors up to date.
        times = [
            (client.get("predict", params=pair), seconds(client.post, "reviews", json=review(pair)))[1]
            for pair in rows.with_columns(pl.col("item").shift(1)).drop_nulls().to_dicts()
        ]
        print(f"A post among predictions: median {1000 * median(times):.0f} ms, longest {max(times):.1f} s")
        memory = server.memory_info()
        print(
            f"{(memory.rss - memory.shared) / 1e9:.1f} GB of its own, and {memory.shared / 1e9:.1f} GB mapped"
        )


def growth(work: Path) -> None:
    for reviews in (100_000, 1_000_000):
        model, source = (
            work / f"model-{reviews}",
            made(work, Shape(reviews, reviews // 9, reviews // 27, 120)),
        )
        timed(f"{reviews:,}, train", "train", source, "-o", model, "--json", "--no-topics")
        timed(f"{reviews:,}, recommend --all", "recommend", model, "--all", "-o", work / "lists.parquet")
        timed(f"{reviews:,}, drift --all", "drift", model, "--all", "-o", work / "drift.parquet")
        timed(f"{reviews:,}, report", "report", model, "-o", work / "report.html")


def workers(work: Path) -> None:
    source = made(work, Shape(100_000, 100_000 // 9, 100_000 // 27, 120))
    for team in ([], ["--workers", "2"]):  # these print their validation error, and the bytes of a step
        options = "--model", "mahr", "--set", "epochs=4", *team
        subprocess.run([*COMMAND, "train", source, "-o", work / "team", *options, "--no-topics"], check=True)


def worker_peak(work: Path, reviews: int, count: int) -> float:
    """The largest peak among the Ray workers in one epoch of MAHR, in bytes. Short texts keep it quick."""
    source = made(work, Shape(reviews, reviews // 9, reviews // 27, 20))
    options = "--model", "mahr", "--set", "epochs=1", "--workers", str(count), "--no-topics"
    peak = 0
    with psutil.Popen([*COMMAND, "train", source, "-o", work / "team", *options]) as training:
        while training.poll() is None:
            time.sleep(0.2)
            with suppress(psutil.NoSuchProcess, OSError, IndexError):  # a process may end at any point
                for process in training.children(recursive=True):
                    if "RayTrainWorker" in "".join(process.cmdline()):
                        status = Path(f"/proc/{process.pid}/status").read_text()
                        peak = max(peak, 1024 * int(status.split("VmHWM:")[1].split()[0]))
    if training.returncode:
        sys.exit("Training failed.")
    print(f"{reviews:,} reviews, {count} workers: a worker peaks at {peak / 1e9:.3f} GB", flush=True)
    return peak


def worker_memory(work: Path) -> None:
    """A small run gives the memory of the libraries and the network, and the rest grows with the reviews."""
    small, large = 20_000, 1_000_000
    fixed = worker_peak(work, small, 2)
    for count in (2, 4):
        each = (worker_peak(work, large, count) - fixed) / (large / count - small / 2)
        print(f"  {each:,.0f} bytes for each review of its share", flush=True)


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (electronics, books, books_server, growth, workers, worker_memory)
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for name in arguments.parts:
        parts[name](arguments.work)
