"""The blend's and MAHR's test error beside tuned Surprise, and the blend's probabilities beside a histogram.

python benchmarks/accuracy.py ../shared/data --peer .venv-peers/bin/python [--sets NAME…] [--sample 3000]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from contest import Contest
from recommending import AT_LAUNCH, skincare

import reviewrec as rr
from reviewrec.data.splits import SplitKind
from reviewrec.evaluation.folds import Fold, fold_of, split_parts
from reviewrec.evaluation.model_specs import ModelSpec
from reviewrec.evaluation.runs import fit
from reviewrec.models.blend.rating_distribution import COVERAGE

SETS = {
    "instruments": lambda data: rr.read_reviews(data / "instruments.json.gz"),
    "automotive": lambda data: rr.read_reviews(data / "automotive.json.gz"),
    "films_regulars": lambda data: rr.read_reviews(data / "films_regulars.parquet"),
    "films_longtail": lambda data: rr.read_reviews(data / "films_longtail.parquet"),
    "skincare": lambda data: with_launch_attributes(skincare(data)),
    "hotels": lambda data: rr.read_reviews(data / "hotels.parquet", columns={"item": "Hotel"}, scale=(1, 5)),
}
PREDICTORS = {
    "mean": rr.Mean(),
    "bias": rr.Bias(),
    "mahr": rr.MAHR(),
    "mahr, no net": rr.MAHR(epochs=1, learning_rate=1e-30, max_words=1),
    "blend, no text": rr.Blend(text=False),
    "blend": rr.Blend(),
}
SLOW = {"blend, encoder": rr.Blend(encoder="sentence-transformers/all-MiniLM-L6-v2")}
CHANGE = "% against Surprise"
SMALL = 50_000  # below this many reviews, a random split is repeated with three seeds
SMOOTHINGS = (1, 3, 10, 30, 100, 300, 1000)


def with_launch_attributes(reviews: rr.Reviews) -> rr.Reviews:
    """The catalogue dates from the end, so its other columns may tell the future."""
    return replace(reviews, attributes=reviews.attributes.select("item", *AT_LAUNCH))


def sampled(reviews: rr.Reviews, size: int | None, seed: int) -> rr.Reviews:
    if size is None:
        return reviews
    return reviews.take(np.sort(np.random.default_rng(seed).permutation(len(reviews))[:size]))


def histograms(known: rr.Reviews, asked: pl.DataFrame, levels: np.ndarray, smoothing: float) -> np.ndarray:
    """Each asked item's shares of each rating, after ``smoothing`` typical ratings are added."""
    items = known.ids["item"]
    counts = np.zeros((len(items) + 1, len(levels)))
    np.add.at(counts, (items.codes[known.targets], levels.searchsorted(known.ratings[known.targets])), 1)
    counts = counts[items.lookup(asked["item"])] + smoothing * counts.sum(axis=0) / counts.sum()
    return counts / counts.sum(axis=1, keepdims=True)


def log_loss(chances: np.ndarray, ratings: np.ndarray, levels: np.ndarray) -> float:
    return -np.log(chances[np.arange(len(ratings)), levels.searchsorted(ratings)]).mean()


def interval_score(low: np.ndarray, high: np.ndarray, ratings: np.ndarray) -> float:
    """Winkler's: the width, plus a penalty for each miss."""
    return (high - low + 2 / (1 - COVERAGE) * np.abs(ratings - ratings.clip(low, high))).mean()


def probabilities(fold: Fold, answer: pl.DataFrame) -> dict[str, float]:
    """The histogram gets the smoothing that is best for it on the test rows, for each of the two scores."""
    ratings, chances = fold.scored["rating"].to_numpy(), answer.select("^p_.*$")
    levels = np.array([float(name.removeprefix("p_")) for name in chances.columns])
    known, (low, high) = fold.train.extend(fold.validation), answer.select("low", "high").to_numpy().T
    rivals = [histograms(known, fold.scored, levels, smoothing) for smoothing in SMOOTHINGS]
    tails = (1 - COVERAGE) / 2, (1 + COVERAGE) / 2
    ends = [[levels[(each.cumsum(axis=1) < tail).sum(axis=1)] for tail in tails] for each in rivals]
    return {
        "coverage": ((low <= ratings) & (ratings <= high)).mean(),
        "interval score": interval_score(low, high, ratings),
        "histogram's interval score": min(interval_score(*each, ratings) for each in ends),
        "log loss": log_loss(chances.to_numpy(), ratings, levels),
        "histogram's log loss": min(log_loss(each, ratings, levels) for each in rivals),
    }


def measure(
    reviews: rr.Reviews, split: SplitKind, seed: int, names: list[str], peer: Path | None
) -> dict[str, float]:
    fold, figures = fold_of(split_parts(reviews, split, seed), replay=False, seed=seed, part="test"), {}
    ratings = fold.scored["rating"].to_numpy()
    if peer:
        tuned = Contest(fold, peer).tuned_surprise(["BaselineOnly", "SVD"])
        best = min(tuned.values(), key=lambda each: each["mse"])
        figures["surprise"] = best["mse"]
    for name in names:
        answer = fit(ModelSpec(name, (PREDICTORS | SLOW)[name]), fold).predict(
            fold.scored.select("user", "item", "time")
        )
        errors = (answer["prediction"].to_numpy() - ratings) ** 2
        figures[name] = errors.mean()
        if name == "blend":
            figures |= probabilities(fold, answer)
        if name == "blend" and peer:
            changes = 100 * (errors - (best["predictions"] - ratings) ** 2) / best["mse"]
            figures[CHANGE] = changes.mean()
            figures["standard error of one run"] = changes.std() / np.sqrt(len(changes))
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--models", nargs="*", choices=PREDICTORS | SLOW, default=list(PREDICTORS))
    parser.add_argument("--peer", type=Path, help="a Python that has peers/requirements.txt")
    parser.add_argument("--sample", type=int, help="use three random samples of this many reviews")
    arguments, table = parser.parse_args(), []
    for set_name in arguments.sets:
        reviews = SETS[set_name](arguments.data)
        for split in ("time", "random"):
            repeated = arguments.sample or (split == "random" and len(reviews) < SMALL)
            runs = [
                measure(
                    sampled(reviews, arguments.sample, seed), split, seed, arguments.models, arguments.peer
                )
                for seed in range(3 if repeated else 1)
            ]
            table.append(pl.DataFrame(runs).mean().row(0, named=True))
            for name, value in table[-1].items():
                print(f"{set_name:<16}{split:<8}{name:<28}{value:.4f}", flush=True)
    if CHANGE in table[0]:
        print(f"{'mean':<24}{CHANGE:<28}{np.mean([row[CHANGE] for row in table]):.4f}")
