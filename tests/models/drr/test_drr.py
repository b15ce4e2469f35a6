"""What DRR promises its users: causality, replay, forecasts, text and attention."""

import json
from dataclasses import replace
from datetime import date, datetime
from functools import cache

import numpy as np
import polars as pl
import pytest
from scipy import stats

import reviewrec as rr
from reviewrec.api.models import model_class
from reviewrec.nn.sequences import SequenceEncoder
from reviewrec.training import sequence_task
from tests import shops

CAUSAL = ["drr-bow", "drr-lm-c"]
REVIEWS = rr.Reviews.from_clean(shops.noise().frame.sort("time"))  # so that later rows renumber no id
DAY, EVE = datetime(2020, 1, 21), date(2020, 1, 20)
LATE = pl.col("time") >= DAY


@cache
def fitted(name):
    """With no early stopping, which could keep weights that ignore their inputs."""
    return model_class(name)(epochs=2, patience=None).fit(REVIEWS)


@cache
def sample():
    return rr.synthetic_sample(3000, words=30, changed_item_reviews=400)


@cache
def on_sample(name):
    """Without the titles, which spell the stars and leave attention no need for the text."""
    return model_class(name)(epochs=5).fit(sample().reviews.frame.drop("title"))


def knowing(model, frame):
    return model.knowing(replace(model.history.reviews, frame=frame))


def for_the_day(model):
    """Every kind of prediction for ``DAY``, as numbers and as words."""
    pairs = REVIEWS.frame.head(40).with_columns(time=DAY)
    forecasts = [model.forecast(item="i3", as_of=EVE), model.forecast(user="u3", as_of=EVE)]
    numbers = [*model.predict(pairs)["prediction"], *model.score_text(pairs)["log_likelihood"]]
    numbers += [each[key] for each in forecasts for key in ("expected_days", "low_days", "high_days")]
    return np.array(numbers), [each["words"] for each in forecasts]


def changed(rows):
    text = pl.when(rows).then(pl.col("text") + " one five").otherwise("text")
    return text, pl.when(rows).then(pl.col("rating") % 5 + 1).otherwise("rating")


@pytest.mark.parametrize("name", CAUSAL)
def test_nothing_on_or_after_a_day_changes_its_rating_arrival_or_words(name):
    model = fitted(name)
    frame = model.history.reviews.frame
    numbers, words = for_the_day(model)
    assert all(words)
    for future in (
        frame.with_columns(changed(LATE)),
        frame.with_columns(pl.when(LATE).then(pl.col("time") + pl.duration(days=900)).otherwise("time")),
        frame.with_columns(
            pl.when(LATE).then(pl.col(side).reverse()).otherwise(side) for side in ("user", "item")
        ),
        pl.concat([frame, shops.noise(seed=1).frame.with_columns(time=DAY)]),
        frame.head(frame.filter(~LATE).height + 1),
    ):
        new_numbers, new_words = for_the_day(knowing(model, future))
        np.testing.assert_allclose(new_numbers, numbers, rtol=1e-5)
        assert new_words == words
    earlier, _ = for_the_day(knowing(model, frame.with_columns(changed(pl.col("time").dt.date() == EVE))))
    assert not np.allclose(earlier[:40], numbers[:40], rtol=1e-5)
    assert not np.allclose(earlier[40:80], numbers[40:80], rtol=1e-5)


@pytest.mark.parametrize("name", [*CAUSAL, "rrn"])
def test_remembered_states_take_in_new_reviews(name):
    model = fitted(name).knowing(fitted(name).history.reviews)
    pairs = REVIEWS.frame.select("user", "item")
    before = model.predict(pairs)["prediction"]
    more = shops.noise(rows=6, days=60, seed=3)
    afresh = model.knowing(model.history.reviews.extend(more)).predict(pairs)["prediction"]
    model = shops.extended(model, more)
    np.testing.assert_allclose(model.predict(pairs)["prediction"], afresh, atol=1e-5)
    assert not np.allclose(before, afresh, atol=1e-3)


@pytest.mark.parametrize("name", CAUSAL)
def test_a_second_forecast_reads_no_review(name, monkeypatch):
    first = fitted(name).forecast(item="i1")
    monkeypatch.setattr(SequenceEncoder, "forward", None)
    assert fitted(name).forecast(item="i1") == first


def test_a_forecast_counts_the_days_already_passed():
    model, item = on_sample("drr-bow"), sample().truth.change.item
    now, later = model.forecast(item=item), model.forecast(item=item, as_of="2025-01-01")
    assert later["idle_days"] - now["idle_days"] == (later["as_of"] - now["as_of"]).days
    assert later["expected_days"] > 1.2 * now["expected_days"]  # the sample's reviews come in bursts
    assert 1 <= now["low_days"] <= now["median_days"] <= now["high_days"]
    assert model.forecast(item=item, level=0.99)["high_days"] > now["high_days"]


