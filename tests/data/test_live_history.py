"""A history that grows or shrinks equals one that is built afresh."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
import pytest

from reviewrec.data.changes import Changes, apply
from reviewrec.data.codes import UNKNOWN
from reviewrec.data.history import History
from reviewrec.data.ids import is_plain, user_keys
from reviewrec.data.reviews import SIDES, Reviews
from reviewrec.features.biases import Shrinkage, pair_biases
from reviewrec.storage.erasure import erasure_of
from tests import shops
from tests.fitting import seeds


def tangled(rows, seed):
    """Full of copies, stock phrases, repeated pairs, and missing times, texts and ratings."""
    rng = np.random.default_rng(seed)
    users = rng.integers(0, 14, rows)
    phrases = [["", "Great", f"own {user}", f"shared {user // 2}", f"w{rng.random()}"] for user in users]
    ratings = rng.choice([1, 5, 5, np.nan], rows)
    days = rng.integers(0, 4, rows) + np.arange(rows) // 25
    reviews = shops.table(users, rng.integers(0, 40, rows), ratings, days, map(rng.choice, phrases))
    dated = pl.Series(rng.random(rows) < rng.choice([0.7, 1]))
    return replace(reviews, frame=reviews.frame.with_columns(pl.when(dated).then("time")))


def erased(history, user):
    """The history without a user, and which of its rows went."""
    revision = apply(Changes(tombstones=erasure_of(user, history.reviews)), history.reviews)
    return history.revised(revision), revision.gone


def row_totals(history, side):
    """A remembered summary that changes with a history's rows, their order and their days."""

    def compute(windows):
        parts = np.split(windows.rows, windows.offsets[1:-1])
        return np.array(
            [((part + history.reviews.days[part]) * np.arange(1, len(part) + 1)).sum() for part in parts]
        )

    return history.cached_summary(side, "totals", np.arange(UNKNOWN, len(history.reviews.ids[side])), compute)


def state(history, asked):
    reviews, pairs = history.reviews, history.pairs(asked)
    arrays = [reviews.ratings, reviews.days, reviews.targets, reviews.copies.original, reviews.copies.group]
    for side in SIDES:
        arrays += [reviews.ids[side].names.to_list(), reviews.ids[side].codes, pairs.codes[side]]
        arrays += [*history.windows(side, pairs).take(), row_totals(history, side)]
    return [*arrays, *history.clock, reviews.last_day, list(history.stages(pairs)), reviews.frame.to_dicts()]


@pytest.mark.parametrize("rule", ["past", "others"])
@pytest.mark.parametrize("seed", seeds(2, 5))
@pytest.mark.parametrize("merge_ratio", [0, 1_000], ids=["new rows wait", "new rows are merged"])
def test_appending_and_erasing_equal_a_fresh_build(rule, seed, merge_ratio, monkeypatch):
    monkeypatch.setattr("reviewrec.data.history._MERGE_RATIO", merge_ratio)
    everything, rng = tangled(110, seed), np.random.default_rng(seed)
    history, known = History(everything.take(range(5)), rule), 5
    while known < len(everything):
        earlier, before = history, state(history, everything.frame)
        rows = range(known, min(known + rng.choice([1, 1, 2, 7]), len(everything)))
        history, known = history.extend(everything.take(rows)), rows.stop
        earlier.extend(everything.take([0, -1]))  # as for a visitor: it must not write over the new rows
        if rng.random() < 0.1:
            history = erased(history, f"u{rng.integers(14)}")[0]
        fresh = History(replace(history.reviews), rule)
        np.testing.assert_equal(state(history, everything.frame), state(fresh, everything.frame))
        np.testing.assert_equal(state(earlier, everything.frame), before)
    assert history.reviews.frame.n_chunks() <= 8


