"""The baselines beside Surprise's and Cornac's, on the same rows. The tables are in docs/performance.md.

    python benchmarks/baselines.py ../shared/data --peer PEER/bin/python surprise speed ctr narre narre_speed

``narre`` takes ten minutes on two cores, nearly all of it Cornac's.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median
from typing import Any

from contest import Contest

import reviewrec as rr
from reviewrec.data.splits import SPLIT_OF_RULE

FILES = ["instruments.json.gz", "automotive.json.gz", "films_regulars.parquet", "films_longtail.parquet"]
SURPRISE = {"bias": "BaselineOnly", "mf": "SVD", "nmf": "NMF"}
CORNAC_CTR = [{"k": 10}, {"k": 10, "b": 0, "lambda_u": 0.02, "lambda_v": 10}]
# Cornac's NARRE at its defaults, which also trains its word vectors.
NARRE_DIMENSIONS = {
    "vocabulary_size": 4000, "vector_size": 100, "train_vectors": True, "max_words": 50, "filters": 64,
    "factors": 32, "id_size": 32, "attention_size": 16, "epochs": 10, "patience": None,
}  # fmt: skip
OUR_NARRES = {
    "`narre`, equal dimensions and epochs": NARRE_DIMENSIONS,
    "`narre`, and Cornac's batch size and learning rate": NARRE_DIMENSIONS
    | {"batch_size": 64, "learning_rate": 1e-3},
    "`narre`, defaults": {},
}
EQUAL_WORK = [
    ("mf", "SVD", {}, 100, 20),
    ("pmf", "SVD", {"biased": False}, 100, 20),
    ("nmf", "NMF", {}, 15, 50),
    ("timesvdpp", "SVDpp", {"cache_ratings": True}, 20, 20),
]


def surprise(data: Path, python: Path) -> Iterator[list[Any]]:
    yield ["Test MSE", *(label for name, peer in SURPRISE.items() for label in (f"`{name}`", peer))]
    for file in FILES:
        reviews = rr.read_reviews(data / file)
        for split in SPLIT_OF_RULE.values():
            seeds = range(3 if split == "random" and len(reviews) < 50_000 else 1)
            contests = [Contest.of(reviews, split, python, seed) for seed in seeds]
            tuned = [each.tuned_surprise(list(SURPRISE.values())) for each in contests]
            row: list[Any] = [f"{file.split('.')[0]}, {split}"]
            for name, peer in SURPRISE.items():
                row.append(mean(each.ours(name)["mse"] for each in contests))
                row.append(mean(each[peer]["mse"] for each in tuned))
            yield row


def speed(data: Path, python: Path) -> Iterator[list[Any]]:
    contest = Contest.of(rr.read_reviews(data / FILES[2]), "random", python)
    yield ["Seconds to fit", "Factors", "Epochs", "Ours", "Surprise", "Times as fast", "Ours with its search"]
    for name, peer, given, factors, epochs in EQUAL_WORK:
        searching = {"factors": factors, "epochs": epochs} | (
            {"patience": None} if name == "timesvdpp" else {}
        )
        # Surprise does not search for its penalties.
        shrinkage = {"user_shrinkage": 4, "item_shrinkage": 8} if name == "mf" else {}
        fixed = searching | shrinkage | {"penalty": 12}
        theirs = given | {"random_state": 0, "n_factors": factors, "n_epochs": epochs}
        contest.ours(name, **fixed | {"epochs": 1})  # loads the kernels
        rounds = [
            (contest.ours(name, **fixed), contest.peer(f"surprise.{peer}", theirs, with_validation=False))
            for _ in range(1 if name == "timesvdpp" else 3)
        ]
        ours, peers = (median(each["seconds"] for each in side) for side in zip(*rounds, strict=True))
        searched = contest.ours(name, **searching)["seconds"]
        yield [f"`{name}`, {peer}", factors, epochs, ours, peers, f"{peers / ours:.1f}", searched]


def ctr(data: Path, python: Path) -> Iterator[list[Any]]:
    reviews = rr.read_reviews(data / FILES[0])
    yield ["Test MSE", "`ctr`", "`ctr`, `paper`", "Cornac, its penalties", "Cornac, the paper's"]
    for split in SPLIT_OF_RULE.values():
        contest = Contest.of(reviews, split, python)
        results = [contest.ours("ctr"), contest.ours("ctr", preset="paper")]
        results += [contest.peer("cornac.CTR", given) for given in CORNAC_CTR]
        yield [f"instruments, {split}", *(result["mse"] for result in results)]


def narre(data: Path, python: Path) -> Iterator[list[Any]]:
    contest = Contest.of(rr.read_reviews(data / FILES[0]), "random", python)
    yield ["instruments, random", "Test MSE"]
    for label, settings in OUR_NARRES.items():
        yield [label, contest.ours("narre", **settings)["mse"]]
    stopping = {"model_selection": "best", "user_based": False}
    yield ["Cornac, best of its 10 epochs on validation", contest.peer("cornac.NARRE", stopping)["mse"]]


def narre_speed(data: Path, python: Path) -> Iterator[list[Any]]:
    """Cornac's fit is worked out from part of one epoch, without its set-up."""
    contest = Contest.of(rr.read_reviews(data / FILES[0]), "random", python)
    contest.ours("narre", **NARRE_DIMENSIONS | {"epochs": 1})  # loads the kernels
    part = contest.peer("cornac.NARRE", {"max_iter": 1, "steps": 20}, with_validation=False)
    theirs = NARRE_DIMENSIONS["epochs"] * part["epoch_seconds"][0]
    yield ["instruments, random", "Seconds to fit", "Times as fast"]
    yield ["Cornac's defaults", f"{theirs:.0f}", ""]
    for label, settings in OUR_NARRES.items():
        ours = contest.ours("narre", **settings)["seconds"]
        yield [label, f"{ours:.1f}", f"{theirs / ours:.0f}"]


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
    tables = {table.__name__: table for table in (surprise, speed, ctr, narre, narre_speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"the folder with {', '.join(FILES)}")
    parser.add_argument("tables", nargs="+", choices=tables)
    parser.add_argument("--peer", type=Path, required=True, help="a Python that has peers/requirements.txt")
    arguments = parser.parse_args()
    for name in arguments.tables:
        print_table(tables[name](arguments.data, arguments.peer))
