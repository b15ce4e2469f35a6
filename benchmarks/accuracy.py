"""The blend's and MAHR's test error beside tuned Surprise, and the blend's probabilities beside a histogram.

python benchmarks/accuracy.py ../shared/data/*.{gz,parquet} --peer .venv-peers/bin/python
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from contest import Contest

import reviewrec as rr
from reviewrec.data.splits import SplitKind
from reviewrec.evaluation.folds import Fold, make_fold
from reviewrec.evaluation.model_specs import ModelSpec
from reviewrec.evaluation.runs import fit
from reviewrec.models.blend.rating_distribution import COVERAGE

PREDICTORS = {
    "mean": rr.Mean(),
    "bias": rr.Bias(),
    "mahr": rr.MAHR(),
    "mahr, no net": rr.MAHR(epochs=1, learning_rate=1e-30, max_words=1),
    "blend, no text": rr.Blend(text=False),
    "blend": rr.Blend(),
}
SLOW = {"blend, encoder": rr.Blend(encoder="sentence-transformers/all-MiniLM-L6-v2")}
SMALL = 50_000  # below this many reviews, a random split is repeated with three seeds
SMOOTHINGS = (1, 3, 10, 30, 100, 300, 1000)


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
    fold, figures = make_fold(reviews, split, replay=False, seed=seed, part="test"), {}
    if peer:
        tuned = Contest(fold, peer).tuned_surprise(["BaselineOnly", "SVD"])
        figures["surprise"] = min(each["mse"] for each in tuned.values())
    for name in names:
        answer = fit(ModelSpec(name, (PREDICTORS | SLOW)[name]), fold).predict(
            fold.scored.select("user", "item", "time")
        )
        figures[name] = ((answer["prediction"] - fold.scored["rating"]) ** 2).mean()
        if name == "blend":
            figures |= probabilities(fold, answer)
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--models", nargs="*", choices=PREDICTORS | SLOW, default=list(PREDICTORS))
    parser.add_argument("--peer", type=Path, help="a Python that has peers/requirements.txt")
    arguments = parser.parse_args()
    for path in arguments.files:
        reviews = rr.read_reviews(path)
        for split in ("time", "random"):
            seeds = range(3 if split == "random" and len(reviews) < SMALL else 1)
            runs = pl.DataFrame([measure(reviews, split, s, arguments.models, arguments.peer) for s in seeds])
            for name, value in runs.mean().row(0, named=True).items():
                print(f"{path.name:<24}{split:<8}{name:<28}{value:.4f}", flush=True)