def test_the_papers_exponential_wait_has_no_memory():
    model = rr.DRRBoW(preset="paper", epochs=1).fit(REVIEWS)
    now, later = (model.forecast(item="i1", as_of=day)["expected_days"] for day in (None, "2021-01-01"))
    assert now == pytest.approx(later)


def test_waits_are_calibrated_however_short_the_training():
    """The gaps are log-logistic, with a median of 20 days and a shape far from the initial one."""
    rng, law = np.random.default_rng(0), stats.fisk(1.7, scale=20)
    days = np.ceil(law.rvs((60, 80), random_state=rng)).cumsum(axis=1)
    what, day = np.nonzero(days < 1500)[0], days[days < 1500]
    reviews = shops.table(rng.integers(0, 900, len(day)), what, 1 + day % 5, day, ["fine"] * len(day))

    def coverage(**settings):
        model = rr.DRRBoW(epochs=1, **settings).fit(reviews.take(np.flatnonzero(day < 900)))
        waits = model.knowing(reviews).score_arrivals("2022-06-19").filter(side="item", idle_days=0)
        return np.mean(law.cdf(waits["high_days"]) - law.cdf(waits["low_days"] - 1))

    assert 0.77 < coverage() < 0.83
    assert coverage(refit_arrivals=False) > 0.88


def test_an_undated_review_is_no_arrival():
    model = fitted("drr-bow")
    item = next(name for name in REVIEWS.ids["item"].names if model.forecast(item=name)["idle_days"])
    undated = REVIEWS.frame.head(1).with_columns(item=pl.lit(item), time=pl.lit(None, pl.Datetime("us")))
    with_it = knowing(model, pl.concat([model.history.reviews.frame, undated]))
    assert with_it.forecast(item=item)["idle_days"] == model.forecast(item=item)["idle_days"]


def test_waits_end_in_a_review_or_are_censored():
    reviews = shops.table([1, 2, 3, 4], [1, 1, 1, 2], [5] * 4, [0, 12, 12, 30], list("abcd"))
    waits = fitted("drr-bow").knowing(reviews).score_arrivals("2020-01-06").filter(side="item")
    assert waits.select("id", "as_of", "idle_days", "days", "arrived").rows() == [
        ("i1", date(2020, 1, 6), 5, 7, True),
        ("i1", date(2020, 1, 13), 0, 18, False),
    ]


@pytest.mark.parametrize("name", ["drr-bow", "drr-lm-nc"])
def test_the_likely_words_are_the_items_own(name):
    assert "kettle" in on_sample(name).forecast(item=sample().truth.change.item)["words"]


def test_an_erased_persons_word_is_not_forecast():
    model = rr.DRRBoW(epochs=1, patience=None).fit(shops.signed(REVIEWS, "u3", "zebrafish"))
    model.predictor.network.content.item.bias.data[model.predictor.vocabulary.numbers["zebrafish"]] += 5
    assert model.forecast(item="i1")["words"][0] == "zebrafish"
    model.forget("zebrafish")
    assert not {"zebrafish", ""} & set(model.forecast(item="i1")["words"])


def test_the_planted_change_shows_in_the_attention_timeline():
    change = sample().truth.change
    table = on_sample("drr-lm-nc").attention_timeline(
        change.item, [*change.words_before, *change.words_after], "month"
    )

    def drawn(words, after, column="weight"):
        rows = table.filter(pl.col("word").is_in(words), (pl.col("time") >= change.date) == after)
        return (rows[column] * rows["reviews"]).sum() / rows["reviews"].sum()

    assert drawn(change.words_before, after=False) > 5 * drawn(change.words_before, after=True)
    assert drawn(change.words_after, after=True) > 5 * drawn(change.words_after, after=False)
    assert drawn(change.words_after, True) > 1.2 * drawn(change.words_after, True, "even_weight")
    assert set(change.words_after) <= set(on_sample("drr-lm-nc").attention_timeline(change.item, 5)["word"])


def test_the_non_causal_form_reads_the_review_and_says_so():
    model = on_sample("drr-lm-nc")
    assert model.scores["mse"] < 0.75 * on_sample("drr-bow").scores["mse"]
    assert model.scores["mse"] < rr.Ridge().fit(sample().reviews.frame.drop("title")).scores["mse"]
    assert model.describe()["causal"] is False
    with pytest.raises(rr.DataError, match="no text"):
        model.predict([("a", "b")])
    with pytest.raises(rr.SettingsError, match="non-causal"):
        model.recommend(["a"])


