"""A made-up shop in which nothing changes, and ways to plant something in it."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from reviewrec.data.reviews import Scale
from tests.shops import table

ITEMS, DAYS = 8, 120
TOPICS = ["Price", "Delivery", "Smell", "Packaging", "Size"]
PRAISE = """The price is great|Good value for money|Delivery was fast|It arrived quickly|It smells lovely
The scent is wonderful|The packaging is beautiful|The box is nice and sturdy|The size is perfect
I love it|Highly recommend|Works very well"""
BLAME = """The price is too high|It is overpriced|Delivery was slow|It arrived late|The smell is awful
It is far too small|The packaging is terrible"""
SMELLS = [
    "It smells terrible now.",
    "The scent is awful.",
    "Horrible smell.",
    "It has a nasty odor.",
    "The smell is bad.",
]


def shop(seed=0, items=ITEMS):
    """Every item has one review a day, each by a new person. Row d is item 0's review on day d."""
    rng = np.random.default_rng(seed)
    item, days = np.divmod(np.arange(items * DAYS), DAYS)
    praise, blame = (text.replace("\n", "|").split("|") for text in (PRAISE, BLAME))
    ratings = rng.choice([2, 3, 4, 5], len(days), p=[0.04, 0.08, 0.3, 0.58])
    texts = [
        ". ".join(rng.choice(praise if stars > 3 else blame, 2, replace=False)) + "." for stars in ratings
    ]
    return table(range(len(days)), item, ratings, days, texts, Scale(1, 5))


def day(number):
    return date(2020, 1, 1) + timedelta(int(number))


def plant(reviews, rows, texts=None, **values):
    """Put each of some texts in turn before the rows' own, and set other columns."""
    frame, rows = reviews.frame.clone(), np.sort(rows)
    if texts is not None:
        added = pl.Series(np.resize(texts, len(rows)).tolist())
        frame = frame.with_columns(frame["text"].clone().scatter(rows, added + " " + frame["text"][rows]))
    chosen = pl.int_range(pl.len()).is_in(rows.tolist())
    columns = {name: pl.when(chosen).then(pl.lit(value)).otherwise(name) for name, value in values.items()}
    return replace(reviews, frame=frame.with_columns(**columns))


def two_thirds(first, last=DAYS, item=0):
    days = np.arange(first, last)
    return item * DAYS + days[(days - first) % 3 < 2]


def until(reviews, number):
    return reviews.take(np.flatnonzero(reviews.frame["time"].dt.date() <= day(number)))


def fresh_reviews(texts, first=DAYS - 3, days=3, rating=5.0, item="i0"):
    """Reviews by new accounts, as a shop would post them."""
    times = [day(first + at % days) for at in range(len(texts))]
    users = [f"new-{item}-{at}" for at in range(len(texts))]
    return pl.DataFrame({"user": users, "item": item, "rating": rating, "time": times, "text": texts})
