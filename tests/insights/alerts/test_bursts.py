"""Bursts: what is one, and that its reviews are never quoted and count as one."""

import numpy as np
import polars as pl
import pytest

from reviewrec.features.bursts import in_burst
from tests.insights.alerts.steady import DAYS, fresh_reviews, shop

ALIKE = [
    f"Fabulous price for a marvellous gizmo, everybody should buy it {end}"
    for end in ["now", "today", "quick", "ok", "yes", "soon"]
]
VARIED = [f"Superb {number}" for number in range(20)]


@pytest.fixture
def adding(steady_model):
    def add(rows):
        model = steady_model.knowing(shop())
        model.add(rows)
        return model

    return add


@pytest.mark.parametrize(("texts", "manner"), [(ALIKE, "6 near-identical"), (VARIED, "glowing")])
def test_a_burst_is_an_alert_with_no_quotation(adding, texts, manner):
    (alert,) = adding(fresh_reviews(texts, days=2)).alerts().to_dicts()
    assert (alert["item"], alert["kind"], alert["status"], alert["quote"]) == ("i0", "burst", "new", None)
    assert manner in alert["summary"]


@pytest.mark.parametrize(
    "rows",
    [
        fresh_reviews(ALIKE).with_columns(user=pl.Series([f"u{DAYS + at}" for at in range(6)])),
        fresh_reviews(ALIKE[:3]),
        fresh_reviews(["Great product!"] * 6),
        fresh_reviews(VARIED).with_columns(rating=pl.Series([5.0, 4.0] * 10)),
        fresh_reviews(VARIED, item="launched"),
    ],
    ids=["known customers", "too few", "a stock phrase", "a busy week", "a launch"],
)
def test_ordinary_reviews_are_no_burst(adding, rows):
    assert adding(rows).alerts().is_empty()


def test_a_burst_is_never_quoted_and_counts_as_one(adding):
    model = adding(fresh_reviews(ALIKE))
    rows = np.arange(len(model.history.reviews))
    assert (in_burst(model.history, rows).sum(), in_burst(model.history, rows, but_first=True).sum()) == (
        6,
        5,
    )
    assert model.search("gizmo").select("reviews", "quote").rows() == [(6, None)]
    shown = model.topics("i0").rows(), model.useful("i0", 200).rows(), model.timelines("i0")
    assert "everybody should" not in str(shown)


def test_a_burst_counts_as_one_in_demand(adding):
    burst, one = (adding(fresh_reviews(texts, days=1)).catalogue.candidates for texts in (ALIKE, ALIKE[:1]))
    assert burst.demand.popularity == pytest.approx(one.demand.popularity)
