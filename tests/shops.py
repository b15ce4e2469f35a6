"""Small made-up review tables, each built to show one thing."""

from dataclasses import replace

import numpy as np
import polars as pl

from reviewrec.data.reviews import Reviews, Scale

FILLER = [first + second for first in "bcdfghjklmnprstvz" for second in ("ado", "emi", "ilo", "ora", "une")]
STARS = ["one", "two", "three", "four", "five"]


def table(user, item, rating, day=None, text=None, scale=None):
    columns = {"user": [f"u{u}" for u in user], "item": [f"i{i}" for i in item]}
    columns["rating"] = pl.Series(np.asarray(rating, dtype=float)).fill_nan(None)
    if day is not None:
        columns["time"] = np.datetime64("2020-01-01", "us") + np.asarray(day).astype("timedelta64[D]")
    if text is not None:
        columns["text"] = list(text)
    return Reviews.from_clean(pl.DataFrame(columns), scale)


def sentence(rng, *words, filler=8):
    chosen = [*words, *(FILLER[at] for at in rng.integers(len(FILLER), size=filler))]
    rng.shuffle(chosen)
    return " ".join(chosen)


def noise(rows=300, users=30, items=15, days=40, seed=0, filler=8):
    """Ratings that are pure noise, and texts that spell them."""
    rng = np.random.default_rng(seed)
    ratings = rng.integers(1, 6, rows)
    texts = [sentence(rng, STARS[rating - 1], "stars", filler=filler) for rating in ratings]
    who, what, when = (rng.integers(0, size, rows) for size in (users, items, days))
    return table(who, what, ratings, when, texts, Scale(1, 5))


def distinct(reviews):
    """The same rows with no repeats: a user's further reviews of an item go to their namesakes."""
    turn = pl.int_range(pl.len()).over("user", "item")
    user = pl.when(turn > 0).then(pl.format("{}-{}", "user", turn)).otherwise("user")
    return Reviews.from_clean(reviews.frame.with_columns(user=user), reviews.scale)


def signed(reviews, user, name):
    """One user gets a name, and signs each review with it."""
    theirs = pl.col("user") == user
    user = pl.when(theirs).then(pl.lit(name)).otherwise("user")
    text = pl.when(theirs).then(pl.col("text") + " " + name).otherwise("text")
    return Reviews(reviews.frame.with_columns(user=user, text=text), reviews.scale)


def telling_words(items=700, seed=0, early_rating=np.nan):
    """Each item's first two reviews tell its quality in words alone. The next two only rate it."""
    rng = np.random.default_rng(seed)
    good = np.repeat(rng.random(items) < 0.5, 4)
    place = np.tile(np.arange(4), items)
    words = np.where(
        good, rng.choice(["sturdy", "superb"], len(good)), rng.choice(["flimsy", "broke"], len(good))
    )
    texts = [sentence(rng, *[word] * int(at < 2)) for word, at in zip(words, place, strict=True)]
    ratings = np.where(place < 2, early_rating, np.where(good, 4, 1) + rng.integers(0, 2, len(good)))
    days = np.repeat(rng.integers(0, 300, items), 4) + np.where(place < 2, place, 60 + 20 * place)
    return table(rng.integers(0, 400, len(good)), np.repeat(np.arange(items), 4), ratings, days, texts)


def mse(model, reviews):
    return float(np.mean((model.predict(reviews)["prediction"].to_numpy() - reviews.ratings) ** 2))


def extended(model, *more):
    """The model with the same weights, knowing more reviews. They go in as they are, a lot at a time."""
    for reviews in more:
        model = model.knowing(model.history.extend(reviews))
    return model


def contents(folder):
    """Every byte of every file in a model's folder, and what its Parquet files hold when unpacked."""
    unpacked = (repr(pl.read_parquet(path).rows()).encode() for path in folder.glob("*.parquet"))
    return b"".join([*(path.read_bytes() for path in folder.iterdir()), *unpacked])


def aisles(users=240, picks=6, seed=0):
    """Four aisles of 20 items. User u keeps to aisle u % 4. Item i stands in i // 20, as its words say."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(users), picks)
    what = who % 4 * 20 + np.concatenate([rng.choice(20, picks, replace=False) for _ in range(users)])
    goods = np.array(["guitar", "kettle", "tyre", "novel"])
    texts = [sentence(rng, goods[item // 20], f"brand{item // 2}", filler=2) for item in what]
    return table(who, what, rng.integers(4, 6, len(who)), rng.integers(0, 400, len(who)), texts, Scale(1, 5))


SIGNED_NOISE = signed(noise(), "u3", "zebrafish")
_SMALL = noise(rows=120)
ODD_DATA = {
    "tiny": distinct(noise(rows=10, users=3, items=3)),
    "one item": noise(rows=40, users=10_000, items=1),
    "one rating value": Reviews.from_clean(_SMALL.frame.with_columns(rating=4.0)),
    "wide scale": Reviews.from_clean(_SMALL.frame.with_columns(pl.col("rating") * 500 - 1500)),
    "gaps": replace(
        _SMALL,
        frame=_SMALL.frame.with_columns(
            pl.when(pl.int_range(pl.len()) % 3 != 0).then("rating"),
            pl.when(pl.int_range(pl.len()) % 5 != 0).then("time"),
            pl.when(pl.int_range(pl.len()) % 2 != 0).then("text").otherwise(pl.lit("")),
        ),
    ),
    "no word twice": table(range(12), [0, 1] * 6, [1, 5, 3] * 4, range(12), [f"w{n}" for n in range(12)]),
}
