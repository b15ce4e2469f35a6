"""These queries let the served app page through customers and reviews. Personal details are masked."""

from typing import Any, Literal

import numpy as np
import polars as pl

from reviewrec.api.model import Model
from reviewrec.data.guests import ANONYMOUS, IS_GUEST
from reviewrec.data.ids import user_keys
from reviewrec.data.reviews import SHOWN_ID, Reviews
from reviewrec.features.opinions.lookup import topic_number
from reviewrec.features.opinions.table import Opinions
from reviewrec.io.reading.authors import is_anonymous
from reviewrec.io.reading.layouts import Layout
from reviewrec.report.groups import DAY, Json
from reviewrec.storage.erasure import names_of
from reviewrec.text.masking import masked_reviews

Side = Literal["favourable", "critical"]
_PAGE = 20


def find_customers(reviews: Reviews, text: str, offset: int) -> Json:
    """Find the customers whose id holds the text, or whose address it is: that one, then the most active."""
    ids = reviews.ids["user"]
    table = pl.DataFrame({"user": ids.names, "reviews": np.bincount(ids.codes, minlength=len(ids))})
    user = pl.col("user")
    exact = user.eq_missing(user_keys(pl.Series("user", [text])).item())
    holds = user.str.contains("(?i)" + pl.escape_regex(text))
    found = table.filter(exact | holds, ~user.str.starts_with(ANONYMOUS))
    ordered = found.sort(exact, "reviews", "user", descending=[True, True, False])
    return {"total": len(found), "rows": ordered.slice(offset, _PAGE)}


def customer_reviews(reviews: Reviews, user: str, offset: int) -> Json:
    """List a customer's reviews. ``guest`` says that the name, like "Guest", stands for nobody."""
    names = names_of(user, reviews)
    is_theirs = pl.col("user").is_in(names) | pl.col("alias").is_in(names)
    rows = reviews.frame.select(pl.arg_where(is_theirs)).to_series().to_numpy()
    guest = not len(rows) and is_anonymous(pl.Series([user.strip()]), Layout()).item()
    return _newest_first(reviews, rows, offset) | {"guest": guest}


def product_reviews(model: Model[Any], item: str, side: Side | None, topic: str | None, offset: int) -> Json:
    """List a product's reviews, or only those on one side of the scale's middle, or on one topic."""
    reviews = model.history.reviews
    rows = (reviews.frame["item"] == item).arg_true().to_numpy().astype(np.int64)
    if side:
        ratings, middle = reviews.ratings[rows], sum(reviews.scale) / 2
        rows = rows[ratings <= middle if side == "critical" else ratings > middle]
    if topic:
        mentions = Opinions.of_rows(model.opinion_reader, model.history, rows).mentions()
        rows = rows[mentions.review[mentions.topic == topic_number(model.opinion_reader, topic)]]
    return _newest_first(reviews, rows, offset)


def _newest_first(reviews: Reviews, rows: np.ndarray, offset: int) -> Json:
    times = reviews.frame.select("time")[rows].with_columns(row=rows)
    shown = times.sort("time", "row", descending=True, nulls_last=True)["row"].slice(offset, _PAGE).to_numpy()
    table = masked_reviews(reviews.frame[shown]).select(
        *("item", "rating", DAY, "title", "text", "helpful", SHOWN_ID),
        user=pl.when(~IS_GUEST).then("user"),
        repeat=reviews.copies.is_repeat[shown],
    )
    return {"total": len(rows), "rows": table}
