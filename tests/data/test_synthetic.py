"""The planted truth is recovered here from the reviews alone, with none of the generator's code."""

import numpy as np
import polars as pl
import pytest

from reviewrec.data.reviews import CONTENT_SCHEMA, SCHEMA
from reviewrec.data.synthetic import synthetic_sample
from reviewrec.errors import SettingsError

WORDS = pl.col("text").str.to_lowercase().str.extract_all("[a-z]+")
DAY = pl.col("time").dt.epoch("d")


@pytest.fixture(scope="module")
def sample():
    return synthetic_sample()


@pytest.fixture(scope="module")
def table(sample):
    return with_truth(sample)


def with_truth(sample):
    return sample.reviews.frame.hstack(sample.truth.reviews).with_columns(words=WORDS)


def mentions(words):
    return pl.col("words").list.eval(pl.element().is_in(list(words))).list.sum().cast(pl.Int64)


def means(table, side, least, **columns):
    """Means for each user or item that has enough reviews."""
    groups = table.group_by(side).agg(pl.len(), **{name: column.mean() for name, column in columns.items()})
    return groups.filter(pl.col("len") >= least)


def correlation(table, first, second):
    return table.select(pl.corr(first, second)).item()


def test_the_default_sample_is_a_complete_table(sample):
    reviews = sample.reviews
    assert reviews.frame.schema == SCHEMA
    assert reviews.frame.select(*CONTENT_SCHEMA, "key").null_count().sum_horizontal().item() == 0
    assert len(reviews) == len(sample.truth.reviews) == 6000
    assert reviews.scale == (1, 5)
    assert set(reviews.ratings) == {1, 2, 3, 4, 5}
    assert reviews.frame["time"].is_sorted()
    assert (reviews.frame["helpful"] <= reviews.frame["votes"]).all()


def test_ids_and_names_say_that_they_are_synthetic(sample):
    frame, names = sample.reviews.frame, sample.reviews.item_names
    assert set(frame["user"]) == set(sample.truth.users["user"])
    assert set(frame["item"]) == set(sample.truth.items["item"]) == set(names["item"])
    for column in (frame["user"], frame["item"], names["name"]):
        assert column.str.contains("synthetic").all()


def test_the_seed_decides_the_sample():
    first, again, other = (synthetic_sample(300, seed=seed) for seed in (1, 1, 2))
    assert with_truth(first).equals(with_truth(again))
    assert first.truth.items.equals(again.truth.items)
    assert not first.reviews.frame["text"].equals(other.reviews.frame["text"])


@pytest.mark.parametrize(
    ("reviews", "users", "items"), [(10, 2, 2), (10, 10, 10), (50, 2, 50), (50, 50, 2), (999, 70, 40)]
)
def test_counts_are_exact(reviews, users, items):
    frame = synthetic_sample(reviews, users=users, items=items).reviews.frame
    assert (len(frame), frame["user"].n_unique(), frame["item"].n_unique()) == (reviews, users, items)


def test_one_user_and_one_item_can_be_given_long_histories():
    sample = synthetic_sample(4000, items=600, top_user_reviews=200, changed_item_reviews=900)
    frame = sample.reviews.frame
    assert (frame["user"] == sample.truth.users["user"][0]).sum() == 200
    assert (frame["item"] == sample.truth.change.item).sum() == 900


@pytest.mark.parametrize("words", [20, 60, 400])
def test_texts_have_about_the_length_asked_for(words):
    texts = synthetic_sample(1000, words=words).reviews.frame["text"]
    assert texts.str.split(" ").list.len().mean() == pytest.approx(words, rel=0.1)


def test_texts_are_whole_sentences_and_not_copies(sample):
    frame = sample.reviews.frame
    assert frame["text"].str.contains(r"^([A-Z][A-Za-z0-9, ]+\. ?)+$").all()
    assert frame["title"].str.contains(r"^[A-Z][A-Za-z, ]+$").all()
    assert frame["text"].n_unique() > 0.999 * len(frame)
    assert sample.reviews.copies.is_copy.mean() < 0.001
    assert frame.select("user", "item").is_duplicated().mean() < 0.005


def test_a_larger_sample_has_a_zipf_tail_and_stays_in_line_with_its_truth():
    table = with_truth(synthetic_sample(30_000, words=100))  # more than one batch
    counts = table["words"].explode().value_counts(sort=True)["count"].to_numpy()
    assert len(counts) > 15_000
    ranks = np.arange(1000, 8000)
    assert -1.4 < np.polyfit(np.log(ranks), np.log(counts[ranks]), 1)[0] < -0.7
    assert correlation(table.tail(5000), "rating", "expected") > 0.6


