"""Watched reports: what is one, what is not, and editing the list."""

import numpy as np
import pytest

import reviewrec as rr
from tests.insights.alerts.steady import DAYS, SMELLS, day, plant, shop, two_thirds

SHOP, LAST = shop(), DAYS - 1


def saying(text, rating=1.0, row=LAST):
    return plant(SHOP, [row], text=text, rating=rating)


@pytest.mark.parametrize(
    ("text", "concern"),
    [
        ("It gave me an allergic reaction", "Allergic reaction"),
        ("I do not recommend, it gave me a horrible rash", "Allergic reaction"),
        ("I’ve never had an allergic reaction until this cream", "Allergic reaction"),
        ("No smell but I broke out in hives", "Allergic reaction"),
        ("Do not buy it caught fire on my desk", "Fire"),
        ("The charger started smoking", "Fire"),
        ("The lid shattered and cut my finger", "Injury"),
        ("There was MOULD inside the jar", "Mould"),
        ("This is not genuine", "Counterfeit"),
        ("They sent me a fake", "Counterfeit"),
        ("Some kind of mould grew in it", "Mould"),
        ("After almost two days it caught fire", "Fire"),
        ("If you must know, I got a rash", "Allergic reaction"),
        ("Your cream burned my face", "Injury"),
        ("I feel like this gave me a rash", "Allergic reaction"),
        ("Three of us got very sick", "Illness"),
        ("There was no hot water", "Outages"),
        ("The sheets were dirty", "Poor hygiene"),
        ("It smelled like an old ashtray left out for weeks on end, cockroaches everywhere", "Pests"),
        ("It smelled like an old ashtray left out for weeks and had cockroaches", "Pests"),
        ("The cord has exposed wires", "Unsafe conditions"),
        ("There was no receipt and we were charged twice", "Wrong charges"),
        ("They incorrectly charged my card", "Wrong charges"),
        ("This is false advertising", "False claims"),
        ("The driver swore at me", "Abuse"),
        ("The toilet was blocked", "Outages"),
        ("I disputed the charge", "Wrong charges"),
        ("The fire exit was locked", "Unsafe conditions"),
    ],
)
def test_one_report_is_enough(alerts_of, text, concern):
    table = alerts_of(saying(f"Ordered in March. {text}. So there."))
    expected = ("i0", "watched", concern, day(LAST), "new", text.replace("’", "'"))
    assert table.select("item", "kind", "topic", "time", "status", "quote").rows() == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "No reaction at all",
        "Great for my allergies",
        "No redness, itching or allergic reaction",
        "I tried another cream and got a rash",
        "It didn’t give me a rash and I never had a reaction",
        "I was worried about an allergic reaction",
        "I had a bad reaction to other creams",
        "It is mold-resistant",
        "It helped my hives",
        "Other reviews say it caught fire",
        "It looks like a fake tan",
        "Noone got sick from the food",
        "Our neighbours started smoking",
        "Bad for anyone with allergies to mold",
        "My wallet was stolen on the metro",
        "I got sick of waiting",
        "It overcharged my battery",
        "It nearly caught fire",
        "Maybe it is counterfeit",
        "It felt just like a chemical burn",
        "It smells like it was scraped off the wall of a cold, wet, mouldy infested cellar",
        "The music is like being stuck in a lift",
        "It kind of burned my face",
        "Mine was mislaid or stolen",
        "Mould was not growing in it",
        "It was no use in a power outage",
        "Come here to get your bags stolen",
    ],
)
@pytest.mark.parametrize("rating", [2.0, 5.0])
def test_a_denial_a_fear_or_a_cure_is_no_report(alerts_of, text, rating):
    assert alerts_of(saying(text, rating)).is_empty()


def test_a_report_ages(alerts_of):
    assert alerts_of(saying("It caught fire.", row=LAST - 20))["status"].to_list() == ["ongoing"]
    assert alerts_of(saying("It caught fire.", row=LAST - 40)).is_empty()
    assert alerts_of(saying("It caught fire.", row=10)).is_empty()
    assert alerts_of(saying("It caught fire.", row=10), day(10))["status"].to_list() == ["new"]


