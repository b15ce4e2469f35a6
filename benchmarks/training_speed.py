"""MAHR's training speed, beside Cornac's NARRE in the same run. Run it with `make benchmark`.

Our runs are taken before and after the peer's, and their median is reported, since a shared machine's speed
drifts.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

HERE = Path(__file__).parent


def run(*command: str | Path) -> dict[str, Any]:
    """A command's last line of JSON, if it prints any, with its wall time and peak memory."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(map(str, command))}")
    measured = {"wall": time.perf_counter() - started, "peak_gb": usage.ru_maxrss * 1024 / 1e9}
    return json.loads(output.splitlines()[-1] if output else "{}") | measured


def train(data: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        return run(
            sys.executable,
            "-m",
            "reviewrec",
            "train",
            data,
            "-o",
            folder,
            "--model",
            "mahr",
            "--json",
            "--no-topics",
        )


def epoch_seconds(runs: list[dict[str, Any]]) -> float:
    return median(epoch["seconds"] for each in runs for epoch in each["epochs"][1:])


def beside_cornac(data: Path, peer: Path, repeats: int) -> None:
    train(data)  # warms the kernel cache
    runs = [train(data) for _ in range(repeats)]
    cornac = run(peer, HERE / "peers" / "cornac_narre.py", data, "--epochs", "1")
    runs += [train(data) for _ in range(repeats)]
    print(f"{data.name}: {cornac['versions']}; ours stops after {len(runs[0]['epochs']) - 1} epochs")
    for label, ours, theirs in [
        ("train command / default fit", median(each["wall"] for each in runs), cornac["default_fit_seconds"]),
        ("one epoch", epoch_seconds(runs), median(cornac["epoch_seconds"])),
    ]:
        print(f"  {label:<28} ours {ours:7.3f} s   Cornac {theirs:6.1f} s   {theirs / ours:4.0f} times")


def throughput(data: Path) -> None:
    result = train(data)  # first, while this process is small: a child's peak memory starts at its parent's

    import reviewrec as rr
    from reviewrec.text.vocabulary import Vocabulary

    trained_on, _ = rr.split(rr.read_reviews(data), result["scores"]["split"])
    tokens = len(Vocabulary([]).encode(trained_on.documents(), result["settings"]["max_words"]).ids)
    seconds = epoch_seconds([result])
    print(f"{data.name}: {tokens:,} tokens, through both towers and back in {seconds:.2f} s")
    print(f"  {tokens / seconds / 1e6:.1f} million tokens a second")
    epochs = len(result["epochs"]) - 1
    print(f"  train command {result['wall']:.1f} s, {epochs} epochs, {result['peak_gb']:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="the folder with instruments.json.gz and films_regulars.parquet"
    )
    parser.add_argument("--peer", type=Path, required=True, help="a Python that has peers/requirements.txt")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    beside_cornac(arguments.data / "instruments.json.gz", arguments.peer, arguments.repeats)
    throughput(arguments.data / "films_regulars.parquet")
