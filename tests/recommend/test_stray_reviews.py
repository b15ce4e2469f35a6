"""A few reviews long after the rest do not move the day on which demand is measured."""

import numpy as np

from tests import shops
from tests.api.test_time_and_repeats import SHOP, fitted, strays


def test_the_present_day_stays_near_the_last_busy_one():
    model = shops.extended(fitted("bias"), strays(180 * np.arange(1, 21)))
    assert model.catalogue.candidates.demand.today <= SHOP.last_day + 6
