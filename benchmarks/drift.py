"""How often drift finds a planted complaint, how often it cries wolf, and how long it takes.

python benchmarks/drift.py ../shared/data [--trials 100] [--scans 8] [--only planted shuffled speed]
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import reviewrec as rr

FILMS = ["films_longtail.parquet", "films_regulars.parquet"]
SETS = [*FILMS, "instruments.json.gz", "automotive.json.gz"]
MIN_REVIEWS, SHARE, DATE_TOLERANCE = 200, 0.2, 0.1
# Each complaint, and the words that must be listed for it to count as found. Some use only everyday words.
COMPLAINTS = {
    "The subtitles were garbled.": "subtitles|garbled",
    "The disc arrived scratched and it skips.": "disc|scratched|skips",
    "Buffering.": "buffering",
    "The sound is too quiet.": "sound|quiet",
    "It stopped working.": "stopped|working",
}


def plant(reviews, item, complaint, rng):
    """Add the complaint to a fifth of the item's later half. Ratings stay as they are."""
    rows = np.flatnonzero((reviews.frame["item"] == item).to_numpy())
    rows = rows[np.argsort(reviews.days[rows], kind="stable")]
    later = rows[len(rows) // 2 :]
    chosen = np.sort(rng.choice(later, round(SHARE * len(later)), replace=False))
    texts = reviews.frame["text"].clone()
    texts.scatter(chosen, texts[chosen] + " " + complaint)
    return replace(reviews, frame=reviews.frame.with_columns(texts))


def date_error(reviews, found, item, complaint):
    """The share of the item's reviews between the true date and the one found; NaN if none was."""
    hits = found.filter(pl.col("word").str.contains(COMPLAINTS[complaint]), item=item, direction="up")
    if hits.is_empty():
        return np.nan
    days = reviews.frame.filter(item=item)["time"].dt.date().sort()
    return abs((days < hits["time"][0]).mean() - (days < days[len(days) // 2]).mean())


def summary(errors):
    errors = np.array(errors)
    return (
        f"{len(errors)} trials: found {np.mean(errors >= 0):.0%}, with the date "
        f"{np.mean(errors <= DATE_TOLERANCE):.0%}, median error {np.nanmedian(errors):.1%} of the reviews"
    )


def planted(model, reviews, options, rng):
    large = reviews.frame.group_by("item").len().filter(pl.col("len") >= MIN_REVIEWS)["item"].sort().to_list()
    alone, in_scan = [], []
    for trial in range(options.trials):
        item, complaint = str(rng.choice(large)), list(COMPLAINTS)[trial % len(COMPLAINTS)]
        found = model.knowing(plant(reviews, item, complaint, rng)).drift(item)
        alone.append(date_error(reviews, found, item, complaint))
    yield "one item, " + summary(alone)
    for _ in range(options.scans):
        items = dict(zip(rng.choice(large, len(COMPLAINTS), replace=False).tolist(), COMPLAINTS, strict=True))
        shop = reviews
        for item, complaint in items.items():
            shop = plant(shop, item, complaint, rng)
        found = model.knowing(shop).drift()
        in_scan += [date_error(reviews, found, *pair) for pair in items.items()]
    if in_scan:
        yield "whole catalogue, " + summary(in_scan)


def shuffled(model, reviews, options, rng):
    order = pl.Series(rng.random(len(reviews)))
    frame = reviews.frame.with_columns(order=order)
    frame = frame.with_columns(pl.col("time").sort_by("order").over("item")).drop("order")
    model, sizes = model.knowing(replace(reviews, frame=frame)), frame.group_by("item").len()
    yield f"whole catalogue: {model.drift()['item'].n_unique()} of {len(sizes)} items raise an alert"
    items = sizes.sort("len", "item")["item"].tail(2 * options.trials)
    alerts = sum(not model.drift(item).is_empty() for item in items)
    yield f"one by one: {alerts} of the {len(items)} largest items raise an alert"


def speed(model, reviews, options, rng):
    def seconds(*items):
        start = time.perf_counter()
        model.drift(*items)
        return time.perf_counter() - start

    items = reviews.frame.group_by("item").len().sort("len", "item")
    for name, (item, size) in {"median": items.row(len(items) // 2), "largest": items.row(-1)}.items():
        yield f"{name} item, {size} reviews: {1000 * np.median([seconds(item) for _ in range(5)]):.0f} ms"
    yield f"whole catalogue: {seconds():.1f} s"


def main():
    parts = {"planted": planted, "shuffled": shuffled, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--scans", type=int, default=8)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    for name in SETS:
        reviews = rr.read_reviews(options.folder / name)
        model = rr.Mean().fit(reviews).knowing(reviews)
        for part in options.only:
            if part != "planted" or name in FILMS:
                for line in parts[part](model, reviews, options, np.random.default_rng(0)):
                    print(f"{name} {part}: {line}", flush=True)


if __name__ == "__main__":
    main()
