"""DRR's speed: an epoch beside plain padded PyTorch, the train command, a forecast, and a long sequence.

python -m benchmarks.drr_speed automotive.json.gz
python -m benchmarks.drr_speed automotive.json.gz --models drr-bow --show epoch

The padded model is tests/padded_drr.py, which the tests hold to our outputs and gradients. Both sides take
batches of the same number of reviews, and read the other side from a cache. The padded epoch is timed for
--seconds a side, and scaled up by the reviews that are left.
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
import torch

import reviewrec as rr
from benchmarks.training_speed import run
from reviewrec.api.models import DRR, model_class
from reviewrec.data.history import History
from reviewrec.data.ragged import runs
from tests.padded_drr import PaddedDRR

MODELS = ["drr-bow", "drr-lm-c", "drr-lm-nc"]
SHOWS = ["train", "epoch", "long"]


def padded_epoch(model: DRR, reviews: rr.Reviews, seconds: float) -> float:
    padded, size = PaddedDRR(model, History(reviews, "past")), model.settings.batch_size
    optimizer, total = torch.optim.Adam(model.predictor.network.train().parameters(), fused=True), 0.0

    def step(side: str, members: np.ndarray) -> int:
        outputs = padded.batch(side, members, size)
        outputs.loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return len(outputs.rows)

    for side, entities in padded.entities.items():
        order = np.random.default_rng(0).permutation(len(entities))
        step(side, order[:1])  # warms up
        started, done = time.perf_counter(), 0
        for batch in runs(np.array([len(entities[number].rows) for number in order]), size):
            done += step(side, order[batch])
            if time.perf_counter() - started > seconds:
                break
        total += (time.perf_counter() - started) * len(reviews) / done
    return total


def report_epoch(name: str, reviews: rr.Reviews, seconds: float) -> None:
    train, validation = rr.split(reviews, "time")
    model = model_class(name)(epochs=3 if name == "drr-bow" else 1, patience=None).fit(train, validation)
    ours, theirs = median(epoch.seconds for epoch in model.epochs[1:]), padded_epoch(model, train, seconds)
    print(f"{name}: an epoch {ours:.2f} s, padded {theirs:.1f} s, {theirs / ours:.1f} times")


def report_train(name: str, data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        result = run(
            sys.executable,
            "-m",
            "reviewrec",
            "train",
            data,
            "-o",
            folder,
            "--model",
            name,
            "--json",
            "--no-topics",
        )
        model = rr.load(folder)
        print(f"{name}: train {result['wall']:.1f} s, {len(model.epochs) - 1} epochs")
        items = model.history.reviews.ids["item"].names.sample(100, seed=0)
        for label in ("first", "again"):
            times = []
            for item in items:
                started = time.perf_counter()
                model.forecast(item=item)
                times.append(time.perf_counter() - started)
            print(f"  an item's forecast, {label}: {1000 * median(times):.1f} ms")


def report_long(name: str, days: int = 50_000) -> None:
    """The peak is that of the whole process, so show this alone and for one model."""
    sample = rr.synthetic_sample(days, words=20).reviews
    daily = np.datetime64("1880-01-01", "us") + np.arange(days).astype("timedelta64[D]")
    reviews = rr.Reviews.from_clean(sample.frame.with_columns(item=pl.lit("only"), time=daily))
    model = model_class(name)(epochs=1).fit(reviews)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(
        f"{name}: one item with {days:,} review days, an epoch {model.epochs[1].seconds:.1f} s, {peak:.2f} GB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--show", nargs="+", choices=SHOWS, default=SHOWS[:2])
    parser.add_argument("--seconds", type=float, default=5)
    options = parser.parse_args()
    for name in options.models:
        model_class(name)(epochs=1).fit(rr.synthetic_sample(200).reviews)  # loads or compiles the kernels
        if "train" in options.show:
            report_train(name, options.data)
        if "epoch" in options.show:
            report_epoch(name, rr.read_reviews(options.data), options.seconds)
        if "long" in options.show:
            report_long(name)


if __name__ == "__main__":
    main()
