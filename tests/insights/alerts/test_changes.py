"""Rating drops and rising complaints: what makes an alert, what does not, and how its status moves."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2_contingency, power_divergence

import reviewrec as rr
from reviewrec.insights.alerts.change_points import Series, Signal
from reviewrec.insights.alerts.likelihood import count_ratio, stars_ratio
from reviewrec.insights.alerts.signals import LIMITS, STARS
from tests.insights.alerts.steady import DAYS, ITEMS, SMELLS, day, plant, shop, two_thirds, until

SHOP = shop()
FAULT = plant(SHOP, two_thirds(108), SMELLS, rating=1.0)
CALM, FEW = plant(SHOP, range(105, DAYS), text="I love it.", rating=5.0), np.arange(110, DAYS, 2)
LATE = ["Delivery was terribly slow.", "It arrived very late, awful delivery."]


def test_a_steady_shop_needs_no_attention(alerts_of):
    table = alerts_of(SHOP)
    promised = "item kind topic words time rating_before rating_after stars_lost status quote"
    assert (table.columns[:10], len(table)) == (promised.split(), 0)


def test_a_drop_is_one_alert_whose_figures_share_its_day(alerts_of, steady_model):
    (alert,) = alerts_of(FAULT).to_dicts()
    assert [alert[name] for name in ("item", "kind", "topic", "time")] == [
        "i0",
        "rating_drop",
        "Smell",
        day(108),
    ]
    before, after = FAULT.ratings[:108].mean(), FAULT.ratings[108:DAYS].mean()
    clauses = steady_model.knowing(FAULT).opinions().filter(pl.col("row").is_between(108, DAYS - 1))
    smelly = clauses.filter(pl.col("sentiment") < -0.3, topic="Smell")["row"].n_unique() / 12
    figures = [
        alert[name] for name in ("rating_before", "rating_after", "stars_lost", "share_after", "reviews")
    ]
    assert figures == pytest.approx([before, after, before - after, smelly, 12])
    assert (
        f"Since 18 April 2020 (12 reviews), the rating has fallen from {before:.1f} to {after:.1f}"
        in alert["summary"]
    )
    assert len(alert["quotes"]) == 3
    assert all(quote in " ".join(FAULT.frame["text"][108:DAYS]) for quote in alert["quotes"])


def test_a_complaint_is_found_before_the_stars_move(alerts_of):
    (alert,) = alerts_of(
        plant(SHOP, two_thirds(96), SMELLS[:3] + SMELLS[4:], text="It smells awful.")
    ).to_dicts()
    assert (alert["kind"], alert["topic"]) == ("complaint", "Smell")
    assert abs(alert["rating_before"] - alert["rating_after"]) < 0.3


def test_stars_and_complaints_together_show_what_neither_does_alone(alerts_of):
    assert alerts_of(plant(CALM, FEW, rating=2.0)).is_empty()
    assert alerts_of(plant(CALM, FEW, SMELLS)).is_empty()
    assert alerts_of(plant(CALM, FEW, SMELLS, rating=2.0))["topic"].to_list() == ["Smell"]


def test_the_stars_bear_out_a_complaint_only_if_its_writers_lowered_them(alerts_of):
    assert alerts_of(plant(plant(CALM, FEW, SMELLS), FEW - 1, rating=2.0)).is_empty()


def test_a_word_that_names_no_fault_still_confirms_a_drop(alerts_of):
    named = CALM.with_catalogue(pl.DataFrame({"item": ["i0"], "name": ["Hinge"]}), SHOP.attributes)
    assert alerts_of(plant(named, FEW, text="Hinge.", rating=2.0))["kind"].to_list() == ["rating_drop"]
    assert alerts_of(plant(named, FEW, rating=2.0)).is_empty()


def test_a_slide_from_five_stars_to_four_is_a_drop(alerts_of):
    reviews = plant(plant(SHOP, range(DAYS), rating=5.0), two_thirds(70), rating=4.0)
    assert alerts_of(reviews).select("kind", "time").rows() == [("rating_drop", day(70))]


def test_a_drop_with_no_rising_complaint_names_the_commonest(alerts_of):
    smelly = plant(SHOP, range(DAYS), text="It smells awful.")
    (summary,) = alerts_of(plant(smelly, two_thirds(108), rating=1.0))["summary"]
    assert "with no one cause, though the commonest complaint, in 100% of reviews, is about smell" in summary


def test_a_drop_leads_with_its_commonest_complaint(alerts_of):
    smelly = plant(SHOP, range(DAYS), text="It smells awful.")
    (alert,) = alerts_of(plant(smelly, two_thirds(108), LATE, rating=1.0)).to_dicts()
    assert (alert["topic"], alert["quote"]) == ("Smell", "It smells awful")
    assert alert["summary"].index("smell") < alert["summary"].index("rose about delivery")


def test_an_old_drop_goes_last_unless_it_has_a_main_cause(alerts_of):
    start, fresh = datetime(2020, 1, 1), plant(SHOP, range(2 * DAYS - 4, 2 * DAYS), LATE, rating=2.0)
    for texts, items in ((None, ["i1", "i0"]), (SMELLS, ["i0", "i1"])):
        reviews = plant(fresh, two_thirds(50), texts, rating=1.0)
        slower = replace(reviews, frame=reviews.frame.with_columns(time=start + (pl.col("time") - start) * 6))
        table = alerts_of(slower)
        assert (table["item"].to_list(), table.sort("harm")["item"][-1]) == (items, "i0")


def test_a_drop_in_few_reviews_goes_last_unless_it_has_a_main_cause(alerts_of):
    reviews, rows = plant(SHOP, [2 * DAYS - 1], text="It had roaches.", rating=1.0), range(DAYS - 4, DAYS)
    calm = plant(reviews, range(DAYS), text="I love it.", rating=5.0)
    for text, items in (("Terrible.", ["i1", "i0"]), ("The smell is awful.", ["i0", "i1"])):
        assert alerts_of(plant(calm, rows, text=text, rating=1.0))["item"].to_list() == items


def test_a_drop_is_the_new_normal_after_two_years(alerts_of):
    start, reviews = datetime(2020, 1, 1), plant(SHOP, two_thirds(50), rating=1.0)
    for pace, count in ((10, 1), (11, 0)):
        frame = reviews.frame.with_columns(time=start + (pl.col("time") - start) * pace)
        assert (
            len(alerts_of(replace(reviews, frame=frame)).filter(kind="rating_drop", status="ongoing"))
            == count
        )


def test_a_drop_with_one_quotation_of_its_cause_quotes_other_complaints(alerts_of):
    reviews = plant(
        plant(CALM, two_thirds(108), text="Horrible smell.", rating=1.0),
        [117, 118],
        ["Terrible packaging. Packaging."],
    )
    (alert,) = alerts_of(reviews).to_dicts()
    assert (alert["topic"], alert["quotes"]) == ("Smell", ["Horrible smell", "Terrible packaging"])


def test_a_remark_with_no_blame_is_not_quoted(alerts_of):
    texts = ["It is awful and horrible. The smell is there.", "The smell is bad."]
    (quotes,) = alerts_of(plant(SHOP, two_thirds(108), texts, rating=1.0))["quotes"]
    assert "The smell is bad" in quotes
    assert "The smell is there" not in quotes


def test_a_complaint_lapses_if_the_stars_never_follow(alerts_of):
    reviews = plant(plant(SHOP, range(DAYS), rating=5.0), two_thirds(80), text="It smells awful.")
    start = datetime(2020, 1, 1)
    slower = replace(reviews, frame=reviews.frame.with_columns(time=start + (pl.col("time") - start) * 7))
    assert (len(alerts_of(reviews)), len(alerts_of(slower))) == (1, 0)


@pytest.mark.parametrize(("lately", "items"), [(1, ["i1", "i0"]), (2, ["i0", "i1"])])
def test_an_old_complaint_says_whether_it_goes_on_and_else_goes_last(alerts_of, lately, items):
    reviews = plant(SHOP, range(DAYS), rating=5.0)
    reviews = plant(reviews, two_thirds(90, DAYS - 3), text="It smells awful.", rating=4.0)
    reviews = plant(reviews, range(DAYS - 3, DAYS), text="I love it.")
    reviews = plant(reviews, range(DAYS - lately, DAYS), text="The smell is bad.", rating=4.0)
    reviews = plant(reviews, [2 * DAYS - 1], text="It had roaches.", rating=2.0)
    start = datetime(2020, 1, 1)
    slower = replace(reviews, frame=reviews.frame.with_columns(time=start + (pl.col("time") - start) * 30))
    table = alerts_of(slower)
    assert table["item"].to_list() == items
    (alert,) = table.filter(item="i0").to_dicts()
    assert alert["summary"].endswith(f"in the last 90 days, it came up in {lately} of 3 reviews.")
    assert alert["quote"] == "The smell is bad"


@pytest.mark.parametrize(("rating", "items"), [(1.0, ["i0", "i1"]), (4.5, ["i1", "i0"])])
def test_an_old_drop_says_whether_it_goes_on_and_else_goes_last(alerts_of, rating, items):
    reviews = plant(plant(SHOP, range(DAYS), rating=5.0), range(100, DAYS - 3), SMELLS, rating=1.0)
    reviews = plant(reviews, range(DAYS - 3, DAYS), rating=rating)
    reviews = plant(reviews, [2 * DAYS - 1], text="It had roaches.", rating=1.0)
    start = datetime(2020, 1, 1)
    slower = replace(reviews, frame=reviews.frame.with_columns(time=start + (pl.col("time") - start) * 30))
    table = alerts_of(slower)
    assert table["item"].to_list() == items
    assert table.filter(item="i0")["summary"][0].endswith(f"90 days, the rating was {rating} in 3 reviews.")


def test_a_complaint_that_no_topic_covers_is_named_by_its_word(alerts_of):
    texts = ["The hinge broke.", "Sadly my hinge is flimsy.", "Annoying, the hinges failed."]
    (alert,) = alerts_of(plant(SHOP, np.arange(90, DAYS, 2), texts)).to_dicts()
    assert (alert["kind"], alert["words"][0]) == ("complaint", "hinge")
    assert "hinge" in alert["quote"]


def test_a_cause_in_varied_words_is_named_by_its_synonyms(alerts_of, monkeypatch):
    def close_pairs(signals):
        stems = [signals.store.stem_numbers[word] for word in words]
        return np.repeat(stems, len(stems)), np.tile(stems, len(stems))

    words = ["latch", "clasp", "catch", "hook", "clip", "snap", "pin", "lock"]
    reviews = plant(
        plant(SHOP, two_thirds(108), text=""), two_thirds(108), [f"{each}." for each in words], rating=1.0
    )
    assert "no one cause" in alerts_of(reviews)["summary"][0]
    monkeypatch.setattr("reviewrec.insights.alerts.signals._close_pairs", close_pairs)
    (alert,) = alerts_of(reviews).to_dicts()
    assert (alert["share_before"], alert["share_after"]) == (0, 8 / 12)
    assert len(set(alert["words"]) & set(words)) >= 5


def test_a_new_name_is_no_complaint(alerts_of):
    texts = ["Terrible how the Zorvex has become.", "It is awful under Zorvex."]
    assert "zorvex" not in str(alerts_of(plant(SHOP, np.arange(90, DAYS, 2), texts))["words"].to_list())
    named = SHOP.with_catalogue(pl.DataFrame({"item": ["i0"], "name": ["Hinge"]}), SHOP.attributes)
    reviews = plant(named, np.arange(90, DAYS, 2), ["Awful hinge.", "Hinge is bad."])
    assert "hinge" not in str(alerts_of(reviews)["words"].to_list())


def test_the_end_of_gifted_reviews_is_given_as_the_cause(alerts_of):
    reviews = plant(plant(SHOP, range(60), rating=5.0, gifted=True), range(60, DAYS, 2), rating=3.0)
    (summary,) = alerts_of(reviews)["summary"]
    assert "gifted reviews ended" in summary


def test_quotations_hold_no_contact_details_and_no_gifted_review(alerts_of):
    reviews = plant(
        SHOP, two_thirds(108), ["Horrible smell so write to ann@example.com about it."], rating=1.0
    )
    (alert,) = alerts_of(reviews).to_dicts()
    assert "write to" in " ".join(alert["quotes"])
    assert "example" not in str(alert)
    assert alerts_of(plant(FAULT, range(108, DAYS), gifted=True))["quotes"].to_list() == [[]]


def test_the_greater_harm_comes_first_and_safety_before_it(alerts_of):
    reviews = plant(FAULT, two_thirds(70, item=1), LATE, rating=1.0)
    reviews = plant(reviews, [3 * DAYS - 2], ["It caught fire."], rating=1.0)
    assert alerts_of(reviews)["item"].to_list() == ["i2", "i1", "i0"]


def test_other_items_reviews_change_nothing(alerts_of):
    more = shop(seed=1, items=30).frame.with_columns(pl.col("user", "item") + "-other")
    larger = alerts_of(FAULT.extend(replace(FAULT, frame=more))).filter(item="i0")
    assert larger.equals(alerts_of(FAULT))
    stray = FAULT.frame.tail(1).with_columns(user=pl.lit("stray"), time=datetime(2099, 1, 1))
    assert alerts_of(FAULT.extend(replace(FAULT, frame=stray))).equals(alerts_of(FAULT))


def test_weekly_runs_say_new_once_then_ongoing_then_resolved_once(alerts_of):
    reviews = plant(SHOP, two_thirds(50, 71), SMELLS, rating=1.0)
    weeks = [
        alerts_of(until(reviews, last), day(last - 6))["status"].to_list() for last in range(49, DAYS, 7)
    ]
    statuses = [status for week in weeks for status in week]
    assert statuses == ["new", *["ongoing"] * (len(statuses) - 2), "resolved"]
    assert (weeks[0], weeks[3], weeks[-1]) == ([], ["ongoing"], [])


def test_since_says_what_is_new(alerts_of):
    assert alerts_of(FAULT, "2020-04-01")["status"].to_list() == ["new"]
    assert alerts_of(FAULT, datetime(2020, 4, 29))["status"].to_list() == ["ongoing"]
    with pytest.raises(rr.SettingsError, match="like 2024-01-31"):
        alerts_of(FAULT, "last week")


def branded(reviews, column="brand"):
    items = [f"i{item}" for item in range(ITEMS)]
    return replace(reviews, attributes=pl.DataFrame({"item": items, column: ["Acme"] * 3 + ["Zed"] * 5}))


@pytest.mark.parametrize(("items", "name"), [(3, "Acme"), (ITEMS, "The shop")])
def test_a_shared_change_is_one_alert(alerts_of, items, name):
    rows = np.concatenate([two_thirds(100, item=item) for item in range(items)])
    reviews = branded(plant(SHOP, rows, LATE, rating=2.0))
    (alert,) = alerts_of(reviews).to_dicts()
    assert (alert["item"], alert["name"], alert["topic"]) == (None, name, "Delivery")
    assert sorted(alert["items"]) == [f"i{item}" for item in range(items)]
    assert len(alerts_of(reviews, where={"brand": "Zed"})) == (items > 3)


@pytest.mark.parametrize(
    ("column", "is_brand"), [("publisher", True), ("Vendor Name", True), ("manufacturer_part_number", False)]
)
def test_the_name_of_a_column_says_whether_it_holds_brands(alerts_of, column, is_brand):
    rows = np.concatenate([two_thirds(100, item=item) for item in range(3)])
    table = alerts_of(branded(plant(SHOP, rows, LATE, rating=2.0), column))
    assert ("Acme" in table["name"].to_list()) == is_brand


def test_a_change_too_slight_for_any_item_is_found_in_the_shop(alerts_of):
    reviews = shop(items=40)
    rows = np.concatenate([item * DAYS + np.array([100 + item % 10, 110 + item % 10]) for item in range(40)])
    table = alerts_of(plant(reviews, rows, ["The courier was rude."])).filter(pl.col("item").is_null())
    assert [row["name"] for row in table.to_dicts() if "courier" in row["words"]] == ["The shop"]


def test_sizes_that_share_their_reviews_share_an_alert(alerts_of):
    mini = FAULT.frame.head(DAYS).with_columns(item=pl.lit("mini"))
    assert alerts_of(replace(FAULT, frame=pl.concat([FAULT.frame, mini])))["items"].to_list() == [
        ["i0", "mini"]
    ]


def test_one_person_makes_no_alert(alerts_of):
    assert alerts_of(plant(FAULT, two_thirds(108), user="angry")).is_empty()


def test_each_kind_of_shop_gets_what_is_possible(alerts_of):
    everything, reviews = range(len(SHOP)), plant(SHOP, two_thirds(96), text="It smells awful.", rating=1.0)
    assert alerts_of(plant(reviews, everything, text="")).select("kind", "quote").rows() == [
        ("rating_drop", None)
    ]
    unrated = alerts_of(plant(reviews, everything, rating=None))
    assert unrated.select("kind", "topic", "stars_lost").rows() == [("complaint", "Smell", None)]
    undated = plant(plant(reviews, [0], ["It caught fire."], rating=1.0), everything, time=None)
    assert alerts_of(undated).select("kind", "time").rows() == [("watched", None)]
    with pytest.raises(rr.DataError, match="Name the time column"):
        alerts_of(plant(undated, everything, text=""))


def test_the_log_ratios_are_half_the_g_statistic():
    table = chi2_contingency([[13, 87], [8, 4]], correction=False, lambda_="log-likelihood")
    assert stars_ratio(13.0, 100.0, 8.0, 12.0, 21.0) == pytest.approx(table.statistic / 2)
    counts = power_divergence([3, 8], np.array([100, 12]) * 11 / 112, lambda_="log-likelihood")
    assert count_ratio(3.0, 100.0, 8.0, 12.0) == pytest.approx(counts.statistic / 2)


def test_a_year_of_weekly_looks_seldom_alarms_a_steady_item():
    items, days = np.divmod(np.arange(1000 * 104), 104)
    lost = np.random.default_rng(0).choice([0, 0.25, 0.5, 0.75, 1], len(days), p=[0.55, 0.2, 0.1, 0.07, 0.08])
    marked = np.flatnonzero(lost)
    signal = Signal(
        np.argsort(days, kind="stable"), marked, np.array([0, len(marked)]), lost, None, LIMITS[STARS]
    )
    series = Series(signal, items, 7 * days)
    assert 0 < len({rise.group for week in range(52, 104) for rise in series.rises(7 * week)}) <= 30
