"""DRR's three predictions on a replayed test period, each beside a simple rival on the same rows.

python benchmarks/drr_accuracy.py automotive.json.gz --runs runs
python benchmarks/drr_accuracy.py drift --models rrn drr-bow drr-bow:signals=false --show ratings

The protocol is the paper's, the settings ours: users and items with 5 review days or more, cut 80/10/10 in
time. The weights are frozen, and the states absorb the test period as it happened. --runs keeps the predicted
ratings; `forecasts` needs the model itself, and trains it again. `watch` trains drr-bow on the first half of
the reviews, so that long intervals have time to end.
"""

import argparse
from datetime import date
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

import reviewrec as rr
from reviewrec.api.models import DRR, DRRLM
from reviewrec.data.reviews import SIDES
from reviewrec.evaluation.comparison import Comparison
from reviewrec.evaluation.folds import Fold
from reviewrec.evaluation.model_specs import ModelSpec

MODELS = ["rrn", "drr-bow", "drr-lm-c", "drr-lm-c:text_states=false", "ridge", "drr-lm-nc"]
CLAIMS = [("drr-bow", "rrn"), ("drr-lm-c", "rrn"), ("drr-bow", "drr-lm-c"), ("drr-lm-nc", "ridge")]
MOST_TEXTS = 2000

trained: dict[str, rr.Model] = {}


class Kept(ModelSpec):
    """Leaves the model that an experiment trains in ``trained``."""

    def clone(self, rule, seed):
        trained[self.label] = super().clone(rule, seed)
        return trained[self.label]


def report_ratings(comparison: Comparison) -> None:
    if comparison.failures:
        raise SystemExit(f"These failed: {comparison.failures}")
    mse = dict(comparison.table().select("model", "mse").iter_rows())
    print(f"bias: MSE {mse['bias']:.4f}")
    for model, rival in [*((label, "bias") for label in mse if label != "bias"), *CLAIMS]:
        if model in mse and rival in mse:
            _, *gaps = comparison.against(rival).row(by_predicate=pl.col("model") == model)
            gap, low, high = np.array(gaps) / mse[rival]
            print(f"{model}: MSE {mse[model]:.4f}, against {rival} {gap:+.2%} [{low:+.2%}, {high:+.2%}]")


def report_text(model: DRR, fold: Fold) -> None:
    asked = fold.scored.gather_every(-(-len(fold.scored) // MOST_TEXTS))
    scores = model.score_text(asked)
    perplexity = np.exp(-scores["log_likelihood"].sum() / scores["tokens"].sum())
    if isinstance(model, DRRLM):
        print(f"  perplexity {perplexity:.1f}")
        return
    seen, new = (
        model.predictor.vocabulary.encode(reviews.documents(), model.settings.max_words).ids
        for reviews in (fold.train, rr.Reviews.from_clean(asked))
    )
    counts = np.bincount(seen, minlength=len(model.predictor.vocabulary)) + 1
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
        report_coverage(waits, last_day(everything))


def report_coverage(waits: pl.DataFrame, end: date) -> None:
    """The intervals are chosen by the forecast alone. Choosing waits that ended would favour short ones."""
    left = (end - pl.col("as_of")).dt.total_days()
    days, low, high = pl.col("days"), pl.col("low_days"), pl.col("high_days")
    for event, chosen, hit in (
        ("inside the 80% interval", high <= left, days.is_between(low, high)),
        ("before it", low <= left, days < low),
    ):
        judged = waits.filter(chosen).group_by("id").agg(hits=(pl.col("arrived") & hit).sum(), count=pl.len())
        hits, counts = judged["hits"].to_numpy(), judged["count"].to_numpy()
        if total := counts.sum():
            share = hits.sum() / total
            # One id's waits are not independent, so the margin counts ids.
            margin = 1.96 * np.linalg.norm(hits - share * counts) / total
            print(f"    {event}: {share:.1%} ± {margin:.1%} of the {total:,} waits that the data can tell")


def report_watch(reviews: rr.Reviews) -> None:
    early, late = rr.split(reviews, "time", 0.5)
    model = rr.DRRBoW().fit(early)
    waits = model.knowing(model.history.reviews.extend(late)).score_arrivals(last_day(early))
    for side in SIDES:
        print(f"  {side} arrivals, watched from {last_day(early)} to {last_day(late)}")
        report_coverage(waits.filter(side=side), last_day(late))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", help="a review file, or 'drift' for a synthetic sample that drifts")
    parser.add_argument("--models", nargs="+", default=MODELS, metavar="NAME[:KEY=VALUE...]")
    parser.add_argument("--part", choices=["test", "validation"], default="test")
    parser.add_argument("--runs", type=Path)
    parser.add_argument("--show", nargs="+", choices=["ratings", "forecasts", "watch"])
    parser.add_argument("--min-days", type=int, help="0 keeps the users and items that the paper drops")
    options = parser.parse_args()
    shown = options.show or ["ratings", "forecasts", "watch"]
    drifting = options.data == "drift"
    reviews = rr.synthetic_sample(20_000, drift=1.5, words=30).reviews if drifting else options.data
    experiment = rr.Experiment(
        reviews,
        protocol="drr",
        min_days=options.min_days,
        settings={"preset": "default"},
        resume=options.runs,
    )
    entrants = [Kept(each.label, each.model) for each in experiment.build_specs(options.models)]
    fold = experiment.fold(0, options.part)
    start = last_day(fold.train.extend(fold.validation) if options.part == "test" else fold.train)
    print(f"{len(fold.train):,} to train on, {len(fold.scored):,} from {start} to {last_day(fold.readable)}")

    if "ratings" in shown:
        report_ratings(experiment.run(entrants, options.part))
    for entrant in entrants:
        if "forecasts" in shown and isinstance(entrant.model, DRR):
            if options.part == "test":
                model = trained.get(entrant.label) or entrant.clone("past", 0).fit(
                    fold.train, fold.validation
                )
            else:  # the waits are refitted on a given validation part too
                model = entrant.clone("past", 0).fit(fold.train)
            print(
                f"{entrant.label}: {len(model.epochs) - 1} epochs, trust {model.predictor.network.trust:.2f}"
            )
            model = model.knowing(fold.readable)
            report_text(model, fold)
            report_arrivals(model, fold, start)
    if "watch" in shown:
        report_watch(experiment.reviews)


if __name__ == "__main__":
    main()
