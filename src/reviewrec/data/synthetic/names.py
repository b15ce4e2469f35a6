"""This module makes ids, and made-up but pronounceable brand names."""

from functools import cache
from itertools import product

import numpy as np
import polars as pl

from reviewrec.data.reviews import Side
from reviewrec.data.synthetic import phrases
from reviewrec.data.synthetic.shop import CHANGED_ITEM

_ONSETS = ("b", "br", "d", "dr", "f", "fl", "k", "kl", "l", "m", "r", "s", "st", "t", "v", "z")
# Endings that sound like a brand, so that no name reads as a person's.
_ENDINGS = "vex trix zor plex dyn tek lux nox qor zax flo tron vox mek zix quon"


@cache
def _brands() -> pl.Series:
    """Make 64,000 names. The order is mixed, so that the common ones do not look alike."""
    syllables = product(_ONSETS, "aeiou", "bdfklmrstv", "aeiou", _ENDINGS.split())
    brands = pl.Series(["".join(parts).capitalize() for parts in syllables])
    return brands.gather(np.random.default_rng(0).permutation(len(brands)))


def draw_brands(rng: np.random.Generator, count: int) -> pl.Series:
    """Draw brand names that follow Zipf's law, as the rare words of real reviews do."""
    brands = _brands()
    # A log-uniform rank has a density of 1 / rank. The offset keeps any one brand from being everywhere.
    offset = 20
    ranks = offset * (1 + len(brands) / offset) ** rng.random(count) - offset
    return brands.gather(ranks.astype(np.int64))


def make_ids(side: Side, count: int) -> pl.Series:
    """Make ids such as ``synthetic-user-001``, padded so that they sort."""
    numbers = pl.int_range(1, count + 1, eager=True).cast(pl.String).str.zfill(len(str(count)))
    return (f"synthetic-{side}-" + numbers).alias(side)


def name_items(rng: np.random.Generator, count: int) -> pl.DataFrame:
    """Make a catalogue with the columns ``item``, ``product`` (what kind of thing it is) and ``name``."""
    products = pl.Series(phrases.PRODUCTS).gather(rng.integers(len(phrases.PRODUCTS), size=count))
    products[CHANGED_ITEM] = phrases.CHANGED_PRODUCT
    table = pl.DataFrame(
        {
            "item": make_ids("item", count),
            "product": products,
            "brand": draw_brands(rng, count),
            "model": 10 * rng.integers(10, 100, size=count),
        }
    )
    return table.select(
        "item", "product", name=pl.format("{} {} {} (synthetic)", "brand", "model", "product")
    )
