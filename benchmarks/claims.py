"""Put the two papers' claims on trial, and print the tables of docs/claims.md.

python -m benchmarks.claims FOLDER --runs runs --minutes 30
python -m benchmarks.claims FOLDER --runs runs --sets instruments automotive regulars --exact --trials 5

FOLDER holds the files of SETS. Each finished run is kept under --runs, so the script can be stopped at any
time and started again; empty that folder after changing a model's code. The studies run in the order of
STUDIES, the most informative first. With --minutes 0, it only prints what has been run.
"""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import reviewrec as rr
from benchmarks.trial import NotRun, Scores, Trial
from reviewrec.evaluation.sweeps import PAPER_VALUES

SETS = {
    "instruments": "instruments.json.gz",
    "automotive": "automotive.json.gz",
    "regulars": "films_regulars.parquet",
}
GAPS = "\n| Test MSE of | Against | Gap, with its 95% interval | Seeds won | Verdict |\n|---|---|--:|--:|---|"
SPARSE = pl.col("user_history") < 5

Lines = Iterator[str]


def tuned_scores(trial: Trial, names: list[str], **fixed: Any) -> dict[str, Scores]:
    return {name: trial.scores(name, trial.tuned(name, **fixed)) for name in names}


def table(scores: dict[str, Scores]) -> Lines:
    yield (
        "\n| Model | Test MSE | By seed | Epochs kept | Hit the epoch limit | CPU seconds |\n|---|"
        + "--:|" * 5
    )
    for name, each in scores.items():
        by_seed = " ".join(f"{squares.mean():.3f}" for squares in each.squares)
        epochs = " ".join(str(run["epoch"]) for run in each.runs if run["epoch"] is not None)
        capped = sum(run["capped"] for run in each.runs)
        yield f"| {name} | {each.mse:.3f} | {by_seed} | {epochs} | {capped} | {each.mean('seconds'):.1f} |"


def gaps(trial: Trial, scores: dict[str, Scores], ours: list[str], theirs: list[str]) -> Lines:
    yield GAPS
    for first in ours:
        for second in theirs:
            if first != second:
                yield f"| {first} | {second} | {trial.gap(scores[first], scores[second])} |"


def rivals(trial: Trial) -> Lines:
    """MAHR's Table 3: it beats its rivals, and text beats no text, most of all for users with few reviews."""
    text, plain = ["lda", "ctr", "deepconn", "narre", "mahr"], ["pmf", "nmf", "bias"]
    scores = tuned_scores(trial, ["mean", *plain, *text])
    yield from table(scores)
    yield from gaps(trial, scores, ["mahr"], text)
    yield from gaps(trial, scores, text, plain)
    yield GAPS
    for rival in ("nmf", "bias"):
        for label, rows in (("under 5", SPARSE), ("5 or more", ~SPARSE)):
            gap = trial.gap(scores["mahr"], scores[rival], rows)
            yield f"| mahr, users with {label} reviews | {rival} | {gap} |"


def causal(trial: Trial) -> Lines:
    """DRR's Table II: its causal forms beat RRN and PMF, and the bag of words beats the language model."""
    scores = tuned_scores(trial, ["mean", "bias", "pmf", "rrn", "drr-bow", "drr-lm-c"])
    yield from table(scores)
    yield from gaps(trial, scores, ["drr-bow", "drr-lm-c"], list(scores))


def variants(trial: Trial, changes: list[dict[str, Any]]) -> Lines:
    """Compare MAHR with its variants. As in the paper, all but the dot head keep its tuned settings."""
    settings = trial.tuned("mahr")
    scores = {"mahr": trial.scores("mahr", settings)}
    for change in changes:
        own = trial.tuned("mahr", **change) if change.get("head") == "dot" else settings | change
        scores[" ".join(f"{k}={v}" for k, v in change.items())] = trial.scores("mahr", own)
    yield from table(scores)
    yield from gaps(trial, scores, ["mahr"], list(scores))


def attention(trial: Trial) -> Lines:
    """MAHR's Figure 5: each level of attention helps."""
    return variants(trial, [{"attention": kind} for kind in ("word", "review", "none")])


def heads(trial: Trial) -> Lines:
    """MAHR's Figure 6: the hybrid head beats its parts and a dot product."""
    return variants(trial, [{"head": kind} for kind in ("fm", "nn", "dot")])


def joint(trial: Trial) -> Lines:
    """How far alternating training is from the paper's joint training."""
    return variants(trial, [{"joint_training": True}])


def useful(trial: Trial) -> Lines:
    """MAHR's Table 4: review attention finds the reviews that were voted helpful. This MAHR sees no vote."""
    reviews, settings = trial.experiment.reviews, trial.tuned("mahr")
    if not (reviews.frame["helpful"] > 0).any():
        yield "This set has no helpful votes."
        return

    def compute() -> list[dict[str, Any]]:
        models = {"mahr": trial.model("mahr", settings)}
        return rr.evaluate_useful(reviews, models, split="random", seeds=trial.seeds).to_dicts()

    columns = "precision_1", "recall_1", "precision_10", "recall_10", "vs_rival_low", "vs_rival_high"
    yield f"\n| Ranking | {' | '.join(columns)} |\n|---|" + "--:|" * len(columns)
    for row in trial.kept(["useful", settings, trial.exact, trial.seeds], compute):
        yield f"| {row['model']} | {' | '.join(f'{row[column]:.3f}' for column in columns)} |"


