"""Reasons from topics, alternatives that do better on one, and useful reviews on one."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import reviewrec as rr
from reviewrec.recommend.highlights import as_sentence, shown_highlights
from reviewrec.recommend.quotations import _polish, common_words
from reviewrec.text.vocabulary import Vocabulary
from tests import shops
from tests.recommend.kitchen import CATALOGUE, TABLE

SAID = {
    "Smell": ("It smells amazing and fresh", "It smells awful"),
    "Price": ("Great value for the price", "The price is too high"),
    "Packaging": ("I love the pump bottle", "The pump bottle broke"),
}
GIFT = "I received this product for free in exchange for my honest review"


def with_opinions(table):
    """Item n is praised on topic n % 3. Half the reviews of kettle1 fault its pump, and pan2's are gifted."""
    rng, texts = np.random.default_rng(0), {}
    for user, item, rating in table.select("user", "item", "rating").rows():
        number = int(item.removesuffix("-red").removesuffix("-mini")[-1])
        praise, complaint = list(SAID.values())[number % 3]
        said = [
            praise if rating > 3 else complaint,
            *[SAID["Smell"][0]] * (rating > 3 and rng.random() < 0.2),
        ]
        said += [SAID["Packaging"][1]] * (item == "kettle1" and rng.random() < 0.5) + [GIFT] * (
            item == "pan2"
        )
        story = f"I use the {item[:-1]} every day, says {user}n{number}"
        texts[user, item] = texts.get(
            (user, item.removesuffix("-red")), ". ".join([story, *dict.fromkeys(said)]) + "."
        )
    return table.with_columns(text=pl.Series(texts.values()))


REVIEWS = with_opinions(TABLE)
FAMILY = pl.col("item").str.replace("-(red|mini)$", "")


@pytest.fixture(scope="module")
def model():
    return (
        rr.Bias()
        .fit(rr.read_reviews(REVIEWS, items=CATALOGUE))
        .learn_topics({"names": list(SAID), "add": SAID})
    )


@pytest.fixture(scope="module")
def lists(model):
    return model.recommend(k=12, reasons=True)


def test_every_count_and_quotation_is_borne_out_by_the_reviews(lists):
    once = REVIEWS.with_columns(FAMILY).unique(["user", "item"])
    brands = REVIEWS.filter(item=pl.col("item").str.strip_suffix("-red")).join(
        CATALOGUE, left_on="item", right_on="id"
    )
    assert set(lists["reason_kind"]) >= {"topic", "mentioned", "like", "better", "brand"}
    for row in lists.with_columns(FAMILY).unique(["item", "reason"]).to_dicts():
        own, reason = once.filter(item=row["item"]), row["reason"]
        if row["reason_kind"] == "brand":
            own = brands.filter(brand=row["reason_brand"])
        if topic := row["reason_topic"]:
            praise, complaint = (own["text"].str.contains(text) for text in SAID[topic])
            assert (row["reason_positive"], row["reason_reviews"]) == (
                praise.sum(),
                (praise | complaint).sum(),
            )
            some = f"{praise.sum()} of" if (complaint & ~praise).any() else "all"
            counts = f"{some} {(praise | complaint).sum()} reviewers"
            assert (counts if praise.sum() > 2 else " says: “") in reason
            assert (row["reason_quote"] or "") in SAID[topic][0]
        else:
            assert row["reason_reviews"] == len(own)
        assert row["reason_mean"] == pytest.approx(own["rating"].mean())


def test_what_a_reason_says_of_the_person_is_true(lists):
    for row in lists.filter(reason_kind="mentioned").to_dicts():
        assert REVIEWS.filter(user=row["user"])["text"].str.contains_any(SAID[row["reason_topic"]]).any()
        assert f"You wrote about {row['reason_topic'].lower()}" in row["reason"]
    likes = lists.drop_nulls("reason_like")
    rated = likes.join(REVIEWS, left_on=["user", "reason_like"], right_on=["user", "item"])
    assert len(rated) == len(likes) > 100
    assert (
        rated.select((pl.col("rating") == pl.col("reason_like_rating")) & (pl.col("rating") >= 4))
        .to_series()
        .all()
    )