@pytest.mark.parametrize(
    ("text", "rows", "items"),
    [
        ("It gave me a rash.", [70], ["i1"]),
        ("It gave me a rash.", [20, 70], ["i1", "i0"]),
        ("It gave me a rash.", [65, 70], ["i1", "i0"]),
        ("It caught fire.", [70], ["i1", "i0"]),
        ("It caught fire.", [65, 70], ["i0", "i1"]),
        ("It gave me a severe rash.", [70], ["i0", "i1"]),
    ],
)
def test_an_old_report_stays_if_it_is_repeated_grave_or_serious(alerts_of, text, rows, items):
    reviews = plant(plant(SHOP, two_thirds(108, item=1), SMELLS, rating=1.0), rows, text=text, rating=1.0)
    assert alerts_of(reviews.take(np.r_[:75, DAYS : len(reviews)]))["item"].to_list() == items


def test_a_report_tells_of_the_earlier_ones_among_100_reviews(alerts_of):
    (alert,) = alerts_of(plant(SHOP, [5, 30, 50, LAST], text="It gave me a rash.", rating=1.0)).to_dicts()
    assert alert["summary"] == (
        '3 reviews have reported allergic reaction ("gave me a rash") since 31 January 2020, '
        "the latest on 29 April 2020."
    )
    assert (alert["time"], alert["harm"]) == (day(LAST), 1.5)


def test_an_old_report_weighs_half_and_a_slight_one_lapses(alerts_of):
    def harms(text, row):
        return alerts_of(saying(text, row=row).take(np.r_[: row + 1, DAYS : len(SHOP)]))["harm"].to_list()

    assert (harms("It had an exposed wire.", LAST), harms("It had an exposed wire.", 70)) == ([1.0], [0.5])
    assert (harms("It had a bit of bare wire.", LAST), harms("It had a bit of bare wire.", 70)) == ([1.0], [])


def test_a_near_miss_does_not_make_a_report_serious(alerts_of):
    for words, is_serious in (("I had to", True), ("I almost had to", False)):
        (summary,) = alerts_of(saying(f"It gave me a rash. {words} see a doctor."))["summary"]
        assert ("serious" in summary) == is_serious


def test_a_lone_report_weighs_half_unless_it_is_serious(alerts_of):
    cases = (
        ("It made my eyes swell.", [LAST]),
        ("It made my eyes swell.", [LAST - 1, LAST]),
        ("My eyes swelled shut.", [LAST]),
    )
    assert [alerts_of(plant(SHOP, rows, text=text, rating=1.0))["harm"][0] for text, rows in cases] == [
        0.5,
        2.0,
        4.0,
    ]


def test_an_items_reports_are_told_once(alerts_of):
    (alert,) = alerts_of(
        plant(SHOP, two_thirds(108), ["The smell is awful and it gave me a rash."], rating=1.0)
    ).to_dicts()
    assert (alert["kind"], alert["topic"], alert["time"]) == ("watched", "Allergic reaction", day(108))
    assert all(part in alert["summary"] for part in ("fallen", "8 recent reports of allergic reaction"))


@pytest.mark.parametrize(
    ("text", "concern"),
    [
        ("The staff were rude.", "Rudeness"),
        ("The room was dirty.", "Dirt"),
        ("My order never arrived.", "Failed orders"),
    ],
)
def test_a_routine_concern_takes_a_tenth_of_the_recent_reviews_and_unhappy_ones(alerts_of, text, concern):
    def concerns(rows, rating):
        return alerts_of(plant(SHOP, rows, text=text, rating=rating))["topic"].to_list()

    three = [LAST - 20, LAST - 10, LAST]  # of 30
    assert (concerns(three, 3.0), concerns(three[1:], 3.0), concerns(three, 4.0)) == ([concern], [], [])


def test_a_lone_routine_report_only_adds_to_another_alert(alerts_of):
    rude = saying("The staff were rude.")
    assert alerts_of(rude).is_empty()
    (alert,) = alerts_of(plant(rude, [LAST - 20], text="It had bed bugs.", rating=2.0)).to_dicts()
    assert alert["summary"] == (
        "On 9 April 2020, a review rated 2 out of 5 reported bed bugs; recent reviews also report rudeness."
    )
    assert (alert["status"], alert["quotes"]) == ("ongoing", ["It had bed bugs", "The staff were rude"])