def non_causal(trial: Trial) -> Lines:
    """DRR's Table II: the form that reads the review beats the rivals that do."""
    scores = tuned_scores(trial, ["bias", "ridge", "drr-lm-nc"])
    scores |= tuned_scores(trial, ["deepconn"], reads_target=True)
    yield from table(scores)
    yield from gaps(trial, scores, ["drr-lm-nc"], list(scores))


def change(trial: Trial) -> Lines:
    """DRR's Figure 2: attention follows a change in an item's complaints. The change is a synthetic one."""
    settings = trial.tuned("drr-lm-nc") | {"word_vectors": None, "vector_size": 64}

    def shares(seed: int) -> list[float]:
        sample = rr.synthetic_sample(3000, seed=seed, words=30, changed_item_reviews=400)
        planted = sample.truth.change
        # The titles spell the stars, which would leave attention no need for the text.
        model = trial.model("drr-lm-nc", settings | {"seed": seed}).fit(sample.reviews.frame.drop("title"))
        rows = model.attention_timeline(planted.item, planted.words_after, "month")
        later = pl.col("time") >= planted.date
        parts = (("weight", ~later), ("weight", later), ("even_weight", later))
        means = [(pl.col(name) * pl.col("reviews")).filter(when).sum() / pl.col("reviews").filter(when).sum()
                 for name, when in parts]  # fmt: skip
        return [rows.select(mean).item() for mean in means]

    yield "\n| Seed | A new complaint's attention, before | After | After, if even |\n|---|--:|--:|--:|"
    for seed in range(trial.seeds):
        found = trial.kept(["change", settings, trial.exact, seed], lambda seed=seed: shares(seed))
        yield f"| {seed} | {' | '.join(f'{share:.4f}' for share in found)} |"


def sensitivity(trial: Trial) -> Lines:
    """MAHR's Figures 2 to 4: dropout 0.5 and two hidden layers are best, and factors matter little."""
    settings = trial.tuned("mahr")
    yield "\n| Setting | Value | Validation MSE | Less the paper's value's, by seed |\n|---|--:|--:|--:|"
    own = np.array([run["validation"] for run in trial.scores("mahr", settings).runs])
    for setting, values in PAPER_VALUES.items():
        for value in values if trial.exact else (values[0], values[-1]):
            runs = trial.scores("mahr", settings | {setting: value}).runs
            errors = np.array([run["validation"] for run in runs])
            by_seed = " ".join(f"{gap:+.1%}" for gap in errors / own - 1)
            yield f"| {setting} | {value} | {errors.mean():.3f} | {by_seed} |"


def dattn(trial: Trial) -> Lines:
    """The rest of MAHR's Table 3: it beats D-Attn, which is slow to train."""
    scores = tuned_scores(trial, ["mahr", "dattn"])
    yield from table(scores)
    yield from gaps(trial, scores, ["mahr"], ["dattn"])


def slow_non_causal(trial: Trial) -> Lines:
    """The rest of DRR's Table II: the form that reads the review beats D-Attn and AHN when they do."""
    scores = tuned_scores(trial, ["drr-lm-nc"]) | tuned_scores(trial, ["dattn", "ahn"], reads_target=True)
    yield from table(scores)
    yield from gaps(trial, scores, ["drr-lm-nc"], list(scores))


STUDIES = {
    **{rivals: "mahr", causal: "drr", attention: "mahr", heads: "mahr", useful: "mahr", non_causal: "drr"},
    **{joint: "mahr", change: "drr", sensitivity: "mahr", dattn: "mahr", slow_non_causal: "drr"},
}
"""Each study, and its protocol."""


def main() -> None:
    studies = {study.__name__: study for study in STUDIES}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--studies", nargs="+", choices=studies, default=list(studies))
    parser.add_argument("--reviews", type=int, help="sample whole users, to leave at most this many reviews")
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no run after this CPU time")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--trials", type=int, default=3, choices=range(1, 6), help="candidates for each model"
    )
    parser.add_argument(
        "--exact", action="store_true", help="the published sizes, and every value of a sweep"
    )
    options = parser.parse_args()
    options.runs.mkdir(parents=True, exist_ok=True)
    effort = options.reviews, options.seeds, options.trials, options.exact, 60 * options.minutes
    for name in options.sets:
        trials = {p: Trial(options.folder / SETS[name], p, options.runs, *effort) for p in ("mahr", "drr")}
        for study in map(studies.get, options.studies):
            trial = trials[STUDIES[study]]
            try:
                lines = list(study(trial))
            except NotRun:
                lines = ["Not run to its end."]
            sizes = f"{len(trial.experiment.reviews):,} reviews, {len(trial.folds[0].scored):,} scored a seed"
            print(f"\n## {name}: {sizes}. {study.__doc__}", *lines, sep="\n", flush=True)


if __name__ == "__main__":
    main()