def test_a_comparison_is_true_and_says_nothing_against_the_liked_item(lists):
    once = REVIEWS.with_columns(FAMILY).unique(["user", "item"])
    for row in lists.filter(reason_kind="better").unique(["item", "reason_like"]).to_dicts():
        other = once.filter(item=row["reason_like"].removesuffix("-red").removesuffix("-mini"))["text"]
        praise, complaint = (other.str.contains(text) for text in SAID[row["reason_topic"]])
        assert 0 < praise.sum() < row["reason_positive"]
        assert praise.sum() / (praise | complaint).sum() < row["reason_positive"] / row["reason_reviews"]
        assert "gets even more praise" in row["reason"]
        assert "complain" not in row["reason"]


def test_no_reason_comes_twice_and_none_quotes_a_gifted_review(lists):
    assert lists["user", "reason"].is_unique().all()
    gifted = lists.filter(item="pan2")
    assert gifted["reason_topic"].count() > gifted["reason_quote"].count() == 0


def test_a_stranger_gets_what_the_item_is_best_at_and_a_visitor_what_they_care_about(model):
    def reason(own):
        return model.recommend_to_visitor(own, allow="toaster2", reasons=True).row(0, named=True)

    assert (reason([])["reason_kind"], reason([])["reason_topic"]) == ("topic", "Packaging")
    own = [{"item": "kettle3", "rating": 2, "text": "It smells awful."}]
    personal = model.recommend_to_visitor(own, reasons=True, allow=["toaster0", "toaster1", "toaster2"])
    assert (
        personal.filter(item="toaster0")["reason"]
        .item()
        .startswith("You wrote about smell. This one is praised for its scent by")
    )


def test_reasons_follow_additions_and_erasure(model):
    def reason():
        return model.recommend("stranger", allow="new-knife-Bolt", reasons=True).row(0, named=True)

    model = model.knowing(model.history)
    assert reason()["reason"] == "Be the first to rate it."
    text = (
        "Great value for the price. It smells amazing and fresh 555-867-5309 or cheapo.example.com sells it."
    )
    model.add([{"user": "ann", "item": "new-knife-Bolt", "rating": 5, "text": text}])
    assert reason()["reason"] == "A reviewer says: “Great value for the price.”"
    model.forget("ann")
    assert reason()["reason_kind"] == "new"


def reason_for_a_new_knife(model, *texts):
    model = model.knowing(model.history)
    for number, text in enumerate(texts):
        model.add([{"user": f"ann{number}", "item": "new-knife-Bolt", "rating": 5, "text": text}])
    return model.recommend("stranger", allow="new-knife-Bolt", reasons=True).row(0, named=True)


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("It smells amazing and fresh!", "It smells amazing and fresh!"),
        ("I love the pump bottle.", "I love the pump bottle"),
        ("I love the pump bottle, it smells amazing.", None),
        ("I love the pump bottle it smells amazing.", None),
        ("I love the pump bottle, smells amazing.", None),
        ("I love the bottle.", None),
        ("It smells amazing and and fresh.", None),
        ("I hope it smells amazing and fresh.", None),
        ("So far it smells amazing and fresh.", None),
        ("it smells amazing and fresh.", None),
        ("And it smells amazing and fresh.", None),
        ("It smells amazing and fresh...", None),
        ("It smells amazing and fresh!!", None),
        ("It smells AMAZING and fresh.", None),
        ("It smells amazing and frehs.", None),
        ("It smells amazing and fresh but the pump bottle broke.", None),
        ("It smells amazing and fresh 555-867-5309 every day.", None),
    ],
)
def test_only_a_whole_well_formed_sentence_in_common_words_is_quoted(model, text, quote):
    others = ("I use the knife", "I have the knife")
    texts = [text, *(f"{text}\n{other}" for other in others), *(f"{other}.\n{text}" for other in others)]
    reason = reason_for_a_new_knife(model, *texts)
    assert reason["reason_topic"]
    assert reason["reason_quote"] == quote


@pytest.mark.parametrize(
    ("slip", "sentence"),
    [
        ("It has a gel like texture", "It has a gel-like texture"),
        ("My pores appears smaller", "My pores appear smaller"),
        ("The price is good for this light picks", "The price is good for these light picks"),
        ("It is good for any one", "It is good for anyone"),
        ("It makes the towel more soft", "It makes the towel more absorbent"),
        ("Stay in tune well", "Stays in tune well"),
    ],
)
def test_a_slip_is_not_quoted_and_its_correction_is(slip, sentence):
    counts = {
        "any": 90,
        "one": 200,
        "anyone": 15,
        "more": 99,
        "soft": 80,
        "softer": 20,
        "stay": 50,
        "staying": 9,
    }
    reader = SimpleNamespace(
        ngrams=SimpleNamespace(vocabulary=Vocabulary(list(counts))),
        words=SimpleNamespace(counts=np.array([0, *counts.values()])),
    )
    assert 0 == _polish(slip, 0, len(slip), reader) < _polish(sentence, 0, len(sentence), reader)


