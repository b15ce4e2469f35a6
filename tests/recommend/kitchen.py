"""A made-up kitchen shop with a catalogue, in which each rule of the lists has something to act on."""

import numpy as np
import polars as pl

import reviewrec as rr
from tests import shops

KINDS = ["kettle", "knife", "pan", "toaster"]
BRANDS = {"Acme": 4.6, "Bolt": 3.6, "Crest": 4.1}
LINES = ["Alder", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Maple", "Oak"]


def _product(item, kind, brand, name, stock=5):
    return {
        "id": item,
        "name": name,
        "brand": brand,
        "category": kind,
        "price": 20 + len(name),
        "stock": stock,
    }


def _catalogue():
    rows = [
        _product(f"{kind}{at}", kind, list(BRANDS)[at % 3], f"{line} {kind}", stock=0 if at == 6 else 5)
        for kind in KINDS
        for at, line in enumerate(LINES)
    ]
    rows += [
        _product("kettle0-mini", "minis", "Acme", "Mini Alder kettle"),
        _product("pan0-red", "pan", "Acme", "Scarlet skillet"),  # known only by the reviews that it shares
    ]
    rows += [_product(f"new-{k}-{b}", k, b, f"{b} Willow {k}") for k in KINDS[:2] for b in ("Acme", "Bolt")]
    return pl.DataFrame(rows)


def _reviews():
    """User u keeps to the kind u % 4. Ratings follow the brand, but everybody hates knife2."""
    rng, rows = np.random.default_rng(0), []
    for user in range(240):
        kind = KINDS[user % 4]
        for at in rng.choice(9, 3, replace=False, p=np.arange(13, 4, -1) / 81):
            item, mean = f"{kind}{at}", list(BRANDS.values())[at % 3]
            rating = 1 if item == "knife2" else np.clip(round(rng.normal(mean, 0.5)), 1, 5)
            time = np.datetime64("2020-01-01") + rng.integers(300)
            rows.append((f"u{user}", item, int(rating), str(time), shops.sentence(rng, kind, filler=4)))
    rows += [(user, "pan0-red", *rest) for user, item, *rest in rows if item == "pan0"]
    rows += [("u1", "kettle0-mini", 5, "2020-06-01", "a small kettle")]
    return pl.DataFrame(rows, ["user", "item", "rating", "time", "text"], orient="row")


CATALOGUE, TABLE = _catalogue(), _reviews()
REVIEWS = rr.read_reviews(TABLE, items=CATALOGUE)
