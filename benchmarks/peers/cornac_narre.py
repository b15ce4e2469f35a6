"""Time Cornac's NARRE at its default settings, and print the figures as one JSON line.

Run it with the Python of a separate environment that holds requirements.txt:

    python cornac_narre.py instruments.json.gz --epochs 1

Only `fit` is timed. Importing TensorFlow, reading the file and tokenising are free for Cornac.
"""

import argparse
import gzip
import json
import platform
import statistics
import time
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import cornac
import keras
import tensorflow as tf
from cornac.data import ReviewModality
from cornac.data.text import BaseTokenizer
from cornac.eval_methods import RatioSplit

# Cornac 3.0.1's NARRE fails without a seed. Setting one does not limit TensorFlow's threads.
SEED = 123
# As in Cornac's NARRE example.
TEXT_SETTINGS = {"tokenizer": BaseTokenizer(stop_words="english"), "max_vocab": 4000, "max_doc_freq": 0.5}


def read_training_set(path: Path) -> Any:
    """Return a random 90% of the file."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    reviews = [(row["reviewerID"], row["asin"], row.get("reviewText", "")) for row in rows]
    text = ReviewModality(data=reviews, **TEXT_SETTINGS)
    ratings = [(row["reviewerID"], row["asin"], row["overall"]) for row in rows]
    return RatioSplit(ratings, test_size=0.1, review_text=text, seed=SEED).train_set


def record_steps(training_set: Any, limit: int | None) -> list[list[float]]:
    """Return a list that fills, during `fit`, with the start times of each epoch's steps.

    NARRE has no callbacks, but it asks the training set for new batches once an epoch.
    """
    epochs: list[list[float]] = []
    batches = training_set.uir_iter

    def timed_batches(*args: Any, **kwargs: Any) -> Iterator[Any]:
        epochs.append([])
        for batch in islice(batches(*args, **kwargs), limit):
            epochs[-1].append(time.perf_counter())
            yield batch

    training_set.uir_iter = timed_batches
    return epochs


def time_fit(model: Any, training_set: Any, limit: int | None = None) -> tuple[float, list[float]]:
    """Fit NARRE, and return the seconds of one-off set-up and the seconds of each epoch.

    An epoch stops after `limit` steps, and each step that it skips counts as a median one.
    """
    step_starts = record_steps(training_set, limit)
    start = time.perf_counter()
    model.fit(training_set)
    end = time.perf_counter()

    # The first step also builds the layers and the optimiser, which later epochs do not repeat.
    steps = [after - before for before, after in pairwise(step_starts[0])]
    warm_up = max(0.0, steps[0] - statistics.median(steps))
    bounds = [epoch[0] for epoch in step_starts] + [end]
    bounds[0] += warm_up
    skipped = (training_set.num_batches(model.batch_size) - len(step_starts[0])) * statistics.median(steps)
    return bounds[0] - start, [after - before + skipped for before, after in pairwise(bounds)]


def main() -> None:
    """Time the fit on the file named on the command line."""
    parser = argparse.ArgumentParser(description="Time Cornac's NARRE at its default settings.")
    parser.add_argument("data", type=Path, help="Amazon 2014 reviews, as gzipped JSON lines")
    parser.add_argument("--epochs", type=int, default=1, help="epochs to time (default: 1)")
    args = parser.parse_args()
    if args.epochs < 1:
        parser.error(f"--epochs must be 1 or more, not {args.epochs}")

    training_set = read_training_set(args.data)
    model = cornac.models.NARRE(max_iter=args.epochs, seed=SEED, verbose=False)
    setup_seconds, epoch_seconds = time_fit(model, training_set)
    default_epochs = cornac.models.NARRE().max_iter
    result = {
        "versions": {
            "python": platform.python_version(),
            "cornac": cornac.__version__,
            "tensorflow": tf.__version__,
            "keras": keras.__version__,
        },
        "training_rows": training_set.num_ratings,
        "epoch_seconds": epoch_seconds,
        "setup_seconds": setup_seconds,
        "default_epochs": default_epochs,
        "default_fit_seconds": setup_seconds + default_epochs * statistics.mean(epoch_seconds),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
