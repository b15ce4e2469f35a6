import numpy as np

from reviewrec.data.history_cache import RowCache


def test_only_what_changed_is_worked_out_again_and_branches_stay_apart():
    asked = []

    def times(factor):
        return lambda numbers: asked.append(numbers.tolist()) or numbers * factor

    first = RowCache(4)
    assert first.get("key", np.array([3, 1, 3]), times(10)).tolist() == [30, 10, 30]
    second, third = first.after(40, np.array([1])), first.after(4, np.array([1]))
    assert second.get("key", np.array([1, 3, 39]), times(100)).tolist() == [100, 30, 3900]
    assert third.get("key", np.array([1, 3]), times(7)).tolist() == [7, 30]
    assert first.get("key", np.array([1, 3]), times(10)).tolist() == [10, 30]
    assert asked == [[1, 3], [1, 39], [1], [1]]