@pytest.mark.parametrize("seed", range(4))
def test_copies_follow_their_definition(seed):
    reviews = tangled(90, seed)
    rows, days = reviews.frame.to_dicts(), reviews.days

    everyone = range(len(rows))

    def counted(a):
        pair = [b for b in everyone if all(rows[a][side] == rows[b][side] for side in SIDES)]
        rivals = [b for b in pair if rows[a]["rating"] is None or rows[b]["rating"] is not None]
        return min(rivals, key=lambda b: (rows[b]["time"] is None, days[b]))

    repeats = [counted(a) != a for a in everyone]
    assert reviews.copies.is_repeat.tolist() == repeats != [False] * len(rows)

    def same(a, b):
        one, other = rows[a], rows[b]
        if repeats[a] or repeats[b]:
            return False
        if not one["text"] or any(one[key] != other[key] for key in ("user", "text", "rating")):
            return False
        stock = any(row["text"] == one["text"] and row["user"] != one["user"] for row in rows)
        return not stock or (one["time"] is not None and one["time"] == other["time"])

    original = [
        min((b for b in everyone if a == b or same(a, b)), key=lambda b: days[b])
        for a in map(counted, everyone)
    ]
    assert reviews.copies.original.tolist() == original != list(everyone)
    group = np.arange(len(rows))
    for a, b in combinations(everyone, 2):
        if original[a] == original[b] or all(rows[a][side] == rows[b][side] for side in SIDES):
            group[group == group[b]] = group[a]
    np.testing.assert_array_equal(
        group == group[:, None], reviews.copies.group == reviews.copies.group[:, None]
    )


def test_erasing_keeps_codes_and_what_is_known_of_the_other_reviews():
    reviews = shops.table([0, 1, 0, 2], [0, 1, 2, 1], [1, 2, 3, 4], range(4))
    orders = reviews.frame.select("user", "item", "time")
    history = History(replace(reviews, orders=orders), "past")
    history.cache.per_review.get("rating", np.arange(3), reviews.ratings.take)
    rest, gone = erased(history, "u0")
    ids = rest.reviews.ids
    assert gone.tolist() == [True, False, True, False]
    assert (ids["user"].names.to_list(), ids["user"].codes.tolist()) == ([None, "u1", "u2"], [1, 2])
    assert (ids["item"].names.to_list(), ids["item"].codes.tolist()) == (["i0", "i1", "i2"], [1, 1])
    assert rest.reviews.orders["user"].to_list() == ["u1", "u2"]
    assert rest.cache.per_review.get("rating", np.arange(2), lambda rows: -1.0 * rows).tolist() == [2, -1]
    for repeats in (1, 1000):
        names = pl.Series(["u0", None, "u2"] * repeats)
        assert ids["user"].lookup(names).tolist() == [UNKNOWN, UNKNOWN, 2] * repeats


def test_many_new_ids_at_once_get_the_codes_of_a_fresh_build():
    known, more = shops.noise(rows=50), shops.noise(rows=3000, users=5000, filler=0)
    longer = History(known, "past").extend(more).reviews
    fresh = Reviews.from_clean(longer.frame)
    np.testing.assert_array_equal(longer.ids["user"].codes, fresh.ids["user"].codes)


def test_an_id_that_passes_as_plain_needs_no_cleaning():
    rng = np.random.default_rng(0)
    pieces = [*"0123E+-., @a/\t\u00a0\u00e9\u2003\u200b\u212b", "4.0", "7E+12", "a@b.co", "e\u0301"]
    names = ["".join(rng.choice(pieces, rng.integers(0, 5))) for _ in range(5000)]
    plain = [name for name in names if is_plain(name)]
    assert len(plain) > 200
    assert user_keys(pl.Series(plain)).to_list() == plain


def test_a_large_table_keeps_its_bias_fit_and_still_equals_a_fresh_build(monkeypatch):
    monkeypatch.setattr("reviewrec.data.history._LARGE_TABLE", 2**12)
    everything, shrinkage, fits = shops.noise(rows=4_130, users=3_000, items=900), Shrinkage(3, 5), set()
    history = History(everything.take(range(4_100)), "past")
    for row in range(4_100, 4_130):
        history = history.extend(everything.take([row]))
        pairs = history.pairs(history.reviews.frame.tail(40).with_columns(time=pl.lit(None, pl.Datetime)))
        grown, fresh = (
            pair_biases(each, pairs, shrinkage)
            for each in (history, History(replace(history.reviews), "past"))
        )
        np.testing.assert_allclose(grown.prediction, fresh.prediction, atol=1e-12)
        assert (grown.counts[-1] >= 1).all()  # the new review counts at once for its own user and item
        fits.add(grown.mean[0])
    assert 1 < len(fits) <= 12
