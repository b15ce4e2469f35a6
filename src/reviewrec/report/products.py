"""This module computes what the app shows of some products, for all of them at once."""

from typing import Any

import numpy as np
import polars as pl

from reviewrec.api.model import Model
from reviewrec.data.codes import UNKNOWN
from reviewrec.insights.item_lookup import known_items, reviews_of
from reviewrec.report.groups import DAY, Json, by_group, describe_groups
from reviewrec.report.words import attended_words

_ALTERNATIVES = 5


def describe_products(model: Model[Any], items: pl.Series, quotes: int = 3) -> list[Json]:
    """Give each item its topics, periods, best favourable and critical review, and alternatives.

    Nothing here names an author, as a report gets passed around.

    Args:
        items: Distinct ids of items that have reviews.
        quotes: The most quotations on each side of a topic.
    """
    numbered = items.to_frame("item").with_columns(group=np.arange(len(items)))

    def of_items(table: pl.DataFrame) -> pl.DataFrame:
        return table.join(numbered, on="item", maintain_order="left").drop("item")

    rows, groups = reviews_of(model.history, known_items(model.history.reviews, items))
    described = describe_groups(model, rows, groups, len(items), quotes)
    pairs = by_group(of_items(_best_reviews(model, items)), len(items))
    similar = by_group(of_items(alternatives(model, items)), len(items))
    return [
        each | {"item": item, "best": pair, "similar": [row["similar_item"] for row in others]}
        for item, each, pair, others in zip(items, described, pairs, similar, strict=True)
    ]


def alternatives(model: Model[Any], items: pl.Series) -> pl.DataFrame:
    """List each ``item`` with every ``similar_item`` to show. A model with no ratings knows none."""
    if not model.has_ratings:
        return pl.DataFrame(schema={"item": pl.String, "similar_item": pl.String})
    known = items.filter(model.catalogue.items.lookup(items) != UNKNOWN)
    return model.similar(known, _ALTERNATIVES).select("item", "similar_item")


def _best_reviews(model: Model[Any], items: pl.Series) -> pl.DataFrame:
    best = model.useful(items, pair=True)
    shown = best.select("item", "side", "title", "text", "rating", DAY, "helpful")
    return shown.with_columns(attended=attended_words(model, best))