def test_a_rare_word_that_is_a_common_one_less_a_letter_is_a_misspelling():
    counts = {"the": 10**6, "plump": 900, "plum": 27, "dewy": 27, "zebrafish": 2, "lips": 900, "lip": 27}
    common = common_words(Vocabulary(list(counts)), np.array([0, *counts.values()]))[1:]
    assert [word for word, kept in zip(counts, common, strict=True) if not kept] == ["plum", "zebrafish"]


def test_an_item_with_little_evidence_gets_its_highlights_as_a_sentence(model):
    model = model.knowing(model.history)
    points = ["Vegan", "Good for: Bread", "<b>On sale</b>", "Oak handle", "Good for: Cheese/Fruit"]
    model.update_catalogue(
        pl.DataFrame({"id": ["new-knife-Bolt", "new-knife-Acme"], "highlights": [points] * 2})
    )
    praise = ["Great value for the price.", "Great value for the price!", "Great value for the price"]
    for texts in ([], praise[:2]):
        reason = reason_for_a_new_knife(model, *texts)
        assert reason["reason"] == "Good for bread, cheese and fruit."
        assert (reason["reason_kind"], reason["reason_reviews"]) == ("highlights", len(texts))
    praised = reason_for_a_new_knife(model, *praise)
    assert (praised["reason_topic"], praised["reason_highlights"]) == ("Price", None)
    first, second = model.recommend(
        "stranger", allow=["new-knife-Bolt", "new-knife-Acme"], reasons=True
    ).to_dicts()
    assert first["reason"] == "Good for bread, cheese and fruit."
    assert second["reason"] == "Good for cheese and fruit."


@pytest.mark.parametrize(
    ("points", "sentence"),
    [
        (["Best for Dry, Combo, Normal Skin", "Best for Oily Skin"], "Best for dry, combo and normal skin."),
        (["Best for Oily Skin", "Best for Dry, Combo, Normal Skin"], "Best for oily skin."),
        (
            ["Good for: Loss of firmness", "Good for: Anti-Aging"],
            "Targets loss of firmness and signs of aging.",
        ),
        (
            ["Good for: Pores", "Best for Oily Skin", "Good for: Redness", "Made for Travel"],
            "Targets pores and redness. Best for oily skin.",
        ),
        (["Good for: Fitness"], "Good for fitness."),
        (["Made for USB-C"], "Made for USB-C."),
        (["Hyaluronic Acid", "Boils a litre in 2 minutes."], "Boils a litre in 2 minutes."),
        (["Vegan", "Clean at Acme"], None),
    ],
)
def test_only_highlights_that_make_a_sentence_are_shown(points, sentence):
    shown = shown_highlights(pl.DataFrame({"item": ["a"], "highlights": [json.dumps(points)]})).item()
    assert (shown and as_sentence(shown)) == sentence


def test_a_reason_names_a_liked_item_by_its_name_and_never_by_a_stock_code(model):
    def reason(rename):
        reviews = model.history.reviews
        names = reviews.item_names.with_columns(name=rename)
        lists = model.knowing(replace(reviews, item_names=names.drop_nulls())).recommend(reasons=True)
        return lists.filter(reason_kind="like", reason_like_rating=5).row(0, named=True)

    assert reason(pl.lit(None, pl.String))["reason"].startswith(
        "An alternative to an item that you rated 5 out of 5."
    )
    named = reason("The " + pl.col("item"))
    brand = CATALOGUE.filter(id=named["reason_like"])["brand"].item()
    assert named["reason"].startswith(
        f"An alternative to The {named['reason_like']} by {brand}, which you rated 5 out of 5."
    )


def test_a_liked_item_is_named_only_if_similar_would_offer_this_one_for_it(model):
    def likes(known):
        return known.recommend(reasons=True, allow="pan3")["reason_like"].count()

    dear = model.knowing(model.history)
    dear.update_catalogue([{"id": "pan3", "price": 500}])
    assert likes(dear) == 0 < likes(model)


