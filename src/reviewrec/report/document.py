"""This module writes the report: the app with its data inside, as one HTML file of bounded size."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from os import PathLike
from typing import Any, get_args

import numpy as np
import polars as pl
from isal import igzip
from pydantic_core import to_json

from reviewrec.api.model import Model
from reviewrec.checks import check_number
from reviewrec.data.ragged import runs
from reviewrec.insights.alerts.alert import COMPLAINT, RATING_DROP
from reviewrec.io.writing import atomic_write, check_path
from reviewrec.report import page
from reviewrec.report.clauses import searchable_clauses
from reviewrec.report.groups import Json
from reviewrec.report.products import describe_products
from reviewrec.report.shop import Part, Shop
from reviewrec.report.words import LEAST_REVIEWS, word_timelines

EXTENSIONS = (".html", ".htm")
MOST_BYTES = 9_500_000
_SEARCH_SHARE = 0.3  # of the room for details and search together, this much is kept for search
_MOST_SEARCHED = 12_000_000  # bytes of text, which a browser scans in well under a second
_PACKED_PER_BYTE = 0.55  # of English text
_REVIEWS_AT_ONCE, _LEAST_WEIGHT = 40_000, 20  # so a batch has at most 2,000 products
_PRODUCTS_PER_PART = 40
_FEW_CELLS = 20_000  # with more pairs of a product and a topic, each gets one quotation a side
_FOLLOWED, _FOLLOWED_WITH_ATTENTION = 2_000, 30_000  # reviews, of the products that get word timelines
_LOWEST_RATED, _PRIOR_REVIEWS = 100, 10


def write_report(model: Model[Any], path: str | PathLike[str], items: int | None = None) -> None:
    """Write one HTML file that needs no network: alerts, products, topics, search, the data and accuracy.

    Every product has its rating and its counts by topic. ``items`` is how many also get their quotations,
    best reviews, charts and alternatives. By default, as many do as keep the file under 10 MB.
    """
    path = check_path(path, EXTENSIONS)
    if items is not None:
        check_number("items", items, 1)
    html = page.render(_packed_parts(model, items))
    with atomic_write(path) as draft:
        draft.write_bytes(html.encode())


def _packed_parts(model: Model[Any], items: int | None) -> dict[str, str]:
    """Pack the parts that every report has, then products' details, and then clauses in the room left."""
    shop = Shop(model)
    parts = {name: _packed(getattr(shop, name)) for name in get_args(Part)}
    products = _by_priority(shop)[:items]
    parts["words"] = _packed(word_timelines(model, _followed(shop, products)))

    def room() -> int:
        return MOST_BYTES - sum(map(len, parts.values()))

    for_search = _SEARCH_SHARE * room()
    contents: list[list[str]] = []
    for details in _details(shop, products):
        part = _packed(details)
        if items is None and room() - len(part) < for_search:
            break
        parts[f"details-{len(contents)}"] = part
        contents.append([each["item"] for each in details])
    parts["contents"] = _packed(contents)
    parts["shop"] = _packed(shop.overview)
    if model.history.reviews.has_text:
        parts["clauses"] = _clauses_within(model, max(room(), for_search))
    return parts


def _by_priority(shop: Shop) -> pl.DataFrame:
    """Order the reviewed products: those with an alert, then the lowest rated, then the most reviewed."""
    alerted = pl.Series([alert["item"] for alert in shop.alerts], dtype=pl.String)
    alerted = alerted.drop_nulls().unique(maintain_order=True)
    rating, reviews = pl.col("rating"), pl.col("reviews")
    shrunk = (rating - rating.mean()) * reviews / (reviews + _PRIOR_REVIEWS)
    is_lowest = (shrunk.rank("ordinal") <= _LOWEST_RATED).fill_null(False)
    urgency = pl.col("item").replace_strict(alerted, np.arange(len(alerted)), default=len(alerted))
    products = shop.product_table.filter(reviews > 0)
    return products.sort(urgency, is_lowest, reviews, descending=[False, True, True], maintain_order=True)


def _followed(shop: Shop, products: pl.DataFrame) -> pl.Series:
    """Choose the products that get word timelines, which are slow to compute.

    With no attention to show, they add to the topics' courses only where something has changed.
    """
    large, most = products.filter(pl.col("reviews") >= LEAST_REVIEWS), _FOLLOWED_WITH_ATTENTION
    if shop.model.word_attention_reader is None:
        changed = [alert["item"] for alert in shop.alerts if alert["kind"] in (RATING_DROP, COMPLAINT)]
        large = large.filter(pl.col("item").is_in(pl.Series(changed, dtype=pl.String).implode()))
        most = _FOLLOWED
    return large.filter(pl.col("reviews").cum_sum() - pl.col("reviews") < most)["item"]


def _details(shop: Shop, products: pl.DataFrame) -> Iterator[list[Json]]:
    """Describe the products in large batches, and hand them on in parts that a browser unpacks quickly."""
    quotes = 3 if sum(len(rows) for _, _, rows in shop.counts["products"]) <= _FEW_CELLS else 1
    for batch in runs(products["reviews"].clip(_LEAST_WEIGHT).cast(pl.Int64).to_numpy(), _REVIEWS_AT_ONCE):
        described = describe_products(shop.model, products["item"][batch], quotes)
        for start in range(0, len(described), _PRODUCTS_PER_PART):
            yield described[start : start + _PRODUCTS_PER_PART]


def _clauses_within(model: Model[Any], room: float) -> str:
    """Pack as many clauses as fit. Text that packs worse than English takes another try."""
    size = min(_MOST_SEARCHED, room / _PACKED_PER_BYTE)
    while len(part := _packed(searchable_clauses(model, int(size)))) > room and size >= 1:
        size *= 0.9 * room / len(part) if room > 0 else 0
    return part


def _packed(value: Any) -> str:
    return base64.b64encode(igzip.compress(to_json(value, inf_nan_mode="null"), 2, mtime=0)).decode()
