"""A folder's saved indexes equal those that would be built, and other code's are not used."""

from dataclasses import replace

import numpy as np
import pytest

from reviewrec.data.history import History
from reviewrec.storage import indexes
from tests.data.test_live_history import erased, state, tangled


@pytest.mark.parametrize("rule", ["past", "others"])
def test_saved_indexes_spare_the_work_and_change_nothing(rule, monkeypatch):
    everything = tangled(110, 0)
    history = erased(History(everything.take(range(60)), rule), "u3")[0].extend(
        everything.take(range(60, 100))
    )
    arrays, more = indexes.to_arrays(history), everything.take(range(100, 110))
    expected = [state(each, everything.frame) for each in (history, history.extend(more))]

    with monkeypatch.context() as patched:
        patched.delattr("reviewrec.data.reviews.find_copies")
        loaded = indexes.history_of(replace(history.reviews), rule, arrays)
        np.testing.assert_equal(
            [state(each, everything.frame) for each in (loaded, loaded.extend(more))], expected
        )

    stale = {name: array + 1 for name, array in arrays.items()}
    loaded = indexes.history_of(replace(history.reviews), rule, stale)
    np.testing.assert_equal(state(loaded, everything.frame), expected[0])