def test_an_items_fresh_report_leads_its_old_one(alerts_of):
    reviews = plant(saying("It had roaches.", 2.0), [70], text="I was robbed.", rating=1.0)
    table = alerts_of(reviews.take(np.r_[:75, LAST : len(reviews)]))
    assert table.select("topic", "harm").rows() == [("Pests", 0.4375 + 0.5)]


def test_reports_that_began_before_a_drop_still_join_it(alerts_of):
    reviews = plant(SHOP, two_thirds(108), ["The smell is awful and it gave me a rash."], rating=1.0)
    (summary,) = alerts_of(plant(reviews, [95], text="I love it, but it gave me a rash.", rating=3.0))[
        "summary"
    ]
    assert all(part in summary for part in ("fallen", "9 recent reports of allergic reaction"))


def test_two_concerns_of_the_same_reviews_are_one_alert(alerts_of):
    reviews = plant(SHOP, [LAST - 9, LAST], text="It caught fire. It burned my hand.", rating=1.0)
    (summary,) = alerts_of(reviews).filter(kind="watched")["summary"]
    assert all(part in summary for part in ("fire", "injury"))


@pytest.mark.parametrize(("rating", "items"), [(2.0, ["i0", "i1"]), (3.0, ["i1", "i0"])])
def test_a_lone_minor_report_can_wait_unless_its_review_is_bad(alerts_of, rating, items):
    reviews = plant(saying("It was mouldy.", rating), [DAYS + LAST], text="It had roaches.", rating=2.0)
    assert alerts_of(reviews)["item"].to_list() == items


def test_a_grievance_takes_an_unhappy_writer(alerts_of):
    assert [len(alerts_of(saying("This is false advertising.", rating))) for rating in (3.0, 4.0)] == [1, 0]


def test_a_report_among_bad_reviews_says_so(alerts_of):
    reviews = plant(saying("It caught fire."), range(DAYS - 10, LAST), rating=5.0)
    (summary,) = alerts_of(plant(reviews, range(DAYS - 10, LAST, 3), rating=2.0))["summary"]
    assert summary.endswith(", and 4 of the latest 10 ratings are 2 or lower.")


def test_a_quotation_does_not_open_with_a_lists_numbering(alerts_of):
    assert alerts_of(saying("Faults. 3) It caught fire."))["quote"].to_list() == ["It caught fire"]


def test_a_report_is_masked_and_a_gifted_one_is_not_quoted(alerts_of):
    reviews = saying("It caught fire so call +44 20 7946 0958 now.")
    assert alerts_of(reviews)["quote"].to_list() == ["It caught fire so call ••• now"]
    assert alerts_of(plant(reviews, [LAST], gifted=True))["quote"].to_list() == [None]


def test_the_list_can_be_edited(alerts_of, tmp_path):
    reviews = saying("It caught fire. I found glass in little shards. 它爆炸了")

    def concerns(watch):
        return sorted(alerts_of(reviews, watch=watch)["topic"])

    assert concerns(["glass", "爆炸"]) == ["Fire", "glass", "爆炸"]
    assert concerns({"fire": []}) == []
    (file := tmp_path / "watch.toml").write_text('Fire = ""\nGlass = ["metal|glass ... shard*"]')
    assert concerns(file) == concerns(str(file)) == ["Glass"]
    for wrong in ("*", "... glass", {"Glass": 3}, 3, tmp_path / "absent.toml"):
        with pytest.raises(rr.SettingsError):
            concerns(wrong)


def test_a_plot_is_no_report_while_a_fire_in_the_same_shop_is():
    film = ["The story is gripping", "The acting is superb", "The plot is dull", "The acting is wooden"]
    lamp = ["The price is fair", "The price is too high", "The delivery was quick", "The delivery was late"]
    rows = [
        (f"u{at}", item, 5 - 3 * (at % 4 > 1), f"{texts[at % 4]}. {texts[at % 4 ^ 1]}.")
        for item, texts in (("film", film), ("lamp", lamp))
        for at in range(40)
    ]
    rows += [(f"last of {item}", item, 1, "The house caught fire.") for item in ("film", "lamp")]
    model = rr.Mean().fit([dict(zip(("user", "item", "rating", "text"), row, strict=True)) for row in rows])
    model.learn_topics(["Story", "Acting", "Price", "Delivery"])
    assert model.alerts()["item"].to_list() == ["lamp"]
    assert set(model.alerts(watch="house")["item"]) == {"film", "lamp"}
