"""MAHR's training speed, beside Cornac's NARRE in the same run. Run it with `make benchmark`.

Our runs are taken before and after the peer's, and their median is reported, since a shared machine's speed
drifts.
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

HERE = Path(__file__).parent
MAHR = ("--model", "mahr", "--no-topics")
SETS = ("instruments", "automotive")
PARTS = (*SETS, "films", "limit", "first-use")


def run(*command: str | Path, **environment: str) -> dict[str, Any]:
    """A command's last line of JSON, if it prints any, with its wall time and peak memory."""
    started = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=os.environ | environment
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(map(str, command))}")
    measured = {"wall": time.perf_counter() - started, "peak_gb": usage.ru_maxrss * 1024 / 1e9}
    return json.loads(output.splitlines()[-1] if output else "{}") | measured


def train(data: Path, options: tuple[str, ...] = MAHR, **environment: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        return run(
            sys.executable, "-m", "reviewrec", "train", data, "-o", folder, "--json", *options, **environment
        )


def epoch_seconds(runs: list[dict[str, Any]]) -> float:
    return median(epoch["seconds"] for each in runs for epoch in each["epochs"][1:])


def beside_cornac(data: Path, peer: Path | None, repeats: int) -> None:
    train(data)  # warms the kernel cache
    runs = [train(data) for _ in range(repeats)]
    if peer is None:
        wall = median(each["wall"] for each in runs)
        print(f"{data.name}: train command {wall:.2f} s, one epoch {epoch_seconds(runs):.3f} s")
        return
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


def first_use(data: Path) -> None:
    for label, options in ("the default model", ()), ("MAHR without topics", MAHR):
        with tempfile.TemporaryDirectory() as kernels:
            first, second = (train(data, options, NUMBA_CACHE_DIR=kernels)["wall"] for _ in range(2))
        print(f"First use of {label}: {first:.1f} s, then {second:.1f} s: {first - second:.1f} s to compile")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="the folder with the two Amazon sets and films_regulars.parquet"
    )
    parser.add_argument("--peer", type=Path, help="a Python that has peers/requirements.txt")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    # pip does this when it installs. A checkout under PYTHONDONTWRITEBYTECODE would parse it in every run.
    compileall.compile_dir(Path(find_spec("reviewrec").origin).parent, quiet=1)
    files = {name: arguments.data / f"{name}.json.gz" for name in SETS}
    films = arguments.data / "films_regulars.parquet"
    for name in SETS:
        if name in arguments.only:
            beside_cornac(files[name], arguments.peer, arguments.repeats)
    if "films" in arguments.only:
        throughput(films)
    if "limit" in arguments.only:
        subprocess.run([sys.executable, HERE / "kernel_limit.py", files["instruments"], films], check=True)
    if "first-use" in arguments.only:
        first_use(files["instruments"])
