"""The shop's clock follows the calendar while reviews keep coming, and only then."""

from dataclasses import replace

import numpy as np
import pytest

from reviewrec.data.history import History
from tests import shops

STEADY = np.repeat(np.arange(200), 20)
START = np.datetime64("2020-01-01").astype(int)


def shop(days, first_user=0):
    return shops.table(first_user + np.arange(len(days)), [0] * len(days), [5] * len(days), days)


def test_it_is_the_calendar_in_a_shop_with_weekends_and_a_holiday():
    reviews = shop(STEADY[(STEADY < 40) | (STEADY % 7 < 5) & ((STEADY < 150) | (STEADY > 158))])
    clock = reviews.clock
    assert (reviews.days - clock.days).min() == 0
    assert np.mean(reviews.days == clock.days) > 0.95
    assert clock.last_day == clock.present == reviews.last_day


def test_a_silence_counts_up_to_the_time_that_the_newest_tenth_took():
    later = START + 199 + np.array([0, 1, 15, 30, 3650])
    assert (shop(STEADY).clock.at(later) - later[0]).tolist() == [0, 1, 15, 21, 21]


@pytest.mark.parametrize(("reviews", "most"), [(1, 0), (50, 11)])
def test_stray_reviews_hardly_move_it(reviews, most):
    clock = shop(np.r_[STEADY, 199 + 100 * np.arange(1, reviews + 1)]).clock
    assert clock.present == START + 199
    assert 0 <= clock.last_day - clock.present <= most


def test_it_goes_on_when_the_shop_does():
    clock = shop(np.r_[STEADY, 2000 + STEADY]).clock
    assert clock.present == START + 2199
    assert clock.last_day == START + 399 + 20


def test_it_comes_to_follow_a_shop_that_stays_quiet():
    clock = shop(np.r_[np.repeat(np.arange(10), 20), 10 + np.arange(600)]).clock
    assert clock.present == START + 609


def test_one_persons_flood_does_not_move_it():
    flood = shops.table([0] * 900, [0] * 900, [5] * 900, 200 + np.arange(900) // 20)
    assert shop(STEADY).extend(flood).clock.last_day == START + 199


@pytest.mark.parametrize("seed", range(3))
def test_a_day_reads_only_earlier_ones_and_adding_equals_a_fresh_build(seed):
    rng = np.random.default_rng(seed)
    days = np.cumsum(rng.choice([0, 1, 3, 400], 300, p=[0.6, 0.3, 0.08, 0.02]))
    whole = shop(days).clock
    assert (whole.days != START + days).any()
    for cut in days[20::40]:
        asked = START + np.arange(cut + 1)
        earlier = shop(days[days < cut]).clock
        np.testing.assert_array_equal(earlier.at(asked, inclusive=False), whole.at(asked, inclusive=False))

    first, *parts = np.array_split(rng.permutation(days), 30)
    history = History(shop(first), "past")
    for part in parts:
        history = history.extend(shop(part, len(history.reviews)))
        np.testing.assert_equal(tuple(history.clock), tuple(replace(history.reviews).clock))

        def totals(windows, history=history):
            return np.array([history.clock.days[windows.rows].sum()])

        assert history.cached_summary("user", "days", np.array([0]), totals) == history.clock.days[0]
