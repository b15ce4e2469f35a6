"""Drift: what must make an alert, what must not, and the test's arithmetic."""

import itertools
import json
import math
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.stats import hypergeom

import reviewrec as rr
from reviewrec.insights.drift.mentions import Mentions
from reviewrec.insights.drift.scan_statistic import _best_cuts, _tail
from reviewrec.insights.quotes import quotes
from tests.shops import FILLER, noise, table

SIZE, ITEMS = 240, 6
MIDDLE = date(2020, 1, 1) + timedelta(SIZE // 2)
LATER = np.arange(SIZE // 2, SIZE)
FIFTH = LATER[2::5]
COMPLAINT = " The hinge snapped."


def shop(seed=0, words=lambda item, day: 12):
    """Every item has one review a day, each by a new person. Row d is item 0's review on day d."""
    rng = np.random.default_rng(seed)
    item, day = np.divmod(np.arange(ITEMS * SIZE), SIZE)
    texts = [" ".join(rng.choice(FILLER, words(i, d))) for i, d in zip(item, day, strict=True)]
    return table(range(len(day)), item, rng.integers(3, 6, len(day)), day, texts)


def changed(reviews, rows, **columns):
    chosen = pl.int_range(pl.len()).is_in(np.asarray(rows).tolist())
    values = {name: pl.when(chosen).then(value).otherwise(name) for name, value in columns.items()}
    return replace(reviews, frame=reviews.frame.with_columns(**values))


def plant(reviews, rows, words=COMPLAINT, **columns):
    return changed(reviews, rows, text=pl.col("text") + words, **columns)


@pytest.fixture(scope="module")
def model_of():
    return rr.Mean().fit(shop()).knowing


def test_a_new_complaint_is_found_with_its_date_and_ratings(model_of):
    reviews = plant(shop(), FIFTH, rating=1.0)
    found = model_of(reviews).drift()
    assert {"hinge", "snapped", "hinge snapped"} <= set(found["word"])
    assert found.select("item", "direction", "change").unique().rows() == [("i0", "up", 1)]
    row = found.row(0, named=True)
    assert abs((row["time"] - MIDDLE).days) <= 3
    cut = (row["time"] - date(2020, 1, 1)).days
    assert row["rating_before"] == pytest.approx(reviews.ratings[:cut].mean())
    assert row["rating_after"] == pytest.approx(reviews.ratings[cut:SIZE].mean())
    assert (row["share_before"], row["rating_with_word"]) == (0, 1)
    assert row["share_after"] == pytest.approx(len(FIFTH) / (SIZE - cut))


def test_a_word_that_fades_is_down(model_of):
    found = model_of(plant(shop(), FIFTH - SIZE // 2, " rattles")).drift("i0")
    assert found.select("word", "direction").rows() == [("rattles", "down")]


def test_a_new_phrase_of_old_words_is_found(model_of):
    reviews = plant(shop(), range(ITEMS * SIZE), ". Not bad, working. Fine")
    assert model_of(plant(reviews, FIFTH, ", not working")).drift()["word"].to_list() == ["not working"]


@pytest.mark.parametrize(
    "words",
    [
        ". However, they were about there",
        ". Avocado ceramide by Acme",
        ". I received this product for free from Influenster.",
        ". showReview(14728386, 'full');",
    ],
)
def test_stop_words_the_items_name_and_boilerplate_are_no_change(model_of, words):
    names = pl.DataFrame({"item": ["i0"], "name": ["Avocado Ceramides Cleanser"]})
    reviews = shop().with_catalogue(names, pl.DataFrame({"item": ["i0"], "brand": ["Acme"]}))
    assert set(model_of(plant(plant(reviews, LATER, words), FIFTH, ". Rattles")).drift()["word"]) == {
        "rattles"
    }


@pytest.mark.parametrize("phrase", ["too quiet", "not quiet"])
def test_a_common_word_is_news_once_it_is_negated_or_in_excess(model_of, phrase):
    reviews = plant(
        plant(shop(), np.setdiff1d(np.arange(0, SIZE, 2), FIFTH), ". Quiet"), FIFTH, f". {phrase}"
    )
    assert phrase in model_of(reviews).drift()["word"]


def test_a_phrase_does_not_cross_a_clause_or_a_review():
    mentions = Mentions.of(pl.Series(["Red lid. Blue cup, tall", "Pot\n日本"]))
    phrases = [term for term in mentions.spell(mentions.terms) if " " in term]
    assert sorted(phrases) == ["blue cup", "red lid", "日 本"]


def test_words_far_into_a_review_count(model_of):
    reviews = shop(words=lambda item, day: 320 if item == 0 else 12)
    assert "hinge" in model_of(plant(reviews, FIFTH)).drift()["word"]


def test_reviews_added_after_training_count():
    reviews = plant(shop(), FIFTH)
    model = rr.Mean().fit(reviews.take(np.setdiff1d(np.arange(len(reviews)), LATER)))
    assert model.drift().is_empty()
    assert "hinge" in model.knowing(model.history.reviews.extend(reviews.take(LATER))).drift()["word"]


@pytest.mark.parametrize("words", [COMPLAINT, " THE HINGE SNAPPED", " Ｔhe ｈinge ｓnapped"])
def test_a_change_in_the_whole_shop_is_no_items_news(model_of, words):
    others = np.concatenate([FIFTH + SIZE * item for item in range(1, ITEMS)])
    model = model_of(plant(plant(shop(), others, words), FIFTH))
    assert model.drift().is_empty()
    assert model.drift("i0").is_empty()


def test_a_fault_that_two_items_share_is_news_for_both(model_of):
    rows = LATER[::3]
    assert set(model_of(plant(shop(), np.r_[rows, rows + SIZE])).drift()["item"]) == {"i0", "i1"}


def test_longer_reviews_are_no_change_of_subject(model_of):
    reviews = shop(words=lambda item, day: 60 if item == 0 and day >= SIZE // 2 else 4)
    assert model_of(reviews).drift("i0").is_empty()


def test_a_complaint_is_found_although_reviews_became_shorter(model_of):
    reviews = shop(words=lambda item, day: 8 if day >= SIZE // 2 else 60)
    assert "hinge" in model_of(plant(reviews, FIFTH)).drift()["word"]


def test_one_person_makes_no_alert(model_of):
    assert model_of(plant(shop(), FIFTH, user=pl.lit("angry"))).drift("i0").is_empty()


def test_one_pasted_text_makes_no_alert_but_a_stock_phrase_does(model_of):
    pasted = "The hinge snapped on the very first day, and nobody answers my letters about it."
    assert model_of(changed(shop(), FIFTH, text=pl.lit(pasted))).drift("i0").is_empty()
    assert "snapped" in model_of(changed(shop(), FIFTH, text=pl.lit("Snapped."))).drift("i0")["word"]


def test_the_order_within_a_day_is_no_change(model_of):
    reviews = changed(plant(shop(), FIFTH), range(SIZE), time=pl.col("time").min())
    assert model_of(reviews).drift("i0").is_empty()


def test_a_shop_with_one_item(model_of):
    assert "hinge" in model_of(plant(shop(), FIFTH).take(range(SIZE))).drift()["word"]


def test_steady_items_seldom_raise_an_alert(model_of):
    model = model_of(noise(rows=4000, users=10**6, items=40, days=500))
    assert model.drift().is_empty()
    assert sum(not model.drift(f"i{item}").is_empty() for item in range(40)) <= 2


def test_the_samples_planted_change_comes_first(model_of):
    sample = rr.synthetic_sample()
    found, truth = model_of(sample.reviews).drift(), sample.truth.change
    assert found["item"].unique().to_list() == [truth.item]
    top = dict(found.head(5).select("word", "direction").rows())
    assert {top[word] for word in truth.words_before} == {"down"}
    assert {top[word] for word in truth.words_after} == {"up"}


def test_the_tail_bounds_fishers_exact_test_closely():
    log_factorials = np.array([math.lgamma(n + 1) for n in range(501)])
    for hits, total, drawn, size in [
        (20, 20, 100, 200),
        (30, 40, 90, 500),
        (9, 60, 10, 300),
        (70, 99, 99, 200),
    ]:
        exact = hypergeom.sf(hits - 1, size, total, drawn)
        assert (
            exact * (1 - 1e-9) <= math.exp(-_tail(hits, total, drawn, size, log_factorials)) <= 1.05 * exact
        )


def test_a_terms_p_value_is_valid_over_every_order():
    size, total = 20, 6
    orders = np.array(list(itertools.combinations(range(size), total)))
    starts, days = np.arange(len(orders)) * total, np.c_[np.arange(size), np.arange(size) + 1]
    log_factorials = np.array([math.lgamma(n + 1) for n in range(size + 1)])
    _, surprises, costs = _best_cuts(
        orders.ravel(), starts, starts + total, 0 * starts, np.array([0, size]), days, log_factorials
    )
    for level in (0.2, 0.05, 0.01, 0.001):
        assert 0 < np.mean(np.exp(costs - surprises) <= level) <= level


def test_ids_are_read_like_any_other(model_of):
    reviews = plant(shop(), FIFTH)
    model = model_of(replace(reviews, frame=reviews.frame.with_columns(pl.col("item").str.slice(1))))
    assert model.drift(0.0).drop("item").equals(model.drift(["0", 0]).drop("item"))
    assert model.drift(0)["item"].unique().to_list() == [0]
    assert model.drift([]).columns == model.drift(0).columns
    with pytest.raises(rr.DataError, match="no review of the item 'nine'"):
        model.drift("nine")


@pytest.mark.parametrize(("column", "blank"), [("text", pl.lit("")), ("time", None)])
def test_drift_says_what_the_reviews_lack(model_of, column, blank):
    with pytest.raises(rr.DataError, match=f"Name the {column} column"):
        model_of(changed(shop(), range(ITEMS * SIZE), **{column: blank})).drift()


def test_the_command_gives_the_promised_columns(cli, model_of, tmp_path):
    model_of(plant(shop(), FIFTH)).save(tmp_path / "model")
    status, out, _ = cli("drift", "model", "--all", "--json")
    promised = ["item", "word", "direction", "time", "strength", "rating_before", "rating_after"]
    assert (status, list(json.loads(out)[0])[:7]) == (0, promised)
    assert cli("drift", "model")[0] == cli("drift", "model", "--item", "nine")[0] == 2


def test_timelines_add_up_and_quote_both_sides(model_of):
    reviews = plant(plant(shop(), FIFTH, rating=1.0), FIFTH - SIZE // 2, ". Lid rattles.")
    page = model_of(reviews).timelines("i0")
    (change,) = json.loads(json.dumps(page, allow_nan=False))["changes"]
    assert {word["word"]: word["direction"] for word in change["words"]}["hinge snapped"] == "up"
    assert change["time"] in [period["first"] for period in page["periods"]]
    for side, words in (("before", "Lid rattles"), ("after", "hinge snapped")):
        assert len(change[side]) == 2
        for quote in change[side]:
            assert words in quote["text"][slice(*quote["marks"][0])]
            assert (quote["time"] < change["time"]) == (side == "before")

    own = reviews.frame.filter(item="i0").with_columns(day=pl.col("time").dt.to_string("%F"))
    shares = {word["word"]: word["share"] for word in page["words"]}["hinge snapped"]
    for period, share in zip(page["periods"], shares, strict=True):
        part = own.filter(pl.col("day").is_between(pl.lit(period["first"]), pl.lit(period["last"])))
        expected = (part.height, part["rating"].mean(), part["text"].str.contains("hinge").mean())
        assert (period["reviews"], period["rating"], share) == pytest.approx(expected, abs=1e-4)
    assert sum(period["reviews"] for period in page["periods"]) == SIZE


def test_complaints_and_praise_are_the_items_topics(model_of):
    reviews = plant(shop(), range(0, SIZE, 12), ". The price is too high, so overpriced.", rating=1.0)
    reviews = plant(reviews, range(1, SIZE, 6), ". The delivery was fast and excellent.", rating=5.0)
    page = rr.Mean().fit(reviews).learn_topics(["Price", "Delivery"]).timelines("i0")
    complaint, praise = page["complaints"][0], page["praise"][0]
    assert (complaint["topic"], complaint["reviews"], complaint["rating"]) == ("Price", SIZE // 12, 1)
    assert (praise["topic"], praise["reviews"], praise["rating"]) == ("Delivery", SIZE // 6, 5)


def test_named_words_are_followed(model_of):
    model = model_of(plant(shop(), [0], " Größe 😀"))
    shares = {
        word["word"]: word["share"] for word in model.timelines("i0", ["GRÖSSE", "😀", "absent"])["words"]
    }
    assert [np.flatnonzero(share).tolist() for share in shares.values()] == [[0], [0], []]
    with pytest.raises(rr.SettingsError, match="one word or two"):
        model.timelines("i0", ["three words long"])


def test_a_long_sentence_is_cut_around_its_word(model_of):
    reviews = changed(shop(), [0], text=pl.lit("😀 " * 400 + "Hinge " + "é " * 400))
    (quote,) = quotes(reviews, [0], ["hinge"])
    assert len(quote["text"]) < 300
    assert [quote["text"][start:end] for start, end in quote["marks"]] == ["Hinge"]


@pytest.mark.parametrize(
    "model",
    [rr.MAHR(epochs=1), rr.DRRLMC(epochs=1), rr.Blend(attention=True, epochs=1)],
    ids=lambda model: model.name,
)
def test_timelines_follow_the_models_own_attention(model):
    model.fit(noise(rows=120, users=1000, items=2))
    page = model.timelines("i0", ["stars", "absent"])
    first = model.history.reviews.frame.with_row_index().filter(
        pl.col("time").dt.to_string("%F") <= page["periods"][0]["last"], item="i0"
    )
    documents, weights = model.word_attention_reader.word_attention(first["index"].to_numpy())
    drawn = (weights * (documents.ids == model.word_attention_reader.vocabulary.numbers["stars"])).reshape(
        first.height, -1
    )
    expected = np.mean(drawn.sum(axis=1) / weights.reshape(first.height, -1).sum(axis=1))
    assert page["words"][0]["attention"][0] == pytest.approx(expected, abs=1e-4)
    assert page["words"][1]["attention"] is None


def test_the_terminal_shows_timelines_and_obeys_no_review(cli, model_of, tmp_path):
    model_of(plant(shop(), FIFTH, " \x1b[2J [bold]snapped[/bold]")).save(tmp_path / "model")
    status, out, _ = cli("drift", "model", "--item", "i0")
    assert (status, "\x1b" in out) == (0, False)
    assert all(part in out for part in ("+snapped", "█", "After 2020-0", "[bold]snapped[/bold]"))
    assert json.loads(cli("drift", "model", "--item", "i0", "--timelines")[1])["changes"]
