"""Rerun the two papers' comparisons on four real sets, and print the tables of docs/claims.md.

python benchmarks/claims.py FOLDER --runs runs
python benchmarks/claims.py FOLDER --runs runs --studies rivals parts --sets instruments

FOLDER holds the four files of SETS. Each finished fit is kept under --runs, so the script can be stopped at
any time and started again. Each finished study leaves its full table there too, and what is printed covers
every study that has finished so far.
"""

import argparse
import json
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import reviewrec as rr
from reviewrec.evaluation.protocol import PROTOCOLS

SETS = {
    "instruments": "instruments.json.gz",
    "automotive": "automotive.json.gz",
    "regulars": "films_regulars.parquet",
    "longtail": "films_longtail.parquet",
}
ONE_USER_IN = 5
# The papers' 300-dimensional vectors take three times as long, and would be learned from the same text.
VECTOR_SIZE = 64

RIVALS = [name for name in PROTOCOLS["mahr"].models if name != "mahr"]
ATTENTIONS = [f"mahr:attention={kind}" for kind in ("word", "review", "none")]
HEADS = [f"mahr:head={kind}" for kind in ("fm", "nn", "dot")]
PEEKING = [name for name in PROTOCOLS["drr"].models if "reads_target" in name]


class Study(NamedTuple):
    """A protocol, and the pairs of models of which its paper says that the first is the better."""

    protocol: str
    claims: list[tuple[str, str]]


STUDIES = {
    "rivals": Study(
        "mahr",
        [
            *(("mahr", rival) for rival in RIVALS),
            *((text, "nmf") for text in ("lda", "ctr", "deepconn", "narre", "dattn")),
        ],
    ),
    "parts": Study("mahr", [("mahr", variant) for variant in ATTENTIONS + HEADS]),
    "causal": Study(
        "drr",
        [
            *((drr, rival) for drr in ("drr-bow", "drr-lm-c") for rival in ("rrn", "pmf")),
            ("drr-bow", "drr-lm-c"),
        ],
    ),
    "non-causal": Study("drr", [("drr-lm-nc", rival) for rival in PEEKING]),
}
PRESETS = ("default", "paper")


def prepare(folder: Path, name: str, protocol: str) -> tuple[rr.Reviews, dict[str, Any]]:
    """A set, or for the films a sample of whole users, and any change to the protocol's filter."""
    reviews = rr.read_reviews(folder / SETS[name])
    # The DRR filter alone leaves a fifth of the long tail.
    if name in ("instruments", "automotive") or (name, protocol) == ("longtail", "drr"):
        return reviews, {}
    users = reviews.ids["user"]
    chosen = np.array([zlib.crc32(user.encode()) % ONE_USER_IN == 0 for user in users.names])
    # A 5-core would take the long tail away, and the MAHR paper's Yelp set is no 5-core either.
    return reviews.take(np.flatnonzero(chosen[users.codes])), {"core": 0} if protocol == "mahr" else {}


def measure(folder: Path, runs: Path, name: str, study: str, preset: str, seeds: int) -> None:
    protocol, claims = STUDIES[study]
    reviews, changes = prepare(folder, name, protocol)
    settings = {"preset": preset, "vector_size": VECTOR_SIZE}
    options = {"protocol": protocol, "settings": settings, "seeds": seeds, **changes}
    experiment = rr.Experiment(reviews, resume=runs / "fits", progress=True, **options)
    comparison = experiment.compare(dict.fromkeys(model for pair in claims for model in pair).keys())
    if comparison.failures:
        raise SystemExit(f"These failed: {comparison.failures}")
    gaps = pl.concat(comparison.against(rival).with_columns(rival=pl.lit(rival)) for rival in comparison.runs)
    scores = comparison.table().with_columns(reviews=len(experiment.reviews))
    result = {"scores": scores.to_dicts(), "gaps": gaps.to_dicts()}
    (runs / f"{study}.{preset}.{name}.json").write_text(json.dumps(result))


def score_cell(result: dict[str, Any], model: str) -> str:
    row = next(row for row in result["scores"] if row["model"] == model)
    return f"{row['mse']:.4f}" + " °" * (row["epoch"] == 0)


def gap_cell(result: dict[str, Any], model: str, rival: str) -> str:
    """In percent of the rival's MSE, and in bold where the interval leaves out zero."""
    row = next(row for row in result["gaps"] if (row["model"], row["rival"]) == (model, rival))
    scale = 100 / next(row["mse"] for row in result["scores"] if row["model"] == rival)
    gap, low, high = (round(scale * row[key], 1) + 0.0 for key in ("gap", "gap_low", "gap_high"))
    mark = "**" if low * high > 0 else ""
    return f"{mark}{gap:+.1f}{mark} [{low:+.1f}, {high:+.1f}]"


def print_table(corner: str, rows: dict[str, list[str]]) -> None:
    print(f"\n| {corner} | {' | '.join(SETS)} |\n|---|{'--:|' * len(SETS)}")
    for label, cells in rows.items():
        print(f"| {label} | {' | '.join(cells)} |")


def report(runs: Path, study: str, preset: str) -> None:
    paths = [runs / f"{study}.{preset}.{name}.json" for name in SETS]
    results = [json.loads(path.read_text()) if path.exists() else None for path in paths]
    if not any(results):
        return

    def across(cell: Any, *models: str) -> list[str]:
        return [cell(result, *models) if result else "not run" for result in results]

    print(f"\n## {study}, {preset}")
    claims = STUDIES[study].claims
    models = dict.fromkeys(["bias", *(model for pair in claims for model in pair)])
    sizes = across(lambda result: "{reviews:,} / {rows:,} / {seeds}".format(**result["scores"][0]))
    scores = {f"`{model}`": across(score_cell, model) for model in models}
    print_table("Test MSE", scores | {"reviews / scored / seeds": sizes})
    print_table("MSE gap, %", {f"`{a}` - `{b}`": across(gap_cell, a, b) for a, b in claims})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=Path, required=True)
    parser.add_argument("--sets", nargs="*", choices=SETS, default=list(SETS), help="none: only print")
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--presets", nargs="+", choices=PRESETS, default=PRESETS)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    wanted = [(study, preset) for study in options.studies for preset in options.presets]
    for name in options.sets:
        for study, preset in wanted:
            measure(options.folder, options.runs, name, study, preset, options.seeds)
    for study, preset in wanted:
        report(options.runs, study, preset)


if __name__ == "__main__":
    main()
