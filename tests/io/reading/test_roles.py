"""Which column plays which role."""

import pytest

from reviewrec.io.reading import inspect, read_reviews


@pytest.mark.parametrize(
    ("content", "users", "items", "ratings", "lacking"),
    [
        ("text\nBoils fast\nLeaks\n", 2, 1, [None, None], ["user", "item", "rating"]),
        ("item,rating,text\npot,5,Boils\npan,2,Leaks\n", 2, 2, [5, 2], ["user"]),
        ("user,rating\nann,5\nann,2\n", 1, 1, [5, 2], ["item"]),
        ("user,item,text\nann,pot,Boils\nann,pan,Leaks\n", 1, 2, [None, None], ["rating"]),
    ],
)
def test_missing_roles_are_ordinary(content, users, items, ratings, lacking, save):
    reviews = read_reviews(save(content))
    found = inspect(reviews)
    assert (found["users"], found["items"], reviews.scale) == (users, items, (1, 5))
    assert reviews.frame["rating"].to_list() == ratings
    assert [role for role in ("user", "item", "rating") if f"No {role} column" in found["missing"]] == lacking
