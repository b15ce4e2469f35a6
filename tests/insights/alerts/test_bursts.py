"""Bursts: what is one, and that its reviews are never quoted and count as one."""

import numpy as np
import polars as pl
import pytest

import reviewrec as rr
from reviewrec.features.bursts import in_burst
from tests.insights.alerts.steady import DAYS, day, fresh_reviews, plant, shop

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
    assert model.search("gizmo").select("reviews", "quote").rows() == [(1, None)]
    shown = model.topics("i0").rows(), model.useful("i0", 200).rows(), model.timelines("i0")
    assert "everybody should" not in str(shown)


def test_a_burst_counts_as_one_in_demand(adding):
    burst, one = (adding(fresh_reviews(texts, days=1)).catalogue.candidates for texts in (ALIKE, ALIKE[:1]))
    assert burst.demand.popularity == pytest.approx(one.demand.popularity)


@pytest.mark.parametrize("texts", [ALIKE, [f"Lovely price {number}" for number in range(20)]])
def test_a_burst_counts_as_one_in_topics(adding, texts):
    burst, one = (adding(fresh_reviews(each, days=2)) for each in (texts, texts[:1]))
    for items in ("i0", None):
        counts = (model.topics(items).filter(topic="Price")["positive"].item() for model in (burst, one))
        assert abs(np.subtract(*counts)) <= 1  # the shop's own newcomer of that day may be taken in


@pytest.fixture(scope="module", params=[rr.Bias, rr.Blend])
def disliked(request):
    """A model of the steady shop, in which item 0 has 20 reviews of 2 stars."""
    reviews = plant(shop(), np.arange(DAYS), rating=2.0)
    return request.param().fit(reviews.take(np.r_[0:DAYS:6, DAYS : len(reviews)]))


def knowing(model, rows):
    model = model.knowing(model.history)
    model.add(rows)
    return model


def rating(model, time=None):
    return model.predict([("stranger", "i0", time)])["prediction"].item()


@pytest.mark.parametrize(("texts", "days"), [(ALIKE * 5, 6), (VARIED, 1)])
def test_a_burst_counts_as_one_in_predictions(disliked, tmp_path, monkeypatch, texts, days):
    rows = fresh_reviews(texts, first=DAYS - days, days=days)
    burst, one = knowing(disliked, rows), knowing(disliked, rows.head(1))
    customers = knowing(
        disliked, rows.with_columns(user=pl.Series([f"u{DAYS + at}" for at in range(len(rows))]))
    )
    assert rating(burst) == pytest.approx(rating(one), abs=0.03)
    assert rating(customers) > rating(one) + 0.5
    why = burst.explain("stranger", "i0", day(DAYS))
    assert {each.user for each in why.item_reviews if "new" in each.user} <= {rows["user"][0]}

    monkeypatch.setattr(rr.Model, "prepare", lambda _: None)
    burst.save(tmp_path, topics=False)
    assert rating(rr.load(tmp_path)) == pytest.approx(rating(burst))
    retrained, without = (type(burst)().fit(model.history.reviews) for model in (burst, one))
    assert rating(retrained) == pytest.approx(rating(without), abs=0.05)


@pytest.mark.parametrize("texts", [ALIKE, VARIED])
def test_later_reviews_of_a_burst_change_no_earlier_prediction(disliked, texts):
    rows = fresh_reviews(texts, first=DAYS - 4, days=4)
    for today in map(day, range(DAYS - 3, DAYS)):
        so_far = knowing(disliked, rows.filter(pl.col("time") < today))
        assert rating(knowing(disliked, rows), today) == pytest.approx(rating(so_far, today), abs=0.01)


def test_the_blend_learns_nothing_from_a_burst_among_given_parts_either():
    train, validation = rr.split(shop(), "time")
    rows = [fresh_reviews(ALIKE, first, 1, item=item) for item, first in (("i0", 50), ("i1", DAYS - 3))]

    def fitted(count):
        more = (rr.read_reviews(each.head(count)) for each in rows)
        parts = [part.extend(each) for part, each in zip((train, validation), more, strict=True)]
        return rr.Blend().fit(*parts), parts[0].extend(parts[1])

    (burst, reviews), (one, _) = fitted(6), fitted(1)
    assert len(burst.history.reviews) == len(reviews)
    assert burst.scores == pytest.approx(one.scores)
    # A replay has the rows in their first order.
    for again in (burst, burst.knowing(reviews.coded_like(burst.history.reviews))):
        assert again.history.reviews.ids["user"].names.equals(burst.history.reviews.ids["user"].names)
        assert rating(again) == pytest.approx(rating(one), abs=0.01)
