"""This module computes the report's contents, as plain JSON values."""

from typing import Any

import numpy as np
import polars as pl

from reviewrec.api.model import Model
from reviewrec.data.guests import ANONYMOUS
from reviewrec.data.reviews import Reviews
from reviewrec.insights.drift.change_points import missing_input
from reviewrec.insights.drift.item_summary import Json
from reviewrec.insights.drift.timelines import changes_if_possible, describe_items
from reviewrec.io.reading import inspect

MOST_LISTED, MOST_ALERTS = 10_000, 50
_EXTREMES, _USEFUL, _MOST_CHARACTERS, _MOST_NAME, _MOST_MONTHS = 5, 3, 500, 200, 120
_PRIOR_REVIEWS = 10  # one bad review does not make an item the worst


def build_report_data(model: Model[Any], detailed: int) -> Json:
    """Compute the report's data, with a full page for each of the first ``detailed`` items.

    Items with an alert are described first, then the worst and the best rated, then the most reviewed.
    """
    history, reviews = model.history, model.history.reviews
    changes = changes_if_possible(history, np.arange(len(reviews.ids["item"])))
    items = _items(reviews)
    alerted = reviews.ids["item"].lookup(changes["item"].unique(maintain_order=True))
    rated = items.drop_nulls("rating").sort("shrunk_rating", "code")["code"].to_numpy()
    extremes = min(_EXTREMES, len(rated) // 2)
    worst, best = rated[:extremes], rated[::-1][:extremes]
    by_size = items.filter(pl.col("reviews") > 0).sort("reviews", descending=True, maintain_order=True)
    codes = np.r_[alerted[:MOST_ALERTS], worst, best, by_size["code"].to_numpy()]
    codes = pl.Series(codes).unique(maintain_order=True).to_numpy()
    listed = codes[: max(MOST_LISTED, detailed)]
    place = {code: at for at, code in enumerate(listed.tolist())}
    pages = item_pages(model, codes[:detailed], changes)
    return {
        "scale": list(reviews.scale),
        "data": _data(reviews),
        "accuracy": _accuracy(model) if model.has_ratings else None,
        "lacks": missing_input(reviews),
        "changed_items": len(alerted),
        "alerts": _alerts(pages[: min(MOST_ALERTS, len(alerted))], reviews),
        "worst": [place[code] for code in worst.tolist()],
        "best": [place[code] for code in best.tolist()],
        "items": items[listed]
        .select(pl.col("item", "name").str.head(_MOST_NAME), "reviews", "rating")
        .rows(),
        "pages": pages,
    }


def _items(reviews: Reviews) -> pl.DataFrame:
    """Tabulate the items in order of ``code``. ``shrunk_rating`` is the shrunk mean less the shop's mean."""
    counted = reviews.frame.filter(~reviews.copies.is_repeat)
    rating, usual = pl.col("rating"), counted["rating"].mean()
    figures = counted.group_by("item").agg(
        reviews=pl.len(),
        rating=rating.mean().round(2),
        shrunk_rating=(rating - usual).sum() / (rating.count() + _PRIOR_REVIEWS),
    )
    items = reviews.ids["item"].names.to_frame("item").with_row_index("code")
    for more in (figures, reviews.item_names):
        items = items.join(more, on="item", how="left", maintain_order="left")
    return items.with_columns(pl.col("reviews").fill_null(0))


def item_pages(model: Model[Any], codes: np.ndarray, changes: pl.DataFrame) -> list[Json]:
    """Build each item's timelines and useful reviews.

    No page names an author, as a report gets passed around.
    """
    history = model.history
    useful = model.useful(history.reviews.ids["item"].names[codes], _USEFUL).select(
        "item",
        "rating",
        "helpful",
        shortened(_MOST_CHARACTERS),
        pl.col("time").dt.to_string("%F"),
    )
    by_item = useful.rows_by_key("item", named=True)
    return [
        page | {"useful": by_item.get(page["item"], []), "name": page["name"] and page["name"][:_MOST_NAME]}
        for page in describe_items(model, codes, changes)
    ]


def shortened(characters: int) -> pl.Expr:
    """Truncate the title and the text, each at a space, if it is longer than ``characters``."""
    text = pl.col("title", "text")
    start = text.str.head(characters).str.replace(r"\s\S{0,30}$", "") + "…"
    return pl.when(text.str.len_chars() > characters).then(start).otherwise(text)


def _alerts(pages: list[Json], reviews: Reviews) -> list[Json]:
    """Pick each item's chief change. New words with low ratings go first, as they ask for action."""
    width = reviews.scale.high - reviews.scale.low

    def is_worrying(change: Json) -> bool:
        before, after = change["rating_before"], change["rating_after"]
        with_words = [word["rating_with_word"] for word in change["words"] if word["direction"] == "up"]
        if None in (before, after, *with_words) or not with_words:
            return False
        return after < before and with_words[0] <= min(before - 0.2 * width, sum(reviews.scale) / 2)

    alerts = []
    for at, page in enumerate(pages):
        worrying = list(map(is_worrying, page["changes"]))
        alerts.append({"page": at, "change": int(np.argmax(worrying)), "worrying": any(worrying)})
    return sorted(alerts, key=lambda alert: not alert["worrying"])


def _data(reviews: Reviews) -> Json:
    summary = inspect(reviews)
    times = reviews.frame["time"].drop_nulls()
    every = "1mo" if times.dt.truncate("1mo").n_unique() <= _MOST_MONTHS else "1y"
    volume = times.dt.truncate(every).dt.to_string("%F").value_counts().sort("time")
    kept = [
        "reviews",
        "items",
        "rating_mean",
        "first_time",
        "last_time",
        "rated",
        "dated",
        "with_text",
        "copies",
    ]
    anonymous = reviews.ids["user"].names.str.starts_with(ANONYMOUS)
    return {name: summary[name] for name in [*kept, "histogram"]} | {
        "users": int((~anonymous).sum()),
        "anonymous": int(reviews.frame["user"].str.starts_with(ANONYMOUS).sum()),
        "volume": {"every": "month" if every == "1mo" else "year", "rows": volume.rows()},
    }


def _accuracy(model: Model[Any]) -> Json:
    scores = model.scores
    baselines = {"bias": "Who is generous and what is good", "mean": "Always the mean rating"}
    errors = [[f"This model ({model.name})", scores["rmse"]]] + [
        [label, scores[f"mse_of_{name}"] ** 0.5]
        for name, label in baselines.items()
        if f"mse_of_{name}" in scores and name != model.name
    ]
    return {"errors": errors, "causal": model.causal} | {
        key: scores[key] for key in ("split", "reviews", "mae")
    }
