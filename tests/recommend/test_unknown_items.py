"""Lists of items that match nothing are never passed over in silence."""

import json
import warnings
from pathlib import Path

import pytest

import reviewrec as rr

SHOP = [
    (f"u{user}", item, 1 + (user + at) % 5)
    for user in range(10)
    for at, item in enumerate(["Oak Tray", "Salt, Pepper and Oil Set", "Tin Mug", "Wool Mat", "Clay Pot"])
    if (user + at) % 2
]


@pytest.fixture(scope="module")
def model():
    return rr.Bias().fit(SHOP)


@pytest.mark.parametrize(
    ("options", "message", "listed"),
    [
        ({"exclude": "SKU-1"}, "any of the excluded items, so that list had no effect: 'SKU-1'", 5),
        ({"exclude": ["Tin Mug", "Tin mug", "Tin mug"]}, "1 of the excluded items: 'Tin mug'", 4),
        ({"allow": ["Tin Mug", *"abcdefg"]}, "7 of the allowed items: 'a', 'b', 'c', 'd', 'e', ...", 1),
    ],
)
def test_python_warns_at_the_callers_line(model, options, message, listed):
    for call, asked in ((model.recommend, "new"), (model.recommend_to_visitor, [])):
        with pytest.warns(UserWarning, match=message) as caught:
            assert len(call(asked, **options)) == listed
        assert [each.filename for each in caught] == [__file__]


def test_orders_of_unknown_items(model):
    with pytest.warns(UserWarning, match="any of the ordered items"):
        model.recommend("new", orders=[("new", "SKU-1")])
    with pytest.warns(UserWarning, match="any of the ordered items"):
        model.recommend_to_visitor([], orders=["SKU-1"])


def test_lists_that_match_or_are_empty_raise_no_warning(model):
    with warnings.catch_warnings(action="error"):
        assert len(model.recommend("new", allow=["Tin Mug", "Clay Pot"], exclude=[], orders=[])) == 2


def test_the_command(model, cli):
    model.save("model")

    def run(names):
        Path("gone.txt").write_text(names)
        status, out, err = cli("recommend", "model", "--user", "new", "--exclude", "gone.txt", "--json")
        assert status == 0
        return {row["item"] for row in json.loads(out)}, err

    listed, said = run("Oak Tray\nSalt, Pepper and Oil Set\nTin Mug\n")
    assert (listed, "excluded" in said) == ({"Clay Pot", "Wool Mat"}, False)
    assert "1 of the users, such as 'new'" in said
    assert "had no effect: 'SKU-1', 'SKU-2'" in run("SKU-1\nSKU-2\n")[1]
