"""The default model's lists beside tuned rivals, and its speed.

python benchmarks/recommending.py ../shared/data [--only ndcg shop new speed catalogue]
"""

import argparse
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
from baselines import FILES
from training_speed import run

import reviewrec as rr
from reviewrec.data.catalogue import no_attributes
from reviewrec.evaluation.memory import PeakMemory

PAIRS, ITEMS, REVIEWS = 1_000_000, 100_000, 400_000
AT_LAUNCH = "brand_name", "primary_category", "secondary_category", "tertiary_category", "price_usd", "size"
COMMAND = sys.executable, "-m", "reviewrec"


def seconds(call, *arguments) -> float:
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


def skincare(data: Path) -> rr.Reviews:
    return rr.read_reviews(data / "skincare_reviews.csv.gz", items=data / "skincare_products.csv.gz")


def ndcg(data: Path) -> None:
    for file, reviews in {**{file: data / file for file in FILES}, "skincare": skincare(data)}.items():
        table = rr.evaluate_ranking(reviews, {"blend": rr.Blend()}, split="time")
        for row in table.to_dicts():
            figures = (f"{key} {row[key]:.3f}" for key in ("ndcg", "ndcg_new", "ndcg_one", "coverage"))
            print(f"{file:<24}{row['model']:<12}", *figures, flush=True)


def shop(data: Path) -> None:
    """Count what should not be in 300 customers' lists. Twins are found here afresh, by words and by name."""
    reviews = skincare(data)
    model, reviewed = rr.Blend().fit(reviews), reviews.ids["item"].names
    lists = model.recommend(reviews.ids["user"].names.sample(300, seed=7), reasons=True)
    means = reviews.frame.group_by("item").agg(mean=pl.mean("rating"))
    shown = lists.join(reviews.attributes, on="item").join(means, on="item", how="left")
    texts = reviews.frame.select("item", "user", "text")
    shared = texts.join(texts, on=["user", "text"]).filter(pl.col("item") < pl.col("item_right"))
    twins = shared.group_by("item", "item_right").len().filter(pl.col("len") > 2)
    pairs = lists["user", "item"].join(lists["user", "item"], on="user")
    plain = pl.col("name").str.to_lowercase().str.replace_all(r"\bmini\b|\W", "")
    counts = {
        "listed": len(lists),
        "products": lists["item"].n_unique(),
        "twins by reviews": len(pairs.join(twins, on=["item", "item_right"])),
        "twins by name": shown.select("user", "brand_name", plain).is_duplicated().sum(),
        "out of stock": (shown["out_of_stock"] == "1").sum(),
        "rated under 3": (shown["mean"] < 3).sum(),
        "reasons twice": lists["user", "reason"].is_duplicated().sum(),
        "quoted": lists["reason_quote"].count(),
        "no alternative": len(reviewed) - len(model.similar(reviewed, 1)),
    }
    print(counts, dict(lists["reason_kind"].value_counts(sort=True).rows()))


def new(data: Path) -> None:
    """Score the items with no review before the cut, at six rolling cuts of which the last is the test cut.

    The catalogue dates from the end, so its flags and highlights, such as ``new`` and "Community Favorite",
    may tell the future. Only what is fixed at a product's launch is read.
    """
    known, cuts = skincare(data), {}
    known = replace(known, attributes=known.attributes.select("item", *AT_LAUNCH))
    for parts in range(10, 4, -1):
        known, held_out = rr.split(known, "time", 1 / parts)
        cuts[f"{held_out.frame['time'].min():%Y-%m-%d}"] = new_items(known, held_out.frame[held_out.targets])
    for name, rows in {**cuts, "all": pl.concat(cuts.values())}.items():
        by_item = rows.group_by("item", maintain_order=True).agg(pl.all().mean(), reviews=pl.len())
        for unit, table, weights in (("review", rows, by_item["reviews"]), ("item", by_item, 1)):
            change, low, high = mse_change((by_item["mse", "mse_without"] * weights).to_numpy())
            recall, popularity = table["recall", "recall_popularity"].mean().row(0)
            print(
                f"{name}, {len(rows)} reviews of {len(by_item)} items, by {unit}: MSE {change:+.1%} "
                f"({low:+.1%} to {high:+.1%}), recall {recall:.2f}, popularity {popularity:.2f}",
                flush=True,
            )