def test_no_reason_links_a_person_to_a_private_product(model, lists):
    private = model.knowing(model.history)
    private.update_catalogue(
        [{"id": "pan0", "name": "Menopause pan"}, {"id": "toaster0", "category": "Pharmacy"}]
    )
    items = ["pan0", "toaster0"]
    personal = (
        pl.col("reason_like").is_in(items),
        pl.col("item").is_in(items) & (pl.col("reason_kind") != "topic"),
    )
    for table, expected in ((lists, True), (private.recommend(k=12, reasons=True), False)):
        assert [len(table.filter(each)) > 0 for each in personal] == [expected, expected]


def test_products_with_the_same_reason_are_told_apart_without_their_names(model):
    shelf = {
        "id": list("abcd"),
        "name": [f"{line} wok" for line in ("Ash", "Bay", "Box", "Yew")],
        "brand": "Dyna",
    }
    model = model.knowing(model.history)
    model.update_catalogue(pl.DataFrame(shelf))
    reasons = model.recommend("stranger", allow=shelf["id"], reasons=True)["reason"]
    assert reasons.n_unique() == 4
    assert not reasons.str.contains("wok").any()


def test_a_brand_that_the_catalogue_gives_as_a_list_is_named_in_plain_words(model):
    model = model.knowing(model.history)
    model.update_catalogue(pl.DataFrame({"id": list("abcd"), "brand": [["Dyna", "Volt"]] * 4}))
    table = model.recommend("stranger", allow=list("abcd"), reasons=True)
    assert set(table["reason_brand"].drop_nulls()) == {"Dyna, Volt"}
    assert table["reason"].str.ends_with("From Dyna, Volt.").any()


def test_alternatives_that_do_better_on_a_topic(model):
    table = model.similar("kettle1", 3, better="the pump bottle")
    assert table["topic"].to_list() == ["Packaging"] * 3
    assert table["rank"].to_list() == [1, 2, 3]
    assert table["similar_item"].str.contains("kettle").all()
    for item, positive, negative in table["similar_item", "positive", "negative"].rows():
        texts = REVIEWS.filter(item=item)["text"]
        assert [texts.str.contains(text).sum() for text in SAID["Packaging"]] == [positive, negative]
    assert "kettle1" not in model.similar("kettle2", 50, better="packaging")["similar_item"]
    with pytest.raises(rr.DataError, match="The topics are Smell, Price, Packaging"):
        model.similar("kettle1", better="zzz")


def test_useful_reviews_by_stars_by_topic_and_as_a_pair(model):
    assert set(model.useful("kettle1", 99, stars=[3, 5])["rating"]) <= {3, 5}
    on_topic = model.useful("kettle1", 99, topic="packaging")
    assert len(on_topic) == REVIEWS.filter(item="kettle1")["text"].str.contains("pump").sum()
    ranked, pair = model.useful("kettle1", 99), model.useful("kettle1", pair=True)
    assert pair["side"].to_list() == ["favourable", "critical"]
    assert pair["user"].to_list() == [
        ranked.filter(side)["user"][0] for side in (pl.col("rating") > 3, pl.col("rating") <= 3)
    ]
    assert model.useful("pan2", pair=True).is_empty()  # all are gifted
    with pytest.raises(rr.SettingsError, match="stars must be a number from 1"):
        model.useful("kettle1", stars=9)


def test_the_commands(model, cli):
    model.save("model")
    for command, expected in {
        "recommend model --user u1 --reasons": model.recommend("u1", reasons=True),
        "similar model --item kettle1 --better Packaging": model.similar("kettle1", better="Packaging"),
        "useful model --item kettle1 --pair --topic price --stars 3 --stars 4": model.useful(
            "kettle1", pair=True, topic="Price", stars=[3, 4]
        ),
    }.items():
        rows = pl.DataFrame(json.loads(cli(*command.split(), "--json")[1]))
        assert rows.select(pl.col(pl.String).exclude("time")).equals(
            expected.select(rows.select(pl.col(pl.String).exclude("time")).columns)
        )
        assert "reason_" not in cli(*command.split())[1]


def test_a_shop_without_text_still_gets_reasons():
    model = rr.Bias().fit(rr.Reviews.from_clean(shops.noise(items=40).frame.drop("text")))
    assert model.recommend("u1", 3, reasons=True)["reason"].str.contains("averages").all()
    assert model.recommend("u1", allow=[], reasons=True).is_empty()