def test_popularity_is_skewed(table):
    per_user, per_item = (table[side].value_counts()["count"] for side in ("user", "item"))
    assert (per_user == 1).mean() > 0.4
    assert per_user.max() > 10 * per_user.median()
    assert per_item.top_k(len(per_item) // 10).sum() > 0.3 * len(table)


def test_items_launch_through_time(table):
    launches = table.group_by("item").agg(pl.col("time").min().dt.year())["time"]
    assert launches.value_counts()["count"].to_numpy().min() >= 15
    assert launches.n_unique() == 4


@pytest.mark.parametrize("side", ["user", "item"])
def test_reviews_arrive_in_bursts(table, side):
    def close_gaps(table):
        since = table.with_columns(gap=DAY.diff().over(side))
        return (since["gap"] <= 3).mean()

    # Shuffling within a quarter keeps launches and growth, and breaks up the bursts.
    shuffled = table.with_columns(pl.col(side).shuffle(0).over(pl.col("time").dt.truncate("1q")))
    assert close_gaps(table) > 1.1 * close_gaps(shuffled)


def test_ratings_show_generosity_and_quality(sample, table):
    users = means(table, "user", 10, rating=pl.col("rating")).join(sample.truth.users, on="user")
    items = means(table, "item", 10, rating=pl.col("rating")).join(sample.truth.items, on="item")
    assert correlation(users, "rating", "generosity") > 0.7
    assert correlation(items, "rating", "quality") > 0.8


def test_tastes_show_in_what_people_write_about(sample, table):
    for aspect, nouns in sample.truth.aspects.items():
        users = means(table, "user", 5, written=mentions(nouns)).join(sample.truth.users, on="user")
        assert correlation(users, "written", aspect) > 0.8


def test_tastes_show_in_picks_and_in_ratings(sample, table):
    truth, aspects = sample.truth, list(sample.truth.aspects)
    users = table.select("user").join(truth.users, on="user", maintain_order="left")
    items = table.select("item").join(truth.items, on="item", maintain_order="left")
    tastes = users[aspects].to_numpy()
    strengths = items[aspects].to_numpy() - items[["quality"]].to_numpy()
    match = (tastes * strengths).sum(axis=1)
    by_chance = (np.random.default_rng(0).permutation(tastes) * strengths).sum(axis=1)
    assert match.mean() > by_chance.mean() + 0.05
    unexplained = table["rating"] - users["generosity"] - items["quality"]
    assert np.corrcoef(match, unexplained)[0, 1] > 0.2


def test_telling_words_tell_the_rating(sample, table):
    by_word = table.select("rating", "words").explode("words").group_by("words").agg(pl.col("rating").mean())
    lift = dict(by_word.with_columns(pl.col("rating") - table["rating"].mean()).iter_rows())
    assert min(lift[word] for word in sample.truth.positive_words) > 0
    assert max(lift[word] for word in sample.truth.negative_words) < 0


def test_words_show_the_quality_of_each_aspect(sample, table):
    truth = sample.truth
    tone = mentions(truth.positive_words) - mentions(truth.negative_words)
    sentences = table.select("item", pl.col("text").str.split(". ")).explode("text").with_columns(words=WORDS)
    for aspect, nouns in truth.aspects.items():
        items = means(sentences.filter(mentions(nouns) > 0), "item", 20, tone=tone).join(
            truth.items, on="item"
        )
        assert correlation(items, "tone", aspect) > max(0.7, correlation(items, "tone", "quality"))


def test_words_tell_more_about_quality_than_stars_do(sample, table):
    telling = sample.truth.positive_words + sample.truth.negative_words
    counts = table.select(pl.col("words").list.count_matches(word).alias(word) for word in telling).to_numpy()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    stars = table["rating"].to_dummies().to_numpy().astype(float)
    quality, seen = table["quality"].to_numpy(), table["item"].rank("dense").to_numpy() % 2 == 0

    def error_on_new_items(features):
        features = np.column_stack([features, np.ones(len(features))])
        weights = np.linalg.lstsq(features[seen], quality[seen])[0]
        return np.mean((features[~seen] @ weights - quality[~seen]) ** 2)

    assert (table["rating"] == 5).mean() > 0.45
    assert error_on_new_items(shares) < 0.95 * error_on_new_items(stars)


def test_useful_reviews_are_specific_and_win_votes_that_pile_up_with_age(table):
    assert (table["text"].str.contains(r"\d") == table["useful"]).all()
    votes = means(
        table.with_columns(year=pl.col("time").dt.year()), ["useful", "year"], 1, won=pl.col("helpful")
    )
    plain, useful = votes.sort("useful", "year")["won"].to_numpy().reshape(2, -1)
    assert (useful > 3 * plain).all()
    assert (np.diff(useful) < 0).all()
    assert (np.diff(plain) < 0).all()


def test_one_item_changes_on_the_known_date(sample, table):
    change = sample.truth.change
    own, later = pl.col("item") == change.item, pl.col("time").dt.date() >= change.date
    before, after = table.filter(own & ~later), table.filter(own & later)
    assert min(len(before), len(after)) >= 100
    assert before["rating"].mean() > max(4.5, after["rating"].mean() + 0.5)
    for words, period in ((change.words_before, before), (change.words_after, after)):
        for word in words:
            said = pl.col("words").list.contains(word)
            assert len(table.filter(said)) == len(period.filter(said)) > 0.3 * len(period)


def test_drift_moves_quality_and_tastes():
    def agreement_of_early_and_late(sample, side, value):
        table = with_truth(sample)
        early, late = (
            means(table.filter(pl.col("time").dt.year() == year), side, 10, value=value)
            for year in (2021, 2023)
        )
        return correlation(early.join(late, on=side), "value", "value_right")

    still, moving = (synthetic_sample(6000, users=200, items=100, drift=drift) for drift in (0, 2))
    for side, value in (("item", pl.col("rating")), ("user", mentions(still.truth.aspects["value"]))):
        assert agreement_of_early_and_late(still, side, value) > 0.7
        assert agreement_of_early_and_late(moving, side, value) < 0.45


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("reviews", value) for value in (0, 9, 100.5, "many", None)],
        *[("users", value) for value in (1, 6001)],
        *[("items", value) for value in (0, 6001)],
        *[("seed", value) for value in (-1, True, None)],
        *[("words", value) for value in (0, float("inf"))],
        *[("drift", value) for value in (-0.1, float("nan"))],
        ("changed_item_reviews", 1501),
        ("top_user_reviews", 5000),
    ],
)
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(SettingsError, match=f"^{name} must be .*, not {value!r}"):
        synthetic_sample(**{name: value})
