"""DRR's three predictions on a replayed test period, each beside a simple rival on the same rows.

python benchmarks/drr_accuracy.py automotive.json.gz
python benchmarks/drr_accuracy.py drift --models rrn drr-bow drr-bow:signals=false

The protocol is the paper's: users and items with 5 review days or more, cut 80/10/10 in time. The weights are
frozen, and the states absorb the test period as it happened.
"""

import argparse
import time
from datetime import date
from itertools import product

import numpy as np
import polars as pl

import reviewrec as rr
from reviewrec.data.reviews import SIDES
from reviewrec.evaluation.filters import active_on
from reviewrec.evaluation.folds import Fold, make_fold
from reviewrec.models import model_class
from reviewrec.models.drr import DRR, DRRLM

MODELS = ["rrn", "drr-bow", "drr-lm-c", "drr-lm-c:text_states=false", "drr-lm-nc"]
MOST_TEXTS = 3000


def report_ratings(model: rr.Model, rival: rr.Model, fold: Fold) -> None:
    ours, theirs = (
        ((each.predict(fold.scored)["prediction"] - fold.scored["rating"]) ** 2).to_numpy()
        for each in (model, rival)
    )
    margin = 1.96 * (ours - theirs).std() / len(ours) ** 0.5 / theirs.mean()
    change = ours.mean() / theirs.mean() - 1
    print(f"  MSE {ours.mean():.4f}, bias {theirs.mean():.4f}: {change:+.2%} ± {margin:.2%}")


def report_text(model: DRR, fold: Fold) -> None:
    asked = fold.scored.gather_every(-(-len(fold.scored) // MOST_TEXTS))
    scores = model.score_text(asked)
    perplexity = np.exp(-scores["log_likelihood"].sum() / scores["tokens"].sum())
    if isinstance(model, DRRLM):
        print(f"  perplexity {perplexity:.1f}")
        return
    seen, new = (
        model.vocabulary.encode(reviews.documents(), model.settings.max_words).ids
        for reviews in (fold.train, rr.Reviews.from_clean(asked))
    )
    counts = np.bincount(seen, minlength=len(model.vocabulary)) + 1
    print(f"  perplexity {perplexity:.1f}, unigram {np.exp(-np.log(counts / counts.sum())[new].mean()):.1f}")


def with_records(waits: pl.DataFrame, reviews: rr.Reviews, side: str) -> pl.DataFrame:
    """One side's waits, with each entity's ``gaps`` so far and the ``span`` of days that they lie in."""
    day = pl.col("as_of")
    days = reviews.frame.select(id=side, as_of=pl.col("time").dt.date()).unique().sort(day)
    days = days.with_columns(gaps=pl.int_range(pl.len()).over("id"), first=day.min().over("id"))
    waits = waits.filter(side=side).sort(day).join_asof(days, on="as_of", by="id", check_sortedness=False)
    return waits.with_columns(span=(day - pl.col("first")).dt.total_days())


def constant_rate(waits: pl.DataFrame, prior: float, strength: float) -> float:
    """The log-likelihood if each entity has one daily chance of a review: its own so far, shrunk."""
    chance = (pl.col("gaps") + strength) / (pl.col("span") + strength / prior)
    quiet, arrived = pl.col("days") - pl.col("arrived"), pl.col("arrived")
    return waits.select((quiet * (1 - chance).log() + arrived * chance.log()).sum()).item()


def last_day(reviews: rr.Reviews) -> date:
    return reviews.frame["time"].dt.date().max()


def report_arrivals(model: DRR, fold: Fold, start: date) -> None:
    known, everything = fold.train.extend(fold.validation), model.history.reviews
    tuning, tested = model.knowing(known).score_arrivals(last_day(fold.train)), model.score_arrivals(start)
    for side in SIDES:
        earlier, waits = with_records(tuning, known, side), with_records(tested, everything, side)
        grid = product(np.geomspace(1e-4, 0.5, 40), np.geomspace(0.1, 100, 10))
        best = max(grid, key=lambda setting: constant_rate(earlier, *setting))
        ours, theirs = (
            np.array([waits["log_likelihood"].sum(), constant_rate(waits, *best)]) / waits["arrived"].sum()
        )
        print(f"  {side} arrivals: log-likelihood {ours:.3f} an arrival, constant rate {theirs:.3f}")

        # Chosen by the forecast alone. Choosing the waits that ended would favour the short ones.
        left = (last_day(everything) - pl.col("as_of")).dt.total_days()
        days, low, high = pl.col("days"), pl.col("low_days"), pl.col("high_days")
        whole, begun = waits.filter(high <= left), waits.filter(low <= left)
        inside = whole.select((pl.col("arrived") & days.is_between(low, high)).mean()).item()
        early = begun.select((pl.col("arrived") & (days < low)).mean()).item()
        print(
            f"    of {len(waits):,} intervals, {len(whole):,} end in time and cover {inside or 0:.1%}; "
            f"{len(begun):,} begin within it, and {early or 0:.1%} of those reviews came sooner"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", help="a review file, or 'drift' for a synthetic sample that drifts")
    parser.add_argument("--models", nargs="+", default=MODELS, metavar="NAME[:KEY=VALUE...]")
    parser.add_argument("--part", choices=["test", "validation"], default="test")
    parser.add_argument("--min-days", type=int, default=5)
    options = parser.parse_args()
    drifting = options.data == "drift"
    reviews = (
        rr.synthetic_sample(20_000, drift=1.5, words=30).reviews
        if drifting
        else rr.read_reviews(options.data)
    )
    fold = make_fold(active_on(reviews, options.min_days), "time", True, 0, options.part)
    start = last_day(fold.train.extend(fold.validation) if options.part == "test" else fold.train)
    print(f"{len(fold.train):,} reviews to train on; {len(fold.scored):,} to score, after {start}")

    def replaying(model: rr.Model) -> rr.Model:
        return model.fit(fold.train, fold.validation).knowing(fold.readable)

    bias = replaying(rr.Bias())
    for entry in options.models:
        name, *settings = entry.split(":")
        started = time.perf_counter()
        model = replaying(model_class(name)(**dict(setting.split("=") for setting in settings)))
        label = "" if model.causal else " (non-causal)"
        print(f"{entry}{label}: {len(model.epochs) - 1} epochs, {time.perf_counter() - started:.0f} s")
        report_ratings(model, bias, fold)
        if isinstance(model, DRR):
            report_text(model, fold)
            report_arrivals(model, fold, start)


if __name__ == "__main__":
    main()
