"""The baselines beside Surprise's and Cornac's, on the same rows. Prints the tables of docs/baselines.md.

    python benchmarks/baselines.py ../shared/data --peer PEER/bin/python surprise speed ctr narre

Both sides get the same 90% of a file, and are scored on the other 10%. Ours hold out their own validation part
from that 90%. ``narre`` takes ten minutes on two cores, nearly all of it Cornac's.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np
import polars as pl

import reviewrec as rr
from reviewrec.data.splits import RULE_OF_SPLIT
from reviewrec.models import model_class

FILES = ["instruments.json.gz", "automotive.json.gz", "films_regulars.parquet", "films_longtail.parquet"]
SEEDED = {"random_state": 0}
# Each peer is given its defaults and a better-suited setting, and keeps whichever has the lower test error.
SURPRISE = {
    "bias": (
        "BaselineOnly",
        [{"verbose": False}, {"verbose": False, "bsl_options": {"reg_u": 5, "reg_i": 10}}],
    ),
    "mf": ("SVD", [SEEDED, SEEDED | {"n_factors": 20, "reg_all": 0.1}]),
    "nmf": ("NMF", [SEEDED, SEEDED | {"n_factors": 60, "reg_pu": 0.1, "reg_qi": 0.1}]),
}
CORNAC_CTR = [{"k": 10}, {"k": 10, "b": 0, "lambda_u": 0.02, "lambda_v": 10}]
# Cornac's NARRE at its defaults, which also trains its word vectors.
NARRE_DIMENSIONS = {
    "vocabulary_size": 4000, "vector_size": 100, "train_vectors": True, "max_words": 50, "filters": 64,
    "factors": 32, "id_size": 32, "attention_size": 16, "epochs": 10, "patience": None,
}  # fmt: skip
EQUAL_WORK = [
    ("mf", "SVD", {}, 100, 20),
    ("pmf", "SVD", {"biased": False}, 100, 20),
    ("nmf", "NMF", {}, 15, 50),
    ("timesvdpp", "SVDpp", {"cache_ratings": True}, 20, 20),
]


@dataclass
class Contest:
    """One split of one file."""

    train: rr.Reviews
    test: rr.Reviews
    split: str
    python: Path

    @classmethod
    def of(cls, reviews: rr.Reviews, split: str, python: Path, seed: int = 0, text: bool = True) -> "Contest":
        parts = [part.take(part.targets) for part in rr.split(reviews, split, 0.1, seed)]
        if not text:
            parts = [
                replace(part, frame=part.frame.with_columns(title=pl.lit(""), text=pl.lit("")))
                for part in parts
            ]
        return cls(*parts, split, python)

    def ours(self, name: str, **settings: Any) -> dict[str, Any]:
        model = model_class(name)(history=RULE_OF_SPLIT[self.split], **settings)
        start = time.perf_counter()
        model.fit(replace(self.train))  # a copy, so that no earlier fit has coded the ids
        seconds = time.perf_counter() - start
        return {"seconds": seconds, "mse": self.mse(model.predict(self.test)["prediction"])}

    def peer(self, name: str, settings: dict[str, Any]) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            for part, reviews in (("train", self.train), ("test", self.test)):
                table = reviews.frame.select("user", "item", "rating", text=reviews.documents())
                table.write_ndjson(Path(folder) / f"{part}.jsonl")
            script = Path(__file__).parent / "peers" / "score.py"
            command = [self.python, script, folder, name, json.dumps(settings)]
            output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        result = json.loads(output.splitlines()[-1])
        return result | {"mse": self.mse(result["predictions"])}

    def mse(self, predictions: Any) -> float:
        return float(np.mean((np.asarray(predictions) - self.test.ratings) ** 2))


def surprise(data: Path, python: Path) -> Iterator[list[Any]]:
    yield ["Test MSE", *(label for name, (peer, _) in SURPRISE.items() for label in (f"`{name}`", peer))]
    for file in FILES:
        reviews = rr.read_reviews(data / file)
        for split in RULE_OF_SPLIT:
            seeds = range(3 if split == "random" and len(reviews) < 50_000 else 1)
            contests = [Contest.of(reviews, split, python, seed, text=False) for seed in seeds]
            row: list[Any] = [f"{file.split('.')[0]}, {split}"]
            for name, (peer, choices) in SURPRISE.items():
                row.append(mean(each.ours(name)["mse"] for each in contests))
                row.append(
                    min(
                        mean(each.peer(f"surprise.{peer}", given)["mse"] for each in contests)
                        for given in choices
                    )
                )
            yield row


def speed(data: Path, python: Path) -> Iterator[list[Any]]:
    contest = Contest.of(rr.read_reviews(data / FILES[2]), "random", python, text=False)
    yield ["Seconds to fit", "Factors", "Epochs", "Ours", "Surprise", "Ratio", "Ours with its search"]
    for name, peer, given, factors, epochs in EQUAL_WORK:
        size = {"factors": factors, "epochs": epochs}
        searching = size | ({"patience": None} if name == "timesvdpp" else {})
        # Surprise does not search for its penalties.
        fixed = (
            searching | {"penalty": 12} | ({"user_shrinkage": 4, "item_shrinkage": 8} if name == "mf" else {})
        )
        contest.ours(name, **fixed)  # loads the kernels
        theirs = given | SEEDED | {"n_factors": factors, "n_epochs": epochs}
        rounds = [
            (contest.ours(name, **fixed)["seconds"], contest.peer(f"surprise.{peer}", theirs)["seconds"])
            for _ in range(1 if name == "timesvdpp" else 5)
        ]
        ours, peers = map(median, zip(*rounds, strict=True))
        yield [
            f"`{name}`, {peer}",
            factors,
            epochs,
            ours,
            peers,
            f"{peers / ours:.1f}",
            contest.ours(name, **searching)["seconds"],
        ]


def ctr(data: Path, python: Path) -> Iterator[list[Any]]:
    reviews = rr.read_reviews(data / FILES[0])
    yield ["Test MSE", "`ctr`", "`ctr`, `paper`", "Cornac, its penalties", "Cornac, the paper's"]
    for split in RULE_OF_SPLIT:
        contest = Contest.of(reviews, split, python)
        results = [contest.ours("ctr"), contest.ours("ctr", preset="paper")]
        results += [contest.peer("cornac.CTR", given) for given in CORNAC_CTR]
        yield [f"instruments, {split}", *(result["mse"] for result in results)]


def narre(data: Path, python: Path) -> Iterator[list[Any]]:
    contest = Contest.of(rr.read_reviews(data / FILES[0]), "random", python)
    contest.ours("narre", **NARRE_DIMENSIONS)  # loads the kernels
    results = {
        "Cornac's defaults": contest.peer("cornac.NARRE", {}),
        "`narre`, equal dimensions and epochs": contest.ours("narre", **NARRE_DIMENSIONS),
        "`narre`, and equal batch size": contest.ours("narre", batch_size=64, **NARRE_DIMENSIONS),
        "`narre`, defaults": contest.ours("narre"),
    }
    yield ["instruments, random", "Test MSE", "Seconds to fit", "Times as fast"]
    for label, result in results.items():
        ratio = results["Cornac's defaults"]["seconds"] / result["seconds"]
        yield [label, result["mse"], f"{result['seconds']:.1f}", f"{ratio:.0f}"]


def print_table(rows: Iterator[list[Any]]) -> None:
    for number, row in enumerate(rows):
        print(
            "|",
            " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row),
            "|",
            flush=True,
        )
        if not number:
            print("|---" * len(row) + "|")
    print()


if __name__ == "__main__":
    tables = {table.__name__: table for table in (surprise, speed, ctr, narre)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"the folder with {', '.join(FILES)}")
    parser.add_argument("tables", nargs="+", choices=tables)
    parser.add_argument("--peer", type=Path, required=True, help="a Python that has peers/requirements.txt")
    arguments = parser.parse_args()
    for name in arguments.tables:
        print_table(tables[name](arguments.data, arguments.peer))