def mse_change(errors: np.ndarray) -> tuple[float, ...]:
    """Compare items' errors ``[I, 2]`` with and without the catalogue, with a 95% bootstrap interval."""
    draws = errors[np.random.default_rng(0).integers(len(errors), size=(2000, len(errors)))].sum(axis=1)
    own, bare = errors.sum(axis=0)
    return own / bare - 1, *np.percentile(draws[:, 0] / draws[:, 1] - 1, [2.5, 97.5])


def new_items(known: rr.Reviews, held_out: pl.DataFrame) -> pl.DataFrame:
    """Give each review's squared errors and, if it is a like, whether its item is in the top ten new ones.

    The list is made within the item's category. New items tie on popularity, which thus picks at random.
    """
    model = rr.Blend().fit(known)
    catalogue = model.catalogue
    family = dict(zip(catalogue.items.names, catalogue.families.tolist(), strict=True))
    products = known.attributes.select(
        "item", "secondary_category", family=pl.col("item").replace_strict(family)
    )
    products = products.filter(~pl.col("family").is_in(catalogue.families[catalogue.numbers]))
    rows = held_out.join(products, on="item", maintain_order="left")
    bare = model.knowing(replace(model.history.reviews, attributes=no_attributes()))
    errors = {
        name: (each.predict(rows["user", "item"])["prediction"] - rows["rating"]) ** 2
        for name, each in (("mse_without", bare), ("mse", model))
    }
    recalls = []
    for user, category, own in rows["user", "secondary_category", "family"].rows():
        shelf = products.filter(secondary_category=category)
        listed = model.recommend([user], allow=shelf["item"])["item"]
        recalls.append((min(1.0, 10 / shelf["family"].n_unique()), float(own in map(family.get, listed))))
    table = pl.DataFrame(recalls, ["recall_popularity", "recall"], orient="row")
    return rows.select("item", **errors).hstack(table.select(pl.when(rows["rating"] >= 4).then(pl.all())))


def speed(data: Path) -> None:
    for file in (FILES[0], FILES[2]):
        with tempfile.TemporaryDirectory() as folder:
            trained = run(*COMMAND, "train", data / file, "-o", folder, "--json")
            model, rng = rr.load(folder), np.random.default_rng(0)
        ids = model.history.reviews.ids
        pairs = pl.DataFrame(
            {side: each.names[rng.integers(len(each), size=PAIRS)] for side, each in ids.items()}
        )
        first, again = (PAIRS / seconds(model.predict, pairs) for _ in range(2))
        print(f"{file}: train {trained['wall']:.1f} s; {first:,.0f} pairs a second, then {again:,.0f}")


def catalogue(_: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rr.synthetic_sample(REVIEWS, items=ITEMS, words=20).reviews.frame.write_parquet(
            folder / "all.parquet"
        )
        trained = run(*COMMAND, "train", folder / "all.parquet", "-o", folder / "model", "--json")
        print(f"{ITEMS:,} items: train {trained['wall']:.0f} s, {trained['peak_gb']:.1f} GB")
        model = rr.load(folder / "model")
    users = model.history.reviews.ids["user"].names
    for reasons in (False, True):
        call = partial(model.recommend, reasons=reasons)
        times = [1000 * seconds(call, user) for user in users.sample(300, seed=int(reasons))]
        print(f"  one user, {reasons=}: median {median(times):.1f} ms, p95 {np.percentile(times, 95):.1f} ms")
    with PeakMemory() as memory:
        took = seconds(model.recommend)
    print(f"  all {len(users):,} users: {took:.0f} s, peak {memory.megabytes / 1000:.1f} GB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ndcg, shop, new, speed, catalogue)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"the folder with {', '.join(FILES)}")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments.data)