def test_real_text_scores_above_shuffled_text_and_samples_repeat():
    model, pairs = on_sample("drr-lm-nc"), sample().reviews.frame.tail(50)
    backwards = pairs.with_columns(pl.col("text").str.split(" ").list.reverse().list.join(" "))
    assert (
        model.score_text(pairs)["perplexity"].median()
        < 0.5 * model.score_text(backwards)["perplexity"].median()
    )
    texts = model.sample_text(item=sample().truth.change.item, count=3, seed=1)
    assert texts == model.sample_text(item=sample().truth.change.item, count=3, seed=1)
    assert len(set(texts)) == 3
    assert set(" ".join(texts).split()) <= set(model.predictor.vocabulary.words)


def test_drifting_tastes_and_quality_are_followed():
    reviews = rr.synthetic_sample(6000, drift=2, words=20).reviews
    table = rr.evaluate(reviews, ["drr-bow:signals=false"], replay=True)
    assert table.filter(pl.col("model") != "bias")["vs_bias_high"].item() < 0


def test_no_step_holds_more_than_a_few_batches_of_a_long_sequence(monkeypatch):
    sizes, forward = [], SequenceEncoder.forward

    def measured(encoder, steps, *rest):
        sizes.append(len(steps.numbers))
        return forward(encoder, steps, *rest)

    monkeypatch.setattr(SequenceEncoder, "forward", measured)
    monkeypatch.setattr(sequence_task, "_REVIEWS_AT_ONCE", 500)
    rr.DRRBoW(epochs=1, batch_size=256).fit(
        shops.distinct(shops.noise(rows=3000, items=1, days=50_000, filler=1))
    )
    assert 256 <= max(sizes) <= 2 * 256


def test_the_token_budget_limits_the_epochs():
    model = rr.DRRLMC(epochs=5, patience=None, token_budget=12_000)
    assert len(model.fit(shops.distinct(REVIEWS)).epochs) - 1 == 2


@pytest.mark.parametrize(
    ("call", "arguments", "message"),
    [
        ("forecast", {}, "exactly one"),
        ("forecast", {"item": "i1", "user": "u1"}, "exactly one"),
        ("forecast", {"item": "new"}, "no review for the item 'new'"),
        ("forecast", {"user": "u1", "as_of": "2019-01-01"}, "up to 2019-01-01"),
        ("forecast", {"item": "i1", "as_of": "soon"}, "cannot be read as a time"),
        ("forecast", {"item": "i1", "level": 80}, "between 0 and 1"),
        ("forecast", {"item": "i1", "words": -1}, "0 or more"),
        ("sample_text", {"temperature": 0}, "temperature must be a number from"),
        ("attention_timeline", {"item": "new"}, "no review of the item"),
        ("attention_timeline", {"item": "i1", "words": ["zzz"]}, "lacks 'zzz'"),
        ("attention_timeline", {"item": "i1", "period": "age"}, "Unknown period"),
    ],
)
def test_a_mistake_gets_a_clear_error(call, arguments, message):
    with pytest.raises(rr.ReviewrecError, match=message):
        getattr(fitted("drr-lm-nc"), call)(**arguments)


def test_the_commands(cli):
    for name in ("drr-bow", "drr-lm-nc"):
        fitted(name).save(name)
    rr.Bias().fit(REVIEWS).save("bias")
    status, out, _ = cli("forecast", "drr-bow", "--item", "i1", "--json")
    expected = fitted("drr-bow").forecast(item="i1")
    assert (status, json.loads(out)["words"]) == (0, expected["words"])
    assert json.loads(out)["expected_days"] == pytest.approx(expected["expected_days"])
    assert cli("forecast", "drr-bow", "--user", "u1", "-o", "next.csv")[0] == 0
    assert {"expected_days", "low_days", "high_days", "words"} <= set(pl.read_csv("next.csv").columns)

    _, out, err = cli("forecast", "drr-lm-nc", "--item", "i1", "--samples", 2)
    assert out.count("Made up:") == 2
    assert "non-causal" in err
    _, out, _ = cli("attention", "drr-lm-nc", "--item", "i1", "--word", "Stars", "--period", "year", "--json")
    assert [(row["word"], row["mentions"] == row["reviews"]) for row in json.loads(out)] == [("stars", True)]

    for command in (["forecast", "bias"], ["attention", "drr-bow"], ["forecast", "drr-bow", "--samples", 1]):
        status, _, err = cli(*command, "--item", "i1")
        assert (status, "Train one with" in " ".join(err.split())) == (2, True)
