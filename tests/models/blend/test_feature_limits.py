"""The blend's features stay within what training saw."""

from datetime import timedelta

import numpy as np

from reviewrec.models.blend import features
from tests import shops
from tests.api.test_time_and_repeats import DAYS, LAST, PAIRS, fitted, young_shop


def test_ages_stay_within_the_training_period():
    model = shops.extended(fitted("blend"), young_shop(9000, 1000, DAYS), young_shop(9000, 5000, 2 * DAYS))
    pairs = model.history.pairs(PAIRS.with_columns(time=LAST + timedelta(999)))
    table = next(model.predictor._features(model.history, pairs))
    ages = 30 * np.expm1(table[:, features.COLUMNS["user_log_age"]])
    assert DAYS / 2 < ages.min() < ages.max() <= DAYS + 0.01
