"""How far a model's answers move when time passes, or when a few reviews arrive long after the rest.

python benchmarks/ageing.py ../shared/data/{skincare_reviews.csv.gz,*.json.gz}
python benchmarks/ageing.py ../shared/data/hotels.parquet --item-column Hotel --scale 1 5
"""

import argparse
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

import reviewrec as rr
from reviewrec.api.models import model_class
from reviewrec.evaluation.folds import fold_of, split_parts
from reviewrec.evaluation.model_specs import ModelSpec
from reviewrec.evaluation.runs import run
from reviewrec.models import PREDICTORS

DAYS_LATER = (1, 3, 7, 30, 90, 365, 3650)
PAIRS, LISTS, SPARSE_REVIEWS = 4000, 300, 100


def make(name: str) -> rr.Model:
    return model_class(name)()


def by_newcomers(rows: pl.DataFrame, times: list[datetime], known: rr.Reviews) -> rr.Reviews:
    users = pl.Series([f"newcomer {number}" for number in range(len(rows))])
    return rr.Reviews.from_clean(rows.with_columns(user=users, time=pl.Series(times)), known.scale)


def measure(reviews: rr.Reviews, name: str) -> dict[str, float]:
    """Shifts of the mean prediction are in percent of the scale, and the largest over the dates."""
    model, rated = make(name).fit(reviews), reviews.frame.drop_nulls("rating")
    users, items = (rated.sample(PAIRS, with_replacement=True, seed=seed) for seed in (0, 1))
    pairs, last = items.select("item", "text", user=users["user"]), reviews.frame["time"].max()
    low, high = reviews.scale

    def level(model: rr.Model, time: datetime | None = None) -> float:
        asked = pairs.with_columns(time=pl.lit(time, pl.Datetime("us")))
        return 100 * model.predict(asked)["prediction"].mean() / (high - low)

    # The most reviewed item gets the late review, as it is in the most pairs and lists.
    praise = rated.filter(item=rated["item"].mode().min(), rating=high).head(1)
    dates = [last + timedelta(days) for days in DAYS_LATER]
    added = {
        date: model.knowing(model.history.extend(by_newcomers(praise, [date], reviews))) for date in dates
    }
    months = [last + timedelta(30 * (month + 1)) for month in range(SPARSE_REVIEWS)]
    sparse = by_newcomers(rated.sample(SPARSE_REVIEWS, seed=2), months, reviews)
    changed = {
        "100 added, one a month": model.knowing(model.history.extend(sparse)),
        "retrained with one": make(name).fit(reviews.extend(by_newcomers(praise, dates[-1:], reviews))),
        "retrained with one on time": make(name).fit(reviews.extend(by_newcomers(praise, [last], reviews))),
        "retrained with 100": make(name).fit(reviews.extend(sparse)),
    }
    now = level(model)
    figures = {
        "a later date": max(abs(level(model, date) - now) for date in dates),
        "one added": max(
            abs(level(after, time) - level(model, time))
            for date, after in added.items()
            for time in (None, date, date + timedelta(1))
        ),
        **{label: abs(level(each) - now) for label, each in changed.items()},
    }
    if model.causal:
        asked = users["user"].unique(maintain_order=True).head(LISTS).to_list()
        lists = model.recommend(asked)
        for label, each in ({"one added": added[dates[-1]]} | changed).items():
            kept = lists.join(each.recommend(asked), on=["user", "item"])
            figures[f"top 10 kept, {label}"] = 100 * len(kept) / len(lists)
    fold = fold_of(split_parts(reviews, "time", 0), replay=False, seed=0, part="test")
    errors = run(ModelSpec(name, make(name)), fold).predictions - fold.scored["rating"].to_numpy()
    return figures | {"test MSE": np.mean(errors**2), "test reviews": len(errors)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--models", nargs="*", choices=PREDICTORS, default=["blend"])
    parser.add_argument("--item-column")
    parser.add_argument("--scale", type=float, nargs=2)
    arguments = parser.parse_args()
    columns = {"item": arguments.item_column} if arguments.item_column else None
    for path in arguments.files:
        reviews = rr.read_reviews(path, columns=columns, scale=arguments.scale)
        for name in arguments.models:
            for label, value in measure(reviews, name).items():
                print(f"{path.name:<26}{name:<11}{label:<40}{value:.4f}", flush=True)
