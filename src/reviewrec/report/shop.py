"""This module computes the parts of the app's data that cover the whole shop."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from reviewrec.api.model import Model
from reviewrec.data.guests import ANONYMOUS, IS_GUEST
from reviewrec.insights.item_lookup import known_items, reviews_of
from reviewrec.insights.item_names import brands_of
from reviewrec.insights.topics.summary import TopicSummary, first_copies, topics
from reviewrec.io.reading import inspect
from reviewrec.report.groups import Json, describe_groups

Part = Literal["products", "alerts", "topics", "counts"]
"""The app asks for these by name, after the overview. Each is an attribute of ``Shop``."""

_QUOTES = 5
_FACTS = ("reviews", "rating_mean", "first_time", "last_time", "rated", "dated", "with_text", "copies")
_ALERT_COLUMNS = ("item", "items", "name", "kind", "status", "topic", "time", "summary", "quotes")


class Shop:
    """This computes each part of a model's shop when it is first needed."""

    def __init__(self, model: Model[Any]) -> None:
        self.model, self._reviews = model, model.history.reviews

    @property
    def overview(self) -> Json:
        """Say what the model holds, and how well it predicted the reviews that were held out."""
        reviews, summary = self._reviews, inspect(self._reviews)
        return {name: summary[name] for name in (*_FACTS, "histogram")} | {
            "scale": list(reviews.scale),
            "products": reviews.frame["item"].n_unique(),
            "customers": int((~reviews.ids["user"].names.str.starts_with(ANONYMOUS)).sum()),
            "by_guests": reviews.frame.select(IS_GUEST.sum()).item(),
            "model": self.model.name,
            "accuracy": _accuracy(self.model) if self.model.has_ratings else None,
        }

    @cached_property
    def product_table(self) -> pl.DataFrame:
        """List each ``item`` with its ``name``, ``brand``, ``reviews`` and ``rating``, reviewed or not."""
        reviews = self._reviews
        counted = reviews.frame.select("item", "rating").filter(~reviews.copies.is_repeat)
        figures = counted.group_by("item", maintain_order=True).agg(
            reviews=pl.len(), rating=pl.col("rating").mean().round(2)
        )
        tables = (figures, reviews.attributes, reviews.item_names, reviews.orders)
        items = pl.concat(table["item"] for table in tables).unique(maintain_order=True)
        return (
            items.to_frame()
            .join(reviews.item_names, on="item", how="left", maintain_order="left")
            .with_columns(brand=brands_of(reviews, items))
            .join(figures, on="item", how="left", maintain_order="left")
            .with_columns(pl.col("reviews").fill_null(0))
        )

    @property
    def products(self) -> list[tuple[Any, ...]]:
        """Give the rows of ``product_table``."""
        return self.product_table.rows()

    @cached_property
    def alerts(self) -> list[Json]:
        """List what needs attention, the most urgent first."""
        can_alert = self._reviews.has_text or self._reviews.dated.any()
        return self.model.alerts().select(_ALERT_COLUMNS).to_dicts() if can_alert else []

    @property
    def topics(self) -> Json:
        """Describe the whole shop by topic and through time. A review that sizes share counts once."""
        model, reviews = self.model, self._reviews
        rows, _ = reviews_of(model.history, known_items(reviews, None))
        groups = np.zeros(len(rows), dtype=np.int64)
        once = first_copies(reviews, rows, groups)
        return describe_groups(model, rows[once], groups[once], 1, _QUOTES)[0]

    @cached_property
    def counts(self) -> Json:
        """Give the counts on every topic, for all ``products`` and all ``brands``.

        Each is ``[id, all its reviews, rows]``, with rows of topic, reviews, positive, negative, stars lost.
        """
        brands = brands_of(self._reviews)
        return {
            "products": self._counts("item"),
            "brands": [] if brands is None else self._counts(brands.name),
        }

    def _counts(self, by: str) -> list[list[Any]]:
        if not self._reviews.has_text:
            return []
        table = topics(self.model.opinion_reader, self.model.history, None, by, None, TopicSummary.counts)
        owner = table.columns[0]
        table = table.drop_nulls(owner).select(
            owner, "all_reviews", "topic", "reviews", "positive", "negative", pl.col("stars_lost").round(3)
        )
        return [[*key, rows] for key, rows in table.rows_by_key([owner, "all_reviews"]).items()]


def _accuracy(model: Model[Any]) -> Json:
    scores = model.scores
    baselines = {
        name: scores[f"mse_of_{name}"] ** 0.5
        for name in ("bias", "mean")
        if f"mse_of_{name}" in scores and name != model.name
    }
    return {key: scores[key] for key in ("split", "reviews", "mae", "rmse")} | {
        "baselines": baselines,
        "causal": model.causal,
    }
